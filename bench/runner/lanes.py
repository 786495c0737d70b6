"""Separate rigs side by side, each driven by a process of its own, which is called a lane.

Threads would not do. They share one interpreter lock, so one rig's streams would delay the timing
of another's, and only the main thread hears Ctrl-C.
"""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from threading import Lock, Thread

from bench.errors import BenchError, CouldNotFinish
from bench.records import Header, Job
from bench.runner.ledger import Ledger
from bench.runner.reporter import Progress, Reporter, ShowProgress

PROGRESS_EVERY_S = 0.5
# Python does not act on a signal that comes just before a blocking call until that call returns.
SIGNAL_RETRY_S = 0.5

RunJobs = Callable[[list[Job], Ledger, Reporter], None]
Message = str | Progress | Header | BenchError  # From a lane to the command.


def run_side_by_side(
    lanes: list[list[Job]], run_jobs: RunJobs, ledger: Ledger, reporter: Reporter
) -> None:
    """Returns when every lane has ended, with their runs and failures in the ledger."""
    context = multiprocessing.get_context("spawn")
    running: dict[Connection, BaseProcess] = {}
    try:
        for jobs in lanes:
            ours, theirs = context.Pipe()
            process = context.Process(target=_lane, args=(jobs, run_jobs, ledger, theirs))
            process.start()
            theirs.close()
            running[ours] = process
        with reporter.progress(f"{len(lanes)} rigs") as show:
            _relay(running, ledger, reporter, show)
    finally:
        # After Ctrl-C. Each lane ends its run in good order, and unloads its model.
        for pipe in running:
            with suppress(OSError):
                pipe.send("stop")
        _relay(running, ledger, reporter, lambda progress: None)


def _relay(
    running: dict[Connection, BaseProcess], ledger: Ledger, reporter: Reporter, show: ShowProgress
) -> None:
    latest: dict[Connection, Progress] = {}
    while running:
        ready = wait(list(running), SIGNAL_RETRY_S)
        for pipe in [pipe for pipe in running if pipe in ready]:
            try:
                message: Message = pipe.recv()
            except (EOFError, OSError):
                latest.pop(pipe, None)
                _reap(running.pop(pipe), ledger)
                pipe.close()
                continue
            if isinstance(message, str):
                reporter.say(message)
            elif isinstance(message, Header):
                ledger.begin(message)
            elif isinstance(message, BenchError):
                ledger.failures.append(message)
            else:
                latest[pipe] = message
                show(max(latest.values(), key=_seconds_to_go))


def _seconds_to_go(progress: Progress) -> float:
    """The command ends when its slowest lane does, so that is the one to show."""
    if progress.later_s is None:
        return float("inf")
    return (progress.run_left_s or 0) + progress.later_s


def _reap(process: BaseProcess, ledger: Ledger) -> None:
    process.join()
    if process.exitcode:
        message = f"The process that drove one of the rigs ended with status {process.exitcode}."
        ledger.failures.append(CouldNotFinish(message))


def _lane(jobs: list[Job], run_jobs: RunJobs, ledger: Ledger, pipe: Connection) -> None:
    """The whole life of a lane's process."""
    _stop_with_the_command(pipe)
    sending = Lock()  # Sensors' threads have things to say too.
    shown_at = 0.0

    def send(message: Message) -> None:
        with sending, suppress(OSError):
            pipe.send(message)

    @contextmanager
    def progress(title: str) -> Iterator[ShowProgress]:
        def show(progress: Progress) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at > PROGRESS_EVERY_S:
                shown_at = time.monotonic()
                send(replace(progress, doing=f"{title}, {progress.doing}"))

        yield show

    parts = {job.part for job in jobs}
    ledger.expected = {slot: run for slot, run in ledger.expected.items() if slot[0] in parts}
    ledger.forward = send
    # Nobody can be asked for a meter's reading here. The run says how to type it in later.
    with suppress(KeyboardInterrupt):
        run_jobs(jobs, ledger, Reporter(send, None, progress))
    _on_stop_signals(signal.SIG_IGN)


def _on_stop_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    """A closed terminal is left alone where nohup has said to ignore it."""
    signal.signal(signal.SIGINT, handler)
    signal.signal(signal.SIGTERM, handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, handler)


def _stop_with_the_command(pipe: Connection) -> None:
    """Raise `KeyboardInterrupt` once: at a signal, when the command says so, or when it dies."""

    def interrupt(number: int, frame: object) -> None:
        _on_stop_signals(signal.SIG_IGN)
        raise KeyboardInterrupt

    def listen() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        while True:  # Once one has been acted on, the rest are ignored.
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(SIGNAL_RETRY_S)

    _on_stop_signals(interrupt)
    Thread(target=listen, daemon=True).start()
