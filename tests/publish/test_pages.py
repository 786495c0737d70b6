from datetime import date

from bench.catalog.labels import speed_case
from bench.publish.plan.lookup import pages_for
from bench.records import Hardware, Job, Recipe, Sampling, TypedWatts, digest
from bench.store.reviews import append_reviews
from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    exclude,
    note,
    pages,
    published,
    states,
    values,
    write,
)
from tests.support.runs import SPEED_METRICS, scored_run, setup, speed_run, write_run


def test_an_empty_folder_says_what_to_do_and_stays_empty(bench, home):
    assert "bench run speed" in bench("pages").stdout
    assert "Nothing to approve" in approve(bench).stdout
    assert list(home.root.iterdir()) == []


def test_models_on_one_card_share_a_page_best_first(bench, home):
    speed_run(home, 41, rig="one")
    speed_run(home, 90, on=setup("gemma3:4b"), rig="two")
    assert states(bench) == {PAGE: "draft"}
    approve(bench)
    edition = published(home)
    assert [series.label for series in edition.series] == ["gemma3:4b", "qwen3:8b"]
    assert values(edition) == {"gemma3-4b": 90, "qwen3-8b": 41}
    assert [(f.key, f.metric, f.case, f.series) for f in edition.findings] == [
        ("ahead", DECODE, "1000", "gemma3-4b"),
        ("not_separated", "prefill_tokens_per_s", "1000", "gemma3-4b"),
    ]
    assert states(bench) == {PAGE: "published"}


def test_prefill_is_judged_on_the_shortest_prompt_that_is_steady(bench, home):
    speed_run(home, lengths=[128, 512, 2048])
    approve(bench)
    assert [finding.case for finding in published(home).findings] == ["128", "512"]


def test_a_gap_under_five_percent_is_not_separated(bench, home):
    speed_run(home, 100)
    speed_run(home, 104, on=setup("gemma3:4b"))
    approve(bench)
    assert published(home).findings[0].key == "not_separated"


def test_an_incomplete_or_excluded_run_reaches_no_page(bench, home):
    speed_run(home, 41)
    speed_run(home, 5, complete=False)
    exclude(home, speed_run(home, 7))
    speed_run(home, 9, on=setup(gpu="RTX 4090"), complete=False)
    approve(bench)
    assert states(bench) == {PAGE: "published"}
    assert values(published(home)) == {"qwen3-8b": 41}


def test_each_case_comes_from_the_newest_run_that_has_it(bench, home):
    speed_run(home, 10)
    older = speed_run(home, 41)
    newer = speed_run(home, 68, lengths=[1000])
    approve(bench)
    edition = published(home)
    assert (values(edition), values(edition, case="8000")) == ({"qwen3-8b": 68}, {"qwen3-8b": 41})
    assert edition.series[0].runs == [newer, older]


def test_a_length_that_did_not_fit_is_a_gap_and_no_figure(bench, home):
    cases = [speed_case("1000"), speed_case("168000")]
    recipe = Recipe(suite="speed", scorer="speed", sha256="0", cases=cases, metrics=SPEED_METRICS)
    samples = [
        {"case": "1000", "values": {DECODE: 50}},
        {"case": "168000", "status": "out_of_memory", "detail": "cudaMalloc failed on poyraz"},
    ]
    write_run(home, recipe, samples, setup())
    approve(bench)
    edition = published(home)
    assert [(gap.case, gap.status) for gap in edition.gaps] == [("168000", "out_of_memory")]
    assert [case.tokens for case in edition.cases] == [1000, 168000]
    assert "cudaMalloc" not in edition.model_dump_json()


def test_a_newer_engine_is_an_update_with_history_and_needs_no_reason(bench, home):
    speed_run(home, 41)
    approve(bench)
    speed_run(home, 68, on=setup(version="0.25.0"))
    assert "move to the history (engine_version)" in approve(bench).stdout
    edition = published(home)
    [earlier] = edition.history
    assert (values(edition), values(earlier)) == ({"qwen3-8b": 68}, {"qwen3-8b": 41})
    assert earlier.series.setup.engine_version == "0.24.0"
    assert earlier.replaced_on == date(2026, 8, 14)
    assert edition.corrections == []


def test_settings_and_labels_that_differ_on_purpose_are_rows_of_their_own(bench, home):
    speed_run(home, 41, on=setup(settings={"flash_attn": "off"}))
    approve(bench)
    speed_run(home, 50, on=setup(settings={"flash_attn": "on"}))
    speed_run(home, 60, on=setup(settings={"flash_attn": "on"}, labels={"fan": "max"}))
    speed_run(home, 45, on=setup(version="0.25.0", settings={"flash_attn": "off"}))
    approve(bench)
    edition = published(home)
    assert [(series.key, series.label) for series in edition.series] == [
        ("qwen3-8b-fan-max-flash-attn-on", "qwen3:8b (fan=max, flash_attn=on)"),
        ("qwen3-8b-flash-attn-on", "qwen3:8b (flash_attn=on)"),
        ("qwen3-8b", "qwen3:8b (flash_attn=off)"),
    ]
    assert [values(earlier) for earlier in edition.history] == [{"qwen3-8b": 41}]


