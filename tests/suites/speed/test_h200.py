"""A default speed run that was recorded on a real NVIDIA H200, in journal format 1."""

import gzip
from pathlib import Path

import pytest

from bench.analysis.power import pcie_links, throttle_shares
from bench.records import Job
from bench.store.journal import journal_path, read_journal
from bench.suites.speed import Speed
from bench.suites.speed.tally import Tally
from tests.support.runs import figure

RUN = "208d83ec8693"


@pytest.fixture
def recorded(home):
    path = journal_path(home, RUN)
    path.parent.mkdir(parents=True)
    capture = Path(__file__).with_name("captures") / "h200.jsonl.gz"
    path.write_bytes(gzip.decompress(capture.read_bytes()))
    return read_journal(path)


def test_it_keeps_the_figures_and_intervals_that_it_was_published_with(recorded, bench):
    run = bench("show", RUN, "--json").data
    decode = figure(run, "decode_tokens_per_s", "1000")
    assert [decode[end] for end in ("low", "value", "high")] == pytest.approx(
        [275.50387112514346, 280.1016892036767, 284.69950728220994], abs=1e-9
    )
    assert figure(run, "gpu_joules_per_token")["value"] == pytest.approx(1.48, abs=0.005)


def test_its_sensors_are_read(recorded):
    [card] = recorded.header.setup.hardware.used
    assert pcie_links(recorded.readings) == {card.id: (5, 16)}
    assert set(throttle_shares(recorded.readings)[card.id]) == {"power_cap"}


def test_its_samples_pass_the_checks_and_give_the_same_rates(recorded):
    suite, done = Speed(Job()), {}
    for key, sample in recorded.samples.items():
        if sample.exchanges:
            done[key] = suite.assess(sample.model_copy(update={"values": {}}), done)
            assert (done[key].status, done[key].values) == ("ok", sample.values)
    assert Tally(done, "168000").wanted() == 0


def test_the_clock_alone_would_have_given_its_decode_rates(recorded):
    suite = Speed(Job())
    for sample in Tally(recorded.samples, "prose").good:
        uncounted = sample.exchanges[0].model_copy(update={"decode_s": None})
        values = suite.assess(sample.model_copy(update={"exchanges": [uncounted]}), {}).values
        counted = sample.values["decode_tokens_per_s"]
        assert values["decode_tokens_per_s"] == pytest.approx(counted, rel=0.01)
