"""Each Hardbench answer, computed from the problem's own words with no clever step."""

from fractions import Fraction
from functools import cache
from itertools import combinations, groupby, product
from math import comb, gcd, isqrt, lcm, prod
from pathlib import Path

import numpy
import pytest

from bench.suites import hardbench
from bench.suites.set_file import read_cases


def sets_with_a_square_product():
    divisors = [d for d in range(1, 151_201) if 151_200 % d == 0]
    triples = (t for t in combinations(divisors, 3) if lcm(*t) == 151_200)
    return sum(isqrt(prod(t)) ** 2 == prod(t) for t in triples) % 1000


def necklaces():
    rows = [(colour,) for colour in range(3)]
    for seat in range(1, 18):
        rows = [
            (*row, colour)
            for row in rows
            for colour in range(3)
            if colour != row[-1] and (seat < 9 or colour != row[seat - 9])
        ]
    closed = [row for row in rows if row[0] != row[-1]]
    return len({min(row[turn:] + row[:turn] for turn in range(18)) for row in closed}) % 1000


def die_rolls():
    @cache
    def rolls_left(reached):
        if reached == 72:
            return Fraction(0)
        after = [gcd(reached * face, 72) for face in range(1, 7)]
        moves = [state for state in after if state != reached]
        return (6 + sum(map(rolls_left, moves))) / len(moves)

    return sum(rolls_left(1).as_integer_ratio()) % 1000


def incircle():
    a, b, c = (numpy.array([Fraction(x), Fraction(y)]) for x, y in [(8, 15), (0, 0), (28, 0)])
    assert [(side @ side) for side in (a - b, b - c, c - a)] == [17**2, 28**2, 25**2]
    centre = (28 * a + 25 * b + 17 * c) / 70
    d = numpy.array([centre[0], Fraction(0)])
    p = d + (a - d) * 2 * ((centre - d) @ (a - d)) / ((a - d) @ (a - d))
    assert (p - centre) @ (p - centre) == centre[1] ** 2
    normal = numpy.array([-p[1], p[0]])
    return sum((25 * (a @ normal) / ((a - c) @ normal)).as_integer_ratio()) % 1000


def quartic_roots():
    roots = numpy.roots([1, -1, 2, 3, 5])
    value = prod(r * r + r * s + s * s for r, s in combinations(roots, 2))
    assert abs(value - round(value.real)) < 1e-6
    return abs(round(value.real)) % 1000


def binomials():
    return sum(comb(2345, k) % 81 in (27, 54) for k in range(2346))


def near_permutations():
    def extend(images):
        place = len(images)
        if place == 16:
            yield images
        for image in (place - 2, place - 1, place + 1, place + 2):
            if 0 <= image < 16 and place < 16 and image not in images:
                yield from extend((*images, image))

    def cycles(images):
        def orbit(start):
            seen = {start}
            while (start := images[start]) not in seen:
                seen.add(start)
            return frozenset(seen)

        return len(set(map(orbit, images)))

    return sum(cycles(images) == 5 for images in extend(())) % 1000


def lattice_points():
    # 9x = (x + 2y) - 2(y + 2z) + 4(z + 2x), so no coordinate is beyond 4 * 25 / 9.
    box = product(range(-12, 13), repeat=3)
    return sum(abs(x + 2 * y) + abs(y + 2 * z) + abs(z + 2 * x) <= 25 for x, y, z in box) % 1000


def self_powers():
    return sum(pow(n, n, 819) == n % 819 for n in range(1, 9829)) % 1000


def paths():
    count = 0
    for rights in map(set, combinations(range(20), 10)):
        steps = [step in rights for step in range(20)]
        if sum(steps[:10]) != 5:
            runs = [len(list(run)) for _, run in groupby(steps)]
            count += len(runs) == 9 and max(runs) <= 4
    return count % 1000


COMPUTATIONS = [
    sets_with_a_square_product, necklaces, die_rolls, incircle, quartic_roots,
    binomials, near_permutations, lattice_points, self_powers, paths,
]  # fmt: skip
CASES = read_cases(Path(hardbench.__file__).with_name("questions.jsonl"))


@pytest.mark.parametrize(
    ("case", "compute"), list(zip(CASES, COMPUTATIONS, strict=True)), ids=[c.id for c in CASES]
)
def test_the_stored_answer_is_the_computed_one(case, compute):
    assert case.expected == {"answer": compute()}
    assert 0 <= case.expected["answer"] <= 999