def test_an_edited_suite_or_other_sampling_gets_a_page_of_its_own(bench, home):
    scored_run(home, [1, 1])
    scored_run(home, [1, 1, 1])
    scored_run(home, [1, 1], on=setup("b", sampling=Sampling(), sampling_policy="recommended"))
    assert {name: page["rows"] for name, page in pages(bench).items()} == {
        "hardbench-rtx-3090": ["qwen3:8b"],
        "hardbench-rtx-3090-2": ["qwen3:8b"],
        "hardbench-rtx-3090-recommended": ["b"],
    }


def test_a_published_page_keeps_its_name_when_an_older_run_arrives(bench, home):
    scored_run(home, [1, 1])
    approve(bench)
    scored_run(home, [1, 1, 1], at=published(home, "hardbench-rtx-3090").approval.at.replace(2020))
    assert states(bench) == {"hardbench-rtx-3090": "published", "hardbench-rtx-3090-2": "draft"}


def test_a_note_does_not_pass_to_another_page_when_its_runs_are_excluded(bench, home):
    first = scored_run(home, [1, 1])
    second = scored_run(home, [1, 1, 1])
    note(home, "hardbench-rtx-3090", "About the first.")
    exclude(home, first)
    assert pages(bench)["hardbench-rtx-3090-2"]["runs"] == [second]


def test_page_names_fold_turkish_letters_and_hold_no_private_name(bench, home):
    write(home.root / "bench.toml", '[private]\nnames = ["poyraz"]')
    cpu = Hardware(origin="declared", cpu="Poyraz İşlemcisi 9", placement="cpu")
    speed_run(home, on=setup(hardware=cpu))
    speed_run(home, on=setup(hardware=Hardware()))
    assert [*pages(bench)] == ["speed-host-islemcisi-9-cpu", "speed-unknown-hardware"]


def test_watts_typed_in_later_join_the_page_without_a_reason(bench, home):
    run = speed_run(home)
    approve(bench)
    append_reviews(home, run, [TypedWatts(load=(410, 430))])
    approve(bench)
    assert values(published(home), "wall_watts", None) == {"qwen3-8b": 420}


def test_the_command_that_reproduces_a_row_names_no_folder_or_engine(bench, home):
    path = "/mnt/tank/models/Qwen3-8B-Q4_K_M.gguf"
    settings = {"fa": "on", "draft_model": "/mnt/tank/models/small.gguf"}
    job = Job(models=[path], engine="http://10.0.0.5", lengths=[1000], settings=settings)
    speed_run(home, lengths=[1000], job=job, job_model=path)
    approve(bench)
    assert published(home).series[0].command == (
        "bench run speed --model Qwen3-8B-Q4_K_M.gguf --lengths 1000 --set fa=on "
        "--set draft_model=small.gguf"
    )


def test_a_run_that_is_not_made_yet_is_told_its_pages(home):
    speed_run(home)
    recipe = Recipe(suite="speed", scorer="speed", sha256=digest("speed"))
    card = "NVIDIA GeForce RTX 4090"
    planned = [(setup(gpu=card), recipe, None), (setup("b", gpu=card), recipe, None)]
    for batch in ("64", "512"):
        job = Job(id="one", swept=["batch"], settings={"batch": batch})
        planned.append((setup("c", settings=job.settings), recipe, job))
    assert pages_for(home, planned) == [
        [f"{PAGE}-vs-rtx-4090", "speed-rtx-4090"],
        ["speed-rtx-4090"],
        [f"{PAGE}-batch"],
        [f"{PAGE}-batch"],
    ]


def test_the_list_follows_every_kind_of_change_despite_its_cache(bench, home):
    run = speed_run(home)
    for change in (
        lambda: note(home, PAGE, "Measured with Selin."),
        lambda: write(home.root / "bench.toml", '[private]\nnames = ["selin"]'),
        lambda: append_reviews(home, run, [TypedWatts(load=(1, 2))]),
        lambda: speed_run(home, 70),
    ):
        approve(bench)
        assert states(bench) == {PAGE: "published"}
        change()
        assert states(bench) == {PAGE: "changed"}
    write(home.results / "pages.json", "{")
    assert states(bench) == {PAGE: "changed"}


def test_the_list_names_the_same_blockers_as_the_drafts(bench, home):
    scored_run(home, [1, 0, [0.5, 0]])
    scored_run(home, [1, 1, 0], on=setup(gpu="X1", sha256=None))
    for gates in ({"unreviewed", "unverified"}, {"unreviewed", "unverified", "private"}):
        listed = {name: page["blockers"] for name, page in pages(bench).items()}
        assert {blocker["gate"] for found in listed.values() for blocker in found} == gates
        assert listed == {name: bench("pages", name, "--json").data["blockers"] for name in listed}
        speed_run(home, on=setup(labels={"with": "10.3.0.26"}))


def test_a_speed_run_of_over_200_lengths_keeps_its_figures(bench, home):
    speed_run(home, 41, lengths=range(800, 1001))
    approve(bench)
    assert values(published(home)) == {"qwen3-8b": 41}
