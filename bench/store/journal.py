"""A run's journal: a header, then samples and readings as they come, then how it ended."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pydantic import TypeAdapter

from bench.errors import BenchError
from bench.files import Home, write_whole
from bench.records import JOURNAL_FORMAT, End, Entry, Header, Key, Reading, Sample
from bench.store.lines import Appender, encode, read_records
from bench.store.locks import is_held, writing
from bench.store.order import next_sequence, remember_last


@dataclass
class Run:
    """A journal as it was read. Of two samples with one key, it holds the later."""

    header: Header
    samples: dict[Key, Sample] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)
    end: End | None = None

    @property
    def complete(self) -> bool:
        return self.end is not None and self.end.status == "complete"


def journal_path(home: Home, run_id: str) -> Path:
    return home.runs / f"{run_id}.jsonl"


def is_running(home: Home, run_id: str) -> bool:
    return is_held(home, run_id)


class Journal(Appender):
    """A journal that is open for writing, under its run's lock."""

    @classmethod
    @contextmanager
    def create(cls, home: Home, header: Header) -> Iterator["Journal"]:
        """Start a journal. A header without a sequence number gets the next one."""
        home.make(home.runs)
        if header.sequence is None:
            header = header.model_copy(update={"sequence": next_sequence(home, header.started_at)})
        write_whole(journal_path(home, header.id), encode([header]))
        remember_last(home, header.id)
        with cls.reopen(home, header.id) as journal:
            yield journal

    @classmethod
    @contextmanager
    def reopen(cls, home: Home, run_id: str) -> Iterator["Journal"]:
        with writing(home, run_id), closing(cls(journal_path(home, run_id))) as journal:
            yield journal


@cache
def _entries() -> TypeAdapter[Entry]:
    return TypeAdapter(Entry)


def read_journal(path: Path) -> Run:
    entries = read_records(path, _entries(), JOURNAL_FORMAT)
    header = next(entries, None)
    if not isinstance(header, Header):
        raise BenchError(f"{path} is not a journal: it has no header. Move it out of that folder.")
    run = Run(header)
    for entry in entries:
        match entry:
            case Sample():
                run.samples[entry.key] = entry
            case Reading():
                run.readings.append(entry)
            case End():
                run.end = entry
            case Header():
                raise BenchError(f"{path} holds two runs. Restore it from a backup.")
    return run
