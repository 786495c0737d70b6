"""Reading the values of `bench run`'s options. Each function is a click callback."""

import csv
import math
import re
from collections.abc import Sequence
from typing import Any

import click

from bench.cli.output import pairs

SHORTEST_LENGTH, LONGEST_LENGTH = 100, 2_000_000
MOST_AT_ONCE = 256
THINK_VALUES = ("off", "on", "low", "medium", "high")


class Seconds(click.FloatRange):
    """A range lets "nan" through, since that is neither too low nor too high."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        if math.isnan(seconds):
            self.fail("write a number of seconds", param, ctx)
        return seconds


def _words(typed: str) -> list[str]:
    """The items of a list. An empty list has one empty item, for the caller to refuse."""
    return typed.replace(",", " ").split() or [""]


def lengths(ctx: click.Context, option: click.Parameter, typed: str | None) -> list[int] | None:
    if typed is None:
        return None
    found = []
    for word in _words(typed):
        match = re.fullmatch(r"([1-9][0-9]{0,6})(k?)", word.lower())
        length = int(match[1]) if match else 0
        if match and match[2] == "k":
            length *= 1000
        if not SHORTEST_LENGTH <= length <= LONGEST_LENGTH:
            raise click.BadParameter(
                f"write token counts from {SHORTEST_LENGTH} to {LONGEST_LENGTH} with no "
                f"thousands separator, such as 1000,8000 or 1k,8k; not {word!r}"
            )
        found.append(length)
    return found


def _at_once(word: str, example: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,2}", word) or int(word) > MOST_AT_ONCE:
        raise click.BadParameter(f"write {example}, from 1 to {MOST_AT_ONCE}; not {word!r}")
    return int(word)


def users(ctx: click.Context, option: click.Parameter, typed: str | None) -> list[int] | None:
    if typed is None:
        return None
    return [_at_once(word, "numbers such as 1,2,4,8") for word in _words(typed)]


def parallel(ctx: click.Context, option: click.Parameter, typed: str | None) -> int | str | None:
    if typed is None:
        return None
    if typed.lower() == "auto":
        return "auto"
    return _at_once(typed, "auto or a number")


def seed(ctx: click.Context, option: click.Parameter, typed: str | None) -> int | str | None:
    if typed is None or typed == "new":
        return typed
    if not re.fullmatch(r"[0-9]{1,18}", typed):
        raise click.BadParameter(f"write a whole number, or new; not {typed!r}")
    return int(typed)


def minimums(ctx: click.Context, option: click.Parameter, typed: Sequence[str]) -> dict[str, float]:
    return {name: _minimum(value) for name, value in pairs(ctx, option, typed).items()}


def _minimum(typed: str) -> float:
    """Reads 0.8, 0,8 and 80%. Any other comma might separate thousands, and is refused."""
    digits = typed.rstrip("%")
    if digits.startswith("0,"):
        digits = "0." + digits.removeprefix("0,")
    try:
        number = float(digits)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise click.BadParameter(f"{typed!r} is no number; write it as in score=0.8")
    return number / 100 if typed.endswith("%") else number


def sweep(
    ctx: click.Context, option: click.Parameter, typed: Sequence[str]
) -> dict[str, list[str]]:
    """A value that itself holds a comma goes in double quotes, as in a CSV file."""
    swept = {}
    for key, listed in pairs(ctx, option, typed).items():
        [items] = csv.reader([" ".join(listed.splitlines())], skipinitialspace=True)
        values = list(dict.fromkeys(item.strip() for item in items if item.strip()))
        if len(values) < 2:
            raise click.BadParameter(f"give {key!r} two values or more, as in {key}=A,B")
        if key.lower() in ("think", "thinking"):
            think = click.Choice(THINK_VALUES, case_sensitive=False)
            swept["think"] = [think.convert(value, option, ctx) for value in values]
        else:
            swept[key] = values
    return swept
