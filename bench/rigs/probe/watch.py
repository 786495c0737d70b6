"""Watching an engine while it works: did it have to wait, and who else was busy? Linux only.

The kernel's counters are read ten times a second, so that the end of a request can be judged by
itself. A burst of other work may spoil two seconds of decode and be lost in a minute of prefill.
"""

from __future__ import annotations

import os
import threading
import time
from collections import namedtuple
from functools import lru_cache

from .cards import CARDS
from .processes import family
from .system import LINUX, SYSFS, Facts, first, listing, read

POLL_S = 0.1
POLL_SHARE = 0.01  # An engine with hundreds of threads is polled less often, to stay under this.
CARD_POLL_S = 1.0
# The threads that do an engine's work run about as long as its busiest. The rest serve HTTP.
WORKER_SHARE = 0.25
TICK_S = 0.01  # The unit of CPU time in /proc.

ProcessStat = namedtuple("ProcessStat", "name state parent faults cpu_s children_s resident_bytes")
ThreadTimes = namedtuple("ThreadTimes", "ran_s waited_s")
Counters = namedtuple("Counters", "at threads idle_s stolen_s own_s faults swapped_in")


def process_stat(pid: int) -> ProcessStat | None:
    before, _, after = read(f"/proc/{pid}/stat").rpartition(") ")
    if not after:
        return None
    fields = after.split()  # proc_pid_stat(5) numbers these from 3.
    return ProcessStat(
        name=before.partition("(")[2],
        state=fields[0],
        parent=int(fields[1]),
        faults=int(fields[9]),
        cpu_s=sum(map(int, fields[11:13])) * TICK_S,
        children_s=sum(map(int, fields[13:15])) * TICK_S,  # Of those that have ended.
        resident_bytes=int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
    )


def process_stats(pids: set[int] | None = None) -> dict[int, ProcessStat]:
    """Of these processes, or of all."""
    if pids is None:
        pids = {int(name) for name in listing("/proc") if name.isdigit()}
    stats = {}
    for pid in pids:
        stat = process_stat(pid)
        if stat:
            stats[pid] = stat
    return stats


def thread_times(pids: set[int]) -> dict[str, ThreadTimes]:
    """How long each thread has run, and how long it has waited for a free core."""
    times = {}
    for pid in pids:
        for thread in listing(f"/proc/{pid}/task"):
            fields = read(f"/proc/{pid}/task/{thread}/schedstat").split()
            if fields:
                times[thread] = ThreadTimes(int(fields[0]) / 1e9, int(fields[1]) / 1e9)
    return times


def core_times() -> list[tuple[float, float]]:
    """For each core, the seconds that it was idle, and those that a hypervisor took from it."""
    times = []
    for line in read("/proc/stat").splitlines()[1:]:
        if not line.startswith("cpu"):
            break
        idle, waiting_for_disk, _, _, stolen = map(int, line.split()[4:9])
        times.append(((idle + waiting_for_disk) * TICK_S, stolen * TICK_S))
    return times


def physical_cores() -> int | None:
    folder = SYSFS + "/devices/system/cpu"
    cores = {read(f"{folder}/{cpu}/topology/thread_siblings_list") for cpu in listing(folder)}
    return len(cores - {""}) or None


@lru_cache(maxsize=None)
def is_virtual() -> bool:
    return "hypervisor" in (first(r"^flags\s*:(.+)", read("/proc/cpuinfo")) or "").split()


def suspended_s() -> float:
    """The monotonic clock stands still while the machine sleeps, and the boot clock does not."""
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()


