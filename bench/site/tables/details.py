"""The tables further down a page: memory, cost, sensors, what was held equal, and history."""

from collections.abc import Sequence

from bench.edition import Confirmation, Cost, Earlier, PublicMetric, Series, Trace, Value
from bench.site.results.result_set import Measure, ResultSet, RowFigure
from bench.site.results.rows import file_bytes, full_label
from bench.site.tables.figures import MAX_QUESTIONS, FigureTables
from bench.site.tables.table import (
    EMPTY,
    Cell,
    Heading,
    Table,
    TableRow,
    figure_cell,
    measure_cell,
    text_cell,
    text_column,
)
from bench.site.text import labels
from bench.site.text.wording import Wording


def size_cell(wording: Wording, size: int | None) -> Cell:
    return Cell(wording.language.size(size), order=size) if size else EMPTY


def fit_cell(wording: Wording, results: ResultSet, series: Series) -> Cell:
    """The longest prompt that ran wholly on the GPU, and where the row stopped fitting."""
    misfit = results.first_misfit(series)
    notes = []
    if misfit:
        reason = wording.label(labels.GAPS, misfit.status)
        length = wording.place(results, misfit.case)
        notes.append(wording.say("%(reason)s at %(length)s", reason=reason, length=length))
    longest = results.longest_on_gpu(series)
    if longest:
        return Cell(wording.place(results, longest.id), notes, look="wraps")
    if series.setup.hardware.placement == "partial":
        return Cell(wording.say("never"), notes, look="none", order=0)
    return Cell("–", notes, look="none")


def fit_column(wording: Wording) -> Heading:
    return Heading(wording.say("Wholly on the GPU up to"), wording.say("prompt tokens"))


def without_empty_columns(table: Table) -> Table:
    """Leave out the columns that would be nothing but dashes."""
    kept = []
    for index in range(len(table.columns) - 1):
        if any(row.cells[index].text != "–" or row.cells[index].notes for row in table.rows):
            kept.append(index)
    columns = [table.columns[0], *(table.columns[index + 1] for index in kept)]
    rows = [TableRow(row.heading, [row.cells[index] for index in kept]) for row in table.rows]
    return table._replace(columns=columns, rows=rows)


def with_shared_notes_on_top(table: Table) -> Table:
    """Where all the cells of a column have the same notes, say them once, under its heading."""
    for index, column in enumerate(table.columns[1:]):
        filled = [row.cells for row in table.rows if row.cells[index] is not EMPTY]
        notes = {" · ".join(cells[index].notes) for cells in filled}
        if len(notes) == 1:
            table.columns[index + 1] = column._replace(under=notes.pop())
            for cells in filled:
                cells[index] = cells[index]._replace(notes=())
    return table


