"""A disturbed sample is not a result: real pauses, hogs and other clients, through `bench run`.

These tests must pass on a machine that is itself busy. So each turns off the signs that it does not
look for, and none asserts that the machine was quiet.
"""

import json
import math
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import count

import httpx2
import psutil
import pytest

from bench.records import Exchange
from bench.runner import conditions
from bench.store.journal import journal_path, read_journal
from tests.support.cards import GIB, Cards, Nvidia
from tests.support.meter import meter
from tests.support.runs import figure
from tests.support.scripted import COMMAND, Reply, ScriptedEngine, question

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the watch reads /proc")

ME = os.getpid()
DECODE = "decode_tokens_per_s"


@pytest.fixture(autouse=True)
def _blind_to_this_machines_load(monkeypatch):
    monkeypatch.delenv("BENCH_WATCH", raising=False)
    monkeypatch.setattr("bench.rigs.disturbances.MOST_LOST_S", math.inf)
    monkeypatch.setattr("bench.rigs.disturbances.LONGEST_PAUSE_S", math.inf)
    monkeypatch.setattr(conditions, "STALL_S", math.inf)
    monkeypatch.setattr(conditions, "LOOK_S", 0.02)
    monkeypatch.setattr("bench.suites.speed.checks.OVERHEAD_S", math.inf)


@pytest.fixture
def cards(tmp_path, monkeypatch):
    return Cards(tmp_path, monkeypatch)


@pytest.fixture
def engine():
    with ScriptedEngine(gpu_share=1, decode_rate=5000) as scripted:
        yield scripted


@pytest.fixture
def speed(bench):
    def run(url, *options, status=0, sustain=0):
        sizes = ["--lengths", 100, "--max-tokens", 16, "--repeats", 3, "--sustain", sustain]
        where = ["--engine", url, "--model", "tiny"] if url else ["--model", "tiny"]
        return bench("run", "speed", *where, *sizes, *options, "--json", status=status)

    return run


def gaps(run):
    return {(gap["case"], gap["status"]): gap["samples"] for gap in run["not_averaged"]}


def samples(home, run, phase="measure"):
    stored = read_journal(journal_path(home, run["id"])).samples.values()
    return [sample for sample in stored if sample.phase == phase]


def share_card(cards, other=os.getppid()):  # noqa: B008
    cards.set(holds={ME: 6 * GIB, other: GIB}, percent_by_process={ME: 20, other: 78})


def free_card(cards):
    cards.set(holds={ME: 6 * GIB}, percent_by_process={ME: 95})


def test_a_sample_beside_another_cuda_program_is_taken_again(speed, engine, cards, monkeypatch):
    cards.install(Nvidia())
    turns, said = count(), []

    def say(line):
        said.append(line)
        if "Waiting for quiet" in line:
            free_card(cards)

    def reply(body):
        free_card(cards)
        if "Python" in question(body) and next(turns) == 1:
            share_card(cards)
            return Reply(counters={"decode_s": 0.0001})
        return None

    engine.reply = reply
    monkeypatch.setattr("bench.cli.progress.say", say)
    [run] = speed(engine.url).data
    assert gaps(run) == {("code", "disturbed"): 1}
    decode = figure(run, DECODE, "code")
    assert (decode["value"], decode["n"], decode["conditions"]) == (pytest.approx(5000), 3, "quiet")
    assert "Another program used 78% of the GPU. Waiting for quiet" in "".join(said)


def test_a_rig_that_stays_busy_leaves_the_run_for_resume(home, speed, bench, engine, cards):
    cards.install(Nvidia())
    share_card(cards)
    result = speed(engine.url, "--wait-for-quiet", 0.1, status=3)
    assert "stayed busy" in result.output
    before = len(samples(home, bench("show", "--json").data))
    assert bench("pages", "--json").data["pages"] == []
    free_card(cards)
    [run] = bench("resume", "--json").data
    assert (run["status"], gaps(run)) == ("complete", {("code", "disturbed"): before})


def test_measuring_anyway_finishes_and_names_no_winner(speed, bench, engine, cards):
    cards.install(Nvidia())
    [quiet] = speed(engine.url, "--label", "try=1").data
    share_card(cards)
    engine.decode_rate = 1000
    [busy] = speed(engine.url, "--label", "try=2", "--anyway").data
    assert (gaps(busy), figure(busy, DECODE, "code")["conditions"]) == ({}, "busy")
    assert "is ahead" not in bench("compare", quiet["id"], busy["id"]).stdout


