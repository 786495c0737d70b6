import subprocess
import sys
import threading

import pytest

from tests.runner.helpers import declare_rigs, on
from tests.support.runs import figure, write_set
from tests.support.scripted import Model, Reply, ScriptedEngine, question


def test_models_run_one_after_another_each_through_every_suite(bench, home):
    sets = [write_set(home, 2, name) for name in ("a.jsonl", "b.jsonl")]
    with ScriptedEngine(reply="yes", models=["one", "two"]) as engine:
        runs = bench("run", *sets, *on(engine, "one", "two"), "--json").data
    assert [(run["model"]["name"], run["suite"]) for run in runs] == [
        ("one", "set-a"),
        ("one", "set-b"),
        ("two", "set-a"),
        ("two", "set-b"),
    ]
    story = [(event, name.partition(":")[0]) for event, name in engine.events]
    assert story == [
        (event, name) for name in ("one", "two") for event in ("load", *["chat"] * 4, "unload")
    ]


def test_a_run_records_its_setup(bench, home):
    with ScriptedEngine(reply="yes", models=[Model(sha256="ab" * 32)]) as engine:
        [run] = bench("run", write_set(home, 1), *on(engine), "--label", "fan=max", "--json").data
    assert run["engine"]["name"] == "ollama"
    assert run["engine"]["version"] == "0.24.0"
    assert run["model"]["sha256"] == "ab" * 32
    assert run["labels"] == {"fan": "max"}
    assert run["started_at"] <= run["ended_at"]
    sent = engine.requests[0]["options"]
    for name in ("temperature", "top_p", "top_k", "min_p", "repeat_penalty"):
        assert sent[name] == run["sampling"][name]
    assert bench("show", run["id"][:6], "--json").data == run


def test_recommended_sampling_comes_from_the_models_table(bench, home):
    tests = write_set(home, 1)
    with ScriptedEngine(reply="yes") as engine:
        arguments = ["run", tests, *on(engine), "--sampling", "recommended", "--repeats", "2"]
        assert '[models."tiny"]' in bench(*arguments, status=2).stderr
        toml = "[models.tiny]\nsampling = { temperature = 0.6 }"
        (home.root / "bench.toml").write_text(toml, encoding="utf-8")
        [run] = bench(*arguments, "--json").data
    assert (run["sampling"]["temperature"], run["sampling_policy"]) == (0.6, "recommended")
    assert [body["options"]["temperature"] for body in engine.requests] == [0.6, 0.6]
    assert len({body["options"]["seed"] for body in engine.requests}) == 2


def test_one_models_failure_does_not_stop_the_others(bench, home):
    def reply(body):
        return Reply(status=500) if body["model"].startswith("bad") else "yes"

    with ScriptedEngine(reply=reply, models=["bad", "good"]) as engine:
        result = bench("run", write_set(home, 20), *on(engine, "bad", "good"), "--json", status=3)
    assert [run["status"] for run in result.data] == ["incomplete", "complete"]
    assert figure(result.data[0], "score") is None
    assert "bench resume" in result.stderr


def test_a_mistyped_model_is_reported_before_the_others_run(bench, home):
    with ScriptedEngine(reply="yes") as engine:
        result = bench("run", write_set(home, 1), *on(engine, "tiny", "tinny"), "--json", status=2)
    assert result.stderr.index("tinny") < result.stderr.index("Run ")
    assert [run["status"] for run in result.data] == ["complete"]


def test_a_log_gets_the_share_done_and_the_time_left(bench, home, monkeypatch):
    monkeypatch.setattr("bench.cli.progress.LOG_EVERY_S", -1)
    with ScriptedEngine(reply="yes") as engine:
        log = bench("run", write_set(home, 4), *on(engine)).stderr
    assert "0%, at 1, sample 1\n" in log
    assert "75%, at 4, sample 1; about 0:" in log


