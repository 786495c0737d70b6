"""Load settings under names that all engines share, and the checking of `--set`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bench.errors import BenchError, suggestion

# Listed for every engine, as unknown where it does not reveal them.
ALWAYS_LISTED: dict[str, str | None] = dict.fromkeys(
    ("flash_attention", "kv_cache_type", "gpu_layers", "threads", "batch")
)

_SWITCH = {
    **dict.fromkeys(("true", "yes", "1", "enabled"), "on"),
    **dict.fromkeys(("false", "no", "0", "disabled"), "off"),
}


@dataclass(frozen=True)
class Values:
    pattern: str
    wording: str


POSITIVE = Values(r"[1-9][0-9]{0,8}", "a whole number above 0")
WHOLE = Values(r"[0-9]{1,9}", "a whole number")
SWITCH = Values("on|off", "on or off")


@dataclass(frozen=True)
class Setting:
    name: str
    native: tuple[str, ...]  # The engine's own spellings. The first is the one that we send.
    values: Values

    def normal(self, value: str) -> str:
        switch = self.values.pattern.startswith("on|off")
        return _SWITCH.get(value.lower(), value.lower()) if switch else value


def _plain(key: str) -> str:
    return key.lstrip("-").replace("-", "_").lower()


def find_setting(key: str, table: Sequence[Setting]) -> Setting | None:
    """By our name for it, or by any of the engine's own."""
    for setting in table:
        if _plain(key) in map(_plain, (setting.name, *setting.native)):
            return setting
    return None


def checked(
    typed: Mapping[str, str], table: Sequence[Setting], engine: str, advice: str = ""
) -> dict[str, str]:
    """`--set` under our names. The engine's own names are understood too."""
    chosen: dict[str, str] = {}
    for key, value in typed.items():
        setting = find_setting(key, table)
        if setting is None:
            names = [row.name for row in table]
            close = suggestion(_plain(key), names)
            can = f"It takes: {', '.join(names)}." if names else "It takes no settings from bench."
            hint = close if "Did you mean" in close else ""
            raise BenchError(
                f"--set {key} cannot be applied to {engine}.{hint} {can} {advice}"
                f"To record what was set elsewhere, use --label {key}={value}."
            )
        normal = setting.normal(value)
        if not re.fullmatch(setting.values.pattern, normal):
            raise BenchError(f"--set {key} takes {setting.values.wording}, not '{value}'.")
        if chosen.setdefault(setting.name, normal) != normal:
            raise BenchError(
                f"--set gives {setting.name} two values, {chosen[setting.name]} and {normal}. "
                "Keep one."
            )
    return chosen


def shown(value: object) -> str | None:
    """A value from an engine's JSON, as a setting."""
    if isinstance(value, bool):
        return "on" if value else "off"
    return str(value) if isinstance(value, str | int | float) else None


def native_values(chosen: Mapping[str, str], table: Sequence[Setting]) -> dict[str, int | bool]:
    """For an engine that takes its settings as JSON numbers and switches."""
    return {
        row.native[0]: chosen[row.name] == "on" if row.values is SWITCH else int(chosen[row.name])
        for row in table
        if row.name in chosen
    }


def flag_value(argv: Sequence[str], flags: Sequence[str]) -> str | None:
    """The last value that a command line gives to one of these flags; "on" for a bare one."""
    found = None
    for word, following in zip(argv, [*argv[1:], "--"], strict=False):
        flag, equals, value = word.partition("=")
        if flag.replace("_", "-") in flags:
            found = value if equals else "on" if re.match(r"-[^0-9]", following) else following
    return found
