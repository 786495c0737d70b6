"""What pages make of a recipe's descriptions, and of the names and prices in bench.toml."""

import pytest

from bench.catalog.deductions import deduction
from bench.catalog.metrics import SCORE
from bench.records import Axis, Case, Hardware, Job, Metric, Recipe, Setup, Text
from bench.site.results.result_set import ResultSet
from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    note,
    published,
    states,
    values,
    write,
)
from tests.support.runs import scored_run, setup, speed_run, write_run

DIGITS = Axis(name="digits", label=Text(en="Digits"), place_label=Text(en="%(place)s digits"))
PRICES = """
[prices]
currency = "EUR"
kwh = 0.30
[hardware."NVIDIA GeForce RTX 3090"]
display_name = "The old card"
price = 800
priced_on = 2026-08-01
"""


def test_a_metric_that_no_other_code_knows_gets_its_finding_and_its_axis(bench, home):
    slips = Metric(
        name="slips",
        unit="",
        better="lower",
        label=Text(en="Slips", tr="Sürçme"),
        chart="line",
        headline=1,
        headline_from=4,
    )
    cases = [Case(id=f"n{digits}", axis="digits", place=digits) for digits in (8, 2, 4)]
    recipe = Recipe(
        suite="sums", scorer="sums", sha256="0", cases=cases, axes=[DIGITS], metrics=[slips]
    )
    for model, count in (("a", 9), ("b", 2)):
        samples = [
            {"case": case.id, "repeat": repeat, "values": {"slips": count + repeat / 10}}
            for case in cases
            for repeat in (1, 2, 3)
        ]
        write_run(home, recipe, samples, setup(model))
    approve(bench)
    edition = published(home, "sums-rtx-3090")
    assert [(f.key, f.series, f.case) for f in edition.findings] == [("ahead", "b", "n4")]
    assert [case.place for case in edition.cases] == [2, 4, 8]
    assert (edition.metrics[0].label.say("tr"), edition.axes[0].name) == ("Sürçme", "digits")


def test_questions_that_share_a_place_are_pooled_there(bench, home):
    cases = [
        Case(id=f"q{n}", axis="digits", place=n // 2, question="?" * 3000 * n) for n in range(1, 6)
    ]
    score = SCORE.model_copy(update={"holds_above": 0.5})
    recipe = Recipe(
        suite="sums",
        scorer="freshbench",
        sha256="0",
        cases=cases,
        axes=[DIGITS],
        metrics=[score],
        seed=7,
    )
    samples = [{"case": case.id, "values": {"score": float(case.place < 2)}} for case in cases]
    write_run(
        home, recipe, samples, setup(), job=Job(seed="new", problems=5, sustain_s=0, users=[4])
    )
    approve(bench, "--unreviewed")
    edition = published(home, "sums-rtx-3090")
    [series] = edition.series
    assert [case.place for case in edition.cases if case.axis] == [0, 1, 2]
    assert edition.gives_out_at(series, edition.metrics[0]).place == 2
    assert [case.id for case in edition.cases if case.question] == ["q1"]
    assert series.command == "bench run sums --model qwen3:8b --sustain 0 --problems 5 --seed 7"


def test_an_unread_wrong_answer_has_its_reason_but_no_quote(bench, home):
    recipe = Recipe(
        suite="sums", scorer="sums", sha256="0", cases=[Case(id="1", answer="70")], metrics=[SCORE]
    )
    reasons = [
        deduction("wrong_number", given="71", expected="70"),
        deduction("forbidden", phrase="192.168.1.20"),
    ]
    write_run(home, recipe, [{"case": "1", "values": {"score": 0}, "deductions": reasons}], setup())
    approve(bench, "--unreviewed")
    edition = published(home, "sums-rtx-3090")
    [answer] = edition.answers
    assert (edition.cases[0].answer, answer.quote) == ("70", None)
    assert answer.deductions[0] == "Answered 71; expected 70."
    assert [coded.code for coded in answer.coded_deductions] == ["wrong_number", "other"]
    assert "192.168" not in edition.model_dump_json()


def test_the_longest_prompt_wholly_on_the_gpu(bench, home):
    run = speed_run(home, lengths=[1000, 8000, 20000])
    journal = home.runs / f"{run}.jsonl"
    text = journal.read_text("utf-8")
    for length, share in ((1000, 1), (8000, 1), (20000, 0.8)):
        text = text.replace(f'"case":"{length}"', f'"gpu_share":{share},"case":"{length}"')
    write(journal, text.replace(',"gpu_share":null', ""))
    approve(bench)
    edition = published(home)
    assert ResultSet(edition, edition).longest_on_gpu(edition.series[0]).place == 8000


def test_costs_follow_the_declared_prices_except_in_a_published_article(bench, home):
    run = speed_run(home, 40)
    write(home.root / "bench.toml", PRICES)
    note(home, "mine", runs=run)
    approve(bench)
    edition = published(home)
    [cost] = edition.costs
    assert (cost.currency, cost.speed_per_thousand, cost.speed_metric) == ("EUR", 50, DECODE)
    assert edition.series[0].setup.hardware.display_name == "The old card"
    write(home.root / "bench.toml", PRICES.replace("800", "400"))
    assert states(bench) == {PAGE: "changed", "mine": "published"}
    approve(bench)
    assert (published(home).costs[0].speed_per_thousand, published(home).corrections) == (100, [])


def test_a_million_tokens_cost_their_energy(bench, home):
    energy = Metric(name="joules", unit="J", topic="energy", overall=True, interval="none")
    recipe = Recipe(suite="sums", scorer="sums", sha256="0", cases=[Case(id="1")], metrics=[energy])
    write_run(home, recipe, [{"case": "1", "values": {"joules": 9}}], setup())
    write(home.root / "bench.toml", PRICES)
    approve(bench)
    [cost] = published(home, "sums-rtx-3090").costs
    assert cost.million_tokens == pytest.approx(2.5 * 0.30)  # 9 MJ is 2.5 kWh.
    assert cost.speed_per_thousand is None


def test_a_display_name_changes_labels_but_no_key_or_address(bench, home):
    speed_run(home)
    speed_run(home, on=setup(gpu="RTX 4090"))
    approve(bench)
    write(home.root / "bench.toml", PRICES + '[models."qwen3:8b"]\ndisplay_name = "Qwen3 8B"')
    approve(bench)
    series = published(home, f"{PAGE}-vs-rtx-4090").series[0]
    assert (series.key, series.group, series.label) == (
        "qwen3-8b-rtx-3090",
        "Qwen3 8B",
        "The old card",
    )


def assistant(**labels):
    return Setup(hardware=Hardware(origin="not_applicable"), target="helper", labels=labels)


@pytest.mark.parametrize("label", ["version", "Commit"])
def test_a_new_version_of_an_assistant_is_a_dated_update(bench, home, label):
    for version, scores in (("1", [1, 0]), ("2", [1, 1]), ("3", [0, 0])):
        scored_run(home, scores, on=assistant(**{label: version}))
        approve(bench, "--unreviewed")
    edition = published(home, "hardbench-assistant")
    over_time = [values(part, "score", None) for part in (*edition.history, edition)]
    assert over_time == [{"helper": 0.5}, {"helper": 1}, {"helper": 0}]
    assert (edition.history[0].changed, edition.corrections) == ([f"label.{label}"], [])


def test_another_label_on_an_assistant_is_another_row(bench, home):
    for chunk in ("400", "800"):
        scored_run(home, [1], on=assistant(version="1", chunk=chunk))
    approve(bench)
    assert len(published(home, "hardbench-assistant").series) == 2
