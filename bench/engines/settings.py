"""Load settings under names that all engines share, and the checking of `--set`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.errors import BenchError, suggestion

# Listed for every engine, as unknown where it does not reveal them.
ALWAYS_LISTED: dict[str, str | None] = dict.fromkeys(
    ("flash_attention", "kv_cache_type", "gpu_layers", "threads", "batch")
)


@dataclass(frozen=True)
class Values:
    """The values that a setting takes."""

    pattern: str
    wording: str  # For an error message.


POSITIVE = Values(r"[1-9][0-9]{0,8}", "a whole number above 0")
WHOLE = Values(r"[0-9]{1,9}", "a whole number")
SWITCH = Values("on|off", "on or off")


@dataclass(frozen=True)
class Setting:
    name: str
    native: tuple[str, ...]  # The engine's own spellings. The first is the one that we send.
    values: Values

    def normal(self, value: str) -> str:
        """The one spelling of a value that is recorded."""
        if self.values.pattern.startswith("on|off"):
            return on_or_off(value)
        return value

    def accepts(self, value: str) -> bool:
        return re.fullmatch(self.values.pattern, self.normal(value)) is not None


def on_or_off(value: str) -> str:
    """Turn true, yes and the like into "on" or "off". Anything else is only put in lower case."""
    word = value.lower()
    if word in ("true", "yes", "1", "enabled"):
        return "on"
    if word in ("false", "no", "0", "disabled"):
        return "off"
    return word


def find_setting(key: str, table: Sequence[Setting]) -> Setting | None:
    """By our name for it, or by any of the engine's own."""
    for setting in table:
        if _without_dashes(key) in map(_without_dashes, (setting.name, *setting.native)):
            return setting
    return None


def checked(
    typed: Mapping[str, str], table: Sequence[Setting], engine: str, advice: str = ""
) -> dict[str, str]:
    """`--set` under our names. A key or value that this engine does not take is refused."""
    chosen: dict[str, str] = {}
    for key, value in typed.items():
        setting = find_setting(key, table)
        if setting is None:
            raise BenchError(
                f"--set {key} cannot be applied to {engine}.{_what_it_takes(key, table)} {advice}"
                f"To record what was set elsewhere, use --label {key}={value}."
            )
        if not setting.accepts(value):
            raise BenchError(f"--set {key} takes {setting.values.wording}, not '{value}'.")
        normal = setting.normal(value)
        earlier = chosen.setdefault(setting.name, normal)
        if earlier != normal:
            raise BenchError(
                f"--set gives {setting.name} two values, {earlier} and {normal}. Keep one."
            )
    return chosen


def as_setting(value: object) -> str | None:
    """A value from an engine's JSON, as the text of a setting."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value) if isinstance(value, str | int | float) else None


def native_values(chosen: Mapping[str, str], table: Sequence[Setting]) -> dict[str, int | bool]:
    """For an engine that takes its settings as JSON numbers and switches."""
    values: dict[str, int | bool] = {}
    for setting in table:
        if setting.name not in chosen:
            continue
        if setting.values is SWITCH:
            values[setting.native[0]] = chosen[setting.name] == "on"
        else:
            values[setting.native[0]] = int(chosen[setting.name])
    return values


def flag_value(argv: Sequence[str], flags: Sequence[str]) -> str | None:
    """The last value that a command line gives to one of these flags; "on" for a bare one."""
    found = None
    for position, word in enumerate(argv):
        flag, equals, value = word.partition("=")
        if flag.replace("_", "-") not in flags:
            continue
        is_last = position + 1 == len(argv)
        if equals:
            found = value
        elif is_last or re.match(r"-[^0-9]", argv[position + 1]):  # Another flag follows.
            found = "on"
        else:
            found = argv[position + 1]
    return found


def _without_dashes(key: str) -> str:
    return key.lstrip("-").replace("-", "_").lower()


def _what_it_takes(key: str, table: Sequence[Setting]) -> str:
    names = [setting.name for setting in table]
    if not names:
        return " It takes no settings from bench."
    hint = suggestion(_without_dashes(key), names)
    if "Did you mean" not in hint:
        hint = ""
    return f"{hint} It takes: {', '.join(names)}."
