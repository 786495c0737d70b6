import csv
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from bench.edition import (
    Edition,
    Finding,
    Judgement,
    Note,
    PublicFigure,
    PublicMetric,
    PublicText,
    Quote,
)
from tests.support import editions
from tests.support.sites import html_of, make_site, mkdocs, publish, text_of

SPEED, VERSUS, CVE = "speed-rtx-3090", "rtx-4090-vs-rx-7900-xtx", "cve-rtx-3090"
ATOM = "{http://www.w3.org/2005/Atom}"


def test_a_page_opens_with_its_finding_and_its_approval(built):
    assert text_of(built, SPEED).startswith(
        "Speed on RTX 3090 qwen3:8b is faster than gemma3:12b: 41.7 tok/s against 32.1 tok/s "
        "(decode speed, 1,000-token prompt). Measured on 13 Mar 2026. "
        "Approved by the owner on 14 Mar 2026, at a terminal."
    )
    assert "Approved by night shift on 14 Mar 2026, unattended." in text_of(built, VERSUS)


def test_a_page_gives_its_setup_and_the_command(built):
    text, model = text_of(built, SPEED), editions.series("qwen3:8b").setup.model
    for fact in (
        "ollama 0.24.0", "power limit 350 W", model.sha256, model.source, "model-Q4_K_M.gguf",
        "flash_attention=on kv_cache=unknown", "bench run speed --model qwen3:8b",
    ):  # fmt: skip
        assert fact in text


def test_turkish_pages_follow_the_locale(built):
    text = text_of(built, f"tr/{SPEED}")
    assert "qwen3:8b daha hızlı: 41,7 tok/s" in text
    assert "168.000" in text and "İstem uzunluğu (token), log ölçek" in text
    assert "%95 (19/20)" in text_of(built, f"tr/{CVE}")
    assert '<html lang="tr"' in html_of(built, f"tr/{SPEED}")
    assert '<html lang="en"' in html_of(built, "models")


def test_a_correction_shows_at_the_top_beside_the_figure_in_the_log_and_the_feed(built):
    html = html_of(built, SPEED)
    assert html.index("The first run timed a cold request.") < html.index("Key figures")
    for address in (SPEED, "", "models/qwen3-8b"):
        assert re.search(r"<del>27\.3</del> (<a[^>]*>)?41\.7", html_of(built, address))
    assert "27.3 tok/s → 41.7 tok/s" in text_of(built, "corrections")

    feed = ElementTree.parse(built.root / "site/tr/corrections/feed.xml")
    entries = {e.find(f"{ATOM}link").get("href"): e for e in feed.iter(f"{ATOM}entry")}
    assert "27,3 tok/s" in "".join(entries[f"https://example.org/lab/tr/{SPEED}/"].itertext())
    assert "https://example.org/lab/tr/speed-gtx-1080/" in entries


def test_a_correction_is_not_struck_beside_another_setups_figure(built):
    history = text_of(built, "models/qwen3-8b").partition("History across engine versions")[2]
    assert "ollama 0.12.3 2 Nov 2025 36.5 tok/s" in history
    assert "ollama 0.24.0 13 Mar 2026 27.3 41.7 tok/s" in history


def test_a_wrong_address_is_answered_in_every_language(built):
    html = (built.root / "site/404.html").read_text(encoding="utf-8")
    assert 'href="/lab/tests/">All tests' in html and 'href="/lab/tr/tests/">Bütün testler' in html


def test_a_withdrawn_page_is_a_dated_notice_with_no_data(built):
    text = text_of(built, "speed-gtx-1080")
    assert "Withdrawn on 14 Mar 2026. The card's fan had failed." in text
    assert [path.name for path in (built.root / "site/speed-gtx-1080").iterdir()] == ["index.html"]
    assert "speed-gtx-1080" not in html_of(built, "tests").partition("<article")[2]


def test_a_missing_figure_says_why_in_the_table_and_the_chart(built):
    text = text_of(built, SPEED)
    assert "gemma3:12b (out of memory at 168,000)" in text
    assert "21.4 21.0–21.8 out of memory" in text


def test_a_comparison_shows_what_makes_it_fair(built):
    text = text_of(built, VERSUS)
    assert text.index("Not verified") < text.index("is faster than")
    for part in (
        "1.30× not separated", "RX 7900 XTX is 1.00×; higher is better.", "Energy per token (J)",
        "GPU temperature (°C)", "Throttling", "42%", "Held equal",
        "Unknown, so it may differ Engine version",
    ):  # fmt: skip
        assert part in text


def test_a_comparison_of_several_models_opens_with_what_holds_for_them_all(built):
    text = text_of(built, VERSUS)
    assert "RTX 4090 is faster than RX 7900 XTX with every model, by 1.30× (decode speed" in text
    assert "120 tok/s against 92.3 tok/s (qwen3:8b, " in text.partition("More findings")[2]


