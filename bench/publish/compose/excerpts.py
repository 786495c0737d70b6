"""Figures that a note quotes from other pages, as in `{{ speed-rtx-3090/ROW.METRIC }}`.

A quote stays on the setup that it was approved with, even when the other page moves on to a newer
engine. Its value is that setup's value today, so a correction reaches it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from bench.edition import Edition, PublicFigure, Quote, Ratio, Series
from bench.errors import BenchError, suggestion
from bench.publish.compose.findings import rounded
from bench.publish.notes.quotes import find_quote, name_of
from bench.publish.plan.run_index import RunIndex

_Item = TypeVar("_Item")


class Excerpts:
    """Collects one page's excerpts, as its notes ask for them."""

    def __init__(
        self,
        quoting: Edition | None,
        published: Mapping[str, Edition],
        redraft: Callable[[str], list[Edition]],
        index: RunIndex,
    ) -> None:
        """`quoting` is the page as it is published. `redraft` gives a page's results of today."""
        self.quoting, self.published, self.redraft, self.index = quoting, published, redraft, index
        self._excerpts: dict[tuple[str, str], Edition] = {}

    @property
    def editions(self) -> list[Edition]:
        return [self._excerpts[key] for key in sorted(self._excerpts)]

    def quote(self, page_name: str, name: str) -> Quote:
        """Add the figure `name` of another page, and give the quote by which this page has it."""
        source = self._source(page_name)
        prefix = f"{page_name}/"
        part, quote = self._approved(source, prefix, name)
        rows = {series.key: series for series in part.series}
        ratio = _ratio_of(part, quote) if quote.ratio else None

        series, figures = [], []
        for key in [quote.series, ratio.baseline] if ratio else [quote.series]:
            row, figure = self._today(source.page, part, rows[key], quote)
            own_key = self._key_for(prefix + key.removeprefix(prefix), row)
            series.append(replace(row, key=own_key, differs={}))
            figures.append(replace(figure, series=own_key))
        ratios = []
        if ratio:
            value = rounded(figures[0].value / figures[1].value)
            ratios = [replace(ratio, series=series[0].key, baseline=series[1].key, ratio=value)]

        held = self._excerpts.get((prefix, part.section)) or _empty_excerpt(page_name, part)
        metrics = [metric for metric in part.metrics if metric.name == quote.metric]
        self._excerpts[prefix, part.section] = held.model_copy(
            update={
                "metrics": _joined(held.metrics, metrics, lambda metric: metric.name),
                "series": _joined(held.series, series, lambda row: row.key),
                "figures": _joined(held.figures, figures, lambda f: (f.series, f.metric, f.case)),
                "ratios": _joined(held.ratios, ratios, lambda r: (r.series, r.metric, r.case)),
            }
        )
        return replace(quote, series=series[0].key)

    def _key_for(self, key: str, row: Series) -> str:
        """One key cannot stand for two setups, as it would after the other page's update."""
        for excerpt in self._excerpts.values():
            for held in excerpt.series:
                if held.key == key and held.setup_id != row.setup_id:
                    raise BenchError(
                        f"this note quotes {key} as it was on {held.measured_on}, and that page "
                        "has moved on since. Add the runs to this article to quote more of them."
                    )
        return key

    def _source(self, name: str) -> Edition:
        for edition in self.published.values():
            if name in (edition.page, *edition.former_pages):
                if edition.withdrawal:
                    raise BenchError(f"the page '{name}' is withdrawn, so it cannot be quoted.")
                return edition
        raise BenchError(
            f"there is no approved page '{name}' to quote.{suggestion(name, self.published)}"
        )

    def _approved(self, source: Edition, prefix: str, name: str) -> tuple[Edition, Quote]:
        """Find the figure where this page has quoted it before, or else on the other page."""
        if self.quoting and self.quoting.excerpts:
            for note in self.quoting.notes:
                for quote in note.quotes:
                    if name_of(quote).lower() == f"{prefix}{name}".lower():
                        return self.quoting.holding(quote.series), quote
        quote = find_quote(source, name, prefix)
        return source.holding(quote.series), quote

    def _today(
        self, page: str, approved: Edition, row: Series, quote: Quote
    ) -> tuple[Series, PublicFigure]:
        """The row and its figure as the other page would show them now, also in its history."""
        results = self.redraft(page)
        if not results:  # Its journals are not here, so nothing can have corrected it.
            return row, next(f for f in approved.figures if _is_cell(f, row.key, quote))
        found = None
        for part in results:
            earlier = [(past.series, past.figures) for past in part.history]
            current = [(series, part.figures) for series in part.series]
            for series, figures in earlier + current:  # The last that fits is the newest.
                is_rerun = self.index.is_rerun(row.runs[0], series.runs[0])
                if series.setup_id == row.setup_id or is_rerun:
                    for figure in figures:
                        if _is_cell(figure, series.key, quote):
                            found = series, figure
        if found is None:
            raise BenchError(f"the page '{page}' no longer has this figure. Quote another.")
        return found


def _is_cell(figure: PublicFigure | Ratio, series: str, quote: Quote) -> bool:
    return (figure.series, figure.metric, figure.case) == (series, quote.metric, quote.case)


def _ratio_of(part: Edition, quote: Quote) -> Ratio:
    return next(ratio for ratio in part.ratios if _is_cell(ratio, quote.series, quote))


def _empty_excerpt(page: str, part: Edition) -> Edition:
    """It goes by the name in the note, so renaming the other page does not change this one."""
    return Edition(
        page=page,
        section=part.section,
        kind=part.kind,
        suite=part.suite,
        suite_title=part.suite_title,
        suite_kind=part.suite_kind,
        axes=part.axes,
        varies=part.varies,
    )


def _joined(held: list[_Item], new: list[_Item], key: Callable[[_Item], object]) -> list[_Item]:
    known = {key(item) for item in held}
    return held + [item for item in new if key(item) not in known]
