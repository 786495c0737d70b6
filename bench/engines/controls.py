"""Which sampling values an engine and its model obey."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.records import Sampling


@dataclass(frozen=True)
class Controls:
    ignored: Sequence[str] = ()  # Fields of `Sampling`, other than `think`.
    has_switch: bool = True  # Thinking can be asked for.
    has_levels: bool = True  # It takes low, medium and high.
    always_thinks: bool = False  # As gpt-oss does.

    def ignores(self, sampling: Sampling) -> list[str]:
        if sampling.think is False:
            obeyed = not self.always_thinks
        elif sampling.think is True:
            obeyed = self.has_switch
        else:
            obeyed = self.has_levels
        if obeyed:
            return list(self.ignored)
        return [*self.ignored, "think"]


def controls_of(not_applied: Sequence[str], template: str | None) -> Controls:
    """From what an engine is known to drop, and the model's chat template where it is revealed."""
    ignored = [name for name in not_applied if name != "think"]
    if "think" in not_applied:
        return Controls(ignored, has_switch=False, has_levels=False)
    if template is None:
        return Controls(ignored)
    has_switch = "enable_thinking" in template
    has_levels = "reasoning_effort" in template
    return Controls(ignored, has_switch, has_levels, always_thinks=has_levels and not has_switch)