@pytest.mark.parametrize(("status", "samples"), [(503, 3), (400, 5)])
def test_an_engine_that_keeps_failing_is_given_up_on(bench, home, status, samples):
    with ScriptedEngine(reply=Reply(status=status)) as engine:
        bench("run", write_set(home, 20), *on(engine), status=3)
    assert len(bench("show", "--samples", "--json").data["samples"]) == samples


def test_passing_errors_are_tried_again_and_counted(bench, home):
    replies = iter([Reply(status=429), Reply(status=503), "yes", "yes"])
    with ScriptedEngine(reply=lambda body: next(replies)) as engine:
        [run] = bench("run", write_set(home, 2), *on(engine), "--json").data
    assert (run["retries"], figure(run, "score")["value"]) == (2, 1)


def test_hitting_the_limit_is_the_models_outcome_and_is_not_retried(bench, home):
    with ScriptedEngine() as engine:
        [run] = bench("run", write_set(home, 2), *on(engine), "--max-tokens", "10", "--json").data
    assert len(engine.requests) == 2
    assert [figure(run, m)["value"] for m in ("score", "hit_limit", "output_tokens")] == [0, 2, 10]


def test_a_context_too_small_for_the_limit_is_said(bench, home):
    with ScriptedEngine(reply="yes", memory_tokens=3000) as engine:
        result = bench("run", write_set(home, 1), *on(engine), "--json")
    assert "is short of" in result.stderr
    assert result.data[0]["short_context"]


def test_a_crash_ends_the_run_and_resume_finishes_the_whole_command(bench, home):
    def reply(body):
        if len(engine.requests) == 26:
            engine.stop()
        return "no" if question(body) == "Question 3?" else "yes"

    with ScriptedEngine(reply=reply, models=["one", "two"]) as engine:
        first = bench("run", write_set(home, 40), *on(engine, "one", "two"), "--json", status=3)
    assert [run["status"] for run in first.data] == ["incomplete"]
    with engine:
        engine.requests.append("the crash is over")
        before = len(engine.requests)
        runs = bench("resume", "--json").data
    assert len(engine.requests) - before == 15 + 40
    assert runs[0]["id"] == first.data[0]["id"]
    scores = [figure(run, "score") for run in runs]
    assert [(score["value"], score["n"]) for score in scores] == [(39 / 40, 40)] * 2
    assert bench("resume", "--json").data == []


@pytest.mark.parametrize("change", ["version", "weights", "questions"])
def test_resume_refuses_a_changed_setup(bench, home, change):
    def reply(body):
        return Reply(status=400) if question(body) == "Question 1?" else "yes"

    with ScriptedEngine(reply=reply) as engine:
        bench("run", write_set(home, 3), *on(engine), status=3)
        if change == "version":
            engine.version = "0.25.0"
        elif change == "weights":
            engine.models = [Model(sha256="cd" * 32)]
        else:
            write_set(home, 4)
        assert "changed" in bench("resume", status=1).stderr
    assert len(engine.requests) == 3


def test_resume_refuses_changed_recommended_sampling(bench, home):
    config = home.root / "bench.toml"
    config.write_text("models.tiny.sampling.top_k = 10", encoding="utf-8")
    with ScriptedEngine(reply=Reply(status=400)) as engine:
        bench("run", write_set(home, 1), *on(engine), "--sampling", "recommended", status=3)
        config.write_text("models.tiny.sampling.top_k = 40", encoding="utf-8")
        assert "top_k=40" in bench("resume", status=1).stderr
    assert len(engine.requests) == 1


def test_resume_refuses_an_engine_upgraded_between_two_models(bench, home):
    with ScriptedEngine(reply="yes", models=["one"]) as engine:
        bench("run", write_set(home, 1), *on(engine, "one", "two"), status=2)
        engine.models, engine.version = [Model("one"), Model("two")], "0.25.0"
        assert "0.24.0 and 0.25.0" in bench("resume", status=1).stderr
    assert len(engine.requests) == 1


