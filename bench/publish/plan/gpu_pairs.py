"""Which rows can be compared across two cards, and why others just miss."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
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


@dataclass
class Pairs:
    groups: dict[Pairing, list[Group]] = field(default_factory=lambda: defaultdict(list))
    near_misses: list[NearMiss] = field(default_factory=list)


def card(run: RunInfo) -> str:
    return hardware_name(run.setup.hardware)


def pairing(a: guard.Facets, b: guard.Facets) -> Pairing:
    return guard.table_key(a | {"gpu": None}), frozenset((a.get("gpu"), b.get("gpu")))


def find_pairs(index: RunIndex) -> Pairs:
    """In each group, the card that was measured first comes first."""
    suites: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for rows in index.rows.values():
        run = rows[0][0].newest
        if run.setup.hardware.used and run.setup.model:
            suites[run.suite][card(run)] += rows
    pairs = Pairs()
    for cards in suites.values():
        for first, second in combinations(cards.values(), 2):
            _match(list(_same_model(first, second)), pairs)
    return pairs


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


def _match(candidates: list[tuple[Row, Row]], pairs: Pairs) -> None:
    """Pair each row at most once, the most alike first. Those left over become near misses."""
    paired: set[Stage] = set()  # A row is known by its current stage.
    settled: set[Stage] = set()  # Compared as they are now, or named in a near miss.
    for a, b in sorted(candidates, key=_distance):
        if paired.isdisjoint((a[-1], b[-1])) and (group := _newest_fair(a, b)):
            paired.update((a[-1], b[-1]))
            settled.update(row[-1] for row in group.rows)
            pairs.groups[pairing(group.rows[0][-1].facets, group.rows[1][-1].facets)].append(group)

    missed = [(a, b) for a, b in candidates if not settled.issuperset((a[-1], b[-1]))]
    explained = [(_reasons(a[-1], b[-1]), a, b) for a, b in missed]
    for reasons, a, b in sorted(explained, key=lambda miss: len(miss[0])):
        if reasons and not settled.issuperset((a[-1], b[-1])):
            settled.update((a[-1], b[-1]))  # Only the nearest miss of a row is listed.
            one, other = a[-1].newest, b[-1].newest
            cards, ids = (card(one), card(other)), (one.id, other.id)
            pairs.near_misses.append(
                NearMiss(one.suite, subject_name(one.setup), cards, ids, reasons)
            )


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


def _reasons(a: Stage, b: Stage) -> list[str]:
    return [str(mismatch) for mismatch in guard.check([a.newest, b.newest], "gpu").mismatches]
