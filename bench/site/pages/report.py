"""What the template of a test or comparison is given, section by section."""

from functools import cached_property
from typing import NamedTuple

from bench.edition import Confirmation
from bench.site.addresses import Links
from bench.site.pages.answers import Answers
from bench.site.pages.context import Choices, LanguageContext
from bench.site.pages.panels import PanelMaker
from bench.site.pages.sections import Section, SectionMaker
from bench.site.pages.setup import SetupFacts
from bench.site.results.result_set import ResultSet
from bench.site.results.rows import full_label
from bench.site.text.caveats import URGENT_TERMS, caveats, what_did_not_fit
from bench.site.text.findings import FindingWriter
from bench.site.text.titles import results_title


class Notice(NamedTuple):
    """A line at the top of a page."""

    text: str
    href: str
    is_urgent: bool  # It is never folded away.
    is_good: bool = False


class Report:
    def __init__(self, context: LanguageContext, results: ResultSet, links: Links) -> None:
        self.context = context
        self.wording = context.wording
        self.say = context.wording.say
        self.results = results
        self.edition = results.edition
        self.links = links
        self.panels = PanelMaker(context, results)
        self.tables = self.panels.tables
        self.details = self.panels.details
        self.anchor = self.panels.anchor
        self.findings = FindingWriter(self.wording, results)
        self.answers = Answers(self.tables, self.anchor)
        self.facts = SetupFacts(self.wording, links)

    @property
    def title(self) -> str:
        return results_title(self.wording, self.results)

    def notices(self) -> list[Notice]:
        """The reruns that agreed, then the caveats."""
        notices = []
        for sentence in self._confirmed():
            href = f"#{self.anchor('confirmations')}"
            notices.append(Notice(sentence, href, is_urgent=True, is_good=True))
        for text, term in caveats(self.wording, self.results):
            href = self.links.page("method", term) if term else ""
            notices.append(Notice(text, href, is_urgent=term in URGENT_TERMS))
        return notices

    def provisos(self) -> list[str]:
        """What could change a choice made on the headline: the next figure, and what failed."""
        sentences = [self.findings.second_headline(), *what_did_not_fit(self.wording, self.results)]
        return [sentence for sentence in sentences if sentence]

    def choices(self) -> Choices:
        cases = self.results.lengths
        lengths = [(case.id, self.wording.case(self.results, case.id)) for case in cases]
        return self.context.choices(self.edition.series, lengths)

    @cached_property
    def confirmations(self) -> list[tuple[Confirmation, str]]:
        """The reruns that agree with the rows as they stand now, each with its row's label."""
        current = []
        for again in self.edition.confirmations:
            series = self.results.series.get(again.series)
            if series and again.setup_id == series.setup_id:
                current.append((again, full_label(series)))
        return current

    def _confirmed(self) -> list[str]:
        """A sentence for each day on which rows were measured again."""
        language, sentences = self.wording.language, []
        for day in sorted({again.measured_on for again, _ in self.confirmations}):
            labels = {
                label: None for again, label in self.confirmations if again.measured_on == day
            }
            sentence = self.say("Measured again on %(day)s: agrees.", day=language.day(day))
            if len(labels) < len(self.edition.series):
                sentence = f"{sentence.removesuffix('.')} ({language.listing(list(labels))})."
            sentences.append(sentence)
        return sentences

    def explanations(self) -> list[tuple[str, str]]:
        """What the page's metrics mean, for those that say."""
        described = [metric for metric in self.edition.metrics if metric.about]
        return [(self.wording.metric(metric), self.wording.about(metric)) for metric in described]

    @property
    def has_intervals(self) -> bool:
        return any(figure.low is not None for figure in self.edition.figures)

    @property
    def has_ranges(self) -> bool:
        return any(metric.interval == "range" for metric in self.results.overall)

    def question_weight(self) -> str:
        """How many percentage points one question is worth. Empty on a page with no score."""
        counts = []
        for metric, _ in self.results.key_measures:
            for series in self.edition.series:
                found = self.results.find(series, metric)
                if found and metric.interval == "wilson" and found.figure.n:
                    counts.append(found.figure.n)
        if not counts:
            return ""
        return self.wording.language.short(100 / min(counts), 2 if min(counts) > 99 else 1)

    def sections(self) -> list[Section]:
        return SectionMaker(self.panels, self.answers.links).sections()
