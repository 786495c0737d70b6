import json
import subprocess
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from bench.gate.results import Threshold
from tests.support.assistants import (
    http_assistant,
    number,
    numbered_set,
    overall,
    write_set,
    wrong_on,
)


@pytest.fixture
def assistant():
    with http_assistant(wrong_on()) as serving:
        yield serving


@pytest.fixture
def run(bench, assistant):
    def on_the_target(*arguments, status=0):
        return bench("run", *arguments, "--target", assistant.url, status=status)

    return on_the_target


def at_ranks(*ranks):
    """Right answers, with a.md at the given rank for each question."""

    def reply(body):
        rank = ranks[number(body) - 1]
        sources = [f"other-{n}.md" for n in range(1, rank)] + ["docs/a.md"] if rank else ["b.md"]
        return {"answer": f"cevap {number(body)}", "sources": sources}

    return reply


def test_retrieval_and_answers_are_figures_apart(run, assistant):
    assistant.reply = at_ranks(1, 2, 8, None, None)
    lines = [
        {"soru": f"Soru {n}?", "kaynak": "a.md", "gecmeli": [f"cevap {n}"]} for n in range(1, 5)
    ]
    unanswerable = {"soru": "Soru 5?", "kaynak": None, "gecmeli": ["dokümanlarda yok"]}
    done = run(write_set(*lines, unanswerable), "--json", status=1)

    figures = overall(done.data[0])
    assert (figures["hit_at_k"], figures["score"]) == (2 / 4, 4 / 5)
    assert figures["mrr"] == (1 + 1 / 2 + 1 / 8) / 4
    assert "FAIL 3: Soru 3?\n  Source a.md is at rank 8, not among the first 5." in done.stderr
    assert "FAIL 4: Soru 4?\n  Source a.md was not returned. Got: b.md." in done.stderr
    assert 'FAIL 5: Soru 5?\n  Missing "dokümanlarda yok".\n  Answer: cevap 5' in done.stderr
    assert "FAIL 2" not in done.stderr


def test_hit_at_k_and_mrr_equal_trec_evals(run, assistant, public_data):
    def rows(name):
        return map(str.split, (public_data / "trec" / name).read_text("utf-8").splitlines())

    relevant, found = defaultdict(list), defaultdict(list)
    for topic, _, document, grade in rows("qrels.test"):
        relevant[topic] += [document] * (int(grade) > 0)
    for topic, _, document, _, score, _ in rows("results.test"):
        found[topic].append((float(score), document))
    reference = {(name, topic): value for name, topic, value in rows("out.test.aq")}

    tests = write_set(*({"question": topic, "source": relevant[topic]} for topic in found))
    assistant.reply = lambda body: {
        "answer": "",
        "sources": [document for _, document in sorted(found[body["question"]], reverse=True)],
    }
    topics = {None: "all", **{str(n): topic for n, topic in enumerate(found, start=1)}}
    hashes = set()
    for k in (1, 5, 10):
        [result] = run(tests, "--k", k, "--json", status=1).data
        ours = {(f["metric"], f["case"]): f"{f['value']:.4f}" for f in result["figures"]}
        for case, topic in topics.items():
            assert ours["mrr", case] == reference["recip_rank", topic]
            assert ours["hit_at_k", case] == reference[f"success_{k}", topic]
        hashes.add(result["suite_sha256"])
    assert len(hashes) == 3


@pytest.mark.parametrize(
    ("ranks", "options", "status"),
    [
        ([1] * 9 + [6], [], 0),
        ([1] * 8 + [6] * 2, [], 1),
        ([1] * 8 + [6] * 2, ["--min", "hit_at_k=0.8"], 0),
        ([1] * 8 + [6] * 2, ["--k", 6], 0),
        ([1] * 4 + [2] * 6, [], 0),
        ([1] * 3 + [2] * 7, [], 1),
        ([1] * 3 + [2] * 7, ["--min", "score=0.1"], 1),
    ],
)
def test_retrieval_thresholds_compare_exactly(run, assistant, ranks, options, status):
    assistant.reply = at_ranks(*ranks)
    done = run(numbered_set(10, source="a.md"), *options, status=status)
    assert ("The gate failed" if status else "The gate passed") in done.stdout


