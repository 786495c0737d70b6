from datetime import date, timedelta

import pytest

from bench.edition import Block
from bench.publish.notes.quotes import quoted_values
from bench.publish.notes.recovery import note_source
from bench.publish.plan.lookup import runs_on_page
from bench.records import Job
from bench.site.starter import init_site
from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    note,
    pages,
    public_text,
    published,
    states,
    values,
    verdict,
    write,
)
from tests.support.runs import scored_run, setup, speed_run
from tests.support.sites import html_of, mkdocs, text_of

OTHER_CARD = "NVIDIA GeForce RTX 4090"
FROM_PAGE = f"{{{{ {PAGE}/qwen3-8b.{DECODE}.1000 }}}}"


@pytest.fixture
def runs(home):
    """Two models on two suites: the old one is slower, and as good."""
    job = Job()
    return [
        speed_run(home, 40, on=setup("old"), job=job),
        speed_run(home, 60, on=setup("new"), job=job),
        scored_run(home, [1, 1, 1], on=setup("old"), job=job),
        scored_run(home, [1, 1, 1], on=setup("new"), job=job),
    ]


def quotes_of(edition):
    return quoted_values(edition, edition.notes[0].quotes)


def test_an_article_spans_suites_and_quotes_them_all(bench, home, runs):
    text = f"{{{{ speed-new.{DECODE}.1000.ratio }}}} at {{{{ hardbench-new.score }}}}."
    note(home, "switch", text, runs=runs, date="30.11.2026")
    approve(bench, "switch")
    article = published(home, "switch")
    assert (article.kind, article.dated) == ("article", date(2026, 11, 30))
    assert [section.section for section in article.sections] == ["speed", "hardbench"]
    assert values(article.sections[0]) == {"speed-new": 60, "speed-old": 40}
    assert quotes_of(article) == ["1.50×", "100%"]
    assert states(bench)["switch"] == "published"
    assert sorted(runs_on_page(home, "results/notes/Switch.md")) == sorted(runs)
    assert runs_on_page(home, "nothing") is None


def test_the_scorecard_shows_what_is_not_separated(bench, home, runs):
    note(home, "switch", "{{ scorecard }}", runs=runs)
    approve(bench, "switch")
    card = published(home, "switch").scorecard
    assert card.models == ["new", "old"]
    assert [(column.metric, column.series, column.leaders) for column in card.columns] == [
        (DECODE, ["speed-new", "speed-old"], ["speed-new"]),
        ("prefill_tokens_per_s", ["speed-new", "speed-old"], ["speed-new", "speed-old"]),
        ("score", ["hardbench-new", "hardbench-old"], ["hardbench-new", "hardbench-old"]),
    ]


def test_one_weights_file_is_one_model_under_one_display_name(bench, home):
    write(home.root / "bench.toml", '[models."a:8b"]\ndisplay_name = "Model A"')
    chosen = [
        speed_run(home, on=setup("a:8b", sha256="a" * 64)),
        speed_run(home, on=setup("b")),
        scored_run(home, [1], on=setup("A-8B-Q4_K_M.gguf", sha256="a" * 64)),
        scored_run(home, [1], on=setup("b")),
    ]
    note(home, "switch", runs=chosen)
    approve(bench, "switch")
    card = published(home, "switch").scorecard
    assert card.models == ["Model A", "b"]
    assert card.columns[-1].series == ["hardbench-a-8b-q4-k-m-gguf", "hardbench-b"]


def test_each_comparison_of_an_article_has_its_own_variable(bench, home, runs):
    elsewhere = speed_run(home, 120, on=setup("new", gpu=OTHER_CARD))
    front = f"---\ncomparisons:\n  Models: [{runs[0]}, {runs[1]}]\n  cards:\n    varies: gpu\n"
    write(home.notes / "both.md", f"{front}    runs: [{runs[0]}, {elsewhere}]\n---\n")
    assert "cards: Only gpu may vary" in approve(bench, "both", status=1).stderr
    write(home.notes / "both.md", f"{front}    runs: [{runs[1]}, {elsewhere}]\n---\n")
    approve(bench, "both")
    models, cards = published(home, "both").sections
    assert [(part.section, part.varies) for part in (models, cards)] == [
        ("models", "model"),
        ("cards", "gpu"),
    ]
    assert values(cards) == {"cards-new-rtx-3090": 60, "cards-new-rtx-4090": 120}
    assert states(bench)["both"] == "published"


def test_an_article_stays_on_its_runs_and_its_date(bench, home, runs):
    note(home, "switch", "Words.", runs=runs)
    approve(bench)
    before = published(home, "switch")
    speed_run(home, 99, on=setup("new", version="0.25.0"))
    speed_run(home, 50, on=setup("old"), lengths=[500])
    speed_run(home, 10, on=setup("third"))
    assert states(bench)["switch"] == "published"
    note(home, "switch", "Better words.", runs=runs)
    approve(bench)
    after = published(home, "switch")
    assert (after.sections, after.dated, after.corrections) == (before.sections, before.dated, [])


