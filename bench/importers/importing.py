"""`bench import`: telling what each path is, checking all of them, then writing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.config import Config, load_config
from bench.errors import BenchError, Say, suggestion
from bench.files import Home
from bench.importers.formats import read_rows
from bench.importers.llama_bench import Importer
from bench.importers.merge import Merger, is_journal, results_folder
from bench.importers.plan import ImportPlan
from bench.importers.rows import Row
from bench.importers.runs import Declared
from bench.records import ModelFile, now, weights_sha256
from bench.rigs import open_rig
from bench.store.locks import writing
from bench.store.order import remember_last, sequence_of

_SUFFIXES = (".json", ".jsonl", ".csv", ".md", ".txt")


def import_paths(
    home: Home,
    paths: Sequence[Path],
    declared: Declared,
    model_file: str | None,
    say: Say,
) -> ImportPlan:
    config = load_config(home)
    if declared.rig and config.rigs and declared.rig not in config.rigs:
        hint = suggestion(declared.rig, config.rigs)
        raise BenchError(f"bench.toml has no rig '{declared.rig}'.{hint}")
    if declared.day and (declared.day - now().date()).days > 1:
        raise BenchError(f"--date {declared.day} is in the future. Give the day of the test.")
    plan = ImportPlan()
    with writing(home, "import"):
        others = _merge(paths, Merger(home, plan))
        if plan.runs and declared != Declared():
            say("Runs that bench measured keep their own rig, date and labels.")
        if others:
            importer = Importer(home, config, plan, say)
            files = _read([path for path in others if path.exists()], paths, say)
            run_ids = [_run_id(path, importer) for path in others if not path.exists()]
            if model_file:
                declared = replace(declared, files=_weights(model_file, declared.rig, config, say))
            importer.add(files, run_ids, declared)
        for write in plan.writes:
            write()
        _remember_last(home, plan)
    return plan


def _remember_last(home: Home, plan: ImportPlan) -> None:
    """`last` becomes the newest run that the import added, even if its date is old."""
    added = [run.header for run in plan.runs.values() if run.outcome != "unchanged"]
    if added:
        remember_last(home, sorted(added, key=sequence_of)[-1].id)


def _merge(paths: Sequence[Path], merger: Merger) -> list[Path]:
    """Plan the merging of what bench wrote, and give back the rest."""
    others = []
    for path in paths:
        if path.suffix == ".duckdb":
            raise BenchError(
                f"{path} is made from the journals beside it. Give its folder instead."
            )
        if not path.is_dir():
            files = [path]
        elif results := results_folder(path):
            merger.add_results(results)
            continue
        else:
            files = sorted(file for file in path.glob("[!.]*") if file.suffix.lower() in _SUFFIXES)
            if not files:
                raise BenchError(
                    f"{path} holds neither runs nor llama-bench files. Give another machine's "
                    "results folder, or the files themselves."
                )
        for file in files:
            if file.is_file() and is_journal(file):
                merger.add_journal(file)
            else:
                others.append(file)
    return others


def _read(files: Sequence[Path], typed: Sequence[Path], say: Say) -> dict[Path, list[Row]]:
    """A folder of results may hold a README too."""
    read = {path: read_rows(path) for path in files}
    for path in [path for path in read if not read[path]]:
        if path in typed or not any(read.values()):
            raise BenchError(
                f"{path} holds no llama-bench results. Give its JSON, JSON Lines or CSV with all "
                "their columns, its Markdown table, or another machine's results folder."
            )
        say(f"Passed over {path}: it holds no llama-bench results.")
    return read


def _run_id(path: Path, importer: Importer) -> str:
    if str(path) == "last":  # An imported run keeps its own date, so it is seldom the newest.
        raise BenchError("Give the imported run's id in place of `last`. `bench list` shows it.")
    if not re.fullmatch(r"[0-9a-fA-F]{1,12}", str(path)):
        raise BenchError(f"There is no file or folder {path}. Check the path.")
    if found := importer.find(str(path)):
        return found
    raise BenchError(f"{path} is neither a file nor an imported run. `bench list` shows the runs.")


def _weights(path: str, rig_name: str | None, config: Config, say: Say) -> list[ModelFile]:
    """The file is looked for here, then on the rig."""
    here = Path(path).expanduser()
    table = None if here.exists() else config.rigs.get(rig_name or "")
    with open_rig(rig_name, table, say) as rig:
        files = rig.hash_weights(path if rig.remote else str(here.absolute()))
    if not weights_sha256(files):
        raise BenchError(f"--model-file: cannot read the weights at {path}. Check the path.")
    return files
