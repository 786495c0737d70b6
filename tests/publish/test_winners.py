"""A page names a winner only where `bench compare` would."""

import pytest

from bench.catalog.labels import PROMPT_LENGTH, speed_case
from bench.records import EngineInfo, Hardware, Recipe, Sampling
from tests.support.publishing import DECODE, PAGE, approve, note, published
from tests.support.runs import SPEED_METRICS, scored_run, setup, speed_run, write_run


def decode_findings(edition):
    return [(f.key, f.series, f.others) for f in edition.findings if f.metric == DECODE]


def timed(home, rate, conditions, on):
    recipe = Recipe(
        suite="speed",
        scorer="speed",
        sha256="0",
        kind="timed",
        axes=[PROMPT_LENGTH],
        cases=[speed_case("1000")],
        metrics=SPEED_METRICS,
    )
    samples = [
        {"case": "1000", "repeat": n, "values": {DECODE: rate + n / 10}, "conditions": conditions}
        for n in range(1, 6)
    ]
    return write_run(home, recipe, samples, on)


@pytest.mark.parametrize(
    ("change", "part", "shown"),
    [
        ({"version": "0.25.0"}, "engine_version", ["0.25.0", "0.24.0"]),
        ({"engine": EngineInfo(name="llama.cpp")}, "engine", ["llama.cpp", "ollama"]),
        ({"labels": {"fan": "max"}}, "label.fan", ["max", "(none)"]),
    ],
)
def test_models_that_differ_in_more_get_no_winner_and_the_difference_is_given(
    bench, home, change, part, shown
):
    runs = speed_run(home, 41), speed_run(home, 90, on=setup("b", **change))
    bench("compare", *runs, status=1)
    approve(bench)
    edition = published(home)
    assert decode_findings(edition) == [("unlike", "b", ["qwen3-8b"])]
    assert [series.differs for series in edition.series] == [{part: value} for value in shown]


def test_rows_that_are_alike_are_still_ranked_among_themselves(bench, home):
    speed_run(home, 41, on=setup("a"))
    speed_run(home, 60, on=setup("b"))
    speed_run(home, 90, on=setup("c", version="0.25.0"))
    approve(bench)
    edition = published(home)
    assert decode_findings(edition) == [("unlike", "c", ["b", "a"]), ("ahead", "b", ["a"])]
    assert [f.among_alike for f in edition.findings if f.metric == DECODE] == [False, True]


def test_one_model_with_one_setting_changed_has_a_winner(bench, home):
    for rate, state in ((41, "off"), (60, "on")):
        speed_run(home, rate, on=setup(settings={"flash_attention": state}))
    approve(bench)
    assert published(home).findings[0].key == "ahead"


def test_scores_on_unlike_setups_get_no_winner(bench, home):
    scored_run(home, [1] * 8, on=setup("best"))
    scored_run(home, [0] * 8, on=setup("worst", version="0.25.0"))
    approve(bench, "--unreviewed")
    assert published(home, "hardbench-rtx-3090").findings[0].key == "unlike"


def test_figures_from_a_busy_rig_are_marked_and_name_no_winner(bench, home):
    runs = timed(home, 41, "busy", setup("a")), timed(home, 90, "quiet", setup("b"))
    assert "timed on a busy rig: no winner" in bench("compare", *runs).stdout
    note(home, "mine", runs=list(runs))
    approve(bench)
    edition = published(home)
    assert decode_findings(edition) == [("busy", "b", ["a"])]
    assert {series.key: series.conditions for series in edition.series} == {"a": ["busy"], "b": []}
    assert [figure.series for figure in edition.figures if figure.busy] == ["a"]
    assert [ratio.separated for ratio in published(home, "mine").ratios] == [False]


def test_an_unwatched_rig_and_a_plain_build_are_said_and_still_ranked(bench, home):
    plain = EngineInfo(name="llama.cpp", version="b1", plain_build=True, cpu_features=["SSE3"])
    split = setup().hardware.model_copy(update={"placement": "partial"})
    timed(home, 41, "unwatched", setup("a", engine=plain))
    timed(home, 90, "unwatched", setup("b", engine=plain, hardware=split))
    approve(bench)
    edition = published(home)
    assert edition.findings[0].key == "ahead"
    assert [row.conditions for row in edition.series] == [
        ["unwatched", "plain_build"],
        ["unwatched"],
    ]
    assert edition.series[0].setup.cpu_features == ["SSE3"]


def test_imports_that_name_no_hardware_are_not_ranked(bench, home):
    runs = [
        speed_run(home, rate, on=setup(model, hardware=Hardware(), imported_from="llama-bench"))
        for model, rate in (("a", 41), ("b", 90))
    ]
    assert "is ahead" not in bench("compare", *runs).stdout
    approve(bench)
    assert published(home, "speed-unknown-hardware-imported").findings[0].key == "unlike"


@pytest.mark.parametrize(
    ("settings", "varies", "labels"),
    [
        ({"draft_model": "small.gguf"}, "draft_model", ["none", "small.gguf"]),
        ({"speculation": "ngram-simple"}, "speculation", ["none", "ngram-simple"]),
        (
            {"draft_tokens": "8", "speculation": "draft", "draft_model": "small.gguf"},
            "draft_model",
            ["none", "small.gguf"],
        ),
    ],
)
def test_speculation_against_none_is_one_variable(bench, home, settings, varies, labels):
    runs = [
        speed_run(home, rate, on=setup(settings=own, settings_complete=True))
        for rate, own in ((40, {}), (80, settings))
    ]
    found = bench("compare", *runs, "--json").data
    assert (found["varies"], [run["label"] for run in found["runs"]]) == (varies, labels)
    note(home, "mine", runs=runs)
    approve(bench, "mine")
    assert [s.label for s in published(home, "mine").series] == [f"{varies}={v}" for v in labels]


def test_thinking_is_a_variable_of_its_own(bench, home):
    runs = [speed_run(home, on=setup(sampling=Sampling(think=level))) for level in (False, "high")]
    found = bench("compare", *runs, "--json").data
    assert (found["varies"], [run["label"] for run in found["runs"]]) == ("think", ["off", "high"])
    other = speed_run(home, on=setup("b", sampling=Sampling(think="high")))
    assert "think differs: off and high" in bench("compare", runs[0], other, status=1).stderr
    approve(bench)
    assert len(published(home, PAGE).series) == 1


def test_a_rerun_that_learns_what_auto_meant_stays_in_its_row(bench, home):
    speed_run(home, on=setup(settings={"flash_attention": "auto"}))
    speed_run(home, on=setup(settings={"flash_attention": "on"}, settings_complete=True))
    approve(bench)
    assert len(published(home).series) == 1
