"""Words leave a page only when the owner says so, and a page can move."""

import shutil

import pytest

from bench.store.journal import journal_path
from tests.support.publishing import PAGE, approve, note, published, states, values, write
from tests.support.runs import scored_run, setup, speed_run
from tests.support.sites import build, git, html_of

ESSAY = "It decodes at {{ qwen3-8b.decode_tokens_per_s.1000 }}, which is plenty for one reader."


def test_after_git_clean_an_approval_keeps_the_essay(bench, site, tmp_path):
    speed_run(site)
    note(site, PAGE, ESSAY, title="A quick card")
    note(site, f"{PAGE}.tr", "Hızlı bir kart.")
    approve(bench)
    notes = published(site).notes
    shutil.copytree(site.runs, tmp_path / "backup/runs")
    for words in (["init"], ["add", "-A"], ["commit", "-m", "Publish"], ["clean", "-fdx"]):
        git(site.root, *words)
    assert not site.notes.exists()

    scored_run(site, [1])
    approve(bench)
    bench("import", tmp_path / "backup")
    speed_run(site, on=setup("gemma3:4b"))
    assert "recovered from the published page" in approve(bench).stdout
    assert published(site).notes == notes and len(published(site).series) == 2
    assert ESSAY in (site.notes / f"{PAGE}.md").read_text("utf-8")

    write(site.notes / f"{PAGE}.tr.md", "")
    assert "-Hızlı bir kart." in approve(bench).stdout
    assert [entry.language for entry in published(site).notes] == [None]


def test_a_lost_note_that_only_showed_the_questions_is_recovered_too(bench, home):
    scored_run(home, [1], confidential=True)
    note(home, "hardbench-rtx-3090", show_text="true")
    approve(bench, "hardbench-rtx-3090")
    shutil.rmtree(home.notes)
    assert states(bench) == {"hardbench-rtx-3090": "published"}


def test_a_correction_waits_for_a_page_that_shows_the_figure_and_lacks_a_journal(bench, home):
    speed_run(home, 41)
    other = speed_run(home, 120, on=setup(gpu="RTX 4090"))
    approve(bench)
    journal_path(home, other).unlink()
    speed_run(home, 68)
    assert other in approve(bench, PAGE, "--reason", "Cold.", status=1).stderr


def test_new_runs_do_not_make_a_second_page_beside_one_whose_journals_are_lost(bench, home):
    run = speed_run(home, 41)
    approve(bench)
    journal_path(home, run).unlink()
    speed_run(home, 68)
    assert f"other results than {PAGE}" in approve(bench, status=1).stderr


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_renamed_article_is_published_once_and_its_old_address_redirects(bench, site, by_hand):
    note(site, "first-name", ESSAY, runs=speed_run(site, 41, lengths=[1000]))
    write(site.root / "site_src/about.md", "See [the article](first-name.md).")
    approve(bench)
    speed_run(site, 68, lengths=[1000])
    approve(bench, "--reason", "Cold.")
    if by_hand:
        (site.notes / "first-name.md").rename(site.notes / "Second name.md")
        assert "renamed from first-name" in approve(bench).stdout
    else:
        assert bench("rename", "first-name", "Second name", "--json").data["page"] == "second-name"
    assert states(bench) == {"second-name": "published", PAGE: "published"}
    moved = published(site, "second-name")
    assert (values(moved), len(moved.corrections)) == ({"qwen3-8b": 68}, 1)
    assert build(site) is None
    assert "../second-name/" in html_of(site, "first-name")

    bench("rename", "second-name", "first-name")
    assert published(site, "first-name").former_pages == ["second-name"]


def test_a_page_that_drafts_itself_keeps_its_new_name(bench, home):
    speed_run(home)
    approve(bench)
    bench("rename", PAGE, "my-3090")
    speed_run(home, on=setup("gemma3:4b"))
    assert states(bench) == {"my-3090": "changed"}


def test_a_name_that_is_taken_or_private_is_refused(bench, home):
    speed_run(home, private_names=["poyraz"])
    scored_run(home, [1])
    approve(bench, PAGE)
    for name, status in (("method", 2), ("hardbench-rtx-3090", 2), ("on-poyraz", 1)):
        bench("rename", PAGE, name, status=status)
    assert "no published page" in bench("rename", "nowhere", "new", status=2).stderr


def test_another_article_on_the_same_runs_is_no_rename(bench, home):
    run = speed_run(home)
    note(home, "first", ESSAY, runs=run)
    approve(bench)
    shutil.rmtree(home.notes)
    note(home, "second", "Something else entirely.", runs=run)
    assert states(bench) == {"first": "published", "second": "draft", PAGE: "published"}


def test_a_correction_reaches_a_page_that_quotes_the_figure(bench, home):
    speed_run(home, 41)
    speed_run(home, 90, on=setup(gpu="RTX 4090"))
    scored_run(home, [1])
    approve(bench)
    quoting, versus = "hardbench-rtx-3090", f"{PAGE}-vs-rtx-4090"
    ratio = f"{versus}/qwen3-8b-rtx-4090.decode_tokens_per_s.1000.ratio"
    note(home, quoting, f"{{{{ {PAGE}/qwen3-8b.decode_tokens_per_s.1000 }}}}, {{{{ {ratio} }}}}")
    assert "41.0 tok/s" in approve(bench).stdout
    speed_run(home, 68)
    approve(bench, PAGE, "--reason", "Cold.")
    [correction] = published(home, quoting).corrections
    assert (41, 68) in [(change.old.value, change.new.value) for change in correction.changes]
    assert [round(change.new, 2) for change in correction.ratios] == [1.32]

    speed_run(home, 75, on=setup(version="0.25.0"))
    approve(bench)
    assert published(home, quoting).corrections == [correction]
    assert quoting in bench("withdraw", PAGE, "--reason", "Faulty.").stdout


def test_an_article_is_renamed_even_if_its_translation_is_left_behind(bench, site):
    note(site, "first-name", ESSAY, runs=speed_run(site))
    note(site, "first-name.tr", "Hızlı bir kart.")
    approve(bench)
    note(site, "first-name.tr", "Çok hızlı bir kart.")
    (site.notes / "first-name.md").rename(site.notes / "second-name.md")
    approve(bench, "second-name")
    moved = published(site, "second-name")
    assert moved.former_pages == ["first-name"]
    assert {words.language: words.markdown for words in moved.notes}["tr"] == "Çok hızlı bir kart."
    assert {path.name for path in site.notes.iterdir()} == {"second-name.md", "second-name.tr.md"}


@pytest.mark.parametrize("lost", [["switch.md"], ["switch.tr.md"], ["switch.md", "switch.tr.md"]])
def test_an_article_is_the_same_whichever_of_its_files_is_recovered(bench, site, lost):
    runs = [speed_run(site), scored_run(site, [1])]
    bench("article", "switch", *runs, "--language", "en", "--language", "tr")
    approve(bench)
    for name in lost:
        (site.notes / name).unlink()
    assert states(bench)["switch"] == "published"
    assert sum("date:" in path.read_text("utf-8") for path in site.notes.iterdir()) == 1


def test_new_words_on_a_page_that_admits_unread_answers_need_no_flag(bench, home):
    scored_run(home, [1, 0])
    approve(bench, "--unreviewed")
    note(home, "hardbench-rtx-3090", "One of two.")
    approve(bench)
    assert published(home, "hardbench-rtx-3090").unreviewed == 1

    scored_run(home, [1, 0], on=setup("gemma3:4b"))
    assert "unread" in bench("approve", "--all", "--yes", status=1).stderr
