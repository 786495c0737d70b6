"""The rows about many requests in flight, and about estimates."""

import json
import math
import shutil
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import httpx2

from tests.benchmark import peers
from tests.benchmark.engine import served
from tests.benchmark.labs import RIGHT_SHARE, write_set
from tests.benchmark.slots_engine import Pace, slots_engine
from tests.benchmark.timing import BENCH, Contestant, Line, against, expect, race, timed, verdict
from tests.support import real
from tests.support.runs import figure

ANSWER_S = 0.5
REPLY_TOKENS = 128
THROUGHPUT = "throughput_tokens_per_s"
STREAM_FLOOR = [sys.executable, Path(__file__).with_name("stream_floor.py")]
ON_CLIENT_CORE = ["taskset", "--cpu-list", "0"]
ON_ENGINE_CORE = ["taskset", "--cpu-list", "1"]
CONCURRENCY_OPTIONS = {"inspect": "--max-connections", "promptfoo": "--max-concurrency"}


def _bench(work, check, *arguments):
    """`check` is given the run. Each starts in an empty folder, as each peer does."""

    def prepare():
        contestant.folder = Path(tempfile.mkdtemp(dir=work))

    command = [BENCH, "run", *arguments, "--json"]
    contestant = Contestant(command, work, lambda output: check(json.loads(output)[0]), prepare)
    return contestant


def _at_once(contestant, option, count):
    """Set a peer's concurrency, or with None leave it at the peer's default."""
    place = contestant.words.index(option)
    contestant.words[place : place + 2] = [] if count is None else [option, count]
    return contestant


def _answering(work, url, slots, count, runs, *, at_defaults):
    """The contestants. Each run of bench's is added to `runs`."""
    folder = Path(tempfile.mkdtemp(dir=work))
    pairs = write_set(folder / "set.jsonl", count)

    def scored(score):
        expect("answers served", served(url)[0], count, count + 2)
        expect("score", round(score, 3), RIGHT_SHARE)

    def stored(run):
        expect("answers behind bench's score", figure(run, "score")["n"], count)
        scored(figure(run, "score")["value"])
        runs.append(run)

    options = ["--engine", url, "--model", "tiny", "--parallel", slots]
    contestants = {"bench": _bench(work, stored, folder / "set.jsonl", *options)}
    for name in peers.usable(CONCURRENCY_OPTIONS):
        counts = {f"{name}, {slots} at once": slots}
        if at_defaults:
            counts[f"{name} at its default"] = None
        for label, at_once in counts.items():
            peer = peers.SCORERS[name](folder, url, pairs, scored)
            contestants[label] = _at_once(peer, CONCURRENCY_OPTIONS[name], at_once)
    return contestants


def slots(work, quick):
    """The peers' defaults are far below 64, so they are timed with 8 slots only."""
    for slot_count, count in ((8, 100), (64, 800)):
        count = 20 if quick else count
        pace = Pace(slot_count, prefill_s=ANSWER_S, reply="The answer is yes.")
        runs = []
        with slots_engine(pace) as url:
            warm_up = _answering(work, url, slot_count, 10, [], at_defaults=False)
            timed_ones = _answering(work, url, slot_count, count, runs, at_defaults=slot_count == 8)
            costs = race(timed_ones, 1, warm_up)
        ours, ideal_s = costs.pop("bench"), math.ceil(count / slot_count) * ANSWER_S
        label = f"{count} half-second answers on {slot_count} slots"
        ratio = ours.wall_s / ideal_s
        judged = f"{ratio:.2f}x time", "≤ 1.1x", verdict(ratio <= 1.1)
        yield Line(label, str(ours), f"the ideal: {ideal_s:.2f} s", *judged)
        for name, cost in costs.items():
            yield against("The same", ours, name, cost, 1)
        began, ended = (datetime.fromisoformat(runs[0][at]) for at in ("started_at", "ended_at"))
        run_s = (ended - began).total_seconds()
        label = "The same, without starting Python and loading DuckDB"
        yield Line(label, f"{run_s:.2f} s", "the ideal", f"{run_s / ideal_s:.2f}x time")


def _concurrency(work, url, *options, prefix=()):
    """The run, and what it cost."""
    command = [*prefix, BENCH, "run", "concurrency", "--engine", url, "--model", "tiny", *options]
    cost, output = timed([*command, "--json"], tempfile.mkdtemp(dir=work))
    return json.loads(output)[0], cost


