"""Editions with something unusual in them, rendered in this process."""

import csv
import re
from dataclasses import replace
from datetime import date
from html import unescape
from pathlib import Path

import pytest

import bench.site
from bench.edition import (
    Conclusion,
    Confirmation,
    FindingChange,
    PublicFigure,
    PublicMetric,
    RatioChange,
    Trace,
)
from bench.files import Home
from bench.privacy.scrub import PLACEHOLDER
from bench.site.charts.store import ChartStore, store_charts
from bench.site.render import SiteInput, render_site
from bench.site.text.maths import with_maths
from tests.support import editions

PACKAGE = Path(bench.__file__).parent
PAGE = "speed-rtx-3090"


@pytest.fixture
def render(tmp_path):
    def rendered(*pages):
        charts = ChartStore(Home(tmp_path))
        return render_site(SiteInput("Lab", "", ["en", "tr"], pages, charts, PLACEHOLDER))

    return rendered


def text(site, address):
    html = next(page for page in site.pages if page.address == address).body()
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def plain(**fields):
    return editions.speed(lengths=(1000,)).model_copy(update=fields)


def with_first_row(edition, **fields):
    return edition.model_copy(
        update={"series": [replace(edition.series[0], **fields), *edition.series[1:]]}
    )


def test_the_site_names_no_suite_no_metric_and_no_site_builder():
    declared = "".join(
        path.read_text("utf-8")
        for folder in ("catalog", "suites")
        for path in (PACKAGE / folder).rglob("*.py")
    )
    names = set(re.findall(r'(?:Metric\(\s*name=|total\(\s*|_power\(\s*)"(\w+)"', declared))
    assert {"score", "hit_limit", "throughput_tokens_per_s"} <= names
    names -= {"right"}  # A side of a chart too.
    suites = "thinkbench|hardbench|freshbench|fidelity|concurrency|cve|testset|mkdocs"
    named = re.compile(rf"""["'](?:{"|".join(names)})["']|\b(?i:{suites})\b|\.suite (==|!=|in) """)
    for path in Path(bench.site.__file__).parent.rglob("*"):
        if path.suffix in (".py", ".html", ".xml", ".js") and "starter" not in str(path.name):
            assert not named.findall(path.read_text("utf-8")), path


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("busy", "Measured on a busy rig, so no winner is named from these figures: qwen3:8b."),
        ("unwatched", "could not be watched"),
        ("plain_build", "ignores the CPU's vector instructions"),
        ("transcribed", "never ranked against measured figures: qwen3:8b."),
    ],
)
def test_a_rows_condition_is_said_before_the_figures(render, condition, words):
    site = render(with_first_row(plain(), conditions=[condition]))
    assert words in text(site, PAGE).partition("Key figures")[0]


def test_an_article_folds_its_caveats_but_for_a_busy_rig(render):
    rows = [replace(row, conditions=["busy", "unwatched"]) for row in plain().series]
    article = editions.noted(plain(series=rows, dated=date(2026, 3, 14)), "My words.")
    shown, _, folded = text(render(article), PAGE).partition("What to know about these figures (1)")
    assert "so no winner is named from these figures. " in shown
    assert folded.index("guards these figures. ") < folded.index("My words.")


def test_rows_that_differ_get_no_winner_on_any_page(render):
    edition = plain()
    rows = [
        replace(row, differs={"engine_version": version})
        for row, version in zip(edition.series, ("0.24.0", "0.25.0"), strict=True)
    ]
    findings = [replace(finding, key="unlike", retracted=True) for finding in edition.findings]
    site = render(plain(series=rows, findings=findings))
    opening, _, table = text(site, PAGE).partition("Key figures")
    assert "No winner is named, because the rows differ in engine version." in opening
    assert "That claim is withdrawn" in opening
    assert re.search(r"Engine version qwen3:8b .* 0\.24\.0 gemma3:12b .* 0\.25\.0", table)
    for page in site.pages:
        assert 'class="best"' not in page.body() and "is faster" not in page.body(), page.address


@pytest.mark.parametrize("key", ["not_separated", "spread"])
def test_where_all_rows_have_the_same_figure_none_is_named(render, key):
    edition = plain()
    edition = plain(
        figures=[replace(figure, value=40, low=39, high=41) for figure in edition.figures],
        findings=[replace(edition.findings[0], key=key)],
    )
    sentence = "Decode speed was the same for all: 40.0 tok/s (1,000-token prompt)."
    assert text(render(edition), PAGE).startswith(f"Speed on RTX 3090 {sentence}")


