"""The rows in which clients ask a scripted engine."""

import json
import sys
import tempfile
from pathlib import Path

from tests.benchmark import peers
from tests.benchmark.engine import engine, served
from tests.benchmark.labs import RIGHT_SHARE, write_set
from tests.benchmark.timing import BENCH, Contestant, Line, against, expect, race, verdict
from tests.support.runs import figure

FLOOR = [sys.executable, Path(__file__).with_name("floor.py")]
PREFILL, DECODE, QUEUE_S = 2000, 100, 0.15
TOLERANCE = 0.005


def _bench_run(work, url, check, *arguments):
    """`check` is given the run. Each starts in an empty folder, as each peer does."""

    def prepare():
        contestant.folder = Path(tempfile.mkdtemp(dir=work))

    command = [BENCH, "run", *arguments, "--engine", url, "--model", "tiny", "--json"]
    contestant = Contestant(command, work, lambda output: check(json.loads(output)[0]), prepare)
    return contestant


def _bench_speed(work, url, check, repeats, tokens):
    """Three cases of `repeats` requests each. `check` is given the prefill and decode rates."""

    def measured(run):
        rates = [figure(run, f"{name}_tokens_per_s", "1024") for name in ("prefill", "decode")]
        expect("samples behind bench's decode rate", rates[1]["n"], repeats)
        check(*(rate["value"] for rate in rates))

    sizes = ["--lengths", 1024, "--repeats", repeats, "--max-tokens", tokens, "--sustain", 0]
    return _bench_run(work, url, measured, "speed", *sizes)


def accuracy(work, quick):
    repeats, tokens = (2, 32) if quick else (5, 128)

    def errors(protocol, make, *options):
        rates = []
        with engine(protocol, prefill_rate=PREFILL, decode_rate=DECODE, queue_s=QUEUE_S) as url:
            make(work, url, lambda *found: rates.extend(found), *options)()
        return {"prefill": rates[0] / PREFILL - 1, "decode": rates[1] / DECODE - 1}

    sizes = "--pp", 1024, "--tg", tokens, "--runs", repeats
    theirs = errors("llama.cpp", peers.llama_benchy, *sizes)
    calibrated = errors("llama.cpp", peers.llama_benchy, *sizes, "--latency-mode", "generation")
    engines = {"llama.cpp": "llama.cpp", "ollama": "Ollama", "openai": "a server without timings"}
    for protocol, name in engines.items():
        for rate, error in errors(protocol, _bench_speed, repeats, tokens).items():
            yield Line(
                f"Error in reported {rate}, behind a {QUEUE_S * 1000:.0f} ms queue on {name}",
                f"{error:+.2%}",
                f"llama-benchy: {theirs[rate]:+.2%}; calibrated: {calibrated[rate]:+.2%}",
                target=f"within {TOLERANCE:.1%}",
                result=verdict(abs(error) <= TOLERANCE),
            )


def questions(work, quick):
    def contestants(url, count):
        folder = Path(tempfile.mkdtemp(dir=work))
        pairs = write_set(folder / "set.jsonl", count)

        def scored(score):
            expect("answers served", served(url)[0], count, count + 2)  # A warm-up may come first.
            expect("score", round(score, 3), RIGHT_SHARE)

        def stored(run):
            expect("answers behind bench's score", figure(run, "score")["n"], count)
            scored(figure(run, "score")["value"])

        floor = [*FLOOR, url, count, 16, "floor.jsonl"]
        return {
            "bench": _bench_run(work, url, stored, folder / "set.jsonl"),
            "floor": Contestant(floor, folder, lambda _: expect("answers", served(url)[0], count)),
        } | {name: peers.SCORERS[name](folder, url, pairs, scored) for name in names}

    names = peers.usable(peers.SCORERS)
    count, rounds = (20, 1) if quick else (1000, 3)
    with engine("openai", reply="The answer is yes.") as url:
        costs = race(contestants(url, count), rounds, warm_up=contestants(url, 10))
    ours, label = costs["bench"], f"{count:,} questions, instant answers"
    fastest = min(names, key=lambda name: costs[name].wall_s)
    leanest = min(names, key=lambda name: costs[name].peak_mb)
    yield against(f"{label}: the fastest peer", ours, fastest, costs[fastest], 0.25)
    yield against(f"{label}: the leanest peer", ours, leanest, costs[leanest], 0.5, "peak_mb")
    for name in names:
        if name not in (fastest, leanest):
            yield against(label, ours, name, costs[name])
    yield against(label, ours, "bare httpx2, fsync and DuckDB", costs["floor"])


def stream(work, quick):
    def contestants(url, repeats, tokens):
        requests = 3 * repeats

        def streamed(prefill=None, decode=None):
            # Warm-ups and calibration come on top, and are part of each tool's cost.
            expect("tokens served", served(url)[1], requests * tokens, requests * tokens + 200)
            if decode is not None:
                expect("decode rate", decode, 500, 2000)

        def read(output):
            expect("tokens read", int(output), requests * tokens)
            streamed()

        sizes = "--pp", 1024, "--tg", tokens, "--runs", requests, "--no-warmup"
        return {
            "bench": _bench_speed(work, url, streamed, repeats, tokens),
            "llama-benchy": peers.llama_benchy(work, url, streamed, *sizes),
            "bare httpx2 loop": Contestant([*FLOOR, url, requests, tokens], work, read),
        }

    repeats, tokens = (1, 500) if quick else (8, 4167)
    with engine("openai", decode_rate=1000, filler_tokens=tokens) as url:
        costs = race(contestants(url, repeats, tokens), 1, warm_up=contestants(url, 1, 300))
    label = f"Client CPU for {3 * repeats * tokens:,} tokens at 1,000/s"
    for name, most in {"llama-benchy": 1, "bare httpx2 loop": 1.2}.items():
        yield against(label, costs["bench"], name, costs[name], most, "cpu_s")


def help_text(work, quick):
    def printed(output):
        expect("usage lines", min(output.lower().count("usage"), 1), 1)

    names = peers.usable(peers.PEERS)
    contestants = {name: peers.peer(name, ["--help"], work, printed) for name in names}
    contestants["bench"] = Contestant([BENCH, "--help"], work, printed)
    costs = race(contestants, 1 if quick else 7)
    fastest = min(names, key=lambda name: costs[name].wall_s)
    label = f"`bench --help`: the fastest of {len(names)} peers"
    yield against(label, costs["bench"], fastest, costs[fastest], 0.5)
