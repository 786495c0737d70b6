"""llama-benchy's results, as JSON, CSV or a Markdown table.

llama-benchy times any OpenAI-compatible server from outside, so its files name neither the engine
nor the hardware.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import isclose
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, ValidationError

from bench.catalog import metrics
from bench.config import RigConfig
from bench.engines.identity import public_name
from bench.errors import BenchError
from bench.importers.numbers import decimal_marks, read_number, split_deviation
from bench.importers.results import LLAMA_BENCHY, NamedResult
from bench.records import EngineInfo, Hardware, Metric, ModelInfo, Setup, Text
from bench.rigs.placement import Account, declared
from bench.tables import FileRow

THROUGHPUT = Metric(
    name="throughput_tokens_per_s",
    label=Text(en="Total throughput", tr="Toplam üretim hızı"),
    unit="tok/s",
    better="higher",
    topic="speed",
)

_TEST_NAME = re.compile(
    r"(?P<context>ctx_)?(?P<kind>pp|tg)(?P<tokens>\d{0,9})"
    r"(?: ?@ ?d(?P<depth>\d{1,9}))?(?: ?\(c(?P<users>\d{1,5})\))?",
    re.IGNORECASE,
)
# By what it holds, a column's name in Markdown, and in CSV less its ending _mean or _std.
_COLUMNS = {
    "total": ("t/s", "t/s (total)", "t_s"),
    "each": ("t/s (req)", "t_s_req"),
    "wait": ("e2e_ttft (ms)", "e2e_ttft"),
}
# What it prints around a table.
_FACTS = {
    "version": re.compile(r"llama-benchy \((\S+)\)"),
    "latency_mode": re.compile(r"latency mode: (\w+)"),
}
_DATE = re.compile(r"(?im)^[> ]*date: (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)")


class _Json(BaseModel):
    model_config = ConfigDict(defer_build=True, allow_inf_nan=False)


class _Statistic(_Json):
    mean: NonNegativeFloat
    std: NonNegativeFloat | None = None
    values: list[NonNegativeFloat] = []


class _Benchmark(_Json):
    """One prompt length, answer length, depth and number of users. None is unknown."""

    concurrency: int = Field(default=1, ge=1)
    context_size: int = Field(default=0, ge=0)
    prompt_size: int | None = Field(ge=0)
    response_size: int | None = Field(ge=0)
    is_context_prefill_phase: bool = False
    pp_throughput: _Statistic | None = None  # Of all users together.
    pp_req_throughput: _Statistic | None = None  # Of each user.
    tg_throughput: _Statistic | None = None
    tg_req_throughput: _Statistic | None = None
    e2e_ttft: _Statistic | None = None  # In milliseconds.


class _BenchyReport(_Json):
    model: str = Field(min_length=1)
    version: str | None = None
    timestamp: datetime | None = None
    latency_mode: str | None = None
    prefix_caching_enabled: bool = False
    benchmarks: list[_Benchmark]


def is_json(text: str) -> bool:
    return '"benchmarks"' in text and '"pp_throughput"' in text


def json_results(text: str, path: Path) -> Iterator[NamedResult]:
    """Each report in the text. Console output around them is passed over."""
    decoder = json.JSONDecoder()
    opening = re.compile(r"^[ \[]*(?=\{)", re.MULTILINE)
    start = opening.search(text)
    while start:
        try:
            content, end = decoder.raw_decode(text, start.end())
            yield from _report_results(_BenchyReport.model_validate(content))
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise _damaged(str(path), f"{place}: {fault['msg']}.") from error
        except (ValueError, RecursionError) as error:
            raise _damaged(str(path), f"{error}.") from error
        start = opening.search(text, end)


def is_header(cells: list[str]) -> bool:
    names = {cell.lower() for cell in cells}
    has_test = "test" in names or "test_name" in names
    return "model" in names and has_test and any(name.startswith("ttfr") for name in names)


@dataclass
class _TableReport:
    """One model's rows. llama-benchy prints a benchmark as a pp row and then a tg row."""

    benchmarks: list[_Benchmark] = field(default_factory=list)
    prompt_size: int | None = None  # Of the last pp row.

    def add(self, name: re.Match[str], statistics: dict[str, _Statistic]) -> None:
        tokens = int(name["tokens"]) if name["tokens"] else None
        is_prefill = name["kind"].lower() == "pp"
        if is_prefill and tokens:
            self.prompt_size = tokens
        benchmark = _Benchmark(
            concurrency=int(name["users"] or 1) or 1,
            context_size=int(name["depth"] or 0),
            prompt_size=self.prompt_size,
            response_size=None,
            is_context_prefill_phase=bool(name["context"]),
        )
        if not is_prefill and self._awaits_decode(benchmark):
            benchmark = self.benchmarks[-1]
        else:
            self.benchmarks.append(benchmark)
        if is_prefill:
            benchmark.pp_throughput = statistics.get("total")
            benchmark.pp_req_throughput = statistics.get("each")
            benchmark.e2e_ttft = statistics.get("wait")
        else:
            benchmark.response_size = tokens
            benchmark.tg_throughput = statistics.get("total")
            benchmark.tg_req_throughput = statistics.get("each")

    def _awaits_decode(self, benchmark: _Benchmark) -> bool:
        if not self.benchmarks or self.benchmarks[-1].tg_throughput:
            return False
        shared = {"concurrency", "context_size", "is_context_prefill_phase"}
        last = self.benchmarks[-1]
        return last.model_dump(include=shared) == benchmark.model_dump(include=shared)


