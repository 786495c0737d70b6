"""The files that CI asks for: `--junit`, `--save` and `--baseline`."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError
from bench.gate.results import Result
from bench.gate.saved import Saved, read_saved, write_saved


@dataclass(frozen=True)
class GateFiles:
    junit: Path | None
    save: Path | None
    baseline: Path | None

    def read_baseline(self) -> Saved | None:
        """None also the first time that one file is both the baseline and the save."""
        if self.baseline is None or (
            _same(self.baseline, self.save) and not self.baseline.exists()
        ):
            return None
        return read_saved(self.baseline)

    def check_writable(self) -> None:
        """Find a bad path before the run, and never write over a file of another kind."""
        junit, save = self.junit, self.save
        if save and save.is_file() and save.stat().st_size:
            try:
                read_saved(save)
            except BenchError as error:
                raise BenchError(
                    f"--save would replace {save}, which is not a saved result. "
                    "Name another file, or delete it."
                ) from error
        if junit and junit.is_file() and not _is_xml_or_empty(junit):
            raise BenchError(f"--junit would replace {junit}, which is not XML. Name another.")
        if junit and _same(junit, save):
            raise BenchError("--junit and --save name the same file. Give each its own.")
        for path in filter(None, (junit, save)):
            folder = next(parent for parent in path.absolute().parents if parent.exists())
            is_special = path.exists() and not path.is_file()
            if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
                raise BenchError(
                    f"Cannot write {path}. Name a file in a folder that you can write to."
                )

    def write(self, results: Sequence[Result], say: Callable[[str], None]) -> None:
        if self.junit:
            from bench.gate.junit import write_junit

            write_junit(self.junit, results)
        if self.save and all(result.run.status == "complete" for result in results):
            write_saved(self.save, results)
        elif self.save:
            say(f"{self.save} was not written, because the run is incomplete.")


def _same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _is_xml_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).lstrip(b"\xef\xbb\xbf \r\n")[:1] in (b"", b"<")
