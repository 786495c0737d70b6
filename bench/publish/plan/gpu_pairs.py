"""Which rows can be compared across two cards, and why others just miss."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from bench.analysis import guard
from bench.analysis.naming import hardware_name, subject_name
from bench.publish.plan.page import Group
from bench.publish.plan.run_index import Row, RunIndex, Stage, Table
from bench.store.database import RunInfo

Pairing = tuple[Table, frozenset[str | None]]  # What a comparison page shares, and its two cards.


class NearMiss(NamedTuple):
    suite: str
    model: str
    cards: tuple[str, str]
    runs: tuple[str, str]
    reasons: list[str]


def card(run: RunInfo) -> str:
    return hardware_name(run.setup.hardware)


def pairing(a: guard.Facets, b: guard.Facets) -> Pairing:
    return guard.table_key(a | {"gpu": None}), frozenset((a.get("gpu"), b.get("gpu")))


def find_pairs(index: RunIndex) -> tuple[dict[Pairing, list[Group]], list[NearMiss]]:
    """Each page's groups, with the card that was measured first leading, and the near misses."""
    suites: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for rows in index.rows.values():
        run = rows[0][0].newest
        if run.setup.hardware.used and run.setup.model:
            suites[run.suite][card(run)] += rows
    pages: dict[Pairing, list[Group]] = defaultdict(list)
    near_misses: list[NearMiss] = []
    for cards in suites.values():
        for first, second in combinations(cards.values(), 2):
            candidates = list(_same_model(first, second))
            groups = list(_fair_groups(candidates))
            for group in groups:
                pages[pairing(*(row[-1].facets for row in group.rows))].append(group)
            near_misses += _near_misses(candidates, groups)
    return pages, near_misses


def _names(row: Row) -> set[str | None]:
    return {stage.facets[name] for stage in row for name in ("model", "model_sha256")} - {None}


def _same_model(first: list[Row], second: list[Row]) -> Iterator[tuple[Row, Row]]:
    by_name: dict[str | None, set[int]] = defaultdict(set)
    for position, row in enumerate(second):
        for name in _names(row):
            by_name[name].add(position)
    for row in first:
        for position in sorted({p for name in _names(row) for p in by_name[name]}):
            yield row, second[position]


def _fair_groups(candidates: list[tuple[Row, Row]]) -> Iterator[Group]:
    """Each row is paired at most once, the most alike first."""
    paired: set[Stage] = set()  # A row is known by its current stage.
    for a, b in sorted(candidates, key=_distance):
        if paired.isdisjoint((a[-1], b[-1])) and (group := _newest_fair(a, b)):
            paired.update((a[-1], b[-1]))
            yield group


def _near_misses(candidates: list[tuple[Row, Row]], groups: list[Group]) -> Iterator[NearMiss]:
    """For each row whose current stage is in no group, its nearest miss."""
    settled = {row[-1] for group in groups for row in group.rows}
    missed = [(a[-1], b[-1]) for a, b in candidates if not settled.issuperset((a[-1], b[-1]))]
    explained = [(guard.check([a.newest, b.newest], "gpu").mismatches, a, b) for a, b in missed]
    for mismatches, a, b in sorted(explained, key=lambda miss: len(miss[0])):
        if mismatches and not settled.issuperset((a, b)):
            settled.update((a, b))
            one, other = a.newest, b.newest
            cards, ids = (card(one), card(other)), (one.id, other.id)
            yield NearMiss(one.suite, subject_name(one.setup), cards, ids, [*map(str, mismatches)])


def _distance(rows: tuple[Row, Row]) -> int:
    differing = {name for name, _ in rows[0][-1].facets.items() ^ rows[1][-1].facets.items()}
    return len(differing - guard.FOLLOWS["gpu"])


def _newest_fair(first: Row, second: Row) -> Group | None:
    """An engine upgraded on one card only leaves the comparison of the older setups standing."""
    for a, b in sorted(product(first, second), key=lambda p: sorted(s.at for s in p), reverse=True):
        versions = {a.facets.get("engine_version"), b.facets.get("engine_version")} - {None}
        if len(versions) < 2:  # The guard would say the same, more slowly.
            fairness = guard.check([a.newest, b.newest], "gpu")
            if not fairness.mismatches:
                return Group([[a], [b]], fairness)
    return None
