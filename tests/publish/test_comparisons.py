from datetime import UTC, datetime, timedelta

import pytest

from bench.records import Case, Reading, Recipe, Summary, digest
from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    exclude,
    note,
    pages,
    public_text,
    published,
    states,
    values,
)
from tests.support.runs import SPEED_METRICS, setup, speed_run, write_run
from tests.support.sites import mkdocs, text_of

VERSUS = f"{PAGE}-vs-rtx-4090"
FASTER = "NVIDIA GeForce RTX 4090"


def ratios(edition):
    return {
        (r.series, r.baseline): (r.ratio, r.separated)
        for r in edition.ratios
        if (r.metric, r.case) == (DECODE, "1000")
    }


def near_misses(bench):
    return [reason for m in bench("pages", "--json").data["near_misses"] for reason in m["reasons"]]


def test_two_cards_are_compared_on_all_the_models_that_they_share(bench, site):
    for model, slow, fast in (("a", 50, 100), ("b", 100, 102)):
        speed_run(site, slow, on=setup(model))
        speed_run(site, fast, on=setup(model, gpu=FASTER))
    speed_run(site, on=setup("only-here"))
    approve(bench, VERSUS)
    edition = published(site, VERSUS)
    assert ratios(edition) == {
        ("a-rtx-4090", "a-rtx-3090"): (2, True),
        ("b-rtx-4090", "b-rtx-3090"): (1.02, False),
    }
    assert [f.key for f in edition.findings if f.metric == DECODE] == ["ahead", "not_separated"]
    held = {(control.name, control.group): control.value for control in edition.held_equal}
    assert (held["engine_version", None], held["model_sha256", "b"]) == ("0.24.0", digest("b"))
    mkdocs(site)
    assert "only-here" not in text_of(site, VERSUS)


def test_the_baseline_stays_when_its_first_run_goes(bench, home):
    first = speed_run(home, 50)
    speed_run(home, 100, on=setup(gpu=FASTER))
    approve(bench)
    exclude(home, first)
    speed_run(home, 25)
    approve(bench, "--reason", "Measured again.")
    assert ratios(published(home, VERSUS)) == {
        ("qwen3-8b-rtx-4090", "qwen3-8b-rtx-3090"): (4, True)
    }
    assert set(states(bench).values()) == {"published"}


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"sha256": "f" * 64}, f"model_sha256 differs: {digest('qwen3:8b')} and {'f' * 64}"),
        ({"version": "0.25.0"}, "engine_version differs: 0.24.0 and 0.25.0"),
        ({"labels": {"fan": "max"}}, "label.fan differs: (none) and max"),
        ({"imported_from": "llama-bench"}, "measured_by differs: bench and llama-bench"),
    ],
)
def test_a_second_difference_is_a_named_near_miss_and_can_never_be_approved(
    bench, home, other, named
):
    runs = [speed_run(home), speed_run(home, on=setup(gpu=FASTER, **other))]
    assert not any("-vs-" in page for page in pages(bench))
    assert named in bench("pages").stdout
    note(home, "forced", runs=runs, varies="gpu")
    assert named in approve(bench, "forced", "--unverified", status=1).stderr


def test_an_unknown_hash_takes_unverified_and_the_page_says_so(bench, site):
    speed_run(site)
    speed_run(site, on=setup(gpu=FASTER, sha256=None))
    assert "--unverified" in approve(bench, status=1).stderr
    assert not site.published.exists()
    approve(bench, "--unverified")
    mkdocs(site)
    assert "not verified" in text_of(site, VERSUS).lower()
    assert "not verified" not in text_of(site, PAGE).lower()


def test_an_engine_upgraded_on_one_card_waits_for_the_other(bench, home):
    speed_run(home, 50)
    speed_run(home, 100, on=setup(gpu=FASTER))
    approve(bench)
    speed_run(home, 60, on=setup(version="0.25.0"))
    assert states(bench)[VERSUS] == "published"
    assert near_misses(bench) == ["engine_version differs: 0.25.0 and 0.24.0"]
    speed_run(home, 180, on=setup(gpu=FASTER, version="0.25.0"))
    approve(bench)
    edition = published(home, VERSUS)
    assert [*values(edition).values()] == [60, 180]
    assert [[*values(earlier).values()] for earlier in edition.history] == [[50], [100]]
    assert (near_misses(bench), set(states(bench).values())) == ([], {"published"})


def test_settings_are_paired_like_with_like(bench, home):
    for gpu, speeds in (("RTX 3090", {"on": 60, "off": 50}), (FASTER, {"off": 100, "on": 180})):
        for attention, speed in speeds.items():
            speed_run(home, speed, on=setup(gpu=gpu, settings={"fa": attention, "kv": None}))
    approve(bench)
    edition = published(home, VERSUS)
    groups = {series.key: series.group for series in edition.series}
    assert {groups[series]: ratio for (series, _), (ratio, _) in ratios(edition).items()} == {
        "qwen3:8b (fa=on)": 3,
        "qwen3:8b (fa=off)": 2,
    }
    assert [c.value for c in edition.held_equal if c.name == "setting.kv"] == [None]
    assert near_misses(bench) == []


