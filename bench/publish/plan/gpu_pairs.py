"""Which rows can be compared across two cards, and why others just miss."""

from collections import defaultdict
from itertools import combinations, product
from typing import NamedTuple

from bench.analysis import guard
from bench.analysis.naming import hardware_name, subject_name
from bench.publish.plan.page import RowGroup
from bench.publish.plan.run_index import RowHistory, RunIndex, SetupRuns, TableKey
from bench.publish.plan.sweeps import is_only_swept
from bench.store.database import RunInfo

PairKey = tuple[TableKey, frozenset[str | None]]  # What a comparison page shares, and its cards.
RowPair = tuple[RowHistory, RowHistory]  # One model's rows on two cards.


class NearMiss(NamedTuple):
    """A model that ran on two cards, but with some other difference as well."""

    suite: str
    model: str
    cards: tuple[str, str]
    runs: tuple[str, str]
    reasons: list[str]


def card(run: RunInfo) -> str:
    return hardware_name(run.setup.hardware)


def pair_key(first: guard.Facets, second: guard.Facets) -> PairKey:
    return guard.table_key(first | {"gpu": None}), frozenset((first.get("gpu"), second.get("gpu")))


def find_pairs(index: RunIndex) -> tuple[dict[PairKey, list[RowGroup]], list[NearMiss]]:
    """Each page's groups, with the card that was measured first leading, and the near misses."""
    rows_by_suite: dict[str, dict[str, list[RowHistory]]] = defaultdict(lambda: defaultdict(list))
    for rows in index.tables.values():
        run = rows[0][0].newest
        if run.setup.hardware.used and run.setup.model:
            rows_by_suite[run.suite][card(run)] += rows

    pages: dict[PairKey, list[RowGroup]] = defaultdict(list)
    near_misses: list[NearMiss] = []
    for rows_by_card in rows_by_suite.values():
        for first_card, second_card in combinations(rows_by_card.values(), 2):
            candidates = _same_model(first_card, second_card)
            groups = _fair_groups(candidates)
            for group in groups:
                first, second = group.rows
                pages[pair_key(first[-1].facets, second[-1].facets)].append(group)
            near_misses += _near_misses(candidates, groups)
    return pages, near_misses


def _names_and_hashes(row: RowHistory) -> set[str | None]:
    return {setup.facets[name] for setup in row for name in ("model", "model_sha256")} - {None}


def _same_model(first_card: list[RowHistory], second_card: list[RowHistory]) -> list[RowPair]:
    """The pairs of rows that share a model's name or its hash."""
    positions_by_name: dict[str | None, set[int]] = defaultdict(set)
    for position, row in enumerate(second_card):
        for name in _names_and_hashes(row):
            positions_by_name[name].add(position)
    pairs = []
    for row in first_card:
        positions: set[int] = set()
        for name in _names_and_hashes(row):
            positions |= positions_by_name[name]
        pairs += [(row, second_card[position]) for position in sorted(positions)]
    return [pair for pair in pairs if _same_sweep(*pair)]


def _same_sweep(first: RowHistory, second: RowHistory) -> bool:
    """A row that only a sweep made is paired only with the same point of a sweep."""
    if not (is_only_swept(first) or is_only_swept(second)):
        return True
    first_job, second_job = first[-1].newest.job, second[-1].newest.job
    return bool(first_job and second_job and first_job.settings == second_job.settings)


def _fair_groups(candidates: list[RowPair]) -> list[RowGroup]:
    """Pair each row at most once, the most alike first."""
    groups = []
    paired: set[SetupRuns] = set()  # A row is known by its current setup.
    for first, second in sorted(candidates, key=_count_differences):
        if first[-1] in paired or second[-1] in paired:
            continue
        group = _newest_fair_group(first, second)
        if group:
            paired.update((first[-1], second[-1]))
            groups.append(group)
    return groups


def _count_differences(pair: RowPair) -> int:
    first, second = pair
    differing = {name for name, _ in first[-1].facets.items() ^ second[-1].facets.items()}
    return len(differing - guard.FOLLOWS["gpu"])


def _newest_fair_group(first_row: RowHistory, second_row: RowHistory) -> RowGroup | None:
    """An engine upgraded on one card only leaves the comparison of the older setups standing."""

    def age(pair: tuple[SetupRuns, SetupRuns]) -> list[tuple[int, str]]:
        return sorted(setup.order for setup in pair)

    for first, second in sorted(product(first_row, second_row), key=age, reverse=True):
        versions = {first.facets.get("engine_version"), second.facets.get("engine_version")}
        if len(versions - {None}) > 1:
            continue  # The guard would say the same, more slowly.
        fairness = guard.check([first.newest, second.newest], "gpu")
        if not fairness.mismatches:
            return RowGroup([[first], [second]], fairness)
    return None


def _near_misses(candidates: list[RowPair], groups: list[RowGroup]) -> list[NearMiss]:
    """For each row whose current setup is in no group, the pairing with the fewest mismatches."""
    explained = {row[-1] for group in groups for row in group.rows}
    misses = []
    for first_row, second_row in candidates:
        pair = first_row[-1], second_row[-1]
        if not explained.issuperset(pair):
            mismatches = guard.check([setup.newest for setup in pair], "gpu").mismatches
            misses.append((pair, mismatches))

    found = []
    for pair, mismatches in sorted(misses, key=lambda miss: len(miss[1])):
        if mismatches and not explained.issuperset(pair):
            explained.update(pair)
            first, second = (setup.newest for setup in pair)
            found.append(
                NearMiss(
                    suite=first.suite,
                    model=subject_name(first.setup),
                    cards=(card(first), card(second)),
                    runs=(first.id, second.id),
                    reasons=[str(mismatch) for mismatch in mismatches],
                )
            )
    return found