@pytest.mark.parametrize(
    ("markdown", "description"),
    [
        ("It is *fast*,\nsee [`x`](y.md).[^1]\n\nMore.\n\n[^1]: No.", "It is fast, see x."),
        ("<b>1 & 2</b>", "<b>1 & 2</b>"),
        ("word " * 100, "word " * 47 + "word…"),
        ("## A heading\n\nText.", "qwen3:8b is faster"),
        ("", "qwen3:8b is faster"),
    ],
)
def test_an_article_is_described_by_its_opening_paragraph(render, markdown, description):
    site = render(editions.noted(plain(dated=date(2026, 4, 1)), markdown))
    [page] = [page for page in site.pages if page.address == PAGE]
    assert page.description.startswith(description) and description in text(site, "tests")


def test_home_shows_a_rerun_on_a_newer_engine_and_not_the_run_that_an_article_keeps(render):
    article = plain(page="review", dated=date(2026, 4, 1))
    living = editions.speed((*editions.TWO, "phi4:14b"), decode=55.5, lengths=(1000,))
    living = with_first_row(living, runs=["rerun"], differs={"engine_version": "0.25.0"})
    assert "qwen3:8b Q4_K_M 55.5" in text(render(article, living), "")


def test_a_headline_gives_the_count_that_must_stand_beside_it(render):
    edition = editions.scored()
    made_up = PublicMetric(name="made_up", unit="", interval="count", warning="headline")
    count = PublicFigure(series=edition.series[1].key, metric="made_up", value=90, source="scorer")
    more = {"metrics": [*edition.metrics, made_up], "figures": [*edition.figures, count]}
    site = render(edition.model_copy(update=more))
    for address in (edition.page, ""):
        assert "not separated from gemma3:12b. Made up: gemma3:12b (90)." in text(site, address)


def test_a_correction_leads_with_the_old_conclusion_and_ratio_and_folds_the_rest(render):
    edition = editions.corrected(plain())
    [correction] = edition.corrections
    [change] = correction.changes
    slight = replace(change, metric=editions.PREFILL, minor=True)
    ratio = RatioChange(
        series=change.series, label="A", baseline_label="B", metric=change.metric,
        case=change.case, old=0.67, new=1.11,
    )  # fmt: skip
    ahead = [Conclusion(key="ahead", label=one, others=[other]) for one, other in ("BA", "AB")]
    finding = FindingChange(metric=change.metric, case=change.case, old=ahead[0], new=ahead[1])
    correction = replace(correction, changes=[slight, change], ratios=[ratio], findings=[finding])
    site = render(plain(corrections=[correction]))
    for address in (PAGE, "corrections"):
        shown, _, folded = text(site, address).partition("1 more figure changed")
        assert "B is ahead of A → A is ahead of B" in shown and "0.67× → 1.11×" in shown
        assert "Prefill" not in shown and folded.startswith(" qwen3:8b — Prefill")
    first = next(csv.DictReader(site.files[f"{PAGE}/data.csv"]().decode().splitlines()))
    assert (first["previous_value"], first["correction_reason"]) == ("27.3", correction.reason)


def test_every_line_of_the_csv_has_every_column(render):
    edition = editions.updated(editions.corrected(editions.speed()))
    [correction] = edition.corrections
    gone = replace(correction.changes[0], case="500", new=None)
    corrections = [replace(correction, changes=[*correction.changes, gone])]
    data = render(edition.model_copy(update={"corrections": corrections})).files[
        f"{PAGE}/data.csv"
    ]()
    rows = list(csv.DictReader(data.decode().splitlines()))
    assert not [row for row in rows if None in row or None in row.values()]
    assert {row["status"] for row in rows} == {"ok", "out_of_memory", "removed"}
    assert (rows[-1]["case"], rows[-1]["previous_value"]) == ("500", "27.3")


def test_a_confirmation_keeps_the_figures_and_has_the_new_ones_at_hand(render):
    edition = plain()
    row = edition.series[0]
    again = Confirmation(
        series=row.key, setup_id=row.setup_id, measured_on=date(2026, 4, 1), runs=["r2"],
        figures=[editions.figure(row, editions.DECODE, "1000", 42.1)],
    )  # fmt: skip
    article = plain(page="article", dated=date(2026, 3, 14))
    site = render(plain(confirmations=[again]), article)
    assert "Measured again on 1 Apr 2026: agrees (qwen3:8b)." in text(site, PAGE)
    assert "41.7 40.9–42.5 42.1 41.3–42.9" in text(site, PAGE)
    assert "Newer results" not in text(site, "article")  # That page has no newer figure.
    rerun = render(with_first_row(plain(), runs=["r2"]), article)
    assert "Newer results: Speed on RTX 3090" in text(rerun, "article")
    assert "Newer results" not in text(render(edition, article), "article")