def table_results(header: FileRow, rows: list[FileRow], text: str) -> Iterator[NamedResult]:
    """`text` is the whole file, where the version and the date may stand beside the table."""
    names = [cell.lower() for cell in header.cells]
    marks = decimal_marks(split_deviation(cell)[0] for row in rows for cell in row.cells) or {"."}
    by_model: dict[str, _TableReport] = {}
    for row in rows:
        if is_header(row.cells) or len(list(filter(None, row.cells))) < 3:
            continue  # The header of a second report, or a line of the console.
        cells = dict(zip(names, row.cells, strict=False))
        name = _TEST_NAME.fullmatch(cells.get("test") or cells.get("test_name") or "")
        if name is None or not cells.get("model") or any(row.cells[len(names) :]):
            raise _damaged(row.where, "expected a model and a test such as pp2048 or tg32.")
        try:
            by_model.setdefault(cells["model"], _TableReport()).add(name, _statistics(cells, marks))
        except ValueError as error:
            raise _damaged(row.where, "a value is not a plain number such as 41.7.") from error

    facts = {fact: _only_match(pattern, text) for fact, pattern in _FACTS.items()}
    day = _only_match(_DATE, text)
    for model, table in by_model.items():
        try:
            report = _BenchyReport.model_validate(
                facts | {"model": model, "timestamp": day, "benchmarks": table.benchmarks}
            )
        except ValidationError as error:
            raise _damaged(header.where, f"its date, {day}, does not exist.") from error
        yield from _report_results(report)


def _statistics(cells: dict[str, str], marks: set[str]) -> dict[str, _Statistic]:
    found = {}
    for holds, names in _COLUMNS.items():
        for name in names:
            mean, deviation = split_deviation(cells.get(name) or cells.get(f"{name}_mean", ""))
            deviation = deviation or cells.get(f"{name}_std", "")
            if mean:
                spread = read_number(deviation, marks) if deviation else None
                found[holds] = _Statistic(mean=read_number(mean, marks), std=spread)
    return found


def _only_match(pattern: re.Pattern[str], text: str) -> str | None:
    """None also if the text gives several values, since it is not known which is this table's."""
    found = set(pattern.findall(text))
    return found.pop() if len(found) == 1 else None


def _damaged(where: str, fault: str) -> BenchError:
    return BenchError(f"{where}: {fault} Restore it from llama-benchy's own output.")


