"""What people call the metrics that bench knows, and their units."""

import re

from bench.catalog import metrics
from bench.importers.table.words import as_name, folded
from bench.records import Metric

_KNOWN = (
    metrics.DECODE, metrics.PREFILL, metrics.PROMPT_AND_ANSWER, metrics.FIRST_TOKEN,
    metrics.FIRST_ANSWER, metrics.REQUEST_TIME, metrics.DRAFT_ACCEPTANCE, metrics.LOAD_TIME,
    metrics.SCORE, metrics.HIT_AT_K, metrics.MRR, metrics.JUDGE_SCORE, metrics.RIGHT, metrics.WRONG,
    metrics.HIT_LIMIT, metrics.TOOL_CALLS, metrics.TOOL_ERRORS, metrics.FABRICATED_IDS,
    metrics.OUTPUT_TOKENS, metrics.THINKING_TOKENS, *metrics.POWER_METRICS,
)  # fmt: skip
# Besides its name and its labels in English and Turkish.
_ALSO_CALLED = {
    metrics.DECODE.name: "decode tg generation generation_speed eval_rate uretim",
    metrics.PREFILL.name: "prefill pp prompt_processing prompt_eval_rate istem_isleme",
    metrics.FIRST_TOKEN.name: "ttft first_token",
    metrics.LOAD_TIME.name: "load load_time",
    metrics.SCORE.name: "accuracy skor dogruluk",
}
# For each spelling of a unit: our own unit, and what to divide the value by.
_UNITS = {
    **dict.fromkeys(("tok/s", "t/s", "tokens/s", "token/s", "tok/sec", "tps"), ("tok/s", 1)),
    **dict.fromkeys(("tokens/sec", "tok/sn", "token/sn"), ("tok/s", 1)),
    **dict.fromkeys(("s", "sec", "seconds", "sn", "saniye"), ("s", 1)),
    **dict.fromkeys(("w", "watt", "watts"), ("W", 1)),
    **dict.fromkeys(("token", "tokens"), ("tokens", 1)),
    "ms": ("s", 1000),
    "j": ("J", 1),
    "wh": ("Wh", 1),
    "%": ("share", 100),
    "share": ("share", 1),
}
_UNIT_IN_NAME = re.compile(r"(.+?) *(?:[(\[](.+)[)\]]| (\S+/\S+|%))")


def known_metric(name: str) -> Metric | None:
    """The metric of that name, as `as_name` spells it."""
    for metric in _KNOWN:
        names = [metric.name, *_ALSO_CALLED.get(metric.name, "").split()]
        if metric.label:
            names += [as_name(metric.label.en), as_name(metric.label.tr or metric.label.en)]
        if name in names:
            return metric
    return None


def split_unit(text: str) -> tuple[str, str]:
    """Split "TTFT (ms)" into the metric's name and a unit. The unit is empty if there is none."""
    found = _UNIT_IN_NAME.fullmatch(text)
    unit = found and (found[2] or found[3])
    if found and unit and folded(unit) in _UNITS:
        return as_name(found[1]), unit
    return as_name(text), ""


def in_our_unit(value: float, unit: str) -> tuple[float, str]:
    """The value in the unit that bench uses for its kind. An unknown unit stays as it is."""
    ours, divisor = _UNITS.get(folded(unit), (unit, 1))
    return float(f"{value / divisor:.12g}"), ours
