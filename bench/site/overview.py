"""Tables that reach across pages: the home page's grid, and those of a model or a card."""

from collections import Counter
from collections.abc import Iterator, Mapping

from bench.edition import Figure, Series
from bench.site import cells, labels
from bench.site.addresses import Links, hardware_address, model_address
from bench.site.catalogue import DECODE, Catalogue, Result, Subject
from bench.site.cells import Table
from bench.site.language import Language
from bench.site.setup import engine_name
from bench.site.sheet import model_name
from bench.site.wording import Wording

GRID_MODELS = 30
GRID_HARDWARE = 10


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
        usual = Counter(speed.figure.case for speed in shown).most_common(1)[0][0]

        head = cells.text_columns(say("Model"))
        for column in columns.values():
            hardware = column[0].result.series.setup.hardware
            address = hardware_address(hardware)
            name = labels.hardware_name(self.language, hardware)
            head.append(cells.column(name, href=address and links.page(address)))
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
            under += [say("declared")] * (series.setup.hardware.origin == "declared")
            return cells.figure(
                wording, series, sheet.metrics[DECODE], figure.case, ranked=name in ranked,
                under=" · ".join([*under, self.language.day(series.measured_on)]),
                href=links.page(sheet.edition.page),
            )  # fmt: skip

        def speed_order(row_key: tuple[str, str | None]) -> list[float]:
            return [-rows[row_key][n].figure.value if n in rows[row_key] else 0 for n in columns]

        body = [
            [
                cells.heading(*key, href=links.page(model_address(key[0]))),
                *(cell(key, name) for name in columns),
            ]
            for key in sorted(rows, key=speed_order)
            if rows[key].keys() & columns.keys()
        ]
        sheet = next(speed.result.sheet for speed in shown if speed.figure.case == usual)
        title = labels.metric_heading(self.language, sheet.metrics[DECODE])
        remark = say(
            "Shaded: the fastest on that hardware, and any not separated from it. Setups may "
            "differ between columns; comparison pages hold them equal."
        )
        if len(shown) < sum(map(len, speeds.values())):
            remark += " " + say("Older results are under Models and Hardware.")
        case = self.wordings[sheet.edition.page].case(usual or "")
        return Table(f"{title}, {case}", head, body, remark)

    def index(self, subjects: Mapping[str, Subject], title: str, links: Links) -> Table:
        say = self.language.say
        head = [*cells.text_columns(title, say("Last measured")), cells.column(say("Pages"))]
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
        rows = [self._row(result, result.series, of_model, links) for result in subject.results]
        return Table(self.language.say("Latest results"), self._head(of_model), rows)

    def history(self, subject: Subject, of_model: bool, links: Links) -> Table | None:
        rows = [
            row
            for result in subject.results
            if result.sheet.edition.history
            for row in self._versions(result, of_model, links)
        ]
        head = [*self._head(of_model), *cells.text_columns(self.language.say("Then changed"))]
        title = self.language.say("History across engine versions")
        return Table(title, head, rows) if rows else None

    def _versions(self, result: Result, of_model: bool, links: Links) -> Iterator[list[str]]:
        if history := result.history:
            yield [*self._row(result, result.series, of_model, links), cells.text("–")]
        for earlier in history:
            changed = ", ".join(labels.setup_name(self.language, part) for part in earlier.changed)
            row = self._row(result, earlier.series, of_model, links, earlier.figures)
            yield [*row, cells.text(changed)]

    def _head(self, of_model: bool) -> list[str]:
        say = self.language.say
        return [
            *cells.text_columns(say("Hardware") if of_model else say("Model")),
            cells.column(say("Result")),
            *cells.text_columns(say("Test"), say("Engine"), say("Measured")),
        ]

    def _row(
        self,
        result: Result,
        series: Series,
        of_model: bool,
        links: Links,
        figures: list[Figure] | None = None,
    ) -> list[str]:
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
        shown = cells.EMPTY
        if lead := sheet.lead(series.key, figures):
            shown = cells.figure(
                wording, series, sheet.metrics[lead.metric], lead.case, unit=True,
                earlier=None if figures is None else lead,
                under=wording.measure(lead.metric, lead.case),
            )  # fmt: skip
        quantisation = setup.model.quantisation if setup.model else None
        return [
            cells.heading(name, quantisation, href=address and links.page(address)),
            shown,
            cells.text(wording.suite, href=links.page(sheet.edition.page)),
            cells.text(engine_name(series, self.language), setup.backend),
            cells.text(self.language.day(series.measured_on), order=series.measured_on.toordinal()),
        ]
