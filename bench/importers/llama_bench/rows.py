"""Checking the fields of one llama-bench test, whichever format they came in."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from statistics import fmean

from bench.errors import BenchError
from bench.importers.results import LlamaBenchTest

READER_VERSION = 2
MAX_TOKENS = 10**9
MAX_VALUE_CHARACTERS = 4_000

# ik_llama.cpp's name for decoding after a prompt that is not timed, which llama.cpp calls a depth.
AFTER_PROMPT = re.compile(r"tg ?(?P<n_gen>\d+) ?@ ?pp ?(?P<n_depth>\d+)", re.IGNORECASE)

# The fields that say what was tested and what came out. All others describe the setup.
_RESULTS = (
    "n_prompt", "n_gen", "n_depth", "test_time", "avg_ns", "stddev_ns", "avg_ts", "stddev_ts",
    "samples_ns", "samples_ts", "repetitions", "test",
)  # fmt: skip


def read_test(fields: Mapping[str, object], where: str) -> LlamaBenchTest:
    """`where` names the file and line for messages."""
    try:
        return _test({key.strip().lower(): value for key, value in fields.items()})
    except ValueError as error:
        raise BenchError(
            f"{where}: {error} Restore it from llama-bench's own output, or delete that test."
        ) from error


def _test(fields: dict[str, object]) -> LlamaBenchTest:
    after_prompt = AFTER_PROMPT.fullmatch(str(fields.get("test", "")))
    if after_prompt:
        fields = {**fields, **after_prompt.groupdict(), "n_prompt": 0}
    for name in ("n_prompt", "n_gen", "avg_ts"):
        if fields.get(name) in (None, ""):
            raise ValueError(f"'{name}' is missing.")
    prompt, generated = _whole(fields, "n_prompt"), _whole(fields, "n_gen")
    if not prompt + generated:
        raise ValueError("the test has no tokens: n_prompt and n_gen are both 0.")
    mean = _mean(fields, prompt + generated)
    samples = _samples(fields, prompt + generated)
    if samples and not math.isclose(fmean(samples), mean, rel_tol=0.01):
        raise ValueError(f"avg_ts is {mean:g}, but the samples' mean is {fmean(samples):g}.")
    deviation = fields.get("stddev_ts")
    return LlamaBenchTest(
        reader=READER_VERSION,
        recorded=_setup_fields(fields),
        prompt=prompt,
        generated=generated,
        depth=_whole(fields, "n_depth"),
        at=_time(fields.get("test_time")),
        mean=mean,
        deviation=None if deviation in (None, "") else _number(deviation, "stddev_ts"),
        count=len(samples) or _whole(fields, "repetitions") or None,
        samples=samples,
    )


def _mean(fields: Mapping[str, object], tokens: int) -> float:
    mean = _number(fields["avg_ts"], "avg_ts")
    if not mean:
        raise ValueError("avg_ts is 0, so nothing was measured.")
    # A spreadsheet that takes the decimal point for a thousands mark is off by 1,000 or more.
    nanoseconds = _number(fields.get("avg_ns") or 0, "avg_ns")
    if nanoseconds and not 0.01 < mean * nanoseconds / 1e9 / tokens < 100:
        raise ValueError(f"avg_ts ({mean:g}) does not fit avg_ns ({nanoseconds:g}).")
    return mean


def _setup_fields(fields: Mapping[str, object]) -> dict[str, str]:
    """The build, hardware, model and settings, under llama-bench's names."""
    recorded = {}
    for name in sorted(fields.keys() - _RESULTS):
        text = _text(fields[name], name)
        if name and text:
            recorded[name] = text
    for name in ("model_size", "model_n_params"):
        if not re.fullmatch(r"[0-9]{0,15}", recorded.get(name, "")):
            raise ValueError(f"{name} is '{recorded[name]}', which is not a whole number.")
    if not (recorded.get("model_filename") or recorded.get("model_type")):
        raise ValueError("the model is not named: 'model_filename' is missing.")
    return recorded


def _samples(fields: Mapping[str, object], tokens: int) -> list[float]:
    name = "samples_ts" if fields.get("samples_ts") else "samples_ns"
    listed = fields.get(name) or []
    if not isinstance(listed, list):
        raise ValueError(f"{name} is not a list of numbers.")
    values = [_number(value, name) for value in listed]
    if 0 in values:
        raise ValueError(f"{name} holds a 0, so nothing was measured.")
    if name == "samples_ts":
        return values
    return [tokens * 1e9 / nanoseconds for nanoseconds in values]


def _number(value: object, name: str) -> float:
    text = str(value).strip()
    if not re.fullmatch(r"\+?(?:[0-9]{1,18}\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?", text):
        raise ValueError(f"{name} is '{text[:40]}', which is not a plain number such as 41.7.")
    return float(text)


def _whole(fields: Mapping[str, object], name: str) -> int:
    value = fields.get(name, 0)
    # 4.096 may be a spreadsheet's 4096, and so may 1.000 be its 1000.
    if not re.fullmatch(r"[0-9]{1,10}(?:\.00?)?", str(value).strip()):
        raise ValueError(f"{name} is '{str(value)[:40]}', which is not a whole number.")
    number = int(_number(value, name))
    if number > MAX_TOKENS:
        raise ValueError(f"{name} is over the limit of {MAX_TOKENS:,}.")
    return number


def _text(value: object, name: str) -> str:
    """The value in one spelling: true, TRUE and 1 are the same, and so are 0.00 and 0."""
    if isinstance(value, list | dict):
        raise ValueError(f"'{name}' holds a list or a table, which llama-bench never writes.")
    text = "" if value is None else " ".join(str(value).split())
    if len(name + text) > MAX_VALUE_CHARACTERS:
        raise ValueError(f"'{name[:40]}' is over {MAX_VALUE_CHARACTERS:,} characters long.")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", name + text):
        raise ValueError(f"{name!a} holds a control character, or half of a character.")
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text):
        return text.rstrip("0").removesuffix(".")
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def _time(value: object) -> datetime | None:
    if value in (None, ""):
        return None
    try:
        at = datetime.fromisoformat(str(value).strip())
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(
            f"test_time is '{str(value)[:40]}', not a time such as 2026-02-06T05:35:21Z."
        ) from None
