"""A site of format 1 had one index, and took its settings and templates without approval."""

import shutil
import tarfile
from pathlib import Path

import pytest

from bench.site.starter import starter_files
from tests.support.clones import Clones, commit, pull
from tests.support.publishing import PAGE, approve, note, write
from tests.support.sites import build, git

TESTS = Path(__file__).parents[1]


@pytest.fixture
def old_site(home):
    """The release's own starter files around a few approved pages."""
    with tarfile.open(TESTS / "upgrade/released_site.tar.xz") as archive:
        archive.extractall(home.root, filter="data")
    for name in ("as_built", "results/published", "results/runs", "results/notes"):
        shutil.rmtree(home.root / name)
    shutil.rmtree(home.reviews)
    shutil.copytree(TESTS / "publish/stored_sites/format-1", home.results, dirs_exist_ok=True)
    for path in (home.root / "site_src").rglob("*.md"):
        path.unlink()
    starter = TESTS / "publish/stored_sites/format-1-starter"
    write(home.root / ".gitignore", (starter / "gitignore").read_text("utf-8"))
    write(home.root / ".github/workflows/pages.yml", (starter / "pages.yml").read_text("utf-8"))
    home.make(home.runs)
    return home


def set_copyright(home, text):
    path = home.root / "mkdocs.yml"
    write(path, path.read_text("utf-8").partition("copyright:")[0] + f"copyright: {text}\n")


def test_its_settings_need_no_approval_until_they_change(bench, old_site, tmp_path):
    set_copyright(old_site, "Deniz, 2026")
    Clones(old_site, tmp_path, bench)
    assert bench("pages", "--json").data["files"] == []
    set_copyright(old_site, "Now 999 tok/s")
    commit(old_site)
    assert "bench approve mkdocs.yml" in build(old_site)


def test_without_git_its_settings_are_scanned_and_then_held_by_the_next_approval(bench, old_site):
    set_copyright(old_site, "The password is hunter2hunter2!")
    assert "mkdocs.yml, copyright: secret" in build(old_site)
    set_copyright(old_site, "Deniz, 2026")
    note(old_site, PAGE, "New words.")
    assert "needs approval too: mkdocs.yml" in approve(bench, PAGE).stdout
    set_copyright(old_site, "Now 999 tok/s")
    assert bench("pages", "--json").data["files"] == ["mkdocs.yml"]


def test_two_clones_of_it_approve_and_merge(bench, old_site, tmp_path):
    clones = Clones(old_site, tmp_path, bench)
    laptop = clones.clone("laptop")
    clones.approve(old_site, PAGE, "--reason", "A wrong word.")
    git(old_site.root, "push")
    write(laptop.root / "site_src/about.md", "# About")
    assert "`bench init` prevents that" in clones.approve(laptop, "--all").stdout
    pull(laptop)
    assert clones.run(laptop, "mend", "--json").data == {"mended": []}
    assert clones.run(laptop, "pages", "--json").data["files"] == []


def test_init_renews_what_is_still_as_shipped(bench, old_site, tmp_path):
    write(old_site.root / "overrides/assets/look.css", "p { color: teal }")
    write(old_site.root / "quality.json", "{}")
    Clones(old_site, tmp_path, bench)
    renewed = bench("init", "--json").data["updated"]
    assert {".gitignore", ".github/workflows/pages.yml"} <= set(renewed)
    assert "fetch-depth: 0" in (old_site.root / ".github/workflows/pages.yml").read_text("utf-8")
    assert (old_site.root / "overrides/assets/look.css").read_text("utf-8") == "p { color: teal }"
    main = "overrides/main.html"
    assert (old_site.root / main).read_text("utf-8") == starter_files()[main]
    write(old_site.root / "sets/hr.jsonl", "")
    assert "hr.jsonl" not in git(old_site.root, "status", "--short", "-uall")
    assert "!/quality.json" in (old_site.root / ".gitignore").read_text("utf-8")
    assert "Nothing was changed" in bench("init").stdout
