"""What the home page, a model's page and a card's page are given."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from bench.edition import Finding
from bench.site.addresses import Links
from bench.site.charts.bars import BarSource, figure_bars
from bench.site.pages.context import Choices, LanguageContext
from bench.site.pages.panels import Panel, PanelMaker
from bench.site.results import leads
from bench.site.results.catalogue import IndexedPage, PublishedRow, Topic
from bench.site.results.result_set import Measure, ResultSet
from bench.site.results.rows import file_bytes, model_name, unsaid_quantisation
from bench.site.results.speeds import Speeds
from bench.site.tables.overviews import OverviewTables
from bench.site.tables.table import Table
from bench.site.text.findings import FindingWriter
from bench.site.text.titles import PageText


class Lead(NamedTuple):
    """The answer to one of a reader's first questions, and the page that supports it."""

    question: str
    answer: str
    evidence: str
    href: str
    source: str
    is_unverified: bool = False


class LengthTable(NamedTuple):
    length: str
    name: str
    table: Table
    is_usual: bool


class Overview:
    """What the three kinds of page share."""

    def __init__(
        self, context: LanguageContext, links: Links, speeds: Speeds, pages: Iterable[IndexedPage]
    ) -> None:
        self.context = context
        self.wording = context.wording
        self.say = context.wording.say
        self.links = links
        self.speeds = speeds
        self.pages = list(pages)
        self.tables = OverviewTables(context.wording, links)

    def choices(self) -> Choices:
        rows = self.speeds.comparable()
        lengths = [(case.id, self._length_name(case.id)) for case in self.speeds.lengths]
        return self.context.choices([row.series for row in rows], lengths)

    def _length_name(self, length: str) -> str:
        rows = self.speeds.by_place.values()
        results = next(row.results for row in rows if length in row.results.cases)
        return self.wording.case(results, length)

    def _lead(self, question: str, results: ResultSet, findings: Sequence[Finding]) -> Lead:
        writer = FindingWriter(self.wording, results)
        evidence = writer.sentence(findings[0]) if len(findings) == 1 else writer.headline()
        answer = leads.sole_winner(results, findings)
        if answer is None and findings[0].key == "only":
            answer = results.series[findings[0].series].label
        return Lead(
            question,
            answer or self.say("No clear leader"),
            evidence,
            self.links.page(results.page.page),
            self.context.texts[results.page.page].title,
            bool(results.edition.unverified),
        )

    def _fastest_card(self, models: set[str] | None = None) -> list[Lead]:
        found = leads.card_comparison(self.pages, models)
        return [self._lead(self.say("Card in the lead"), *found)] if found else []

    def _fastest_model(self) -> list[Lead]:
        results = leads.speed_test(self.pages)
        if results is None or len(results.series) < 2:
            return []
        return [self._lead(self.say("Fastest model"), results, [leads.best_finding(results)])]

    @cached_property
    def _scored(self) -> list[ResultSet]:
        return [results for results in leads.scored_tests(self.pages) if len(results.series) > 1]

    def _best_answers(self) -> list[Lead]:
        question = self.say("Best answers")
        return [self._lead(question, r, [leads.best_finding(r)]) for r in self._scored[:1]]

    def quality_against_speed(self) -> Panel | None:
        """The largest scored test's own chart of that. Without one, its scores beside speeds."""
        for results in self._scored:
            for panel in PanelMaker(self.context, results).tradeoffs[:1]:
                title = f"{self.wording.suite(results.edition)} · {panel.title}"
                return panel._replace(anchor="quality-and-speed", title=title)
        return self._scores_beside_speeds(self._scored[0]) if self._scored else None

    def _scores_beside_speeds(self, results: ResultSet) -> Panel | None:
        timed = {}
        for row in self.speeds.comparable():
            timed[model_name(row.series), row.series.setup.hardware.name] = row
        score = results.key_measures[0]
        sources = []
        for series in results.ranked(score):
            speed = timed.get((model_name(series), series.setup.hardware.name))
            published = [PublishedRow(results, series), speed]
            sources.append(BarSource(self.tables.model_heading(series), published))
        if not any(source.published[1] for source in sources):
            return None
        speed_measure = Measure(self.speeds.rates[0], self.speeds.usual)
        lengths = [case.id for case in self.speeds.lengths]
        bars = figure_bars(self.wording, sources, [score, speed_measure], lengths)
        title = self.wording.suite(results.edition) + " · " + self.say("Quality and speed")
        source = self.wording.provenance(results.edition.series)
        return Panel("quality-and-speed", title, bars=bars, source=source)


