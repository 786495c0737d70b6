"""A run's review file: verdicts, rescorings, exclusions and typed-in watts."""

from collections.abc import Iterable
from contextlib import closing
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from bench.files import Home
from bench.records import REVIEW_FORMAT, Review
from bench.store.lines import Appender, read_records
from bench.store.locks import writing


def review_path(home: Home, run_id: str) -> Path:
    return home.reviews / f"{run_id}.jsonl"


def append_reviews(home: Home, run_id: str, reviews: Iterable[Review]) -> None:
    home.make(home.reviews)
    with writing(home, f"{run_id}-review"), closing(Appender(review_path(home, run_id))) as file:
        file.append(*reviews)


@cache
def review_adapter() -> TypeAdapter[Review]:
    return TypeAdapter(Review)


def read_reviews(path: Path) -> list[Review]:
    """Oldest first, also when two machines' records were merged."""
    if not path.exists():
        return []
    return sorted(read_records(path, review_adapter(), REVIEW_FORMAT), key=lambda r: r.at)
