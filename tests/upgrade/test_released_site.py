"""A whole site as the release that wrote format 1 left it.

`released_site.tar.xz` was made with that release's own commands, from scripted engines and made-up
journals. It has speed pages, card comparisons, Hardbench, Thinkbench, CVE triage, two test sets,
an import, notes in two languages, verdicts, a history, corrections and a withdrawal. Its folder
`as_built` holds the addresses and the CSV files that the release built from it.
"""

import csv
import tarfile
from pathlib import Path

import pytest

from bench.analysis import guard
from bench.store.database import open_database
from tests.support.publishing import PAGE, approve, note, pages, published, states, values
from tests.support.runs import setup, speed_run
from tests.support.sites import mkdocs, text_of

WITHDRAWN = "speed-gtx-1080"


@pytest.fixture
def released(home):
    with tarfile.open(Path(__file__).with_name("released_site.tar.xz")) as archive:
        archive.extractall(home.root, filter="data")
    return home


def stored_files(home):
    return {path.name: path.read_bytes() for path in home.published.glob("*.json")}


def figures_in(path, columns=None):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["value"]]
    columns = columns or list(rows[0])
    return columns, sorted([row[column] for column in columns] for row in rows)


def test_it_needs_no_new_approval(bench, released):
    before = stored_files(released)
    listed = bench("pages", "--json").data
    assert len(listed["pages"]) == 16
    waiting = {page["page"]: page["state"] for page in listed["pages"]}
    assert {page for page, state in waiting.items() if state != "published"} == {WITHDRAWN}
    assert listed["files"] == []
    assert "Nothing to approve" in approve(bench).stdout
    assert stored_files(released) == before


def test_it_builds_with_the_same_addresses_and_figures(released):
    mkdocs(released)
    as_built, site = released.root / "as_built", released.root / "site"
    addresses = (as_built / "addresses.txt").read_text(encoding="utf-8").split()
    assert [address for address in addresses if not (site / address).exists()] == []
    for old in as_built.glob("*.csv"):
        columns, figures = figures_in(old)
        assert figures_in(site / old.stem / "data.csv", columns)[1] == figures, old.stem
    assert "Gemma reaches 99.0 tok/s" in text_of(released, PAGE)
    assert "The first run timed a cold request" in text_of(released, "corrections")


def test_approving_every_page_again_corrects_nothing(bench, released):
    names = [name for name in pages(bench) if name != WITHDRAWN]
    before = {name: published(released, name) for name in names}
    for name in names:
        note(released, f"{name}.en", "Read again.")
    approve(bench, *names, "--unreviewed", "--unverified")
    for name, old in before.items():
        new = published(released, name)
        assert new.converted_from is None
        assert (set(new.figures), new.corrections) == (set(old.figures), old.corrections)
        assert set(old.ratios) <= set(new.ratios)
        assert old.findings[0].key == new.findings[0].key
    assert {states(bench)[name] for name in names} == {"published"}


def test_a_new_row_changes_its_own_page_only(bench, released):
    speed_run(released, 10, on=setup("new", gpu="RTX 3060"))
    assert [page for page, state in states(bench).items() if state == "changed"] == [
        "speed-rtx-3060"
    ]


def test_a_winner_between_unlike_rows_is_retracted_and_the_figures_stay(released):
    edition = published(released)
    assert [(f.key, f.retracted) for f in edition.findings] == [("unlike", True), ("unlike", False)]
    assert [series.differs for series in edition.series] == [
        {"engine_version": "0.25.0"},
        {"engine_version": "0.24.0"},
    ]
    assert values(edition) == {"gemma3-4b": 99, "qwen3-8b": 68}


def test_exactly_the_pages_that_the_guard_refuses_lose_their_ranking(bench, released):
    names = [name for name, page in pages(bench).items() if page["kind"] == "test"]
    with open_database(released) as db:
        for name in names:
            edition = published(released, name)
            runs = [db.run(series.runs[0]) for series in edition.series]
            refused = len(runs) > 1 and not guard.may_rank(runs)
            assert any(finding.key == "unlike" for finding in edition.findings) == refused, name
