"""The built site in real Chromium, served from a sub-path."""

import gzip
from dataclasses import replace
from urllib.parse import urldefrag

import pytest

from tests.support import editions
from tests.support.browser import served
from tests.support.sites import make_site, mkdocs

pytestmark = pytest.mark.browser

SPEED = "speed-rtx-3090/"
KINDS = [
    "", SPEED, "rtx-4090-vs-rx-7900-xtx/", "cve-rtx-3090/", "speed-gtx-1080/", "tests/", "models/",
    "hardware/rtx-3090/", "method/", "corrections/",
]  # fmt: skip
MARKUP = '<img src=x onerror="window.ran=1"></title><b>**b**</b> {{7*7}} {% if %} @@x:1@@ "\'&amp;'
UNFOLD = "document.querySelectorAll('details').forEach(fold => fold.open = true)"
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


@pytest.fixture(scope="module")
def url(built):
    with served(built.root) as server:
        yield f"{server}/site/"


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """25 long-named models, and markup in every text that a model or its maker controls."""
    hostile = editions.scored([MARKUP, "plain"], quote=MARKUP)
    model = replace(hostile.series[0].setup.model, source="javascript:window.ran=1")
    hostile.series[0] = replace(editions.series(MARKUP, MARKUP), key=hostile.series[0].key)
    hostile.series[1] = replace(
        hostile.series[1], setup=replace(hostile.series[1].setup, model=model)
    )
    note = f"{MARKUP}\n\n[x](javascript:window.ran=1) ![y](//example.org/y.png)\n{{: onclick=x}}"
    pages = [
        editions.speed(editions.MANY),
        editions.scored(editions.MANY, suite="cve"),
        editions.noted(editions.corrected(hostile, old=0.5, reason=MARKUP), note),
    ]
    home = make_site(tmp_path_factory.mktemp("crowded"), pages, ("en", "tr"))
    mkdocs(home)
    with served(home.root) as server:
        yield f"{server}/site/"


def test_every_link_leads_somewhere_and_no_page_scrolls_sideways(visit, url):
    page, seen, waiting = visit(url), set(), {url}
    while waiting:
        seen.add(address := waiting.pop())
        if not address.endswith("/"):
            assert page.request.get(address).ok, address
            continue
        assert page.goto(address).ok, address
        page.evaluate(UNFOLD)
        assert page.evaluate(OVERFLOW) == 0, address
        links = page.eval_on_selector_all("a[href]", "links => links.map(link => link.href)")
        local = {urldefrag(link).url for link in links if "127.0.0.1" in link}
        assert all(link.startswith(url) for link in local), address
        waiting |= local - seen
    assert {url + language + kind for kind in KINDS for language in ("", "tr/")} <= seen


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_nothing_serious(visit, url, scheme):
    from axe_playwright_python.sync_playwright import Axe

    # Between them, the two themes also cover both widths and both languages.
    width, language = (360, "tr/") if scheme == "dark" else (1280, "")
    page, axe = visit(url, width, color_scheme=scheme), Axe()
    for kind in KINDS:
        page.goto(url + language + kind)
        page.wait_for_selector(f"body[data-md-color-scheme={'slate' if language else 'default'}]")
        page.evaluate(UNFOLD)
        page.wait_for_function("document.getAnimations().length === 0")
        serious = [
            (found["id"], found["nodes"][0]["html"], found["nodes"][0]["failureSummary"])
            for found in axe.run(page).response["violations"]
            if found["impact"] in ("serious", "critical")
        ]
        assert not serious, kind


def test_a_table_sorts_by_value_with_missing_figures_last(visit, url):
    table = visit(url + "tr/" + SPEED, 1280).get_by_role("group", name="İstem işleme hızı (tok/s)")

    def order(column):
        table.get_by_role("button", name=column, exact=True).click()
        return table.locator("tbody th").all_inner_texts()

    assert order("1.000") == ["qwen3:8b", "gemma3:12b"]
    assert order("1.000") == ["gemma3:12b", "qwen3:8b"]
    assert order("168.000") == order("168.000") == ["qwen3:8b", "gemma3:12b"]
    assert order("Model") == ["gemma3:12b", "qwen3:8b"]


def test_points_sort_as_fractions(visit, url):
    table = visit(url + "cve-rtx-3090/", 1280).locator("table.points")
    table.get_by_role("button", name="gemma3:12b").click()
    assert table.locator("tbody td:last-child").all_inner_texts()[-2:] == ["2/2", "0/2"]


