"""What a family of problems is, and what several families share."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from bench.records import Text

LEVELS = 10

# Used in both languages. Each takes Turkish suffixes by the ordinary rule.
NAMES = (
    "Ada", "Bora", "Deniz", "Ece", "Emre", "Leyla", "Mert", "Nina", "Ozan", "Sara",
    "Timur", "Vera", "Yasmin", "Zeki", "Arda", "Banu", "Derin", "Elif", "Ferit", "Hakan",
    "Irmak", "Kaya", "Lale", "Melis", "Nadir", "Oya", "Pelin", "Rana", "Selim", "Tuna",
    "Umut", "Volkan", "Yavuz", "Zehra", "Berk", "Defne", "Eren", "Funda", "Kerem", "Maya",
)  # fmt: skip


@dataclass(frozen=True)
class Problem:
    en: str
    tr: str
    answer: int


@dataclass(frozen=True)
class Family:
    name: str
    label: Text
    make: Callable[[Random, int], Problem]  # Takes a level from 1 to LEVELS.


def with_digits(random: Random, digits: int) -> int:
    """A random number of that many digits, and never 0 or 1."""
    return random.randrange(max(2, 10 ** (digits - 1)), 10**digits)


def in_a_list(items: list[str], last_word: str) -> str:
    """Such as "a, b and c"."""
    *others, last = items
    return f"{', '.join(others)} {last_word} {last}" if others else last


def independent(rows: list[list[int]], prime: int) -> bool:
    """Whether no row is a combination of the others, modulo a prime (Gaussian elimination).

    A square system of such rows has exactly one solution.
    """
    remaining = [[value % prime for value in row] for row in rows]
    while remaining:
        row = remaining.pop()
        if not any(row):
            return False
        pivot = next(column for column, value in enumerate(row) if value)
        inverse = pow(row[pivot], -1, prime)
        for other in remaining:
            if factor := other[pivot] * inverse:
                other[:] = [(a - factor * b) % prime for a, b in zip(other, row, strict=True)]
    return True
