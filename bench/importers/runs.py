"""Turning imported results into runs, with what the owner declares about them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time

from bench import __version__
from bench.catalog import labels, metrics
from bench.config import Config, RigConfig
from bench.importers import llama_benchy
from bench.importers.llama_bench import setups as llama_bench
from bench.importers.results import (
    LLAMA_BENCH,
    LLAMA_BENCHY,
    TABLE,
    ImportedResult,
    LlamaBenchTest,
    NamedResult,
)
from bench.importers.table import setups as table
from bench.records import (
    End,
    Header,
    ModelFile,
    Recipe,
    Sample,
    Setup,
    Source,
    Summary,
    digest,
    weights_sha256,
)
from bench.store.journal import Run

_SETUP_READERS = {
    LLAMA_BENCH: llama_bench.recorded_setup,
    LLAMA_BENCHY: llama_benchy.recorded_setup,
    TABLE: table.recorded_setup,
}
_OCCASIONAL_METRICS = (metrics.PROMPT_AND_ANSWER, metrics.FIRST_TOKEN, llama_benchy.THROUGHPUT)


@dataclass(frozen=True)
class Declared:
    """What the owner says, since the files do not."""

    rig: str | None = None
    files: list[ModelFile] = field(default_factory=list)
    day: date | None = None
    labels: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run) -> "Declared":
        header, model = run.header, run.header.setup.model
        files = model.files if model and model.sha256 else []
        return cls(header.rig, files, header.started_at.date(), header.setup.labels)

    def over(self, earlier: "Declared") -> "Declared":
        """This, with whatever it leaves out taken from `earlier`."""
        return Declared(
            self.rig or earlier.rig,
            self.files or earlier.files,
            self.day or earlier.day,
            earlier.labels | self.labels,
        )


def split_into_runs(results: Iterable[ImportedResult]) -> list[list[ImportedResult]]:
    """Make a run for each setup. A test that comes again starts another, as something changed."""
    runs: list[dict[tuple[str, str], ImportedResult]] = []
    open_runs: dict[str, dict[tuple[str, str], ImportedResult]] = {}
    for result in results:
        setup, test = digest([result.origin, result.recorded]), (result.metric, result.case)
        if setup not in open_runs or test in open_runs[setup]:
            open_runs[setup] = {}
            runs.append(open_runs[setup])
        open_runs[setup][test] = result
    return [list(run.values()) for run in runs]


def results_of(run: Run) -> list[ImportedResult]:
    """The results that an imported run was made from."""
    origin = run.header.setup.imported_from or ""
    kind = LlamaBenchTest if origin == LLAMA_BENCH else NamedResult
    results: list[ImportedResult] = []
    for sample in run.samples.values():
        if origin in sample.evidence:
            results.append(kind.model_validate(sample.evidence[origin]))
    return results


def recorded_setup(result: ImportedResult, rig: RigConfig | None = None) -> Setup:
    return _SETUP_READERS[result.origin](result.recorded, rig)


def make_run(
    results: list[ImportedResult], declared: Declared, config: Config, replaces: str = ""
) -> Run:
    """Its id is a digest of its content, so one id never stands for two journals."""
    samples = list(_samples(results, declared.day))
    header = Header(
        id="0" * 12,
        started_at=min(sample.started_at for sample in samples),
        bench_version=__version__,
        rig=declared.rig,
        setup=_declared_setup(results[0], declared, config),
        recipe=_recipe(results),
    )
    content = [header.model_dump_json(), [each.model_dump_json() for each in results], replaces]
    return Run(
        header.model_copy(update={"id": digest(content)[:12]}),
        {sample.key: sample for sample in samples},
        end=End(at=max(sample.ended_at for sample in samples), status="complete"),
    )


def _recipe(results: list[ImportedResult]) -> Recipe:
    if results[0].origin == TABLE:
        return table.recipe_of([row for row in results if isinstance(row, NamedResult)])
    names = {result.metric for result in results}
    occasional = [metric for metric in _OCCASIONAL_METRICS if metric.name in names]
    measured = [metrics.DECODE, metrics.PREFILL, *occasional]
    if results[0].origin == LLAMA_BENCHY:  # `about` says that the engine did the timing.
        measured = [metric.model_copy(update={"about": None}) for metric in measured]
    cases = dict.fromkeys(result.case for result in sorted(results, key=_lengths_first))
    return Recipe(
        suite="speed",
        scorer="speed",
        title=labels.TITLES["speed"],
        kind="timed",
        axes=[labels.PROMPT_LENGTH],
        sha256=digest(results[0].origin),
        cases=[labels.speed_case(case) for case in cases],
        metrics=measured,
    )


def _lengths_first(result: ImportedResult) -> tuple[int, int]:
    if result.case.isdigit():
        return 0, int(result.case)
    return 1, result.depth if isinstance(result, LlamaBenchTest) else 0


def _declared_setup(result: ImportedResult, declared: Declared, config: Config) -> Setup:
    setup = recorded_setup(result, config.rigs.get(declared.rig or ""))
    model = setup.model
    assert model
    if model.name in config.models:
        source = config.models[model.name].source or model.source
        model = model.model_copy(update={"source": source})
    sha256 = weights_sha256(declared.files)
    if sha256:
        hashed = {"files": declared.files, "sha256": sha256, "sha256_origin": "declared"}
        model = model.model_copy(update=hashed)
        if "model_n_params" not in result.recorded:
            # A rounded count would make these weights differ from themselves in another run.
            model = model.model_copy(update={"parameters": None})
    all_labels = dict(sorted((setup.labels | declared.labels).items()))
    return setup.model_copy(update={"model": model, "labels": all_labels})


def _samples(results: list[ImportedResult], day: date | None) -> Iterator[Sample]:
    """A sample for each value of a result, or one for its mean. The first keeps the result."""
    repeats: Counter[str] = Counter()  # Two metrics share a case, but never a sample.
    for result in results:
        at = result.at
        if at is None:
            assert day, "the caller asks for a date first"
            at = datetime.combine(day, time(), UTC)
        source: Source = "transcribed" if result.origin == TABLE else "imported"
        summary = None
        if not result.samples:
            summary = Summary(
                metric=result.metric,
                mean=result.mean,
                deviation=result.deviation,
                count=result.count,
            )
        evidence = {result.origin: result.model_dump(mode="json")}
        for values in [{result.metric: value} for value in result.samples] or [{}]:
            repeats[result.case] += 1
            yield Sample(
                case=result.case,
                repeat=repeats[result.case],
                status="ok",
                started_at=at,
                ended_at=at,
                values=values,
                sources={result.metric: source},
                summary=summary,
                evidence=evidence,
            )
            evidence = {}
