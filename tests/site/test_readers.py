"""What a reader does with a page, in real Chromium: choose, share, touch, print and scroll."""

from io import BytesIO
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.browser import nginx, served

pytestmark = pytest.mark.browser

SPEED, VERSUS = "speed-rtx-3090/", "speed-rtx-3090-vs-rx-9070-xt/"
SCHEME = "document.body.dataset.mdColorScheme"


@pytest.fixture(scope="module")
def url(lab_site):
    with served(lab_site.root) as server:
        yield f"{server}/site/"


def test_a_choice_of_models_cards_and_length_is_kept_in_the_address(visit, url):
    page = visit(url, 1280)
    choices = page.locator(".bench-choices")
    choices.get_by_text("Models").click()
    choices.get_by_label("gemma3:12b").uncheck()
    choices.get_by_text("Cards").click()
    choices.get_by_label("RTX 3090").uncheck()
    choices.get_by_label("Prompt length").select_option("20000")
    assert "card=rx-9070-xt&length=20000" in page.url and "gemma" not in page.url

    again = visit(page.url, 1280)
    grid = again.get_by_role("group", name="Decode speed (tok/s)").inner_text()
    assert "qwen3:8b" in grid and "RX 9070 XT" in grid and "out of memory" in grid
    assert "gemma3:12b" not in grid and "RTX 3090" not in grid
    again.get_by_role("button", name="Show all").click()
    again.wait_for_url(url)


def test_a_choice_hides_lines_and_bars_but_shades_no_new_winner(visit, url):
    page = visit(f"{url}{SPEED}?model=qwen3-8b,gemma3-12b&length=8000", 1280)
    bars = page.locator(".bench-bars").first
    assert bars.locator(".name:visible").all_inner_texts() == ["qwen3:8b", "gemma3:12b"]
    assert "8,000-token prompt" in bars.inner_text() and "1,000" not in bars.inner_text()
    lines = page.locator(".bench-pair").first
    assert lines.locator("svg path:has(title):visible").count() == 2 * 5
    assert lines.locator("thead th:visible").all_inner_texts() == ["Model", "8,000"]
    assert page.locator("td.best:visible").count() == 0


def test_a_chart_is_saved_with_its_title_setup_date_and_address(visit, url):
    page = visit(url + VERSUS)
    for chart, words in (
        (page.locator(".bench-bars").first, "RTX 3090 relative to RX 9070 XT"),
        (page.locator(".bench-pair figure").first, "Prompt length (tokens), log scale"),
    ):
        with page.expect_download() as saved:
            chart.get_by_role("button", name="Save SVG").click()
        svg = saved.value.path().read_text("utf-8")
        text = " ".join(ElementTree.fromstring(svg).itertext())
        for part in ("Speed: RTX 3090 vs RX 9070 XT", words, "ollama 0.24.0", "Aug 2026"):
            assert part in text
        assert f"{url}{VERSUS}#" in text.replace(" ", "")

    with page.expect_download() as saved:
        chart.get_by_role("button", name="Save PNG").click()
    picture = Image.open(BytesIO(saved.value.path().read_bytes()))
    assert picture.width > 1400 and len(picture.getcolors(2**24)) > 50


