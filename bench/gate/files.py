"""The files that CI asks for: `--junit`, `--save` and `--baseline`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError, Say
from bench.gate.results import GateResult
from bench.gate.saved import SavedResults, read_saved, write_saved


@dataclass(frozen=True)
class GateFiles:
    junit: Path | None
    save: Path | None
    baseline: Path | None

    def read_baseline(self) -> SavedResults | None:
        """Read the baseline. It may be missing only if this run is to save it."""
        if self.baseline is None:
            return None
        if _same_file(self.baseline, self.save) and not self.baseline.exists():
            return None
        return read_saved(self.baseline)

    def check_writable(self) -> None:
        """Find a bad path before the run, and never write over a file of another kind."""
        if self.save:
            _check_is_saved_result(self.save)
            _check_can_write(self.save)
        if self.junit:
            if self.junit.is_file() and not _is_xml_or_empty(self.junit):
                raise BenchError(
                    f"--junit would replace {self.junit}, which is not XML. Name another."
                )
            if _same_file(self.junit, self.save):
                raise BenchError("--junit and --save name the same file. Give each its own.")
            _check_can_write(self.junit)

    def write(self, results: Sequence[GateResult], say: Say, *, finished: bool = True) -> None:
        """Write the files. `finished` is false where part of the command never became a run."""
        if self.junit:
            from bench.gate.junit import keep_out_of_git, write_junit

            write_junit(self.junit, results)
            keep_out_of_git(self.junit, say)
        if self.save is None:
            return
        is_the_baseline = _same_file(self.save, self.baseline) and self.save.exists()
        if not finished or any(result.run.status != "complete" for result in results):
            say(f"{self.save} was not written, because the run is incomplete.")
        elif is_the_baseline and not all(result.passed for result in results):
            say(
                f"{self.save} was kept as it is, because the gate failed. To make these results "
                "the baseline all the same, run with --save and without --baseline."
            )
        else:
            write_saved(self.save, results)
            say(
                f"Saved {self.save}. It holds no answer. It does hold the questions, the checks "
                "that failed, and the names and labels of what was tested, so commit it only "
                "where those may be read."
            )


def _same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _check_is_saved_result(path: Path) -> None:
    if not path.is_file() or path.stat().st_size == 0:
        return
    try:
        read_saved(path)
    except BenchError as error:
        raise BenchError(
            f"--save would replace {path}, which is not a saved result. "
            "Name another file, or delete it."
        ) from error


def _check_can_write(path: Path) -> None:
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    is_special = path.exists() and not path.is_file()
    if is_special or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise BenchError(f"Cannot write {path}. Name a file in a folder that you can write to.")


def _is_xml_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64).lstrip(b"\xef\xbb\xbf \r\n")
    return start == b"" or start.startswith(b"<")
