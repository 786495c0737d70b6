"""The rows in which the speed suite measures real engines, on a quiet and on a busy machine."""

import json
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from itertools import combinations, permutations
from statistics import fmean

import httpx2

from bench.analysis.ranking import separated
from bench.files import Home
from bench.records import Figure
from bench.store.journal import journal_path, read_journal
from bench.suites.rates import decode_rate
from tests.benchmark.engine import engine
from tests.benchmark.timing import BENCH, Line, expect, say, timed, verdict
from tests.support import real

RATES = ("decode_tokens_per_s", "prefill_tokens_per_s")
SELF_RUNS = 11  # 55 pairs, with four rates each.
SHORT_RUN = ["--lengths", 200, "--max-tokens", 64]


def q4_0():
    return real.models()[1]


def own_server():
    return ["--model", q4_0(), "--set", "threads=1"]


def speed_run(work, *arguments):
    """The time that it took, and the run."""
    words = [BENCH, "run", "speed", *arguments, "--sustain", 0, "--json"]
    cost, output = timed(words, work, {"BENCH_WATCH": "on"})
    [run] = json.loads(output)
    say(f"  {run['id']}: {cost.wall_s:.0f} s, {disturbed([run])} disturbed")
    return cost.wall_s, run


def disturbed(runs):
    gaps = [gap for run in runs for gap in run["not_averaged"]]
    return sum(gap["samples"] for gap in gaps if gap["status"] == "disturbed")


def samples(work, run):
    return list(read_journal(journal_path(Home(work), run["id"])).samples.values())


def rates(run):
    found = [Figure(**fields) for fields in run["figures"] if fields["metric"] in RATES]
    return {(rate.metric, rate.case): rate for rate in found}


def pairs_of_rates(pairs_of_runs):
    for first, second in pairs_of_runs:
        others = rates(second)
        for key, rate in rates(first).items():
            yield rate, others[key]


def share_line(work, outcomes, target, holds):
    share = fmean(outcomes)
    found = f"{sum(outcomes)} of {len(outcomes)}"
    return Line(work, found, "", f"{share:.1%}", target, verdict(holds(share)))


def false_winners(where, runs):
    named = [separated(a, b) for a, b in pairs_of_rates(combinations(runs, 2))]
    work = f"False winners, a setup against itself, {where} ({disturbed(runs)} samples retaken)"
    return share_line(work, named, "≤ 1%", lambda share: share <= 0.01)


def faster(rate, factor):
    """As if each of its samples had been faster. The stopping rule would have done the same."""
    ends = {name: getattr(rate, name) * factor for name in ("value", "low", "high")}
    return rate.model_copy(update=ends)


def idle_lines(runs):
    yield false_winners("idle", runs)
    apart = [a.high < b.low or b.high < a.low for a, b in pairs_of_rates(combinations(runs, 2))]
    work = "Intervals of two idle runs that do not overlap"
    yield share_line(work, apart, "≤ 2%", lambda share: share <= 0.02)
    found = []
    for a, b in pairs_of_rates(permutations(runs, 2)):
        found.append(separated(faster(a, 1.1), b) and a.value * 1.1 > b.value)
    yield share_line("A true 10% difference is found", found, "≥ 90%", lambda share: share >= 0.9)


def repeated(work, quick, *arguments):
    count = 2 if quick else SELF_RUNS
    return [speed_run(work, *arguments, *SHORT_RUN)[1] for _ in range(count)]


def idle(work, quick):
    yield from idle_lines(repeated(work, quick, *own_server()))


@contextmanager
def now_and_then(work):
    """Calls `work(seconds)` for 1 to 4 s at a time, with 4 to 16 s between."""
    ended = threading.Event()

    def loop():
        chance = random.Random(1)
        while not ended.wait(chance.uniform(4, 16)):
            work(chance.uniform(1, 4))

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def use_every_core(seconds):
    spin = f"import time\nend = time.time() + {seconds}\nwhile time.time() < end: pass"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(os.cpu_count())]
    for hog in hogs:
        hog.wait()


def bursts(work, quick):
    with now_and_then(use_every_core):
        runs = repeated(work, quick, *own_server())
    expect("runs that met a burst", min(disturbed(runs), 1), 1)
    yield false_winners("with bursts of CPU load", runs)


def second_client(work, quick):
    arguments = ["--model", q4_0(), "--alias", "smol", "-c", 4096, "-np", 2, "-t", 1]
    with real.real_llama_server(work / "server", *arguments) as url:

        def chat(seconds):
            body = {"prompt": "Once upon a time", "n_predict": 64, "ignore_eos": True}
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                httpx2.post(f"{url}/completion", json=body, timeout=60, trust_env=False)

        with now_and_then(chat):
            runs = repeated(work, quick, "--engine", url, "--model", "smol")
    expect("runs that met the other client", min(disturbed(runs), 1), 1)
    yield false_winners("with a second client", runs)


