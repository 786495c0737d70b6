"""Finding how many characters of the text make a prompt of a given number of tokens."""

from collections.abc import Iterable
from typing import NamedTuple

from bench.records import Sample

PROBE_CHARACTERS = (0, 600)
TOLERANCE = 0.01
USUAL_CHARACTERS_PER_TOKEN = 4.6
# The text averages 5.4 characters a word. No tokenizer is much coarser than words.
MOST_CHARACTERS_PER_TOKEN = 8.0


class Cut(NamedTuple):
    characters: int
    tokens: int  # Of the whole prompt, by the engine's count.


def cut_of(sample: Sample) -> Cut | None:
    characters, tokens = sample.evidence.get("characters"), sample.exchanges[-1].prompt_tokens
    return Cut(characters, tokens) if isinstance(characters, int) and tokens else None


def on_length(tokens: int, wanted: int) -> bool:
    return abs(tokens - wanted) <= max(1, wanted * TOLERANCE)


class Ruler:
    """What the samples so far say about one tokenizer and chat template."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        trusted = (s for s in samples if s.exchanges and s.status in ("ok", "off_length"))
        # Newest first, so that of two cuts that are equally near, the later one is refined.
        self.cuts = [cut for sample in trusted if (cut := cut_of(sample))][::-1]
        self.characters_per_token = USUAL_CHARACTERS_PER_TOKEN
        if self.cuts and (longest := max(self.cuts)).tokens > (shortest := min(self.cuts)).tokens:
            span = longest.characters - shortest.characters
            self.characters_per_token = span / (longest.tokens - shortest.tokens) or 1.0

    def characters(self, tokens: int) -> int:
        near = min(self.cuts, key=lambda cut: abs(cut.tokens - tokens), default=Cut(0, 0))
        if on_length(near.tokens, tokens):
            return near.characters
        return max(0, near.characters + round((tokens - near.tokens) * self.characters_per_token))

    def tokens(self, characters: int) -> int | None:
        """The count of a cut that the engine has counted before."""
        return next((cut.tokens for cut in self.cuts if cut.characters == characters), None)

    def truncated(self, cut: Cut) -> bool:
        """The engine read clearly fewer tokens than were sent."""
        if cut.tokens < cut.characters / MOST_CHARACTERS_PER_TOKEN:
            return True
        shorter = [known for known in self.cuts if known.characters <= cut.characters]
        if len(set(shorter)) < 2:
            return False
        near = max(shorter)
        more = (cut.characters - near.characters) / self.characters_per_token
        # A count that is carried far beyond the longest known cut is less sure.
        return cut.tokens < 0.97 * near.tokens + 0.85 * more - 4
