"""Problems that ask for the best of many plans: a route, and a schedule."""

from bisect import bisect_right
from heapq import heappop, heappush
from itertools import pairwise, product
from random import Random
from string import ascii_uppercase

from bench.records import Text
from bench.suites.freshbench.problem import Family, Problem

# For each level: the towns, and the roads besides those of one route through all of them.
_MAPS = [
    (3, 0), (4, 1), (6, 3), (8, 6), (12, 12), (18, 22), (30, 45), (60, 100), (120, 230), (220, 430),
]  # fmt: skip
_TOWNS = ["".join(letters) for letters in product(ascii_uppercase, repeat=2)]

Roads = dict[tuple[str, str], int]  # The length between each two towns.


def _route(random: Random, level: int) -> Problem:
    count, extra = _MAPS[level - 1]
    towns = random.sample(ascii_uppercase if count <= 26 else _TOWNS, count)
    roads: Roads = {pair: random.randint(10, 99) for pair in pairwise(towns)}
    # Roads join only towns that are near on that route, so the best route has many legs.
    reach = max(2, round(count**0.5))
    while len(roads) < count - 1 + extra:
        near = random.randrange(count)
        far = near + random.randint(2, reach + (count > 4))
        if far < count:
            roads[towns[near], towns[far]] = random.randint(10, 99)

    lines = ["-".join(random.sample(pair, 2)) + f": {length}" for pair, length in roads.items()]
    random.shuffle(lines)
    listed, start, end = "\n".join(lines), towns[0], towns[-1]
    return Problem(
        en=(
            "Each line gives two towns and the length of the two-way road between them, in "
            f"kilometres:\n\n{listed}\n\n"
            f"How many kilometres long is the shortest route from town {start} to town {end}?"
        ),
        tr=(
            "Her satırda iki kasaba ve aralarındaki çift yönlü yolun kilometre cinsinden uzunluğu "
            f"var:\n\n{listed}\n\n"
            f"{start} kasabasından {end} kasabasına giden en kısa güzergâh kaç kilometredir?"
        ),
        answer=_shortest(roads, start, end),
    )


def _shortest(roads: Roads, start: str, end: str) -> int:
    """Dijkstra's algorithm."""
    settled: dict[str, int] = {}
    waiting = [(0, start)]
    while end not in settled:
        distance, town = heappop(waiting)
        if town in settled:
            continue
        settled[town] = distance
        for (one, other), length in roads.items():
            if town in (one, other):
                heappush(waiting, (distance + length, other if town == one else one))
    return settled[end]


_BOOKINGS = [2, 4, 6, 9, 13, 20, 35, 70, 150, 330]  # For each level.


def _schedule(random: Random, level: int) -> Problem:
    count = _BOOKINGS[level - 1]
    while True:
        bookings = []
        for _ in range(count):
            first = random.randint(1, 2 * count + 4)
            bookings.append((first, first + random.randint(1, 3 + level), random.randint(11, 99)))
        answer = _best_income(bookings)
        if all(answer != pay for _, _, pay in bookings):  # Or a number could just be copied.
            break
    en = "\n".join(f"Days {first}-{last}: {pay} euros" for first, last, pay in bookings)
    tr = "\n".join(f"{first}-{last}. günler: {pay} avro" for first, last, pay in bookings)
    return Problem(
        en=(
            "A hall has these requests. Each needs the hall on all of its days, the first and "
            f"the last included, and pays the total shown:\n\n{en}\n\n"
            "A request is accepted whole or not at all, and no two accepted requests may share a "
            "day. What is the most that the hall can earn, in euros?"
        ),
        tr=(
            "Bir salona şu kiralama talepleri geldi. Her talep, ilk ve son gün dahil bütün "
            f"günlerinde salonu kullanır ve toplamda yazan tutarı öder:\n\n{tr}\n\n"
            "Bir talep ya bütünüyle kabul edilir ya da reddedilir; kabul edilen iki talebin ortak "
            "günü olamaz. Salon en çok kaç avro kazanabilir?"
        ),
        answer=answer,
    )


def _best_income(bookings: list[tuple[int, int, int]]) -> int:
    """Weighted interval scheduling (Kleinberg and Tardos, Algorithm Design, section 6.1)."""
    by_end = sorted(bookings, key=lambda booking: booking[1])
    ends = [last for _, last, _ in by_end]
    best = [0]  # With the first n bookings to choose from.
    for first, _, pay in by_end:
        over_by_then = bisect_right(ends, first - 1)
        best.append(max(best[-1], best[over_by_then] + pay))
    return best[-1]


ROUTES = Family("routes", Text(en="Shortest routes", tr="En kısa yol"), _route)
SCHEDULES = Family("schedules", Text(en="Schedules", tr="Çizelgeleme"), _schedule)