def test_a_scored_page_gives_counts_doubts_and_reviews(built):
    text = text_of(built, CVE)
    for part in (
        "Highest observed: qwen3:8b, 95% (19/20); not separated from gemma3:12b. ",
        "One question moves the score by up to 10 points.",
        "3 penalised answers have not been reviewed.",
        "Expected answers frozen on 12 Mar 2026.",
        "avoid the diagonal? 1/2 qwen3:8b Answered 204, not 102.",
        "estimated", "stream clock 62% on GPU", "Upgrades", "get_cve → get_epss",
        "Scorer errors that were corrected (2)", "0% → 100% Right, but in words.",
        "Real errors that were upheld (2)", "Counted paths twice.",
    ):  # fmt: skip
        assert part in text


def test_home_has_the_grid_the_findings_and_the_corrections(built):
    text = text_of(built)
    assert re.search(r"qwen3:8b Q4_K_M 120 \S+ 92\.3 \S+ 27\.3 41\.7", text)
    assert "RTX 4090 is faster than RX 7900 XTX" in text
    assert "Recent corrections" in text


def test_a_card_gathers_its_results_and_comparisons(built):
    text = text_of(built, "hardware/rtx-4090")
    assert text.count("120 tok/s 118–122") == 1  # Its test and its comparison share the run.
    assert "Speed: RTX 4090 vs RX 7900 XTX" in text


def test_a_model_keeps_its_colour_and_differs_from_its_neighbour(built):
    def colours(address):
        return set(re.findall(r'class="colour-(\d)">([^<]+)', html_of(built, address)))

    assert colours(SPEED) == colours(CVE)
    assert len({colour for colour, _ in colours(SPEED)}) == 2


def test_charts_have_tooltips_and_a_text_alternative(built):
    html = html_of(built, SPEED)
    assert "<title>qwen3:8b, 1,000-token prompt: 41.7 tok/s, 40.9–42.5, n=5</title>" in html
    assert (
        'role="img" aria-label="Chart: Decode speed (tok/s), for qwen3:8b and gemma3:12b.' in html
    )
    assert "@@" not in html


def test_pages_carry_a_title_and_description_for_previews(built):
    html = html_of(built, SPEED)
    assert '<meta property="og:title" content="Speed on RTX 3090">' in html
    assert '<meta property="og:description" content="qwen3:8b is faster than' in html
    assert f'<link rel="canonical" href="https://example.org/lab/{SPEED}/">' in html