def test_a_correction_reaches_the_article(bench, home, runs):
    note(home, "switch", "{{ hardbench-new.score }}", runs=runs)
    approve(bench)
    verdict(home, runs[3], "1", 0, "It was wrong after all.")
    speed_run(home, 20, on=setup("old"))
    approve(bench, PAGE, "hardbench-rtx-3090", "--reason", "Two mistakes.")
    article = published(home, "switch")
    assert values(article.sections[0])["speed-old"] == 20
    assert quotes_of(article) == ["67%"]
    assert [correction.reason for correction in article.corrections] == ["Two mistakes."]


def test_an_article_that_gains_a_suite_keeps_its_names(bench, home, runs):
    text = f"{{{{ new.{DECODE}.1000 }}}}"
    note(home, "switch", text, runs=runs[:2])
    approve(bench, "switch")
    note(home, "switch", text, runs=runs)
    approve(bench, "switch")
    assert quotes_of(published(home, "switch")) == ["60.0 tok/s"]


def test_a_quote_from_another_page_outlasts_its_update_but_not_its_correction(bench, home):
    first = speed_run(home, 41)
    note(home, "story", FROM_PAGE, runs=scored_run(home, [1]))
    assert f"no approved page '{PAGE}'" in approve(bench, "story", status=2).stderr
    approve(bench, PAGE)
    approve(bench, "story")
    assert quotes_of(published(home, "story")) == ["41.0 tok/s"]

    speed_run(home, 30)
    approve(bench, PAGE, "--reason", "It was warm.")
    story = published(home, "story")
    assert (quotes_of(story), len(story.corrections)) == (["30.0 tok/s"], 1)
    assert first not in story.excerpts[0].series[0].runs

    speed_run(home, 68, on=setup(version="0.25.0"))
    approve(bench, PAGE)
    assert states(bench)["story"] == "published"

    bench("withdraw", PAGE, "--reason", "The card was faulty.")
    assert "is withdrawn" in pages(bench)["story"]["blockers"][0]["text"]


def test_a_ratio_from_another_page_can_be_quoted_and_dropped_freely(bench, home):
    speed_run(home, 50)
    speed_run(home, 75, on=setup(gpu=OTHER_CARD))
    approve(bench)
    note(home, PAGE, f"{{{{ {PAGE}-vs-rtx-4090/qwen3-8b-rtx-4090.{DECODE}.1000.ratio }}}}")
    approve(bench)
    assert quotes_of(published(home)) == ["1.50×"]
    assert states(bench)[PAGE] == "published"
    note(home, PAGE, "No figure.")
    approve(bench)
    assert (published(home).excerpts, published(home).corrections) == ([], [])


def test_the_text_places_tables_and_charts_as_paragraphs(bench, home, runs):
    text = "Look:\n{{ Chart speed.prefill_tokens_per_s }}\n{{ tradeoff hardbench }}\nSo."
    note(home, "switch", text, runs=runs)
    approve(bench, "switch")
    [frozen] = published(home, "switch").notes
    assert frozen.markdown.split() == ["Look:", "{{block:0}}", "{{block:1}}", "So."]
    assert all(f"\n\n{{{{block:{n}}}}}\n\n" in frozen.markdown for n in (0, 1))
    assert frozen.blocks == [
        Block(kind="chart", section="speed", metric="prefill_tokens_per_s"),
        Block(kind="tradeoff", section="hardbench"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{{ chart }}", "The sections: speed, hardbench"),
        ("{{ table speed.decode_token_per_s }}", f"Did you mean '{DECODE}'?"),
        ("See {{ chart speed }}", "on a line of its own"),
        ("{{ grid speed }}", "two settings"),
        ("{{ tradeoff speed }}", "against no other metric"),
        ("{{ hardbench-new.score.ratio }}", "'hardbench-new.score' has no ratio"),
        ("{{ hardbench-nwe.score }}", "{{ hardbench-new.score }}"),
    ],
)
def test_a_block_or_quote_that_cannot_be_made_says_why(bench, home, runs, text, message):
    note(home, "switch", text, runs=runs)
    refusal = approve(bench, "switch", status=2).stderr
    assert message in refusal and "switch.md, line 4" in refusal


@pytest.mark.parametrize(
    ("front", "message"),
    [
        ("date: last week\nruns: a", "line 2: write the `date` as 2026-08-14"),
        ("date: 2026-08-14", "`date` is for an article"),
        ("comparisons: [a, b]", "line 2: under `comparisons`"),
        ("comparisons:\n  one:\n    varies: gpu", "line 3: the comparison 'one' needs `runs`"),
        ("runs: a\nvaries: a, b, c", "line 3: `varies` takes one thing"),
    ],
)
def test_faulty_front_matter_is_explained(bench, home, front, message):
    write(home.notes / "switch.md", f"---\n{front}\n---\n")
    assert message in pages(bench)["switch"]["blockers"][0]["text"]


