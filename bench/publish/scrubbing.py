"""Scrubbing of all text that enters an edition. Every field is walked, so none is forgotten."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

from bench.config import Config
from bench.edition import VERBATIM, Control, Public
from bench.privacy.names import learn_names
from bench.privacy.scrub import Replacement, Scrubber, undecided_advice

if TYPE_CHECKING:
    from bench.store.database import RunInfo

QUOTE_CHARACTERS = 500
_CONTEXT_CHARACTERS = 10_000

# Colour codes from a pasted terminal could mask a name, and no feed may hold control characters.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")

# An absolute path with a folder. Its folders may hold spaces, and a URL is none.
_PATH = re.compile(r"(?<![^\s=,;(\"'])(?:~|[A-Za-z]:)?[\\/](?:[^\\/\s][^\\/,;]*[\\/])+[^\\/\s,;]*")

_Model = TypeVar("_Model")  # An edition, or a part of one.


class Secrets:
    """The private names and paths to hide, learned from bench.toml, this machine and the runs."""

    def __init__(self, config: Config, runs: Iterable["RunInfo"]) -> None:
        from bench.analysis.guard import TABLE  # Here, so that `own_scan` loads no analysis.

        met: set[str] = set()
        typed: set[str] = set()
        public = set(TABLE)  # Our own words, which a host may be named after.
        for run in runs:
            hardware, engine = run.setup.hardware, run.setup.engine
            met.update(run.private_names, [run.rig or ""])
            typed.update(run.setup.labels.values(), run.job.settings.values() if run.job else ())
            public.add(run.recipe.scorer)
            public.add(engine.name if engine else "")
            if hardware.origin == "measured":  # A declared name is free text.
                public.update([hardware.cpu or ""], (gpu.name for gpu in hardware.used))
        self.names = learn_names(config, sorted(met - {""}))
        paths = {path for value in typed for path in _PATH.findall(value)}
        paths |= {path.replace("'", "'\"'\"'") for path in paths}  # As a command quotes it.
        self.paths = sorted(paths, key=lambda path: (-len(path), path))
        self.allow = config.private.allow
        self.public = sorted(public - {""})
        self.harmless: set[tuple[str, str]] = set()  # Shared by all pages: most text recurs.

    def scrubber(self, also_allow: Iterable[str] = ()) -> Scrubber:
        return Scrubber(self.names, [*self.allow, *also_allow], self.public)


class PageScrubber(Scrubber):
    """Scrubs one page, so that `replaced`, `undecided` and `cleared` are that page's."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__(secrets.names, secrets.allow, secrets.public)
        self.secrets = secrets
        self._known: dict[tuple[str, str], str] = {}

    def text(self, text: str, key: str = "") -> str:
        if (text, key) in self.secrets.harmless:
            return text
        if (text, key) not in self._known:
            # Text with a cleared value is not harmless: each page must record that value.
            before, self.cleared = self.cleared, set()
            scrubbed = self.scrub(self._without_folders(_UNPRINTABLE.sub("", text)), key)
            self._known[text, key] = scrubbed
            if scrubbed == text and not self.cleared:
                self.secrets.harmless.add((text, key))
            self.cleared |= before
        return self._known[text, key]

    def _without_folders(self, text: str) -> str:
        """Only of paths typed into a label or a setting. Those in answers and notes are content."""
        for path in self.secrets.paths:
            if path in text:
                told = Replacement("path", path, PureWindowsPath(path).name)
                text = text.replace(path, told.placeholder)
                if told not in self.replaced:
                    self.replaced.append(told)
        return text

    def model(self, model: _Model) -> _Model:
        """A copy with all its text scrubbed, or the model itself where nothing changes."""
        changed: dict[str, Any] = {}
        kind: type = type(model)
        for name in _text_fields(kind):
            if value := getattr(model, name):
                scrubbed = self._value(value, _value_name(model, name))
                if scrubbed is not value and scrubbed != value:  # Comparing models is slow.
                    changed[name] = scrubbed
        return _copy_with(model, changed) if changed else model

    def _value(self, value: Any, key: str) -> Any:
        if isinstance(value, str):
            return self.text(value, key)
        if isinstance(value, list | tuple):
            return type(value)(self._value(item, key) for item in value)
        if isinstance(value, dict):
            return {self.text(name): self._value(item, name) for name, item in value.items()}
        return value if isinstance(value, int | float | date | None) else self.model(value)

    def ending(self, answer: str) -> str:
        """The end of an answer, cut where the cut hides nothing from the scrubber."""
        answer = _UNPRINTABLE.sub("", answer).strip()
        if len(answer) <= QUOTE_CHARACTERS:
            return answer
        aside = self.secrets.scrubber()
        whole, end = aside.scrub(answer[-_CONTEXT_CHARACTERS:]), answer[-QUOTE_CHARACTERS:]
        # Text that is not yet scrubbed is preferred, so that the owner is told what was replaced.
        return f"…{end if whole.endswith(aside.scrub(end)) else whole[-QUOTE_CHARACTERS:]}"


def decision_wanted(values: list[str]) -> str:
    listed = json.dumps(values, ensure_ascii=False)
    lines = ["[private]", f"allow = {listed}  # to publish", f"names = {listed}  # or, to hide"]
    return "\n    ".join([undecided_advice(values), *lines])


def _copy_with(model: Any, fields: dict[str, Any]) -> Any:
    return (
        model.model_copy(update=fields) if isinstance(model, Public) else replace(model, **fields)
    )


def _value_name(model: object, field: str) -> str:
    """What a value is called, which tells the scrubber a version from an address."""
    if isinstance(model, Control) and field == "value":
        return model.name.rpartition(".")[2]
    return "version" if field == "driver" or field.endswith("_version") else ""


@cache
def _text_fields(model: Any) -> list[str]:
    return [
        name
        for name, field in model.__pydantic_fields__.items()
        if VERBATIM not in field.metadata and _may_hold_text(field.annotation)
    ]


def _may_hold_text(annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return False
    if parts := get_args(annotation):
        return any(map(_may_hold_text, parts))
    return annotation not in (int, float, bool, type(None))