def throughput(work, quick):
    levels = [1, 4] if quick else [1, 2, 4, 8, 16, 32, 64]
    pace = Pace(slots=32, prefill_s=0.2, token_s=0.008, slowdown=0.02)
    with slots_engine(pace) as url:
        run, _ = _concurrency(work, url, "--users", ",".join(map(str, levels)), "--repeats", 2)
    if not quick:
        expect("the slots that bench found", figure(run, "queues_beyond")["value"], pace.slots)
    for users in levels:
        found = figure(run, THROUGHPUT, str(users))["value"]
        truth = pace.throughput(users, REPLY_TOKENS)
        error = found / truth - 1
        yield Line(
            f"Throughput with {users} at once, on a scripted engine with {pace.slots} slots",
            f"{found:,.1f} tok/s",
            f"the truth: {truth:,.1f} tok/s",
            f"{error:+.2%}",
            "within 1%",
            verdict(abs(error) <= 0.01),
        )


def _beyond_the_client(work):
    """A pace that one core cannot follow must be marked, and never reported."""
    pace = Pace(slots=64, token_s=1 / 4000)
    with slots_engine(pace, ON_ENGINE_CORE) as url:
        sizes = "--users", "1,64", "--max-tokens", 2000, "--repeats", 1
        run, _ = _concurrency(work, url, *sizes, prefix=ON_CLIENT_CORE)
    statuses = [gap["status"] for gap in run["not_averaged"] if gap["case"] == "64"]
    found = figure(run, THROUGHPUT, "64")
    truth = pace.throughput(64, 2000)
    is_right = bool(found) and abs(found["value"] / truth - 1) <= 0.01
    return Line(
        "The same, at a pace that one core cannot follow",
        f"{found['value']:,.0f} tok/s" if found else ", ".join(statuses),
        f"the truth: {truth:,.0f} tok/s",
        target="within 1%, or marked",
        result=verdict(is_right or statuses[-1:] == ["client_bound"]),
    )


def client(work, quick):
    """The client has one core, and the engine the other. Start-up is part of each one's CPU."""
    streams, tokens, requests = (4, 64, 3) if quick else (64, 640, 6)
    pace = Pace(slots=streams, token_s=1 / 320)
    truth = pace.throughput(streams, tokens)
    per_core = {}
    with slots_engine(pace, ON_ENGINE_CORE) as url:
        sizes = "--users", streams, "--max-tokens", tokens, "--repeats", requests - 2
        run, cost = _concurrency(work, url, *sizes, prefix=ON_CLIENT_CORE)
        per_core["bench"] = served(url)[1] / cost.cpu_s

        sizes = "--pp", 200, "--tg", tokens, "--concurrency", streams, "--runs", requests
        rates = []
        benchy = peers.llama_benchy(work, url, lambda *r: rates.extend(r), *sizes, "--no-warmup")
        benchy.words[:0] = ON_CLIENT_CORE
        cpu_s = benchy().cpu_s
        per_core["llama-benchy"] = served(url)[1] / cpu_s

        for library in ("urllib3", "httpx2"):
            floor = [*ON_CLIENT_CORE, *STREAM_FLOOR, library, url, streams, requests, tokens]
            cost, output = timed(floor, work)
            expect(f"tokens that {library} read", int(output), served(url)[1])
            per_core[f"a bare {library} loop"] = int(output) / cost.cpu_s

    found = figure(run, THROUGHPUT, str(streams))["value"]
    yield Line(
        f"Tokens a second timed on one core, over {streams} streams",
        f"{found:,.0f} tok/s",
        f"the truth: {truth:,.0f} tok/s; llama-benchy: {rates[1]:,.0f} tok/s",
        f"{found / truth - 1:+.2%}",
        "20,000, within 1%",
        verdict(found >= 20_000 and abs(found / truth - 1) <= 0.01),
    )
    yield _beyond_the_client(work)
    ours = per_core.pop("bench")
    for name, theirs in per_core.items():
        judged = ("≥ 2x", verdict(ours >= 2 * theirs)) if name == "llama-benchy" else ()
        label = "Tokens for each second of the client's CPU, at that pace"
        yield Line(
            label, f"{ours:,.0f}", f"{name}: {theirs:,.0f}", f"{ours / theirs:.2f}x", *judged
        )