def test_the_engines_memory_is_a_figure_at_each_length(speed, engine, cards):
    cards.install(Nvidia())
    [run] = speed(engine.url).data
    assert figure(run, "gpu_memory_bytes", "100")["value"] == 6 * GIB
    # The engine is this process, and the probe is its child.
    own = psutil.Process().memory_info().rss
    assert 0.8 * own < figure(run, "main_memory_bytes", "100")["value"] < own + GIB / 4


def test_a_second_client_disturbs_a_sample(speed):
    turns = count()

    def other_client():
        body = {"model": "tiny", "messages": [{"role": "user", "content": "Hi"}], "stream": True}
        httpx2.post(f"{engine.url}/v1/chat/completions", json=body, trust_env=False)

    def reply(body):
        if "Python" in question(body) and next(turns) == 0:
            with engine.slot(engine.models[0]):  # The one that this request is about to take.
                other_client()

    with ScriptedEngine("llama.cpp", reply, slots=2, decode_rate=50_000) as engine:
        result = speed(engine.url)
    assert gaps(result.data[0]) == {("code", "disturbed"): 1}
    assert "Another client used the server" in result.stderr


def test_a_rig_that_cannot_be_watched_is_said_to_be(speed, engine, monkeypatch):
    monkeypatch.setattr("bench.rigs.Rig.find_server", lambda rig, url: None)
    result = speed(engine.url)
    assert figure(result.data[0], DECODE, "code")["conditions"] == "unwatched"
    assert figure(result.data[0], "main_memory_bytes", "100") is None
    assert result.stderr.count("cannot be watched") == 1


@contextmanager
def engine_process(*options):
    with subprocess.Popen([*COMMAND, *map(str, options)], stdout=subprocess.PIPE) as process:
        try:
            yield process, process.stdout.readline().decode().strip()
        finally:
            process.kill()


def pause_when(condition, process, seconds):
    def pause():
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.01)
        process.send_signal(signal.SIGSTOP)
        time.sleep(seconds)
        process.send_signal(signal.SIGCONT)

    thread = threading.Thread(target=pause)
    thread.start()
    return thread


def test_a_power_stretch_with_a_frozen_engine_is_taken_again(home, speed):
    polls = []

    def watts(request):
        if b'"100","repeat":3' in b"".join(p.read_bytes() for p in home.results.rglob("*.jsonl")):
            polls.append(request)
        return 300

    with engine_process("--decode-rate", 2000) as (process, url), meter(watts) as plug:
        table = f'[rigs.here]\nmeter = {{ kind = "json", url = "{plug}", path = "" }}\n'
        (home.root / "bench.toml").write_text(table, encoding="utf-8")
        pause = pause_when(lambda: len(polls) > 5, process, 1.5)
        [run] = speed(url, sustain=2).data
        pause.join()
    first, *_, last = samples(home, run, "power")
    assert (first.status, first.detail, first.values) == ("disturbed", "The engine was paused.", {})
    assert (last.status, figure(run, "wall_watts")["value"]) == ("ok", 300)


def test_resume_takes_a_failed_power_stretch_again(home, speed, bench, engine, cards):
    cards.install(Nvidia(watts=240))
    engine.reply = lambda body: Reply(status=400) if body["options"]["num_predict"] > 16 else None
    speed(engine.url, sustain=2, status=3)
    engine.reply = None
    [run] = bench("resume", "--json").data
    assert (run["status"], figure(run, "gpu_watts")["value"]) == ("complete", 240)


def test_a_pause_of_bench_itself_is_not_counted(home):
    def reply(body):
        if "Python" in question(body):
            pause_when(lambda: True, process, 1).join()

    with ScriptedEngine("openai", reply, decode_rate=250) as engine:
        words = ["run", "speed", "--engine", engine.url, "--model", "tiny", "--lengths", "100"]
        words += ["--wait-for-quiet", "0", "--json"]
        with subprocess.Popen(
            [sys.executable, "-m", "bench", *words], stdout=subprocess.PIPE
        ) as process:
            [run] = json.loads(process.communicate()[0])
    [sample] = samples(home, run)
    assert (process.returncode, sample.status) == (3, "disturbed")
    assert sample.detail.startswith("bench itself was paused")


@pytest.mark.parametrize(("gap_s", "stalled"), [(0.4, True), (0.1, False)])
def test_a_gap_in_a_stream_shows_a_pause_on_any_rig(monkeypatch, gap_s, stalled):
    monkeypatch.setattr(conditions, "STALL_S", 0.2)
    times = [n / 250 + (gap_s if n > 50 else 0) for n in range(128)]
    assert bool(conditions._stall(Exchange(outcome="limit", chunk_times_s=times))) == stalled
