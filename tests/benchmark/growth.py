"""The rows that set bench against itself, on a larger job."""

import json
import random
import re
import shutil
from typing import NamedTuple

from bench.store.journal import journal_path
from tests.benchmark.engine import engine, served
from tests.benchmark.labs import RIGHT_SHARE, add_speed_run, bench_json, stored_runs, write_set
from tests.benchmark.sites import BUILD, check_built
from tests.benchmark.timing import (
    BENCH,
    Contestant,
    Line,
    NotDone,
    against,
    expect,
    race,
    say,
    timed,
    verdict,
)
from tests.support.cve_sources import FakeSources
from tests.support.runs import figure, setup
from tests.support.scripted import words


def _shows(text):
    def check(output):
        if text not in output:
            raise NotDone(f"{text} is missing from: {output[:500]}")

    return check


def _listed(output):
    return len(re.findall(r"\b[0-9a-f]{12}\b", output))


def stored(work, quick):
    def commands(url, runs):
        home, dice = stored_runs(work / str(runs), runs), random.Random(0)
        write_set(home.root / "set.jsonl", 1)

        def bench(arguments, check, *prepare):
            return Contestant([BENCH, *arguments], home.root, check, *prepare)

        # Those that add runs come last, and add one in each round.
        return {
            "`list`": bench(["list"], lambda output: expect("runs listed", _listed(output), runs)),
            "`show`": bench(["show", "last"], _shows("168000")),
            "`pages`": bench(["pages"], _shows("speed-rtx-")),
            "`pages` after a new run": bench(
                ["pages"], _shows("speed-rtx-3090"), lambda: add_speed_run(home, setup(), dice)
            ),
            "`run` of one question": bench(
                ["run", "set.jsonl", "--engine", url, "--model", "tiny"],
                lambda _: expect("answers served", served(url)[0], 1, 3),
            ),
        }

    runs = 30 if quick else 1000
    with engine("ollama", reply="yes") as url:
        many, few = commands(url, runs), commands(url, 10)
        for name in many:
            pair = {f"{name}, {runs} runs": many[name], f"{name}, 10 runs": few[name]}
            large, small = race(pair, 1 if quick else 5).values()
            label = f"{name} with {runs:,} runs and {100 * runs:,} samples stored"
            yield against(label, large, "with 10 runs", small, 2)


class Job(NamedTuple):
    runs: int = 10  # Stored beforehand.
    questions: int = 10
    tokens: int = 33  # In each answer.


