"""`bench.toml`: the lab's machines, engines and targets. The file is optional and private."""

import os
import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bench.errors import BenchError, suggestion
from bench.files import Home, read_text
from bench.records import Sampling

# What people most often get wrong in a line, and what to do about it.
_COMMON_MISTAKES = {
    r"[^\S \t]": "It holds a no-break space or the like. Type an ordinary one.",
    r"^\s*```": "Delete the ``` lines.",
    r"^\s*\[(models\.[^\"']*[:/]|models\.[^\"']*\.\d)": 'Quote the name: [models."qwen3:8b"].',
    r"=\s*\"[^\"]*\\": "A Windows path goes in single quotes.",
    r"=\s*[^\s\"'\[{]": "Text goes in straight quotes.",
}


class _Misplaced(ValueError):
    """A fault in the key that `path` leads to, from the table that found it."""

    def __init__(self, message: str, *path: str) -> None:
        super().__init__(message)
        self.path = path


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if key not in cls.model_fields:
                raise _Misplaced(f"unknown key '{key}'.{suggestion(key, cls.model_fields)}", key)
        return table


class FromEnvironment(_Table):
    env: str


Secret = str | FromEnvironment
Command = str | list[str]  # A string is split as a shell would split it, and never run by one.


def reveal(secret: Secret) -> str:
    if isinstance(secret, str):
        return secret
    if secret.env not in os.environ:
        raise BenchError(f"bench.toml reads a secret from ${secret.env}, which is not set. Set it.")
    return os.environ[secret.env]


def arguments(command: Command) -> list[str]:
    import shlex

    try:
        # Backslashes are path separators on Windows, and must survive the split.
        words = (
            command
            if isinstance(command, list)
            else shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        )
    except ValueError as error:
        raise BenchError(f"Cannot read the command `{command}`: {error}.") from error
    if not words:
        raise BenchError("A command is empty. Name the program to start.")
    return words


class Private(_Table):
    names: list[str] = []
    allow: list[str] = []


class MeterConfig(_Table):
    kind: Literal[
        "shelly", "shelly1", "shelly2", "tasmota", "esphome", "homeassistant", "prometheus",
        "json", "command", "manual",
    ]  # fmt: skip
    url: str | None = None
    sensor: str | None = None  # A channel, an entity or a query, by kind.
    path: str | None = None  # Dotted path to the number in the reply.
    unit: Literal["W", "mW", "kW"] | None = None
    command: Command | None = None
    user: str | None = None
    password: Secret | None = None
    token: Secret | None = None
    verify: bool = True


class RigConfig(_Table):
    ssh: Command | None = None  # A destination, with any options before it.
    gpus: list[str] | None = None
    cpu: str | None = None
    memory_gb: Annotated[float, Field(gt=0)] | None = None
    os: str | None = None
    dedicated_host: bool = False  # Of a virtual machine: no other guest works while it is timed.
    meter: MeterConfig | None = None


class EngineConfig(_Table):
    url: str | None = None
    command: Command | None = None  # The owner's llama-server, which bench starts and stops.
    rig: str | None = None
    kind: str | None = None  # Detected when omitted.
    version: str | None = None  # Declared, for an engine that does not tell.
    api_key: Secret | None = None
    silence_s: Annotated[float, Field(gt=0)] | None = None

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("give either 'url' (a running server) or 'command' (one to start).")
        return self


class SamplingConfig(_Table):
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    min_p: float | None = None
    repeat_penalty: float | None = None
    presence_penalty: float | None = None

    def over(self, defaults: Sampling) -> Sampling:
        return defaults.model_copy(update=self.model_dump(exclude_none=True))


class ModelConfig(_Table):
    display_name: str | None = None  # What pages call it.
    source: str | None = None
    path: str | None = None  # The weights on the rig, for an engine that does not say where.
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    quantisation: str | None = None
    sampling: SamplingConfig | None = None


