"""A whole page."""

from datetime import date
from typing import Annotated, Literal

from bench.edition.base import VERBATIM, PageName, Public, RunIds
from bench.edition.descriptions import PublicAxis, PublicCase, PublicMetric, PublicText
from bench.edition.history import Approval, Confirmation, Correction, Earlier, Withdrawal
from bench.edition.notes import Note, Scorecard
from bench.edition.results import Answer, Cost, Finding, Gap, Judgement, PublicFigure, Ratio, Trace
from bench.edition.setups import Control, Series

EDITION_FORMAT = 2  # `bench.upgrade.editions` reads format 1.


class Edition(Public):
    """A page, which is a draft until it has an approval.

    A test or a comparison holds the results of one suite. An article over several suites or
    comparisons has the kind "article" and no results of its own: each of its `sections` is a test
    or a comparison. `results` gives the editions that hold figures, for a page of either form.
    """

    format: int = EDITION_FORMAT
    converted_from: int | None = None  # The earlier format that it was approved in.
    page: PageName
    former_pages: Annotated[list[PageName], VERBATIM] = []  # Addresses that redirect to it.
    kind: Literal["test", "comparison", "article"]
    dated: date | None = None  # Every page whose runs a note chose has a date, and is an article.
    # Runs by which a page that drafts itself keeps its name: one for each piece of hardware, the
    # baseline's first. Empty where a note chose the runs.
    anchors: RunIds = []
    confidential: bool = False

    # What was asked.
    suite: str
    suite_title: PublicText | None = None  # Without one, `suite` is shown.
    suite_about: PublicText | None = None
    suite_kind: Literal["questions", "timed", "own_set"] = "questions"
    truth_date: date | None = None
    k: int | None = None  # Of Hit@k.
    metrics: list[PublicMetric] = []  # The leading one first.
    axes: list[PublicAxis] = []
    groups: dict[str, PublicText] = {}  # What readers call each `PublicCase.group`.
    cases: list[PublicCase] = []  # Those on an axis first, in its order.

    # What is compared.
    # "model", "gpu", "quantisation", "engine", or the name of one setting or label.
    varies: str = "model"
    swept: list[str] = []  # Keys of `Series.differs`. One is charted along; two make a grid.
    held_equal: list[Control] = []
    unverified: list[str] = []  # What should be equal, and is not known to be.

    # What came out.
    series: list[Series] = []
    figures: list[PublicFigure] = []
    gaps: list[Gap] = []
    findings: list[Finding] = []  # The page opens with the first.
    ratios: list[Ratio] = []
    traces: list[Trace] = []
    costs: list[Cost] = []
    answers: list[Answer] = []
    judgements: list[Judgement] = []
    unreviewed: int = 0
    history: list[Earlier] = []
    confirmations: list[Confirmation] = []

    # Of an article.
    sections: list["Edition"] = []
    section: str = ""  # In a section, its name. Its `page` is the article's.
    scorecard: Scorecard | None = None
    # What the notes quote from other pages. Each holds only those figures, and its `page` is the
    # name that the note uses, which may be a former one.
    excerpts: list["Edition"] = []

    # Of the whole page, so never in a section.
    corrections: list[Correction] = []
    notes: list[Note] = []
    approval: Approval | None = None
    withdrawal: Withdrawal | None = None

    @property
    def results(self) -> list["Edition"]:
        """The tests and comparisons on this page: its sections, or else the page itself."""
        return self.sections or [self]

    @property
    def all_series(self) -> list[Series]:
        """The rows of the page and its sections, with those in their history."""
        found = []
        for part in self.results:
            found += part.series
            found += [earlier.series for earlier in part.history]
        return found

    @property
    def runs(self) -> list[str]:
        """The ids of the runs behind `all_series`."""
        return [run for series in self.all_series for run in series.runs]

    def holding(self, series: str) -> "Edition":
        """The section or excerpt, or this edition itself, that has the row with this key."""
        for part in (*self.results, *self.excerpts):
            if any(row.key == series for row in part.series):
                return part
        raise KeyError(series)

    @property
    def checked_passes(self) -> int:
        """How many of the answers that the scorer passed were read by a reviewer."""
        return sum(1 for answer in self.answers if answer.reviewer and answer.scorer_score == 1)

    def gives_out_at(self, series: Series, metric: PublicMetric) -> PublicCase | None:
        """The first case along an axis at which a row falls below the metric's `holds_above`."""
        if metric.holds_above is None:
            return None
        below = set()
        for figure in self.figures:
            is_own = figure.series == series.key and figure.metric == metric.name
            if is_own and figure.value < metric.holds_above:
                below.add(figure.case)
        return next((case for case in self.cases if case.axis and case.id in below), None)
