"""A comparison's tables of ratios."""

from collections.abc import Mapping

from bench.edition import PublicMetric
from bench.site.results.ratios import shown_ratios
from bench.site.tables.figures import FigureTables
from bench.site.tables.table import EMPTY, Cell, Heading, Table, TableRow

_MAX_COLUMNS = 12


class RatioTables:
    def __init__(self, figures: FigureTables) -> None:
        self.figures = figures
        self.wording = figures.wording
        self.say = figures.say
        self.results = figures.results
        self.edition = figures.edition
        self.shown = shown_ratios(figures.results)

    def tables(self, only: str = "") -> list[Table]:
        """A table for each metric that has cases, then one for those over the whole run.

        `only` names the one metric to keep.
        """
        cells: dict[tuple[str, str | None], dict[str, Cell]] = {}  # By metric and case, then row.
        baselines: dict[str, None] = {}
        for ratio in self.shown:
            if only and ratio.metric != only:
                continue
            notes = () if ratio.separated else [self.say("not separated")]
            cell = Cell(self.wording.language.times(ratio.ratio), notes, ratio.ratio)
            cells.setdefault((ratio.metric, ratio.case), {})[ratio.series] = cell
            baselines[self.results.series[ratio.baseline].label] = None
        remark = self.say("%(name)s is 1.00×.", name=" / ".join(baselines))

        tables = []
        for metric in self.edition.metrics:
            cases = [case for case in self.results.cases if (metric.name, case) in cells]
            if cases:
                tables.append(self._by_case(metric, cases, cells, remark))
        overall = [metric for metric in self.edition.metrics if (metric.name, None) in cells]
        if overall:
            columns = [Heading(self.wording.metric(m), self.wording.direction(m)) for m in overall]
            rows = self._rows([cells[metric.name, None] for metric in overall])
            tables.append(
                Table(self.say("Over the whole run"), [self.figures.corner, *columns], rows, remark)
            )
        return tables

    def _by_case(
        self,
        metric: PublicMetric,
        cases: list[str],
        cells: Mapping[tuple[str, str | None], Mapping[str, Cell]],
        remark: str,
    ) -> Table:
        direction = self.wording.direction(metric)
        if direction:
            remark = f"{remark.removesuffix('.')}; {direction}."
        for axis in self.edition.axes:
            remark += " " + self.figures.columns_are(axis)
        if len(cases) > _MAX_COLUMNS:
            remark += " " + self.say("The JSON download has the rest.")
        cases = cases[:_MAX_COLUMNS]
        columns = [self.figures.corner, *map(self.figures.case_column, cases)]
        rows = self._rows([cells[metric.name, case] for case in cases])
        return Table(self.wording.metric(metric), columns, rows, remark)

    def _rows(self, columns: list[Mapping[str, Cell]]) -> list[TableRow]:
        rows = []
        for series in self.edition.series:
            if any(series.key in column for column in columns):
                # A ratio has two cards, so a reader's choice of one does not hide it.
                heading = self.figures.headings[series.key]._replace(card="")
                rows.append(TableRow(heading, [cells.get(series.key, EMPTY) for cells in columns]))
        return rows