class ToolServerConfig(_Table):
    """An MCP server, over stdio (`command`) or HTTP (`url`)."""

    command: Command | None = None
    env: dict[str, Secret] = {}
    url: str | None = None
    headers: dict[str, Secret] = {}

    @model_validator(mode="after")
    def _reachable(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError("give either 'url' or 'command'.")
        return self


class TargetConfig(ToolServerConfig):
    tool: str | None = None  # Set when the target is one tool of an MCP server.
    fields: dict[str, str] = {}  # Our names (question, k, answer, sources) to the target's.


class CveSources(_Table):
    nvd: str | None = None
    epss: str | None = None
    kev: str | None = None
    osv: str | None = None
    pypi: str | None = None
    npm: str | None = None
    maven: str | None = None
    search: str | None = None


class CveConfig(_Table):
    sources: CveSources = Field(default_factory=CveSources)
    nvd_api_key: Secret | None = None


class PricesConfig(_Table):
    currency: str  # Such as "EUR". It is shown beside every price.
    kwh: Annotated[float, Field(gt=0)] | None = None  # The price of a kilowatt-hour.


class HardwareConfig(_Table):
    """What pages say of a card, or of a set of cards, beyond what was measured."""

    display_name: str | None = None
    price: Annotated[float, Field(gt=0)] | None = None
    priced_on: date | None = None

    @model_validator(mode="after")
    def _price_has_a_date(self) -> Self:
        if (self.price is None) != (self.priced_on is None):
            raise ValueError("give both 'price' and 'priced_on', as in priced_on = 2026-11-30.")
        return self


class Config(_Table):
    private: Private = Field(default_factory=Private)
    rigs: dict[str, RigConfig] = {}
    engines: dict[str, EngineConfig] = {}
    models: dict[str, ModelConfig] = {}
    targets: dict[str, TargetConfig] = {}
    tools: dict[str, ToolServerConfig] = {}
    cve: CveConfig = Field(default_factory=CveConfig)
    prices: PricesConfig | None = None
    hardware: dict[str, HardwareConfig] = {}  # By the name that pages give it, such as "RTX 3090".

    @model_validator(mode="after")
    def _prices_have_a_currency(self) -> Self:
        for name, hardware in self.hardware.items():
            if hardware.price is not None and self.prices is None:
                advice = 'a price needs a currency. Add a [prices] table with currency = "EUR".'
                raise _Misplaced(advice, "hardware", name, "price")
        return self

    @model_validator(mode="after")
    def _rigs_exist(self) -> Self:
        for name, engine in self.engines.items():
            if engine.rig is not None and engine.rig not in self.rigs:
                hint = suggestion(engine.rig, self.rigs) or f" Add a [rigs.{engine.rig}] table."
                raise _Misplaced(f"there is no rig '{engine.rig}'.{hint}", "engines", name, "rig")
        return self


def load_config(home: Home) -> Config:
    path = home.root / "bench.toml"
    if not path.exists():
        return Config()
    text = read_text(path)
    try:
        return Config.model_validate(parse_toml(path, text))
    except ValidationError as error:
        raise BenchError(f"{path}{_explain(error.errors()[0], text)}") from error


def parse_toml(path: Path, text: str) -> dict[str, Any]:
    """Parse the text of that file. A fault gets its line and, if it is a common one, the fix."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        hint = _hint(text, int(at[1]) if at else text.count("\n") + 1)
        raise BenchError(f"{path} is not valid TOML: {error}.{hint}") from error
    except RecursionError as error:
        raise BenchError(f"{path} is nested too deeply. Flatten it.") from error


def _hint(text: str, number: int) -> str:
    """Advice on a common mistake in that line, with a space before it. Empty if there is none."""
    line = text.split("\n")[number - 1]
    for mistake, fix in _COMMON_MISTAKES.items():
        if re.search(mistake, line):
            return f" {fix}"
    return ""


def _explain(fault: Mapping[str, Any], text: str) -> str:
    """One of pydantic's errors as ", line 7: rigs.big: what is wrong"."""
    text = re.sub(r"(?m)(^|[ \t])#.*", "", text)
    # A location also holds the names of union members, which the owner never wrote.
    keys = [key for key in fault["loc"] if isinstance(key, str) and key in text and key != "str"]
    cause = fault.get("ctx", {}).get("error")
    further_keys = cause.path if isinstance(cause, _Misplaced) else ()
    number = _line_of([*keys, *further_keys], text)

    message = fault["msg"].removeprefix("Value error, ")
    if keys[:1] == ["models"] and "unknown key" in message:
        message += _hint(text, number)
    if keys:
        message = f"{'.'.join(keys)}: {message}"
    return f", line {number}: {message}"


def _line_of(keys: list[str], text: str) -> int:
    """The line of the last key, found by looking for each key after the one before it."""
    position = 0
    for key in keys:
        found = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*[].=]").search(text, position)
        if found:
            position = found.start()
    return text.count("\n", 0, position) + 1
