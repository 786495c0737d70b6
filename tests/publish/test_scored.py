from datetime import date

import pytest

from bench.catalog.deductions import deduction
from bench.catalog.metrics import SCORE
from bench.records import Case, Exchange, Metric, Recipe, ToolCall
from tests.support.publishing import (
    approve,
    note,
    pages,
    public_text,
    published,
    states,
    values,
    verdict,
)
from tests.support.runs import scored_run, setup, write_run
from tests.support.sites import mkdocs, text_of

HARD = "hardbench-rtx-3090"
SET = "testset-rtx-3090"


def test_unread_penalised_answers_block_unless_the_page_says_so(bench, home):
    run = scored_run(home, [1, 0, 0])
    verdict(home, run, "2", 0)
    assert f"bench review {run}" in approve(bench, status=1).stderr
    approve(bench, "--unreviewed")
    assert published(home, HARD).unreviewed == 1
    verdict(home, run, "3", 0)
    approve(bench)
    assert published(home, HARD).unreviewed == 0


def test_the_page_lists_overruled_and_upheld_errors(bench, site):
    run = scored_run(site, [1, 1, 0, 0])
    verdict(site, run, "3", 1, "The scorer missed a bold number.")
    verdict(site, run, "4", 0, "It forgot the carry.")
    assert "It forgot the carry." in approve(bench, "--details").stdout
    edition = published(site, HARD)
    assert values(edition, "score", None) == {"qwen3-8b": 0.75}
    assert [(a.case, a.scorer_score, a.score, a.quote) for a in edition.answers] == [
        ("3", 0, 1, "Answer to 3."),
        ("4", 0, 0, "Answer to 4."),
    ]
    mkdocs(site)
    assert all(words in text_of(site, HARD) for words in ("a bold number", "forgot the carry"))


def test_a_verdict_after_publishing_is_a_correction(bench, home):
    run = scored_run(home, [1, 0])
    approve(bench, "--unreviewed")
    verdict(home, run, "2", 1, "Right after all.")
    assert "50% -> 100%" in approve(bench, status=1).stdout


def test_a_winner_is_named_only_by_the_sign_flip_test(bench, home):
    scored_run(home, [1] * 8, on=setup("best"))
    scored_run(home, [0] * 8, on=setup("worst"))
    approve(bench, "--unreviewed")
    assert [(f.key, f.series) for f in published(home, HARD).findings] == [("ahead", "best")]
    scored_run(home, [1] * 3 + [0] * 5, on=setup("middle"))
    approve(bench, "--unreviewed")
    edition = published(home, HARD)
    assert [(f.key, f.others) for f in edition.findings] == [("not_separated", ["middle"])]
    assert [series.key for series in edition.series] == ["best", "middle", "worst"]


def confidential_run(home):
    case = Case(id="salaries", question="What does Falcon cost?", group="mergers")
    judged = Metric(name="judge_score", unit="share", interval="wilson", overall=True)
    recipe = Recipe(
        suite="set-project-falcon",
        scorer="testset",
        kind="own_set",
        sha256="0",
        cases=[case],
        metrics=[SCORE, judged],
        confidential=True,
    )
    call = ToolCall(name="falcon_ledger")
    sample = {
        "case": case.id,
        "exchanges": [Exchange(outcome="stop", text="Falcon costs nine.", tool_calls=[call])],
        "values": {"score": 0, "judge_score": 0.5},
        "deductions": [deduction("other", text="Missing: falcon.md")],
        "evidence": {"judge": {"reason": "Falcon is dearer."}},
    }
    run = write_run(home, recipe, [sample], setup(judge="a-judge"))
    verdict(home, run, case.id, 0, "Falcon costs ten.")
    return run


def test_a_confidential_set_is_passed_over_and_shows_numbers_only(bench, home):
    run = confidential_run(home)
    assert pages(bench)[SET]["suite"] == "set-project-falcon"
    assert f"bench approve {SET}" in approve(bench).stdout
    assert states(bench) == {SET: "draft"}
    note(home, "chosen", runs=run)
    approve(bench, SET, "chosen")
    assert [case.id for case in published(home, SET).cases] == ["1"]
    assert not any(word in public_text(home).lower() for word in ("falcon", "salar", "merger"))


