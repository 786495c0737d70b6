"""The tables of figures of one test or comparison."""

from collections.abc import Mapping, Sequence

from bench.edition import PublicAxis, Series
from bench.site.results.result_set import Breakdown, Measure, ResultSet, is_score
from bench.site.results.rows import card_tag, model_tag
from bench.site.tables.table import (
    EMPTY,
    Cell,
    Heading,
    Table,
    TableRow,
    measure_cell,
    points_cell,
    shaded,
    text_cell,
    text_column,
)
from bench.site.text.wording import Wording

MAX_QUESTIONS = 200  # On the page. The downloads have them all.
_SERIES_AS_COLUMNS = 4
_QUESTIONS_AS_COLUMNS = 30
_DIFFERENCES_AS_COLUMNS = 3


class FigureTables:
    def __init__(self, wording: Wording, results: ResultSet, colours: Mapping[str, int]) -> None:
        self.wording = wording
        self.say = wording.say
        self.results = results
        self.edition = results.edition
        self.headings: dict[str, Heading] = {}  # By the key of their series.
        for series in self.edition.series:
            group = series.group if len(results.groups) > 1 else None
            look = f"colour-{colours[series.label]}"
            tags = model_tag(series), card_tag(series)
            self.headings[series.key] = Heading(series.label, group, None, look, *tags)
        self.corner = text_column(wording.setup_part(self.edition.varies))
        self._case_columns: dict[str, Heading] = {}

    def row(self, series: Series, cells: list[Cell], *, in_group: bool = False) -> TableRow:
        """`in_group` leaves out the row's group, which the table's title then names."""
        heading = self.headings[series.key]
        return TableRow(heading._replace(under=None) if in_group else heading, cells)

    def of_measures(
        self, title: str, rows: Sequence[Series], measures: list[Measure], *, ranked: bool = True
    ) -> Table:
        """A row for each series, and a column for each measure. `ranked` shades the leaders."""
        wording = self.wording
        columns = [self.corner]
        for metric, case in measures:
            columns.append(Heading(wording.heading(metric), wording.case(self.results, case)))
        body = []
        for series in rows:
            cells = [
                measure_cell(wording, self.results, series, m, ranked=ranked) for m in measures
            ]
            body.append(self.row(series, cells))
        return Table(title, columns, body)

    def key(self) -> Table | None:
        """The figures that the findings are about, and what differs between the rows."""
        measures = self.results.key_measures
        if not measures:
            return None
        rows = self.results.ranked(measures[0])
        table = self.of_measures(self.say("Key figures"), rows, measures)
        self._add_limits(table, rows)
        self._add_differences(table, rows)
        if self.results.leaders:
            remark = self.say("Shaded: the best observed, and any not separated from it.")
            return table._replace(remark=remark)
        return table

    def _add_limits(self, table: Table, rows: list[Series]) -> None:
        """A column that says where along its axis each row gives out."""
        for metric in self.edition.metrics:
            if metric.holds_above is None or not self.edition.axes:
                continue
            limit = self.wording.language.percent(metric.holds_above)
            under = self.say("first below %(limit)s", limit=limit)
            table.columns.append(Heading(self.say("Gives out at"), under, look="text"))
            for series, row in zip(rows, table.rows, strict=True):
                case = self.edition.gives_out_at(series, metric)
                if case:
                    cell = text_cell(self.wording.case(self.results, case.id))
                    row.cells.append(cell._replace(order=case.place))
                else:
                    row.cells.append(text_cell(self.say("holds throughout")))

    def _add_differences(self, table: Table, rows: list[Series]) -> None:
        wording = self.wording
        names = dict.fromkeys(name for series in rows for name in series.differs)
        parts = [name for name in names if name not in self.edition.swept]  # Labels have those.
        for name in parts[:_DIFFERENCES_AS_COLUMNS]:
            table.columns.append(text_column(wording.setup_part(name)))
            for series, row in zip(rows, table.rows, strict=True):
                row.cells.append(text_cell(wording.setup_value(series.differs.get(name))))
        rest = parts[_DIFFERENCES_AS_COLUMNS:]
        if rest:
            table.columns.append(text_column(self.say("Also differs")))
            for series, row in zip(rows, table.rows, strict=True):
                values = [
                    f"{wording.setup_part(name)}: {wording.setup_value(series.differs.get(name))}"
                    for name in rest
                ]
                row.cells.append(Cell("", values, look="text"))

    def across(self, part: Breakdown) -> Table:
        """A row for each series, and a column for each place, prompt or kind of question."""
        wording, results = self.wording, self.results
        columns = [self.corner, *map(self.case_column, part.cases)]
        measures = [Measure(part.metric, case) for case in part.cases]
        rows = []
        for series in part.series:
            cells = [measure_cell(wording, results, series, measure) for measure in measures]
            rows.append(self.row(series, cells, in_group=part.group is not None))
        remark = ""
        if part.axis:
            remark = self.columns_are(part.axis)
        table = Table(wording.heading(part.metric), columns, rows, remark)
        return shaded(table, 1) if is_score(part.metric) else table

    def columns_are(self, axis: PublicAxis) -> str:
        return self.say("Columns: %(axis)s.", axis=self.wording.axis(axis))

    def case_column(self, case: str) -> Heading:
        if case not in self._case_columns:
            known = self.results.cases.get(case)
            at = case if known and known.tokens is not None else ""
            self._case_columns[case] = Heading(self.wording.place(self.results, case), at=at)
        return self._case_columns[case]

    def questions(self, part: Breakdown, links: Mapping[str, str]) -> Table:
        """Questions by rows, turned so that long names and long lists run down the page.

        `links` lead from a question's id to its text and answers.
        """
        cases = self.listed_questions(part)
        remark = ""
        if len(cases) < len(part.cases):
            remark = self.say(
                "Showing %(shown)s of %(all)s questions; the downloads have them all.",
                shown=len(cases),
                all=self.wording.language.fixed(len(part.cases)),
            )
        title = self.wording.heading(part.metric)
        look = "points" if is_score(part.metric) else "figures"
        measures = {case: Measure(part.metric, case) for case in cases}

        def cell(series: Series, case: str) -> Cell:
            if look == "figures":
                return measure_cell(self.wording, self.results, series, measures[case])
            points = points_cell(self.wording, self.results, series, part.metric, case)
            return points if points.look == "full" else points._replace(href=links.get(case))

        if len(part.series) > _SERIES_AS_COLUMNS and len(cases) <= _QUESTIONS_AS_COLUMNS:
            columns = [Heading(self._short_name(case), href=links.get(case)) for case in cases]
            rows = [self.row(s, [cell(s, case) for case in cases]) for s in part.series]
            return Table(title, [self.corner, *columns], rows, remark, look)

        columns = [
            text_column(self.say("Prompt") if self.results.is_timed else self.say("Question"))
        ]
        columns += [self.headings[series.key]._replace(look="") for series in part.series]
        rows = []
        for case in cases:
            heading = Heading(self.wording.case(self.results, case), href=links.get(case))
            rows.append(TableRow(heading, [cell(series, case) for series in part.series]))
        return Table(title, columns, rows, remark, f"{look} questions")

    def _short_name(self, case: str) -> str:
        return case if case.isdecimal() else self.wording.case(self.results, case)

    def listed_questions(self, part: Breakdown) -> list[str]:
        """Where a page cannot list them all, it keeps those with the lowest scores."""
        if len(part.cases) <= MAX_QUESTIONS or part.metric.interval != "wilson":
            return part.cases[:MAX_QUESTIONS]

        def points(case: str) -> float:
            figures = [self.results.find(series, part.metric, case) for series in part.series]
            return sum(found.figure.value for found in figures if found)

        return sorted(part.cases, key=points)[:MAX_QUESTIONS]

    def sweep_grid(self, measure: Measure, group: str | None) -> Table:
        """One measure by two swept settings: the first down the side, the second across."""
        down, across = self.edition.swept[:2]
        by_values = {}
        for series in self.results.groups[group]:
            # A third swept setting, if there is one, joins the first.
            side = [series.differs.get(key, "") for key in self.edition.swept if key != across]
            by_values[", ".join(side), series.differs.get(across, "")] = series
        tops = list(dict.fromkeys(top for _, top in by_values))
        rows = []
        for name in dict.fromkeys(name for name, _ in by_values):
            cells = []
            for top in tops:
                row = by_values.get((name, top))
                if row is None:
                    cells.append(EMPTY)
                else:
                    cells.append(
                        measure_cell(self.wording, self.results, row, measure, ranked=True)
                    )
            rows.append(TableRow(Heading(name), cells))
        columns = [text_column(self.wording.setup_part(down))]
        columns += [Heading(f"{self.wording.setup_part(across)}={top}") for top in tops]
        highest = max(cell.value or 0 for row in rows for cell in row.cells)
        return shaded(Table(self.wording.heading(measure.metric), columns, rows), highest)
