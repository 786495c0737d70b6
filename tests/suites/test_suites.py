"""Thinkbench, Hardbench and an owner's set, on a model."""

import json
import re
from pathlib import Path

import pytest

from bench.suites import hardbench
from bench.suites.set_file import read_cases
from tests.support.assistants import numbered_set, overall, write_set
from tests.support.scripted import Model, Reply, ScriptedEngine, question, words

PROBLEMS = read_cases(Path(hardbench.__file__).with_name("questions.jsonl"))
ANSWERS = {case.question: case.expected["answer"] for case in PROBLEMS}


@pytest.fixture
def engine():
    with ScriptedEngine("ollama", reply="Tamam.") as scripted:
        yield scripted


@pytest.fixture
def run(bench, engine):
    def on_the_model(*arguments, status=0):
        where = ("--engine", engine.url, "--model", "tiny")
        return bench("run", *arguments, *where, "--json", status=status)

    return on_the_model


def own(home, suite, name, text):
    folder = home.root / "suites" / suite
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text, encoding="utf-8")


def test_thinkbench_asks_five_prompts_three_times_and_has_no_score(run, engine):
    engine.reply = Reply(words(20), thinking=words(20))
    [result] = run("thinkbench").data

    assert len(engine.requests) == 15
    assert len({(question(body), body["options"]["seed"]) for body in engine.requests}) == 15
    sent = {"temperature": 1, "top_p": 0.95, "top_k": 20, "min_p": 0, "num_predict": 4096}
    assert all(
        body["think"] and sent.items() <= body["options"].items() for body in engine.requests
    )
    assert all(body["options"]["num_ctx"] > 4096 for body in engine.requests)
    figures = overall(result)
    assert "score" not in figures
    assert figures["output_tokens"] == pytest.approx(40, abs=1)
    assert figures["thinking_tokens"] == pytest.approx(20, abs=1)
    for metric in ("output_tokens", "thinking_tokens", "seconds_per_answer"):
        assert len([f for f in result["figures"] if f["metric"] == metric and f["case"]]) == 5


def test_a_model_that_cannot_think_still_runs_thinkbench(run, engine):
    engine.models = [Model("tiny", can_think=False)]
    [result] = run("thinkbench", "--repeats", 1).data
    assert (result["status"], result["model"]["can_think"]) == ("complete", False)
    assert overall(result)["thinking_tokens"] == 0


def test_shortening_a_suite_changes_its_sampling_and_not_its_hash(run, engine):
    [full] = run("thinkbench").data
    engine.requests.clear()
    [short] = run("thinkbench", "--repeats", 1, "--max-tokens", 64).data
    assert [body["options"]["num_predict"] for body in engine.requests] == [64] * 5
    assert short["sampling"]["max_tokens"] == 64
    assert short["suite_sha256"] == full["suite_sha256"]


def test_hardbench_asks_ten_problems_twice_with_room_for_its_limit(run, engine):
    engine.reply = lambda body: rf"So it is $\boxed{{{ANSWERS[question(body)]:03}}}$."
    [result] = run("hardbench").data
    assert len(engine.requests) == 20
    assert {body["options"]["num_predict"] for body in engine.requests} == {32_768}
    assert all(body["options"]["num_ctx"] > 32_768 for body in engine.requests)
    [score] = [f for f in result["figures"] if f["metric"] == "score" and f["case"] is None]
    assert (score["value"], round(score["low"], 2), score["n"]) == (1, 0.72, 10)


def test_right_wrong_and_at_the_limit_are_counted_apart(run, engine, bench):
    def reply(body):
        asked = len(engine.requests)
        boxed = rf"\boxed{{{ANSWERS[question(body)]}}}"
        if asked <= 4:
            return Reply(thinking=f"maybe {boxed}, but wait{words(100)}")
        return r"\boxed{1000}" if asked == 5 else boxed

    engine.reply = reply
    figures = overall(run("hardbench", "--max-tokens", 50).data[0])
    assert [figures[name] for name in ("right", "wrong", "hit_limit")] == [15, 1, 4]
    assert figures["score"] == 0.75
    assert len(engine.requests) == 20
    shown = " ".join(bench("show", "last").stdout.split())
    assert re.findall(r"(?:right|wrong|hit_limit) (\d+) \w+ 20", shown) == ["15", "1", "4"]


@pytest.mark.parametrize(
    "reply",
    [
        Reply(rf"<think>maybe \boxed{{70}}, but wait{words(100)}"),
        Reply(rf"\boxed{{70}}{words(100)}"),
        Reply(rf"\boxed{{70}}{words(30)}", fault="loop", after=20),
    ],
    ids=["thinking", "answering", "looping"],
)
def test_an_unfinished_answer_scores_zero_and_is_never_asked_again(run, engine, reply):
    engine.reply = reply
    [result] = run(write_set({"question": "?", "answer": 70}), "--max-tokens", 50).data
    figures = overall(result)
    assert (figures["score"], figures["wrong"], figures["hit_limit"]) == (0, 0, 1)
    assert figures["output_tokens"] > 0
    assert (result["status"], len(engine.requests)) == ("complete", 1)