def test_a_confidential_comparison_holds_no_file_name_either(bench, home):
    for gpu in ("X1", "X2"):
        recipe = Recipe(
            suite="set-falcon",
            scorer="testset",
            kind="own_set",
            sha256="0",
            cases=[Case(id="1")],
            metrics=[SCORE],
            confidential=True,
        )
        write_run(home, recipe, [{"case": "1", "values": {"score": 1}}], setup(gpu=gpu))
    approve(bench, "testset-x1-vs-x2")
    assert "falcon" not in public_text(home)


def test_a_note_may_ask_for_a_confidential_sets_text(bench, home):
    confidential_run(home)
    approve(bench, SET)
    note(home, SET, show_text="true")
    assert states(bench) == {SET: "changed"}
    assert "Nothing to approve" in approve(bench).stdout
    shown = approve(bench, SET).stdout
    for words in ("What does Falcon cost?", "Falcon costs ten.", "costs nine", "is dearer"):
        assert words in shown and words in public_text(home)
    bench("withdraw", SET, "--reason", "It was not meant to be shown.")
    assert "falcon" not in public_text(home).lower()


@pytest.mark.parametrize("way", ["hidden", "corrected, then hidden", "corrected, then withdrawn"])
def test_the_names_of_question_groups_go_with_a_sets_text(bench, home, way):
    run = confidential_run(home)
    note(home, SET, show_text="true")
    approve(bench, SET)
    if "corrected" in way:
        verdict(home, run, "salaries", 1, "Right after all.")
        approve(bench, SET, "--reason", "A verdict changed.")
    assert "group:mergers" in public_text(home)
    if "withdrawn" in way:
        bench("withdraw", SET, "--reason", "Not for now.")
    else:
        note(home, SET, show_text="false")
        approve(bench, SET, "--reason", "It was not meant to be shown.")
        assert states(bench) == {SET: "published"}
    assert "mergers" not in public_text(home)
    for correction in published(home, SET).corrections:
        assert "group:#1" in [change.case for change in correction.changes]


def test_a_long_sets_history_keeps_only_the_questions_that_were_published(bench, home):
    def run(version, lost):
        return scored_run(home, [0] * lost + [1] * (201 - lost), on=setup(version=version))

    run("0.22.0", 1)
    shown = run("0.23.0", 2)
    approve(bench, "--unreviewed")
    run("0.24.0", 3)
    approve(bench, "--unreviewed")
    history = published(home, HARD).history
    assert [sum(f.metric == "score" for f in earlier.figures) for earlier in history] == [1, 202]
    verdict(home, shown, "2", 1, "Right after all.")
    assert "score at 2: 0% -> 100%" in approve(bench, "--unreviewed", status=1).stdout


def test_an_approval_spares_the_next_listing_its_drafts(bench, home, monkeypatch):
    run = scored_run(home, [1, 0])
    approve(bench, "--unreviewed")
    with monkeypatch.context() as patch:
        patch.delattr("bench.publish.drafts.PageComposer")
        assert states(bench) == {HARD: "published"}
    verdict(home, run, "2", 1, "Right after all.")
    assert states(bench) == {HARD: "changed"}


def cve_run(home, model, truth, day):
    cases = [Case(id="log4j", group="upgrade"), Case(id="xz", group="triage")]
    recipe = Recipe(
        suite="cve", scorer="cve", sha256=truth, cases=cases, metrics=[SCORE], truth_date=day
    )
    call = ToolCall(name="cve_details", arguments='{"id": "private"}', result="private")
    samples = [
        {
            "case": case.id,
            "exchanges": [Exchange(outcome="stop", tool_calls=[call]), Exchange(outcome="stop")],
            "values": {"score": 1},
        }
        for case in cases
    ]
    write_run(home, recipe, samples, setup(model))


def test_only_runs_that_share_a_truth_share_a_page(bench, home):
    cve_run(home, "a", "1" * 64, date(2026, 8, 1))
    cve_run(home, "b", "1" * 64, date(2026, 8, 2))
    cve_run(home, "c", "2" * 64, date(2026, 8, 9))
    assert {name: page["rows"] for name, page in pages(bench).items()} == {
        "cve-rtx-3090": ["a", "b"],
        "cve-rtx-3090-2026-08-09": ["c"],
    }
    approve(bench)
    edition = published(home, "cve-rtx-3090")
    assert edition.truth_date == date(2026, 8, 1)
    assert values(edition, "score", "group:triage") == {"a": 1, "b": 1}
    assert [answer.tools for answer in edition.answers] == [["cve_details"]] * 4
    assert "private" not in public_text(home)
