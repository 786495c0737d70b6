"""Replacing what is private in free text with visible placeholders."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, get_args

from bench.privacy.decoded import DecodedText
from bench.privacy.hits import Hit, Kind
from bench.privacy.rules.addresses import find_addresses, find_outside_addresses
from bench.privacy.rules.credentials import find_assigned_credentials, find_credentials
from bench.privacy.rules.devices import find_devices, find_worded_devices
from bench.privacy.rules.hosts import find_hosts
from bench.privacy.rules.known import find_name, prepare
from bench.privacy.rules.logs import find_log_lines, find_tracebacks
from bench.privacy.rules.mentions import find_mentions

# A placeholder can bring another value to light. Text that keeps doing so is dropped whole.
MAX_ROUNDS = 8

_KINDS: tuple[Kind, ...] = get_args(Kind)
_PLACEHOLDERS = {kind: f"[{kind}]" for kind in _KINDS} | {"log": "[log removed]"}
PLACEHOLDER = re.compile("|".join(map(re.escape, _PLACEHOLDERS.values())))

_PLAIN_RULES = (find_addresses, find_hosts, find_devices, find_credentials, find_tracebacks)
_WORDED_RULES = (
    find_outside_addresses,
    find_mentions,
    find_worded_devices,
    find_assigned_credentials,
    find_log_lines,
)


class Replacement(NamedTuple):
    kind: str
    original: str
    placeholder: str


class Leak(NamedTuple):
    line: int
    kind: str  # "undecided" for a value that could be either.
    text: str


def undecided_advice(values: Iterable[str]) -> str:
    listed = ", ".join(f'"{value}"' for value in values)
    return (
        f"Cannot tell whether this is a private address, or a version or number: {listed}. "
        "In bench.toml, under [private], add it to `names` to hide it or to `allow` to publish it."
    )


class Scrubber:
    """Collects, over all its calls, what it replaced, could not decide, and let through.

    `cleared` holds the values that look private and were let through, for their context or by
    `allow`. A page may show them without that context, so the build's scan is given them to allow.
    """

    def __init__(
        self, names: Iterable[str], allow: Iterable[str] = (), public: Iterable[str] = ()
    ) -> None:
        self.names = prepare(names, public)
        allowed = {DecodedText(value).folded.strip().rstrip("/") for value in allow if value}
        # A site's 404 page links by its path alone.
        allowed |= {url[1] for value in allowed if (url := re.match(r"https?://[^/]+(/.+)", value))}
        self._allowed = allowed - {name.folded for name in self.names}
        self.replaced: list[Replacement] = []
        self.undecided: list[str] = []
        self.cleared: set[str] = set()
        self._listed: set[tuple[str, str]] = set()

    def scrub(self, text: str, key: str = "") -> str:
        """`key` names the setting or label whose value the text is, and tells what it may be."""
        lead = f"{key}: " if key else ""
        for _ in range(MAX_ROUNDS):
            whole, done = lead + text, len(lead)
            parts: list[str] = []
            hits = self.hits(whole, start=done)
            if not hits:
                return text
            for hit in hits:
                self._note(hit, whole[hit.start : hit.end])
                between = whole[done : hit.start]
                follows_log = parts[-1:] == [_PLACEHOLDERS["log"]] and not between.strip()
                if not (hit.kind == "log" and follows_log):
                    parts += [between, _PLACEHOLDERS[hit.kind]]
                done = hit.end
            text = "".join(parts) + whole[done:]
        return _PLACEHOLDERS["log"]

    def find(self, text: str) -> list[Leak]:
        return list(leaks(text, self.hits(text)))

    def hits(
        self, text: str, *, start: int = 0, worded: bool = True, limit: int | None = None
    ) -> list[Hit]:
        """What must go from `start` on, in order and without overlaps.

        Without `worded`, only what gives itself away whatever the words around it. The search
        ends at `limit` hits.
        """
        decoded = DecodedText(text)
        rules = _PLAIN_RULES + _WORDED_RULES if worded else _PLAIN_RULES
        names = (name for name in self.names if worded or not name.is_common)
        found = chain(
            *(rule(decoded) for rule in rules), *(find_name(decoded, name) for name in names)
        )
        private, cleared = [], []
        for hit in found:
            value = decoded.folded[hit.start : hit.end]
            begin, end = max(start, decoded.original(hit.start)), decoded.original(hit.end)
            if end <= begin or (hit.certainty == "worded" and not worded):
                continue
            if hit.certainty == "cleared":
                cleared.append(value)
            elif allowed := self._allowing(decoded, hit):
                cleared.append(allowed)
            else:
                private.append(hit._replace(start=begin, end=end))
                if len(private) == limit:
                    break
        merged = _merge(private)
        # What is cleared goes into git, so it must be on the page already. The round that finds
        # nothing more to hide sees the text as it will be published.
        if not merged:
            self.cleared.update(cleared)
        return merged

    def _allowing(self, decoded: DecodedText, hit: Hit) -> str | None:
        """The allowed text that the hit lies inside."""
        if (value := decoded.folded[hit.start : hit.end]) in self._allowed:
            return value
        for allowed in self._allowed:
            if allowed in decoded.folded[max(0, hit.end - len(allowed)) : hit.start + len(allowed)]:
                return allowed
        return None

    def _note(self, hit: Hit, original: str) -> None:
        if (hit.certainty, original) not in self._listed:
            self._listed.add((hit.certainty, original))
            if hit.certainty == "undecided":
                self.undecided.append(DecodedText(original).text)
            else:
                self.replaced.append(Replacement(hit.kind, original, _PLACEHOLDERS[hit.kind]))


def leaks(text: str, hits: Iterable[Hit]) -> Iterator[Leak]:
    line, counted = 1, 0
    for hit in hits:
        line += text.count("\n", counted, hit.start)
        counted = hit.start
        kind = "undecided" if hit.certainty == "undecided" else hit.kind
        yield Leak(line, kind, text[hit.start : hit.end])


def _merge(hits: list[Hit]) -> list[Hit]:
    """Overlapping hits become one, named after the first and longest. A sure one settles it."""
    merged: list[Hit] = []
    for hit in sorted(hits, key=lambda hit: (hit.start, -hit.end, _KINDS.index(hit.kind))):
        if merged and hit.start < merged[-1].end:
            last = merged[-1]
            certainty = hit.certainty if last.certainty == "undecided" else last.certainty
            merged[-1] = Hit(last.start, max(last.end, hit.end), last.kind, certainty)
        else:
            merged.append(hit)
    return merged
