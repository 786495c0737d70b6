"""The clock steps back, and what was done later still counts as later."""

import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from bench.files import Home
from tests.support.publishing import approve, pages, published, write
from tests.support.runs import figure, scored_run, speed_run, write_set
from tests.support.scripted import ScriptedEngine

CAPTURE = Path(__file__).parents[1] / "importers" / "captures" / "bench.md"


@pytest.fixture
def step_back(monkeypatch):
    def step():
        class Earlier(datetime):
            @classmethod
            def now(cls, tz=None):
                return datetime.now(tz) - timedelta(hours=3)

        monkeypatch.setattr("bench.records.base.datetime", Earlier)

    return step


def test_a_later_verdict_and_a_later_undo_count(bench, home, step_back):
    run = scored_run(home, [0])
    bench("verdict", f"{run}:1:1", "--overrule", "--reason", "Right after all.")
    bench("exclude", run, "--reason", "The fan was off.")
    step_back()
    bench("verdict", f"{run}:1:1", "--uphold")
    bench("exclude", run, "--undo", "--reason", "It was on.")
    shown = bench("show", run, "--json").data
    assert (figure(shown, "score")["value"], shown["excluded"]) == (0, None)


def test_a_rerun_reaches_its_page_and_is_last(bench, home, step_back):
    questions = write_set(home, 12)
    with ScriptedEngine(reply="no") as engine:
        bench("run", questions, "--engine", engine.url, "--model", "tiny")
    step_back()
    with ScriptedEngine(reply="yes") as engine:
        bench("run", questions, "--engine", engine.url, "--model", "tiny")
    first, second = bench("list", "--json").data
    assert second["started_at"] < first["started_at"]
    assert figure(bench("show", "last", "--json").data, "score")["value"] == 1

    [page] = pages(bench)
    approve(bench, page, "--unreviewed", "--unverified")
    assert [series.runs for series in published(home, page).series] == [[second["id"]]]


def test_last_is_an_import_even_if_its_date_is_old(bench, home):
    measured = speed_run(home)
    [imported] = bench("import", CAPTURE, "--date", "2024-01-05", "--json").data
    bench("exclude", "last", "--reason", "Pasted by mistake.")
    excluded = [(run["id"], run["excluded"]) for run in bench("list", "--json").data]
    assert excluded == [(imported["id"], "Pasted by mistake."), (measured, None)]
    later = speed_run(home)
    assert bench("show", "last", "--json").data["id"] == later
    home.last_run.unlink()
    assert bench("show", "last", "--json").data["id"] == later


def test_two_machines_runs_merge_by_time_however_many_each_has(bench, home, tmp_path):
    laptop = Home(tmp_path / "laptop")
    runs = [speed_run(home), speed_run(home), speed_run(laptop), speed_run(home)]
    bench("import", laptop.root)
    assert [run["id"] for run in bench("list", "--json").data] == runs


def test_a_review_of_the_first_format_from_the_future_can_be_undone(bench, home):
    run = speed_run(home)
    stored = {"format": 1, "id": "a" * 12, "at": "2100-01-01T00:00:00Z", "record": "exclusion"}
    write(home.reviews / f"{run}.jsonl", json.dumps(stored | {"reason": "Bad."}) + "\n")
    assert bench("show", run, "--json").data["excluded"] == "Bad."
    bench("exclude", run, "--undo", "--reason", "Good.")
    assert bench("show", run, "--json").data["excluded"] is None
