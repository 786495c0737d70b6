"""Tables and their cells as HTML: built here, not in a template, since a site has thousands."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape

from bench.edition import Change, Figure, Metric, Series
from bench.site import labels
from bench.site.language import Language
from bench.site.numbers import with_unit
from bench.site.wording import Wording

_LONG_NAME = 26  # On a phone, a longer one gets a line of its own above its figures.
EMPTY = '<td class="none">–</td>'


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]  # Cells as this module makes them.
    rows: list[list[str]]
    remark: str = ""
    kind: str = "figures"

    def __html__(self) -> str:
        rows = "".join([f"<tr>{''.join(row)}</tr>\n" for row in self.rows])
        remark = self.remark and f'<p class="bench-quiet">{escape(self.remark)}</p>\n'
        return (
            f'<div class="bench-table" tabindex="0" role="group" aria-label="{escape(self.title)}">'
            f'<table class="{self.kind}" style="--columns:{len(self.head) - 1}">\n'
            f"<thead><tr>{''.join(self.head)}</tr></thead>\n"
            f"<tbody>\n{rows}</tbody></table></div>\n{remark}"
        )


def _text(text: str, under: str | None, href: str | None) -> str:
    html = f'<a href="{escape(href)}">{escape(text)}</a>' if href else escape(text)
    return f"{html}<small>{escape(under)}</small>" if under else html


@lru_cache(maxsize=1024)
def column(text: str, under: str | None = None, href: str | None = None) -> str:
    return f'<th scope="col">{_text(text, under, href)}</th>'


def text_columns(*texts: str) -> list[str]:
    return [f'<th scope="col" class="text">{escape(text)}</th>' for text in texts]


@lru_cache(maxsize=1024)
def heading(
    text: str, under: str | None = None, href: str | None = None, colour: int | None = None
) -> str:
    look = "name" if colour is None else f"colour-{colour}"
    look += " long" if max(len(text), len(under or "") // 2) > _LONG_NAME else ""
    return f'<th scope="row" class="{look}">{_text(text, under, href)}</th>'


def text(text: str, under: str | None = None, href: str | None = None, order: object = "") -> str:
    sort = f' data-order="{escape(str(order))}"' if order != "" else ""
    return f'<td class="text"{sort}>{_text(text, under, href)}</td>'


def number(text: str, order: float, under: str | None = None) -> str:
    return f'<td data-order="{order:.6g}">{_text(text, under, None)}</td>'


def _struck(language: Language, changes: Iterable[Change], now: Figure | None) -> str:
    """The values that a figure had before it was corrected."""
    html = ""
    for change in changes:
        more = language.places_to_differ(change.old, now, change.metric) if now else 0
        html += f"<del>{language.value(change.old, change.metric, more)}</del> "
    return html


def figure(
    wording: Wording,
    series: Series,
    metric: Metric,
    case: str | None,
    *,
    earlier: Figure | None = None,
    ranked: bool = False,
    under: Sequence[str] = (),
    href: str | None = None,
    unit: bool = False,
) -> str:
    """A figure with all that belongs beside it, or why there is none."""
    sheet, language = wording.sheet, wording.language
    cell = (series.key, metric.name, case)
    found = earlier or sheet.figures.get(cell)
    changes = sheet.changes.get((cell, series.setup_id)) if sheet.changes else None
    old = _struck(language, changes, found) if changes else ""
    if found is None:
        why = missing(wording, series, case)
        return f'<td class="none">{old}{escape(why)}</td>' if why or old else EMPTY

    # Numbers and our own words need no escaping, which would be most of the work here.
    shown, small, tally, marks = wording.shown(found)
    if changes:
        more = language.places_to_differ(changes[-1].old, found, metric)
        shown = language.value(found, metric, more)
    if unit:
        shown = escape(with_unit(shown, metric))
    if href:
        shown = f'<a href="{escape(href)}">{shown}</a>'
    if tally:
        small = f"{tally} · {small}"
    tied = sheet.leaders.get(cell) if ranked else None
    if marks or under or tied:
        notes = [small, *marks, *map(escape, under), language.say("not separated") if tied else ""]
        small = "<br>".join(filter(None, notes))
    best = "" if tied is None else ' class="best"'
    small = small and f"<small>{small}</small>"
    return f'<td data-order="{found.value:.6g}"{best}>{old}{shown}{small}</td>'


def points(wording: Wording, series: Series, metric: Metric, case: str | None) -> str:
    """One question's points out of its repeats, shaded by how many were lost."""
    cell = (series.key, metric.name, case)
    found = wording.sheet.figures.get(cell)
    if found is None or not found.n or metric.name == "mrr":
        return figure(wording, series, metric, case)
    old = ""
    for change in wording.sheet.changes.get((cell, series.setup_id), ()):
        old += f"<del>{_won(wording.language, change.old.value, change.old.n or 1)}</del> "
    return _points(wording.language, found.value, found.n, old)


@lru_cache(maxsize=1024)
def _points(language: Language, share: float, repeats: int, old: str) -> str:
    shade = "full" if share == 1 else "part" if share else "zero"
    return (
        f'<td data-order="{share:.6g}" class="{shade}">{old}{_won(language, share, repeats)}</td>'
    )


def _won(language: Language, share: float, repeats: int) -> str:
    return f"{language.short(share * repeats, 2)}/{repeats}"


def missing(wording: Wording, series: Series, case: str | None) -> str:
    gaps = wording.sheet.gaps.get((series.key, case), ())
    return ", ".join(labels.named(wording.language, labels.GAPS, gap.status) for gap in gaps)
