"""Measure bench beside its references, and print a Markdown table: python -m tests.benchmark

Run it on an idle machine. Exits with 1 if a target is missed or a contestant did not do its work.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmark import asking, default_engine, growth, many_at_once, peers, real_speed, sites
from tests.benchmark.cache import CACHE
from tests.benchmark.timing import Line, say

ROWS = {  # Each with the peers that it needs.
    "accuracy": (asking.accuracy, ["llama-benchy"]),
    "idle": (real_speed.idle, []),
    "bursts": (real_speed.bursts, []),
    "second_client": (real_speed.second_client, []),
    "dedicated": (real_speed.dedicated, []),
    "llama_bench": (real_speed.beside_llama_bench, []),
    "chunks": (real_speed.chunks, []),
    "default_engine": (default_engine.default_engine, []),
    "questions": (asking.questions, list(peers.SCORERS)),
    "stream": (asking.stream, ["llama-benchy"]),
    "slots": (many_at_once.slots, ["inspect", "promptfoo"]),
    "throughput": (many_at_once.throughput, []),
    "client": (many_at_once.client, ["llama-benchy"]),
    "four_slots": (many_at_once.four_slots, ["llama-benchy"]),
    "estimate": (many_at_once.estimate, []),
    "help": (asking.help_text, list(peers.PEERS)),
    "build300": (sites.build300, []),
    "build30": (sites.build30, ["asv"]),
    "scan": (sites.scan, []),
    "stored": (growth.stored, []),
    "reload": (sites.reload, []),
    "scale": (growth.scale, []),
}
LOOPBACK_ONLY = [
    "unshare",
    "--net",
    "--map-root-user",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
]


def enter_namespace(needed):
    """Install the peers, then start again with no network but loopback, where that can be done."""
    trial = [*LOOPBACK_ONLY, "sh", "true"]
    possible = shutil.which(trial[0]) and subprocess.run(trial, check=False).returncode == 0
    for name in needed if possible else peers.usable(needed):
        peers.install(name)
    if possible:
        os.execvp(trial[0], [*LOOPBACK_ONLY, "sh", sys.executable, *sys.orig_argv[1:], "--inside"])


def measure(name, quick):
    say(f"{name}:")
    start = time.monotonic()
    # Beside the cache, since a temporary folder may be in memory, where syncing costs nothing.
    with tempfile.TemporaryDirectory(prefix="work-", dir=CACHE) as work:
        os.environ["XDG_STATE_HOME"] = work  # So as not to queue behind a real run's lock.
        try:
            yield from ROWS[name][0](Path(work), quick)
        except Exception as error:  # The other rows are still worth having.
            traceback.print_exc()
            yield Line(name, str(error).partition("\n")[0].replace("|", " "), result="FAILED")
    say(f"{name} took {time.monotonic() - start:.0f} s")


def main():
    parser = argparse.ArgumentParser("python -m tests.benchmark", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"{', '.join(ROWS)}; all by default")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check the harness")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_intermixed_args()
    if unknown := [name for name in given.rows if name not in ROWS]:
        parser.error(f"no row {unknown[0]}: choose from {', '.join(ROWS)}")
    rows = given.rows or list(ROWS)
    needed = sorted({peer for name in rows for peer in ROWS[name][1]})

    CACHE.mkdir(parents=True, exist_ok=True)
    for variable in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
        os.environ.pop(variable, None)
    os.environ["NO_MKDOCS_2_WARNING"] = "1"
    if needed and not given.inside:
        enter_namespace(needed)

    load = os.getloadavg()[0]
    lines = [line for name in rows for line in measure(name, given.quick)]
    head = Line("Work", "bench", "Reference", "Ratio", "Target", "Result")
    for line in (head, ["---"] * len(head), *lines):
        print(f"| {' | '.join(line)} |")
    print(
        f"\nWall time, CPU time and peak resident memory of whole process trees, on "
        f"{os.cpu_count()} cores ({platform.system()} {platform.machine()}, load {load:.1f} at the "
        f"start) with Python {platform.python_version()}. Short jobs are medians of interleaved "
        "runs; `accuracy`, `stream` and `scale` run once."
    )
    if needed:
        print(
            f"Peers: {', '.join(peers.PEERS[name][0] for name in peers.usable(needed))}. guidellm "
            "and aiperf are left out: they take gigabytes, and are slower than llama-benchy."
        )
    if peers.usable(needed) != needed:
        print("promptfoo was skipped: it calls home, and no network namespace could be made.")
    if given.quick:
        print("These are --quick sizes, to which the targets do not apply.")
    faults = {"FAILED"} if given.quick else {"FAILED", "MISSED"}
    return any(line.result in faults for line in lines)


if __name__ == "__main__":
    sys.exit(main())
