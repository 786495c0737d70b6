"""The memory that the engine held at each prompt length, which the watch on the rig reads."""

from typing import Any

from bench.records import Metric, Sample, Text
from bench.rigs.placement import CONTEXT_BYTES


def _memory_metric(name: str, label: Text, about: Text) -> Metric:
    return Metric(
        name=name,
        label=label,
        about=about,
        unit="B",
        format="bytes",
        interval="none",
        chart="line",
        topic="memory",
    )


GPU_MEMORY = _memory_metric(
    "gpu_memory_bytes",
    Text(en="GPU memory", tr="GPU belleği"),
    Text(
        en="What the engine held on the cards after reading a prompt of this length.",
        tr="Motorun, bu uzunlukta bir istemi okuduktan sonra kartlarda tuttuğu bellek.",
    ),
)
MAIN_MEMORY = _memory_metric(
    "main_memory_bytes",
    Text(en="Main memory", tr="Ana bellek"),
    Text(
        en="What the engine held in main memory after reading a prompt of this length.",
        tr="Motorun, bu uzunlukta bir istemi okuduktan sonra ana bellekte tuttuğu miktar.",
    ),
)


def _evidence(sample: Sample) -> dict[str, Any]:
    memory = sample.evidence.get("memory")
    return memory if isinstance(memory, dict) else {}


def cards_used(sample: Sample) -> int:
    """How many cards the engine was seen to hold more than a bare context on."""
    return sum(size is None or size > CONTEXT_BYTES for size in _evidence(sample).get("cards", []))


def memory_values(sample: Sample) -> dict[str, float]:
    """By metric. What the driver does not tell is left out."""
    evidence = _evidence(sample)
    values = {}
    if evidence.get("main"):
        values[MAIN_MEMORY.name] = evidence["main"]
    cards = evidence.get("cards")
    if cards and None not in cards:
        values[GPU_MEMORY.name] = sum(cards)
    return values