class HomeOverview(Overview):
    def leads(self) -> list[Lead]:
        return self._fastest_card() + self._fastest_model() + self._best_answers()

    def grids(self) -> list[LengthTable]:
        """The grid at each prompt length. A reader's choice swaps one for another."""
        grids = []
        for case in self.speeds.lengths:
            table = self.tables.grid(self.speeds, case.id)
            name = self._length_name(case.id)
            grids.append(LengthTable(case.id, name, table, case.id == self.speeds.usual))
        return grids

    def other_speeds(self) -> Table | None:
        return self.tables.other_speeds(self.speeds)


class TopicOverview(Overview):
    """A model's or a card's page."""

    def __init__(
        self, context: LanguageContext, links: Links, topic: Topic, speeds: Speeds
    ) -> None:
        # An article may span cards, and would then answer for the wrong one.
        pages = [page for page in topic.pages.values() if topic.is_model or _is_on_one_card(page)]
        super().__init__(context, links, speeds, pages)
        self.topic = topic
        self._rows = context.catalogue.rows_with_siblings(topic)

    def leads(self) -> list[Lead]:
        if not self.topic.is_model:
            return self._fastest_model() + self._best_answers() + self._largest_that_fits()
        models = [row.series.setup.model for row in self.topic.rows]
        return self._fastest_card({model.name for model in models if model})

    def _largest_that_fits(self) -> list[Lead]:
        fitting = []
        for row in self.speeds.comparable():
            longest, size = row.results.longest_on_gpu(row.series), file_bytes(row.series)
            if longest and size:
                fitting.append((size, longest.id, row))
        if not fitting:
            return []
        size, length, (results, series) = max(fitting, key=lambda one: one[0])
        evidence = self.say(
            "Its %(size)s ran wholly on the GPU with prompts of up to %(length)s tokens. "
            "%(fitting)s of the %(tried)s models tried ran wholly on the GPU.",
            size=self.wording.language.size(size),
            length=self.wording.place(results, length),
            fitting=len(fitting),
            tried=len(self.speeds.comparable()),
        )
        name = f"{model_name(series)} {unsaid_quantisation(series)}".strip()
        page = results.page.page
        question = self.say("Largest model that fits")
        return [
            Lead(
                question,
                name,
                evidence,
                self.links.page(page, "fit"),
                self.context.texts[page].title,
            )
        ]

    def speed_chart(self) -> Panel | None:
        rows, rates = self.speeds.comparable(), self.speeds.rates
        if len(rows) < 2:
            return None
        headings = [self.tables.topic_heading(self.topic, row.series) for row in rows]
        colours = self.context.catalogue.colours_of(self._colour_label(row) for row in rows)
        sources = []
        for heading, row in zip(headings, rows, strict=True):
            look = f"colour-{colours[self._colour_label(row)]}"
            sources.append(BarSource(heading._replace(look=look), [row] * len(rates)))
        measures = [Measure(rate, self.speeds.usual_length(rate)) for rate in rates]
        bars = figure_bars(self.wording, sources, measures, [c.id for c in self.speeds.lengths])
        title = (
            self.say("Speed on each card")
            if self.topic.is_model
            else self.say("Speed of each model")
        )
        remark = self.say("These rows come from separate runs, and their setups may differ.")
        source = self.wording.provenance([row.series for row in rows])
        is_one_page = len({row.results for row in rows}) == 1
        return Panel("speed", title, bars=bars, remark="" if is_one_page else remark, source=source)

    def _colour_label(self, row: PublishedRow) -> str:
        if self.topic.is_model:
            return self.wording.hardware(row.series.setup.hardware)
        return model_name(row.series)

    def speed_and_memory(self) -> Table | None:
        return self.tables.speed_and_memory(self.topic, self.speeds)

    def scores(self) -> Table | None:
        return self.tables.scores(self.topic, self._rows)

    def comparisons(self) -> list[PageText]:
        """The comparisons and articles that it appears in."""
        texts = [self.context.texts[name] for name in self.topic.pages]
        return [text for text in texts if text.edition.kind != "test" or text.edition.dated]


def _is_on_one_card(page: IndexedPage) -> bool:
    rows = [series for results in page.sections for series in results.edition.series]
    return len({series.setup.hardware.name for series in rows}) == 1
