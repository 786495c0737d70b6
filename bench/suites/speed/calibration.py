"""Finding how many characters of the text make a prompt of a given number of tokens."""

from collections.abc import Iterable
from typing import NamedTuple

from bench.records import Sample

# In the tokenizers of eight model families, the second of these cuts has the same tokens to a
# character as the whole text has, within 0.2%. So the first try at any length seldom misses.
PROBE_CHARACTERS = (0, 1400)
TOLERANCE = 0.01
USUAL_CHARACTERS_PER_TOKEN = 4.6
# The text averages 5.4 characters a word. No tokenizer is much coarser than words.
MOST_CHARACTERS_PER_TOKEN = 8.0


class Cut(NamedTuple):
    """A prompt that was cut from the text, and that the engine has counted."""

    characters: int
    tokens: int  # Of the whole prompt, chat template included.


def cut_of(sample: Sample) -> Cut | None:
    characters = sample.evidence.get("characters")
    tokens = sample.exchanges[-1].prompt_tokens
    if isinstance(characters, int) and tokens:
        return Cut(characters, tokens)
    return None


def on_length(tokens: int, wanted: int) -> bool:
    return abs(tokens - wanted) <= max(1, wanted * TOLERANCE)


class Ruler:
    """What the samples so far say about one tokenizer and chat template."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        # Newest first, so that of two cuts that are equally near, the later one is refined.
        self.cuts: list[Cut] = []
        for sample in samples:
            if sample.exchanges and sample.status in ("ok", "off_length", "disturbed"):
                cut = cut_of(sample)
                if cut:
                    self.cuts.insert(0, cut)
        self.characters_per_token = USUAL_CHARACTERS_PER_TOKEN
        if self.cuts:
            shortest, longest = min(self.cuts), max(self.cuts)
            characters = longest.characters - shortest.characters
            if characters and longest.tokens > shortest.tokens:
                self.characters_per_token = characters / (longest.tokens - shortest.tokens)

    def characters(self, tokens: int) -> int:
        """Where to cut the text for a prompt of that many tokens."""
        near = min(self.cuts, key=lambda cut: abs(cut.tokens - tokens), default=Cut(0, 0))
        if on_length(near.tokens, tokens):
            return near.characters
        return max(0, near.characters + round((tokens - near.tokens) * self.characters_per_token))

    def tokens(self, characters: int) -> int | None:
        """The count of a cut that the engine has counted before."""
        for cut in self.cuts:
            if cut.characters == characters:
                return cut.tokens
        return None

    def truncated(self, cut: Cut) -> bool:
        """Whether the engine read clearly fewer tokens than were sent."""
        if cut.tokens < cut.characters / MOST_CHARACTERS_PER_TOKEN:
            return True
        shorter = [known for known in self.cuts if known.characters <= cut.characters]
        if len({known.characters for known in shorter}) < 2:
            return False
        near = max(shorter)
        further_tokens = (cut.characters - near.characters) / self.characters_per_token
        # The known part may be 3% off, the part beyond it 15%, and the nonce a few tokens.
        return cut.tokens < 0.97 * near.tokens + 0.85 * further_tokens - 4
