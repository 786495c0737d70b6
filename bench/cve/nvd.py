"""Looking CVEs up in NVD."""

from collections.abc import Iterator, Sequence
from typing import Any

from bench.cve.nvd_record import Cve
from bench.cve.sources import SourceError, SourceRecord, Sources

MAX_IDS_PER_REQUEST = 100


class _Vulnerability(SourceRecord):
    cve: Cve


class _NvdReply(SourceRecord):
    total_results: int
    vulnerabilities: list[_Vulnerability]


def look_up(sources: Sources, ids: Sequence[str]) -> dict[str, Cve | None]:
    """None only where NVD answered, and has no such record."""
    found = sources.recall_each("nvd", ids, lambda missing: _fetch(sources, missing))
    return {name: Cve.model_validate(found[name]) if found[name] else None for name in ids}


def record_ahead(sources: Sources, ids: Sequence[str]) -> None:
    """Record in bulk what models would otherwise wait for, an id at a time."""
    sources.recall_each("nvd", ids, lambda missing: _fetch(sources, missing, singly=False))


def _fetch(sources: Sources, ids: list[str], singly: bool = True) -> Iterator[tuple[str, Any]]:
    """Ask in batches. With `singly`, a batch that is refused is asked an id at a time.

    An id that is refused by itself is raised last, so that the others are still recorded.
    """
    refusal = None
    for start in range(0, len(ids), MAX_IDS_PER_REQUEST):
        batch = ids[start : start + MAX_IDS_PER_REQUEST]
        try:
            yield from _ask(sources, "cveIds", batch).items()
            continue
        except SourceError as error:
            # A 404 is NVD's answer to a parameter that it does not know, or to one bad id.
            if error.status not in (400, 404) or not singly:
                raise
        for name in batch:
            try:
                yield from _ask(sources, "cveId", [name]).items()
            except SourceError as error:
                if error.status != 404:
                    raise
                refusal = error
    if refusal:
        raise refusal


def _ask(sources: Sources, parameter: str, ids: list[str]) -> dict[str, Any]:
    """The record of each id, or None where NVD has none."""
    found: dict[str, Any] = dict.fromkeys(ids)
    query = {parameter: ",".join(ids)}
    for row in sources.request_rows(
        "nvd", _NvdReply, query, rows="vulnerabilities", total="totalResults", offset="startIndex"
    ):
        if row["cve"]["id"] not in found:
            raise SourceError("nvd", f"it ignores the parameter {parameter}", status=400)
        found[row["cve"]["id"]] = row["cve"]
        if all(found.values()):
            break
    return found
