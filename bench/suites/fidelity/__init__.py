"""Fidelity: how far a GGUF file's predictions are from those of a reference file of its model.

`perplexity.py` runs llama.cpp's own program for it, and `output.py` reads the figures. A few timed
requests add the file's speed, so that one page can show what it gains beside what it loses.
"""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from bench.engines import EngineChoice, engine_table
from bench.engines.base import Engine
from bench.engines.embedded import Embedded
from bench.errors import BenchError
from bench.files import read_text
from bench.records import (
    COUNTED,
    Key,
    Message,
    Recipe,
    Request,
    Sample,
    Sampling,
    Setup,
    digest,
    now,
)
from bench.rigs import Rig, open_rig
from bench.suites.base import AnyStep, ProgramStep, Step, Suite, SuiteContext
from bench.suites.fidelity import descriptions
from bench.suites.fidelity.descriptions import FILE_SIZE, SHORT_PROMPT, SPEED, TEXT
from bench.suites.fidelity.perplexity import CHUNK_TOKENS, Reference
from bench.suites.rates import decode_rate

DEFAULT_TEXT = Path(__file__).with_name("text.txt")
TIMED_SAMPLES = 4
SPARE_SAMPLES = 4  # In place of those that cannot be counted.
MOST_TRIES_EACH = 5
OUTPUT_TOKENS = 64

_PROMPT = "Tell a long story about a lighthouse keeper."
_WARM_UP = Key(SHORT_PROMPT.id, 1, "warmup")
# A sample holds one summary. So the text has one for each of three figures, then this for the size.
_LAST_OF_THE_TEXT = Key(TEXT.id, 4)
_NEEDS_FILES = (
    "The fidelity suite runs llama-perplexity on GGUF files. Give --model and --reference paths, "
    "and leave --engine out or name an engine that has a `command`."
)


@contextmanager
def open_suite(context: SuiteContext) -> Iterator[Suite]:
    job = context.job
    config = context.config
    if job.reference is None:
        raise BenchError(
            "The fidelity suite needs a file to measure against, such as the model's BF16 or Q8_0. "
            "Name it with --reference FILE.gguf."
        )
    text = read_text(Path(job.text).expanduser() if job.text else DEFAULT_TEXT)
    table = engine_table(job.engine, job.reference, config)
    if table and table.url:
        raise BenchError(_NEEDS_FILES)
    rig_name = table.rig if table else None
    rig_table = config.rigs[rig_name].model_copy(update={"meter": None}) if rig_name else None
    with open_rig(rig_name, rig_table, context.say) as rig:
        choice = EngineChoice(table, job.reference, rig, config, job.settings, context.home)
        with closing(Reference(Embedded(choice), text)) as reference:
            yield FidelitySuite(reference, text, job.repeats, job.max_tokens)


class FidelitySuite(Suite):
    needs_engine = True
    context_tokens = CHUNK_TOKENS

    def __init__(
        self, reference: Reference, text: str, repeats: int | None, max_tokens: int | None
    ) -> None:
        self._reference = reference
        self._repeats = repeats or TIMED_SAMPLES
        self._times_it = True
        model = reference.engine.model
        if model.sha256 is None:
            raise BenchError(f"The reference {model.name} cannot be read whole. Check its files.")
        text_sha256 = hashlib.sha256(text.encode()).hexdigest()
        self._measured_against = {
            "reference": f"{model.name} (SHA-256 {model.sha256[:12]})",
            "text_sha256": text_sha256[:12],
        }
        asked = {"reference_sha256": model.sha256, "text_sha256": text_sha256}
        self.sampling = Sampling(think=False, max_tokens=max_tokens or OUTPUT_TOKENS)
        self.recipe = Recipe(
            suite="fidelity",
            scorer="fidelity",
            sha256=digest([asked, CHUNK_TOKENS]),
            title=descriptions.TITLE,
            about=descriptions.ABOUT,
            kind="timed",
            cases=[TEXT.model_copy(update={"expected": asked}), SHORT_PROMPT],
            metrics=descriptions.METRICS,
        )

    def amend_setup(self, setup: Setup, engine: Engine) -> Setup:
        if not isinstance(engine, Embedded):
            raise BenchError(_NEEDS_FILES)
        self._reference.check_same_model(engine)
        # Fidelity is the same on a slow build, but its speed would be unfair to the file.
        self._times_it = engine.build.named_by_owner or not engine.info.plain_build
        return setup.model_copy(update={"settings": setup.settings | self._measured_against})

    def steps(self, done: Mapping[Key, Sample], sampling: Sampling) -> Iterator[AnyStep]:
        request = Request(
            messages=[Message(role="user", content=_PROMPT)],
            sampling=sampling,
            context_tokens=self.context_tokens + sampling.max_tokens,
            timed=True,
        )
        if self._requests_left(done):
            yield Step(_WARM_UP, request)
        # A disturbed sample is taken again under the next number, but not for ever.
        for repeat in range(1, len(done) + MOST_TRIES_EACH * self._repeats):
            if self._requests_left(done):
                yield Step(Key(SHORT_PROMPT.id, repeat), request)
        yield ProgramStep(_LAST_OF_THE_TEXT, self._compare, unload_first=True)

    def remaining(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> float:
        # Reading the text takes about as long as all the timed requests together.
        reading = 0 if _has_read_the_text(done) else self._repeats
        return self._requests_left(done) + reading

    def requests_left(self, done: Mapping[Key, Sample], longest_context: int | None = None) -> int:
        return self._requests_left(done)

    def complete(self, done: Mapping[Key, Sample]) -> bool:
        return _has_read_the_text(done) and not self._requests_left(done)

    def assess(self, sample: Sample, done: Mapping[Key, Sample]) -> Sample:
        rate = decode_rate(sample.exchanges[-1])
        if rate is None:
            return sample.model_copy(update={"status": "too_short"})
        measured = {"values": {SPEED.name: rate.per_second}, "sources": {SPEED.name: rate.source}}
        return sample.model_copy(update={"status": "ok", **measured})

    def _requests_left(self, done: Mapping[Key, Sample]) -> int:
        if not self._times_it:
            return 0
        statuses = []
        for key, sample in done.items():
            if key.case == SHORT_PROMPT.id and key.phase == "measure":
                statuses.append(sample.status)
        counted = sum(status in COUNTED for status in statuses)
        used_up = sum(status not in ("failed", "disturbed") for status in statuses)
        return max(0, min(self._repeats - counted, self._repeats + SPARE_SAMPLES - used_up))

    def _compare(self, engine: Engine, rig: Rig) -> list[Sample]:
        assert isinstance(engine, Embedded)
        started_at = now()
        summaries = self._reference.compare(engine)
        size_bytes = sum(file.size_bytes or 0 for file in engine.model.files)
        last = Sample(
            **_LAST_OF_THE_TEXT._asdict(),
            status="ok",
            started_at=started_at,
            ended_at=now(),
            values={FILE_SIZE.name: size_bytes / 2**30},
        )
        samples = []
        for number, summary in enumerate(summaries, start=1):
            figure = {
                "repeat": number,
                "values": {},
                "sources": {summary.metric: "engine"},
                "summary": summary,
            }
            samples.append(last.model_copy(update=figure))
        return [*samples, last]


def _has_read_the_text(done: Mapping[Key, Sample]) -> bool:
    return _LAST_OF_THE_TEXT in done and done[_LAST_OF_THE_TEXT].status == "ok"
