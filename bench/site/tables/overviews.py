"""Tables that reach across pages or suites: the home page's, a model's, a card's, a scorecard."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bench.edition import PublicFigure, Scorecard, Series
from bench.site.addresses import Links, hardware_address, model_address
from bench.site.results.catalogue import Catalogue, IndexedPage, PublishedRow, Topic
from bench.site.results.result_set import Measure, RowFigure
from bench.site.results.rows import (
    card_tag,
    file_bytes,
    gpu_bytes,
    model_name,
    model_tag,
    unsaid_quantisation,
)
from bench.site.results.speeds import ModelFile, Speeds
from bench.site.tables.details import fit_cell, fit_column, size_cell, without_empty_columns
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
from bench.site.text.numbers import with_unit
from bench.site.text.titles import topic_row_name
from bench.site.text.wording import Wording, within_a_sentence

GRID_MODELS = 30
GRID_CARDS = 10


@dataclass(frozen=True)
class OverviewTables:
    wording: Wording
    links: Links

    def model_heading(self, series: Series) -> Heading:
        model = series.setup.model
        href = self.links.page(model_address(model.name)) if model else None
        under = unsaid_quantisation(series)
        return Heading(model_name(series), under, href, model=model_tag(series))

    def _card_link(self, series: Series) -> str | None:
        address = hardware_address(series.setup.hardware)
        return self.links.page(address) if address else None

    def topic_heading(self, topic: Topic, series: Series) -> Heading:
        """A row of a model's page names its card, and one of a card's page its model."""
        if not topic.is_model:
            return self.model_heading(series)
        name, detail = topic_row_name(self.wording, topic, series)
        return Heading(
            name, detail, self._card_link(series), "", model_tag(series), card_tag(series)
        )

    def _corner(self, topic: Topic) -> Heading:
        say = self.wording.say
        return text_column(say("Hardware") if topic.is_model else say("Model"))

    def _linked(self, row: PublishedRow, cell: Cell) -> Cell:
        """A figure leads to its own page, which has its setup."""
        if cell.value is None:
            return cell
        return cell._replace(href=self.links.page(row.results.page.page))

    def grid(self, speeds: Speeds, length: str) -> Table:
        """Each model's leading speed on each card, at one prompt length."""
        wording, say = self.wording, self.wording.say
        cards = speeds.cards_in_order()[:GRID_CARDS]
        by_model: dict[ModelFile, dict[str, PublishedRow]] = {}
        for (model, card), row in speeds.by_place.items():
            if card in cards and speeds.is_comparable(row):
                by_model.setdefault(model, {})[card] = row
        models = list(by_model.values())[:GRID_MODELS]  # The newest.
        models.sort(key=lambda on: max(map(speeds.value, on.values())), reverse=True)

        columns = [text_column(say("Model"))]
        rows = [TableRow(self.model_heading(next(iter(on.values())).series), []) for on in models]
        measure = Measure(speeds.rates[0], length)
        for card in cards:
            published = [on[card] for on in models if card in on]
            if not published:
                continue
            columns.append(self._card_column(published))
            # Only a page can tell a tie from a lead, so a column is ranked only if it is one page.
            sources = {row.results for row in published}
            ranked = len(sources) == 1 and published[0].results.edition.kind == "test"
            for table_row, on in zip(rows, models, strict=True):
                cell = EMPTY
                if card in on:
                    cell = measure_cell(wording, *on[card], measure, ranked=ranked)
                    cell = self._linked(on[card], cell)
                table_row.cells.append(cell)

        remark = say(
            "Shaded: the fastest of several models on that hardware, and any not separated from "
            "it. Setups may differ between columns; comparison pages hold them equal."
        )
        if len(by_model) > GRID_MODELS or len(speeds.cards_in_order()) > GRID_CARDS:
            remark += " " + say("Older results are under Models and Hardware.")
        return Table(wording.heading(measure.metric), columns, rows, remark)

    def _card_column(self, rows: list[PublishedRow]) -> Heading:
        series = rows[0].series
        name = self.wording.marked_hardware(series.setup.hardware)
        day = self.wording.language.day(max(row.series.measured_on for row in rows))
        return Heading(name, day, self._card_link(series), card=card_tag(series))

    def other_speeds(self, speeds: Speeds) -> Table | None:
        """What the grid cannot hold: figures that were imported, or taken at other lengths."""
        wording, say, rows = self.wording, self.wording.say, []
        for row in speeds.others()[:GRID_MODELS]:
            figures = [speeds.at(row, case.id) for case in row.results.edition.cases]
            found = next(filter(None, figures), None) or speeds.at(row, None)
            if found is None:
                continue
            cell = self._linked(row, figure_cell(wording, found))
            case = wording.case(row.results, found.figure.case)
            hardware = wording.marked_hardware(row.series.setup.hardware)
            cells = [
                text_cell(hardware, href=self._card_link(row.series)),
                cell._replace(notes=[*cell.notes, case]),
                text_cell(row.series.setup.imported_from or "bench", wording.origin(row.series)),
            ]
            heading = self.model_heading(row.series)._replace(card=card_tag(row.series))
            rows.append(TableRow(heading, cells))
        if not rows:
            return None
        columns = [text_column(say("Model")), text_column(say("Hardware"))]
        columns.append(Heading(wording.heading(speeds.rates[0]), look="unsorted"))
        columns.append(text_column(say("Measured by")))
        remark = say("These were measured in different ways, so they are not ranked.")
        return Table(say("Other speeds"), columns, rows, remark, "results")

    def models(self, catalogue: Catalogue) -> Table:
        """The list of all models, with how large each is and how fast it has run."""
        wording, say = self.wording, self.wording.say
        speeds = Speeds(catalogue, catalogue.rows)
        timed = speeds.comparable()
        fastest: dict[str, Cell] = {}  # By the model's address.
        for row in timed:
            topic, found = catalogue.model_of(row.series), speeds.at(row, speeds.usual)
            if topic and found and topic.address not in fastest:
                cell = self._linked(row, figure_cell(wording, found))
                card = wording.marked_hardware(row.series.setup.hardware)
                fastest[topic.address] = cell._replace(notes=[*cell.notes, card], look="wraps")
        speed = Heading("")  # With no speeds, the column is left out.
        if timed:
            length = wording.case(timed[0].results, speeds.usual)
            under = say("highest observed, %(case)s", case=within_a_sentence(length))
            speed = Heading(wording.heading(speeds.rates[0]), under)

        rows = []
        for topic in _each_once(catalogue.models):
            size = size_cell(wording, file_bytes(topic.series[0]))
            rows.append(self._topic_row(topic, [size, fastest.get(topic.address, EMPTY)]))
        columns = [text_column(say("Model")), Heading(say("File size")), speed]
        columns.append(Heading(say("Last measured")))
        return without_empty_columns(Table(say("Models"), columns, rows))

    def hardware(self, catalogue: Catalogue) -> Table:
        """The list of all hardware, with its memory and how many models it has run."""
        wording, say, rows = self.wording, self.wording.say, []
        for topic in _each_once(catalogue.hardware):
            memory = size_cell(wording, gpu_bytes(topic.series[0]))
            models = set(map(model_tag, topic.series))
            rows.append(self._topic_row(topic, [memory, Cell(wording.language.fixed(len(models)))]))
        columns = [text_column(say("Hardware")), Heading(say("GPU memory")), Heading(say("Models"))]
        columns.append(Heading(say("Last measured")))
        return without_empty_columns(Table(say("Hardware"), columns, rows))

    def _topic_row(self, topic: Topic, cells: list[Cell]) -> TableRow:
        last = max(series.measured_on for series in topic.series)
        day = Cell(self.wording.language.day(last), order=last.toordinal())
        return TableRow(Heading(topic.name, href=self.links.page(topic.address)), [*cells, day])

    def speed_and_memory(self, topic: Topic, speeds: Speeds) -> Table | None:
        """For each card of a model, or each model on a card: how fast, how big and how thirsty."""
        published = speeds.comparable()
        if not published:
            return None
        wording = self.wording
        measures = [Measure(rate, speeds.usual_length(rate)) for rate in speeds.rates]
        metrics = {m.name: m for row in published for m in row.results.edition.metrics}.values()
        measures += [Measure(m, speeds.usual) for m in metrics if m.topic == "memory"]
        measures += [Measure(m) for m in metrics if m.topic == "energy" and m.headline]

        columns = [self._corner(topic)]
        for metric, case in measures:
            columns.append(
                Heading(wording.heading(metric), wording.case(published[0].results, case))
            )
        columns += [Heading(wording.say("File size")), fit_column(wording)]
        rows = []
        for row in published:
            cells = [measure_cell(wording, *row, measure) for measure in measures]
            cells[0] = self._linked(row, cells[0])
            cells += [size_cell(wording, file_bytes(row.series)), fit_cell(wording, *row)]
            rows.append(TableRow(self.topic_heading(topic, row.series), cells))
        title = wording.say("Speed, memory and energy")
        return without_empty_columns(Table(title, columns, rows))

    def scores(self, topic: Topic, published: Iterable[PublishedRow]) -> Table | None:
        """A column for each suite that judges quality, with any count to beware of."""
        wording = self.wording
        columns: dict[str, Heading] = {}
        cells: dict[Heading, dict[str, Cell]] = {}
        for row in published:
            found = row.results.lead(row.series)
            if found is None or found.metric.topic != "quality":
                continue
            suite = wording.suite(row.results.edition)
            columns.setdefault(suite, Heading(suite, wording.heading(found.metric)))
            cell = self._linked(row, self._with_warnings(found))
            cells.setdefault(self.topic_heading(topic, row.series), {}).setdefault(suite, cell)
        if not cells:
            return None

        # The suite that most rows have comes first, and gives the rows their order.
        counts = Counter(suite for by_suite in cells.values() for suite in by_suite)
        suites = [suite for suite, _ in counts.most_common()]
        rows = []
        for heading, by_suite in cells.items():
            rows.append(TableRow(heading, [by_suite.get(suite, EMPTY) for suite in suites]))
        rows.sort(key=lambda row: (row.cells[0] is EMPTY, -(row.cells[0].value or 0)))
        headings = [self._corner(topic), *(columns[suite] for suite in suites)]
        return Table(wording.say("Scores"), headings, rows)

    def _with_warnings(self, found: RowFigure) -> Cell:
        cell = figure_cell(self.wording, found)
        notes = [*cell.notes, *filter(None, [self.wording.origin(found.series)])]
        for metric in found.results.overall:
            count = found.results.find(found.series, metric)
            is_relevant = metric.warning == "headline" and found.metric.topic == "quality"
            if is_relevant and count and count.figure.value:
                notes.append(f"{self.wording.metric(metric)}: {self.wording.amount(count)}")
        return cell._replace(notes=list(dict.fromkeys(notes)))

    def latest(self, topic: Topic) -> Table:
        """Every result of a model or a card. They are of many kinds, so they cannot be sorted."""
        say = self.wording.say
        rows = [self._result_row(topic, row, row.series) for row in topic.rows]
        return Table(say("Latest results"), self._result_columns(topic), rows, look="results")

    def history(self, topic: Topic) -> Table | None:
        say, rows = self.wording.say, []
        for published in topic.rows:
            history = published.history
            if history:
                rows.append(self._result_row(topic, published, published.series))
                rows[-1].cells.append(text_cell(""))
            for earlier in reversed(history):
                rows.append(self._result_row(topic, published, earlier.series, earlier.figures))
                rows[-1].cells.append(text_cell(self.wording.setup_parts(earlier.changed)))
        if not rows:
            return None
        columns = [*self._result_columns(topic), text_column(say("Then changed"))]
        return Table(say("History across engine versions"), columns, rows, look="results")

    def _result_columns(self, topic: Topic) -> list[Heading]:
        say = self.wording.say
        return [
            self._corner(topic),
            text_column(say("Test")),
            text_column(say("Engine")),
            Heading(say("Result"), look="unsorted"),
        ]

    def _result_row(
        self,
        topic: Topic,
        row: PublishedRow,
        series: Series,
        earlier: list[PublicFigure] | None = None,
    ) -> TableRow:
        """With `earlier`, the row shows those figures of an earlier setup."""
        wording, results = self.wording, row.results
        heading = self.topic_heading(topic, series)
        # What remains of the label tells the row from its namesakes: a setting, say.
        detail = series.label.removeprefix(model_name(series))
        detail = detail.removeprefix(wording.hardware(series.setup.hardware)).strip()
        result, measure = EMPTY, ""
        found = results.lead(series, earlier)
        if found:
            measure = wording.measure(results, Measure(found.metric, found.figure.case))
            result = self._with_warnings(found)
            result = result._replace(text=with_unit(result.text, found.metric))
        cells = [
            text_cell(wording.suite(results.edition), measure, self.links.page(results.page.page)),
            text_cell(wording.engine(series), wording.language.day(series.measured_on)),
            result,
        ]
        return TableRow(heading._replace(under=detail or heading.under), cells)

    def scorecard(self, page: IndexedPage, scorecard: Scorecard) -> Table:
        """An article's models by speed, memory, energy and each suite's score."""
        wording, say = self.wording, self.wording.say
        sections = {results.edition.section: results for results in page.sections}
        columns = [text_column(say("Model"))]
        rows = [TableRow(Heading(model), []) for model in scorecard.models]
        for column in scorecard.columns:
            results = sections[column.section]
            metric = results.metrics[column.metric]
            name, under = wording.heading(metric), wording.case(results, column.case)
            if not results.is_timed:
                name, under = wording.suite(results.edition), name
            columns.append(Heading(name, under))
            for row, key in zip(rows, column.series, strict=True):
                if key is None:
                    row.cells.append(EMPTY)
                    continue
                found = results.find(results.series[key], metric, column.case)
                if found is None:
                    measure = Measure(metric, column.case)
                    row.cells.append(measure_cell(wording, results, results.series[key], measure))
                    continue
                cell = self._with_warnings(found)
                # Without an interval a figure ties with every other, however far behind.
                is_judged = len(column.leaders) == 1 or found.figure.low is not None
                if key in column.leaders and is_judged:
                    tie = [say("not separated")] if len(column.leaders) > 1 else []
                    cell = cell._replace(look="best", notes=[*cell.notes, *tie])
                row.cells.append(cell)
        remark = say("Shaded: the best observed, and any not separated from it.")
        return Table(say("Scorecard"), columns, rows, remark)


def _each_once(topics: Mapping[str, Topic]) -> list[Topic]:
    """In the order of their addresses. A model with two names is there under both."""
    return [topics[address] for address in sorted({topic.address for topic in topics.values()})]
