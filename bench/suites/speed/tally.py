"""One case's samples so far, and the rule for when it has enough."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean

from bench.analysis.intervals import pooled_spread, t_margin
from bench.records import Key, Sample
from bench.suites.speed.calibration import cut_of

FEWEST_SAMPLES = 3
MOST_SAMPLES = 6  # More would hardly narrow the interval: see `mean_interval`.
# A case is done when the t-interval of each of its rates is within this share of the mean.
# Each is a little over the drift that the whole interval allows for, which no sample shrinks.
PRECISION = 0.025
VIRTUAL_CPU_PRECISION = 0.125
# Once it has taken this long it settles for less, and in the end for the interval that it has.
LONG_CASE_S = 10.0
LONG_CASE_PRECISION = 0.08
MOST_CASE_S = 300.0
QUICK_LOAD_S = 5.0  # A model that loads in this time is loaded afresh for each round.
SPARE_SAMPLES = 2  # Taken in place of samples that cannot be averaged.
RATES = ("decode_tokens_per_s", "prefill_tokens_per_s")

Done = Mapping[Key, Sample]


def load_s(done: Done) -> float | None:
    """How long the model took to load from cold. None where bench did not load it."""
    sample = done.get(Key("load", 1, "load"))
    return sample.values.get("load_s") if sample else None


class Tally:
    def __init__(self, done: Done, case: str, repeats: int | None = None) -> None:
        own = [sample for sample in done.values() if sample.case == case]
        self._done = done
        self._case = case
        self.repeats = repeats
        self.load_s = load_s(done) or 0.0
        self.warmups = [sample for sample in own if sample.phase == "warmup"]
        self.misses = [sample for sample in own if sample.phase == "calibration"]
        self.measured = [sample for sample in own if sample.phase == "measure"]
        self.good = [sample for sample in self.measured if sample.status == "ok"]

    @property
    def impossible(self) -> bool:
        """Whether the case has shown that it cannot be measured on this model."""
        for sample in self.warmups + self.measured:
            if sample.status in ("beyond_context", "out_of_memory"):
                return True
            uncounted = sample.status == "off_length" and cut_of(sample) is None
            if (uncounted or sample.status == "truncated") and not self.good:
                return True
        return False

    @property
    def sample_s(self) -> float | None:
        """How long one sample takes."""
        if not self.good:
            return None
        return fmean(sample.values.get("seconds_per_answer", 0) for sample in self.good)

    def wanted(self) -> int:
        """How many more samples the case is expected to need. The rule is applied after each."""
        if self.impossible:
            return 0
        # A failed or disturbed sample says nothing of the case, so it uses up no spare.
        unusable = [s for s in self.measured if s.status not in ("ok", "failed", "disturbed")]
        over_spare = max(0, len(unusable) - SPARE_SAMPLES)
        return max(0, (self.repeats or self._enough()) - len(self.good) - over_spare)

    def _enough(self) -> int:
        """The fewest samples that would be precise enough, at the spread seen so far."""
        count = max(FEWEST_SAMPLES, len(self.good))
        if any(sample.conditions == "busy" for sample in self.good):
            return count  # No winner is named from these, however many there are.
        each_s = self.sample_s or 0.0
        if self.load_s <= QUICK_LOAD_S:
            each_s += self.load_s
        while count < MOST_SAMPLES and count * each_s < MOST_CASE_S:
            precision = self._precision(count * each_s)
            if all(self._margin(rate, count) <= precision for rate in RATES):
                break
            count += 1
        return count

    def _precision(self, taken_s: float) -> float:
        if any(sample.conditions == "virtual" for sample in self.good):
            return VIRTUAL_CPU_PRECISION
        return PRECISION if taken_s < LONG_CASE_S else LONG_CASE_PRECISION

    def _margin(self, metric: str, count: int) -> float:
        """The t-interval that a rate would have after `count` samples, as a share of its mean."""
        by_case = defaultdict(list)
        for sample in self._done.values():
            if sample.status == "ok" and metric in sample.values:
                by_case[sample.case].append(sample.values[metric])
        if self._case not in by_case:
            return 0.0
        own = pooled_spread([by_case[self._case]])
        run = pooled_spread(by_case.values())
        return t_margin(max(own.share, run.share), count, run.degrees)
