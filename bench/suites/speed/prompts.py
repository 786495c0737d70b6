"""The speed suite's requests."""

import secrets

from bench.records import Key, Message, Request, Sampling
from bench.suites.base import Step
from bench.suites.rates import MIN_TIMED_TOKENS
from bench.suites.speed.text import text

SHORT_PROMPT_TOKENS = 256

SYSTEM_PROMPT = "Write at length."
CONTINUE = "\n\nGo on with this story for ten more pages."
SHORT_PROMPTS = {
    "code": "Write a complete Python module for a least-recently-used cache with expiry times. "
    "Give the class, all its methods, and ten unit tests. Reply with code only.",
    "prose": "Write a long story about a lighthouse keeper who finds a stranger's diary, "
    "and about what changes in the village afterwards. Use at least ten paragraphs.",
}


def prompt_tokens(case: str) -> int:
    """The room that a case's prompt needs. A case that is not a short prompt is its length."""
    if case in SHORT_PROMPTS:
        return SHORT_PROMPT_TOKENS
    return int(case)


def cut_step(key: Key, characters: int, room: int, sampling: Sampling) -> Step:
    """A step whose prompt is the start of the long text."""
    request = timed_request(text(characters) + CONTINUE, room, sampling, key)
    return Step(key, request, {"characters": characters})


def timed_request(prompt: str, room: int, sampling: Sampling, key: Key) -> Request:
    """A request that no cache can serve, in a context with `room` for that many prompt tokens."""
    # First in each message, since a cache serves all that comes before it and a chat template may
    # drop or move the system prompt. Any nine digits make about the same number of tokens.
    nonce = 10**8 + secrets.randbelow(9 * 10**8)
    # A warm-up asks for the samples' context, or they would start on a reloaded model.
    context_tokens = room + sampling.max_tokens
    if key.phase in ("warmup", "calibration"):
        sampling = sampling.model_copy(update={"max_tokens": MIN_TIMED_TOKENS})
    return Request(
        messages=[
            Message(role="system", content=f"{nonce}. {SYSTEM_PROMPT}"),
            Message(role="user", content=f"{nonce}. {prompt}"),
        ],
        sampling=sampling,
        seed=key.repeat,
        context_tokens=context_tokens,
        timed=True,
    )
