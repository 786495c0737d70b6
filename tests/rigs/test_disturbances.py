"""What the probe sees beside an engine, and which of it counts as holding the engine up."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from bench.config import RigConfig
from bench.rigs import Process, open_rig
from bench.rigs.disturbances import Observation, Usage, depends_on_unseen_host, find_disturbance
from tests.support.cards import GIB, Nvidia
from tests.support.sshd import SSHD, sshd

linux = pytest.mark.skipif(sys.platform != "linux", reason="the watch reads /proc")
ME, OTHER, HOST_PID = os.getpid(), os.getppid(), 4_000_000


def usage(seconds=10, **fields):
    quiet = {"engine_s": seconds, "waited_s": 0, "others_s": 0, "stolen_s": 0, "swapped_pages": 0}
    return Usage(seconds=seconds, **quiet | fields)


def observation(whole, ending=None, **fields):
    quiet = {"engine_stopped": False, "stood_still_s": 0, "others_on_cards": 0}
    machine = {"others": ["ffmpeg"], "physical_cores": 8, "resident_bytes": 0, "card_bytes": []}
    machine["shares_host"] = False
    return Observation(whole=whole, ending=ending or whole, **quiet | machine | fields)


@pytest.mark.parametrize(
    ("seen", "on_cpu"),
    [
        pytest.param(usage(others_s=40), False, id="busy neighbours, and a free core"),
        pytest.param(usage(others_s=3, waited_s=0.1), True, id="one thread beside light work"),
        pytest.param(usage(engine_s=1, others_s=10), True, id="an engine that hardly computes"),
        pytest.param(usage(engine_s=80, waited_s=5, others_s=0.3), True, id="idle containers"),
        pytest.param(usage(engine_s=40, others_s=10), True, id="half of the cores are free"),
        pytest.param(usage(others_s=60, stolen_s=1), False, id="stolen from the neighbours"),
        pytest.param(usage(0.2, waited_s=0.03, others_s=0.03), True, id="under the counters' step"),
    ],
)
def test_other_work_that_does_not_hold_the_engine_up_is_no_disturbance(seen, on_cpu):
    assert find_disturbance(observation(seen), on_cpu=on_cpu) is None


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (observation(usage(waited_s=3, others_s=9)), "(ffmpeg) used 0.9 cores"),
        (observation(usage(engine_s=80, others_s=10)), "ffmpeg"),  # On the cores' other threads.
        (observation(usage(engine_s=40, others_s=30)), "ffmpeg"),  # Through memory bandwidth.
        (observation(usage(others_s=10)), "ffmpeg"),  # Through the cache, beside one thread.
        (observation(usage(60, waited_s=1, others_s=1), usage(2, waited_s=1, others_s=1)), "0.5"),
        (observation(usage(stolen_s=1)), "host took"),
        (observation(usage(swapped_pages=5000)), "swap"),
        (observation(usage(), stood_still_s=600), "suspended"),
        (observation(usage(), engine_stopped=True), "paused"),
    ],
)
def test_what_holds_the_engine_up_is_named(seen, reason):
    assert reason in find_disturbance(seen, on_cpu=True).reason


def test_only_cpu_work_in_a_virtual_machine_depends_on_its_host():
    virtual = observation(usage(), shares_host=True)
    assert depends_on_unseen_host(virtual, on_cpu=True)
    assert not depends_on_unseen_host(virtual, on_cpu=False)
    assert not depends_on_unseen_host(observation(usage()), on_cpu=True)
    assert not depends_on_unseen_host(observation(usage(engine_s=1), shares_host=True), on_cpu=True)


@contextmanager
def spinning():
    """A process that keeps one core busy, and always the same core."""
    with subprocess.Popen([sys.executable, "-S", "-c", "while True: pass"]) as process:
        try:
            os.sched_setaffinity(process.pid, [min(os.sched_getaffinity(0))])
            time.sleep(0.1)
            yield Process(process.pid, [], None)
        finally:
            process.kill()


def watched(rig, server, seconds=0.0):
    assert rig.start_watch(server, uses_cards=True)
    time.sleep(seconds)
    return rig.end_watch(0.2)


@linux
def test_a_hog_on_the_engines_core_is_seen_over_ssh(tmp_path, need):
    need(SSHD, "needs sshd")
    with sshd(tmp_path / "ssh") as ssh, open_rig("big", RigConfig(ssh=ssh), print) as rig:
        rig.inventory()
        with spinning() as engine, spinning():
            seen = watched(rig, engine, 2)
    assert seen.whole.waited_s > 0.3 * seen.whole.seconds
    assert seen.ending.seconds < seen.whole.seconds
    assert seen.resident_bytes > 2**20
    assert find_disturbance(seen, on_cpu=True)


@linux
@pytest.mark.parametrize(
    ("holds", "percents", "at_rest", "share"),
    [
        pytest.param([ME], {ME: 97}, 97, 0, id="alone"),
        pytest.param([ME, OTHER], {ME: 95, OTHER: 3}, 97, 0.03, id="a desktop"),
        pytest.param([ME, OTHER], {ME: 20, OTHER: 78}, 0, 0.78, id="a rival"),
        pytest.param([HOST_PID], {HOST_PID: 97}, 97, 0, id="alone, in a container"),
        pytest.param([HOST_PID, 9], {HOST_PID: 30, 9: 68}, 0, 0.3, id="a rival, in a container"),
        pytest.param([ME, OTHER], None, 0, 0, id="no shares, and an idle neighbour"),
        pytest.param([ME, OTHER], None, 99, 0.99, id="no shares, and a rival"),
    ],
)
def test_other_programs_on_the_card_are_told_from_the_engine(
    cards, holds, percents, at_rest, share
):
    held = dict.fromkeys(holds, GIB)
    cards.install(Nvidia(holds=held, percent_by_process=percents, busy_percent=at_rest))
    with open_rig(None, None, print) as rig:
        assert watched(rig, Process(ME, [], None)).others_on_cards == share


@linux
def test_a_virtual_machine_shares_its_host_unless_the_owner_says_otherwise():
    shares = []
    for table in (RigConfig(), RigConfig(dedicated_host=True)):
        with open_rig("desk", table, print) as rig:
            shares.append(watched(rig, Process(ME, [], None)).shares_host)
    assert shares == [" hypervisor" in Path("/proc/cpuinfo").read_text(), False]


def test_a_process_that_is_not_there_cannot_be_watched(rig):
    assert not rig.start_watch(Process(HOST_PID, [], None), uses_cards=False)
