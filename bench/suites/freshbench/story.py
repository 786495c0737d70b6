"""Facts spread over a long text: a story in which marbles change hands."""

from random import Random

from bench.records import Text
from bench.suites.freshbench.problem import NAMES, Family, Problem

# For each level: the children, the sentences that move marbles, and the sentences that do not.
_STORIES = [
    (1, 1, 2), (2, 3, 8), (2, 5, 20), (3, 9, 45), (3, 14, 90),
    (4, 24, 160), (5, 45, 220), (6, 90, 240), (8, 180, 170), (10, 340, 30),
]  # fmt: skip
_SENTENCES_IN_A_PARAGRAPH = 8
_ASIDES = [
    Text(en="{name} read {n} pages of a novel.", tr="{name} bir romandan {n} sayfa okudu."),
    Text(en="{name} collected {n} shells.", tr="{name} {n} deniz kabuğu topladı."),
    Text(en="{name} waited {n} minutes for a bus.", tr="{name} {n} dakika otobüs bekledi."),
    Text(en="{name} lost {n} stamps.", tr="{name} {n} pul kaybetti."),
    Text(en="{name} climbed {n} steps.", tr="{name} {n} basamak çıktı."),
    Text(en="{name} saw {n} marbles in a shop window.", tr="{name} bir vitrinde {n} bilye gördü."),
    Text(
        en="{name} wanted to buy {n} marbles, but did not.",
        tr="{name} {n} bilye almak istedi ama vazgeçti.",
    ),
    Text(en="{name} watered the garden.", tr="{name} bahçeyi suladı."),
    Text(en="{name} went for a walk by the river.", tr="{name} nehir kıyısında yürüyüşe çıktı."),
]


def _story(random: Random, level: int) -> Problem:
    children, events, asides = _STORIES[level - 1]
    marbles = {name: random.randint(20, 199) for name in random.sample(NAMES, children)}
    at_first = dict(marbles)
    sentences = [
        Text(
            en=f"{name} started with {count} marbles.", tr=f"{name} güne {count} bilyeyle başladı."
        )
        for name, count in marbles.items()
    ]
    moves_marbles = [True] * events + [False] * asides
    random.shuffle(moves_marbles)
    for moves in moves_marbles:
        sentences.append(_event(random, marbles, level) if moves else _aside(random, list(marbles)))
    # The one whose count has moved furthest, so that the starting count is no answer.
    asked = max(marbles, key=lambda name: abs(marbles[name] - at_first[name]))
    return Problem(
        en=(
            "Read this story, in which things are told in the order in which they happened.\n\n"
            f"{_paragraphs(sentences, 'en')}\n\nHow many marbles did {asked} have at the end?"
        ),
        tr=(
            "Olayların oluş sırasıyla anlatıldığı şu öyküyü oku.\n\n"
            f"{_paragraphs(sentences, 'tr')}\n\n{asked} günü kaç bilyeyle bitirdi?"
        ),
        answer=marbles[asked],
    )


def _event(random: Random, marbles: dict[str, int], level: int) -> Text:
    """Change the counts at random, and tell of it. Higher levels have more kinds of event."""
    name, *others = random.sample(list(marbles), len(marbles))
    kind = random.choice(("wins", "loses", "gives", "gives half", "swaps")[:level])
    if kind == "wins" or marbles[name] < 10:
        count = random.randint(11, 79)
        marbles[name] += count
        return Text(en=f"{name} won {count} marbles.", tr=f"{name} {count} bilye kazandı.")
    count = random.randint(2, min(79, marbles[name] - 2))
    if kind == "loses":
        marbles[name] -= count
        return Text(en=f"{name} lost {count} marbles.", tr=f"{name} {count} bilye kaybetti.")
    other = others[0]
    if kind == "swaps":
        marbles[name], marbles[other] = marbles[other], marbles[name]
        return Text(
            en=f"{name} and {other} swapped all their marbles.",
            tr=f"{name} ile {other} bütün bilyelerini değiş tokuş etti.",
        )
    told = Text(
        en=f"{name} gave {other} {count} marbles.", tr=f"{name}, {_to(other)} {count} bilye verdi."
    )
    if kind == "gives half" and marbles[name] % 2 == 0:
        count = marbles[name] // 2
        told = Text(
            en=f"Half of {name}'s marbles went to {other}.",
            tr=f"{name}, bilyelerinin yarısını {_to(other)} verdi.",
        )
    marbles[name] -= count
    marbles[other] += count
    return told


def _aside(random: Random, names: list[str]) -> Text:
    aside = random.choice(_ASIDES)
    values = {"name": random.choice(names), "n": random.randint(2, 99)}
    return Text(en=aside.en.format(**values), tr=aside.say("tr").format(**values))


def _to(name: str) -> str:
    """A name in the Turkish dative: Bora'ya, Deniz'e."""
    vowels = [letter for letter in name.lower() if letter in "aeiou"]
    joint = "y" if name[-1] in vowels else ""
    return f"{name}'{joint}{'e' if vowels[-1] in 'ei' else 'a'}"


def _paragraphs(sentences: list[Text], language: str) -> str:
    paragraphs = []
    for start in range(0, len(sentences), _SENTENCES_IN_A_PARAGRAPH):
        some = sentences[start : start + _SENTENCES_IN_A_PARAGRAPH]
        paragraphs.append(" ".join(sentence.say(language) for sentence in some))
    return "\n\n".join(paragraphs)


STORIES = Family("stories", Text(en="Facts in a long text", tr="Uzun metindeki bilgiler"), _story)