@pytest.mark.parametrize(("wrong", "status"), [((1, 2), 0), ((1, 2, 3), 1)])
def test_a_targets_answers_must_reach_four_in_five(run, assistant, wrong, status):
    assistant.reply = wrong_on(*wrong)
    assert run(numbered_set(10), status=status).stdout.count("FAIL") == len(wrong)


def test_a_near_miss_is_not_rounded_up_to_its_threshold():
    assert str(Threshold("score", 0.9, 0.8996)) == "score 0.8996 is below 0.9"


@pytest.mark.parametrize(
    ("minimum", "advice"),
    [("scor=0.5", "Did you mean 'score'?"), ("mrr=0.5", "with a source"), ("score=80", "0 to 1")],
)
def test_a_threshold_that_cannot_apply_is_refused_before_the_run(run, assistant, minimum, advice):
    assert advice in run(numbered_set(1), "--min", minimum, status=2).stderr
    assert not assistant.requests


def test_a_gate_that_checks_nothing_does_not_pass_unless_it_is_lifted(run):
    tests = write_set({"question": "Soru 1?"})
    assert "Nothing was checked" in run(tests, "--junit", "report.xml", status=1).stdout
    assert ElementTree.parse("report.xml").getroot().get("errors") == "1"
    assert "The gate" not in run(tests, "--min", "score=0").output


def test_a_target_that_fails_at_once_is_not_said_to_have_no_checks(run, assistant):
    assistant.reply = lambda body: (500, b"")
    printed = run(numbered_set(1), status=3).stdout
    assert "the run is incomplete" in printed
    assert "Nothing was checked" not in printed


def test_flaky_questions_are_listed(run, assistant):
    assistant.reply = lambda body: wrong_on(1, 2 * (len(assistant.requests) == 5))(body)
    printed = run(numbered_set(3), "--repeats", 3, status=1).stdout
    flaky = printed.partition("Flaky")[2].partition("The gate")[0]
    assert flaky.splitlines()[1:] == ["  2: Soru 2? (passed 2/3)", ""]


def test_verdicts_count_when_a_resumed_run_reaches_the_gate(run, assistant, bench):
    assistant.reply = lambda body: (500, b"") if number(body) == 2 else wrong_on(1)(body)
    run(numbered_set(2), status=3)
    bench("verdict", "last:1:1", "--overrule", "--reason", "Right in other words.")
    assistant.reply = wrong_on()
    assert "FAIL" not in bench("resume").stdout


def test_junit_and_the_terminal_are_safe_for_any_answer(run, assistant):
    hostile = "]]><b>&#252; \x00\x1b[2J\ud83d\uffff gün"
    assistant.reply = lambda body: {"answer": hostile if number(body) == 2 else "cevap 1"}
    assert "\x1b" not in run(numbered_set(2), "--junit", "out/report.xml", status=1).output

    report = ElementTree.parse("out/report.xml").getroot()
    assert [report.get(name) for name in ("tests", "failures", "errors")] == ["3", "2", "0"]
    passed, failed, threshold = report.iter("testcase")
    assert (passed.get("name"), len(passed)) == ("1. Soru 1?", 0)
    assert "]]><b>&#252;" in failed.find("failure").text
    assert threshold.find("failure").get("message") == "score 0.5 is below 0.8"


def test_an_incomplete_run_is_an_error_in_junit_and_keeps_the_saved_result(run, assistant):
    run(numbered_set(2), "--save", "saved.json")
    saved = Path("saved.json").read_bytes()
    assistant.reply = lambda body: (500, b"") if number(body) == 2 else wrong_on()(body)
    done = run(numbered_set(2), "--save", "saved.json", "--junit", "report.xml", status=3)

    assert "The gate passed" not in done.output
    assert Path("saved.json").read_bytes() == saved
    report = ElementTree.parse("report.xml").getroot()
    assert (report.get("failures"), report.get("errors")) == ("0", "3")


