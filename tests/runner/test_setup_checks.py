"""The setup that a run records is the one that really ran."""

import pytest

from tests.runner.helpers import on
from tests.support.runs import figure, write_set
from tests.support.scripted import Model, Reply, ScriptedEngine, question

CHANGES = {
    "model_sha256": ("models", [Model(sha256="cd" * 32)]),
    "engine_version": ("version", "0.25.0"),
}


@pytest.mark.parametrize("changed", CHANGES)
def test_a_change_in_mid_run_strikes_out_what_it_may_have_touched(bench, home, changed):
    attribute, value = CHANGES[changed]

    def reply(body):
        if len(engine.requests) == 3:
            setattr(engine, attribute, value)
        return "yes" if getattr(engine, attribute) == original else "no"

    with ScriptedEngine(reply=reply) as engine:
        original = getattr(engine, attribute)
        stopped = bench("run", write_set(home, 5), *on(engine), "--json", status=1)
        assert f"changed during the run: {changed} differs" in stopped.stderr
        assert stopped.data[0]["status"] == "incomplete"
        assert figure(stopped.data[0], "score") is None
        assert "changed" in bench("resume", status=1).stderr

        setattr(engine, attribute, original)
        [run] = bench("resume", "--json").data
    assert (figure(run, "score")["value"], figure(run, "score")["n"]) == (1, 5)


def test_samples_from_before_the_last_good_check_are_kept(bench, home, monkeypatch):
    def reply(body):
        if question(body) == "Question 2?":
            engine.version = "0.25.0"
        return "yes"

    monkeypatch.setattr("bench.runner.sample_log.CHECK_EVERY_S", -1)
    with ScriptedEngine(reply=reply) as engine:
        [run] = bench("run", write_set(home, 9), *on(engine), "--json", status=1).data
    assert (len(engine.requests), figure(run, "score")["n"]) == (3, 2)


def test_an_upgrade_is_seen_as_soon_as_the_engine_is_back(bench, home):
    def reply(body):
        if len(engine.requests) == 2:
            engine.version = "0.25.0"
            return Reply(status=503)
        return "yes"

    with ScriptedEngine(reply=reply) as engine:
        bench("run", write_set(home, 50), *on(engine), status=1)
    assert len(engine.requests) == 3


def test_a_pull_is_seen_at_the_next_load(bench):
    def reply(body):
        engine.models = [Model(sha256="cd" * 32)]

    with ScriptedEngine(reply=reply) as engine:
        said = bench("run", "speed", *on(engine), "--lengths", "1000,8000", status=1).stderr
    assert "model_sha256 differs" in said
    assert all(len(question(body)) < 20_000 for body in engine.requests)


def test_a_change_between_two_suites_stops_the_second(bench, home, monkeypatch):
    sets = [write_set(home, 1, name) for name in ("a.jsonl", "b.jsonl")]

    def pull_between_runs(runner):
        if engine.requests:
            engine.models = [Model(sha256="cd" * 32)]

    monkeypatch.setattr("bench.runner.job.JobRunner._store_runs", pull_between_runs)
    with ScriptedEngine(reply="yes") as engine:
        result = bench("run", *sets, *on(engine), "--json", status=1)
    assert [run["status"] for run in result.data] == ["complete"]
    assert "model_sha256 differs" in result.stderr


def test_a_judge_that_is_replaced_while_it_grades_leaves_no_grade(bench, home):
    def reply(body):
        if not body["model"].startswith("judge"):
            return "yes"
        if pulling:
            engine.models = [Model(), Model("judge", sha256="cd" * 32)]
        return f'{{"reason": "So.", "score": {0 if pulling else 1}}}'

    pulling = True
    with ScriptedEngine(reply=reply, models=["tiny", "judge"]) as engine:
        options = [*on(engine), "--judge", "judge", "--json"]
        [run] = bench("run", write_set(home, 2), *options, status=1).data
        assert (run["status"], figure(run, "judge_score")) == ("incomplete", None)
        assert "Put it back" in bench("resume", status=1).stderr
        pulling, engine.models = False, [Model(), Model("judge")]
        [run] = bench("resume", "--json").data
    assert figure(run, "judge_score")["value"] == 1


def thinks_when_asked(body):
    return Reply("yes", thinking="Let me see." if body.get("think") else "")


@pytest.mark.parametrize(("typed", "recorded"), [("off", False), ("on", True)])
def test_think_is_sent_and_is_part_of_the_setup(bench, home, typed, recorded):
    with ScriptedEngine(reply=thinks_when_asked) as engine:
        [run] = bench("run", write_set(home, 2), *on(engine), "--think", typed, "--json").data
    assert run["sampling"]["think"] is engine.requests[0]["think"] is recorded


@pytest.mark.parametrize(
    ("typed", "reply", "words"),
    [("off", Reply("yes", thinking="Hm."), "the model thought"), ("on", "yes", "did not think")],
)
def test_a_model_that_does_not_think_as_asked_is_stopped_early(bench, home, typed, reply, words):
    with ScriptedEngine(reply=reply) as engine:
        result = bench("run", write_set(home, 50), *on(engine), "--think", typed, status=1)
        assert words in result.stderr
        assert words in bench("resume", status=1).stderr
    assert len(engine.requests) == 20


def test_a_level_that_the_model_cannot_take_is_refused_before_any_request(bench, home):
    with ScriptedEngine(models=[Model(architecture="gptoss")]) as engine:
        refusal = bench("run", write_set(home, 1), *on(engine), "--think", "off", status=2).stderr
    assert "--think off cannot be applied" in refusal
    assert engine.requests == []
