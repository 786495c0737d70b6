"""`review`, `verdict` and `rescore`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bench.analysis.answers import unread_counts
from bench.store.database import open_database
from bench.store.journal import journal_path
from bench.suites import checks
from tests.support.assistants import http_assistant, numbered_set, overall, wrong_on
from tests.support.runs import scored_run, speed_run


@pytest.fixture
def run_id(bench):
    """Four questions, of which 2 and 3 were answered "yok". The assistant is gone afterwards."""
    with http_assistant(wrong_on(2, 3)) as assistant:
        done = bench("run", numbered_set(4), "--target", assistant.url, "--json", status=1)
    return done.data[0]["id"]


def figures(bench):
    return overall(bench("show", "last", "--json").data)


def verdicts(bench):
    answers = bench("review", "--all", "--json").data
    return {answer["case"]: answer["verdict"] for answer in answers if answer["verdict"]}


def queued(bench, reason):
    return [a["sample"] for a in bench("review", "--json").data if a["queued_for"] == reason]


def test_review_gives_an_agent_each_penalised_answer_and_then_a_pass(bench, run_id):
    first, second, passed = bench("review", "--json").data
    assert (first["sample"], second["sample"]) == (f"{run_id}:2:1", f"{run_id}:3:1")
    assert (first["question"], first["answer"]) == ("Soru 2?", "yok")
    assert first["expected"]["must_contain"] == [["cevap 2"]]
    assert first["deductions"] == ['Missing "cevap 2".']
    assert (passed["queued_for"], passed["score"]) == ("spot_check", 1)
    assert len(bench("review", run_id[:6], "--all", "--json").data) == 4


def test_review_reads_many_runs_question_by_question(bench, home):
    ids = [scored_run(home, [0, 0]) for _ in range(5)]
    done = bench("review", "--json")
    names = [f"{run}:{case}:1" for case in (1, 2) for run in reversed(ids)]
    assert [answer["sample"] for answer in done.data] == names
    assert done.stdout == json.dumps(done.data, indent=2) + "\n"


def test_like_answers_form_one_group(bench):
    replies = iter(["Yok.", "Belki.", "**yok**", "YOK"])
    with http_assistant(lambda body: {"answer": next(replies)}) as assistant:
        bench("run", numbered_set(1), "--target", assistant.url, "--repeats", 4, status=1)
    groups = [(a["repeat"], a["group"]) for a in bench("review", "--json").data]
    assert groups == [(1, 1), (3, 1), (4, 1), (2, 2)]
    assert bench("review").stdout.count("Question:") == 2


@pytest.mark.parametrize(("passes", "drawn"), [(1, 1), (60, 3), (300, 10)])
def test_a_few_passes_are_drawn_and_no_more_once_they_are_read(bench, home, passes, drawn):
    scored_run(home, [1] * passes)
    first, *others = queued(bench, "spot_check")
    assert 1 + len(others) == drawn
    bench("verdict", first, "--overrule", "--reason", "It only guessed.")
    assert queued(bench, "spot_check") == others
    with open_database(home) as db:
        assert unread_counts(db) == {}


def test_without_a_terminal_review_lists_and_takes_no_keys(bench, run_id):
    listed = bench("review", input="uu").stdout
    assert f"{run_id}:2:1" in listed and 'Missing "cevap 3".' in listed
    assert verdicts(bench) == {}


def test_verdicts_move_the_figures_either_way_and_the_original_stays(bench, home, run_id):
    journal = (home.runs / f"{run_id}.jsonl").read_bytes()
    bench("verdict", f"{run_id}:2:1", "--overrule", "--reason", "A synonym.")
    with open_database(home) as db:
        assert unread_counts(db) == {run_id: 1}
    bench("verdict", "last:3:1", "--uphold")
    bench("verdict", "last:4:1", "--score", 0.25, "--reason", "Right by luck.")

    assert [figures(bench)[name] for name in ("score", "right", "wrong")] == [2.25 / 4, 2, 2]
    assert [(v["scorer_score"], v["score"]) for v in verdicts(bench).values()] == [
        (0, 1),
        (0, 0),
        (1, 0.25),
    ]
    assert queued(bench, "penalised") == []
    assert (home.runs / f"{run_id}.jsonl").read_bytes() == journal


def test_a_verdict_without_a_terminal_is_an_agents_whatever_its_name(bench, run_id):
    [given] = bench("verdict", "last:2:1", "--uphold", "--by", "Ayşe", "--json").data
    assert (given["by"], given["reviewer"]) == ("Ayşe", "agent")


@pytest.mark.parametrize(("by", "said"), [([], "by an agent."), (["--by", "x"], "by x (agent).")])
def test_a_verdict_says_once_who_gave_it(bench, run_id, by, said):
    assert said in bench("verdict", "last:2:1", "--uphold", *by).stdout
    assert said in bench("review", "--all").stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["last:2:1"], "Give one of"),
        (["last:2:1", "--uphold", "--score", 0], "Give one of"),
        (["last:2:1", "--overrule"], "--reason"),
        (["last:2:1", "--score", 1.5, "--reason", "x"], "from 0 to 1"),
        (["last:2:1", "--score", "nan", "--reason", "x"], "from 0 to 1"),
        (["last:2", "--uphold"], "RUN:CASE:REPEAT"),
        (["last:2:1", "last:9:1", "--uphold"], "no scored answer '9:1'"),
        (["zzz:2:1", "--uphold"], "no run 'zzz'"),
    ],
)
def test_a_bad_verdict_records_nothing(bench, run_id, arguments, advice):
    assert advice in bench("verdict", *arguments, status=2).stderr
    assert verdicts(bench) == {}


def test_at_a_terminal_a_person_settles_each_answer_with_a_key(bench, run_id):
    pty = pytest.importorskip("pty")
    termios = pytest.importorskip("termios")
    keyboard, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "bench", "review", "--all"]
    script = [
        ("1 of 4", "k"),
        ("2 of 4", "u"),
        ("3 of 4", "b"),
        ("2 of 4", "o"),
        ("Reason for 1", "Eş anlamlı.\n"),
        ("3 of 4", "u"),
        ("4 of 4", "s"),
        ("Score, from", "0,5\n"),
        ("Reason for 0.5", "Half.\n"),
    ]
    with subprocess.Popen(arguments, stdin=terminal, stdout=terminal, stderr=terminal) as review:
        try:
            for cue, keys in script:
                screen = b""
                while cue.encode() not in screen or (len(keys) == 1 and b"quit" not in screen):
                    screen += os.read(keyboard, 4096)
                # Keys pressed before the terminal is switched to single keys are dropped.
                while len(keys) == 1 and termios.tcgetattr(terminal)[3] & termios.ICANON:
                    assert review.poll() is None
                os.write(keyboard, keys.encode())
            assert review.wait(30) == 0
        finally:
            review.kill()
    given = {c: (v["score"], v["reason"], v["reviewer"]) for c, v in verdicts(bench).items()}
    assert given == {
        "2": (1, "Eş anlamlı.", "person"),
        "3": (0, "", "person"),
        "4": (0.5, "Half.", "person"),
    }


def test_rescoring_with_the_same_scorer_appends_nothing(bench, home, run_id):
    assert bench("rescore", run_id, "--json").data[0]["rescored"] == 0
    assert not list(home.reviews.glob("*.jsonl"))


def test_a_better_scorer_keeps_verdicts_and_flags_those_it_unsettles(
    bench, home, run_id, monkeypatch
):
    bench("verdict", "last:2:1", "--score", 0.5, "--reason", "Half right.")
    bench("verdict", "last:1:1", "--uphold")
    monkeypatch.setattr(checks, "contains", lambda answer, phrase: True)

    [report] = bench("rescore", "last", "--json").data
    assert (report["rescored"], report["stale_verdicts"]) == (2, [f"{run_id}:2:1"])
    assert figures(bench)["score"] == 3.5 / 4
    flagged = bench("review", "--json").data[0]
    assert (flagged["case"], flagged["stale"], flagged["score"]) == ("2", True, 0.5)

    reviews = (home.reviews / f"{run_id}.jsonl").read_bytes()
    assert "nothing changed" in bench("rescore", "last").stdout
    assert (home.reviews / f"{run_id}.jsonl").read_bytes() == reviews


def test_an_unscored_run_cannot_be_rescored(bench, home):
    assert "not scored" in bench("rescore", speed_run(home), status=2).stderr


def test_rescoring_what_the_first_release_stored_changes_nothing(bench, home):
    shutil.copytree(Path(__file__).parent / "suites/first_release", home.results)
    [report] = bench("rescore", "--all", "--json").data
    assert (report["rescored"], report["stale_verdicts"]) == (0, [])


def test_rescoring_mends_an_answer_whose_raw_thinking_was_scored(bench, home):
    run_id = scored_run(home, [1])
    path = journal_path(home, run_id)
    header, sample, end = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    header["recipe"]["cases"][0]["expected"] = {"must_contain": [["Oslo"]]}
    reply = "<|channel>thought\nOslo? Or is it not?<channel|>Bergen"
    sample["exchanges"] = [{"outcome": "stop", "text": reply, "output_tokens": 25}]
    sample["values"] |= {"output_tokens": 25, "thinking_tokens": 0}
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, sample, end)))

    assert f"{run_id}:1:1: 1.0 -> 0.0" in bench("rescore", "--all").stdout
    shown = {f["metric"]: f for f in bench("show", "last", "--json").data["figures"]}
    thinking = shown["thinking_tokens"]
    assert (thinking["value"], thinking["source"]) == (19, "estimated")
    assert "nothing changed" in bench("rescore", "last").stdout


def test_a_pass_with_fabricated_ids_is_queued_and_holds_up_no_page(bench, home):
    run_id = scored_run(home, [1])
    path = journal_path(home, run_id)
    header, sample, end = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    sample["values"]["fabricated_ids"] = 1
    sample["evidence"] = {"cve_ids": {"CVE-2024-99901": "absent", "CVE-2014-0160": "real"}}
    path.write_text("".join(json.dumps(line) + "\n" for line in (header, sample, end)))

    assert queued(bench, "fabricated_ids") == [f"{run_id}:1:1"]
    assert "do not exist: CVE-2024-99901.\n" in bench("review").stdout
    with open_database(home) as db:
        assert unread_counts(db) == {}
