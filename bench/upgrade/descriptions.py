"""Descriptions for format 1, which stored bare names of metrics and English sentences."""

import re
from functools import cache

from bench.catalog import metrics
from bench.catalog.deductions import SENTENCES, deduction, sentence
from bench.records import Deduction, Metric

_LONGEST_DEDUCTION = 1000  # Longer ones are kept as free text, since matching them could be slow.
_SECOND_SENTENCE = re.compile(r"(?<=\.) (?=The |No )")

_ANY_SUITE = [
    metrics.SCORE,
    metrics.HIT_AT_K,
    metrics.MRR,
    metrics.JUDGE_SCORE,
    metrics.RIGHT,
    metrics.WRONG,
    metrics.HIT_LIMIT,
    metrics.TOOL_CALLS,
    metrics.TOOL_ERRORS,
    metrics.FABRICATED_IDS,
    metrics.IDS_FROM_MEMORY,
    metrics.UNCHECKED_IDS,
    metrics.WRONG_LANGUAGE,
    metrics.OUTPUT_TOKENS,
    metrics.THINKING_TOKENS,
    metrics.ANSWER_TIME,
    metrics.ANSWER_DECODE,
    *metrics.POWER_METRICS,
]
_SPEED_SUITE = [
    metrics.DECODE,
    metrics.PREFILL,
    metrics.PROMPT_AND_ANSWER,
    metrics.FIRST_TOKEN,
    metrics.FIRST_ANSWER,
    metrics.REQUEST_TIME,
    metrics.DRAFT_ACCEPTANCE,
    metrics.LOAD_TIME,
]
_DESCRIPTION = (
    "label", "about", "format", "chart", "against", "headline", "headline_from", "topic", "warning"
)  # fmt: skip


def described_metric(stored: Metric, suite: str) -> Metric:
    """Add the label, format, chart and headline that a metric of that name has today."""
    known = _ANY_SUITE
    if suite == "speed":
        known = _SPEED_SUITE + _ANY_SUITE
    for metric in known:
        if metric.name == stored.name:
            return stored.model_copy(update={name: getattr(metric, name) for name in _DESCRIPTION})
    if stored.unit == "share":
        return stored.model_copy(update={"format": "percent"})
    return stored


def coded_deduction(text: str) -> Deduction:
    """Find the code and arguments that give this English text. Any other text is kept whole."""
    if len(text) <= _LONGEST_DEDUCTION:
        first, *rest = _SECOND_SENTENCE.split(text, maxsplit=1)
        fault = _coded_sentence(first)
        if fault and rest:
            fault = fault.model_copy(update={"truth": _coded_sentence(rest[0])})
        for candidate in (fault, _coded_sentence(text)):
            if candidate and sentence(candidate) == text:
                return candidate
    return deduction("other", text=text)


def _coded_sentence(text: str) -> Deduction | None:
    for code, pattern in _patterns().items():
        found = pattern.fullmatch(text)
        if found is None:
            continue
        if code == "missing":
            return deduction(code, phrases=found["phrases"][1:-1].split('" or "'))
        return deduction(code, **found.groupdict())
    return None


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    """For each code, its English sentence with a named group in the place of each argument."""
    patterns = {}
    for code, text in SENTENCES.items():
        if code != "other":
            pattern = re.sub(r"%\\\((\w+)\\\)s", r"(?P<\1>.+?)", re.escape(text.en))
            patterns[code] = re.compile(pattern, re.DOTALL)
    return patterns