@pytest.mark.parametrize(
    ("check", "reply", "score"),
    [
        ({"answer": 70}, "The answer is **70**.", 1),
        ({"answer": 70}, r"\boxed{070}", 1),
        ({"must_contain": ["14 gün"]}, Reply("Süre 30 gün.", thinking="Belki 14 gün?"), 0),
        ({"must_contain": ["14 gün"]}, "<think>Belki 14 gün?</think>Süre 30 gün.", 0),
        ({"must_contain": ["yapılmamaktadır", "iade"]}, "İade YAPILMAMAKTADIR", 1),
        ({"must_contain": [["iki yıl", "2 yıl"]]}, "2 yıl", 1),
        ({"must_contain": ["2 yıl", "fatura"]}, "2 yıl", 0),
        ({"must_not_contain": ["30 gün"]}, Reply("14 gün", thinking="30 gün mü?"), 1),
        ({"must_not_contain": ["30 gün"]}, "**30** GÜN", 0),
        ({"must_not_contain": ["30 gün"]}, Reply("", thinking="Hm."), 0),
    ],
)
def test_only_the_final_answer_is_scored(run, engine, check, reply, score):
    engine.reply = reply
    assert overall(run(write_set({"question": "?", **check})).data[0])["score"] == score


def test_an_owners_set_is_asked_once_at_temperature_zero_without_retrieval(run, engine):
    line = {"soru": "Garanti?", "kaynak": "garanti.md", "gecmeli": ["tamam"]}
    [result] = run(write_set(line, name="hardbench.jsonl")).data
    assert [body["options"]["temperature"] for body in engine.requests] == [0]
    assert result["suite"] == "set-hardbench"
    assert overall(result)["score"] == 1
    assert not overall(result).keys() & {"hit_at_k", "mrr"}


def test_a_set_may_be_unscored(run):
    [result] = run(write_set({"question": "Tell a story."})).data
    assert result["status"] == "complete"
    assert "score" not in overall(result)


def test_an_empty_set_never_passes(run, engine):
    Path("tests.jsonl").write_text("\n\n", encoding="utf-8")
    assert "no questions" in run("tests.jsonl", status=2).stderr
    assert not engine.calls


def test_a_failed_request_is_no_wrong_answer_and_resuming_asks_only_for_it(run, engine, bench):
    def right(body):
        return question(body).replace("Soru", "cevap")

    engine.reply = lambda body: Reply(status=400) if len(engine.requests) > 25 else right(body)
    [stopped] = run(numbered_set(40), status=3).data
    assert (overall(stopped)["right"], overall(stopped)["wrong"]) == (25, 0)

    engine.reply = right
    engine.requests.clear()
    [resumed] = bench("resume", "--json").data
    assert (len(engine.requests), overall(resumed)["right"]) == (15, 40)


def test_an_owner_replaces_a_built_in_suites_system_prompt(run, engine, home):
    [ours] = run("thinkbench", "--repeats", 1).data
    own(home, "thinkbench", "system.md", "\ufeffKısa yaz.\r\n")
    [theirs] = run("thinkbench", "--repeats", 1).data
    assert engine.requests[-1]["messages"][0] == {"role": "system", "content": "Kısa yaz."}
    assert theirs["suite_sha256"] != ours["suite_sha256"]


def test_questions_that_replace_ours_are_scored_numbered_and_confidential(run, engine, home):
    line = {"id": "merger", "question": "Gizli soru?", "must_contain": ["tamam"]}
    own(home, "thinkbench", "questions.jsonl", json.dumps(line))
    [result] = run("thinkbench").data
    assert [question(body) for body in engine.requests] == ["Gizli soru?"] * 3
    assert overall(result)["score"] == 1
    assert {figure["case"] for figure in result["figures"]} == {None, "1"}
    header = (home.runs / f"{result['id']}.jsonl").read_text(encoding="utf-8").partition("\n")[0]
    assert json.loads(header)["recipe"]["confidential"]


def test_a_model_is_gated_only_by_the_thresholds_given(run, engine):
    assert run(numbered_set(2)).exit_code == 0
    assert "score 0.0 is below 0.5" in run(numbered_set(2), "--min", "score=0.5", status=1).stderr
    assert "output_tokens" in run("thinkbench", "--min", "output_tokens=99", status=1).stderr


@pytest.mark.parametrize("metric", ["score", "mrr", "judge_score"])
def test_a_threshold_on_a_missing_metric_is_refused_before_the_run(run, engine, metric):
    assert "no such metric" in run("thinkbench", "--min", f"{metric}=0.5", status=2).stderr
    assert not engine.requests
