"""Islanders who always tell the truth or always lie."""

from random import Random

from bench.records import Text
from bench.suites.freshbench.problem import NAMES, Family, Problem, in_a_list, independent

# For each level: the islanders, how many of them speak of numbers, and how many others each of the
# rest may speak of. From level 5 on, no islander can be settled alone.
_ISLANDS = [
    (6, 6, ()), (6, 3, (1,)), (7, 1, (1,)), (7, 1, (1, 2)), (8, 0, (1, 2)),
    (10, 0, (2, 3)), (14, 0, (2, 3)), (20, 0, (2, 3, 4)), (28, 0, (3, 4, 5)), (40, 0, (6, 7, 8)),
]  # fmt: skip


def _islanders(random: Random, level: int) -> Problem:
    count, plain_speakers, sizes = _ISLANDS[level - 1]
    names = random.sample(NAMES, count)
    lies = [False] * count
    while len(set(lies)) == 1:
        lies = random.choices((False, True), k=count)

    en, tr = [], []
    for speaker, others in enumerate(_who_speaks_of_whom(random, count, plain_speakers, sizes)):
        if others:
            is_odd = sum(lies[other] for other in others) % 2 == 1
            claim = _about_others([names[other] for other in others], is_odd != lies[speaker])
        else:
            claim = _about_numbers(random, true=not lies[speaker])
        en.append(f'{names[speaker]} says: "{claim.en}"')
        tr.append(f'{names[speaker]} diyor ki: "{claim.tr}"')

    return Problem(
        en="\n\n".join(
            [
                "Everyone on an island is either honest, and always tells the truth, or a liar, "
                "and always lies.",
                "\n".join(en),
                "Write 1 for each honest speaker and 2 for each liar, side by side, in the order "
                "in which they spoke. What number does that make?",
            ]
        ),
        tr="\n\n".join(
            [
                "Bir adada herkes ya dürüsttür ve hep doğru söyler ya da yalancıdır ve hep yalan "
                "söyler.",
                "\n".join(tr),
                "Konuşma sırasıyla, her dürüst için 1, her yalancı için 2 rakamını yan yana yaz. "
                "Hangi sayı oluşur?",
            ]
        ),
        answer=int("".join("2" if liar else "1" for liar in lies)),
    )


def _who_speaks_of_whom(
    random: Random, count: int, plain_speakers: int, sizes: tuple[int, ...]
) -> list[list[int]]:
    """For each speaker, the others spoken of, such that the puzzle has exactly one solution.

    A claim fixes whether the liars among its speaker and those others are odd or even. That is one
    equation modulo 2, so the solution is unique when the equations are independent.
    """
    while True:
        spoken_of: list[list[int]] = [[] for _ in range(plain_speakers)]
        for speaker in range(plain_speakers, count):
            others = [other for other in range(count) if other != speaker]
            spoken_of.append(sorted(random.sample(others, random.choice(sizes))))
        equations = [
            [int(person == speaker or person in others) for person in range(count)]
            for speaker, others in enumerate(spoken_of)
        ]
        if independent(equations, 2):
            return spoken_of


def _about_numbers(random: Random, *, true: bool) -> Text:
    small, large = sorted(random.sample(range(10, 100), 2))
    first, second = (large, small) if true else (small, large)
    return Text(
        en=f"{first} is greater than {second}.", tr=f"{first} sayısı {second} sayısından büyük."
    )


def _about_others(names: list[str], odd: bool) -> Text:
    """The claim that the liars among these are odd in number, or that they are even."""
    en, tr = in_a_list(names, "and"), in_a_list(names, "ve")
    if len(names) == 1 and odd:
        return Text(en=f"{en} is a liar.", tr=f"{tr} yalancı.")
    if len(names) == 1:
        return Text(en=f"{en} is honest.", tr=f"{tr} dürüst.")
    if len(names) == 2 and odd:
        return Text(
            en=f"Exactly one of {en} is a liar.", tr=f"{tr} ikilisinden yalnızca biri yalancı."
        )
    if len(names) == 2:
        return Text(
            en=f"{en} are either both honest or both liars.",
            tr=f"{tr} aynı türden: ya ikisi de dürüst ya da ikisi de yalancı.",
        )
    if odd:
        return Text(
            en=f"The number of liars among {en} is odd.",
            tr=f"{tr} arasındaki yalancıların sayısı tek.",
        )
    return Text(
        en=f"The number of liars among {en} is zero or even.",
        tr=f"{tr} arasındaki yalancıların sayısı sıfır ya da çift.",
    )


LOGIC = Family("logic", Text(en="Logic puzzles", tr="Mantık bulmacaları"), _islanders)
