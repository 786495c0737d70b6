"""Corrections and withdrawals survive merges, reverts and resets."""

import shutil

import pytest

from bench.files import Home
from bench.site.charts.store import store_charts
from tests.support.clones import Clones, commit, copy_runs, pull, take_side
from tests.support.publishing import PAGE, approve, note, published, states, values, write
from tests.support.runs import setup, speed_run
from tests.support.sites import build, git, mkdocs, text_of

WHY = "The card was overclocked."
VERSUS = f"{PAGE}-vs-rtx-4090"


def measure(home, speed, **options):
    return speed_run(home, speed, lengths=[1000], **options)


@pytest.fixture
def clones(bench, site, tmp_path):
    """`site` is the desktop, which has published and pushed 68."""
    measure(site, 68)
    approve(bench)
    return Clones(site, tmp_path, bench)


def correct(clones, home, speed=50):
    measure(home, speed)
    clones.approve(home, PAGE, "--reason", WHY)


def test_approvals_of_different_things_merge_and_deploy(clones, site, monkeypatch):
    monkeypatch.setattr("bench.publish.approval.saving.store_charts", store_charts)
    measure(site, 30, on=setup("gemma3:4b", gpu="X1"))
    clones.approve(site, "--all")
    git(site.root, "push")
    laptop = clones.clone("laptop")
    correct(clones, site)
    git(site.root, "push")
    write(laptop.root / "site_src/about.md", "# About\n\nA lab in a cupboard.")
    measure(laptop, 90, on=setup("phi4:14b", gpu="X2"))
    clones.approve(laptop, "--all")
    pull(laptop)

    git(laptop.root, "config", "user.name", "Owner")
    git(laptop.root, "config", "user.email", "owner@example.org")
    mkdocs(laptop, "gh-deploy", "--strict")
    deployed = git(clones.remote, "show", f"gh-pages:{PAGE}/index.html")
    assert WHY in deployed and "50.0" in deployed
    assert "cupboard" in git(clones.remote, "show", "gh-pages:about/index.html")


def test_taking_one_side_whole_is_refused_until_it_is_mended(clones, site):
    laptop = clones.clone("laptop", runs_of=site)
    correct(clones, site)
    git(site.root, "push")
    note(laptop, PAGE, "A quick card.")
    clones.approve(laptop, PAGE)
    pull(laptop, ok=False)
    take_side(laptop)

    assert f'"{WHY}"' in build(laptop)
    assert (
        "bench mend"
        in clones.run(laptop, "approve", PAGE, "--yes", "--reason", "x", status=1).stderr
    )
    assert clones.run(laptop, "mend", "--json").data == {"mended": [PAGE]}
    assert build(laptop) is None
    assert values(published(laptop)) == {"qwen3-8b": 50} and WHY in text_of(laptop, "corrections")


@pytest.mark.parametrize("notice", ["correction", "withdrawal"])
def test_a_revert_is_refused_also_in_a_fresh_clone(clones, site, notice):
    if notice == "correction":
        correct(clones, site)
    else:
        clones.run(site, "withdraw", PAGE, "--reason", WHY)
        commit(site)
    git(site.root, "revert", "--no-edit", "HEAD")
    git(site.root, "push")
    fresh = clones.clone("ci")
    for home in (site, fresh):
        refusal = build(home)
        assert f"{PAGE}: It has lost its {notice}" in refusal and "bench mend" in refusal
    clones.run(fresh, "mend")
    assert build(fresh) is None
    assert WHY in text_of(fresh, PAGE)


def test_this_machine_remembers_what_was_never_committed(bench, clones, site):
    measure(site, 50)
    approve(bench, "--reason", WHY)
    git(site.root, "restore", ".")
    assert WHY in build(site)
    bench("mend")
    assert states(bench) == {PAGE: "published"} and values(published(site)) == {"qwen3-8b": 50}
    assert "No correction" in bench("mend").stdout


def test_a_clone_that_has_fetched_a_correction_does_not_deploy_over_it(clones, site):
    laptop = clones.clone("laptop")
    correct(clones, site)
    git(site.root, "push")
    git(laptop.root, "fetch")
    assert "Pull if there is one" in build(laptop)


def test_a_correction_that_was_deployed_but_never_pushed_is_not_deployed_over(clones, site):
    laptop = clones.clone("laptop")
    correct(clones, site)
    assert build(site) is None
    for words in (["init", "-b", "gh-pages"], ["add", "-A"], ["commit", "-m", "Deploy"]):
        git(site.root / "site", *words)
    git(site.root / "site", "push", clones.remote, "gh-pages")
    pull(laptop)
    assert f"{PAGE}: On the branch gh-pages" in build(laptop)


def test_a_page_that_was_deleted_with_its_receipt_comes_back(bench, clones, site):
    correct(clones, site)
    shutil.rmtree(site.results / "corrected")
    for folder in (site.published, site.published / "receipts"):
        (folder / f"{PAGE}.json").unlink()
    assert WHY in build(site)
    bench("mend")
    assert values(published(site)) == {"qwen3-8b": 50}


