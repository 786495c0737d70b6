"""Corrections and withdrawals as dated entries, for a page's top, the log and its feed."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from bench.edition import (
    Change,
    Conclusion,
    Correction,
    FindingChange,
    PublicMetric,
    RatioChange,
    Value,
)
from bench.site.results.ratios import is_turned_over
from bench.site.results.result_set import Measure, ResultSet
from bench.site.text.titles import PageText

_LINES_SHOWN = 4


class ChangedClaim(NamedTuple):
    what: str
    old: str
    new: str  # Empty where it was removed.


@dataclass(frozen=True)
class LogEntry:
    id: str
    kind: Literal["corrected", "withdrawn", "returned"]
    at: datetime
    reason: str
    page: str
    title: str
    leading: list[ChangedClaim] = field(default_factory=list)  # What really moved.
    folded: list[ChangedClaim] = field(default_factory=list)


def log_entries(text: PageText) -> list[LogEntry]:
    """A page's corrections and its withdrawal, newest first."""
    edition, entries = text.edition, []
    for correction in edition.corrections:
        leading, folded = _ClaimWriter(text).claims(correction)
        entry = LogEntry(
            correction.id,
            "returned" if correction.withdrawn else "corrected",
            correction.at,
            correction.reason,
            edition.page,
            text.title,
            leading,
            folded,
        )
        entries.append(entry)
    if edition.withdrawal:
        at, reason = edition.withdrawal.at, edition.withdrawal.reason
        name = f"withdrawn-{at:%Y%m%d%H%M%S}"
        entries.append(LogEntry(name, "withdrawn", at, reason, edition.page, text.title))
    return entries[::-1]


class _ClaimWriter:
    def __init__(self, text: PageText) -> None:
        self.page = text.page
        self.wording = text.wording
        self.language = text.wording.language
        self.say = text.wording.say
        # What the page leads with is what a reader may have quoted, so it is told first.
        self._leading = set()
        for results in self.page.sections:
            self._leading |= {(f.metric, f.case) for f in results.edition.findings[:1]}

    def claims(self, correction: Correction) -> tuple[list[ChangedClaim], list[ChangedClaim]]:
        """The few that lead, and the rest. A conclusion comes before the figures behind it."""
        conclusions = sorted(correction.findings, key=self._is_aside)
        numbers: list[Change | RatioChange] = [*correction.changes, *correction.ratios]
        numbers.sort(key=lambda change: (change.minor, self._is_aside(change), -_size(change)))
        moved = [self._number(change) for change in numbers if not change.minor]
        steady = [self._number(change) for change in numbers if change.minor]

        concluded = [self._conclusion(change) for change in conclusions]
        claims = concluded[:1] + moved + concluded[1:]
        if not claims:
            return steady[:1], steady[1:]
        return claims[:_LINES_SHOWN], claims[_LINES_SHOWN:] + steady

    def _is_aside(self, change: Change | RatioChange | FindingChange) -> bool:
        return (change.metric.name, change.case) not in self._leading

    def _results(self, series: str) -> ResultSet:
        return self.page.holding(series) or self.page.sections[0]

    def _measure(self, results: ResultSet, metric: PublicMetric, case: str | None) -> str:
        measure = self.wording.measure(results, Measure(metric, case))
        if len(self.page.sections) > 1:
            return f"{self.wording.suite(results.edition)}: {measure}"
        return measure

    def _number(self, change: Change | RatioChange) -> ChangedClaim:
        return self._figure(change) if isinstance(change, Change) else self._ratio(change)

    def _figure(self, change: Change) -> ChangedClaim:
        language, metric = self.language, change.metric
        measure = self._measure(self._results(change.series), metric, change.case)
        what = f"{change.label} — {measure}"
        if change.new is None:
            return ChangedClaim(what, language.quantity(change.old, metric), "")
        more = language.places_to_differ(change.old, change.new, metric)
        old = language.quantity(change.old, metric, more)
        new = language.quantity(change.new, metric, more)
        if old == new:  # Only the interval or the count moved.
            old += self._spread(change.old, metric)
            new += self._spread(change.new, metric)
        return ChangedClaim(what, old, new)

    def _spread(self, value: Value, metric: PublicMetric) -> str:
        interval = self.language.with_interval(value, metric)[1]
        return f" ({interval or '–'}, n={value.n or '?'})"

    def _ratio(self, change: RatioChange) -> ChangedClaim:
        """In the direction that the page now shows its ratios."""
        results = self._results(change.series)
        top, bottom, old, new = change.label, change.baseline_label, change.old, change.new
        if is_turned_over(results) and old > 0 and new != 0:
            top, bottom = bottom, top
            old = 1 / old
            new = None if new is None else 1 / new
        sides = self.say("%(first)s relative to %(second)s", first=top, second=bottom)
        what = f"{sides} — {self._measure(results, change.metric, change.case)}"
        return ChangedClaim(what, self.language.times(old), self.language.times(new) if new else "")

    def _conclusion(self, change: FindingChange) -> ChangedClaim:
        having = [r for r in self.page.sections if change.metric.name in r.metrics]
        results = (having or self.page.sections)[0]
        measure = self.wording.measure(results, Measure(change.metric, change.case))
        what = " — ".join(filter(None, [self.say("Conclusion"), change.group, measure]))
        new = self._told(change.new) if change.new else ""
        return ChangedClaim(what, self._told(change.old), new)

    def _told(self, conclusion: Conclusion) -> str:
        words = {"name": conclusion.label, "others": self.language.listing(conclusion.others)}
        if conclusion.key == "ahead":
            return self.say("%(name)s is ahead of %(others)s", **words)
        if conclusion.key == "not_separated":
            return self.say("%(name)s is not separated from %(others)s", **words)
        if conclusion.key == "spread":
            return self.say("%(name)s is the highest, and %(others)s the lowest", **words)
        return self.say("no winner is named")


def _size(change: Change | RatioChange) -> float:
    """How far a number moved, as a share of the larger of its two values."""
    if change.new is None:
        return 1
    if isinstance(change, Change):
        old, new = change.old.value, change.new.value
    else:
        old, new = change.old, change.new
    return abs(new - old) / (max(abs(old), abs(new)) or 1)