def test_resuming_speed_warms_up_again_and_keeps_finished_cases(bench):
    def reply(body):
        return Reply(status=400) if failing and len(question(body)) > 10_000 else None

    failing = True
    with ScriptedEngine(reply=reply, prefill_rate=1e6, decode_rate=1e5) as engine:
        bench("run", "speed", *on(engine), "--lengths", "1000,8000", "--repeats", 3, status=3)
        failing, before = False, len(engine.requests)
        [run] = bench("resume", "--json").data
    asked = engine.requests[before:]
    warm_up, *measured = asked
    assert warm_up["options"]["num_predict"] == 8
    assert all(len(question(b)) > 10_000 for b in measured if b["options"]["num_predict"] > 8)
    assert [figure(run, "decode_tokens_per_s", case)["n"] for case in ("1000", "8000")] == [3, 3]


def test_like_repeats_a_setup_and_refuses_another_before_asking_anything(bench, home):
    with ScriptedEngine(reply="yes") as engine:
        options = ["--repeats", "2", "--label", "fan=max", "--json"]
        [first] = bench("run", write_set(home, 1), *on(engine), *options).data
        result = bench("run", "--like", "last", "--label", "room=cold", "--json")
        [second] = result.data
        assert "Unlike that run, label.room differs" in result.stderr
        assert second["id"] != first["id"]
        assert second["labels"] == {"fan": "max", "room": "cold"}
        assert len(engine.requests) == 4

        engine.version, events = "0.25.0", len(engine.events)
        for extra in ([], ["--dry-run"]):
            refusal = bench("run", "--like", first["id"], *extra, status=1).stderr
            assert "engine_version differs: 0.24.0 and 0.25.0" in refusal
        assert len(engine.events) == events


def test_dry_run_names_the_pages_and_neither_loads_nor_stores(bench, home):
    with ScriptedEngine() as engine:
        [plan] = bench("run", "speed", *on(engine), "--dry-run", "--json").data
    assert plan["pages"][0].startswith("speed-")
    assert engine.events == []
    assert not home.runs.exists()


def test_two_runs_never_share_a_rig_and_readers_work_meanwhile(bench, home):
    asked, go_on = threading.Event(), threading.Event()

    def reply(body):
        asked.set()
        go_on.wait(60)
        return "yes"

    with ScriptedEngine(reply=reply) as engine:
        command = [sys.executable, "-m", "bench", "run", write_set(home, 2), *on(engine)]
        with subprocess.Popen(command) as first:
            assert asked.wait(60)
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as second:
                assert "Another run is using this machine" in second.stderr.readline()
                assert [run["status"] for run in bench("list", "--json").data] == ["running"]
                assert "still going" in bench("resume", status=2).stderr
                assert len(engine.requests) == 1
                go_on.set()
                second.stderr.read()
    assert (first.returncode, second.returncode) == (0, 0)


@pytest.mark.parametrize("protocol", ["llama-swap", "lm-studio"])
def test_like_works_where_an_engine_tells_its_version_only_after_a_load(bench, home, protocol):
    with ScriptedEngine(protocol, reply="yes") as engine:
        [first] = bench("run", write_set(home, 1), *on(engine), "--json").data
        [second] = bench("run", "--like", "last", "--json").data
    assert second["engine"] == first["engine"]


def test_two_declared_rigs_behind_tunnels_run_side_by_side(home):
    both = threading.Barrier(2, timeout=60)

    def reply(body):
        both.wait()
        return "yes"

    with ScriptedEngine(reply=reply) as a, ScriptedEngine(reply=reply) as b:
        declare_rigs(home, a=a, b=b)
        command = [sys.executable, "-m", "bench", "run", write_set(home, 1), "--model", "tiny"]
        runs = [subprocess.Popen([*command, "--engine", name]) for name in "ab"]
        assert [run.wait() for run in runs] == [0, 0]
