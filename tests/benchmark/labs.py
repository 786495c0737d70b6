"""Made-up labs: stored runs, test sets, and sites approved through the real command."""

import json
import random
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import count, product

from bench.files import Home
from tests.benchmark.cache import cached, source_key
from tests.benchmark.timing import BENCH, expect, timed
from tests.support.runs import scored_run, setup, speed_run

CARDS = [
    f"NVIDIA GeForce RTX {series}0{tier}0{variant}"
    for variant, tier, series in product(("", " Ti"), (9, 8, 7), (3, 4, 5))
]
MODELS = [
    f"{family}:{size}b"
    for size, family in product((4, 8, 14, 27, 32), ("qwen3", "gemma3", "llama3.2", "phi4"))
]
LENGTHS = (1000, 7500, 8000, 20_000, 31_000, 168_000)
RIGHT_SHARE = 0.9


def write_lines(path, records):
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records), "utf-8")


def write_set(path, questions):
    """Answering "yes" to all scores `RIGHT_SHARE`. Gives the (question, substring) pairs."""
    pairs = [(f"Question {n}?", "yes" if n % 10 else "never") for n in range(questions)]
    write_lines(path, ({"question": q, "must_contain": [a]} for q, a in pairs))
    return pairs


def git(folder, *arguments, text=""):
    owner = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    command = ["git", *owner, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.check_output(
        command, cwd=folder, input=text, encoding="utf-8", stderr=subprocess.PIPE
    )


def bench_json(folder, *arguments):
    return json.loads(timed([BENCH, *arguments, "--json"], folder)[1])


def add_speed_run(home, on, dice, lengths=LENGTHS, **options):
    rates = dice.uniform(20, 160), dice.uniform(800, 6000)
    return speed_run(home, *rates, on=on, lengths=lengths, **options)


def _add_scored_run(home, on, dice, questions, repeats, **options):
    scores = [[int(dice.random() < RIGHT_SHARE) for _ in range(repeats)] for _ in range(questions)]
    return scored_run(home, scores, on=on, **options)


def stored_runs(folder, runs):
    """Fill `folder` with a year's runs, of 100 samples on average, and give their home.

    Of every ten, five are speed runs, two Hardbench and three an own set. Four cards and twenty
    models meet at random, so setups are rerun, and the engine is upgraded four times.
    """

    def make(made):
        home, dice = Home(made), random.Random(0)
        for number in range(runs):
            version = f"0.{20 + 5 * number // runs}.0"
            on = setup(dice.choice(MODELS), dice.choice(CARDS[:4]), version)
            at = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=365 * number / runs)
            if number % 2:
                add_speed_run(home, on, dice, at=at)
            elif number % 10 < 4:
                _add_scored_run(home, on, dice, 10, 2, at=at)
            else:
                _add_scored_run(home, on, dice, 270, 1, suite="set-own", confidential=True, at=at)

    key = source_key("bench/records/*.py", "tests/support/runs.py", "tests/benchmark/labs.py")
    shutil.copytree(cached(f"runs-{runs}", key, make), folder, dirs_exist_ok=True)
    return Home(folder)


def approved_site(pages):
    """A git repository with this many approved pages, and the private runs beside it.

    Eight models have run speed (five lengths, so 40 rows) and Hardbench on every card. That makes
    two pages for each card, and two for each pair of cards.
    """

    def make(folder):
        bench_json(folder, "init")
        home, dice = Home(folder), random.Random(0)
        cards = next(cards for cards in count(1) if cards * (cards + 1) >= pages)
        for card, model in product(CARDS[:cards], MODELS[:8]):
            add_speed_run(home, setup(model, card), dice, LENGTHS[:5])
            _add_scored_run(home, setup(model, card), dice, 10, 2)
        names = [page["page"] for page in bench_json(folder, "pages")["pages"]]
        bench_json(folder, "approve", *sorted(names, key=len)[:pages], "--unreviewed", "--yes")
        states = [page["state"] for page in bench_json(folder, "pages")["pages"]]
        expect("pages approved", states.count("published"), pages)
        git(folder, "init")
        git(folder, "add", ".")
        git(folder, "commit", "--message", "Publish")

    sources = "bench/**/*", "overrides/**/*", "site_src/*", "mkdocs.yml"
    key = source_key(*sources, "tests/support/runs.py", "tests/benchmark/labs.py")
    return cached(f"site-{pages}", key, make)


def plain_site(folder, pages, *, tables=True, hooks=()):
    """Material alone: a 40-row table on each page, sections of 20, pruned navigation."""
    dice = random.Random(0)

    def figures():
        return "".join(f" {dice.uniform(1, 999):.1f} |" for _ in range(5))

    for number in range(pages):
        rows = "".join(
            f"| {model} | {length} |{figures()}\n"
            for model, length in product(MODELS[:8], LENGTHS[:5])
        )
        head = "| Model | Prompt | Decode | Low | High | Prefill | First token |\n" + "|---" * 7
        name = f"section-{number // 20}/page-{number}.md" if number else "index.md"
        path = folder / "docs" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        table = f"{head}|\n{rows}" if tables else ""
        path.write_text(f"# Page {number}\n\nWhat was measured.\n\n{table}", "utf-8")
    settings = "site_name: Plain\ntheme: {name: material, features: [navigation.prune]}\n"
    settings += f"hooks: {json.dumps([*map(str, hooks)])}\n"
    (folder / "mkdocs.yml").write_text(settings, "utf-8")
    return folder
