"""The concurrency suite: what a rig gives each user, and all together, as more of them ask.

A case is a number of users, called a level. The runner keeps that many requests in flight
(`runner/crowd.py`), and `levels.py` works out what they got. `descriptions.py` has the metrics.
"""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from statistics import fmean

from bench.errors import BenchError
from bench.records import Case, Key, Message, Recipe, Request, Sample, Sampling, digest, now
from bench.suites.base import AnyStep, CrowdStep, ProgramStep, Suite, SuiteContext
from bench.suites.concurrency import descriptions
from bench.suites.concurrency.levels import SERVED_AT_ONCE, level_samples
from bench.suites.rates import MIN_TIMED_TOKENS
from bench.suites.speed.text import text

DOUBLING = (1, 2, 4, 8, 16, 32, 64, 128)
USUAL_LEVELS = 5  # How far the doubling is expected to go, for the time left.
LEAST_GAIN = 1.1  # Throughput that rises by less has stopped rising.
QUEUEING_SHARE = 0.75  # A server that serves no more than this share of the users queues.
ROUNDS = 4
OUTPUT_TOKENS = 128
PROMPT_TOKENS = 512  # Room for the prompt, which is about 230 tokens.

SYSTEM_PROMPT = "Write at length."
PROMPT = f"{text(900)}\n\nGo on with this story for ten more pages."
SUMMARY = Key("summary", 1)

Done = Mapping[Key, Sample]


def open_suite(context: SuiteContext) -> AbstractContextManager[Suite]:
    if (context.job.max_tokens or OUTPUT_TOKENS) < MIN_TIMED_TOKENS:
        raise BenchError(f"Decode cannot be timed in under {MIN_TIMED_TOKENS} tokens.")
    return nullcontext(Concurrency(context))


@dataclass(frozen=True)
class Level:
    """The samples so far with one number of users."""

    users: int
    samples: list[Sample]

    @classmethod
    def of(cls, done: Done, users: int) -> "Level":
        return cls(users, [sample for key, sample in done.items() if key.case == str(users)])

    @property
    def settled(self) -> bool:
        """Whether it has figures, or a reason to have none that another try would not remove."""
        return any(sample.status not in ("failed", "disturbed") for sample in self.samples)

    @property
    def counted(self) -> list[Sample]:
        return [sample for sample in self.samples if sample.status == "ok"]

    def mean(self, metric: str) -> float | None:
        values = [sample.values[metric] for sample in self.counted if metric in sample.values]
        return fmean(values) if values else None

    def queues_beyond(self) -> int | None:
        if self.mean(descriptions.FAILED_REQUESTS.name):
            return None  # It turned users away, which is not queueing.
        at_once = self.counted[-1].evidence.get(SERVED_AT_ONCE) if self.counted else None
        if isinstance(at_once, int) and at_once <= QUEUEING_SHARE * self.users:
            return at_once
        return None

    def is_readable(self) -> bool | None:
        speed = self.mean(descriptions.USER_SPEED.name)
        wait_s = self.mean(descriptions.P95_FIRST_TOKEN.name)
        if speed is None or wait_s is None:
            return None
        return (
            speed >= descriptions.READABLE_TOKENS_PER_S
            and wait_s <= descriptions.READABLE_FIRST_TOKEN_S
            and not self.mean(descriptions.FAILED_REQUESTS.name)
        )


def _has_stopped_rising(levels: list[Level]) -> bool:
    """One flat level is not enough, unless the server queued.

    Engines switch kernels at certain batch sizes, so throughput can dip and then rise again.
    """
    if not levels[-1].counted:
        return True
    throughputs = [level.mean(descriptions.THROUGHPUT.name) or 0 for level in levels]
    flat_levels = 1 if levels[-1].queues_beyond() else 2
    earlier, latest = throughputs[:-flat_levels], throughputs[-flat_levels:]
    return bool(earlier) and max(latest) < LEAST_GAIN * max(earlier)


