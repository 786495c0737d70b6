"""Pages of a small lab, made by the real commands: each opens with what a reader came for."""

import csv
import gzip
import re
from xml.etree import ElementTree

import pytest
from PIL import Image

from tests.support.sites import html_of, text_of

VERSUS = "speed-rtx-3090-vs-rx-9070-xt"
ATOM = "{http://www.w3.org/2005/Atom}"


def test_a_comparison_opens_with_ratios_in_the_headlines_direction_and_what_did_not_fit(lab_site):
    opening, _, rest = text_of(lab_site, VERSUS).partition("Key figures")
    low, high = re.search(r"RTX 3090 is faster .* by ([\d.]+)×–([\d.]+)×", opening).groups()
    assert "Did not fit with RX 9070 XT, out of memory: gpt-oss:20b (20,000-token" in opening
    assert re.search(r"RX 9070 XT is faster than RTX 3090 [^×]* \(prefill speed", opening)
    chart = opening.partition("RTX 3090 relative to RX 9070 XT")[2]
    for ratio in (low, high):
        assert f"{ratio}× 1,000" in chart and f"{ratio}×" in rest
    assert "RX 9070 XT is 1.00×" in rest


def test_home_says_who_leads_and_lists_articles(lab_site):
    text = text_of(lab_site)
    assert "Card in the lead RTX 3090" in text and "Fastest model gpt-oss:20b" in text
    assert "Score against time per answer" in text
    opening = r"A new model is out\. On this card it writes \d+ tok/s\."
    assert re.search(rf"Articles Should I switch\? {opening} 20 Aug 2026", text)


def test_the_lists_give_sizes_and_speeds_and_the_day_of_the_run_not_of_an_article(lab_site):
    models = text_of(lab_site, "models")
    assert re.search(r"gpt-oss:20b 12\.9 GiB 1\d\d \S+ RTX 3090 14 Aug 2026", models)
    assert "RX 9070 XT 16 GiB 5 14 Aug 2026" in text_of(lab_site, "hardware")


def test_a_model_has_its_quantisations_together_and_a_card_says_what_fits(lab_site):
    model = text_of(lab_site, "models/qwen3-8b")
    assert re.search(r"It ran at \d+ tok/s on RTX 3090 with Q4_K_M, down to .* with Q8_0", model)
    for part in ("GPU memory (GiB)", "Energy per token (J)", "Scores"):
        assert part in model
    card = text_of(lab_site, "hardware/rx-9070-xt")
    assert "Largest model that fits gpt-oss:20b" in card
    assert "12.9 GiB 8,000 out of memory at 20,000" in card
    scores = text_of(lab_site, "hardware/rtx-3090").partition(" Scores ")[2]
    assert re.match(r"Model Hardbench Score .*? gpt-oss:20b MXFP4 90%", scores)


def test_a_price_that_holds_for_every_row_is_said_once(lab_site):
    assert text_of(lab_site, "speed-rtx-3090").count("at 0.30 EUR a kWh") == 1


def test_an_article_leads_with_its_words_and_places_its_own_charts(lab_site):
    html, text = html_of(lab_site, "switch"), text_of(lab_site, "switch")
    order = ["A new model is out", "Scorecard", "Switch if", "Score against", "How fast is it?"]
    places = [text.index(part) for part in [*order, "The results"]]
    assert places == sorted(places)
    assert '<div class="admonition tip">' in html and 'class="footnote-item"' in html
    assert "İpucu" in text_of(lab_site, "tr/switch")
    assert "{{" not in text and "!!!" not in text


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("concurrency-rtx-3090", "Total throughput against each user's speed"),
        ("ladder-rtx-3090", "Gives out at first below 50%"),
        ("ladder-rtx-3090", "By difficulty"),
        ("fidelity-rtx-3090", "against file size"),
        ("tr/ladder-rtx-3090", "Zorluk değiştikçe"),
        ("ladder-rtx-3090", "No answer that the scorer passed was checked."),
        ("speed-rtx-3090-batch", "phi4:14b, batch=1024: "),
        ("speed-rx-9070-xt-batch-threads", "batch threads=4 threads=8 64 "),
        ("faq-assistant", "From version to version"),
        ("speed-rtx-3090", "Prices were declared by the owner"),
        ("tr/hardbench-rtx-3090", "Verdiği yanıt: "),
    ],
)
def test_a_page_shows_what_its_suite_describes(lab_site, address, words):
    assert words in text_of(lab_site, address)


def test_the_feed_has_every_page(lab_site):
    feed = ElementTree.parse(lab_site.root / "site/tr/feed.xml")
    links = [entry.find(f"{ATOM}link").get("href") for entry in feed.iter(f"{ATOM}entry")]
    assert {f"https://example.org/site/tr/{page}/" for page in ("switch", VERSUS)} <= set(links)


def test_the_csv_has_the_lengths_that_failed_and_the_hash(lab_site):
    with (lab_site.root / "site" / VERSUS / "data.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    failed = [(r["model"], r["case"], r["value"]) for r in rows if r["status"] == "out_of_memory"]
    assert failed == [("gpt-oss:20b", "20000", ""), ("gpt-oss:20b", "32000", "")]
    assert all(len(row["model_sha256"]) == 64 for row in rows)


def test_every_page_is_light_has_a_picture_and_links_to_anchors_that_exist(lab_site):
    site = lab_site.root / "site"
    method = re.findall(r' id="([^"]+)"', html_of(lab_site, "method"))
    for path in site.rglob("index.html"):
        html = path.read_text("utf-8")
        assert len(gzip.compress(html.encode())) < 60_000, path
        picture = re.search(r'og:image" content="https://example.org/site/([^"]+)', html)[1]
        with Image.open(site / picture) as image:
            assert (image.size, image.text) == ((1200, 630), {})
        assert (site / picture).stat().st_size < 50_000
        ids = re.findall(r' id="([^"]+)"', html)
        assert len(ids) == len(set(ids)), path
        assert set(re.findall(r'href="#([^"]+)"', html)) <= set(ids), path
        assert set(re.findall(r'href="[^"]*method/#([^"]+)"', html)) <= set(method), path
        assert html.count('class="bench-anchor"') >= len(re.findall(r"<h[2-4]", html)), path
    assert f"site/tr/{VERSUS}/preview.png" in html_of(lab_site, f"tr/{VERSUS}")
