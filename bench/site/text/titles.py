"""The title and the opening sentence of a page, which also stand for it in lists and links."""

from functools import cached_property

from bench.edition import Note, Series
from bench.site.results import leads
from bench.site.results.catalogue import IndexedPage, Topic
from bench.site.results.result_set import Measure, ResultSet
from bench.site.results.rows import model_name, unsaid_quantisation
from bench.site.results.speeds import Speeds
from bench.site.text.findings import FindingWriter
from bench.site.text.notes import opening_words
from bench.site.text.wording import Wording, within_a_sentence


class PageText:
    """One test, comparison or article in one language."""

    def __init__(self, wording: Wording, page: IndexedPage) -> None:
        self.wording = wording
        self.page = page
        self.edition = page.edition
        self.rows = [series for part in page.edition.results for series in part.series]

    @cached_property
    def note(self) -> Note | None:
        """This language's note, else the one for all languages, else any: none is ever hidden."""
        for language in (self.wording.code, None):
            for note in self.edition.notes:
                if note.language == language:
                    return note
        return next(iter(self.edition.notes), None)

    @cached_property
    def title(self) -> str:
        wording = self.wording
        for note in (self.note, *self.edition.notes):
            if note and note.title and note.language in (None, wording.code):
                return note.title
        if self.edition.withdrawal:
            suite = wording.suite(self.edition) or wording.say("Article")
            return wording.say("%(what)s (withdrawn)", what=suite)
        if self.edition.sections:
            models = list(dict.fromkeys(map(model_name, self.rows)))
            return (self.note and self.note.title) or wording.language.listing(models)
        return results_title(wording, self.page.sections[0])

    @cached_property
    def summary(self) -> str:
        if self.edition.withdrawal:
            return self.wording.say("This page was withdrawn.")
        return FindingWriter(self.wording, self.page.sections[0]).headline()

    @cached_property
    def description(self) -> str:
        """What stands for the page in lists, feeds and links. An article gives its own words."""
        if self.edition.dated and self.note:
            return opening_words(self.note, self.page, self.wording.language) or self.summary
        return self.summary

    @property
    def when(self) -> str:
        say, day = self.wording.say, self.wording.language.day
        days = sorted(series.measured_on for series in self.rows)
        if not days:
            return ""
        if days[0] == days[-1]:
            return say("Measured on %(day)s.", day=day(days[0]))
        return say("Measured from %(first)s to %(last)s.", first=day(days[0]), last=day(days[-1]))

    @property
    def is_unverified(self) -> bool:
        return any(part.unverified for part in self.edition.results)

    @property
    def keywords(self) -> list[str]:
        """The models, hardware and engines on the page, for search."""
        names = [model_name(series) for series in self.rows]
        names += [self.wording.hardware(series.setup.hardware) for series in self.rows]
        names += [series.setup.engine or "" for series in self.rows]
        return [name for name in dict.fromkeys(names) if name]


def results_title(wording: Wording, results: ResultSet) -> str:
    suite, rows = wording.suite(results.edition), results.edition.series
    if not rows:
        return suite
    hardware = wording.hardware(rows[0].setup.hardware)  # A system under test has none.
    if results.edition.kind == "comparison":
        parts = [f"{suite}: {_sides(wording, results)}"]
        if len({series.setup.hardware.name for series in rows}) == 1:
            model = rows[0].group if len(results.groups) == 1 else None
            parts += filter(None, [model, hardware])
        title = " · ".join(parts)
    elif hardware:
        title = wording.say("%(suite)s on %(hardware)s", suite=suite, hardware=hardware)
    else:
        title = f"{suite}: {model_name(rows[0])}"
    if "transcribed" in rows[0].conditions:
        return f"{title} ({wording.origin(rows[0])})"
    imported = rows[0].setup.imported_from
    return f"{title} ({imported})" if imported else title


def _sides(wording: Wording, results: ResultSet) -> str:
    sides = list(dict.fromkeys(series.label for series in results.edition.series))
    if len(sides) == 2:
        return wording.say("%(first)s vs %(second)s", first=sides[0], second=sides[1])
    if results.edition.swept:
        return " × ".join(map(wording.setup_part, results.edition.swept))
    return wording.language.listing(sides)


def topic_row_name(wording: Wording, topic: Topic, series: Series) -> tuple[str, str]:
    """What a row is called on the page of a model or a card, and a detail to go under that."""
    if not topic.is_model:
        return model_name(series), unsaid_quantisation(series)
    model = series.setup.model
    quantisation = model.quantisation if model else None
    return wording.marked_hardware(series.setup.hardware), quantisation or ""


def topic_summary(wording: Wording, topic: Topic, speeds: Speeds) -> str:
    """The opening sentence of a model's or a card's page. It gives a range, and names no winner."""
    figures = []
    for row in speeds.comparable():
        found = speeds.at(row, speeds.usual)
        if found:
            figures.append(found)
    if not figures:
        scored = leads.scored_tests(topic.pages.values())
        for row in topic.rows:
            found = row.results.lead(row.series)
            if found and topic.is_model and row.results in scored:
                suite = wording.suite(row.results.edition)
                return f"{suite}: {wording.amount(found)}."
        return wording.say("All that is published about %(name)s.", name=topic.name)

    names = [topic_row_name(wording, topic, found.series) for found in figures]
    needs_detail = len({name for name, _ in names}) < len(names)

    def name(series: Series) -> str:
        name, detail = topic_row_name(wording, topic, series)
        if detail and needs_detail:
            return wording.say("%(name)s with %(detail)s", name=name, detail=detail)
        return name

    highest, lowest = figures[0], figures[-1]
    measure = wording.measure(highest.results, Measure(highest.metric, speeds.usual))
    words = {
        "what": within_a_sentence(measure),
        "high": wording.amount(highest),
        "high_name": name(highest.series),
        "low": wording.amount(lowest),
        "low_name": name(lowest.series),
    }
    if len(figures) == 1 and topic.is_model:
        return wording.say("It ran at %(high)s on %(high_name)s (%(what)s).", **words)
    if len(figures) == 1:
        return wording.say("It ran %(high_name)s at %(high)s (%(what)s).", **words)
    if topic.is_model:
        return wording.say(
            "It ran at %(high)s on %(high_name)s, down to %(low)s on %(low_name)s (%(what)s).",
            **words,
        )
    return wording.say(
        "It ran %(high_name)s at %(high)s, down to %(low_name)s at %(low)s (%(what)s).", **words
    )
