"""A rerun that agrees confirms a page. One that disagrees corrects it."""

from datetime import UTC, date, datetime

import pytest

from tests.support.publishing import (
    DECODE,
    PAGE,
    approve,
    exclude,
    note,
    published,
    states,
    values,
)
from tests.support.runs import scored_run, setup, speed_run

VERSUS = f"{PAGE}-vs-rtx-4090"
LATER = datetime(2100, 3, 1, tzinfo=UTC)


def confirmed(edition):
    """The decode rate at 1,000 tokens in each confirmation."""
    figures = [figure for entry in edition.confirmations for figure in entry.figures]
    return [f.value for f in figures if (f.metric, f.case) == (DECODE, "1000")]


def test_an_agreeing_rerun_needs_no_reason_and_moves_no_figure(bench, home):
    first = speed_run(home, 68)
    speed_run(home, 120, on=setup(gpu="RTX 4090"))
    note(home, "my-pick", "Words.", runs=first)
    approve(bench)
    before = {page: published(home, page) for page in (PAGE, VERSUS, "my-pick")}
    speed_run(home, 68.4, 2011, at=LATER)
    assert "measured again on 2100-03-01, and agrees" in approve(bench).stdout
    for page, old in before.items():
        new = published(home, page)
        assert (new.figures, new.ratios, new.series) == (old.figures, old.ratios, old.series)
        assert (confirmed(new), new.corrections) == ([68.4], [])
        assert new.confirmations[0].measured_on == date(2100, 3, 1)
    assert set(states(bench).values()) == {"published"}


def test_each_rerun_is_held_against_the_published_figure_so_drift_is_caught(bench, home):
    speed_run(home, 68)
    approve(bench)
    for speed in (69.5, 71):
        speed_run(home, speed)
        approve(bench)
    assert confirmed(published(home)) == [69.5, 71]
    speed_run(home, 73.5)
    approve(bench, status=1)
    approve(bench, "--reason", "The cooler was cleaned.")
    assert (values(published(home)), published(home).confirmations) == ({"qwen3-8b": 73.5}, [])
    assert states(bench) == {PAGE: "published"}


def test_a_correction_leads_with_what_really_moved(bench, home):
    speed_run(home, 41, 2000)
    approve(bench)
    speed_run(home, 68, 2003)
    shown = approve(bench, "--reason", "A cold request.").stdout
    [correction] = published(home).corrections
    assert {c.metric.name for c in correction.changes if not c.minor} == {DECODE}
    assert len([change for change in correction.changes if change.minor]) == 2
    assert "41.0 tok/s -> 68.0 tok/s" in shown and "2,003" not in shown


@pytest.mark.parametrize("confirmed_first", [False, True])
def test_a_reason_with_nothing_else_to_correct_replaces_the_figures(bench, home, confirmed_first):
    speed_run(home, 68)
    speed_run(home, 120, on=setup(gpu="RTX 4090"))
    approve(bench)
    speed_run(home, 68.4)
    if confirmed_first:
        approve(bench)
    approve(bench, PAGE, "--reason", "The second run is the better one.")
    for page in (PAGE, VERSUS):
        edition = published(home, page)
        assert 68.4 in values(edition).values() and not edition.confirmations
        assert len(edition.corrections) == 1
    assert set(states(bench).values()) == {"published"}


def test_a_reason_for_something_else_leaves_a_confirmation_alone(bench, home):
    speed_run(home, 68)
    speed_run(home, 41, on=setup("gemma3:4b"))
    approve(bench)
    speed_run(home, 68.4)
    speed_run(home, 90, on=setup("gemma3:4b"))
    approve(bench, "--reason", "A cold request.")
    assert values(published(home)) == {"qwen3-8b": 68, "gemma3-4b": 90}
    assert confirmed(published(home)) == [68.4]


def test_an_agreeing_rerun_adds_its_new_lengths(bench, home):
    speed_run(home, 68, lengths=[1000])
    approve(bench)
    speed_run(home, 68.4, lengths=[1000, 8000])
    approve(bench)
    edition = published(home)
    assert (values(edition), values(edition, case="8000")) == ({"qwen3-8b": 68}, {"qwen3-8b": 68.4})
    assert states(bench) == {PAGE: "published"}


def test_a_rerun_that_is_recorded_a_little_otherwise_confirms_too(bench, home):
    speed_run(home, 68, on=setup(settings={"flash_attn": None}))
    approve(bench)
    speed_run(home, 68.4, on=setup(settings={"flash_attn": "on"}))
    approve(bench)
    assert (confirmed(published(home)), published(home).history) == ([68.4], [])
    assert states(bench) == {PAGE: "published"}


def test_excluding_the_published_run_brings_in_its_rerun_as_a_correction(bench, home):
    first = speed_run(home, 68)
    approve(bench)
    speed_run(home, 68.4)
    approve(bench)
    exclude(home, first)
    approve(bench, status=1)
    approve(bench, "--reason", "The wrong file.")
    assert (values(published(home)), published(home).confirmations) == ({"qwen3-8b": 68.4}, [])


@pytest.mark.parametrize(("right", "status"), [(18, 0), (8, 1)])
def test_scores_are_compared_question_by_question(bench, home, right, status):
    scored_run(home, [1] * 20)
    approve(bench)
    scored_run(home, [1] * right + [0] * (20 - right))
    approve(bench, "--unreviewed", status=status)
    assert values(published(home, "hardbench-rtx-3090"), "score", None) == {"qwen3-8b": 1}