def test_home_never_puts_an_imported_figure_under_a_length_that_it_lacks(render):
    foreign = editions.speed(["old"], "GTX 1080", page="imported", decode=999, lengths=(0,))
    setup = replace(foreign.series[0].setup, imported_from="llama-bench")
    grid, _, others = text(render(plain(), with_first_row(foreign, setup=setup)), "").partition(
        "Other speeds"
    )
    assert "999" not in grid and re.search(r"999 \S+ Empty context llama-bench imported", others)


def test_a_declared_rig_marks_its_hardware_and_not_its_figures(render):
    edition = editions.speed(["one"], lengths=(1000,))
    setup = edition.series[0].setup
    declared = replace(setup, hardware=replace(setup.hardware, origin="declared"))
    site = render(with_first_row(edition, setup=declared))
    grid = text(site, "").partition("Newest")[0]
    assert grid.count("declared") == 1 and "RTX 3090 (declared)" in grid


def test_skipped_power_is_one_line_and_no_dashes(render):
    edition = plain()
    power = (editions.WATTS.name, editions.ENERGY.name)
    second = edition.series[1].key
    some = [f for f in edition.figures if not (f.metric in power and f.series == second)]
    section = text(render(plain(figures=some)), PAGE).partition("Power and energy")[2]
    assert section.partition("Setup")[0].count("gemma3:12b") == 1
    assert "Power under load was not measured for gemma3:12b." in section

    none = [figure for figure in edition.figures if figure.metric not in power]
    trace = Trace(series=second, quantity="core_mhz", points=[(0, 1700), (5, 1900)])
    page = text(render(plain(figures=none, traces=[trace])), PAGE)
    assert "The stretch that measures power was skipped" in page and "GPU clock (MHz)" in page


@pytest.mark.parametrize(("models", "rows"), [(["one"], 10), (["one", "two"], 2)])
def test_what_answers_cost_is_charted_by_model_or_for_one_model_by_question(render, models, rows):
    edition = editions.scored(models)
    html = next(page for page in render(edition).pages if page.address == edition.page).body()
    chart = html.partition('<figure class="bench-chart bench-bars')[2].partition("</figure>")[0]
    assert "Tokens per answer" in chart and chart.count('class="name"') == rows


def test_a_question_is_shown_in_the_readers_language_and_as_it_was_asked(render):
    edition = editions.scored(suite="cve")
    first = replace(edition.cases[0], question="Güvenli mi?", translations={"en": "Is it safe?"})
    site = render(edition.model_copy(update={"cases": [first, *edition.cases[1:]]}))
    assert "Is it safe? This is a translation. The models were asked: Güvenli mi?" in text(
        site, edition.page
    )
    assert "Is it safe?" not in text(site, f"tr/{edition.page}")


def test_a_renamed_page_redirects_and_a_withdrawn_one_has_a_title(render):
    site = render(plain(former_pages=["old"]), editions.withdrawn())
    assert f'url=../../tr/{PAGE}/"' in site.files["tr/old/index.html"]().decode()
    assert site.files["old/data.csv"]() == site.files[f"{PAGE}/data.csv"]()
    assert text(site, "speed-gtx-1080").startswith("Speed (withdrawn)")


def test_one_weights_file_is_one_model_at_both_its_addresses(render):
    other = editions.speed(["Qwen3-8B.gguf"], "RTX 4090", page="other", lengths=(1000,))
    setup = other.series[0].setup
    model = replace(setup.model, sha256=plain().series[0].setup.model.sha256)
    site = render(plain(), with_first_row(other, setup=replace(setup, model=model)))
    assert text(site, "models/qwen3-8b") == text(site, "models/qwen3-8b-gguf")
    assert "on RTX 4090, down to 41.7 tok/s on RTX 3090" in text(site, "models/qwen3-8b")


def test_an_edited_preview_picture_is_not_published(render, tmp_path):
    store_charts(Home(tmp_path), [plain()], ["en"])
    [picture] = (Home(tmp_path).published / "charts").glob("*.png")
    assert render(plain()).files[f"{PAGE}/preview.png"]() == picture.read_bytes()
    picture.write_bytes(picture.read_bytes() + b"192.168.1.20")
    assert f"{PAGE}/preview.png" not in render(plain()).files


@pytest.mark.parametrize(
    "prose", ["It costs $5, or $10 with tax.", "Copy $HOME/$USER.", 'Run `a $x$` or "$(date)-$"']
)
def test_dollars_that_are_no_maths_stay_text(prose):
    assert with_maths(prose).unescape() == prose


def test_tex_cannot_carry_markup_into_a_page():
    html = with_maths(r"<b> $a<b$ $\text{<img src=x>}$ $\href{javascript:x}{y}$ $\frac{1$")
    assert html.count("<math") >= 3
    assert not re.search(r"<b>|<img|href=", html)
