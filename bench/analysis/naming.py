"""Names for hardware, engines and models. Hardware goes by its configuration, not its host."""

import re
from collections import Counter
from functools import cache

from bench.records import EngineInfo, Hardware, Setup

UNKNOWN_HARDWARE = "Unknown hardware"

# Words that come and go in one product's name: makers, trademarks, core counts and clock speeds.
_NOISE = re.compile(
    r"\((?:R|TM|RADV[^)]*)\)|®|™|\b(?:NVIDIA|GeForce|AMD|Intel|CPU|Processor)\b|\bRadeon(?= RX)"
    r"|\b\d+-Cores?\b|@ [\d.]+ ?GHz|\bw(?:/|ith) Radeon.*",
    re.IGNORECASE,
)


@cache
def short_name(product: str) -> str:
    """Shorten "NVIDIA GeForce RTX 3090" to "RTX 3090", so that both name one card."""
    short = " ".join(_NOISE.sub(" ", product).split())
    # A name with no model number, such as "AMD EPYC", needs its maker to mean anything.
    return short if any(letter.isdigit() for letter in short) else " ".join(product.split())


@cache
def _cards_name(*products: str) -> str:
    """Such as "RTX 3060 + 2x RTX 3090"."""
    parts = []
    for name, count in sorted(Counter(map(short_name, products)).items()):
        parts.append(f"{count}x {name}" if count > 1 else name)
    return " + ".join(parts)


def hardware_name(hardware: Hardware) -> str:
    """Empty for a target, which has no hardware that we know of."""
    if hardware.origin == "not_applicable":
        return ""
    if hardware.used:
        return _cards_name(*(gpu.name for gpu in hardware.used))
    if hardware.cpu and hardware.placement in ("cpu", "declared"):
        return f"{short_name(hardware.cpu)} (CPU)"
    return UNKNOWN_HARDWARE


def engine_name(engine: EngineInfo) -> str:
    return f"{engine.name} {engine.version or '(version unknown)'}"


def subject_name(setup: Setup) -> str:
    """The name of whatever answered: the model, or else the target."""
    if setup.model:
        return setup.model.name
    return setup.target or "assistant"
