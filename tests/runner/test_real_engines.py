"""Many requests at once, and a model that is replaced in mid-run, on real engines."""

import math

import httpx2
import pytest

from bench.runner.scheduler import Scheduler
from tests.support.real import OLLAMA_MODELS, models, real_ollama
from tests.support.runs import figure, write_set

pytestmark = pytest.mark.real


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with real_ollama(tmp_path_factory.mktemp("ollama")) as url:
        yield url


def test_the_llama_server_that_we_start_answers_in_its_slots(bench, home):
    options = ["--model", models()[1], "--set", "threads=1", "--max-tokens", 16, "--json"]
    result = bench("run", write_set(home, 8), *options, "--parallel", "auto")
    assert "Asking 4 questions at once" in result.stderr
    assert figure(result.data[0], "score")["n"] == 8


def test_an_ollama_with_one_slot_is_reported_as_queueing(bench, ollama, monkeypatch):
    # On a busy machine, bench really is the bottleneck.
    monkeypatch.setattr("bench.suites.concurrency.levels.MOST_CLIENT_CPU_SHARE", math.inf)
    options = ["--engine", ollama, "--model", OLLAMA_MODELS[1], "--max-tokens", 32, "--json"]
    [run] = bench("run", "concurrency", *options, "--users", 2, "--repeats", 1).data
    assert figure(run, "queues_beyond")["value"] == 1


def test_a_model_that_ollama_replaces_in_mid_run_stops_the_run(bench, home, ollama, monkeypatch):
    def point_at(source):
        body = {"source": source, "destination": "moving"}
        httpx2.post(f"{ollama}/api/copy", json=body, trust_env=False).raise_for_status()

    def ask(scheduler, step):
        if step.key.case == "2":
            point_at(OLLAMA_MODELS[1])
        return real_ask(scheduler, step)

    real_ask = Scheduler._ask
    monkeypatch.setattr(Scheduler, "_ask", ask)
    point_at(OLLAMA_MODELS[0])
    options = ["--engine", ollama, "--model", "moving", "--max-tokens", 8, "--json"]
    stopped = bench("run", write_set(home, 3), *options, status=1)
    assert "model_sha256 differs" in stopped.stderr
    assert stopped.data[0]["status"] == "incomplete"
