"""Each family's answers, worked out again from the wording alone and by another method."""

import re
from collections import Counter
from contextlib import redirect_stdout
from fractions import Fraction
from functools import cache
from io import StringIO
from itertools import product
from math import gcd, lcm
from random import Random

import pytest

from bench.records import digest
from bench.suites.freshbench import FAMILIES, problem_case
from bench.suites.freshbench.problem import LEVELS, NAMES

NAME = rf"\b(?:{'|'.join(NAMES)})\b"


def numbers_in(text):
    return [int(digits) for digits in re.findall(r"\d+", text)]


def arithmetic(text):
    return eval(re.search(r"\d[\d ×+]+\d", text)[0].replace("×", "*"))


def counting(text):
    first, last, *divisors = numbers_in(text)
    if last < 30_000:
        fitting = (n for n in range(first, last + 1) if any(n % d == 0 for d in divisors or [1]))
        return len(list(fitting))

    def missed(limit, rest):  # Legendre's recursion: those up to the limit that none divides.
        if not rest or not limit:
            return limit
        d, *others = rest
        return missed(limit, others) - missed(limit // d, [e // gcd(d, e) for e in others])

    return last - first + 1 - missed(last, divisors) + missed(first - 1, divisors)


def remainders(text):
    bound, *pairs = numbers_in(text)
    if "kalan" in text:
        conditions = zip(pairs[1::2], pairs[::2], strict=True)
    else:
        conditions = zip(pairs[::2], pairs[1::2], strict=True)
    number, step = bound + 1, 1
    for remainder, modulus in conditions:
        while number % modulus != remainder:
            number += step
        step = lcm(step, modulus)
    return number


def equations(text):
    rows = []
    for left, right in re.findall(r"(\d*x[^=\n]*) = (-?\d+)", text):
        row = Counter({"": Fraction(right)})
        for sign, size, unknown in re.findall(r"(- )?(?=\w)(\d*)([a-z]?)", left):
            value = Fraction(size or 1) * (-1 if sign else 1)
            row[unknown] += value if unknown else -value
        rows.append(row)
    for unknown in rows[0].keys() - {"", "x"}:
        pivot = rows.pop(next(n for n, row in enumerate(rows) if row[unknown]))
        rows = [{k: row[k] - pivot[k] * row[unknown] / pivot[unknown] for k in row} for row in rows]
    [row] = rows
    return row[""] / row["x"]


def logic(text):
    said = re.findall(r'^(\w+) (?:says|diyor ki): "(.*)"$', text, re.MULTILINE)
    speakers = [name for name, _ in said]
    claims = []  # Whom each is about, and how many liars among them would make it true.
    for _, claim in said:
        about = [speakers.index(name) for name in re.findall(NAME, claim)]
        if not about:
            first, second = numbers_in(claim)
            counts = {0} if first > second else set()
        elif re.search("is a liar|yalnızca biri|^\\w+ yalancı", claim):
            counts = {1}
        elif re.search("both|ikisi de", claim):
            counts = {0, 2}
        elif re.search("is honest|dürüst", claim):
            counts = {0}
        else:
            counts = set(range(bool(re.search(r"odd\.|tek\.", claim)), len(about) + 1, 2))
        claims.append((about, counts))

    def fits(lies):
        truths = (sum(lies[n] for n in about) in counts for about, counts in claims)
        return all(true != liar for true, liar in zip(truths, lies, strict=True))

    if len(said) <= 10:
        [lies] = filter(fits, product((0, 1), repeat=len(said)))
    else:
        lies = by_substitution(claims)
        assert fits(lies)
    return int("".join(str(liar + 1) for liar in lies))


def by_substitution(claims):
    """Each claim is a set whose members' lies add up to an even number. "one" counts as a lie."""
    sums = [
        {speaker, *about} | ({"one"} if 1 in counts else set())
        for speaker, (about, counts) in enumerate(claims)
    ]
    solved = {}
    for person in range(len(claims)):
        own = sums.pop(next(n for n, members in enumerate(sums) if person in members))
        for members in [*sums, *solved.values()]:
            if person in members:
                members ^= own
        solved[person] = own
    return [int("one" in members) for members in solved.values()]


def code(text):
    with redirect_stdout(StringIO()) as printed:
        exec(re.search("```python(.*)```", text, re.DOTALL)[1], {})
    return int(printed.getvalue())


def shuffles(text):
    row = "".join(re.findall(r"\d", text.splitlines()[0]))
    for step in re.findall(r"^- (.*)", text, re.MULTILINE):
        a, b = (numbers_in(step) * 2)[:2]
        if re.search("Swap|değiştir", step):
            row = row[: a - 1] + row[b - 1] + row[a : b - 1] + row[a - 1] + row[b:]
        elif re.search("right end|en sağa", step):
            row = row[: a - 1] + row[a:] + row[a - 1]
        elif re.search("Reverse|ters", step):
            row = row[: a - 1] + row[a - 1 : b][::-1] + row[b:]
        else:
            place = b if step.startswith("Add") else a
            row = row[: place - 1] + "234567891"[int(row[place - 1]) - 1] + row[place:]
    return int(row)


def routes(text):
    roads = re.findall(r"(\w+)-(\w+): (\d+)", text)
    start, end = re.findall(r"\b[A-Z]{1,2}\b", text.splitlines()[-1])
    distances, before = {start: 0}, None
    while distances != before:  # Bellman and Ford.
        before = dict(distances)
        for *towns, length in roads:
            for one, other in (towns, towns[::-1]):
                if one in distances and distances[one] + int(length) < distances.get(other, 1e9):
                    distances[other] = distances[one] + int(length)
    return distances[end]


def schedules(text):
    bookings = [numbers_in(line) for line in text.splitlines() if re.search(r"\d-\d", line)]
    from_day = Counter()
    for day in range(max(last for _, last, _ in bookings), 0, -1):
        starting = [pay + from_day[last + 1] for first, last, pay in bookings if first == day]
        from_day[day] = max([from_day[day + 1], *starting])
    return from_day[1]


def stories(text):
    *told, asked = re.split(r"(?<=\.)\s+", text)
    has = Counter()
    for sentence in told:
        names, counts = re.findall(NAME, sentence), numbers_in(sentence)
        if re.search(r"started with|won|başladı|kazandı", sentence):
            has[names[0]] += counts[0]
        elif re.search(r"lost \d+ marbles|bilye kaybetti", sentence):
            has[names[0]] -= counts[0]
        elif re.search("swapped|değiş tokuş", sentence):
            has[names[0]], has[names[1]] = has[names[1]], has[names[0]]
        elif re.search("gave|went to|verdi", sentence):
            given = counts[0] if counts else Fraction(has[names[0]], 2)
            has[names[0]] -= given
            has[names[1]] += given
        assert min(has.values(), default=0) >= 0
    return has[re.search(NAME, asked)[0]]


SOLVERS = {
    solve.__name__: solve
    for solve in (
        arithmetic, counting, remainders, equations, logic,
        code, shuffles, routes, schedules, stories,
    )
}  # fmt: skip
each_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


@cache
def made(family, level, count):
    return [family.make(Random(f"{level} {n}"), level) for n in range(count)]


@each_family
def test_the_answer_follows_from_the_english_and_from_the_turkish(family):
    for level in range(1, LEVELS + 1):
        for problem in made(family, level, 12 if level < 8 else 2):
            solve = SOLVERS[family.name]
            assert solve(problem.en) == solve(problem.tr) == problem.answer, problem.en


@each_family
def test_guessing_does_not_reach_the_answer(family):
    """At the low levels, where answers are smallest."""
    for level in range(1, 6):
        problems = made(family, level, 300)
        [(_, commonest)] = Counter(problem.answer for problem in problems).most_common(1)
        assert commonest <= 0.06 * len(problems), level
        # The chance that a number copied at random from the question is right.
        copied = [
            numbers_in(problem.en).count(problem.answer) / len(numbers_in(problem.en) or [0])
            for problem in problems
        ]
        assert sum(copied) <= 0.02 * len(problems), level


def test_a_hundred_problems_have_each_family_at_each_level_and_never_change():
    cases = [problem_case(1, index, "en") for index in range(100)]
    assert len({(case.group, case.place) for case in cases}) == 100
    assert len({case.place for case in cases[:10]}) == 10
    # If this moves, new runs no longer join the pages of old ones.
    assert digest([[case.translations, case.answer] for case in cases])[:12] == "5684f912ec58"
