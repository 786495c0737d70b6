import shutil

import pytest

from tests.support.publishing import PAGE, approve, write
from tests.support.runs import speed_run
from tests.support.sites import mkdocs, text_of, vouch

ABOUT = "site_src/hakkımda ve.md"


def test_a_new_or_changed_page_stops_the_build_until_it_is_approved(bench, site):
    write(site.root / ABOUT, "# Me\n\nA lab in a cupboard.\n")
    assert f"bench approve '{ABOUT}'" in mkdocs(site, ok=False)
    assert "A lab in a cupboard." in approve(bench, ABOUT).stdout
    write(site.root / ABOUT, "# Me\r\n\r\nA lab in a cupboard.\r\n")
    mkdocs(site)
    assert "cupboard" in text_of(site, "hakkımda ve")
    write(site.root / ABOUT, "# Me\n\nA lab in a cellar.\n")
    assert bench("pages", "--json").data["files"] == [ABOUT]


def test_approving_a_page_does_not_approve_a_file_unasked(bench, site):
    speed_run(site)
    write(site.root / ABOUT, "Unread.")
    assert "Still waiting" in approve(bench, PAGE).stdout
    assert bench("pages", "--json").data["files"] == [ABOUT]
    approve(bench)
    assert bench("pages", "--json").data["files"] == []


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("site_src/a.md", "Fine.\nOn Poyraz'da.", "site_src/a.md, line 2: private (host)"),
        ("site_src/poyraz.md", "Fine.", "site_src/poyraz.md: private (host)"),
        ("site_src/run.log", "Fine.", "site_src/run.log: private (log)"),
        ("overrides/main.html", "<p>poyraz</p>", "overrides/main.html, line 1"),
        ("mkdocs.yml", "site_name: The poyraz lab", "mkdocs.yml, site_name"),
    ],
)
def test_a_private_name_in_an_own_file_is_refused(bench, site, name, text, told):
    speed_run(site, private_names=["poyraz"])
    write(site.root / name, text)
    assert told in approve(bench, status=1).stderr
    assert not site.published.exists()


def test_a_template_needs_approval_in_the_lab_as_in_a_clone(bench, site, tmp_path):
    speed_run(site)
    approve(bench)
    write(site.root / "overrides/assets/extra.css", "p { color: teal }")
    assert "bench approve overrides/assets/extra.css" in mkdocs(site, ok=False)
    private = shutil.ignore_patterns("runs", "bench.duckdb", "pages.json", "site")
    clone = type(site)(shutil.copytree(site.root, tmp_path / "clone", ignore=private))
    assert "bench approve overrides/assets/extra.css" in mkdocs(clone, ok=False)


def test_a_digest_holds_a_file_to_what_was_read(bench, site):
    write(site.root / ABOUT, "Read.")
    read = bench("approve", "--all", "--json", status=1).data["file_digests"][ABOUT]
    write(site.root / ABOUT, "Unread.")
    assert "has changed" in approve(bench, "--digest", read, status=1).stderr
    write(site.root / ABOUT, "Read.")
    approve(bench, "--digest", read)


def test_the_build_knows_the_names_that_only_the_runs_have_met(bench, site):
    speed_run(site, private_names=["poyraz"])
    approve(bench)
    write(site.root / "overrides/assets/extra.css", "/* Made on poyraz */")
    vouch(site)
    assert "overrides/assets/extra.css, line 1" in mkdocs(site, ok=False)
