"""Values that have the shape of something private, though no rule is sure of them.

The scrubber cannot know every command that takes a host or a password. So whatever looks like a
machine's name, a serial number, a private link or a key, and is not known to be public, is put to
the owner. A doubt changes no text.

Each module finds one kind of shape, and `vocabulary` says which words are ordinary ones.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from bench.privacy.decoded import DecodedText, fold
from bench.privacy.doubts import codes, links, machines, phrases, word_names

Shape = Literal[
    "machine's name", "serial number", "private link", "key", "Wi-Fi name", "name", "password"
]


class Doubt(NamedTuple):
    line: int
    shape: Shape
    text: str


def find_doubts(text: str, public: Iterable[str] = (), allow: Iterable[str] = ()) -> list[Doubt]:
    """Each doubtful value once. Give it text that is already scrubbed.

    `public` holds the names of models, engines and cards, which may look like anything.
    `allow` holds what the owner allowed, and text that is already published.
    """
    decoded = DecodedText(text)
    allowed = "\n".join(DecodedText(value).folded for value in allow)
    # Where two values overlap, the one that starts first or is longer stands for both.
    found = sorted(_shapes(decoded, public), key=lambda span: (span[0], -span[1]))
    doubts: dict[str, Doubt] = {}
    covered = 0
    for start, end, shape in found:
        value = decoded.text[start:end].rstrip(".,;:")
        is_new = start >= covered and fold(value) not in doubts
        if is_new and not _is_among(fold(value), allowed):
            line = text.count("\n", 0, decoded.original(start)) + 1
            doubts[fold(value)] = Doubt(line, shape, value)
        covered = max(covered, end)
    return list(doubts.values())


def _shapes(decoded: DecodedText, public: Iterable[str]) -> Iterator[tuple[int, int, Shape]]:
    """The start, end and shape of each doubtful value."""
    for start, end in links.find_private_links(decoded):
        yield start, end, "private link"
    for start, end in links.find_keys_in_paths(decoded):
        yield start, end, "key"

    # What is inside a link was judged with the link.
    searched = links.without_links(decoded.folded)
    public_names = "\n".join(map(fold, public))
    spans: dict[Shape, Iterable[tuple[int, int]]] = {
        "serial number": codes.find_serial_numbers(decoded, searched),
        "machine's name": machines.find_machine_names(decoded, searched),
        "key": codes.find_keys(decoded, searched),
        "Wi-Fi name": phrases.find_wifi_names(decoded, searched),
        "password": phrases.find_passphrases(searched),
        "name": word_names.find_word_names(decoded, searched),
    }
    for shape, found in spans.items():
        for start, end in found:
            if decoded.folded[start:end] not in public_names:
                yield start, end, shape


def _is_among(value: str, allowed: str) -> bool:
    """`node-1` is not allowed by `node-12`."""
    return bool(re.search(rf"(?<![^\W_]){re.escape(value.rstrip('/'))}(?![^\W_])", allowed))
