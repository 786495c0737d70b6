"""The one text that every prompt length is cut from.

Words are dealt from shuffled decks, so each stretch of the text holds the same mix of them. A
tokenizer's count then grows evenly with length, and one cut predicts the next.
"""

import re
from collections.abc import Iterator
from random import Random

SENTENCES = (
    "{when}, the {kind} {person} {did} the {thing} near the {place}.",
    "The {person} from the {place} {did} a {kind} {thing}, because {reason}.",
    "{when}, nobody {did} the {thing}, although the {person} said that {reason}.",
    "A {kind} {person} {did} every {thing} that was left at the {place}.",
    "Since {reason}, the {person} went to the {place} and {did} the {kind} {thing}.",
)
WORDS = {
    "when": "At dawn|Before noon|That evening|On the third day|After the storm|In early spring"
    "|By midnight|Some weeks later|During the harvest|The next morning|Long ago",
    "kind": "quiet|young|careful|tired|small|famous|plain|cheerful|heavy|odd|patient|grey|proud",
    "person": "baker|pilot|teacher|farmer|sailor|doctor|painter|keeper|student|driver|judge|miller"
    "|gardener|tailor|visitor|clerk|builder",
    "did": "counted|mended|carried|weighed|found|painted|opened|sold|measured|hid|washed|borrowed"
    "|described|moved|checked|wrapped|returned|marked|studied",
    "thing": "lantern|basket|letter|wheel|map|kettle|ladder|blanket|clock|barrel|rope|mirror|bench"
    "|drum|shovel|key|coat|book|candle|net|table|bell|box",
    "place": "harbour|market|bridge|orchard|station|library|mill|school|tower|river|square|forest",
    "reason": "the road was closed|the river had risen|winter was coming|the price had fallen"
    "|a ship was expected|the roof had leaked|the council had asked for it",
}


def _dealt(cards: list[str], shuffler: Random) -> Iterator[str]:
    while True:
        # Only `random()` is promised to give the same sequence in every Python version.
        yield from sorted(cards, key=lambda _: shuffler.random())


def text(characters: int) -> str:
    shuffler = Random(1)
    decks = {name: _dealt(words.split("|"), shuffler) for name, words in WORDS.items()}
    sentences = _dealt(list(SENTENCES), shuffler)
    written: list[str] = []
    size = 0
    while size <= characters:
        written.append(re.sub(r"\{(\w+)\}", lambda slot: next(decks[slot[1]]), next(sentences)))
        size += len(written[-1]) + 1
    return " ".join(written)[:characters]
