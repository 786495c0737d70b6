"""The idle and sustained stretches, with a made-up load and a meter on loopback."""

import os
import time
from contextlib import ExitStack
from itertools import count, cycle
from pathlib import Path
from types import SimpleNamespace

import pytest

from bench.analysis.power import power_figures
from bench.config import RigConfig
from bench.records import Exchange, Job
from bench.rigs import Process, open_rig
from bench.rigs.sampler import Sampler, interval_s
from bench.runner.conditions import RigWatch
from bench.runner.power import measure_power, telemetry
from tests.support.cards import Nvidia
from tests.support.meter import meter
from tests.support.sshd import eventually

SUSTAIN_S = 1.6


class Lab:
    """A rig that decodes at 200 tok/s, after a first answer at 50."""

    def __init__(self, cards):
        self.cards, self.said, self.journal = cards, [], []
        self.since = None  # When the load began.
        self.outcome = "limit"
        self.gpu_watts = {}  # Under load, by card.

    def wait(self, seconds):
        """However busy this machine is, no time passes without the sensors being read."""
        time.sleep(seconds)
        for sampler in self.samplers * 3:
            sampler.poll_now()

    def ask(self):
        seconds = 0.5 if self.since else 2
        self.since = self.since or time.monotonic()
        for index, watts in self.gpu_watts.items():
            self.cards.set(index, watts=watts)
        sent = time.monotonic()
        self.wait(0.2)
        timing = {"first_token_s": 0, "last_token_s": time.monotonic() - sent, "decode_s": seconds}
        return Exchange(outcome=self.outcome, output_tokens=101, **timing)

    @property
    def busy_s(self):
        return time.monotonic() - self.since if self.since else 0

    def measure(self, answer=None, *, seconds=SUSTAIN_S, owner=None, **table):
        with ExitStack() as stack:
            if answer:
                table = {"kind": "json", "path": "", **table}
                table["url"] = stack.enter_context(meter(answer))
            rig = open_rig(None, RigConfig(meter=table or None), self.said.append)
            rig = stack.enter_context(rig)
            hardware = rig.hardware(Process(os.getpid(), [], None), None, [])
            journal = SimpleNamespace(
                path=Path("abc.jsonl"), append=lambda *r: self.journal.extend(r)
            )
            sensors = stack.enter_context(telemetry(rig, hardware, journal))
            self.samplers = sensors.samplers
            say = self.said.append
            watch = RigWatch(None, Job(), say)
            self.sample = next(
                measure_power(sensors, self.ask, seconds, say, owner, watch, {}), None
            )
        figures = power_figures(self.sample.values, None) if self.sample else []
        return {f.metric: pytest.approx((f.low, f.value, f.high)) for f in figures if f.low}


@pytest.fixture
def lab(cards, monkeypatch):
    made = Lab(cards)
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=made.wait)
    monkeypatch.setattr("bench.runner.power.time", clock)
    return made


def test_300_watts_at_200_tokens_a_second_is_one_and_a_half_joules(lab):
    assert lab.measure(lambda _: 300 if lab.since else 60) == {
        "wall_watts": (300, 300, 300),
        "idle_watts": (60, 60, 60),
        "joules_per_token": (1.5, 1.5, 1.5),
        "wh_per_1000_tokens": (1500 / 3600,) * 3,
    }
    assert (lab.sample.case, lab.sample.phase, lab.sample.status) == ("power", "power", "ok")
    assert {reading.device for reading in lab.journal} == {"wall"}


def test_the_range_leaves_out_the_ramp(lab):
    steady = cycle([290, 310, 295])
    figures = lab.measure(lambda _: next(steady) if lab.busy_s > 0.25 else 60 + 400 * lab.busy_s)
    assert figures["wall_watts"] == (290, 300, 310)
    assert figures["joules_per_token"] == (1.45, 1.5, 1.55)


def test_gpu_energy_is_a_figure_of_its_own_from_the_cards_used(lab, cards):
    ids = cards.install(Nvidia(watts=20), Nvidia(watts=30), Nvidia(watts=999, holds={}))
    lab.gpu_watts = {0: 150, 1: 90}
    assert lab.measure() == {
        "gpu_watts": (240, 240, 240),
        "gpu_idle_watts": (50, 50, 50),
        "gpu_joules_per_token": (1.2, 1.2, 1.2),
    }
    assert {reading.device for reading in lab.journal} == set(ids[:2])


