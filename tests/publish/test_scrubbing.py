import pytest

from bench import edition
from bench.config import Config
from bench.publish.published import read_published
from bench.publish.scrubbing import QUOTE_CHARACTERS, PageScrubber, Secrets
from bench.records import EngineInfo, ModelFile, ModelInfo
from tests.support.publishing import (
    PAGE,
    approve,
    note,
    public_text,
    published,
    states,
    values,
    verdict,
    write,
)
from tests.support.runs import scored_run, setup, speed_run
from tests.support.sites import mkdocs


def private(home, **lists):
    lines = [f"{key} = {list(items)}" for key, items in lists.items()]
    write(home.root / "bench.toml", "\n".join(["[private]", *lines]))


def test_a_name_planted_in_every_text_reaches_no_published_file(bench, home):
    model = ModelInfo(
        name="KULE7-tuned",
        files=[ModelFile(name="kule7.gguf")],
        quantisation="kule7",
        source="http://kule7:8080/m.gguf",
    )
    marked = setup().model_copy(
        update={
            "model": model,
            "engine": EngineInfo(name="ollama", version="1-kule7", backend="kule7"),
            "settings": {"kule7": "at kule7"},
            "labels": {"where": "Kule7'de"},
            "not_applied": ["kule7"],
        }
    )
    speed_run(home, 41, on=marked, private_names=["kule7"])
    verdict(home, scored_run(home, [0], on=marked), "1", 0, "Seen on kule7.")
    note(home, PAGE, "ssh me@kule7 and 192.168.1.20", title="Kule7 again")
    shown = approve(bench, "--by", "kule7").stdout
    assert "192.168.1.20 -> [" in shown and "KULE7 -> [host]" in shown
    speed_run(home, 68, on=marked)
    approve(bench, "--reason", "kule7 was cold.")
    bench("withdraw", "hardbench-rtx-3090", "--reason", "kule7 broke.")
    assert published(home).corrections[0].reason == "[host] was cold."
    assert "kule7" not in public_text(home).lower() and "192.168" not in public_text(home)


def test_a_field_added_later_is_scrubbed_without_being_listed():
    class Later(edition.Public):
        deep: dict[str, list[tuple[int, str]]]

    scrubber = PageScrubber(Secrets(Config.model_validate({"private": {"names": ["kule7"]}}), []))
    assert scrubber.model(Later(deep={"kule7": [(1, "on kule7")]})).deep == {
        "[host]": [(1, "on [host]")]
    }


@pytest.mark.parametrize("shift", range(0, 30, 3))
def test_cutting_an_answer_leaves_no_part_of_an_address(shift):
    answer = "word " * 200 + "see depo.example.internal now " + "x" * (QUOTE_CHARACTERS - shift)
    quote = PageScrubber(Secrets(Config(), [])).ending(answer)
    scrubbed = PageScrubber(Secrets(Config(), [])).text(quote)
    assert "nal" not in scrubbed and "depo" not in scrubbed


def test_rows_that_differ_only_in_a_private_name_stay_two_rows(bench, home):
    private(home, names=["lodos", "karayel"])
    speed_run(home, 41, on=setup(labels={"on": "lodos"}))
    speed_run(home, 68, on=setup(labels={"on": "karayel"}))
    approve(bench)
    assert len({series.label for series in published(home).series}) == 2
    assert sorted(values(published(home)).values()) == [41, 68]


def test_a_name_declared_later_leaves_the_page_and_its_corrections(bench, home):
    for speed in (41, 68):
        speed_run(home, speed, on=setup("lodos-7b"))
        approve(bench, "--reason", "It was cold on lodos.")
    private(home, names=["lodos"])
    approve(bench)
    assert "lodos" not in public_text(home)
    assert (len(published(home).corrections), states(bench)) == (1, {PAGE: "published"})


def test_hosts_named_like_our_own_words_do_no_damage(bench, site):
    names = ["llama", "root", "sampling", "homelab"]
    for gpu, rig in (("RTX 3090", "gpu"), ("RTX 4090", "ollama")):
        speed_run(site, on=setup("llama3:8b", gpu=gpu), rig=rig, private_names=names)
    approve(bench)
    assert "[host]" not in public_text(site) and "[user]" not in public_text(site)
    mkdocs(site)


def test_an_undecided_value_stops_approval_until_the_owner_decides(bench, site):
    speed_run(site)
    note(site, PAGE, "We moved to 10.3.0.26 last week.")
    assert 'allow = ["10.3.0.26"]' in approve(bench, status=1).stderr
    private(site, allow=["10.3.0.26", "10.9.9.9"])
    approve(bench)
    assert read_published(site).allowed == {"10.3.0.26"}
    (site.root / "bench.toml").unlink()
    mkdocs(site)


def test_an_allowed_value_leaves_the_index_with_the_last_page_that_held_it(bench, home):
    speed_run(home)
    private(home, allow=["10.3.0.26"])
    note(home, PAGE, "We moved to 10.3.0.26 last week.")
    approve(bench)
    speed_run(home, on=setup("b", gpu="X1"))
    approve(bench)
    assert read_published(home).allowed == {"10.3.0.26"}
    note(home, PAGE, "We moved.")
    approve(bench)
    assert "10.3.0.26" not in public_text(home)


@pytest.mark.parametrize(
    "typed",
    [
        "/mnt/tank/models/x.gguf",
        "/mnt/tank/Ada's models/x.gguf",
        "~/tank/x.gguf",
        "D:\\tank\\my models\\x.gguf",
        "from /mnt/tank/x.gguf, twice",
    ],
)
def test_a_path_in_a_label_loses_its_folders(bench, home, typed):
    runs = [speed_run(home, on=setup(labels={"draft": value})) for value in (typed, "none")]
    note(home, "drafts", runs=f"[{', '.join(runs)}]")
    assert "-> x.gguf" in approve(bench).stdout
    assert "x.gguf" in public_text(home) and "tank" not in public_text(home)
    assert set(states(bench).values()) == {"published"}


@pytest.mark.parametrize(
    "typed", ["q8/q4/f16", "https://example.org/a/b", "/no_think", "a / b / c"]
)
def test_a_label_that_is_no_path_stays(bench, home, typed):
    speed_run(home, on=setup(labels={"kind": typed}))
    approve(bench)
    assert published(home).series[0].setup.labels == {"kind": typed}
