from datetime import UTC, datetime, timedelta

import pytest

from bench.analysis.power import pcie_links, throttle_shares, traces
from bench.records import Reading


def reading(seconds, device="card", **values):
    at = datetime(2026, 8, 14, tzinfo=UTC) + timedelta(seconds=seconds)
    return Reading(at=at, device=device, **values)


def test_throttling_is_a_share_of_time_and_not_of_readings():
    early = [reading(second, throttle=[]) for second in range(30)]
    late = [reading(second, throttle=["thermal"]) for second in (30, 60, 90)]
    others = [reading(0, "cool", throttle=[]), reading(0, "silent", watts=5)]
    assert throttle_shares(early + late + others) == {"card": {"thermal": 0.75}, "cool": {}}


def test_the_link_is_the_one_under_load():
    links = [reading(n, pcie_generation=g, pcie_width=8) for n, g in enumerate((1, 4, 1))]
    assert pcie_links([*links, reading(0, "wall", watts=300)]) == {"card": (4, 8)}


def test_traces_are_thinned_and_skip_the_pause_before_a_resume():
    seconds = [*range(1000), *range(90_000, 91_000)]
    [trace] = traces(reading(second, watts=100 + 200 * (second > 1000)) for second in seconds)
    assert (trace.device, trace.quantity) == ("card", "watts")
    assert len(trace.points) <= 120
    assert (trace.points[0][1], trace.points[-1][1]) == (100, 300)
    assert trace.points[-1][0] == pytest.approx(2058, abs=20)


def test_no_readings_give_nothing():
    assert (traces([]), throttle_shares([]), pcie_links([])) == ([], {}, {})
