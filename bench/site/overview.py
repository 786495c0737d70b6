"""Tables that reach across pages: the home page's grid, and those of a model or a card."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from bench.edition import Figure, Series
from bench.site import cells, labels
from bench.site.addresses import Links, hardware_address, model_address
from bench.site.catalogue import DECODE, Catalogue, Result, Speed, Subject
from bench.site.cells import Table
from bench.site.language import Language
from bench.site.setup import engine_name
from bench.site.sheet import model_name
from bench.site.wording import Wording, within_a_sentence

GRID_MODELS = 30
GRID_HARDWARE = 10


class _Row(NamedTuple):
    name: str
    test: str
    result: str
    engine: str


def _unsaid(quantisation: str | None, name: str) -> str:
    return quantisation if quantisation and quantisation.lower() not in name.lower() else ""


class Overview:
    def __init__(
        self, catalogue: Catalogue, wordings: Mapping[str, Wording], language: Language
    ) -> None:
        self.catalogue = catalogue
        self.wordings = wordings
        self.language = language

    def grid(self, links: Links) -> Table | None:
        say, speeds = self.language.say, self.catalogue.speeds
        rows = dict(list(speeds.items())[:GRID_MODELS])
        counts = Counter(name for row in rows.values() for name in row)
        columns = {
            name: [row[name] for row in rows.values() if name in row]
            for name, _ in counts.most_common(GRID_HARDWARE)
        }
        if not columns:
            return None
        shown = [speed for column in columns.values() for speed in column]
        ours = [speed for speed in shown if not speed.result.series.setup.imported_from]
        usual = Counter(speed.figure.case for speed in ours or shown).most_common(1)[0][0]

        head = cells.text_columns(say("Model"))
        for column in columns.values():
            hardware = column[0].result.series.setup.hardware
            address = hardware_address(hardware)
            name = labels.hardware_name(self.language, hardware)
            day = self._same_day(column)
            head.append(cells.column(name, day, href=address and links.page(address)))
        # Only a page can tell a tie from a lead, so a column is ranked only if it is one page.
        ranked = {
            name
            for name, column in columns.items()
            if len({speed.result.sheet.edition.page for speed in column}) == 1
            and column[0].result.sheet.edition.kind == "test"
        }

        def cell(row_key: tuple[str, str | None], name: str) -> str:
            if name not in rows[row_key]:
                return cells.EMPTY
            (sheet, series), figure = rows[row_key][name]
            wording = self.wordings[sheet.edition.page]
            under = [] if figure.case == usual else [wording.case(figure.case or "")]
            under.append(self._origin(series))
            if not self._same_day(columns[name]):
                under.append(self.language.day(series.measured_on))
            return cells.figure(
                wording, series, sheet.metrics[DECODE], figure.case, ranked=name in ranked,
                under=under, href=links.page(sheet.edition.page),
            )  # fmt: skip

        def speed_order(row_key: tuple[str, str | None]) -> list[float]:
            return [-rows[row_key][n].figure.value if n in rows[row_key] else 0 for n in columns]

        body = [
            [
                self._model_heading(*key, links),
                *(cell(key, name) for name in columns),
            ]
            for key in sorted(rows, key=speed_order)
            if rows[key].keys() & columns.keys()
        ]
        sheet = next(speed.result.sheet for speed in shown if speed.figure.case == usual)
        wording = self.wordings[sheet.edition.page]
        remark = say(
            "Shaded: the fastest of several models on that hardware, and any not separated from "
            "it. Setups may differ between columns; comparison pages hold them equal."
        )
        if len(shown) < sum(map(len, speeds.values())):
            remark += " " + say("Older results are under Models and Hardware.")
        case = within_a_sentence(wording.case(usual or ""))
        title = f"{wording.heading(sheet.metrics[DECODE])}, {case}"
        return Table(title, head, body, remark)

    def _model_heading(self, name: str, quantisation: str | None, links: Links) -> str:
        return cells.heading(name, _unsaid(quantisation, name), links.page(model_address(name)))

    def _origin(self, series: Series) -> str:
        """What a figure's own page says at its top, and must be said wherever else it stands."""
        if series.setup.imported_from:
            return self.language.say("imported")
        return self.language.say("declared") if series.setup.hardware.origin == "declared" else ""

    def _same_day(self, column: list[Speed]) -> str | None:
        days = {speed.result.series.measured_on for speed in column}
        return self.language.day(days.pop()) if len(days) == 1 else None

    def index(self, links: Links, of_model: bool) -> Table:
        say = self.language.say
        subjects = self.catalogue.models if of_model else self.catalogue.hardware
        title = say("Models") if of_model else say("Hardware")
        head = [self._corner(not of_model), *cells.text_columns(say("Last measured"))]
        head.append(cells.column(say("Pages")))
        rows = []
        for address, subject in sorted(subjects.items()):
            last = max(sheet.measured_on for sheet in subject.sheets.values())
            rows.append(
                [
                    cells.heading(subject.name, href=links.page(address)),
                    cells.text(self.language.day(last), order=last.toordinal()),
                    cells.number(self.language.fixed(len(subject.sheets)), len(subject.sheets)),
                ]
            )
        return Table(title, head, rows)

    def latest(self, subject: Subject, of_model: bool, links: Links) -> Table:
        say = self.language.say
        rows = [self._row(result, result.series, of_model, links) for result in subject.results]
        head = [self._corner(of_model), *cells.text_columns(say("Test"))]
        head += [cells.column(say("Result")), *cells.text_columns(say("Engine"))]
        body = [[row.name, row.test, row.result, row.engine] for row in rows]
        return Table(say("Latest results"), head, body, kind="results")

    def history(self, subject: Subject, of_model: bool, links: Links) -> Table | None:
        say, body = self.language.say, []
        for result in subject.results:
            if history := result.history:
                row = self._row(result, result.series, of_model, links)
                body.append([row.name, row.engine, row.result, row.test, cells.text("–")])
            for earlier in history:
                row = self._row(result, earlier.series, of_model, links, earlier.figures)
                changed = ", ".join(labels.setup_name(self.language, p) for p in earlier.changed)
                body.append([row.name, row.engine, row.result, row.test, cells.text(changed)])
        head = [self._corner(of_model), *cells.text_columns(say("Engine"))]
        head += [cells.column(say("Result")), *cells.text_columns(say("Test"), say("Then changed"))]
        title = say("History across engine versions")
        return Table(title, head, body, kind="results") if body else None

    def _corner(self, of_model: bool) -> str:
        say = self.language.say
        return cells.text_columns(say("Hardware") if of_model else say("Model"))[0]

    def _row(
        self,
        result: Result,
        series: Series,
        of_model: bool,
        links: Links,
        figures: list[Figure] | None = None,
    ) -> _Row:
        """`figures` are those of an earlier setup; without them, the row is the current one."""
        sheet, setup = result.sheet, series.setup
        wording = self.wordings[sheet.edition.page]
        address: str | None
        if of_model:
            name = labels.hardware_name(self.language, setup.hardware)
            address = hardware_address(setup.hardware)
        else:
            name = model_name(series) or series.label
            address = model_address(name) if setup.model else None
        # A label says what tells a row from its namesakes: a setting, say.
        detail = series.label.removeprefix(model_name(series) or "").removeprefix(
            setup.hardware.name
        )
        detail = detail.strip() or _unsaid(setup.model.quantisation if setup.model else None, name)
        shown, measure = cells.EMPTY, None
        if lead := sheet.lead(series.key, figures):
            measure = wording.measure(lead.metric, lead.case)
            shown = cells.figure(
                wording, series, sheet.metrics[lead.metric], lead.case, unit=True,
                earlier=None if figures is None else lead, under=[self._origin(series)],
            )  # fmt: skip
        return _Row(
            name=cells.heading(name, detail, href=address and links.page(address)),
            test=cells.text(wording.suite, measure, href=links.page(sheet.edition.page)),
            result=shown,
            engine=cells.text(
                engine_name(series, self.language), self.language.day(series.measured_on)
            ),
        )
