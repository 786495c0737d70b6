import subprocess
import sys
from urllib.parse import urljoin

import pytest

from tests.support import editions, lab
from tests.support.browser import chromium, chromium_path
from tests.support.sites import make_site, mkdocs


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """Every kind of page, in both languages. Tests only read it."""
    folder = tmp_path_factory.mktemp("web") / "lab"
    home = make_site(folder, editions.every_kind(), ("en", "tr"))
    mkdocs(home, SITE_URL="https://example.org/lab")
    return home


@pytest.fixture
def site(home):
    """An empty site in the working folder."""
    return make_site(home.root)


@pytest.fixture(scope="session")
def lab_site(tmp_path_factory):
    """A small lab's runs, approved and built by the real commands. Tests only read it."""
    home = make_site(tmp_path_factory.mktemp("web") / "lab", languages=("en", "tr"))
    lab.fill(home, tuple(lab.MODELS)[:4], tuple(lab.CARDS)[:2])
    approve = [sys.executable, "-m", "bench", "approve", "--all", "--unreviewed", "--yes"]
    subprocess.run(approve, cwd=home.root, check=True, capture_output=True)
    mkdocs(home, SITE_URL="https://example.org/site/")
    return home


@pytest.fixture(scope="module")
def browser(need):
    need(chromium_path(), "Chromium is not on PATH")
    with chromium() as started:
        yield started


@pytest.fixture
def visit(browser):
    """Opens pages, and fails the test on a console error or a request that leaves the server."""
    faults, contexts = [], []

    def open_page(address, width=360, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 760}, **options))
        page = contexts[-1].new_page()
        server = urljoin(address, "/")

        def leaving(route):
            faults.append(route.request.url)
            route.abort()

        page.route(lambda wanted: not wanted.startswith(server), leaving)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.goto(address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
