"""Problems about numbers: arithmetic, counting, remainders and equations."""

from itertools import combinations
from math import gcd, lcm, prod
from random import Random

from bench.records import Text
from bench.suites.freshbench.problem import Family, Problem, in_a_list, independent, with_digits

# For each level: how many products are added up, and the digits of their two factors.
_PRODUCTS = [
    (0, 0, 0), (1, 2, 1), (1, 2, 2), (2, 3, 2), (2, 3, 3),
    (2, 4, 4), (2, 6, 6), (3, 9, 9), (4, 14, 14), (6, 24, 24),
]  # fmt: skip


def _arithmetic(random: Random, level: int) -> Problem:
    count, long, short = _PRODUCTS[level - 1]
    terms = [[with_digits(random, long), with_digits(random, short)] for _ in range(count)]
    if not terms:
        terms.append([with_digits(random, 3)])
    terms.append([with_digits(random, 2)])
    written = " + ".join(" × ".join(map(str, factors)) for factors in terms)
    return Problem(
        en=f"What is {written}?",
        tr=f"{written} işleminin sonucu kaçtır?",
        answer=sum(map(prod, terms)),
    )


# For each level: how many divisors, what they stay below, and the digits of the range's length.
_DIVISORS = [
    (0, 0, 2), (1, 10, 3), (2, 12, 3), (2, 30, 4), (3, 30, 4),
    (4, 40, 5), (5, 60, 6), (7, 90, 8), (10, 150, 10), (13, 300, 13),
]  # fmt: skip


def _counting(random: Random, level: int) -> Problem:
    count, limit, digits = _DIVISORS[level - 1]
    first = with_digits(random, digits)
    last = first + with_digits(random, digits)
    divisors: list[int] = []
    while len(divisors) < count:
        new = random.randrange(4, limit)
        if all(new % old and old % new for old in divisors):
            divisors.append(new)

    # Inclusion and exclusion.
    answer = 0 if divisors else last - first + 1
    for size in range(1, count + 1):
        for chosen in combinations(divisors, size):
            step = lcm(*chosen)
            answer += (-1) ** (size + 1) * (last // step - (first - 1) // step)

    written = [str(divisor) for divisor in sorted(divisors)]
    en = f"How many integers are there from {first} to {last}, both included"
    tr = f"{first} ile {last} arasında (ikisi de dahil)"
    if count == 1:
        en += f", that are divisible by {written[0]}"
        tr += f" {written[0]} ile tam bölünen"
    elif count > 1:
        en += f", that are divisible by at least one of {in_a_list(written, 'and')}"
        tr += f" {in_a_list(written, 've')} sayılarından en az birine tam bölünen"
    return Problem(en=f"{en}?", tr=f"{tr} kaç tam sayı vardır?", answer=answer)


# For each level above the first: how many divisors, and the range that they come from.
_MODULI = [
    (1, 21, 60), (2, 5, 14), (2, 11, 40), (3, 7, 30), (3, 30, 100),
    (4, 50, 300), (6, 100, 1000), (9, 1000, 10_000), (16, 10_000, 100_000),
]  # fmt: skip


def _remainders(random: Random, level: int) -> Problem:
    moduli = [random.choice((20, 25, 50, 100))]
    if level > 1:
        count, lowest, limit = _MODULI[level - 2]
        moduli = []
        while len(moduli) < count:
            new = random.randrange(lowest, limit)
            if gcd(new, prod(moduli)) == 1:
                moduli.append(new)
    # By the Chinese remainder theorem, no other number within one product has these remainders.
    bound = with_digits(random, 3)
    answer = bound + random.randint(1, prod(moduli))
    en = [f"remainder {answer % modulus} when divided by {modulus}" for modulus in moduli]
    tr = [f"{modulus} ile bölündüğünde {answer % modulus}" for modulus in moduli]
    return Problem(
        en=f"What is the smallest integer greater than {bound} that leaves {in_a_list(en, 'and')}?",
        tr=(
            f"{bound} sayısından büyük olup {in_a_list(tr, 've')} kalanını veren "
            "en küçük tam sayı kaçtır?"
        ),
        answer=answer,
    )


# For each level: the unknowns, the largest coefficient, and the digits of the solution's values.
_SYSTEMS = [
    (1, 1, 2), (1, 9, 2), (2, 2, 2), (2, 9, 2), (3, 5, 2),
    (4, 9, 2), (6, 9, 3), (9, 9, 3), (14, 9, 3), (22, 19, 3),
]  # fmt: skip
_UNKNOWNS = "xyzabcdfghjkmnpqrstuvw"
_LARGE_PRIME = 2**31 - 1


def _equations(random: Random, level: int) -> Problem:
    count, largest, digits = _SYSTEMS[level - 1]
    solution = [with_digits(random, digits) for _ in range(count)]
    while True:
        rows = [_coefficients(random, count, largest) for _ in range(count)]
        if independent(rows, _LARGE_PRIME):
            break
    lines = []
    for row in rows:
        left = _left_side(row)
        right = sum(coefficient * value for coefficient, value in zip(row, solution, strict=True))
        if count == 1:
            added = with_digits(random, 2)
            left, right = f"{left} + {added}", right + added
        lines.append(f"{left} = {right}")
    system = "\n".join(lines)
    if count == 1:
        return Problem(f"If {system}, what is x?", f"{system} ise x kaçtır?", solution[0])
    return Problem(
        en=f"These equations all hold:\n\n{system}\n\nWhat is x?",
        tr=f"Aşağıdaki denklemlerin hepsi sağlanıyor:\n\n{system}\n\nx kaçtır?",
        answer=solution[0],
    )


def _coefficients(random: Random, count: int, largest: int) -> list[int]:
    """None is zero, and the first is positive."""
    signs = [1, *random.choices((1, -1), k=count - 1)]
    return [sign * random.randint(1, largest) for sign in signs]


def _left_side(coefficients: list[int]) -> str:
    """Such as "3x - y + 2z"."""
    written = ""
    for coefficient, unknown in zip(coefficients, _UNKNOWNS, strict=False):
        if written:
            written += " + " if coefficient > 0 else " - "
        written += unknown if abs(coefficient) == 1 else f"{abs(coefficient)}{unknown}"
    return written


ARITHMETIC = Family("arithmetic", Text(en="Arithmetic", tr="Aritmetik"), _arithmetic)
COUNTING = Family("counting", Text(en="Counting", tr="Sayma"), _counting)
REMAINDERS = Family("remainders", Text(en="Number theory", tr="Sayılar kuramı"), _remainders)
EQUATIONS = Family("equations", Text(en="Equations", tr="Denklemler"), _equations)
