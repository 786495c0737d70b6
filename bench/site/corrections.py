"""Corrections and withdrawals as dated entries, for a page's top, the log and its feed."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bench.edition import Change
from bench.site.wording import Wording


@dataclass(frozen=True)
class Line:
    what: str
    old: str
    new: str  # Empty where the figure was removed.


@dataclass(frozen=True)
class Entry:
    id: str
    kind: Literal["corrected", "withdrawn", "returned"]
    at: datetime
    reason: str
    page: str
    title: str
    lines: list[Line]


def entries_of(wording: Wording) -> list[Entry]:
    """Newest first."""
    edition, page = wording.edition, wording.edition.page
    # The figure that the page leads with is the one that a reader may have quoted.
    lead = [(finding.metric, finding.case) for finding in edition.findings[:1]]
    entries = []
    for correction in edition.corrections:
        changes = sorted(correction.changes, key=lambda c: (c.metric.name, c.case) not in lead)
        lines = [_line(change, wording) for change in changes]
        kind: Literal["corrected", "returned"] = "returned" if correction.withdrawn else "corrected"
        entries.append(
            Entry(correction.id, kind, correction.at, correction.reason, page, wording.title, lines)
        )
    if gone := edition.withdrawal:
        name = f"withdrawn-{gone.at:%Y%m%d%H%M%S}"
        entries.append(Entry(name, "withdrawn", gone.at, gone.reason, page, wording.title, []))
    return sorted(entries, key=lambda entry: entry.at)[::-1]


def _line(change: Change, wording: Wording) -> Line:
    language, metric = wording.language, change.metric
    what = f"{change.label} — {wording.measure(metric.name, change.case)}"
    if change.new is None:
        return Line(what, language.quantity(change.old, metric), "")
    more = language.places_to_differ(change.old, change.new, metric)
    old, new = (language.quantity(value, metric, more) for value in (change.old, change.new))
    if old == new:  # Only the interval or the count moved.
        old, new = (
            f"{old} ({language.with_interval(value, metric)[1] or '–'}, n={value.n or '?'})"
            for value in (change.old, change.new)
        )
    return Line(what, old, new)
