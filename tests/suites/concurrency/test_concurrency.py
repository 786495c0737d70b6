"""The concurrency suite on a scripted engine. Its accuracy is the benchmark's to measure."""

import math
from itertools import count

import pytest

from bench.records import Sample, now
from bench.suites.concurrency import Level, _has_stopped_rising
from tests.runner.helpers import on, own_server
from tests.support.runs import figure
from tests.support.scripted import Reply, ScriptedEngine, question

SHORT = ["--max-tokens", 16, "--repeats", 2, "--json"]


@pytest.fixture(autouse=True)
def _short_rounds(monkeypatch):
    monkeypatch.setattr("bench.runner.crowd.SHORTEST_ROUND_S", 0.3)
    monkeypatch.setattr("bench.runner.crowd.PAUSE_AFTER_FAILURE_S", 0.01)
    # On a busy machine, bench really is the bottleneck.
    monkeypatch.setattr("bench.suites.concurrency.levels.MOST_CLIENT_CPU_SHARE", math.inf)


def throughputs(run):
    figures = [f for f in run["figures"] if f["metric"] == "throughput_tokens_per_s"]
    return {f["case"]: f["value"] for f in figures}


def test_users_double_until_throughput_stops_rising_and_a_queue_is_reported(bench, monkeypatch):
    monkeypatch.setattr("bench.suites.concurrency.LEAST_GAIN", 100)  # So no level is a gain.
    with ScriptedEngine("llama.cpp", decode_rate=20, slots=2) as engine:
        result = bench("run", "concurrency", *on(engine), *SHORT)
    [run] = result.data
    assert list(throughputs(run)) == ["1", "2", "4"]
    assert 10 < throughputs(run)["4"] < 75  # Two slots give 43, and four would give 85.
    assert figure(run, "median_first_token_s", "4")["value"] > 0.3
    assert figure(run, "queues_beyond")["value"] == 2
    assert "serves only 2 at once" in result.stderr
    openings = [question(body)[:10] for body in engine.requests]
    assert len(set(openings)) == len(openings)


@pytest.mark.parametrize(
    ("throughputs", "stops"),
    [([100], False), ([100, 90], False), ([100, 90, 120], False), ([100, 90, 105], True)],
)
def test_one_dip_does_not_end_the_doubling(throughputs, stops):
    levels = []
    for power, value in enumerate(throughputs):
        times = {"started_at": now(), "ended_at": now()}
        sample = Sample(case="", status="ok", values={"throughput_tokens_per_s": value}, **times)
        levels.append(Level(2**power, [sample]))
    assert _has_stopped_rising(levels) is stops


def test_a_server_that_we_start_gets_a_slot_for_each_user(bench, home):
    options = own_server(home, "--decode-rate", 100, "--slowdown", 7)  # Four users get 4.5 each.
    sizes = ["--users", "1,4", "--max-tokens", 16, "--repeats", 1]
    [run] = bench("run", "concurrency", *options, *sizes, "--json").data
    assert figure(run, "queues_beyond") is None
    assert figure(run, "user_tokens_per_s", "4")["value"] < 10
    assert figure(run, "readable_users")["value"] == 1


def test_more_users_than_fit_in_memory_is_a_result(bench, home):
    options = own_server(home, "--decode-rate", 100, "--memory-tokens", 3000)
    [run] = bench("run", "concurrency", *options, *SHORT).data
    assert list(throughputs(run)) == ["1"]
    assert [(gap["case"], gap["status"]) for gap in run["not_averaged"]] == [("2", "out_of_memory")]


def test_refused_requests_are_counted_and_never_tried_again(bench):
    turns = count()

    def reply(body):
        return Reply(status=429) if next(turns) == 2 else None

    with ScriptedEngine(reply=reply, decode_rate=100) as engine:
        [run] = bench("run", "concurrency", *on(engine), "--users", 2, *SHORT).data
    assert (figure(run, "failed_requests", "2")["value"], run["retries"]) == (1, 0)


def test_a_level_that_fails_is_taken_again_by_resume(bench, home):
    with ScriptedEngine(reply=Reply(status=500), decode_rate=100) as engine:
        bench("run", "concurrency", *on(engine), "--users", "1,2", *SHORT, status=3)
        engine.reply = None
        [run] = bench("resume", "--json").data
    assert (run["status"], list(throughputs(run))) == ("complete", ["1", "2"])


def test_a_level_at_which_bench_is_the_bottleneck_has_no_figures(bench, monkeypatch):
    monkeypatch.setattr("bench.suites.concurrency.levels.MOST_CLIENT_CPU_SHARE", 0)
    with ScriptedEngine(decode_rate=100) as engine:
        [run] = bench("run", "concurrency", *on(engine), *SHORT, status=3).data
    assert run["figures"] == []
    assert [(gap["case"], gap["status"]) for gap in run["not_averaged"]] == [("1", "client_bound")]
