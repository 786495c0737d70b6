"""The setup behind a row, and the row itself."""

from datetime import date
from typing import Literal

from pydantic import Field

from bench.edition.base import Identifier, RunIds, part

Origin = Literal["measured", "declared", "unknown", "not_applicable"]
Condition = Literal[
    "busy",  # The rig was doing other work, and the owner chose to measure anyway.
    "unwatched",  # Nothing could tell whether it was: the spread of the samples is the only guard.
    "plain_build",  # The engine's build ignores the CPU's vector instructions.
    "parallel",  # Several questions were asked at once, so the row has no times.
    "cannot_think",  # The model was asked to think, and cannot.
    "transcribed",  # The figures were copied from a table.
]


@part
class Card:
    name: str
    memory_bytes: int | None = None
    driver: str | None = None
    power_limit_w: float | None = None
    pcie_link: str | None = None  # Under load, such as "4.0 x16".


@part
class PublicHardware:
    """The cards and the machine behind a row, without any device's id."""

    name: str  # By configuration: "RTX 3090", "2x RTX 3090", "Ryzen 9 7950X (CPU)".
    origin: Origin
    placement: Literal["gpu", "partial", "cpu", "declared", "unknown"]
    cards: list[Card] = Field(default_factory=list)
    cpu: str | None = None
    memory_bytes: int | None = None
    os: str | None = None
    display_name: str | None = None  # What readers see. Addresses come from `name`.


@part
class File:
    """One of a model's weights files."""

    name: str
    size_bytes: int | None = None
    sha256: str | None = None


@part
class Model:
    name: str
    files: list[File] = Field(default_factory=list)
    sha256: str | None = None
    sha256_origin: Origin = "unknown"
    quantisation: str | None = None
    source: str | None = None
    can_think: bool | None = None
    display_name: str | None = None  # What readers see. Addresses come from `name`.


@part
class PublicSetup:
    """How a row was measured, without any address, path or rig's name."""

    hardware: PublicHardware
    engine: str | None = None
    engine_version: str | None = None
    backend: str | None = None
    cpu_features: list[str] | None = None  # Of the engine's build, where it reveals them.
    model: Model | None = None
    target: str | None = None
    settings: dict[str, str | None] = Field(default_factory=dict)
    sampling: dict[str, float | int | bool | str] = Field(default_factory=dict)
    sampling_policy: Literal["suite", "recommended"] = "suite"
    not_applied: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict)
    suite_sha256: str
    judge: str | None = None
    imported_from: str | None = None
    source_link: str | None = None  # Where transcribed figures were first published.
    bench_version: str | None = None


@part
class Series:
    """One row of a page."""

    key: str  # Unique on the whole page, and the same from edition to edition.
    label: str  # What tells it from the other rows: a model, a card, a setting.
    group: str | None = None  # On a comparison, the model whose rows are compared.
    setup: PublicSetup
    setup_id: Identifier = ""  # Tells this setup from the earlier ones of the same row.
    measured_on: date
    runs: RunIds
    command: str | None = None  # Reproduces it.
    short_context: bool = False  # The context was too small for the token limit.
    throttled: dict[str, float] | None = None  # Share of readings, by reason.
    conditions: list[Condition] = Field(default_factory=list)
    # Its values of the parts of the setup that are swept, or that keep the rows from being ranked.
    # Parts are named as in `Control`, such as "engine_version" or "setting.flash_attn".
    differs: dict[str, str] = Field(default_factory=dict)


@part
class Control:
    """A part of the setup that a comparison holds equal."""

    name: str
    value: str | None  # None: unknown.
    group: str | None = None