def test_downloads_hold_every_figure_unrounded(built):
    edition, folder = editions.every_kind()[0], built.root / "site" / SPEED
    with (folder / "data.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "ok"]
    assert [float(row["value"]) for row in rows] == [f.value for f in edition.figures] + [36.5]
    assert rows[-1]["replaced_on"] == "2026-03-14"
    assert Edition(**json.loads((folder / "data.json").read_bytes())) == edition


@pytest.fixture(scope="module")
def unusual(tmp_path_factory):
    """Pages that differ from the ordinary in one way each."""
    plain = editions.speed(lengths=(1000,))
    row = plain.series[0]

    def changed(page, **fields):
        return plain.model_copy(update={"page": page, **fields})

    def with_setup(page, base=plain, **setup):
        first = replace(base.series[0], setup=replace(row.setup, **setup))
        return base.model_copy(update={"page": page, "series": [first, *base.series[1:]]})

    def versus(page, *outcomes):
        """For each model, which of the two cards was best, and how clearly."""
        base = editions.comparison([f"m{n}" for n in range(len(outcomes))], page=page)
        findings = [
            Finding(
                key=key, metric="decode_tokens_per_s", case="1000",
                series=base.series[2 * n + best].key, others=[base.series[2 * n + 1 - best].key],
            )
            for n, (best, key) in enumerate(outcomes)
        ]  # fmt: skip
        return base.model_copy(update={"findings": findings, "traces": []})

    quote = Quote(series=row.key, metric="decode_tokens_per_s", case="1000")
    single = [replace(f, low=None, high=None, n=1) for f in plain.figures]
    tied = [replace(plain.findings[0], key="not_separated")]
    declared = replace(row.setup.hardware, origin="declared")
    hits = replace(editions.SCORE, name="hit_at_k", label=PublicText(en="Hit@5"))
    scored = editions.scored()
    thoughtless = [replace(scored.series[0], conditions=["cannot_think"]), *scored.series[1:]]
    pages = [
        changed("noted", notes=[
            Note(title="My title", markdown="It ran at {{figure:0}}.", quotes=[quote]),
            Note(language="tr", title="Başlığım", markdown="Hızı {{figure:0}}.", quotes=[quote]),
        ]),
        editions.noted(
            changed("links"),
            "[a](noted.md) [b](https://example.org/x) ![c](https://example.org/c.png) "
            "[d](http://[host]:3000/x) [host](e)\n\n[host]: is slow",
        ),
        with_setup("imported", imported_from="llama-bench"),
        with_setup("declared", hardware=declared),
        with_setup("all-declared", editions.speed(["one"], lengths=(1000,)), hardware=declared),
        versus("split", (0, "ahead"), (1, "ahead"), (0, "not_separated"), (0, "ahead")),
        versus("level", (0, "not_separated"), (1, "not_separated")),
        changed(
            "judged", k=5, metrics=[*plain.metrics, hits],
            figures=[*plain.figures, editions.figure(row, hits, None, 0.5)],
            judgements=[Judgement(series=row.key, case="1000", repeat=1, score=0.5, reason="Odd.")],
        ),
        editions.scored(editions.MANY[:5]).model_copy(update={"page": "five"}),
        scored.model_copy(update={"page": "thoughtless", "series": thoughtless}),
        changed("tied", findings=tied),
        changed("single", figures=single, findings=tied),
        changed(
            "novel", suite="poetry", cases=[], gaps=[],
            metrics=[
                PublicMetric(name="rhymes_per_line", unit="rhymes", better="higher", interval="t")
            ],
            figures=[
                PublicFigure(series=row.key, metric="rhymes_per_line", value=1.5, source="scorer")
            ],
            findings=[Finding(key="only", metric="rhymes_per_line", series=row.key)],
        ),
        editions.corrected(changed("slight"), old=41.68),
        Edition(
            page="emptied", kind="test", **editions.SPEED, axes=plain.axes,
            approval=editions.APPROVAL,
            corrections=editions.corrected(plain).corrections,
        ),
        editions.speed(["=SUM(A1)", "a;@b"], page="formula", lengths=(1000,)),
    ]  # fmt: skip
    home = make_site(tmp_path_factory.mktemp("unusual"), pages, ("en", "tr"))
    mkdocs(home)
    return home


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("noted", "My title"),
        ("noted", "It ran at 41.7 tok/s."),
        ("tr/noted", "Başlığım"),
        ("tr/noted", "Hızı 41,7 tok/s."),
        ("links", "[d](http://[host]:3000/x) [host](e) [host]: is slow"),
        ("imported", "Imported from llama-bench, not measured by bench."),
        ("declared", "The hardware was declared, not measured: qwen3:8b."),
        ("all-declared", "The hardware was declared by the owner, not measured."),
        ("split", "Of 4 models, RTX 4090 is ahead with 2; RX 7900 XTX is ahead with 1; no clear "),
        ("tr/split", "4 modelden 2 tanesinde RTX 4090 önde; 1 tanesinde RX 7900 XTX önde; 1 "),
        ("level", "No clear leader with any of 2 models (decode speed, 1,000-token prompt)."),
        ("five", "The questions q1 Triage How many lattice paths"),
        ("judged", "Hit@5"),
        ("judged", "repeat 1: 50% Odd."),
        ("thoughtless", "Cannot think, and answered without thinking: qwen3:8b."),
        ("tied", "32.1 31.4–32.7 not separated"),
        ("single", "There are too few samples to tell."),
        ("novel", "qwen3:8b measured 1.50 rhymes (rhymes per line)."),
        ("novel", "not measured"),
        ("slight", "41.68 tok/s → 41.70 tok/s"),
        ("emptied", "1,000-token prompt: 27.3 tok/s → 41.7 tok/s"),
    ],
)
def test_an_unusual_page_says_what_is_unusual(unusual, address, words):
    assert words in text_of(unusual, address)


def test_a_note_links_to_pages_in_its_language_and_loads_no_outside_picture(unusual):
    note = html_of(unusual, "tr/links").partition('class="bench-note"')[2].partition("</div>")[0]
    assert re.findall(r'(href|src)="([^"]*)"', note) == [
        ("href", "../../tr/noted/"),
        ("href", "https://example.org/x"),
        ("href", "https://example.org/c.png"),
    ]


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_no_csv_cell_is_a_formula(unusual, delimiter):
    with (unusual.root / "site/formula/data.csv").open(encoding="utf-8", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
    assert any("SUM(A1)" in cell for cell in cells)
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


def test_answers_cut_at_the_token_limit_are_told_before_the_figures(built):
    top = text_of(built, CVE).partition("Key figures")[0]
    assert "Ran into the limit: gemma3:12b (1/20)." in top
    assert "the limit" not in text_of(built, SPEED).partition("Key figures")[0]


def test_a_page_speaks_of_intervals_only_if_it_has_some(built, site):
    once = editions.speed(lengths=(1000,))
    figures = [replace(figure, low=None, high=None, n=1) for figure in once.figures]
    publish(site, once.model_copy(update={"figures": figures}))
    mkdocs(site)
    assert "These figures have no interval. How this is measured" in text_of(site, SPEED)
    assert "Under each figure: its 95% interval" in text_of(built, SPEED)
