"""Which cards a model ran on. A card is credited only on evidence."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from bench.config import RigConfig
from bench.records import Gpu, Hardware, Placement

# An engine opens every card that it can see. This much on one need not be any of the model.
CONTEXT_BYTES = 640 * 2**20
# Engines leave the token embeddings in main memory even when every layer is on a card.
WHOLE_SHARE_OF_WEIGHTS = 0.85


class Holding(NamedTuple):
    """What the driver says of the engine's processes on one card. None where it cannot say."""

    on: bool | None = None
    bytes: int | None = None


class Account(NamedTuple):
    """What the engine says of its model."""

    gpu_share: float | None
    gpu_names: Sequence[str]
    weights_bytes: int | None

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
    have = [_words(card.name) for card in cards]
    return [
        card
        for card, words in zip(cards, have, strict=True)
        if card.id in names or said.count(words) >= have.count(words)
    ]


def _loaded(held: list[tuple[Gpu, Holding]]) -> list[Gpu]:
    largest = max((holding.bytes or 0 for _, holding in held), default=0)
    least = CONTEXT_BYTES if largest > CONTEXT_BYTES else 0.9 * largest
    return [card for card, holding in held if holding.bytes is None or holding.bytes >= least]


def _by_memory(held: list[tuple[Gpu, Holding]], weights_bytes: int | None) -> Placement:
    """For an engine that does not say how much of the model is on the cards."""
    if any(holding.bytes is None for _, holding in held):
        return "unknown"
    total = sum(holding.bytes or 0 for _, holding in held)
    if total <= CONTEXT_BYTES * len(held):
        return "unknown"
    return "partial" if total < WHOLE_SHARE_OF_WEIGHTS * (weights_bytes or 0) else "gpu"


def place(
    cards: Sequence[Gpu], holdings: Sequence[Holding], account: Account, *, sees_all_cards: bool
) -> tuple[list[Gpu], Placement]:
    if account.gpu_share == 0:
        return [], "cpu"
    seen = list(zip(cards, holdings, strict=True))
    held = [(card, holding) for card, holding in seen if holding.on]
    possible = [card for card, holding in seen if holding.on is not False]
    if held:
        if len(held) > 1 and not account.gpu_names and all(h.bytes is None for _, h in held):
            return [], "unknown"
        # Engines also name cards that they opened and left empty, so memory narrows the names.
        named = _named([card for card, _ in held], account.gpu_names)
        used = _loaded([pair for pair in held if pair[0] in named] or held)
        if account.gpu_share is not None:
            return used, account.placement
        placement = _by_memory([pair for pair in held if pair[0] in used], account.weights_bytes)
        return ([] if placement == "unknown" else used), placement
    if account.gpu_share is None:
        return [], "cpu" if sees_all_cards and not possible else "unknown"
    if account.gpu_names:
        used = _named(possible, account.gpu_names) or _named(cards, account.gpu_names)
    else:
        used = possible if len(possible) == 1 else []
    return used, account.placement if used else "unknown"


def declared(table: RigConfig, known: Hardware, account: Account) -> Hardware:
    """The owner's word, over whatever else is known of the rig."""
    cards = known.gpus if table.gpus is None else [Gpu(name=name) for name in table.gpus]
    used = _named(cards, account.gpu_names) or (cards if table.gpus or len(cards) == 1 else [])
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