class EngineWatch:
    def __init__(self, pid: int, uses_cards: bool) -> None:
        self.before = process_stats()
        self.engine = family(pid, self.before)
        self.own = self.engine | self.bench_processes(pid)
        self.cards = []
        if uses_cards:
            self.cards = [
                c for c in CARDS if c.held_by(self.engine, self.before)["on"] is not False
            ]
        self.card_shares: list[float] = []
        self.cards_read_at = time.time()
        group = first(r"^0::(.+)", read(f"/proc/{pid}/cgroup"))
        self.group_events = f"{SYSFS}/fs/cgroup{group}/cgroup.events"
        self.cores = len(core_times())
        self.engine_stopped = False
        self.late_s = 0.0
        self.suspended_s = suspended_s()
        self.counters = [self.read_counters()]
        self.ended = threading.Event()
        self.poller = threading.Thread(target=self.poll, daemon=True)
        self.poller.start()

    def bench_processes(self, engine: int) -> set[int]:
        """The probe and what started it, and any sshd that carries the engine's tokens to us."""
        pids = {os.getpid(), os.getppid()}
        for pid in (engine, os.getpid()):
            while pid in self.before:
                if self.before[pid].name.startswith("sshd") and self.before[pid].parent > 1:
                    pids.add(pid)
                pid = self.before[pid].parent
        return pids

    def read_counters(self) -> Counters:
        stats = process_stats(self.own)
        engine = [stats[pid] for pid in self.engine if pid in stats]
        frozen = "frozen 1" in read(self.group_events)  # As by `docker pause`.
        if frozen or any(stat.state == "T" for stat in engine):
            self.engine_stopped = True
        cores = core_times()
        return Counters(
            at=time.monotonic(),
            threads=thread_times(self.engine),
            idle_s=sum(idle for idle, _ in cores),
            stolen_s=sum(stolen for _, stolen in cores),
            own_s=sum(stat.cpu_s + stat.children_s for stat in stats.values()),
            faults=sum(stat.faults for stat in engine),
            swapped_in=int(first(r"^pswpin (\d+)", read("/proc/vmstat")) or 0),
        )

    def read_cards(self) -> None:
        since, self.cards_read_at = self.cards_read_at, time.time()
        for card in self.cards:
            share = card.others_share(self.engine, since)
            if share is not None:
                self.card_shares.append(share)

    def poll(self) -> None:
        pause_s = POLL_S
        while True:
            due = time.monotonic() + pause_s
            ended = self.ended.wait(pause_s)
            self.late_s = max(self.late_s, time.monotonic() - due)
            started = time.thread_time()
            self.counters.append(self.read_counters())
            pause_s = max(POLL_S, (time.thread_time() - started) / POLL_SHARE)
            if ended or time.time() - self.cards_read_at > CARD_POLL_S:
                self.read_cards()
            if ended:
                return

    def stop(self) -> None:
        self.ended.set()
        self.poller.join()

    def usage(self, start: Counters) -> Facts:
        """How the machine's time was spent from that reading to the last."""
        end = self.counters[-1]
        threads = []
        for thread, times in end.threads.items():
            earlier = start.threads.get(thread, ThreadTimes(0, 0))
            threads.append(
                ThreadTimes(times.ran_s - earlier.ran_s, times.waited_s - earlier.waited_s)
            )
        least_s = WORKER_SHARE * max((times.ran_s for times in threads), default=0)
        seconds = end.at - start.at
        stolen_s = end.stolen_s - start.stolen_s
        busy_s = seconds * self.cores - (end.idle_s - start.idle_s) - stolen_s
        return {
            "seconds": seconds,
            "engine_s": sum(times.ran_s for times in threads),
            "waited_s": sum(times.waited_s for times in threads if times.ran_s >= least_s),
            "others_s": max(0, busy_s - (end.own_s - start.own_s)),
            "stolen_s": stolen_s,
            "swapped_pages": min(end.faults - start.faults, end.swapped_in - start.swapped_in),
        }

    def busiest_others(self, after: dict[int, ProcessStat]) -> list[str]:
        """The names of the other programs that used the most CPU, the busiest first."""
        used: dict[str, float] = {}
        for pid, stat in after.items():
            if pid not in self.own:
                earlier_s = self.before[pid].cpu_s if pid in self.before else 0
                used[stat.name] = used.get(stat.name, 0) + stat.cpu_s - earlier_s
        least_s = max(2 * TICK_S, max(used.values(), default=0) / 4)
        names = [name for name in used if used[name] > least_s]
        return sorted(names, key=lambda name: -used[name])[:3]

    def others_on_cards(self, held: list[Facts]) -> float:
        """The largest share of a card that other programs had."""
        shares = list(self.card_shares)
        if not shares or not all(holding["on"] for holding in held):
            shares += [card.busy_share_at_rest(self.engine) for card in self.cards]
        return max(shares, default=0)

    def report(self, ending_s: float) -> Facts:
        after = process_stats()
        start = self.counters[0]
        ending = start
        for counters in self.counters[:-1]:
            if counters.at <= self.counters[-1].at - ending_s:
                ending = counters
        held = [card.held_by(self.engine, after) for card in self.cards]
        return {
            "whole": self.usage(start),
            "ending": self.usage(ending),
            "others": self.busiest_others(after),
            "physical_cores": physical_cores() or self.cores,
            "shares_host": is_virtual(),
            "engine_stopped": self.engine_stopped,
            "stood_still_s": max(self.late_s, suspended_s() - self.suspended_s),
            "others_on_cards": self.others_on_cards(held),
            "resident_bytes": sum(after[pid].resident_bytes for pid in self.engine if pid in after),
            "card_bytes": [holding.get("bytes") for holding in held if holding["on"]],
        }


_running: list[EngineWatch] = []


def start_watch(pid: int, uses_cards: bool) -> bool:
    """False where the kernel does not show how long that process waits."""
    if _running:  # The work that it watched ended in an error.
        _running.pop().stop()
    if not LINUX or not any(times.ran_s for times in thread_times({pid}).values()):
        return False
    _running.append(EngineWatch(pid, uses_cards))
    return True


def end_watch(ending_s: float) -> Facts:
    """What was seen since `start_watch`, in all and over the last `ending_s` seconds."""
    watch = _running.pop()
    watch.stop()
    return watch.report(ending_s)
