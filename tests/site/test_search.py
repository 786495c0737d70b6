"""Search in real Chromium, in both languages, on a site under a sub-path."""

import pytest

from tests.support import editions
from tests.support.browser import chromium, chromium_path, served
from tests.support.sites import make_site, mkdocs

pytestmark = pytest.mark.browser

MARKUP = '<img src=x onerror="window.ran=1">'


@pytest.fixture(scope="module")
def search(need, tmp_path_factory):
    """Types a query on a page, and gives the addresses found, from the site's root."""
    need(chromium_path(), "Chromium is not on PATH")
    pages = [
        editions.speed(["gpt-oss:20b", "gemma3:12b"]),
        editions.scored([MARKUP, "gpt-oss:120b"]),
    ]
    home = make_site(tmp_path_factory.mktemp("search"), pages, ("en", "tr"))
    mkdocs(home)
    with served(home.root) as server, chromium() as browser:
        page, root = browser.new_page(), f"{server}/site/"

        def ask(query, start="method/"):
            page.goto(root + start)
            page.locator(".bench-search button").click()
            page.keyboard.type(query)
            page.wait_for_function("document.querySelector('dialog [role=status]').textContent")
            links = page.locator("dialog a").evaluate_all("all => all.map(link => link.href)")
            assert not page.locator("dialog img").count()
            return [link.removeprefix(root) for link in links]

        yield ask


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("prefill", {"method/", "speed-rtx-3090/"}),
        ("watt", {"method/"}),
        ("ollama", {"speed-rtx-3090/"}),
        ("gemma3 decode", {"speed-rtx-3090/"}),
    ],
)
def test_words_in_a_pages_body_are_found(search, query, expected):
    assert expected <= set(search(query))


def test_a_models_own_page_comes_first_and_a_near_name_is_no_match(search):
    found = search("gpt-oss:20b")
    assert found[0] == "models/gpt-oss-20b/"
    assert "models/gpt-oss-120b/" not in found


def test_only_the_readers_language_is_searched_and_each_page_comes_once(search):
    english, turkish = search("RTX 3090"), search("gemma", start="tr/")
    assert english[0] == "hardware/rtx-3090/"
    assert not any(address.startswith("tr/") for address in english)
    assert turkish[0] == "tr/models/gemma3-12b/"
    assert all(address.startswith("tr/") for address in turkish)
    assert len(set(english + turkish)) == len(english + turkish)


@pytest.mark.parametrize("query", ["güç", "GUC", "İstem", "istem", "uretim", "ÜRETİM"])
def test_turkish_is_found_in_any_case_with_or_without_its_marks(search, query):
    found = search(query, start="tr/")
    assert "tr/method/" in found
    assert "tr/corrections/" not in found


def test_markup_in_a_title_stays_text_and_nonsense_finds_nothing(search):
    assert search("onerror")
    assert search("zqxjk") == []
