"""`bench import`: telling what each path is, checking all of them, then writing."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.config import Config, load_config
from bench.errors import BenchError, Say, first_few, suggestion
from bench.files import Home, visible_files
from bench.importers.adding import Importer
from bench.importers.merge import Merger, is_journal, results_folder
from bench.importers.plan import ImportPlan
from bench.importers.reading import SUFFIXES, read_results
from bench.importers.results import ImportedResult
from bench.importers.runs import Declared
from bench.importers.table.dates import DateOrder
from bench.importers.table.rows import TableOptions
from bench.records import ModelFile, now, weights_sha256
from bench.rigs import open_rig
from bench.store.locks import writing
from bench.store.order import last_run_id, remember_last, sequence_of


def import_paths(
    home: Home,
    paths: Sequence[Path],
    declared: Declared,
    say: Say,
    *,
    model_file: str | None = None,
    date_order: DateOrder | None = None,
) -> ImportPlan:
    """Import files and folders, and declare more about runs whose ids stand among `paths`."""
    config = load_config(home)
    _check_declared(declared, config)
    plan = ImportPlan()
    with writing(home, "import"):
        others = _plan_merges(paths, Merger(home, plan), say)
        merges_imported_runs = any(run.header.setup.imported_from for run in plan.runs.values())
        if plan.runs and declared != Declared():
            say("Runs that bench measured keep their own rig, date and labels.")
        if others:
            importer = Importer(home, config, plan, say)
            files = [path for path in others if path.exists()]
            results = _read_files(files, paths, TableOptions(say, declared.day, date_order))
            named = [_run_id(home, str(path), importer) for path in others if not path.exists()]
            if model_file:
                declared = replace(declared, files=_weights(model_file, declared.rig, config, say))
            importer.add(results, named, declared)
        plan.carry_out()
        _remember_last(home, plan)
        if merges_imported_runs:
            tidying = ImportPlan()
            Importer(home, config, tidying, say).drop_duplicates()
            tidying.carry_out()
    return plan


def _check_declared(declared: Declared, config: Config) -> None:
    if declared.rig and config.rigs and declared.rig not in config.rigs:
        hint = suggestion(declared.rig, config.rigs)
        raise BenchError(f"bench.toml has no rig '{declared.rig}'.{hint}")
    if declared.day and (declared.day - now().date()).days > 1:
        raise BenchError(f"--date {declared.day} is in the future. Give the day of the test.")


def _remember_last(home: Home, plan: ImportPlan) -> None:
    """`last` becomes the newest run that the import added, even if its date is old."""
    added = [run.header for run in plan.runs.values() if run.outcome != "unchanged"]
    if added:
        remember_last(home, sorted(added, key=sequence_of)[-1].id)


def _plan_merges(paths: Sequence[Path], merger: Merger, say: Say) -> list[Path]:
    """Plan the merging of what bench wrote, and give back the other files."""
    others = []
    for path in paths:
        if path.suffix == ".duckdb":
            raise BenchError(
                f"{path} is made from the journals beside it. Give its folder instead."
            )
        files = [path]
        if path.is_dir():
            results = results_folder(path)
            if results:
                merger.add_results(results)
                continue
            files = _files_in(path, say)
        for file in files:
            if file.is_file() and is_journal(file):
                merger.add_journal(file)
            else:
                others.append(file)
    return others


def _files_in(folder: Path, say: Say) -> list[Path]:
    files, other_kinds = [], []
    for path in sorted(visible_files(folder)):
        # Excel keeps a file that starts with ~$ beside a workbook that is open.
        if path.suffix.lower() in SUFFIXES and not path.name.startswith("~$"):
            files.append(path)
        else:
            other_kinds.append(path.name)
    if not files:
        raise BenchError(
            f"{folder} holds neither runs nor files of results. Give a backup, another machine's "
            "results folder, or the files themselves."
        )
    if other_kinds:
        say(f"Passed over in {folder}, by their endings: {first_few(other_kinds, 5)}.")
    return files


def _read_files(
    files: Sequence[Path], typed: Sequence[Path], options: TableOptions
) -> dict[Path, list[ImportedResult]]:
    """A file without results is an error if it was typed. In a folder it may be a README."""
    results = {path: read_results(path, options) for path in files}
    for path in results:
        if results[path]:
            continue
        if path in typed or not any(results.values()):
            raise BenchError(
                f"{path} holds no llama-bench results, no llama-benchy results, and no table with "
                "the columns date, model, gpu, engine, suite, metric, case and value. Give one of "
                "those, a backup, or another machine's results folder."
            )
        options.say(f"Passed over {path}: it holds no results.")
    return results


def _run_id(home: Home, name: str, importer: Importer) -> str:
    if name == "last":
        found = importer.find(last_run_id(home) or name)
        if found is None:
            raise BenchError("The last run was not imported. Give an imported run's id instead.")
        return found
    if not re.fullmatch(r"[0-9a-fA-F]{1,12}", name):
        raise BenchError(f"There is no file or folder {name}. Check the path.")
    found = importer.find(name)
    if found is None:
        raise BenchError(
            f"{name} is neither a file nor an imported run. `bench list` shows the runs."
        )
    return found


def _weights(path: str, rig_name: str | None, config: Config, say: Say) -> list[ModelFile]:
    """The file is looked for here, then on the rig."""
    here = Path(path).expanduser()
    table = None if here.exists() else config.rigs.get(rig_name or "")
    with open_rig(rig_name, table, say) as rig:
        files = rig.hash_weights(path if rig.remote else str(here.absolute()))
    if not weights_sha256(files):
        raise BenchError(f"--model-file: cannot read the weights at {path}. Check the path.")
    return files
