"""The one way into an edition. It walks every field, so that none can be forgotten."""

import json
import re
from collections.abc import Iterable
from functools import cache
from typing import Any, Literal, TypeVar, get_args, get_origin

from bench.analysis import guard
from bench.config import Config
from bench.edition import VERBATIM, Control, Public
from bench.privacy.names import learn_names
from bench.privacy.scrub import Scrubber, undecided_advice
from bench.store.database import RunInfo

QUOTE_CHARACTERS = 500
_CONTEXT_CHARACTERS = 10_000

# Colour codes from a pasted terminal could mask a name, and no feed may hold control characters.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")

_Model = TypeVar("_Model", bound=Public)


class Secrets:
    """What this lab must keep to itself."""

    def __init__(self, config: Config, runs: Iterable[RunInfo]) -> None:
        met: set[str] = set()
        public = set(guard.TABLE)  # Our own words, which a host may be named after.
        for run in runs:
            hardware, engine = run.setup.hardware, run.setup.engine
            met.update(run.private_names, [run.rig or ""])
            public.add(run.recipe.scorer)
            public.add(engine.name if engine else "")
            if hardware.origin == "measured":  # A declared name is free text.
                public.update([hardware.cpu or ""], (gpu.name for gpu in hardware.used))
        self.names = learn_names(config, sorted(met - {""}))
        self.allow = config.private.allow
        self.public = sorted(public - {""})
        self.harmless: set[tuple[str, str]] = set()  # Shared by all pages: most text recurs.

    def scrubber(self, also_allow: Iterable[str] = ()) -> Scrubber:
        return Scrubber(self.names, [*self.allow, *also_allow], self.public)


class Sieve:
    """Scrubs for one page. Its `scrubber` then knows what was replaced there."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._known: dict[tuple[str, str], str] = {}
        self.scrubber = secrets.scrubber()

    def text(self, text: str, key: str = "") -> str:
        if (text, key) in self._secrets.harmless:
            return text
        if (text, key) not in self._known:
            before, self.scrubber.cleared = self.scrubber.cleared, set()
            scrubbed = self.scrubber.scrub(_UNPRINTABLE.sub("", text), key)
            self._known[text, key] = scrubbed
            if scrubbed == text and not self.scrubber.cleared:
                self._secrets.harmless.add((text, key))
            self.scrubber.cleared |= before
        return self._known[text, key]

    def model(self, model: _Model) -> _Model:
        changed = {}
        for name in _open_fields(type(model)):
            value = getattr(model, name)
            if (scrubbed := self._value(value, _telling_key(model, name))) != value:
                changed[name] = scrubbed
        return model.model_copy(update=changed) if changed else model

    def _value(self, value: Any, key: str) -> Any:
        if isinstance(value, str):
            return self.text(value, key)
        if isinstance(value, Public):
            return self.model(value)
        if isinstance(value, list | tuple):
            return type(value)(self._value(item, key) for item in value)
        if isinstance(value, dict):
            return {self.text(name): self._value(item, name) for name, item in value.items()}
        return value

    def ending(self, answer: str) -> str:
        """The end of an answer, cut where the cut hides nothing from the scrubber."""
        answer = _UNPRINTABLE.sub("", answer).strip()
        if len(answer) <= QUOTE_CHARACTERS:
            return answer
        aside = self._secrets.scrubber()
        whole, end = aside.scrub(answer[-_CONTEXT_CHARACTERS:]), answer[-QUOTE_CHARACTERS:]
        # Text that is not yet scrubbed is preferred, so that the owner is told what was replaced.
        return f"…{end if whole.endswith(aside.scrub(end)) else whole[-QUOTE_CHARACTERS:]}"


def decision_wanted(values: list[str]) -> str:
    listed = json.dumps(values, ensure_ascii=False)
    lines = ["[private]", f"allow = {listed}  # to publish", f"names = {listed}  # or, to hide"]
    return "\n    ".join([undecided_advice(values), *lines])


def _telling_key(model: Public, field: str) -> str:
    """What a value is called, which tells the scrubber a version from an address."""
    if isinstance(model, Control) and field == "value":
        return model.name.rpartition(".")[2]
    return "version" if field == "driver" or field.endswith("_version") else ""


@cache
def _open_fields(model: type[Public]) -> list[str]:
    return [
        name
        for name, field in model.model_fields.items()
        if VERBATIM not in field.metadata and _may_hold_text(field.annotation)
    ]


def _may_hold_text(annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return False
    if parts := get_args(annotation):
        return any(map(_may_hold_text, parts))
    return annotation not in (int, float, bool, type(None))
