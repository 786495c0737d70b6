"""The suite as an owner runs it, and what its hundred problems can tell apart."""

from math import exp
from random import Random

import pytest

from bench.analysis.ranking import leaders
from bench.catalog.metrics import SCORE
from bench.records import Exchange, Figure, Sample, now
from bench.suites.freshbench import problem_case, score
from tests.support.assistants import overall
from tests.support.scripted import ScriptedEngine, question, words


@pytest.fixture
def engine():
    with ScriptedEngine("llama.cpp", reply=r"\boxed{0}", slots=4) as scripted:
        yield scripted


@pytest.fixture
def run(bench, engine):
    def freshbench(*options, status=0):
        where = ("--engine", engine.url, "--model", "tiny")
        return bench("run", "freshbench", *options, *where, "--json", status=status).data[0]

    return freshbench


def test_scores_are_given_by_family_and_by_level(run, engine, bench):
    cases = {c.question: c for c in (problem_case(7, n, "en") for n in range(20))}

    def up_to_level_three(body):
        case = cases[question(body)]
        return rf"{words(8)} \boxed{{{case.answer if case.place <= 3 else 0}}}"

    engine.reply = up_to_level_three
    result = run("--seed", 7, "--problems", 20, "--language", "en")

    scores = {f["case"]: f["value"] for f in result["figures"] if f["metric"] == "score"}
    assert [scores[f"place:difficulty={n}"] for n in range(1, 11)] == [1] * 3 + [0] * 7
    assert (scores["group:arithmetic"], scores["group:logic"]) == (0.5, 0)
    figures = overall(result)
    assert figures["score"] == 6 / 20
    assert figures["tokens_per_right_answer"] == pytest.approx(figures["output_tokens"] * 20 / 6)
    assert "seconds_per_answer" not in figures
    assert bench("rescore", "last", "--json").data[0]["rescored"] == 0


@pytest.mark.parametrize("between", ["", " ", ", ", r"\,"])
def test_a_row_of_digits_may_be_spaced_out(between):
    case = problem_case(7, 6, "en")
    reply = Exchange(outcome="stop", text=rf"\boxed{{{between.join(case.answer)}}}")
    sample = Sample(case="7", status="ok", started_at=now(), ended_at=now(), exchanges=[reply])
    assert (case.group, score(case, sample).values["score"]) == ("shuffles", 1)


def test_with_no_right_answer_its_cost_is_unknown(run):
    assert "tokens_per_right_answer" not in overall(run("--problems", 2, "--seed", 7))


def test_the_site_keeps_its_seed_until_another_is_drawn(run, bench):
    def asked(*options):
        return run("--problems", 3, *options)["suite_sha256"]

    first = run("--problems", 3)
    assert asked("--seed", 7) == asked("--seed", 7) != first["suite_sha256"]
    run("--seed", "new", "--dry-run")
    assert asked() == first["suite_sha256"]
    assert first["suite_sha256"] != asked("--seed", "new") == asked()
    [again] = bench("run", "--like", first["id"], "--json").data
    assert again["suite_sha256"] == first["suite_sha256"]


def simulated(random, chances):
    right = [float(random.random() < chance) for chance in chances]
    by_case = {None: sum(right) / len(right), **{str(n): r for n, r in enumerate(right)}}
    return {("score", c): Figure(metric="score", case=c, value=v) for c, v in by_case.items()}


def flat(share):
    """The hardest case to tell apart: every problem is as hard as any other."""
    return [share] * 100


def on_the_ladder(share):
    """A model whose chance falls off around the level that gives it this share."""
    curves = ([1 / (1 + exp(n % 10 + 1 - step / 20)) for n in range(100)] for step in range(300))
    return min(curves, key=lambda chances: abs(sum(chances) / 100 - share))


def separated(one, other, trials):
    random = Random(1)
    rows = ({"a": simulated(random, one), "b": simulated(random, other)} for _ in range(trials))
    return sum(len(leaders(SCORE, None, pair)) == 1 for pair in rows) / trials


@pytest.mark.parametrize("model", [flat, on_the_ladder])
def test_a_hundred_problems_separate_80_from_60_percent_and_not_equals(model):
    assert separated(model(0.8), model(0.6), trials=400) >= 0.8
    assert separated(model(0.7), model(0.7), trials=400) <= 0.05