def dedicated(work, quick):
    """The narrower intervals that a machine of its own gets, also where this one is virtual."""
    (work / "bench.toml").write_text("[rigs.here]\ndedicated_host = true\n")
    yield from idle(work, quick)
    yield from bursts(work, quick)


def llama_bench_rates(work, lengths):
    """Its time, and its rates by metric and length. Decode is timed at the depth of each length."""
    program = [real.llama_server().with_name("llama-bench"), "-m", q4_0(), "-t", 1, "-o", "json"]
    program += ["-fa", 1]  # The server has flash attention on by default, and llama-bench has not.
    seconds, found = 0, {}
    for test in (["-p", lengths, "-n", 0], ["-p", 0, "-n", 128, "-d", lengths]):
        cost, output = timed([*program, *test], work)
        seconds += cost.wall_s
        for row in json.loads(output):
            metric = "decode_tokens_per_s" if row["n_gen"] else "prefill_tokens_per_s"
            found[metric, str(row["n_prompt"] or row["n_depth"])] = row
    return seconds, found


def beside_llama_bench(work, quick):
    lengths = "200" if quick else "1000,4000"
    our_s, run = speed_run(work, *own_server(), "--lengths", lengths)
    their_s, theirs = llama_bench_rates(work, lengths)
    ratio = our_s / their_s
    times = f"{our_s:.0f} s", f"llama-bench: {their_s:.0f} s", f"{ratio:.2f}x time"
    yield Line(f"A speed run at {lengths} tokens", *times, "≤ 0.5x", verdict(ratio <= 0.5))

    exchanges = [exchange for sample in samples(work, run) for exchange in sample.exchanges]
    tokens_read = sum(exchange.prompt_tokens or 0 for exchange in exchanges)
    reads = tokens_read / sum(map(int, lengths.split(",")))
    work_done = "Prompt tokens read, over the sum of the lengths"
    yield Line(work_done, f"{reads:.1f}", "llama-bench: 7", "", "≤ 3.5", verdict(reads <= 3.5))

    for (metric, length), row in theirs.items():
        ours = rates(run)[metric, length]
        gap = ours.value / row["avg_ts"] - 1
        yield Line(
            f"{metric} at {length} tokens",
            f"{ours.value:.1f} ±{ours.high - ours.value:.1f}",
            f"llama-bench: {row['avg_ts']:.1f}, deviation {row['stddev_ts']:.1f}",
            f"{gap:+.1%}",
            "within 3%",
            verdict(abs(gap) <= 0.03),
        )


def in_chunks(exchange, size):
    """A real stream as it would have come with no counters and `size` tokens in each chunk."""
    starts = range(0, exchange.chunks, size)
    times = [exchange.chunk_times_s[start : start + size][-1] for start in starts]
    changes = {
        "decode_s": None,
        "chunks": len(times),
        "first_token_s": times[0],
        "chunk_times_s": times,
        "chunk_characters": [sum(exchange.chunk_characters[at : at + size]) for at in starts],
    }
    return exchange.model_copy(update=changes)


def error_line(work, errors):
    worst = max(errors, key=abs)
    return Line(work, f"{worst:+.2%}", "", "", "within 1%", verdict(abs(worst) <= 0.01))


def chunks(work, quick):
    sizes = (4,) if quick else (2, 4, 7, 16)
    errors = []
    for size in sizes:
        with engine("openai", decode_rate=200, tokens_per_chunk=size) as url:
            _, run = speed_run(work, "--engine", url, "--model", "tiny", "--lengths", 100)
        errors += [rate.value / 200 - 1 for key, rate in rates(run).items() if key[0] == RATES[0]]
    yield error_line(f"Decode without counters, {sizes} tokens a chunk, scripted: worst", errors)

    _, run = speed_run(work, *own_server(), "--lengths", 100, "--repeats", 5)
    errors = []
    for case in ("code", "prose", "100"):
        streams = [
            sample.exchanges[0]
            for sample in samples(work, run)
            if (sample.case, sample.phase, sample.status) == (case, "measure", "ok")
        ]
        counted = fmean(decode_rate(stream).per_second for stream in streams)
        for size in sizes:
            clocked = fmean(decode_rate(in_chunks(stream, size)).per_second for stream in streams)
            errors.append(clocked / counted - 1)
    yield error_line("The same on llama-server's streams, regrouped, against its counters", errors)