def test_a_long_page_links_to_its_sections_and_a_long_table_keeps_its_headings(visit, crowded):
    page = visit(crowded + SPEED)
    table = page.get_by_role("group", name="Key figures")
    table.locator("tbody tr").nth(15).scroll_into_view_if_needed()
    assert 0 <= table.locator("thead").bounding_box()["y"] < 100
    page.locator(".bench-sections").get_by_role("link", name="Setup").click()
    assert 0 <= page.locator("#setup").bounding_box()["y"] < 100


def test_a_table_that_stops_fitting_scrolls_on_its_own(visit, url):
    page = visit(url + SPEED, 1280)
    page.wait_for_selector(".bench-table.fits")
    page.set_viewport_size({"width": 360, "height": 760})
    page.wait_for_function(f"{OVERFLOW} === 0")


def test_a_phone_shows_four_cards_side_by_side(visit, tmp_path):
    cards = ["RTX 3090", "RTX 4090", "RX 7900 XTX", "RX 9070 XT", "RTX 3060"]
    pages = [
        editions.speed(card=card, page=f"speed-{number}", lengths=(1000,))
        for number, card in enumerate(cards)
    ]
    home = make_site(tmp_path, pages)
    mkdocs(home)
    with served(home.root) as server:
        page = visit(f"{server}/site/")
        page.wait_for_selector(".bench-table .cut", state="attached")
        row = page.get_by_role("group", name="Decode speed (tok/s)").locator("tbody tr").first
        assert row.locator("td:not(.cut)").count() == 4


def test_the_language_switch_stays_on_the_page(visit, url):
    page = visit(url + "models/qwen3-8b/")
    page.get_by_role("link", name="Türkçe").click()
    page.wait_for_url(url + "tr/models/qwen3-8b/")
    page.get_by_role("link", name="English").click()
    page.wait_for_url(url + "models/qwen3-8b/")


def test_the_colour_switch_recolours_the_charts(visit, url):
    page = visit(url + SPEED, color_scheme="light")
    ink = "getComputedStyle(document.querySelector('.bench-chart text')).fill"
    before = page.evaluate(ink)
    page.get_by_title("Switch to dark colours").click()
    page.wait_for_function(f"{ink} !== '{before}'")


def test_charts_are_readable_on_a_phone_without_javascript(visit, url):
    page = visit(url + SPEED, java_script_enabled=False)
    label = page.locator(".bench-chart text", has_text="168,000").first.bounding_box()
    assert label["height"] >= 11 and label["x"] + label["width"] <= 360


@pytest.mark.parametrize("kind", ["", SPEED, "tr/cve-rtx-3090/", "hardware/rtx-3090/"])
def test_a_crowded_page_stays_light_and_within_the_screen(visit, crowded, kind):
    page, responses = visit(crowded + "method/"), []
    page.on("response", lambda response: responses.append(response.url))
    page.goto(crowded + kind, wait_until="networkidle")
    page.evaluate(UNFOLD)
    assert page.evaluate(OVERFLOW) == 0
    rightmost = "texts => Math.max(0, ...texts.map(text => text.getBoundingClientRect().right))"
    assert page.eval_on_selector_all(".bench-chart text", rightmost) <= 360
    assert any(address.endswith("bench.css") for address in responses)
    weight = sum(len(gzip.compress(page.request.get(address).body())) for address in {*responses})
    assert weight < 120_000


def test_markup_in_a_name_or_an_answer_shows_as_text(visit, crowded):
    page = visit(crowded + "hardbench-rtx-3090/", 1280)
    assert MARKUP in page.title()
    assert page.locator(".bench-answers blockquote").first.inner_text() == MARKUP
    assert MARKUP in page.locator(".bench-bars .name").first.text_content()
    subjects = page.eval_on_selector_all(
        "article a[href*='/models/'], article a[href*='/hardware/']", "all => all.map(a => a.href)"
    )
    for address in (page.url, crowded, crowded + "corrections/", *subjects):
        page.goto(address)
        assert page.evaluate("window.ran") is None
        alive = "article img, [onclick], a[href^=javascript]"
        assert page.locator(alive).count() == 0
    page.goto(crowded + "corrections/")
    assert page.locator("article").inner_text().count(MARKUP) == 3  # Title, reason and row.