@contextmanager
def _counted_tokens(url):
    """Gives a list that gains (moment, count) whenever llama-server's own count rises."""
    rises, over = [(time.perf_counter(), 0)], threading.Event()

    def poll():
        with httpx2.Client(trust_env=False, timeout=60) as http:
            while not over.wait(0.05):
                lines = http.get(f"{url}/metrics").text.splitlines()
                [line] = (x for x in lines if x.startswith("llamacpp:tokens_predicted_total"))
                if float(line.split()[1]) > rises[-1][1]:
                    rises.append((time.perf_counter(), float(line.split()[1])))

    thread = threading.Thread(target=poll)
    thread.start()
    try:
        yield rises
    finally:
        over.set()
        thread.join()


def _steady_rate(rises, users):
    """Over whole turns of all the users, leaving out two turns at the start and one at the end."""
    turn = users * REPLY_TOKENS
    began, first = next(rise for rise in rises if rise[1] >= 1.5 * turn)
    turns = (rises[-1][1] - turn - first) // turn
    expect("whole turns that the server counted", turns, 1, math.inf)
    ended, last = next(rise for rise in rises if rise[1] >= first + turns * turn)
    return (last - first) / (ended - began)


def four_slots(work, quick):
    """The server has one thread, which leaves the other core to the client."""
    users, model = 4, real.models()[1]
    options = ["--model", model, "--alias", "tiny", "-c", 4096, "-np", users, "-t", 1, "--metrics"]
    with real.real_llama_server(work, *options) as url, slots_engine(Pace(1)) as book:
        with _counted_tokens(url) as rises:
            run, _ = _concurrency(work, url, "--users", users, "--repeats", 3 if quick else 5)
        rates = []
        sizes = "--pp", 230, "--tg", REPLY_TOKENS, "--exact-tg", "--no-cache"
        more = "--concurrency", users, "--book-url", f"{book}/book"
        peers.llama_benchy(work, url, lambda *found: rates.extend(found), *sizes, *more)()

    ours = figure(run, THROUGHPUT, str(users))["value"]
    label = f"Throughput of {users} users on llama-server, prompts included"
    counted = _steady_rate(rises, users)
    judged = f"{ours / counted:.3f}x", "within 2%", verdict(abs(ours / counted - 1) <= 0.02)
    yield Line(label, f"{ours:.1f} tok/s", f"its own counters: {counted:.1f} tok/s", *judged)

    def beside(name, prefill_rate, decode_rate):
        # Both time the prompts and the replies apart, so the two are put together here.
        theirs = REPLY_TOKENS / (230 / prefill_rate + REPLY_TOKENS / decode_rate)
        reference = f"{name}: {theirs:.1f} tok/s ({decode_rate:.1f} while decoding)"
        return Line("The same", f"{ours:.1f} tok/s", reference, f"{ours / theirs:.2f}x")

    yield beside("llama-benchy", *rates)
    batched = shutil.which("llama-batched-bench", path=Path(real.llama_server()).parent)
    if batched:
        sizes = "-npp", 230, "-ntg", REPLY_TOKENS, "-npl", users, "-c", 4096, "-t", 1
        _, output = timed([batched, "-m", model, *sizes, "--output-format", "jsonl"], work)
        [row] = (json.loads(line) for line in output.splitlines() if line.startswith("{"))
        yield beside("llama-batched-bench", row["speed_pp"], row["speed_tg"])


def estimate(work, quick):
    """A real model on the default engine: one run to learn from, then the same job again."""
    job = [BENCH, "run", "speed", "thinkbench", "--model", real.models()[1], "--set", "threads=1"]
    job += ["--lengths", 200 if quick else 1000, "--sustain", 0, "--max-tokens", 128]
    timed(job, work)
    rows = json.loads(timed([*job, "--dry-run", "--json"], work)[1])
    expected_s = sum(row["estimated_s"] for row in rows)
    took_s = timed(job, work)[0].wall_s
    error = expected_s / took_s - 1
    yield Line(
        "The estimate of a job that has run before",
        f"{expected_s:.1f} s",
        f"it took {took_s:.1f} s",
        f"{error:+.1%}",
        "within 20%",
        verdict(abs(error) <= 0.2),
    )
