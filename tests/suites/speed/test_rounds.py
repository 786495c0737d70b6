"""The order of a speed run's steps, when it stops, and how good its intervals then are."""

import random
from itertools import pairwise
from statistics import fmean

import pytest

from bench.analysis.intervals import deviation, mean_interval, pooled_spread
from bench.analysis.ranking import separated
from bench.catalog.metrics import DECODE, DRAFT_ACCEPTANCE
from bench.records import Exchange, Figure, Job, Key, Sample, now
from bench.suites.speed import METRICS, Speed
from bench.suites.speed.tally import Tally
from tests.support.runs import figure, setup, write_run

AT = now()


def sample(key, status="ok", **fields):
    return Sample(**key._asdict(), status=status, started_at=AT, ended_at=AT, **fields)


class Rig:
    """Answers a suite's steps at once, with the times of an engine that slows with length."""

    def __init__(self, load_s=1.0, on_gpu_up_to=10**6, noise=0.0, **job):
        self.suite = Speed(Job(**job))
        self.load_s, self.on_gpu_up_to, self.noise = load_s, on_gpu_up_to, noise
        load = Key("load", 1, "load")
        self.done = {load: sample(load, values={"load_s": load_s})}
        self.loads, self.context, self.clock = [], 384, 0.0
        self.forecasts = []  # After each step: the time so far, and the time said to be left.
        self.chance = random.Random(1)

    def run(self):
        for step in self.suite.steps(self.done, self.suite.sampling):
            assert step.key not in self.done
            if step.fresh_load or step.request.context_tokens != self.context:
                self.context = step.request.context_tokens
                self.loads.append(self.context - 128)
                self.clock += self.load_s
            exchange = self.answer(step.request)
            share = 1.0 if self.context <= self.on_gpu_up_to else 0.5
            asked = sample(step.key, exchanges=[exchange], evidence=step.evidence, gpu_share=share)
            assessed = self.suite.assess(asked, self.done)
            self.done[assessed.key] = assessed
            self.clock += exchange.total_s
            self.forecasts.append((self.clock, self.suite.seconds_left(self.done)))
        return [s for s in self.done.values() if s.phase == "measure"]

    def answer(self, request):
        tokens = 20 + len(request.messages[-1].content) // 5
        written = request.sampling.max_tokens
        prefill_s = tokens / 1000 * (1 + tokens / 2000)
        decode_s = written / 200 * (1 + tokens / 1000) * self.chance.gauss(1, self.noise)
        return Exchange(
            outcome="limit",
            prompt_tokens=tokens,
            output_tokens=written,
            prefill_s=prefill_s,
            decode_s=decode_s,
            first_token_s=prefill_s,
            total_s=prefill_s + decode_s,
        )


def test_a_steady_rig_takes_three_rounds_and_reads_each_prompt_three_times():
    rig = Rig(lengths=[1000, 4000])
    assert [s.case for s in rig.run()] == ["code", "prose", "1000", "4000"] * 3
    read = sum(s.exchanges[0].prompt_tokens for s in rig.done.values() if s.exchanges)
    assert read / 5000 < 3.5
    assert rig.loads == [1000, 4000, 4000, 4000]
    assert rig.suite.complete(rig.done)


def test_a_slow_load_is_not_repeated():
    rig = Rig(load_s=60, lengths=[1000, 4000])
    rig.run()
    assert rig.loads == [1000, 4000]


def test_a_short_prompt_never_runs_in_a_context_that_moves_layers_off_the_card():
    samples = Rig(on_gpu_up_to=5000, lengths=[1000, 4000, 8000, 9000]).run()
    assert {s.case for s in samples if s.gpu_share < 1} == {"8000", "9000"}
    assert len(samples) == 18


def test_a_noisy_case_goes_on_while_that_is_cheap():
    cases = [s.case for s in Rig(noise=0.04, lengths=[8000]).run()]
    assert cases.count("code") == 6
    assert cases.count("8000") == 3


def test_a_virtual_machine_takes_no_samples_that_its_drift_would_hide():
    done = {}
    for repeat, rate in enumerate([97, 100, 103], start=1):
        key = Key("code", repeat)
        done[key] = sample(key, values={DECODE.name: rate}, conditions="quiet")
    virtual = {key: s.model_copy(update={"conditions": "virtual"}) for key, s in done.items()}
    assert (Tally(done, "code").wanted(), Tally(virtual, "code").wanted()) == (3, 0)


