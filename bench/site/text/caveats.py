"""What a reader must know before trusting a page's figures."""

from collections.abc import Iterator
from typing import NamedTuple

from bench.edition import Gap, Series
from bench.site.results.result_set import ResultSet
from bench.site.results.rows import full_label, model_name
from bench.site.text import labels
from bench.site.text.language import message
from bench.site.text.wording import Wording, within_a_sentence

# Caveats under these terms take a winner away, so even an article shows them before its text.
URGENT_TERMS = ("busy", "comparisons")


class Caveat(NamedTuple):
    text: str
    term: str = ""  # Where the Method page explains it.


def caveats(wording: Wording, results: ResultSet) -> Iterator[Caveat]:
    say, rows = wording.say, results.edition.series

    def of_rows(sentence: str, affected: list[Series], term: str = "") -> Caveat:
        """The sentence ends by naming the rows, unless it holds for them all."""
        if len(affected) == len(rows):
            return Caveat(say(sentence, who="").replace(": .", "."), term)
        who = wording.language.listing([full_label(series) for series in affected])
        return Caveat(say(sentence, who=who), term)

    if any(finding.retracted for finding in results.edition.findings):
        retraction = say(
            "This page once named a winner among rows whose setups differ. That claim is "
            "withdrawn; the figures are unchanged."
        )
        yield Caveat(retraction, "comparisons")
    yield from _origins(wording, rows)

    declared = [series for series in rows if series.setup.hardware.origin == "declared"]
    if declared and declared != rows:
        sentence = message("The hardware was declared, not measured: %(who)s.")
        yield of_rows(sentence, declared, "declared")
    for condition, (sentence, term) in labels.CONDITIONS.items():
        affected = [series for series in rows if condition in series.conditions]
        if affected:
            yield of_rows(sentence, affected, term)
    split = [series for series in rows if series.setup.hardware.placement == "partial"]
    if split:
        yield of_rows(message("The model was only partly on the GPU: %(who)s."), split, "fit")
    cramped = [series for series in rows if series.short_context]
    if cramped:
        yield of_rows(message("The context was too small for the token limit: %(who)s."), cramped)

    yield from _warning_counts(wording, results)
    if results.edition.unreviewed:
        unread = wording.language.count(
            "%(num)s penalised answer has not been reviewed.",
            "%(num)s penalised answers have not been reviewed.",
            results.edition.unreviewed,
        )
        yield Caveat(unread, "review")


def _origins(wording: Wording, rows: list[Series]) -> Iterator[Caveat]:
    say = wording.say
    imported = [series for series in rows if "transcribed" not in series.conditions]
    for program in dict.fromkeys(series.setup.imported_from for series in imported):
        if program:
            text = say("Imported from %(program)s, not measured by bench.", program=program)
            yield Caveat(text, "imported")
    if {series.setup.hardware.origin for series in rows} != {"declared"}:
        return
    if rows[0].setup.imported_from:
        yield Caveat(say("The hardware is as the imported file or the owner names it."), "declared")
    else:
        yield Caveat(say("The hardware was declared by the owner, not measured."), "declared")


def _warning_counts(wording: Wording, results: ResultSet) -> Iterator[Caveat]:
    """The counts that a suite wants said at the top of the page, where they are above zero."""
    fixed = wording.language.fixed
    for metric in results.overall:
        if metric.warning == "none":
            continue
        counts = []
        for series in results.edition.series:
            found = results.find(series, metric)
            if found is None or not found.figure.value:
                continue
            count = wording.amount(found)
            if metric.warning == "page" and metric.interval == "count" and found.figure.n:
                count += f"/{fixed(found.figure.n)}"
            counts.append(f"{full_label(series)} ({count})")
        if counts:
            who = wording.language.listing(counts)
            yield Caveat(f"{wording.metric(metric)}: {who}. {wording.about(metric)}".strip())


def what_did_not_fit(wording: Wording, results: ResultSet) -> list[str]:
    """On a comparison, what one side could not run and another could. A sentence for each side."""
    if results.edition.kind != "comparison":
        return []
    misfits: list[tuple[int, Series, Gap]] = []
    for group in results.groups.values():
        reach = {series.key: _longest_run(results, series) for series in group}
        for series in group:
            gap = results.first_misfit(series)
            if gap is None:
                continue
            length = results.cases[gap.case].tokens or 0
            if length <= max(reach.values()):
                misfits.append((length, series, gap))

    by_side: dict[tuple[str, str], list[str]] = {}
    for _, series, gap in sorted(misfits, key=lambda misfit: misfit[0]):
        what = series.group or model_name(series)
        if _longest_run(results, series) >= 0:
            what += f" ({within_a_sentence(wording.case(results, gap.case))})"
        by_side.setdefault((series.label, gap.status), []).append(what)
    sentences = []
    for (side, status), cases in by_side.items():
        sentence = wording.say(
            "Did not fit with %(side)s, %(reason)s: %(cases)s.",
            side=side,
            reason=wording.label(labels.GAPS, status),
            cases=wording.language.listing(cases, most=5),
        )
        sentences.append(sentence)
    return sentences


def _longest_run(results: ResultSet, series: Series) -> int:
    """The tokens in the longest prompt that gave a row any figure, or -1 if none did."""
    for case in reversed(results.lengths):
        if any(results.find(series, metric, case.id) for metric in results.edition.metrics):
            return case.tokens or 0
    return -1
