"""The speeds of each model on each card, gathered from all the pages."""

from collections import Counter
from collections.abc import Iterable
from statistics import fmean

from bench.edition import PublicCase, PublicMetric
from bench.site.results.catalogue import Catalogue, PublishedRow, is_living_test
from bench.site.results.result_set import RowFigure, is_rate
from bench.site.results.rows import is_foreign, model_name

MAX_RATES = 2
MAX_LENGTHS = 8

ModelFile = tuple[str, str | None]  # A model's address or name, and its quantisation.


class Speeds:
    """One row for each model file and card: the newest, and bench's own before an imported one.

    These rows come from different pages, so their setups may differ and nothing here ranks them.
    """

    def __init__(self, catalogue: Catalogue, rows: Iterable[PublishedRow]) -> None:
        timed = [row for row in rows if _rates_of(row)]
        self.rates = _commonest_rates(timed)  # The leading one first.
        self.by_place: dict[tuple[ModelFile, str], PublishedRow] = {}  # By model file and card.
        for row in sorted(timed, key=_last_resort):
            if self.rates[0].name in row.results.metrics:
                place = (_model_file(catalogue, row), row.series.setup.hardware.name)
                self.by_place.setdefault(place, row)

        own = [row for row in self.by_place.values() if not is_foreign(row.series)]
        self.lengths = self._commonest_lengths(own)  # Shortest first.
        self.usual = self.usual_length(self.rates[0]) if self.lengths else None

    def _commonest_lengths(self, rows: list[PublishedRow]) -> list[PublicCase]:
        counts: Counter[str] = Counter()
        cases = {}
        for row in rows:
            for case in row.results.lengths:
                if row.results.find(row.series, self.rates[0], case.id):
                    counts[case.id] += 1
                    cases[case.id] = case
        commonest = [cases[case] for case, _ in counts.most_common(MAX_LENGTHS)]
        return sorted(commonest, key=lambda case: case.tokens or 0)

    def usual_length(self, metric: PublicMetric) -> str:
        """The length that most rows' pages state this metric's finding at."""
        offered = [case.id for case in self.lengths]
        counts = Counter(dict.fromkeys(offered, 0))
        for row in self.by_place.values():
            for measure in row.results.key_measures:
                is_offered = measure.metric.name == metric.name and measure.case in offered
                if is_offered and not is_foreign(row.series):
                    counts[measure.case or ""] += 1
        return counts.most_common(1)[0][0]

    def at(self, row: PublishedRow, case: str | None) -> RowFigure | None:
        return row.results.find(row.series, self.rates[0], case)

    def is_comparable(self, row: PublishedRow) -> bool:
        """Whether bench itself tried this row at the usual length."""
        if self.usual is None or is_foreign(row.series):
            return False
        return bool(self.at(row, self.usual)) or (row.series.key, self.usual) in row.results.gaps

    def value(self, row: PublishedRow) -> float:
        found = self.at(row, self.usual)
        return found.figure.value if found else 0

    def comparable(self) -> list[PublishedRow]:
        """The rows at the usual length, highest first."""
        rows = [row for row in self.by_place.values() if self.is_comparable(row)]
        return sorted(rows, key=self.value, reverse=True)

    def others(self) -> list[PublishedRow]:
        """The rows that were imported, or measured at other lengths."""
        return [row for row in self.by_place.values() if not self.is_comparable(row)]

    def cards_in_order(self) -> list[str]:
        """The cards, by how near they come on average to each model's highest figure."""
        comparable = {key: row for key, row in self.by_place.items() if self.is_comparable(row)}
        highest: dict[ModelFile, float] = {}
        for (model, _), row in comparable.items():
            highest[model] = max(highest.get(model, 0), self.value(row))
        shares: dict[str, list[float]] = {}
        for (model, card), row in comparable.items():
            shares.setdefault(card, []).append(self.value(row) / (highest[model] or 1))
        return sorted(shares, key=lambda card: (-fmean(shares[card]), -len(shares[card])))


def _rates_of(row: PublishedRow) -> list[PublicMetric]:
    """One user's speeds. A rate that is drawn against another is a trade-off, not a speed."""
    edition = row.results.edition
    rates = [metric for metric in edition.metrics if is_rate(metric) and metric.headline]
    if not row.results.is_timed or any(metric.against for metric in rates):
        return []
    return rates


def _last_resort(row: PublishedRow) -> tuple[bool, bool, bool]:
    """Sorts last the rows that least stand for a model today. An article stays on its old runs."""
    return is_foreign(row.series), not is_living_test(row.results.page), _is_experiment(row)


def _is_experiment(row: PublishedRow) -> bool:
    """Whether its setup is not the one that most of its page has, as with a swept setting."""
    if not row.series.differs:
        return False
    setups = Counter(str(series.differs) for series in row.results.edition.series)
    return setups[str(row.series.differs)] < max(setups.values())


def _commonest_rates(rows: list[PublishedRow]) -> list[PublicMetric]:
    counts: Counter[str] = Counter()
    metrics = {}
    for row in rows:
        for metric in _rates_of(row):
            counts[metric.name] += 1
            metrics[metric.name] = metric
    commonest = [metrics[name] for name, _ in counts.most_common(MAX_RATES)]
    return sorted(commonest, key=lambda metric: metric.headline or 0)


def _model_file(catalogue: Catalogue, row: PublishedRow) -> ModelFile:
    topic, model = catalogue.model_of(row.series), row.series.setup.model
    if topic is None or model is None:
        return model_name(row.series), None
    return topic.address, model.quantisation