def test_repeats_fixes_the_count():
    assert len(Rig(noise=0.2, lengths=[1000], repeats=4).run()) == 12


def test_the_time_left_is_believable_before_the_longest_prompt_is_reached():
    rig = Rig(lengths=[1000, 4000, 20_000])
    rig.run()
    first_at_1000 = list(rig.done).index(Key("1000", 1)) - 1
    for clock, left in rig.forecasts[first_at_1000:]:
        assert left == pytest.approx(rig.clock - clock, rel=0.2, abs=2)


def simulated_figure(chance, spread, drift):
    """The first case of a run of three, stopped by the real rule."""
    truth_in_this_run = chance.gauss(100, 100 * drift)
    done, values = {}, {"code": [], "prose": [], "1000": []}
    while cases := [case for case in values if Tally(done, case).wanted()]:
        for case in cases:
            values[case].append(truth_in_this_run * chance.gauss(1, spread))
            key = Key(case, len(values[case]))
            done[key] = sample(key, values={DECODE.name: values[case][-1]})
    own, pooled = values["code"], pooled_spread(values.values())
    low, high = mean_interval(METRICS[0], fmean(own), deviation(own), len(own), pooled)
    return Figure(metric=DECODE.name, value=fmean(own), low=low, high=high, n=len(own))


@pytest.mark.parametrize(
    ("spread", "drift"), [(0.005, 0.01), (0.015, 0.01), (0.03, 0.015), (0.07, 0.03)]
)
def test_the_interval_is_honest_under_the_stopping_rule(spread, drift):
    chance = random.Random(1)
    runs = [simulated_figure(chance, spread, drift) for _ in range(1000)]
    assert fmean(run.low <= 100 <= run.high for run in runs) >= 0.93
    assert fmean(separated(a, b) for a, b in pairwise(runs)) <= 0.01


@pytest.mark.parametrize("spread", [0.005, 0.015])
def test_a_steady_rig_finds_a_difference_of_a_tenth(spread):
    chance = random.Random(1)
    runs = [simulated_figure(chance, spread, drift=0.01) for _ in range(500)]
    faster = [
        run.model_copy(update={end: 1.1 * getattr(run, end) for end in ("value", "low", "high")})
        for run in runs[1:]
    ]
    assert fmean(map(separated, faster, runs)) >= 0.9


def test_a_metric_without_drift_keeps_its_plain_interval_and_a_share_ends_at_one():
    pooled = pooled_spread([[1, 2, 3]])
    assert mean_interval(DECODE, 68, 0.3, 5, pooled)[1] == 68 + 2.776 * 0.3 / 5**0.5
    assert mean_interval(DRAFT_ACCEPTANCE, 0.6, 0.4, 3) == (0, 1)


@pytest.mark.parametrize(("conditions", "apart"), [("quiet", True), ("virtual", False)])
def test_two_steady_runs_on_one_virtual_machine_are_not_separated(home, bench, conditions, apart):
    """The rates are those of two real runs of one setup, two minutes apart."""
    runs = []
    for rates in ([212, 211, 209], [175, 172, 189, 186, 177, 174]):
        samples = [
            {"case": "code", "repeat": n, "values": {DECODE.name: rate}, "conditions": conditions}
            for n, rate in enumerate(rates, start=1)
        ]
        run = write_run(home, Speed(Job()).recipe, samples, setup())
        runs.append(Figure(**figure(bench("show", run, "--json").data, DECODE.name, "code")))
    assert separated(*runs) == apart


def test_a_disturbed_sample_never_narrows_an_interval():
    def high(conditions):
        return mean_interval(METRICS[0], 100, 1, 3, None, conditions)[1]

    assert high("quiet") < high("virtual") <= high("busy")


def test_no_winner_is_named_from_a_busy_rig():
    slow = Figure(metric=DECODE.name, value=50, low=49, high=51, n=3)
    fast = Figure(metric=DECODE.name, value=262, low=260, high=264, n=3, conditions="quiet")
    assert separated(slow, fast)
    assert not separated(slow.model_copy(update={"conditions": "busy"}), fast)
