"""Which page best answers a reader's first questions.

A winner is only ever taken from a page's own findings, which held everything else equal.
"""

from collections import Counter
from collections.abc import Iterable

from bench.edition import Finding
from bench.site.results.catalogue import IndexedPage, is_living_test
from bench.site.results.result_set import ResultSet, is_rate
from bench.site.results.rows import is_foreign, model_name


def speed_test(pages: Iterable[IndexedPage]) -> ResultSet | None:
    """The test of one user's speed that has the most models. Among equals, the highest figure."""
    tests = []
    for results in _own_results(pages):
        metric = results.metrics[results.edition.findings[0].metric]
        is_speed = results.is_timed and is_rate(metric) and not metric.against
        if results.edition.kind == "test" and is_speed:
            tests.append(results)
    return max(tests, key=_standing, default=None)


def scored_tests(pages: Iterable[IndexedPage]) -> list[ResultSet]:
    """For each suite that scores models, the test with the most rows. The largest comes first."""
    tests = []
    for results in _own_results(pages):
        metric = results.metrics[results.edition.findings[0].metric]
        is_scored = metric.topic == "quality" and metric.interval == "wilson"
        if results.edition.kind == "test" and is_scored and results.edition.series[0].setup.model:
            tests.append(results)
    largest: dict[str, ResultSet] = {}
    for results in sorted(tests, key=_size, reverse=True):
        largest.setdefault(results.edition.suite, results)
    return list(largest.values())


def card_comparison(
    pages: Iterable[IndexedPage], models: set[str] | None = None
) -> tuple[ResultSet, list[Finding]] | None:
    """The comparison of the two cards with the best records, and its leading findings.

    With `models`, only the findings about models with those names count.
    """
    comparisons = []
    record: Counter[str] = Counter()  # Each card's wins less its losses.
    for results in _own_results(pages):
        findings = _findings_between_cards(results, models)
        if findings:
            comparisons.append((results, findings))
        for finding in findings:
            if finding.key == "ahead":
                record[_card(results, finding.series)] += len(finding.others)
                record.subtract(_card(results, key) for key in finding.others)

    def records(comparison: tuple[ResultSet, list[Finding]]) -> list[int]:
        results = comparison[0]
        cards = {_card(results, key) for key in results.series}
        return sorted((record[card] for card in cards), reverse=True)

    return max(comparisons, key=records, default=None)


def best_finding(results: ResultSet) -> Finding:
    """The page's own finding, unless that names no winner and one among most of its rows does."""
    first, *rest = results.edition.findings
    if first.key == "unlike":
        for finding in rest:
            is_of_most = 1 + len(finding.others) > len(results.series) / 2
            if finding.among_alike and finding.metric == first.metric and is_of_most:
                return finding
    return first


def sole_winner(results: ResultSet, findings: Iterable[Finding]) -> str | None:
    """The label of the row that is ahead in some of these findings, if no other is in any."""
    winners = set()
    for finding in findings:
        if finding.key == "ahead":
            winners.add(results.series[finding.series].label)
    return winners.pop() if len(winners) == 1 else None


def _findings_between_cards(results: ResultSet, models: set[str] | None) -> list[Finding]:
    if results.edition.varies != "gpu" or not results.is_timed:
        return []
    findings = []
    for finding in results.findings_by_model or results.edition.findings[:1]:
        model = results.series[finding.series].setup.model
        if finding.others and (models is None or (model and model.name in models)):
            findings.append(finding)
    return findings


def _own_results(pages: Iterable[IndexedPage]) -> list[ResultSet]:
    """The results that bench measured itself and that have a finding."""
    found = []
    for page in pages:
        for results in page.sections:
            if results.edition.findings and not any(map(is_foreign, results.edition.series)):
                found.append(results)
    return found


def _card(results: ResultSet, series: str) -> str:
    return results.series[series].setup.hardware.name


def _size(results: ResultSet) -> tuple[bool, int, int]:
    return is_living_test(results.page), len(results.series), len(results.cases)


def _standing(results: ResultSet) -> tuple[bool, int, float]:
    models = {model_name(series) for series in results.edition.series}
    best = results.subject_of(results.edition.findings[0]).figure.value
    return is_living_test(results.page), len(models), best