def test_a_saved_result_has_the_commit_and_changes_only_with_the_results(run, assistant):
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "Start"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    for name in ("one.json", "two.json"):
        run(numbered_set(5), "--save", name)
    text = Path("one.json").read_text(encoding="utf-8")
    assert text == Path("two.json").read_text(encoding="utf-8")
    assert json.loads(text)["commit"] == commit
    assert "127.0.0.1" not in text


def test_a_baseline_matches_shared_questions_by_their_text(run, assistant):
    def questions(*numbers):
        return write_set(*({"question": f"Soru {n}?", "gecmeli": f"cevap {n}"} for n in numbers))

    both = ("--save", "saved.json", "--baseline", "saved.json", "--min", "score=0")
    assistant.reply = wrong_on(1, 4)
    run(questions(1, 2, 3, 4), *both)
    assistant.reply = wrong_on(3, 9)
    printed = run(questions(9, 3, 2, 1), *both).stdout

    assert "on 3 shared questions of 4" in printed
    assert [line.strip() for line in printed.splitlines() if "->" in line] == [
        "score 0.667 -> 0.667",
        "Worse: Soru 3? (score 1 -> 0)",
        "Better: Soru 1? (score 0 -> 1)",
    ]
    assert "shares no question" in run(questions(7), *both).stdout


def test_sets_of_one_name_in_two_folders_each_meet_their_own_baseline(run):
    Path("all").mkdir()
    Path(numbered_set(3)).rename("all/tests.jsonl")
    both = (numbered_set(1), "all/tests.jsonl", "--save", "saved.json", "--baseline", "saved.json")
    run(*both)
    assert "on 3 shared questions of 3" in run(*both).stdout


@pytest.mark.parametrize(
    "options",
    [
        ["--baseline", "missing.json"],
        ["--baseline", "tests.jsonl"],
        ["--save", "tests.jsonl"],
        ["--junit", "tests.jsonl"],
        ["--junit", "tests.jsonl/report.xml"],
        ["--junit", "out", "--save", "out"],
    ],
)
def test_a_bad_file_is_found_before_the_run_and_nothing_is_overwritten(run, assistant, options):
    tests = Path(numbered_set(2))
    before = tests.read_bytes()
    run(tests, *options, status=2)
    assert (assistant.requests, tests.read_bytes()) == ([], before)


def test_a_failed_gate_keeps_the_baseline_so_the_next_run_still_shows_the_fall(run, assistant):
    line = (numbered_set(4), "--baseline", "quality.json", "--save", "quality.json")
    run(*line)
    good = Path("quality.json").read_bytes()
    assistant.reply = wrong_on(1, 2)
    for _ in range(2):
        done = run(*line, status=1)
        assert "score 1 -> 0.5" in done.stdout and "was kept as it is" in done.stderr
        assert Path("quality.json").read_bytes() == good

    run(numbered_set(4), "--save", "quality.json", status=1)
    assert "No question changed" in run(*line, status=1).stdout


def test_a_saved_result_quotes_nothing_that_came_back_and_says_what_it_holds(run, assistant):
    assistant.reply = lambda body: {"answer": r"\boxed{lab-7}", "sources": ["http://10.0.0.7/b.md"]}
    tests = write_set({"question": "?", "answer": 1, "source": "a.md"})
    done = run(tests, "--save", "saved.json", status=1)
    assert "It does hold the questions" in done.stderr
    [saved] = json.loads(Path("saved.json").read_text(encoding="utf-8"))["runs"][0]["questions"]
    assert saved["faults"] == ["Source a.md was not returned.", "Answered otherwise; expected 1."]


def test_git_does_not_take_the_junit_report(run):
    subprocess.run(["git", "init", "-q"], check=True)
    for _ in range(2):
        run(numbered_set(1), "--junit", "çıktı/report [1].xml", "--save", "saved.json")
    subprocess.run(["git", "add", "-A"], check=True)
    taken = subprocess.check_output(["git", "ls-files"], text=True)
    assert "saved.json" in taken and "report" not in taken
    assert Path(".git/info/exclude").read_text(encoding="utf-8").count("report") == 1