def test_an_edition_that_was_edited_by_hand_is_no_witness(bench, clones, site):
    correct(clones, site)
    path = site.published / f"{PAGE}.json"
    [correction] = published(site).corrections
    write(path, path.read_text("utf-8").replace(correction.id, "abc"))
    commit(site)
    git(site.root, "revert", "--no-edit", "HEAD")
    assert bench("mend", "--json").data == {"mended": []}


def test_a_new_page_from_another_clone_cannot_keep_the_old_figure(clones, site):
    laptop = clones.clone("laptop", runs_of=site)
    correct(clones, site)
    git(site.root, "push")
    measure(laptop, 120, on=setup(gpu="RTX 4090"))
    clones.approve(laptop, "--all")
    pull(laptop)
    assert f"{VERSUS}: It shows a figure that was corrected" in build(laptop)
    copy_runs(site, laptop)
    clones.approve(laptop, VERSUS, "--reason", WHY)
    assert build(laptop) is None


def test_two_clones_that_correct_one_page_keep_both_corrections(clones, site):
    other = setup("gemma3:4b")
    measure(site, 30, on=other)
    clones.approve(site, PAGE)
    git(site.root, "push")
    laptop = clones.clone("laptop", runs_of=site)
    correct(clones, site)
    git(site.root, "push")
    measure(laptop, 20, on=other)
    clones.approve(laptop, PAGE, "--reason", "A fan was off.")
    pull(laptop, ok=False)
    take_side(laptop)

    clones.run(laptop, "mend")
    assert {c.reason for c in published(laptop).corrections} == {WHY, "A fan was off."}
    assert "It shows a figure that was corrected" in build(laptop)
    copy_runs(site, laptop)
    clones.approve(laptop, PAGE, "--reason", "Both corrections hold.")
    assert values(published(laptop)) == {"qwen3-8b": 50, "gemma3-4b": 20}
    assert build(laptop) is None


def shallow_clone(clones, name="shallow"):
    git(clones.folder, "clone", "--depth", "1", clones.remote.as_uri(), name)
    return Home(clones.folder / name)


def test_a_shallow_clone_fetches_the_history_and_finds_a_revert(clones, site):
    correct(clones, site)
    git(site.root, "push")
    assert build(shallow_clone(clones, "before")) is None
    git(site.root, "revert", "--no-edit", "HEAD")
    git(site.root, "push")
    assert f"{PAGE}: It has lost its correction" in build(shallow_clone(clones, "after"))
    assert clones.run(shallow_clone(clones, "mending"), "mend", "--json").data["mended"]


def test_a_shallow_clone_that_cannot_fetch_the_history_is_refused(clones):
    shallow = shallow_clone(clones)
    shutil.rmtree(clones.remote)
    assert "This clone is shallow" in build(shallow)
    assert not (shallow.root / "site").exists()


@pytest.mark.parametrize("lost", ["HEAD~1", f"HEAD~1:results/published/{PAGE}.json"])
def test_a_damaged_history_is_not_taken_for_one_without_corrections(clones, site, lost):
    correct(clones, site)
    git(site.root, "revert", "--no-edit", "HEAD")
    shutil.rmtree(site.results / "corrected")
    name = git(site.root, "rev-parse", lost).strip()
    (site.root / ".git/objects" / name[:2] / name[2:]).unlink()
    assert "git cannot read all of the history" in build(site)


def test_a_correction_records_the_old_ratio_and_the_old_conclusion(bench, home):
    measure(home, 90)
    measure(home, 60, on=setup(gpu="RTX 4090"))
    approve(bench)
    measure(home, 100, on=setup(gpu="RTX 4090"))
    shown = approve(bench, "--reason", "It ran on the CPU.").stdout
    [correction] = published(home, VERSUS).corrections
    [ratio], [finding] = correction.ratios, correction.findings
    assert (round(ratio.old, 2), round(ratio.new, 2), ratio.minor) == (0.67, 1.11, False)
    assert (finding.old.label, finding.new.label) == ("RTX 3090", "RTX 4090")
    assert "RTX 3090 is ahead -> RTX 4090 is ahead" in shown and "0.67" in shown


def test_a_page_renamed_in_one_clone_and_corrected_in_another_is_mended(
    clones, bench, site, monkeypatch
):
    laptop = clones.clone("laptop")
    correct(clones, site)
    git(site.root, "push")
    monkeypatch.chdir(laptop.root)
    bench("rename", PAGE, "my-card")
    commit(laptop)
    pull(laptop, ok=False)
    git(laptop.root, "checkout", "--theirs", f"results/published/receipts/{PAGE}.json")
    commit(laptop)
    assert "bench mend" in build(laptop)

    bench("mend")
    assert build(laptop) is None
    mended = published(laptop, "my-card")
    assert values(mended) == {"qwen3-8b": 50}
    assert [correction.reason for correction in mended.corrections] == [WHY]