class Concurrency(Suite):
    needs_engine = True

    def __init__(self, context: SuiteContext) -> None:
        job = context.job
        self._say = context.say
        self._doubling = job.users is None
        self._users = sorted(set(job.users or DOUBLING))
        self._rounds = job.repeats or ROUNDS
        self.sampling = Sampling(think=False, max_tokens=job.max_tokens or OUTPUT_TOKENS)
        self.context_tokens = PROMPT_TOKENS + self.sampling.max_tokens
        axis = descriptions.USERS
        self.recipe = Recipe(
            suite="concurrency",
            scorer="concurrency",
            title=descriptions.TITLE,
            about=descriptions.ABOUT,
            kind="timed",
            axes=[axis],
            # Some figures sum up all the levels, so runs of other levels get another page.
            sha256=digest([SYSTEM_PROMPT, PROMPT, self._users]),
            cases=[Case(id=str(users), axis=axis.name, place=users) for users in self._users],
            metrics=descriptions.METRICS,
            system_prompt=SYSTEM_PROMPT,
        )

    def steps(self, done: Done, sampling: Sampling) -> Iterator[AnyStep]:
        request = partial(self._request, sampling)
        while wanted := self._levels_left(done):
            users = wanted[0]
            first_repeat = len(Level.of(done, users).samples) + 1
            yield CrowdStep(
                users, self._rounds, request, partial(level_samples, users, first_repeat)
            )
            if done[Key(str(users), first_repeat)].status == "failed":
                return
        yield ProgramStep(SUMMARY, lambda engine, rig: [self._summary(done)])

    def _levels_left(self, done: Done) -> list[int]:
        measured = []
        for position, users in enumerate(self._users):
            level = Level.of(done, users)
            if not level.settled:
                return self._users[position:]
            measured.append(level)
            if self._doubling and _has_stopped_rising(measured):
                break
        return []

    def _request(self, sampling: Sampling, reply_share: float) -> Request:
        # First in each message, so that no two prompts share a cache. See the speed suite.
        nonce = 10**8 + secrets.randbelow(9 * 10**8)
        reply_tokens = max(1, round(sampling.max_tokens * reply_share))
        return Request(
            messages=[
                Message(role="system", content=f"{nonce}. {SYSTEM_PROMPT}"),
                Message(role="user", content=f"{nonce}. {PROMPT}"),
            ],
            sampling=sampling.model_copy(update={"max_tokens": reply_tokens}),
            seed=nonce,
            context_tokens=self.context_tokens,
            timed=True,
        )

    def _summary(self, done: Done) -> Sample:
        """The figures that are about all the levels together."""
        levels = [Level.of(done, users) for users in self._users]
        values: dict[str, float] = {}
        for level in levels:
            readable = level.is_readable()
            if readable:
                values[descriptions.READABLE_USERS.name] = level.users
            elif readable is False:
                if level.users == 1:
                    values[descriptions.READABLE_USERS.name] = 0
                break
        queue_limits = [limit for limit in map(Level.queues_beyond, levels) if limit]
        if queue_limits:
            values[descriptions.QUEUES_BEYOND.name] = max(queue_limits)
            self._say(
                f"The server serves only {max(queue_limits)} at once, and queues the other users. "
                "Give it more slots: --parallel on llama-server, OLLAMA_NUM_PARALLEL on Ollama."
            )
        return Sample(
            **SUMMARY._asdict(), status="ok", started_at=now(), ended_at=now(), values=values
        )

    def _levels_expected(self, done: Done) -> list[int]:
        left = self._levels_left(done)
        if not self._doubling:
            return left
        return [users for users in left if users in DOUBLING[:USUAL_LEVELS]] or left[:1]

    def remaining(self, done: Done, longest_context: int | None = None) -> float:
        # More users slow each other down, though far less than in proportion.
        cycles = self._rounds + 2
        return float(sum(cycles * users**0.5 for users in self._levels_expected(done)))

    def requests_left(self, done: Done, longest_context: int | None = None) -> int:
        return (self._rounds + 2) * sum(self._levels_expected(done))

    def complete(self, done: Done) -> bool:
        return not self._levels_left(done) and SUMMARY in done

    def assess(self, sample: Sample, done: Done) -> Sample:
        return sample  # `level_samples` gives finished ones.
