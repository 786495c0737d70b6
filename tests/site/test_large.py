"""A large site is rendered and scanned by several processes."""

import os
import subprocess
import sys

import pytest

from bench.parallel import forked_map
from bench.plugin import PARALLEL_FROM_PAGES
from tests.support import editions
from tests.support.publishing import write
from tests.support.sites import make_site, mkdocs, publish, text_of

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2,
    reason="only Linux with two cores or more builds in parallel",
)
PAGES = range(10, 10 + max(PARALLEL_FROM_PAGES, 66))


def numbered(number, more=""):
    edition = editions.speed(lengths=(1000,), page=f"page-{number}")
    return editions.noted(edition, f"This is note {number}. {more}")


@pytest.fixture
def large(home):
    return make_site(home.root, [*map(numbered, PAGES)], ("en", "tr"))


def files_of(home):
    paths = (home.root / "site").rglob("*")
    return {path: path.read_bytes() for path in paths if path.is_file() and path.suffix != ".gz"}


def test_it_comes_out_the_same_as_on_one_core(large):
    mkdocs(large)
    for number in PAGES:
        assert f"This is note {number}." in text_of(large, f"tr/page-{number}")
        assert f'"page-{number}"' in (large.root / f"site/page-{number}/data.json").read_text()
    parallel, cores = files_of(large), os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        mkdocs(large)
    finally:
        os.sched_setaffinity(0, cores)
    assert files_of(large) == parallel


def test_a_leak_is_found_wherever_it_lies(large):
    publish(large, numbered(PAGES[0], "On karayel."), numbered(PAGES[-1], "On poyraz."))
    write(large.root / "bench.toml", '[private]\nnames = ["karayel", "poyraz"]')
    told = mkdocs(large, ok=False)
    assert f"page-{PAGES[0]}.json, line " in told and f"page-{PAGES[-1]}.json, line " in told
    assert not (large.root / "site").exists()


def test_a_template_that_fails_on_one_page_is_reported_and_leaves_no_site(large):
    failing = '{% if edition.page == "page-41" %}{{ no_such_thing }}{% endif %}'
    write(large.root / "overrides/pages/test.html", failing)
    assert "'no_such_thing' is undefined" in mkdocs(large, ok=False)
    assert not (large.root / "site").exists()


def test_what_a_killed_worker_left_is_done_by_its_parent():
    program = """
import os
from bench.parallel import forked_map, workers

def square(number, parent=os.getpid()):
    if number == 5 and os.getpid() != parent:
        os.kill(os.getpid(), 9)
    return number**2, os.getpid() == parent

done = list(forked_map(square, range(9), min(2, workers(9, least=2))))
print([result for result, _ in done], [n for n, (_, by_parent) in enumerate(done) if by_parent])
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "[0, 1, 4, 9, 16, 25, 36, 49, 64] [5, 7]\n"


def test_the_work_is_done_where_no_process_can_be_started(monkeypatch):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert list(forked_map(str, range(3), 2)) == ["0", "1", "2"]
