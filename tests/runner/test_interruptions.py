"""Signals and a full disk, on the real process."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import count

import pytest

from tests.runner.helpers import declare_rigs
from tests.support.runs import figure, write_set
from tests.support.scripted import Reply, ScriptedEngine, question
from tests.support.sshd import eventually

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

BENCH = [sys.executable, "-m", "bench"]


def journalled(home):
    lines = [
        line for path in home.runs.glob("*.jsonl") for line in path.read_bytes().split(b"\n")[:-1]
    ]
    records = map(json.loads, lines)
    return Counter(r["case"] for r in records if r["record"] == "sample" and r["status"] == "ok")


def case_id(body):
    """Questions are numbered from 0, and their ids from 1."""
    return str(int(question(body).split()[1].rstrip("?")) + 1)


@pytest.mark.parametrize("number", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_keeps_finished_samples_and_unloads_the_model(bench, home, number):
    def reply(body):
        if len(engine.requests) == 4:
            process.send_signal(getattr(signal, number))
            process.wait(60)
            return Reply(status=500)  # An answer would load the model again.
        return "yes"

    def default_signals():
        signal.signal(getattr(signal, number), signal.SIG_DFL)

    with ScriptedEngine(reply=reply) as engine:
        command = ["run", write_set(home, 9), "--engine", engine.url, "--model", "tiny"]
        process = subprocess.Popen(
            BENCH + command, stderr=subprocess.PIPE, text=True, preexec_fn=default_signals
        )
        errors = process.communicate(timeout=120)[1]
        assert (process.returncode, "Traceback" in errors) == (3, False)
        assert "bench resume" in errors
        assert not engine.loaded
    run = bench("show", "--json").data
    assert (run["status"], figure(run, "score")["n"]) == ("incomplete", 3)


def test_killed_at_random_moments_no_sample_is_lost_or_doubled(bench, home):
    """Asking a question acknowledges the one before it."""
    questions, kills, chance = 600, 30, random.Random(8)
    due = threading.Event()

    def reply(body):
        if len(engine.requests) >= kill_at:
            due.set()
        time.sleep(0.002 if due.is_set() else 0)
        return "yes"

    with ScriptedEngine(reply=reply) as engine:
        command = ["run", write_set(home, questions), "--engine", engine.url, "--model", "tiny"]
        for _ in range(kills):
            kill_at = len(engine.requests) + chance.randint(1, 8)
            due.clear()
            with subprocess.Popen(BENCH + command, stderr=subprocess.DEVNULL) as process:
                assert due.wait(120)
                time.sleep(chance.uniform(0, 0.008))
                process.kill()
            newest = int(question(engine.requests[-1]).split()[1].rstrip("?"))
            stored = journalled(home)
            assert all(stored[str(number)] == 1 for number in range(1, newest + 1))
            command = ["resume"]
        [run] = bench("resume", "--json").data
    assert journalled(home) == {str(number): 1 for number in range(1, questions + 1)}
    assert len(engine.requests) <= questions + kills
    assert (run["status"], figure(run, "score")["n"]) == ("complete", questions)


def test_killed_with_eight_requests_in_flight_no_sample_is_lost_or_doubled(bench, home):
    """A ninth question is asked only once an answer is on disk, so a kill costs eight at most."""
    questions, kills, chance = 400, 8, random.Random(17)
    due = threading.Event()
    first_eight, calls = threading.Barrier(8, timeout=120), count()

    def reply(body):
        if next(calls) < 8:
            first_eight.wait()
        if len(engine.requests) >= kill_at:
            due.set()
        return Reply("yes", delay_s=chance.uniform(0.002, 0.03))

    with ScriptedEngine("llama.cpp", reply=reply, slots=8) as engine:
        command = ["run", write_set(home, questions), "--engine", engine.url, "--model", "tiny"]
        command += ["--parallel", "auto"]
        for _ in range(kills):
            before, stored_before = len(engine.requests), journalled(home)
            kill_at = before + chance.randint(9, 24)
            due.clear()
            with subprocess.Popen(BENCH + command, stderr=subprocess.DEVNULL) as process:
                assert due.wait(120)
                time.sleep(chance.uniform(0, 0.01))
                process.kill()
            engine.wait_until_idle()
            asked = [case_id(body) for body in engine.requests[before:]]
            assert len(set(asked)) == len(asked)
            assert not set(asked) & set(stored_before)
            assert len(set(asked) - set(journalled(home))) <= 8
            command = ["resume"]
        [run] = bench("resume", "--json").data
    assert not first_eight.broken
    assert journalled(home) == {str(number): 1 for number in range(1, questions + 1)}
    assert (run["status"], figure(run, "score")["n"]) == ("complete", questions)


def test_ctrl_c_does_not_wait_for_the_answers_in_flight(bench, home):
    hanging = threading.Barrier(4, action=lambda: process.send_signal(signal.SIGINT), timeout=60)

    def reply(body):
        if case_id(body) not in ("1", "2"):
            hanging.wait()
            return Reply("yes", fault="silence")
        return "yes"

    with ScriptedEngine(reply=reply) as engine:
        command = ["run", write_set(home, 9), "--engine", engine.url, "--model", "tiny"]
        process = subprocess.Popen(
            [*BENCH, *command, "--parallel", "4"],
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        errors = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in errors) == (3, False)
    assert journalled(home) == {"1": 1, "2": 1}
    assert len(engine.requests) == 6


@pytest.mark.parametrize("number", ["SIGINT", "SIGKILL"])
def test_a_plan_on_two_rigs_stops_on_both_and_resumes(bench, home, number):
    both = threading.Barrier(2, lambda: process.send_signal(getattr(signal, number)), timeout=120)

    def reply(body):
        if case_id(body) == "2" and hanging:
            both.wait()
            return Reply("yes", fault="silence")
        return "yes"

    hanging = True
    with ScriptedEngine(reply=reply) as a, ScriptedEngine(reply=reply) as b:
        declare_rigs(home, a=a, b=b)
        command = ["run", write_set(home, 3), "--model", "tiny", "--engine", "a", "--engine", "b"]
        process = subprocess.Popen(
            BENCH + command,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        # The lanes hold the pipe too, so this returns only when they have ended.
        assert "Traceback" not in process.communicate(timeout=180)[1]
        assert journalled(home) == {"1": 2}
        hanging = False
        runs = bench("resume", "--json").data
    assert [run["status"] for run in runs] == ["complete", "complete"]
    assert journalled(home) == {"1": 2, "2": 2, "3": 2}


def test_a_full_disk_stops_the_run_and_loses_nothing(bench, home):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with ScriptedEngine(reply="yes") as engine:
        command = ["run", write_set(home, 40), "--engine", engine.url, "--model", "tiny"]
        stopped = subprocess.run(
            BENCH + command, capture_output=True, text=True, preexec_fn=small_disk
        )
        assert (stopped.returncode, "Traceback" in stopped.stderr) == (3, False)
        assert "Cannot write to" in stopped.stderr
        assert len(journalled(home)) == len(engine.requests) - 1 > 0
        [run] = bench("resume", "--json").data
    assert (len(engine.requests), figure(run, "score")["n"]) == (41, 40)


def test_ctrl_c_in_a_query_stops_it_without_a_traceback(bench):
    ours, earlier = threading.get_ident(), set(threading.enumerate())

    def interrupt_the_query():
        eventually(lambda: any("Pool" in t.name for t in set(threading.enumerate()) - earlier), 120)
        time.sleep(0.3)
        signal.pthread_kill(ours, signal.SIGINT)

    threading.Thread(target=interrupt_the_query).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        stopped = bench("sql", "SELECT sum(hash(range)) FROM range(1e10::BIGINT)", status=3)
    finally:
        signal.signal(signal.SIGINT, before)
    assert stopped.stderr == "Stopped.\n"
