from bench.publish.plan.lookup import pages_for
from bench.records import Hardware, Job, Sampling
from bench.store.database import open_database
from tests.support.publishing import DECODE, PAGE, approve, note, pages, published, states, values
from tests.support.runs import setup, speed_run


def sweep(home, rates, names, models=("qwen3:8b",), **changes):
    """`rates` maps each tuple of the settings' values to a decode rate."""
    command, runs = Job().id, []
    for part, (chosen, rate) in enumerate(rates.items()):
        settings = dict(zip(names, chosen, strict=True))
        job = Job(id=command, part=part, swept=names, settings=settings)
        for model in models:
            on = setup(model, settings=settings, **changes)
            runs.append(speed_run(home, rate, on=on, job=job))
    return runs


def test_a_sweep_is_one_comparison_along_its_values(bench, home):
    sweep(home, {("512",): 40, ("64",): 20, ("2048",): 60}, ["batch"], models=("a", "b"))
    approve(bench)
    edition = published(home, f"{PAGE}-batch")
    assert (edition.kind, edition.varies, edition.swept) == (
        "comparison",
        "batch",
        ["setting.batch"],
    )
    assert [(s.group, s.differs["setting.batch"]) for s in edition.series] == [
        (model, value) for model in "ab" for value in ("512", "64", "2048")
    ]
    assert [f.series for f in edition.findings if f.key == "ahead"] == [
        "a-batch-2048",
        "b-batch-2048",
    ]
    assert set(states(bench).values()) == {"published"}


def test_the_same_sweep_again_is_a_rerun_and_on_a_new_engine_a_new_page(bench, home):
    rates = {("64",): 20, ("512",): 40}
    sweep(home, rates, ["batch"])
    sweep(home, rates, ["batch"])
    assert [*pages(bench)] == [f"{PAGE}-batch"]
    approve(bench)
    sweep(home, rates, ["batch"], version="0.25.0")
    assert (states(bench)[f"{PAGE}-batch"], states(bench)[f"{PAGE}-batch-2"]) == (
        "published",
        "draft",
    )


def test_a_planned_repeat_of_a_sweep_is_expected_on_its_page(home):
    first, again, planned = Job().id, Job().id, []
    for part, batch in enumerate(("64", "512")):
        asked = {"batch": batch}
        job = Job(id=first, part=part, swept=["batch"], settings=asked)
        run = speed_run(home, on=setup(settings=asked | {"threads": "auto"}), job=job)
        with open_database(home) as db:
            recipe = db.run(run).recipe
        planned.append((setup(settings=asked), recipe, job.model_copy(update={"id": again})))
    assert pages_for(home, planned) == [[f"{PAGE}-batch"]] * 2


def test_two_swept_settings_make_a_grid_with_no_winner_across_both(bench, home):
    rates = {("64", "4"): 10, ("64", "8"): 20, ("512", "4"): 30, ("512", "8"): 40}
    runs = sweep(home, rates, ["batch", "threads"])
    note(home, "chosen", "{{ grid }}", runs=runs)
    approve(bench)
    for page in (f"{PAGE}-batch-threads", "chosen"):
        edition = published(home, page)
        assert edition.swept == ["setting.batch", "setting.threads"]
        assert [*values(edition).values()] == [10, 20, 30, 40]
        assert {finding.key for finding in edition.findings} == {"unlike"}
        assert [r.ratio for r in edition.ratios if (r.metric, r.case) == (DECODE, "1000")] == [2, 3]


def test_a_sweep_of_layers_may_leave_the_gpu(bench, home):
    cpu = Hardware(origin="measured", cpu="AMD Ryzen 9 7950X", placement="cpu")
    command = Job().id
    for part, (layers, more) in enumerate((("0", {"hardware": cpu}), ("16", {}), ("99", {}))):
        settings = {"gpu_layers": layers}
        job = Job(id=command, part=part, swept=["gpu_layers"], settings=settings)
        speed_run(home, 10 * (part + 1), on=setup(settings=settings, **more), job=job)
    approve(bench, f"{PAGE}-gpu-layers")
    assert published(home, f"{PAGE}-gpu-layers").findings[0].key == "ahead"


def test_a_sweep_of_thinking_is_one_page(bench, home):
    command = Job().id
    for part, (typed, think) in enumerate((("off", False), ("low", "low"))):
        job = Job(id=command, part=part, swept=["think"], think=typed)
        speed_run(home, on=setup(sampling=Sampling(think=think)), job=job)
    assert [*pages(bench)] == [f"{PAGE}-think"]
    approve(bench)
    edition = published(home, f"{PAGE}-think")
    assert [series.label for series in edition.series] == ["think=off", "think=low"]
    assert edition.series[1].command == "bench run speed --model qwen3:8b --think low"


def test_a_sweep_leaves_the_ranking_of_the_test_page_alone(bench, home):
    speed_run(home, 41, on=setup("a"))
    speed_run(home, 90, on=setup("b"))
    approve(bench)
    sweep(home, {("64",): 20}, ["batch"], models=("a",))
    assert "batch does not vary" in approve(bench, status=1).stderr
    assert states(bench) == {PAGE: "published", f"{PAGE}-batch": "draft"}


def test_across_cards_a_swept_value_is_paired_with_the_same_value_only(bench, home):
    sweep(home, {("64",): 20, ("512",): 40}, ["batch"])
    speed_run(home, on=setup(gpu="RTX 4090"))
    assert f"{PAGE}-vs-rtx-4090" not in pages(bench)
    sweep(home, {("64",): 30, ("128",): 50}, ["batch"], gpu="RTX 4090")
    assert len(pages(bench)[f"{PAGE}-vs-rtx-4090"]["rows"]) == 2
