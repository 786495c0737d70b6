"""Owners do things in any order. No build may drop a correction, or show unapproved text.

The test keeps its own account of what was approved and corrected, from the commands' output and
from `git log`. Set BENCH_SEEDS to try more sequences.
"""

import os
import random
import re
from collections import Counter, defaultdict
from contextlib import chdir
from itertools import count

import pytest
from click.testing import CliRunner

from bench.cli import main
from tests.support.clones import Clones, commit, copy_runs, pull, take_side
from tests.support.publishing import note, write
from tests.support.runs import setup, speed_run
from tests.support.sites import build, git, html_of, site_text

STEPS = 45
CARDS = ("a", "b")
# How often each step comes.
WEIGHTS = {
    "run": 2, "write": 2, "approve": 3, "correct": 4, "withdraw": 1, "clone": 1, "merge": 4,
    "revert": 3, "mend": 1, "build": 4,
}  # fmt: skip


class Owner:
    def __init__(self, clones, first, seed):
        self.clones, self.homes = clones, [first]
        self.dice = random.Random(seed)
        self.numbers = count(1)
        self.approved_words = set()
        self.reasons = defaultdict(set)  # Of the notices that each clone has made or built.
        self.outcomes = Counter()

    def bench(self, home, *arguments):
        """Any command may refuse, but none may crash."""
        with chdir(home.root):
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code in (0, 1, 2), result.output
        if result.exit_code == 0:
            commit(home)
            self.reasons[home] |= set(
                re.findall(r"(?:correction|say): (Reason\d+x)", result.stdout)
            )
        return result

    def run(self, home):
        card = self.dice.choice(CARDS)
        speed = 20 * 1.2 ** next(self.numbers)
        speed_run(home, speed, on=setup(f"model-{card}", gpu=f"Card {card}"), lengths=[1000])

    def write(self, home):
        words, card = f"Word{next(self.numbers)}x", self.dice.choice(CARDS)
        place = self.dice.choice(["note", "site_src/about.md", "overrides/pages/missing.html"])
        if place == "note":
            note(home, f"speed-card-{card}", words)
        else:
            write(home.root / place, words)
            commit(home)

    def approve(self, home, *options):
        result = self.bench(home, "approve", "--all", "--yes", "--details", *options)
        if result.exit_code == 0:
            self.approved_words |= set(re.findall(r"^ *\+?(Word\d+x)", result.stdout, re.MULTILINE))

    def correct(self, home):
        self.run(home)
        self.approve(home, "--reason", f"Reason{next(self.numbers)}x")

    def withdraw(self, home):
        page = f"speed-card-{self.dice.choice(CARDS)}"
        self.bench(home, "withdraw", page, "--reason", f"Reason{next(self.numbers)}x")

    def clone(self, home):
        if len(self.homes) < 3:
            self.homes.append(self.clones.clone(f"clone-{len(self.homes)}", runs_of=home))

    def merge(self, home):
        if not pull(home, ok=None):
            take_side(home, self.dice.choice(["ours", "theirs"]))
        git(home.root, "push")
        other = self.dice.choice(self.homes)
        if other != home:
            copy_runs(other, home)

    def revert(self, home):
        commits = git(home.root, "rev-list", "--min-parents=1", "--max-parents=1", "-3", "HEAD")
        if commits and not git(
            home.root, "revert", "-n", self.dice.choice(commits.split()), ok=None
        ):
            take_side(home, "theirs")
        commit(home)

    def mend(self, home):
        self.bench(home, "mend")

    def build(self, home):
        refusal = build(home)
        if refusal:
            self.outcomes["undone" if "would be undone" in refusal else "refused"] += 1
            if "bench mend" in refusal:
                self.mend(home)
                refusal = build(home) or ""
                assert "bench mend" not in refusal
        if refusal:
            return
        self.outcomes["built"] += 1
        history = git(home.root, "log", "-p", "-m", "--full-history", "--", "results/published")
        self.reasons[home] |= set(re.findall(r"Reason\d+x", history))
        assert set(re.findall(r"Reason\d+x", html_of(home, "corrections"))) >= self.reasons[home]
        assert set(re.findall(r"Word\d+x", site_text(home))) <= self.approved_words


@pytest.mark.parametrize("seed", range(int(os.environ.get("BENCH_SEEDS", "2"))))
def test_no_build_drops_a_correction_or_shows_unapproved_text(bench, home, tmp_path, seed):
    bench("init")
    for card in CARDS:
        speed_run(home, 10, on=setup(f"model-{card}", gpu=f"Card {card}"), lengths=[1000])
    bench("approve", "--all", "--yes")
    owner = Owner(Clones(home, tmp_path, bench), home, seed)
    steps = owner.dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS)
    # Every sequence starts with the case that must be caught, so that none passes idly.
    owner.correct(home)
    git(home.root, "revert", "--no-edit", "HEAD")
    for step in ["build", "clone", *steps]:
        getattr(owner, step)(owner.dice.choice(owner.homes))
    assert owner.outcomes["undone"] and owner.outcomes["built"]
    print(owner.outcomes)
