"""The time that `--dry-run` and the progress line expect."""

import json
from datetime import datetime, timedelta

import pytest

from tests.runner.helpers import declare_rigs, on
from tests.support.runs import write_set
from tests.support.scripted import ScriptedEngine


def retime(home, run_id, seconds_each, *, break_after=None):
    """Rewrite a journal as if each sample had taken this long, after a load of 7 s."""
    path = home.runs / f"{run_id}.jsonl"
    header, *records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    header["prepared_s"] = 7
    moment = datetime.fromisoformat(header["started_at"])
    for number, sample in enumerate(r for r in records if r["record"] == "sample"):
        if number == break_after:
            moment += timedelta(hours=9)
        sample["started_at"] = moment.isoformat()
        moment += timedelta(seconds=seconds_each)
        sample["ended_at"] = moment.isoformat()
    lines = [f"{json.dumps(record)}\n" for record in (header, *records)]
    path.write_text("".join(lines), encoding="utf-8")


def test_the_estimate_is_an_earlier_runs_working_time_scaled_to_the_job(bench, home):
    tests = write_set(home, 4)
    with ScriptedEngine(reply="yes") as engine:

        def expected(*options):
            [row] = bench("run", tests, *on(engine), *options, "--dry-run", "--json").data
            return row["requests"], row["estimated_s"]

        assert expected() == (4, None)
        [run] = bench("run", tests, *on(engine), "--json").data
        retime(home, run["id"], 10, break_after=2)
        assert expected() == (4, 47)
        assert expected("--repeats", 3) == (12, 127)
        assert expected("--parallel", 4) == (4, 17)
        table = bench("run", tests, *on(engine), "--sweep", "threads=1,2", "--dry-run").stdout
    assert "threads=2  4         0:00:47" in table
    assert table.count("-threads\n") == 2  # The sweep's own page.
    assert "In all: about 8 requests in 0:01:34." in table


def test_only_a_rigs_own_runs_count_and_separate_rigs_overlap(bench, home):
    command = ["run", write_set(home, 1), "--model", "tiny"]
    both = [*command, "--engine", "a", "--engine", "b", "--dry-run"]
    with ScriptedEngine(reply="yes") as a, ScriptedEngine(reply="yes") as b:
        declare_rigs(home, a=a, b=b)
        retime(home, bench(*command, "--engine", "a", "--json").data[0]["id"], 13)
        assert [row["estimated_s"] for row in bench(*both, "--json").data] == [20, None]
        retime(home, bench(*command, "--engine", "b", "--json").data[0]["id"], 53)
        assert "2 requests in 0:01:00." in bench(*both).stdout


@pytest.mark.parametrize(
    ("ran_before", "words"), [(True, "left, 0:16:"), (False, "then 1 more of unknown length")]
)
def test_progress_gives_the_time_left_for_the_whole_command(
    bench, home, monkeypatch, ran_before, words
):
    monkeypatch.setattr("bench.cli.progress.LOG_EVERY_S", -1)
    sets = [write_set(home, 2, name) for name in ("a.jsonl", "b.jsonl")]
    with ScriptedEngine(reply="yes") as engine:
        if ran_before:
            retime(home, bench("run", sets[1], *on(engine), "--json").data[0]["id"], 480)
        assert words in bench("run", *sets, *on(engine)).stderr
