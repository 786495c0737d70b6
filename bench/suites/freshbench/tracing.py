"""Problems that are solved by following steps exactly: a program, and moves on a row of digits."""

from random import Random

from bench.records import Text
from bench.suites.freshbench.problem import Family, Problem, with_digits

_PASSES = [0, 0, 2, 3, 5, 9, 18, 45, 150, 900]  # Of the program's loop, for each level.


def _program(random: Random, level: int) -> Problem:
    x, y = with_digits(random, 2), with_digits(random, 2)
    lines = [f"x = {x}", f"y = {y}"]
    factor, added = random.randint(2, 9), random.randint(2, 9)
    if level == 1:
        lines.append("x = x + y")
        x += y
    elif level == 2:
        lines += [f"y = y * {factor}", f"x = x + {added}", "x, y = y + x, x"]
        x = y * factor + x + added
    else:
        passes, divisor = _PASSES[level - 1], random.randint(2, 4)
        # A multiple of the factor would leave x few values to take.
        modulus = random.choice((101, 103, 107, 109) if level < 6 else (977, 983, 991, 997))
        lines += [
            f"for i in range({passes}):",
            f"    if (x + i) % {divisor} == 0:",
            f"        y = (y * {added} + x) % {modulus}",
            "    else:",
            f"        y = (y + i + {added}) % {modulus}",
            f"    x = (x * {factor} + y) % {modulus}",
        ]
        for i in range(passes):
            y = (y * added + x if (x + i) % divisor == 0 else y + i + added) % modulus
            x = (x * factor + y) % modulus
    code = "\n".join(["```python", *lines, "print(x)", "```"])
    return Problem(
        en=f"What does this Python program print?\n\n{code}",
        tr=f"Bu Python programı ekrana ne yazar?\n\n{code}",
        answer=x,
    )


# For each level: the digits in the row, and the moves.
_SHUFFLES = [
    (6, 1), (6, 2), (7, 3), (7, 5), (8, 8), (10, 14), (14, 25), (20, 50), (28, 110), (40, 260),
]  # fmt: skip


def _shuffle(random: Random, level: int) -> Problem:
    length, moves = _SHUFFLES[level - 1]
    start = random.sample("123456789" * (length // 9 + 1), length)
    while True:
        row = list(start)
        steps = [_move(random, row, level) for _ in range(moves)]
        if row != start:
            break
    written = " ".join(start)
    en = "\n".join(f"- {step.en}" for step in steps)
    tr = "\n".join(f"- {step.tr}" for step in steps)
    return Problem(
        en=(
            f"These digits stand in a row: {written}\n"
            f"Positions are counted from the left, starting at 1. Do the following, in order:\n\n"
            f"{en}\n\nWhat number does the row now spell, from left to right?"
        ),
        tr=(
            f"Şu rakamlar yan yana dizili: {written}\n"
            f"Konumlar soldan ve 1'den başlayarak sayılır. Aşağıdakileri sırayla uygula:\n\n"
            f"{tr}\n\nSonunda rakamlar soldan sağa hangi sayıyı oluşturur?"
        ),
        answer=int("".join(row)),
    )


def _move(random: Random, row: list[str], level: int) -> Text:
    """Make one random move on the row, and describe it. Higher levels have more kinds."""
    first, last = sorted(random.sample(range(1, len(row) + 1), 2))
    kind = random.choice(("swap", "to the end", "reverse", "add")[: level + 1])
    if kind == "swap":
        row[first - 1], row[last - 1] = row[last - 1], row[first - 1]
        return Text(
            en=f"Swap the digits at positions {first} and {last}.",
            tr=f"{first}. ve {last}. konumdaki rakamların yerini değiştir.",
        )
    if kind == "to the end":
        row.append(row.pop(first - 1))
        return Text(
            en=f"Move the digit at position {first} to the right end.",
            tr=f"{first}. konumdaki rakamı en sağa taşı.",
        )
    if kind == "reverse":
        row[first - 1 : last] = reversed(row[first - 1 : last])
        return Text(
            en=f"Reverse the digits from position {first} to position {last}.",
            tr=f"{first}. konumdan {last}. konuma kadar olan rakamları ters sırayla diz.",
        )
    row[last - 1] = str(int(row[last - 1]) % 9 + 1)
    return Text(
        en=f"Add 1 to the digit at position {last} (9 becomes 1).",
        tr=f"{last}. konumdaki rakamı 1 artır (9 ise 1 olur).",
    )


CODE = Family("code", Text(en="Tracing code", tr="Kod izleme"), _program)
SHUFFLES = Family("shuffles", Text(en="Following steps", tr="Adımları uygulama"), _shuffle)