@pytest.mark.parametrize("suites", [2, 4])
def test_a_note_can_be_written_back_from_its_edition(bench, home, runs, suites):
    approve(bench, PAGE)
    where = " speed" * (suites == 4)
    text = f"Hi.\n{{{{ table{where} }}}}\n`{{{{ code }}}}` {{{{ {PAGE}/old.{DECODE}.1000 }}}}"
    note(home, "switch", text, runs=runs[:suites], title='"Old" or: new?')
    approve(bench, "switch")
    article = published(home, "switch")
    write(home.notes / "switch.md", note_source(article, article.notes[0]))
    assert states(bench)["switch"] == "published"


def test_a_confidential_section_keeps_its_name_and_questions_private(bench, home, runs):
    secret = scored_run(home, [1], on=setup("old"), confidential=True, suite="falcon")
    journal = home.runs / f"{secret}.jsonl"
    write(journal, journal.read_text("utf-8").replace('"kind":"questions"', '"kind":"own_set"'))
    note(home, "switch", runs=[*runs[:2], secret])
    approve(bench, "switch")
    assert [part.section for part in published(home, "switch").sections] == ["speed", "testset"]
    assert "falcon" not in public_text(home) and "Question 1" not in public_text(home)


def test_one_command_starts_an_article_that_can_be_approved(bench, home, runs):
    options = ["--job", "--language", "en", "--language", "tr", "--json"]
    started = bench("article", "Should I switch?", "last", *options).data
    assert (started["page"], started["runs"]) == ("should-i-switch", runs)
    assert "## Hız" in (home.notes / "should-i-switch.tr.md").read_text(encoding="utf-8")
    approve(bench, "should-i-switch")
    article = published(home, "should-i-switch")
    assert {each.title for each in article.notes} == {"Should I switch?"}
    assert quotes_of(article) == ["60.0 tok/s", "1.50×", "40.0 tok/s", "100%", "100%"]
    assert [block.kind for block in article.notes[0].blocks] == [
        "scorecard", "finding", "chart", "finding", "chart", "tradeoff"
    ]  # fmt: skip


def test_an_article_starts_in_the_language_of_the_site_and_says_if_another_is_not_built(
    bench, home, runs
):
    init_site(home.root, ("tr",))
    bench("article", "one", *runs)
    assert "## Karar" in (home.notes / "one.md").read_text(encoding="utf-8")
    started = bench("article", "two", *runs, "--language", "tr", "--language", "en")
    assert "`languages: [tr, en]`" in started.stderr
    assert "Nobody sees two.en.md" in approve(bench, "two").stdout


def test_starting_an_article_overwrites_nothing_and_refuses_unfair_runs(bench, home, runs):
    note(home, "Mine", "Words.")
    for name in ("mine", PAGE, "method"):
        assert "Choose another name" in bench("article", name, *runs, status=2).stderr
    unfair = speed_run(home, on=setup("third", version="0.25.0"))
    assert "engine_version differs" in bench("article", "x", runs[0], unfair, status=1).stderr
    assert [path.name for path in home.notes.iterdir()] == ["Mine.md"]


def test_a_rerun_an_upgrade_a_typo_and_a_new_name_correct_nothing(bench, home, runs):
    bench("article", "switch", *runs)
    approve(bench)
    before = published(home, "switch")

    again = speed_run(home, 60.2, on=setup("new"))
    approve(bench)
    speed_run(home, 80, on=setup("new", version="0.25.0"))
    approve(bench)
    path = home.notes / "switch.md"
    write(path, path.read_text(encoding="utf-8") + "Yes.")
    approve(bench)
    path.rename(path.with_name("moving-on.md"))
    approve(bench)

    after = published(home, "moving-on")
    assert [part.figures for part in after.sections] == [part.figures for part in before.sections]
    assert (quotes_of(after), after.former_pages) == (quotes_of(before), ["switch"])
    assert [confirmation.runs for confirmation in after.sections[0].confirmations] == [[again]]
    assert [name for name in states(bench) if published(home, name).corrections] == []
    assert set(states(bench).values()) == {"published"}


def test_a_started_article_is_built_in_both_languages_and_points_to_newer_results(
    bench, site, runs
):
    bench("article", "switch", *runs, "--language", "en", "--language", "tr")
    approve(bench)
    later = published(site, "switch").approval.at + timedelta(days=1)
    speed_run(site, 80, on=setup("new", version="0.25.0"), at=later)
    approve(bench)
    mkdocs(site)
    assert "new: 60.0 tok/s (1.50× old)" in text_of(site, "switch")
    assert "new: 60,0 tok/s (1,50× old)" in text_of(site, "tr/switch")
    assert f'href="../{PAGE}/' in html_of(site, "switch").partition("<article")[2]
    assert "{{" not in text_of(site, "switch")