def _report_results(report: _BenchyReport) -> Iterator[NamedResult]:
    at = report.timestamp
    if at is not None:
        at = at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    caches = any(benchmark.is_context_prefill_phase for benchmark in report.benchmarks)
    answer_lengths = [each.response_size for each in report.benchmarks if each.response_size]
    shortest_answer = min(answer_lengths, default=None)
    seen: Counter[object] = Counter()
    for benchmark in report.benchmarks:
        answer_length = benchmark.response_size or shortest_answer
        facts = {
            "model": report.model,
            "benchy_version": report.version,
            "latency_mode": report.latency_mode,
            "prefix_caching": "on" if report.prefix_caching_enabled or caches else "off",
            "answer_tokens": answer_length,
        }
        recorded = {name: str(value) for name, value in facts.items() if value}
        for metric, case, statistic in _figures(benchmark, report.benchmarks):
            seen[answer_length, metric, case] += 1
            repeat = seen[answer_length, metric, case]
            # The context is read again before each prompt length. That is no hidden variable.
            if benchmark.is_context_prefill_phase and repeat > 1:
                case = f"{case} #{repeat}"
            # Requests that ran together are not independent, so they give no interval.
            is_independent = benchmark.concurrency == 1 or metric == THROUGHPUT.name
            samples = statistic.values if is_independent else []
            if samples and not isclose(fmean(samples), statistic.mean, rel_tol=0.01):
                raise ValueError(f"a mean of {statistic.mean:g} does not fit its values")
            yield NamedResult(
                origin=LLAMA_BENCHY,
                recorded=recorded,
                metric=metric,
                case=case,
                at=at,
                mean=statistic.mean,
                deviation=statistic.std,
                samples=samples,
            )


def _figures(
    benchmark: _Benchmark, all_benchmarks: list[_Benchmark]
) -> Iterator[tuple[str, str, _Statistic]]:
    """The metric, case and values of each figure that the benchmark has."""
    prefill_case, decode_case = _case_names(benchmark, all_benchmarks)
    prefill, decode, throughput = benchmark.pp_throughput, benchmark.tg_throughput, None
    if benchmark.concurrency > 1:
        prefill, decode = benchmark.pp_req_throughput, benchmark.tg_req_throughput
        throughput = benchmark.tg_throughput
    for metric, case, statistic in (
        (metrics.PREFILL, prefill_case, prefill),
        (metrics.FIRST_TOKEN, prefill_case, _in_seconds(benchmark.e2e_ttft)),
        (metrics.DECODE, decode_case, decode),
        (THROUGHPUT, decode_case, throughput),
    ):
        if statistic and statistic.mean:
            yield metric.name, case, statistic


def _case_names(benchmark: _Benchmark, all_benchmarks: list[_Benchmark]) -> tuple[str, str]:
    """Of prefill and decode: the prompt's length if that says all, else llama-benchy's name."""
    prompt, depth = benchmark.prompt_size, benchmark.context_size
    ending = f" @ d{depth}" if depth else ""
    if benchmark.concurrency > 1:
        ending += f" (c{benchmark.concurrency})"
    if benchmark.is_context_prefill_phase:
        return f"ctx_pp{ending}", f"ctx_tg{ending}"
    answer = f"tg{benchmark.response_size or ''}{ending}"
    if prompt is None:
        return f"pp{ending}", answer
    if not ending:
        return str(prompt), str(prompt)
    # Decoding follows the context and the prompt together, and two tests may add up alike.
    is_unique = not any(
        other.context_size != depth
        and (other.prompt_size or 0) + other.context_size == prompt + depth
        for other in all_benchmarks
    )
    if benchmark.concurrency == 1 and is_unique:
        return f"pp{prompt}{ending}", str(prompt + depth)
    return f"pp{prompt}{ending}", f"pp{prompt}+{answer}"


def _in_seconds(milliseconds: _Statistic | None) -> _Statistic | None:
    if milliseconds is None:
        return None
    return _Statistic(
        mean=milliseconds.mean / 1000,
        std=milliseconds.std and milliseconds.std / 1000,
        values=[value / 1000 for value in milliseconds.values],
    )


def recorded_setup(recorded: Mapping[str, str], rig: RigConfig | None) -> Setup:
    return Setup(
        hardware=declared(rig or RigConfig(), Hardware(), Account(None, [], None)),
        engine=EngineInfo(name="openai-compatible"),
        model=ModelInfo(name=public_name(recorded["model"])),
        settings={name: value for name, value in recorded.items() if name != "model"},
        imported_from=LLAMA_BENCHY,
    )