def _every_command(work, job):
    """An owner's day, from measuring to building. Each step changes the lab, so each runs once."""
    say(f"  {job}")
    shutil.rmtree(work / "day", ignore_errors=True)
    home, costs = stored_runs(work / "day" / "lab", job.runs), {}
    write_set(home.root / "set.jsonl", job.questions)

    def step(name, *arguments, folder=home.root):
        command = arguments if name == "mkdocs build" else [BENCH, *arguments]
        costs[name], output = timed(command, folder)
        say(f"    {name}: {costs[name]}")
        return json.loads(output) if "--json" in arguments else output

    def scored(url, asked, run):
        answers, tokens = served(url)
        expect("answers served", answers, asked, asked + 2)
        expect("tokens served", tokens, asked * job.tokens, answers * job.tokens)
        expect("score", round(figure(run, "score")["value"], 3), RIGHT_SHARE)
        return run["id"]

    step("init", "init", "--json")
    expect("runs loaded", _listed(step("list, loading every journal", "list")), job.runs)
    with engine("ollama", reply=f"{words(job.tokens - 1)} yes", models=["tiny", "small"]) as url:
        (home.root / "bench.toml").write_text(f'[engines.local]\nurl = "{url}"\n', "utf-8")
        _shows("tiny")(step("doctor", "doctor"))
        asking = "run", "set.jsonl", "--max-tokens", 40_000, "--model"
        first = scored(url, job.questions, *step("run", *asking, "tiny", "--json"))
        second = scored(url, job.questions, *bench_json(home.root, *asking, "small"))
        # What a kill leaves: a journal without its last answers and its end.
        journal, missing = journal_path(home, second), job.questions // 2
        journal.write_bytes(b"".join(journal.read_bytes().splitlines(True)[: -missing - 1]))
        timed([BENCH, "list"], home.root)
        scored(url, missing, *step("resume", "resume", "--json"))

    runs, wrong = job.runs + 2, job.questions // 10
    expect("runs listed", _listed(step("list", "list")), runs)
    _shows("score")(step("show", "show", first))
    _shows("small")(step("compare", "compare", first, second))
    counts = step("sql", "sql", "SELECT run_id, count(*) FROM samples GROUP BY ALL", "--json")
    expect("runs counted", len(counts), runs)
    unread = step("review --json", "review", "--json")
    penalised = [answer["sample"] for answer in unread if answer["queued_for"] == "penalised"]
    ours = [sample for sample in penalised if sample.startswith(first)]
    expect("answers to review", len(ours), wrong)
    expect("verdicts", len(step("verdict", "verdict", *ours, "--uphold", "--json")), wrong)
    expect("changed scores", step("rescore", "rescore", first, "--json")[0]["rescored"], 0)
    other = work / "day" / "other"
    other.mkdir()
    imported = step("import", "import", home.runs.parent, "--json", folder=other)
    expect("runs imported", len(imported), runs)

    pages = step("pages, drafting every page", "pages", "--json")["pages"]
    [own] = (page["page"] for page in pages if first in page["runs"])
    _shows(own)(step("pages", "pages"))
    # Otherwise no question or answer would reach the scrubber and the site.
    (home.make(home.notes) / f"{own}.md").write_text("---\nshow_text: true\n---\n", "utf-8")
    step("approve", "approve", *(page["page"] for page in pages), "--unreviewed", "--yes")
    step("mkdocs build", *BUILD)
    check_built(home, len(pages))
    _shows("excluded")(step("exclude", "exclude", second, "--reason", "A bad run."))
    _shows("Withdrawn")(step("withdraw", "withdraw", own, "--reason", "A bad set."))

    reply = f"{words(job.tokens - 3)}\nSUMMARY\nexists: no"
    with engine("ollama", reply=reply) as url, FakeSources().running() as sources:
        (home.root / "bench.toml").write_text(sources.toml(), "utf-8")
        _shows("log4j")(step("cve freeze", "cve", "freeze"))
        asking = "--engine", url, "--model", "tiny", "--repeats", 1, "--max-tokens", 40_000
        [triage] = step("run cve", "run", "cve", "--truth", "last", *asking, "--json")
        expect("CVE answers scored", figure(triage, "score")["n"], 15)
    with engine("ollama", decode_rate=2000, prefill_rate=20_000) as url:
        lab = f'[engines.local]\nurl = "{url}"\nrig = "desk"\n[rigs.desk]\nmeter.kind = "manual"\n'
        (home.root / "bench.toml").write_text(lab, "utf-8")
        sizes = "--lengths", 1000, "--repeats", 2, "--max-tokens", 128, "--sustain", 1
        [speed] = step("run speed", "run", "speed", "--model", "tiny", *sizes, "--json")
    _shows("300")(step("power", "power", speed["id"], 300))
    return costs


def scale(work, quick):
    sizes = {"runs": 1000, "questions": 1000, "tokens": 3277}
    sizes = {"runs": 10, "questions": 10, "tokens": 33} if quick else sizes
    _every_command(work, Job())  # The warm-up.
    small = _every_command(work, Job())
    for name, cost in small.items():
        yield Line(f"`{name}`: 10 runs, 10 questions, 33 tokens an answer", str(cost))
    for what, usual in sizes.items():
        tenfold = min(10 * usual, 32_768)
        before, after = (
            small if job == Job() else _every_command(work, job)
            for job in (Job(**{what: usual}), Job(**{what: tenfold}))
        )
        for name in small:
            time = after[name].wall_s / before[name].wall_s
            memory = after[name].peak_mb / before[name].peak_mb
            yield Line(
                f"`{name}`: {tenfold:,} {what}",
                str(after[name]),
                f"{usual:,} {what}: {before[name]}",
                f"{time:.1f}x time, {memory:.1f}x memory",
                "≤ 10x",
                verdict(max(time, memory) <= 10),
            )
