"""llama-bench's rows as runs, with what the owner declares about them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time

from bench import __version__
from bench.catalog import labels, metrics
from bench.config import Config
from bench.importers.rows import TOTAL, Row
from bench.importers.setups import PROGRAM, recorded_setup
from bench.records import (
    End,
    Header,
    ModelFile,
    Recipe,
    Sample,
    Setup,
    Summary,
    digest,
    weights_sha256,
)
from bench.store.journal import Run


@dataclass(frozen=True)
class Declared:
    """What llama-bench's files do not record."""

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
        return Declared(
            self.rig or earlier.rig,
            self.files or earlier.files,
            self.day or earlier.day,
            earlier.labels | self.labels,
        )


def split(rows: Iterable[Row]) -> list[list[Row]]:
    """A run for each setup, and another wherever a test comes again: something else changed."""
    runs: list[dict[tuple[str, str], Row]] = []
    filling: dict[str, dict[tuple[str, str], Row]] = {}
    for row in rows:
        setup, test = digest(row.recorded), (row.metric, row.case)
        if setup not in filling or test in filling[setup]:
            filling[setup] = {}
            runs.append(filling[setup])
        filling[setup][test] = row
    return [list(run.values()) for run in runs]


def rows_of(run: Run) -> list[Row]:
    """An imported run keeps its rows, so that it can be declared anew without its file."""
    kept = (sample.evidence.get(PROGRAM) for sample in run.samples.values())
    return [Row.model_validate(row) for row in kept if row]


def make_run(rows: list[Row], declared: Declared, config: Config, replaces: str = "") -> Run:
    """Its id comes from its content, so two machines that import one file agree on it."""
    samples = list(_samples(rows, declared.day))
    lengths_first = sorted(
        rows, key=lambda row: (0, int(row.case)) if row.case.isdigit() else (1, row.depth)
    )
    measured = [metrics.DECODE, metrics.PREFILL]
    if any(row.metric == TOTAL for row in rows):
        measured.append(metrics.PROMPT_AND_ANSWER)
    recipe = Recipe(
        suite="speed",
        scorer="speed",
        title=labels.TITLES["speed"],
        kind="timed",
        axes=[labels.PROMPT_LENGTH],
        sha256=digest(PROGRAM),
        cases=[
            labels.speed_case(case) for case in dict.fromkeys(row.case for row in lengths_first)
        ],
        metrics=measured,
    )
    header = Header(
        id="0" * 12,
        started_at=min(sample.started_at for sample in samples),
        bench_version=__version__,
        rig=declared.rig,
        setup=_setup(rows[0], declared, config),
        recipe=recipe,
    )
    content = [header.model_dump_json(), [row.model_dump_json() for row in rows], replaces]
    return Run(
        header.model_copy(update={"id": digest(content)[:12]}),
        {sample.key: sample for sample in samples},
        end=End(at=max(sample.ended_at for sample in samples), status="complete"),
    )


def _setup(row: Row, declared: Declared, config: Config) -> Setup:
    setup = recorded_setup(row.recorded, config.rigs.get(declared.rig or ""))
    assert setup.model
    model = setup.model
    if table := config.models.get(model.name):
        model = model.model_copy(update={"source": table.source or model.source})
    if sha256 := weights_sha256(declared.files):
        hashed = {"files": declared.files, "sha256": sha256, "sha256_origin": "declared"}
        model = model.model_copy(update=hashed)
    return setup.model_copy(
        update={"model": model, "labels": dict(sorted(declared.labels.items()))}
    )


def _samples(rows: list[Row], day: date | None) -> Iterator[Sample]:
    repeats: Counter[str] = Counter()  # Prefill and decode share a case, but no sample.
    for row in rows:
        at = row.at
        if at is None:
            assert day, "the caller asks for a date first"
            at = datetime.combine(day, time(), UTC)
        summary = Summary(
            metric=row.metric, mean=row.mean, deviation=row.deviation, count=row.count
        )
        for index, value in enumerate(row.samples or [None]):
            repeats[row.case] += 1
            yield Sample(
                case=row.case,
                repeat=repeats[row.case],
                status="ok",
                started_at=at,
                ended_at=at,
                values={} if value is None else {row.metric: value},
                sources={row.metric: "imported"},
                summary=summary if value is None else None,
                evidence={} if index else {PROGRAM: row.model_dump(mode="json")},
            )