def test_traces_and_throttling_come_from_the_cards_used_and_name_no_device(bench, home):
    start = datetime(2026, 8, 1, tzinfo=UTC)
    readings = [
        Reading(at=start + timedelta(seconds=second), device=device, watts=watts, **more)
        for second in range(4)
        for device, watts, more in (
            ("wall", 400, {}),
            ("GPU-idle", 20, {"throttle": ["thermal"]}),
            ("GPU-0", 300, {"throttle": ["power_cap"] * (second == 0), "temperature_c": 70}),
            ("GPU-0", None, {"pcie_generation": 4, "pcie_width": 16}),
        )
    ]
    speed_run(home, entries=readings)
    speed_run(home, on=setup(gpu=FASTER))
    approve(bench)
    edition = published(home, VERSUS)
    assert {trace.quantity: trace.points[-1] for trace in edition.traces} == {
        "wall_watts": (3, 400),
        "gpu_watts": (3, 300),
        "temperature_c": (3, 70),
    }
    assert [series.throttled for series in edition.series] == [{"power_cap": 0.25}, None]
    assert edition.series[0].setup.hardware.cards[0].pcie_link == "4.0 x16"
    assert "GPU-" not in public_text(home)


@pytest.mark.parametrize(
    ("varies", "sides", "labels"),
    [
        (
            "Quantization",
            [{"model": "m-Q8_0", "quantisation": "Q8_0"}, {"model": "m-Q4_K_M"}],
            ["Q8_0", "Q4_K_M"],
        ),
        ("engine", [{}, {"version": "0.25.0"}], ["ollama 0.24.0", "ollama 0.25.0"]),
        (
            "flash-attn",
            [{"settings": {"flash_attn": state}} for state in ("off", "on")],
            ["flash_attn=off", "flash_attn=on"],
        ),
        ("Chunk", [{"labels": {"Chunk": n}} for n in "48"], ["Chunk=4", "Chunk=8"]),
    ],
)
def test_a_note_compares_another_variable(bench, home, varies, sides, labels):
    runs = [speed_run(home, 50 * n, on=setup(**side)) for n, side in enumerate(sides, start=1)]
    note(home, "mine", runs=runs, varies=varies)
    approve(bench, "mine")
    edition = published(home, "mine")
    assert (edition.kind, [series.label for series in edition.series]) == ("comparison", labels)
    assert [*ratios(edition).values()] == [(2, True)]
    assert states(bench)["mine"] == "published"


def test_a_note_compares_three_cards_on_two_models_against_its_first_run(bench, home):
    runs = [
        speed_run(home, speed, on=setup(model, gpu=gpu))
        for model, gpu, speed in (
            ("a", "X1", 10), ("a", "X2", 20), ("a", "X3", 30), ("b", "X3", 50), ("b", "X1", 10),
        )
    ]  # fmt: skip
    note(home, "all-cards", runs=runs, varies="gpu")
    approve(bench, "all-cards")
    assert {pair: ratio for pair, (ratio, _) in ratios(published(home, "all-cards")).items()} == {
        ("a-x2", "a-x1"): 2,
        ("a-x3", "a-x1"): 3,
        ("b-x3", "b-x1"): 5,
    }


def test_a_variable_that_does_not_vary_is_refused(bench, home):
    runs = [speed_run(home), speed_run(home, on=setup("b"))]
    note(home, "mine", runs=runs, varies="gpu")
    assert "model_sha256 differs" in approve(bench, "mine", status=1).stderr
    note(home, "mine", runs=[runs[0], speed_run(home)], varies="gpu")
    assert "gpu does not vary" in approve(bench, "mine", status=1).stderr


def imported(home, metric, mean, **changes):
    recipe = Recipe(
        suite="speed", scorer="speed", sha256="0", cases=[Case(id="512")], metrics=SPEED_METRICS
    )
    samples = [{"case": "512", "summary": Summary(metric=metric, mean=mean, deviation=1, count=5)}]
    return write_run(home, recipe, samples, setup(imported_from="llama-bench", **changes))


def test_imported_runs_have_their_own_page_and_add_up(bench, home):
    speed_run(home)
    imported(home, DECODE, 40)
    imported(home, "prefill_tokens_per_s", 900)
    approve(bench)
    assert [f.value for f in published(home, f"{PAGE}-imported").figures] == [900, 40]
    assert len(published(home).series) == 1


def test_imported_repeats_of_a_test_wait_for_a_label(bench, home):
    twins = [imported(home, DECODE, 180), imported(home, DECODE, 944)]
    listing = bench("pages").stdout
    assert pages(bench) == {} and all(word in listing for word in (*twins, "--label"))
    exclude(home, twins[1])
    imported(home, DECODE, 944, labels={"build": "rocwmma"})
    approve(bench)
    assert [*values(published(home, f"{PAGE}-imported"), case="512").values()] == [944, 180]
