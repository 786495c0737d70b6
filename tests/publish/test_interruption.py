"""Real processes, killed without warning. They fork from one that has done the slow imports."""

import os
import shutil
import subprocess
import sys

import pytest

from bench.files import Home
from bench.publish.published import read_published
from tests.support.publishing import approve, states, values
from tests.support.runs import setup, speed_run

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and SIGKILL")

PRELUDE = """
import os, random, signal, sys, time
from pathlib import Path
from bench.files import Home
from bench.publish.approval import saving
from bench.publish.approval.preparing import prepare
from bench.publish.approval.proposal import ApprovalRequest
saving.store_charts = lambda *arguments: None
"""
# Folder N is killed at its Nth file operation, or at a random moment.
KILLER = """
when, original, *folders = sys.argv[1:]
proposal = prepare(Home(Path(original)), ApprovalRequest(everything=True, reason="Cold."))
random.seed(8)

def commit(folder):
    if (child := os.fork()) == 0:
        if when == "steps":
            left = [folders.index(folder)]
            def count(event, arguments):
                if event in ("open", "os.rename", "os.remove") and "published" in str(arguments[0]):
                    left[0] -= 1
                    if left[0] < 0:
                        os.kill(os.getpid(), signal.SIGKILL)
            sys.addaudithook(count)
        saving.commit(Home(Path(folder)), proposal)
        os._exit(0)
    return child

start = time.monotonic()
os.waitpid(commit(folders[-1]), 0)
whole = time.monotonic() - start
for folder in folders[:-1]:
    child = commit(folder)
    if when == "random":
        time.sleep(random.uniform(0, whole))
        os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
"""


def speeds(home):
    return {speed for e in read_published(home).shown for speed in values(e).values()}


@pytest.mark.parametrize("when", ["steps", "random"])
def test_a_killed_approval_leaves_the_old_state_or_the_new(
    bench, home, tmp_path, monkeypatch, when
):
    for speed in (41, 68):
        approve(bench)
        for gpu in ("X1", "X2"):
            speed_run(home, speed, on=setup(gpu=gpu), lengths=[1000])
    copies = [Home(tmp_path / str(number)) for number in range(70)]
    for copy in copies:
        shutil.copytree(home.published, copy.published)
    folders = [str(site.root) for site in (home, *copies)]
    subprocess.run([sys.executable, "-c", PRELUDE + KILLER, when, *folders], check=True)

    outcomes = [speeds(copy) for copy in copies]
    assert all(outcome in ({41}, {68}) for outcome in outcomes)
    assert outcomes[-1] == {68}
    if when == "random":
        return
    # The next approval clears up after a kill on either side of the step that publishes.
    turn = outcomes.index({68})
    for copy in copies[turn - 1 : turn + 1]:
        assert any(copy.published.glob("*approval.pending*"))
        shutil.copytree(home.runs, copy.runs)
        monkeypatch.chdir(copy.root)
        speed_run(copy, on=setup("another", gpu="X3"))
        approve(bench, "--reason", "Cold.")
        assert set(states(bench).values()) == {"published"}
        assert {path.suffix for path in copy.published.rglob("*.*")} == {".json"}
        assert [len(edition.corrections) for edition in read_published(copy).shown] == [1, 1, 1, 0]


def test_approvals_at_the_same_time_all_arrive(bench, home):
    names = [f"speed-x{number}" for number in range(4)]
    for name in names:
        speed_run(home, on=setup(name, gpu=name.removeprefix("speed-")))
    script = PRELUDE + (
        "home = Home.find(); proposal = prepare(home, ApprovalRequest(sys.argv[1:]))\n"
        "print(flush=True); input(); saving.commit(home, proposal)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    approvers = [subprocess.Popen([sys.executable, "-c", script, name], **pipes) for name in names]
    for approver in approvers:
        approver.stdout.readline()
    for approver in approvers:
        approver.stdin.write(b"\n")
        approver.stdin.flush()
    for approver in approvers:
        approver.communicate(timeout=120)
    assert states(bench) == dict.fromkeys(names, "published")