def test_a_table_is_copied_as_markdown_as_it_is_shown(visit, url):
    address = f"{url}{SPEED}?model=qwen3-8b,gemma3-12b"
    page = visit(address, permissions=["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy as Markdown").first.click()
    page.get_by_role("button", name="Copied").wait_for()
    title, _, head, rule, *rows, _, link = page.evaluate(
        "navigator.clipboard.readText()"
    ).splitlines()
    assert (title, link) == ("**Speed on RTX 3090 · Key figures**", address)
    assert head.startswith("| Model | Decode speed (tok/s) (1,000-token prompt) |")
    assert rule.startswith("| :-- | --: |")
    assert [row.split(" | ")[0] for row in rows] == ["| qwen3:8b", "| gemma3:12b"]


def test_a_touch_shows_a_value(visit, url):
    page = visit(url + SPEED, has_touch=True)
    mark = page.locator(".bench-pair svg path:has(title)").first
    mark.tap(force=True)
    assert page.locator(".bench-tip").inner_text() == mark.locator("title").text_content()


def test_a_reader_jumps_to_a_model_and_keeps_the_place_in_the_other_language(visit, url):
    page = visit(url + VERSUS)
    page.locator(".bench-bars").first.get_by_role("link", name="gpt-oss:20b").click()
    page.locator("#model-gpt-oss-20b figure").first.wait_for()
    page.get_by_role("link", name="Türkçe").click()
    page.wait_for_url(f"{url}tr/{VERSUS}#model-gpt-oss-20b")
    page.locator("#model-gpt-oss-20b figure").first.wait_for()

    page.goto(url + "method/")
    page.evaluate("document.getElementById('power').scrollIntoView()")
    page.get_by_role("link", name="Türkçe").click()
    page.wait_for_url(f"{url}tr/method/#power")


def test_a_lost_point_leads_to_its_whole_problem_as_maths(visit, url):
    page = visit(url + "hardbench-rtx-3090/", 1280)
    page.locator("td.zero a").first.click()
    problem = page.locator(".bench-question:target")
    assert "End with it in" in problem.inner_text() and "Answered" in problem.inner_text()
    assert page.locator("#question-6 math mfrac").bounding_box()["height"] > 15
    assert "$" not in " ".join(page.locator(".asked").all_inner_texts())


@pytest.mark.parametrize(("width", "scripts"), [(360, False), (360, True), (740, True)])
def test_no_figure_is_cut_by_the_edge_of_the_screen(visit, url, width, scripts):
    page = visit(url + SPEED, width, java_script_enabled=scripts)
    cells = page.get_by_role("group", name="Prefill speed (tok/s)").locator("tbody tr").first
    edge = width - 16
    for cell in cells.locator("td:not(.cut)").all():
        box = cell.bounding_box()
        assert not box["x"] + 2 < edge < box["x"] + box["width"] - 2
    if scripts and width == 360:
        page.get_by_role("button", name="More columns").first.click()
        page.wait_for_function(
            "[...document.querySelectorAll('.bench-table')].some(t => t.scrollLeft)"
        )


def test_the_site_follows_the_device_and_prints_dark_on_white(visit, url):
    page = visit(url + SPEED, color_scheme="light")
    page.emulate_media(color_scheme="dark")
    page.wait_for_function(f"{SCHEME} === 'slate'")
    page.reload()
    assert page.evaluate(SCHEME) == "slate"
    page.emulate_media(media="print")
    for selector in ("h1", "td", ".bench-chart text"):
        colour = page.eval_on_selector(selector, "element => getComputedStyle(element).color")
        assert colour == "rgb(0, 0, 0)"


def test_the_first_tab_offers_to_skip_to_the_content(visit, url):
    page = visit(url + SPEED)
    page.keyboard.press("Tab")
    assert page.locator(":focus").inner_text() == "Skip to the content"
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert page.locator("article :focus").count() == 1


@pytest.mark.real
def test_nginx_serves_the_site_under_a_sub_path_with_its_404_page(browser, lab_site, tmp_path):
    with nginx(lab_site.root, tmp_path) as server, browser.new_context() as context:
        page, failed = context.new_page(), []
        page.on("response", lambda reply: reply.status < 400 or failed.append(reply.url))
        wrong = f"{server}/site/no/such/page/"
        assert page.goto(wrong).status == 404
        page.get_by_role("link", name="Bütün testler ve karşılaştırmalar").click()
        page.get_by_role("link", name="Hız: RTX 3090", exact=True).click()
        with page.expect_download():
            page.get_by_role("button", name="SVG indir").first.click()
        assert failed == [wrong]
