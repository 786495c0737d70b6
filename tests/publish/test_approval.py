import json
import os
import shutil
import subprocess
import sys
from math import ceil

import pytest

from bench.errors import Refused
from bench.publish.approval.preparing import prepare
from bench.publish.approval.proposal import ApprovalRequest
from bench.publish.approval.saving import commit
from bench.publish.drafts import drafts
from bench.records import ModelFile, ModelInfo
from bench.store.journal import journal_path
from tests.support.publishing import PAGE, approve, note, pages, published, states, values, write
from tests.support.runs import scored_run, setup, speed_run
from tests.support.sites import mkdocs, publish

RECEIPT = f"receipts/{PAGE}.json"


def test_without_a_terminal_it_shows_the_account_and_asks_for_yes(bench, home):
    speed_run(home, 41)
    result = bench("approve", PAGE, status=1, input="y\n")
    assert "41.0 tok/s" in result.stdout and "--yes" in result.stderr
    assert states(bench) == {PAGE: "draft"}
    approve(bench)
    assert (published(home).approval.by, published(home).approval.mode) == ("owner", "unattended")


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("key", "status"), [("y", 0), ("", 1)])
def test_at_a_terminal_it_asks_and_records_that(bench, home, key, status):
    speed_run(home, lengths=[1000])
    ours, theirs = os.openpty()
    os.write(ours, f"{key}\n".encode())
    command = [sys.executable, "-m", "bench", "approve", PAGE, "--by", "Deniz"]
    done = subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, timeout=120)
    assert b"Publish this?" in os.read(ours, 2**16)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == status
    if status:
        assert states(bench) == {PAGE: "draft"}
    else:
        assert (published(home).approval.by, published(home).approval.mode) == ("Deniz", "terminal")
        assert any((home.published / "charts").glob("*.png"))


def test_a_file_that_is_named_by_its_hash_is_not_listed_beside_it(bench, home):
    sha256 = "ab" * 32
    model = ModelInfo(name="m", files=[ModelFile(name=f"sha256-{sha256}")], sha256=sha256)
    speed_run(home, on=setup().model_copy(update={"model": model}))
    assert approve(bench, "--details").stdout.count(sha256) == 1


def test_json_tells_what_would_change_also_when_refused(bench, home):
    speed_run(home, 41, lengths=[1000])
    assert bench("approve", "--all", "--yes", "--json").data["approved"] is True
    speed_run(home, 68, lengths=[1000])
    data = bench("approve", "--all", "--yes", "--json", status=1).data
    [change] = data["pages"][0]["changes"]
    assert (data["approved"], change["old"]["value"], change["new"]["value"]) == (False, 41, 68)
    assert [blocker["gate"] for blocker in data["blockers"]] == ["reason"]


def test_json_tells_of_a_refusal_that_comes_before_any_draft(bench, home):
    speed_run(home)
    for arguments, status, told in (
        ([PAGE, "--digest", "0123456789"], 1, "has changed"),
        (["nowhere"], 2, "no page 'nowhere'"),
    ):
        data = approve(bench, *arguments, "--json", status=status).data
        assert (data["approved"], data["pages"]) == (False, []) and told in data["error"]


def test_a_digest_holds_approval_to_the_draft_that_was_read(bench, home):
    speed_run(home)
    [read] = drafts(home)
    note(home, PAGE, "Slipped in afterwards.")
    assert "has changed" in approve(bench, PAGE, "--digest", read.digest, status=1).stderr
    [reread] = drafts(home)
    assert reread.digest == bench("pages", PAGE, "--json").data["digest"]
    approve(bench, PAGE, "--digest", reread.digest)


def test_what_arrives_while_the_owner_reads_is_not_published(home):
    speed_run(home, 41)
    proposal = prepare(home, ApprovalRequest([PAGE]))
    speed_run(home, 68)
    commit(home, proposal)
    assert values(published(home)) == {"qwen3-8b": 41}


