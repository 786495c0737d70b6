"""Which cards a model ran on. A card is credited only on evidence."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from bench.config import RigConfig
from bench.records import Gpu, Hardware, Placement

# An engine opens every card that it can see. This much on one need not be any of the model.
CONTEXT_BYTES = 640 * 2**20
# Engines leave the token embeddings in main memory even when every layer is on a card.
WHOLE_SHARE_OF_WEIGHTS = 0.85
# llama.cpp moves layers to the CPU until a gibibyte is free. A card that is left this full may
# hold all of the model or only a part.
FULL_FREE_BYTES = 1536 * 2**20


class Holding(NamedTuple):
    """What the driver says of the engine's processes on one card. None where it cannot say."""

    on: bool | None = None
    bytes: int | None = None
    card_used_bytes: int | None = None  # By every process.


Held = list[tuple[Gpu, Holding]]


class Account(NamedTuple):
    """What the engine says of its model."""

    gpu_share: float | None
    gpu_names: Sequence[str]
    weights_bytes: int | None
    fits_itself: bool = False  # It leaves on the CPU whatever the cards have no room for.

    @property
    def placement(self) -> Placement:
        return "partial" if self.gpu_share is not None and self.gpu_share < 1 else "gpu"


def _words(name: str) -> list[str]:
    # Vulkan adds its driver in brackets, and makers come and go from a card's name.
    words = re.findall(r"[a-z0-9]+", re.sub(r"\(.*?\)", " ", name.lower()))
    return [word for word in words if word not in ("nvidia", "geforce", "amd", "intel", "gpu")]


def _named(cards: Sequence[Gpu], names: Sequence[str]) -> list[Gpu]:
    """The cards that these names single out. One name does not choose between twins."""
    said = [_words(name) for name in names]
    present = [_words(card.name) for card in cards]
    named = []
    for card, words in zip(cards, present, strict=True):
        if card.id in names or said.count(words) >= present.count(words):
            named.append(card)
    return named


def _with_model(held: Held, names: Sequence[str]) -> Held:
    """Of the cards that the engine has open, those that hold some of the model."""
    named = _named([card for card, _ in held], names)
    if named:
        held = [(card, holding) for card, holding in held if card in named]
    # Engines also name cards that they opened and left empty, so memory narrows the names.
    largest = max(holding.bytes or 0 for _, holding in held)
    least = CONTEXT_BYTES if largest > CONTEXT_BYTES else 0.9 * largest
    return [pair for pair in held if pair[1].bytes is None or pair[1].bytes >= least]


def _is_full(card: Gpu, holding: Holding) -> bool:
    used = max(holding.card_used_bytes or 0, holding.bytes or 0)
    return card.memory_bytes is not None and card.memory_bytes - used < FULL_FREE_BYTES


def _by_memory(held: Held, account: Account) -> tuple[list[Gpu], Placement]:
    """For an engine that does not say how much of the model is on the cards."""
    cards = [card for card, _ in held]
    total = sum(holding.bytes or 0 for _, holding in held)
    if any(holding.bytes is None for _, holding in held) or total <= CONTEXT_BYTES * len(held):
        return [], "unknown"
    weights = account.weights_bytes or 0
    room = sum(card.memory_bytes or math.inf for card in cards)
    if total < WHOLE_SHARE_OF_WEIGHTS * weights or weights > room:
        return cards, "partial"
    if account.fits_itself and all(_is_full(card, holding) for card, holding in held):
        return cards, "unknown"
    return cards, "gpu"


def place(
    cards: Sequence[Gpu], holdings: Sequence[Holding], account: Account, *, sees_all_cards: bool
) -> tuple[list[Gpu], Placement]:
    """The cards that hold the model, and how much of it they hold."""
    if account.gpu_share == 0:
        return [], "cpu"
    seen = list(zip(cards, holdings, strict=True))
    held = [(card, holding) for card, holding in seen if holding.on]
    if held:
        return _place_by_driver(held, account)

    possible = [card for card, holding in seen if holding.on is None]
    if account.gpu_share is None:
        return [], "cpu" if sees_all_cards and not possible else "unknown"
    used = []
    if account.gpu_names:
        used = _named(possible, account.gpu_names) or _named(cards, account.gpu_names)
    elif len(possible) == 1:
        used = possible
    return used, account.placement if used else "unknown"


def _place_by_driver(held: Held, account: Account) -> tuple[list[Gpu], Placement]:
    no_sizes = all(holding.bytes is None for _, holding in held)
    if len(held) > 1 and no_sizes and not account.gpu_names:
        return [], "unknown"
    held = _with_model(held, account.gpu_names)
    if account.gpu_share is None:
        return _by_memory(held, account)
    return [card for card, _ in held], account.placement


def declared(table: RigConfig, known: Hardware, account: Account) -> Hardware:
    """The owner's word, over whatever else is known of the rig."""
    cards = known.gpus if table.gpus is None else [Gpu(name=name) for name in table.gpus]
    used = _named(cards, account.gpu_names)
    if not used and (table.gpus or len(cards) == 1):
        used = cards
    placement: Placement = "partial" if account.placement == "partial" else "declared"
    if account.gpu_share == 0 or (table.gpus == [] and account.gpu_share is None):
        used, placement = [], "cpu"
    elif not used:
        placement = "unknown"
    hardware = Hardware(
        cpu=table.cpu or known.cpu,
        cpu_threads=known.cpu_threads,
        memory_bytes=round(table.memory_gb * 2**30) if table.memory_gb else known.memory_bytes,
        os=table.os or known.os,
        gpus=cards,
        used=used,
        placement=placement,
    )
    told = hardware.cpu or hardware.memory_bytes or hardware.os or cards
    return hardware.model_copy(update={"origin": "declared"}) if told else hardware
