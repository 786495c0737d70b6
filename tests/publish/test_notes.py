import pytest

from bench.edition import Quote
from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    note,
    pages,
    published,
    states,
    values,
    write,
)
from tests.support.runs import setup, speed_run

NAME = f"qwen3-8b.{DECODE}.1000"


def test_notes_in_each_language_are_frozen_with_one_approval(bench, home):
    speed_run(home)
    note(home, PAGE, "Quick.", title="A used card")
    note(home, f"{PAGE}.tr", "Hızlı.", title="İkinci el kart")
    approve(bench)
    note(home, PAGE, "Rewritten.")
    assert {n.language: (n.title, n.markdown) for n in published(home).notes} == {
        None: ("A used card", "Quick."),
        "tr": ("İkinci el kart", "Hızlı."),
    }
    assert states(bench) == {PAGE: "changed"}


def test_a_quote_is_resolved_and_code_is_left_alone(bench, home):
    speed_run(home, 68)
    code = "`{{ .Prompt }}`\n\n```jinja\n{{ message }}\n```\n"
    note(home, PAGE, f"{code}At {{{{{NAME.upper()}}}}}.")
    assert "At 68.0 tok/s." in approve(bench).stdout
    [frozen] = published(home).notes
    assert frozen.markdown == code + "At {{figure:0}}."
    assert frozen.quotes == [Quote(series="qwen3-8b", metric=DECODE, case="1000")]


def test_a_ratio_can_be_quoted(bench, home):
    speed_run(home, 50)
    speed_run(home, 75, on=setup(gpu="RTX 4090"))
    page, name = f"{PAGE}-vs-rtx-4090", f"qwen3-8b-rtx-4090.{DECODE}.1000.ratio"
    assert bench("pages", page, "--json").data["quotes"][name] == "1.50×"
    note(home, page, f"{{{{ {name} }}}} as fast.")
    assert "1.50× as fast." in approve(bench, page).stdout


def test_an_unknown_figure_is_an_error_that_names_the_nearest(bench, home):
    speed_run(home)
    note(home, PAGE, "\nSee\n{{ qwen3-8b.decode.1000 }}", title="T")
    message = approve(bench, status=2).stderr
    assert f"{PAGE}.md, line 6" in message
    assert NAME in message and message.count("{{ qwen3-8b.") == 3
    assert f"{{{{ {NAME} }}}}" in bench("pages", PAGE).stdout


@pytest.mark.parametrize(
    "text",
    [
        "---\ntitle: Kart\nruns: [{run}]\n---\nWords.\n",
        "\ufeff---\r\ntitle: Kart\r\nruns:\r\n  - {run}\r\n---\r\n\r\nWords.",
        '\n--- \nTitle:\t"Kart"\nRuns:\xa0{prefix},\n---\nWords.\n\n\n',
    ],
)
def test_a_note_defines_a_page_however_it_was_saved(bench, home, text):
    run = speed_run(home, 41, id="012345e67890")
    speed_run(home, 68)
    write(home.notes / "Ölçüm Sonuçları.MD", text.format(run=run, prefix=run[:8].upper()))
    approve(bench, "olcum-sonuclari")
    edition = published(home, "olcum-sonuclari")
    assert (edition.notes[0].title, edition.notes[0].markdown) == ("Kart", "Words.")
    assert values(edition) == {"qwen3-8b": 41}
    assert states(bench)["olcum-sonuclari"] == "published"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\ntitel: A\n---", "line 2: unknown key 'titel'. Did you mean 'title'?"),
        ("---\ntitle: A\n\nWords.", "line 1: close the front matter"),
        ("---\n\nvaries: a: b\n---", "line 3: mapping values are not allowed"),
        ("---\ntitle: A\ntitle: B\n---", "line 3: `title` is given twice"),
        ("---\nshow_text: maybe\n---", "line 2: `show_text` is true or false"),
        ("---\nruns: last\n---", "line 2: `runs` takes run ids"),
        ("---\nruns: ffffff\n---", "there is no run 'ffffff'"),
        ("---\nvaries: gpu\n---", "`varies` needs `runs`"),
        ("---\nruns: " + "[" * 5000 + "\n---", "front matter"),
        ("x" * 1_000_001, "over the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_faulty_note_blocks_its_page_with_file_line_and_cause(bench, home, text, message):
    speed_run(home)
    write(home.notes / f"{PAGE}.md", text)
    assert message in pages(bench)[PAGE]["blockers"][0]["text"]
    refusal = approve(bench, PAGE, status=2).stderr
    assert message in refusal and f"{PAGE}.md" in refusal


@pytest.mark.parametrize(
    ("typed", "title"),
    [
        ("Qwen3: Q8 against Q4", "Qwen3: Q8 against Q4"),
        ("[Draft] Card #1 ", "[Draft] Card #1"),
        ('"Fast" or "cheap"', '"Fast" or "cheap"'),
        ("'It''s quick'", "It's quick"),
        (">\n  Two\n  lines", "Two lines"),
        ("Two\n  lines", "Two lines"),
    ],
)
def test_a_title_is_read_as_it_was_meant(bench, home, typed, title):
    speed_run(home)
    note(home, PAGE, title=typed)
    approve(bench)
    assert published(home).notes[0].title == title


def test_a_mistyped_file_name_is_pointed_out(bench, home):
    speed_run(home)
    note(home, "speed-rtx3090", "Words.")
    for result in (bench("pages"), approve(bench)):
        assert f"Did you mean '{PAGE}'?" in result.stdout


@pytest.mark.parametrize("name", ["method", "about"])
def test_a_page_cannot_take_an_address_that_the_site_has(bench, home, name):
    write(home.root / "site_src" / "about.md", "Mine.")
    note(home, name, runs=speed_run(home))
    assert f"already has the address '{name}'" in approve(bench, name, status=1).stderr


def test_a_chosen_run_that_is_incomplete_blocks_the_page(bench, home):
    run = speed_run(home, complete=False)
    note(home, "mine", runs=run)
    assert f"bench resume {run}" in approve(bench, "mine", status=1).stderr


def test_choosing_runs_of_a_newer_engine_is_an_update(bench, home):
    note(home, "mine", runs=speed_run(home, 41))
    approve(bench, "mine")
    note(home, "mine", runs=speed_run(home, 68, on=setup(version="0.25.0")))
    approve(bench, "mine")
    assert [values(earlier) for earlier in published(home, "mine").history] == [{"qwen3-8b": 41}]


def test_a_page_keeps_its_figures_when_its_note_is_emptied(bench, home):
    runs = [speed_run(home, on=setup(version=version)) for version in "12"]
    note(home, "mine", "Words.", runs=runs)
    approve(bench, "mine")
    figures = published(home, "mine").figures
    note(home, "mine")
    assert "-Words." in approve(bench, "mine").stdout
    assert published(home, "mine").figures == figures


def test_two_notes_that_name_one_page_are_refused(bench, home):
    run = speed_run(home)
    for name in ("My Page", "my-page"):
        note(home, name, name, runs=run)
    assert "Keep one" in approve(bench, "my-page", status=2).stderr
