import pytest

from bench.analysis.figures import measure
from bench.errors import BenchError
from bench.records import Job, Sample, now
from bench.rigs.watts import typed_range
from bench.store.database import open_database
from tests.support.runs import scored_run, speed_run


def stretched_run(home, **header):
    values = {"sustained_tokens_per_s": 200}
    times = {"started_at": now(), "ended_at": now()}
    stretch = Sample(case="power", phase="power", status="ok", values=values, **times)
    return speed_run(home, decode=68, entries=[stretch], **header)


def stored(home, run_id):
    with open_database(home) as db:
        return {f.metric: f for f in measure(db, [db.run(run_id)])[run_id].figures}


@pytest.mark.parametrize(
    "text",
    [
        "410-430", "410–430", " 410 — 430 W ", "410W-430w", "430-410", "410 430", "410..430",
        "410 to 430 watts", "410,0-430.0", "~410−430", "410\u00a0-\u00a0430",
    ],
)  # fmt: skip
def test_a_range_is_read_as_people_type_it(text):
    assert typed_range(text) == (410, 430)


@pytest.mark.parametrize(
    "text", ["", "-410", "0", "1,200", "1.200", "1 200", "410,430", "nan", "1e9", "999999", "1-2-3"]
)
def test_what_is_unclear_or_impossible_is_refused(text):
    with pytest.raises(BenchError):
        typed_range(text)


def test_typed_watts_meet_the_stretchs_own_rate_and_can_be_corrected(home, bench):
    run = stretched_run(home)
    assert "2.05 to 2.15" in bench("power", "last", "410", "-", "430", "--idle", "60").stdout
    shown = bench("power", run[:6], "290-310", "--json").data
    assert {f["metric"]: f["value"] for f in shown["figures"]}["joules_per_token"] == 1.5
    figures = stored(home, run)
    energy = figures["joules_per_token"]
    assert (energy.low, energy.value, energy.high, energy.source) == (1.45, 1.5, 1.55, "typed")
    assert figures["idle_watts"].value == 60


def test_last_means_the_speed_run_of_the_last_command(home, bench):
    job = Job()
    run = stretched_run(home, job=job)
    scored_run(home, [1], job=job)
    assert bench("power", "last", "300", "--json").data["id"] == run


def test_watts_without_a_stretch_or_below_idle_are_refused(home, bench):
    stretched_run(home, job=Job())
    assert "Swap" in bench("power", "last", "60", "--idle", "410-430", status=2).stderr
    speed_run(home, job=Job())
    assert 'kind = "manual"' in bench("power", "last", "410-430", status=2).stderr
    assert not home.reviews.exists()