def test_an_approval_that_was_overtaken_is_refused_and_others_merge(bench, home):
    speed_run(home, 41)
    scored_run(home, [1])
    stale, other = (prepare(home, ApprovalRequest([page])) for page in (PAGE, "hardbench-rtx-3090"))
    speed_run(home, 68)
    approve(bench, PAGE)
    with pytest.raises(Refused, match="meanwhile"):
        commit(home, stale)
    commit(home, other)
    assert set(states(bench).values()) == {"published"}


def test_one_blocked_page_stops_all_and_names_the_way_on(bench, home):
    speed_run(home)
    scored_run(home, [0])
    assert f"bench approve {PAGE}" in approve(bench, status=1).stderr
    assert set(states(bench).values()) == {"draft"}


def test_a_mistyped_page_gets_a_suggestion(bench, home):
    speed_run(home)
    assert f"Did you mean '{PAGE}'?" in approve(bench, "speed-3090", status=2).stderr
    bench("approve", status=2)
    bench("withdraw", PAGE, "--reason", "It is a draft.", status=2)


def test_a_missing_journal_blocks_only_its_own_page(bench, home):
    run = speed_run(home)
    approve(bench)
    journal_path(home, run).unlink()
    speed_run(home, on=setup("b", gpu="X1"))
    assert run in approve(bench, PAGE, "--reason", "Anyway.", status=1).stderr
    approve(bench)
    assert states(bench) == {PAGE: "published", "speed-x1": "published"}
    assert run in pages(bench)[PAGE]["blockers"][0]["text"]
    bench("withdraw", PAGE, "--reason", "Its journal is lost.")
    speed_run(home, 70)
    approve(bench, PAGE, "--reason", "Measured again.")
    assert values(published(home)) == {"qwen3-8b": 70}


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    write(path, text.replace(old, new))


def test_an_edited_edition_fails_the_build_but_line_endings_do_not(bench, site):
    speed_run(site, 41)
    approve(bench)
    for path in site.published.glob("*.json"):
        edit(path, "\n", "\r\n")
    mkdocs(site)
    edit(site.published / f"{PAGE}.json", "41.0", "68.0")
    assert f"'{PAGE}' was edited" in mkdocs(site, ok=False)


@pytest.mark.parametrize(
    ("tamper", "told"),
    [
        (lambda folder: (folder / f"{PAGE}.json").unlink(), f"'{PAGE}' was deleted"),
        (lambda folder: shutil.rmtree(folder / "receipts"), f"'{PAGE}' has no receipt"),
        (shutil.rmtree, "though pages are published"),
        (lambda folder: write(folder / "extra.json", "{}"), "'extra' has no receipt"),
        (lambda folder: edit(folder / RECEIPT, "[]", '["10.0.0.1"]'), "changed outside"),
        (lambda folder: write(folder / "index.json", "<<<<<<< HEAD"), "changed outside"),
    ],
)
def test_a_store_changed_by_hand_is_refused_and_not_overwritten(bench, home, tamper, told):
    speed_run(home)
    approve(bench)
    tamper(home.published)
    assert told in approve(bench, status=1).stderr


def test_a_newer_format_asks_for_an_upgrade(bench, home):
    speed_run(home)
    approve(bench)
    publish(home, published(home).model_copy(update={"format": 99}), charts=False)
    assert "Upgrade homelab-bench" in bench("pages", status=2).stderr
    write(home.published / "index.json", json.dumps({"format": 99}))
    assert "index.json was written by a newer version" in bench("pages", status=2).stderr