def test_there_is_no_stretch_without_something_to_measure_it(lab, cards):
    cards.install(Nvidia(watts=None))
    lab.measure(seconds=None)
    assert (lab.sample, lab.since) == (None, None)
    lab.measure(lambda _: 300, seconds=0)
    assert (lab.sample, lab.since) == (None, None)


def test_a_meter_that_drops_out_costs_only_its_figure(lab, cards):
    cards.install(Nvidia())
    figures = lab.measure(lambda _: (503, {}) if lab.busy_s > 0.8 else 300 if lab.since else 60)
    assert "gpu_watts" in figures
    assert not {"wall_watts", "joules_per_token"} & set(figures)
    assert lab.sample.status == "ok"
    assert "HTTP 503" in lab.sample.detail
    assert sum("no reading from the meter" in line for line in lab.said) == 1


@pytest.mark.parametrize("fresh", [True, False])
@pytest.mark.parametrize("kind", ["homeassistant", "prometheus"])
def test_a_meter_whose_time_stamp_stands_still_is_stale(lab, kind, fresh):
    clock = count(1786710645, int(fresh))

    def answer(request):
        value = next(clock) if "timestamp" in request.path else 300
        result = [{"value": [time.time(), str(value)]}]
        return {"state": "300", "last_updated": str(next(clock)), "data": {"result": result}}

    figures = lab.measure(answer, kind=kind, sensor="watts", path=None)
    assert ("joules_per_token" in figures) == fresh
    assert fresh or "stale" in lab.sample.detail


def test_a_slow_meter_that_still_shows_the_idle_draw_is_stale(lab):
    first = iter([310])
    assert lab.measure(lambda _: next(first, 60)) == {}
    assert "stale" in lab.sample.detail


def test_a_slow_meters_old_values_are_left_out(lab):
    figures = lab.measure(lambda _: 300 if lab.busy_s > 0.7 else 340)
    assert figures["wall_watts"] == (300, 300, 300)
    assert "idle_watts" not in figures


def test_a_meter_that_stands_still_while_the_card_wakes_is_stale(lab, cards):
    cards.install(Nvidia(watts=20))
    lab.gpu_watts = {0: 250}
    assert "wall_watts" not in lab.measure(lambda _: 300)
    assert "stale" in lab.sample.detail


def test_a_meter_that_shows_less_than_the_card_is_on_another_socket(lab, cards):
    cards.install(Nvidia(watts=250))
    assert "wall_watts" not in lab.measure(lambda _: 12 + lab.busy_s)
    assert "less than the cards alone" in lab.sample.detail


def test_a_failed_request_gives_no_power(lab):
    lab.outcome = "failed"
    assert lab.measure(lambda _: 300, seconds=0.3) == {}
    assert lab.sample.status == "failed"


def test_a_manual_meter_is_announced_and_typed_in(lab):
    typed = iter(["lots", "410 – 430 W", "60,5"])
    figures = lab.measure(kind="manual", seconds=0.8, owner=lambda _: next(typed))
    assert figures["joules_per_token"] == (2.05, 2.1, 2.15)
    assert figures["idle_watts"] == (60.5, 60.5, 60.5)
    said = "\n".join(lab.said)
    assert said.index("now, at idle") < said.index("now, under load") < said.index("'lots'")


def test_without_a_terminal_the_command_to_type_is_given(lab):
    assert lab.measure(kind="manual", seconds=0.8) == {}
    assert lab.sample.values["sustained_tokens_per_s"] == pytest.approx(200)
    assert "bench power abc" in lab.said[-1]


def test_a_meters_command_is_run_seldom_outside_the_stretch():
    def slow():
        time.sleep(0.1)
        return [], None

    sampler = Sampler(slow, print, print, runs_command=True)
    eventually(lambda: sampler.polls)
    time.sleep(1.5)
    sampler.stop()
    assert len(sampler.polls) == 1


def test_a_night_of_telemetry_is_about_two_thousand_readings():
    elapsed, readings = 0.0, 0
    while elapsed < 8 * 3600:
        elapsed, readings = elapsed + interval_s(elapsed), readings + 1
    assert 1500 < readings < 2100