class DetailTables:
    def __init__(self, tables: FigureTables) -> None:
        self.tables = tables
        self.wording = tables.wording
        self.language = tables.wording.language
        self.say = tables.wording.say
        self.results = tables.results
        self.edition = tables.edition

    def fit(self) -> Table | None:
        """Each file's size, the memory that it took, and how long a prompt it has room for."""
        wording, results = self.wording, self.results
        if not results.lengths:
            return None
        memory = [metric for metric in self.edition.metrics if metric.topic == "memory"]
        columns = [self.tables.corner, Heading(self.say("File size"))]
        columns += [Heading(wording.heading(m), self.say("at the longest prompt")) for m in memory]
        columns.append(fit_column(wording))
        rows = []
        for series in self.edition.series:
            cells = [size_cell(wording, file_bytes(series))]
            cells += [self._at_longest(series, metric) for metric in memory]
            cells.append(fit_cell(wording, results, series))
            rows.append(self.tables.row(series, cells))
        table = without_empty_columns(Table(self.say("Does it fit?"), columns, rows))
        return table if len(table.columns) > 2 else None

    def _at_longest(self, series: Series, metric: PublicMetric) -> Cell:
        for case in reversed(self.results.lengths):
            found = self.results.find(series, metric, case.id)
            if found:
                cell = figure_cell(self.wording, found)
                return cell._replace(notes=[*cell.notes, self.wording.case(self.results, case.id)])
        return EMPTY

    def costs(self) -> Table | None:
        if not self.edition.costs:
            return None
        say = self.say
        columns = [
            self.tables.corner,
            Heading(say("Electricity for a million tokens")),
            Heading(say("Price of the hardware")),
            Heading(say("Speed for the money")),
        ]
        rows = []
        for cost in self.edition.costs:
            cells = [self._electricity(cost), self._price(cost), self._speed_for_money(cost)]
            rows.append(self.tables.row(self.results.series[cost.series], cells))
        remark = say("Prices were declared by the owner, not measured.")
        table = Table(say("What does it cost?"), columns, rows, remark)
        return with_shared_notes_on_top(without_empty_columns(table))

    def _electricity(self, cost: Cost) -> Cell:
        if cost.million_tokens is None:
            return EMPTY
        money = self.language.money
        notes = [self.say("at %(price)s a kWh", price=money(cost.kwh_price or 0, cost.currency))]
        if cost.energy_metric in self.results.metrics:
            notes.append(self.wording.metric(self.results.metrics[cost.energy_metric]))
        return Cell(money(cost.million_tokens, cost.currency), notes, cost.million_tokens, "wraps")

    def _price(self, cost: Cost) -> Cell:
        if cost.hardware_price is None:
            return EMPTY
        notes = [self.language.day(cost.priced_on)] if cost.priced_on else []
        price = self.language.money(cost.hardware_price, cost.currency)
        return Cell(price, notes, cost.hardware_price)

    def _speed_for_money(self, cost: Cost) -> Cell:
        if cost.speed_per_thousand is None:
            return EMPTY
        metric = self.results.metrics[cost.speed_metric]
        speed = self.language.quantity(Value(value=cost.speed_per_thousand), metric)
        notes = [self.say("for each %(amount)s", amount=self.language.money(1000, cost.currency))]
        notes += filter(None, [self.wording.case(self.results, cost.speed_case)])
        return Cell(speed, notes, cost.speed_per_thousand, "wraps")

    def readings(self, metric: PublicMetric, traces: Sequence[Trace]) -> Table:
        """Where each line of a sensor's chart starts, peaks and ends."""
        say, rows = self.say, []
        for trace in traces:
            values = [value for _, value in trace.points]
            ends = (values[0], max(values), values[-1])
            cells = [Cell(self.language.fixed(value)) for value in ends]
            rows.append(self.tables.row(self.results.series[trace.series], cells, in_group=True))
        columns = [Heading(say("Start")), Heading(say("Highest")), Heading(say("End"))]
        traced = {t.series for t in self.edition.traces if t.quantity == traces[0].quantity}
        group = self.results.groups[self.results.series[traces[0].series].group]
        lacking = [series.label for series in group if series.key not in traced]
        remark = say("No readings for %(who)s.", who=", ".join(lacking)) if lacking else ""
        return Table(self.wording.heading(metric), [self.tables.corner, *columns], rows, remark)

    def throttling(self) -> Table | None:
        reasons = sorted({why for series in self.edition.series for why in series.throttled or ()})
        if not reasons:
            return None
        rows = []
        for series in self.edition.series:
            if series.throttled is not None:
                shares = [series.throttled.get(reason, 0) for reason in reasons]
                cells = [Cell(self.language.percent(share)) for share in shares]
                rows.append(self.tables.row(series, cells))
        columns = [Heading(self.wording.label(labels.THROTTLES, reason)) for reason in reasons]
        remark = self.say("The share of the time that the card reported holding back, by reason.")
        return Table(self.say("Throttling"), [self.tables.corner, *columns], rows, remark)

    def gaps(self) -> Table | None:
        if not self.edition.gaps:
            return None
        say, rows = self.say, []
        for gap in self.edition.gaps:
            cells = [
                text_cell(self.wording.case(self.results, gap.case)),
                text_cell(self.wording.label(labels.GAPS, gap.status)),
                Cell(self.language.fixed(gap.count)),
            ]
            rows.append(self.tables.row(self.results.series[gap.series], cells))
        columns = [text_column(say("Prompt")), text_column(say("Reason")), Heading(say("Samples"))]
        return Table(say("Samples not averaged"), [self.tables.corner, *columns], rows)

    def tool_trails(self) -> list[Table]:
        """For each row, the tools that each answer called."""
        if not any(answer.tools for answer in self.edition.answers):
            return []
        say = self.say
        by_series: dict[str, list[TableRow]] = {}
        for answer in self.edition.answers:
            repeat = say("repeat %(number)s", number=answer.repeat)
            heading = Heading(self.wording.case(self.results, answer.case), repeat)
            row = TableRow(heading, [text_cell(" → ".join(answer.tools))])
            by_series.setdefault(answer.series, []).append(row)
        columns = [text_column(say("Question")), text_column(say("Tools, in the order called"))]
        tables = []
        for key, rows in by_series.items():
            rest = say("The JSON download has the rest.") if len(rows) > MAX_QUESTIONS else ""
            title = full_label(self.results.series[key])
            tables.append(Table(title, columns, rows[:MAX_QUESTIONS], rest, "words"))
        return tables

    def held_equal(self) -> Table | None:
        if not self.edition.held_equal:
            return None
        say = self.say
        held: dict[Heading, list[str]] = {}
        for control in sorted(self.edition.held_equal, key=lambda control: control.value is None):
            name = self.wording.setup_part(control.name)
            if control.value is None:
                name, value = say("Unknown, so it may differ"), name
            elif control.name.startswith("setting."):
                name, value = say("Settings"), f"{name}={control.value}"  # There may be thirty.
            elif control.name == "suite":
                value = self.wording.suite(self.edition)
            elif control.name in ("model_bytes", "parameters") and control.value.isdecimal():
                value = self.language.fixed(int(control.value))
            else:
                value = control.value
            held.setdefault(Heading(name, control.group), []).append(value)
        rows = [TableRow(heading, [text_cell(", ".join(parts))]) for heading, parts in held.items()]
        columns = [text_column(say("Part of the setup")), text_column(say("Value"))]
        return Table(say("Held equal"), columns, rows, look="words")

    def earlier(self, earlier: Earlier) -> Table:
        """The figures that a row had before its setup changed."""
        rows = []
        for figure in earlier.figures[:MAX_QUESTIONS]:
            if figure.metric in self.results.metrics:
                found = RowFigure(self.results, earlier.series, figure)
                rows.append(TableRow(self._figure_name(found), [figure_cell(self.wording, found)]))
        columns = [text_column(self.say("Figure")), Heading(self.say("Value"))]
        return Table(full_label(earlier.series), columns, rows)

    def confirmation(self, again: Confirmation) -> Table:
        """A rerun's figures, beside the published ones that they agree with."""
        series, rows = self.results.series[again.series], []
        for figure in again.figures[:MAX_QUESTIONS]:
            if figure.metric not in self.results.metrics:
                continue
            found = RowFigure(self.results, series, figure)
            measure = Measure(found.metric, figure.case)
            published = measure_cell(self.wording, self.results, series, measure)
            text = self.wording.figure(found)
            rerun = Cell(text.number, text.notes, figure.value)
            rows.append(TableRow(self._figure_name(found), [published, rerun]))
        say = self.say
        columns = [text_column(say("Figure")), Heading(say("Published"))]
        columns.append(Heading(say("Measured again"), self.language.day(again.measured_on)))
        return Table(full_label(series), columns, rows)

    def _figure_name(self, found: RowFigure) -> Heading:
        case = self.wording.case(self.results, found.figure.case)
        return Heading(self.wording.heading(found.metric), case)

    def versions(self, metric: PublicMetric, figures: Sequence[RowFigure]) -> Table:
        """One metric at each dated version of a system under test, newest first."""
        rows = []
        for found in reversed(figures):
            setup = found.series.setup
            version = " ".join(f"{name}={value}" for name, value in setup.labels.items())
            day = Heading(self.language.day(found.series.measured_on), found.series.label)
            rows.append(TableRow(day, [text_cell(version), figure_cell(self.wording, found)]))
        title = self.wording.heading(metric)
        columns = [text_column(self.say("Measured")), text_column(self.say("Version"))]
        return without_empty_columns(Table(title, [*columns, Heading(title)], rows))