def test_a_clone_learns_of_waiting_pages_without_the_database(home):
    script = (
        "import sys; from bench.files import Home; from bench.publish import build;"
        "print(build.waiting_pages(Home.find(), build.read_published(Home.find())));"
        "print({'duckdb', 'altair'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["[]", "set()"]


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr("bench.cli.approve.at_terminal", lambda: True)


def test_at_a_terminal_each_page_is_asked_about_and_a_blocked_one_holds_up_none(
    bench, home, terminal
):
    scored_run(home, [0])
    for card in ("X1", "X2"):
        speed_run(home, on=setup(card, gpu=card))
    asked = bench("approve", "--all", input="d\ny\nn\n", status=1).stderr
    assert asked.count("Publish this?") == 3 and asked.count("sha256") == 1
    assert "Still blocked, as said above: hardbench-rtx-3090" in asked
    expected = {"hardbench-rtx-3090": "draft", "speed-x1": "published", "speed-x2": "draft"}
    assert states(bench) == expected


def test_pages_that_share_a_correction_are_asked_about_together(bench, home, terminal):
    speed_run(home, 41)
    speed_run(home, 120, on=setup(gpu="RTX 4090"))
    approve(bench)
    speed_run(home, 68)
    scored_run(home, [1])
    asked = bench("approve", "--all", "--reason", "Cold.", input="n\ny\n").stderr
    assert (asked.count("Publish this?"), asked.count("Publish these together?")) == (1, 1)
    assert [page for page, state in states(bench).items() if state != "published"] == [
        "hardbench-rtx-3090"
    ]


def test_a_large_page_is_summed_up_within_a_screen(bench, home):
    for number in range(12):
        speed_run(home, 40 + 10 * number, on=setup(f"model-{number}"), private_names=["poyraz"])
    note(home, PAGE, "\n\n".join(f"Paragraph {number} on poyraz." for number in range(50)))
    summary = bench("approve", PAGE, status=1).stdout
    assert screen_rows(summary) <= 22
    assert "model-11" in summary.splitlines()[1] and "poyraz -> [host]" in summary
    assert "Paragraph 49" in bench("approve", PAGE, "--details", status=1).stdout


def screen_rows(text):
    return sum(ceil(len(line) / 80) for line in text.splitlines())


def test_an_article_in_two_languages_is_summed_up_within_a_screen(bench, home):
    runs = []
    for number, model in enumerate(("qwen3:8b", "gemma3:12b", "llama3.2:3b")):
        runs.append(speed_run(home, 40 + 20 * number, on=setup(model)))
        for suite in ("hardbench", "freshbench", "cve"):
            runs.append(scored_run(home, [1], on=setup(model), suite=suite))
    essay = "\n\n".join(["A paragraph that goes on. " * 20] * 9)
    note(home, "switch", essay, runs=runs, title="Should I switch?")
    note(home, "switch.tr", essay, title="Geçmeli miyim?")
    summary = bench("approve", "switch", status=1).stdout
    assert screen_rows(summary) <= 22
    assert "speed: llama3.2:3b is the fastest" in summary and "Geçmeli miyim?" in summary


def test_a_summary_shows_each_word_that_changed_in_a_long_paragraph(bench, home):
    speed_run(home)
    filler = " ".join(str(number) for number in range(100))
    note(home, PAGE, f"It is worht it. {filler} It draws 520 W.")
    approve(bench)
    note(home, PAGE, f"It is worth it. {filler} It draws 620 W.")
    assert [line.strip() for line in approve(bench).stdout.splitlines()[3:7]] == [
        "-It is worht it. 0 1 2 3 …",
        "+It is worth it. 0 1 2 3 …",
        "-… 97 98 99 It draws 520 W.",
        "+… 97 98 99 It draws 620 W.",
    ]


def test_a_summary_lists_only_the_rows_that_changed_and_names_that_are_new(bench, home):
    for model in ("a", "b", "c"):
        speed_run(home, on=setup(model))
    approve(bench)
    speed_run(home, 90, on=setup("a", version="0.25.0"))
    write(home.root / "bench.toml", '[hardware."RTX 3090"]\ndisplay_name = "My card"')
    assert [line.strip() for line in approve(bench).stdout.splitlines() if "~" in line] == [
        "~ RTX 3090 is shown as My card",
        "~ a: another setup; the earlier figures move to the history (engine_version); "
        "decode_tokens_per_s: 90.0 tok/s at 1000",
    ]
