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

        met: set[str] = set()  # Hosts, users and rigs.
        typed: set[str] = set()  # The values of labels and settings.
        public = set(TABLE)  # Our own words, which a host may be named after.
        for run in runs:
            hardware, engine = run.setup.hardware, run.setup.engine
            met.update(run.private_names)
            met.add(run.rig or "")
            typed.update(run.setup.labels.values())
            if run.job:
                typed.update(run.job.settings.values())
            public.add(run.recipe.scorer)
            if engine:
                public.add(engine.name)
            if hardware.origin == "measured":  # A declared name is free text.
                public.add(hardware.cpu or "")
                public.update(gpu.name for gpu in hardware.used)
        self.names = learn_names(config, sorted(met - {""}))
        paths = {path for value in typed for path in _PATH.findall(value)}
        paths |= {path.replace("'", "'\"'\"'") for path in paths}  # As a command quotes it.
        self.paths = sorted(paths, key=lambda path: (-len(path), path))
        self.allow = config.private.allow
        self.public = sorted(public - {""})
        self.harmless: set[tuple[str, str]] = set()  # Texts that passed, each with its key.

    def scrubber(self, also_allow: Iterable[str] = ()) -> Scrubber:
        return Scrubber(self.names, [*self.allow, *also_allow], self.public)


class PageScrubber(Scrubber):
    """Scrubs one page, so that `replaced`, `undecided` and `cleared` are that page's."""

    def __init__(self, secrets: Secrets) -> None:
        super().__init__(secrets.names, secrets.allow, secrets.public)
        self.secrets = secrets
        self._known: dict[tuple[str, str], str] = {}

    def text(self, text: str, key: str = "") -> str:
        """Scrub a text. `key` is what it is called, such as "version". Most texts recur."""
        if (text, key) in self.secrets.harmless:
            return text
        if (text, key) not in self._known:
            # Text with a cleared value is not harmless: each page must record that value.
            cleared_before = self.cleared
            self.cleared = set()
            scrubbed = self.scrub(self._without_folders(_UNPRINTABLE.sub("", text)), key)
            self._known[text, key] = scrubbed
            if scrubbed == text and not self.cleared:
                self.secrets.harmless.add((text, key))
            self.cleared |= cleared_before
        return self._known[text, key]

    def _without_folders(self, text: str) -> str:
        """Cut a path that was typed into a label or a setting down to the file's name."""
        for path in self.secrets.paths:
            if path in text:
                replacement = Replacement("path", path, PureWindowsPath(path).name)
                text = text.replace(path, replacement.placeholder)
                if replacement not in self.replaced:
                    self.replaced.append(replacement)
        return text

    def model(self, model: _Model) -> _Model:
        """A copy with all its text scrubbed, or the model itself where nothing changes."""
        changed: dict[str, Any] = {}
        kind: type = type(model)
        for name in _text_fields(kind):
            value = getattr(model, name)
            if not value:
                continue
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
            return {
                self.text(name): self._value(item, _key_for(name)) for name, item in value.items()
            }
        if isinstance(value, int | float | date | None):
            return value
        return self.model(value)

    def ending(self, answer: str) -> str:
        """The end of an answer, cut where the cut hides nothing from the scrubber."""
        answer = _UNPRINTABLE.sub("", answer).strip()
        if len(answer) <= QUOTE_CHARACTERS:
            return answer
        trial = self.secrets.scrubber()  # What it replaces is not reported to the owner.
        end = answer[-QUOTE_CHARACTERS:]
        scrubbed_with_context = trial.scrub(answer[-_CONTEXT_CHARACTERS:])
        if scrubbed_with_context.endswith(trial.scrub(end)):
            return f"…{end}"  # It is scrubbed with the page, which reports the replacements.
        return f"…{scrubbed_with_context[-QUOTE_CHARACTERS:]}"


def decision_wanted(values: list[str]) -> str:
    return with_private_table(undecided_advice(values), values)


def with_private_table(message: str, values: list[str], to_hide: str | None = None) -> str:
    """Add the lines for bench.toml. `to_hide` says how to hide values that `names` would not."""
    listed = json.dumps(values, ensure_ascii=False)
    hiding = f"# or {to_hide}" if to_hide else f"names = {listed}  # or, to hide"
    return "\n    ".join([message, "[private]", f"allow = {listed}  # to publish", hiding])


def _copy_with(model: Any, fields: dict[str, Any]) -> Any:
    if isinstance(model, Public):
        return model.model_copy(update=fields)
    return replace(model, **fields)


def _value_name(model: object, field: str) -> str:
    """What a value is called, which tells the scrubber a version from an address."""
    if isinstance(model, Control) and field == "value":
        return _key_for(model.name)
    return "version" if field == "driver" or field.endswith("_version") else ""


def _key_for(name: str) -> str:
    """The scrubber's key for a part of a setup, such as "threads" for "setting.threads"."""
    if name == "driver":
        return "version"
    return name.removeprefix("setting.").removeprefix("label.")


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
    parts = get_args(annotation)
    if parts:
        return any(map(_may_hold_text, parts))
    return annotation not in (int, float, bool, type(None))
