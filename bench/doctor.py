"""What can be reached, hashed and measured from here, and how to fix the rest."""

import os
import shlex
import shutil
import socket
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from bench.analysis.naming import engine_name
from bench.config import Config, RigConfig, ToolServerConfig, arguments, load_config
from bench.engines import engine_table, survey
from bench.engines.llama_build import LlamaBuild, server_command
from bench.errors import BenchError, CouldNotFinish, Say, first_few
from bench.files import SITE_SETTINGS, Home
from bench.net import full_url
from bench.rigs import open_rig
from bench.rigs.meters import check_meter
from bench.store.backup import is_backup, last_backup, not_backed_up
from bench.store.database import open_database
from bench.subjects.model import ModelSubject, open_model

MOST_MODELS_NAMED = 12
CONNECT_S = 3

State = Literal["ok", "note", "problem"]  # A note is a limit that the owner may live with.
Findings = Iterator[tuple[State, str]]


class Check(NamedTuple):
    about: str
    state: State
    text: str


def examine(home: Home, say: Say) -> Iterator[Check]:
    config = load_config(home)
    if not (home.root / SITE_SETTINGS).exists():
        yield Check("site", "note", f"{home.root} is not a site. `bench init` makes it one.")
    yield from _checks("results", _results(home))
    yield from _checks("backup", _backup(home))
    if all(rig.ssh or rig.gpus for rig in config.rigs.values()):
        yield from _checks("this machine", _rig(RigConfig(), say))
    for name, rig in config.rigs.items():
        yield from _checks(f"rig {name}", _rig(rig, say))
    for name in config.engines:
        yield from _checks(f"engine {name}", _engine(name, home, config, say))
    if not config.engines:
        failure: State = "problem" if os.getenv("OLLAMA_HOST") else "note"
        yield from _checks("Ollama", _engine("ollama", home, config, say), failure)
    if not any(engine.command for engine in config.engines.values()):
        own = shutil.which("llama-server")
        served = own or "a llama-server that bench installs in your cache on first use"
        yield Check("GGUF files", "ok", f"Served by {served}.")
    for kind, tables in (("target", config.targets), ("tools", config.tools)):
        for name, table in tables.items():
            # An assistant need only be up while it is tested, so one that is down is a note.
            yield from _checks(f"{kind} {name}", _service(table, home), "note")


def _checks(about: str, findings: Findings, failure: State = "problem") -> Iterator[Check]:
    """An error ends the findings on one thing, as the last of them."""
    try:
        for state, text in findings:
            yield Check(about, state, text)
    except BenchError as error:
        yield Check(about, failure, str(error))


def _results(home: Home) -> Findings:
    with open_database(home) as db:
        counts = db.count_runs()
    yield "ok", f"Runs in {home.results}: {sum(counts.values())}."
    unfinished = counts.get("incomplete", 0)
    if unfinished:
        yield "note", f"Incomplete runs: {unfinished}. `bench resume` goes on."


def _backup(home: Home) -> Findings:
    last, behind = last_backup(home), not_backed_up(home)
    if behind:
        command = f"bench backup {shlex.quote(str(last.folder)) if last else 'DEST'}"
        when = f"The last backup was on {last.at:%Y-%m-%d}" if last else "No backup is known"
        yield "note", f"Not backed up: {_amount(home, behind)}. {when}. Run: {command}"
    elif last:
        yield "ok", f"Everything was copied to {last.folder} on {last.at:%Y-%m-%d}."
    if last and not is_backup(last.folder):
        yield "note", f"{last.folder} cannot be found now. If it is lost, make a new backup."


def _amount(home: Home, files: dict[str, Path]) -> str:
    """Such as "3 runs, 1 note (0.2 MB)"."""
    kinds = {home.runs: "run", home.reviews: "review file", home.notes: "note"}
    counts = Counter(kinds.get(path.parent, "other file") for path in files.values())
    parts = []
    for kind in (*kinds.values(), "other file"):
        if counts[kind]:
            parts.append(f"{counts[kind]} {kind}{'s' if counts[kind] > 1 else ''}")
    megabytes = sum(path.stat().st_size for path in files.values()) / 1e6
    return f"{', '.join(parts)} ({max(megabytes, 0.1):.1f} MB)"


def _rig(table: RigConfig, say: Say) -> Findings:
    if table.gpus and not table.ssh:
        declared = ", ".join(table.gpus)
        yield "note", f"Declared as {declared}. Set `ssh` to probe another machine."
    else:
        with open_rig(None, table, say) as rig:
            hardware = rig.inventory()
            readings = rig.read_cards([gpu.id for gpu in hardware.gpus if gpu.id])
        watts = {reading.device: reading.watts for reading in readings}
        memory = f"{hardware.memory_bytes / 2**30:.0f} GiB" if hardware.memory_bytes else None
        parts = (hardware.cpu, memory, hardware.os, None if hardware.gpus else "no GPU")
        yield "ok", f"{', '.join(filter(None, parts))}."
        for gpu in hardware.gpus:
            draw = watts.get(gpu.id or "")
            card = f"{gpu.name}, driver {gpu.driver or 'unknown'}"
            if draw is None:
                yield "note", f"{card}, has no power sensor that can be read."
            else:
                yield "ok", f"{card}, draws {draw:.0f} W."
    if table.meter is None:
        yield "note", "No wall meter. Add `meter` to a rig in bench.toml for energy."
    elif (shown := check_meter(table.meter)) is None:
        yield "ok", "The wall meter is read by you; a run says when."
    else:
        yield "ok", f"The wall meter shows {shown:.0f} W."


def _engine(name: str, home: Home, config: Config, say: Say) -> Findings:
    table = engine_table(name, "", config)
    assert table is not None
    if table.url is None:
        with open_rig(table.rig, config.rigs.get(table.rig or ""), say) as rig:
            info = LlamaBuild(server_command(table, rig), rig, table).info
        yield "ok", f"Starts {engine_name(info)}."
        return
    info, models = survey(table)
    engine = " ".join(filter(None, (info.name, info.version)))
    yield "ok", f"{engine}, with {first_few(models, MOST_MODELS_NAMED) or 'no model'}."
    # The first may be one that cannot be tested, such as a model for embeddings.
    for model_name in models[:MOST_MODELS_NAMED]:
        try:
            with open_model(name, model_name, {}, home, config, say) as model:
                yield from _model(model_name, model)
            return
        except CouldNotFinish:
            raise
        except BenchError as refusal:
            yield "note", str(refusal)


def _model(name: str, model: ModelSubject) -> Findings:
    setup, engine = model.describe(), model.engine
    if engine.model.sha256:
        yield "ok", f"The weights of {name} are {engine.model.sha256[:12]}."
    if not engine.known_unloaded:
        yield "note", "It tells what runs a model only once that is loaded."
        return
    if engine.info.version is None:
        yield "note", "It does not tell its version. Declare `version` in its table."
    if engine.model.sha256 is None:
        fix = f'Give the rig `ssh`, or set `path` or `sha256` in [models."{name}"].'
        yield "note", f"The weights of {name} cannot be hashed. {fix}"
    if setup.hardware.origin != "measured":
        fix = "Give the engine a `rig` with `ssh` to measure it."
        yield "note", f"Its hardware is {setup.hardware.origin}. {fix}"


def _service(table: ToolServerConfig, home: Home) -> Findings:
    """Nothing is asked of it, and no command is started."""
    if table.url is None:
        program = arguments(table.command or "")[0]
        if not (shutil.which(program) or (home.root / program).is_file()):
            raise BenchError(f"There is no program {program}. Correct `command` in bench.toml.")
        yield "ok", f"{program} is there."
        return
    url = urlsplit(full_url(table.url))
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        socket.create_connection((url.hostname, port), timeout=CONNECT_S).close()
    except OSError as error:
        raise BenchError(f"Nothing answers at {url.hostname}:{port}. Start it.") from error
    yield "ok", f"{url.hostname}:{port} is listening."
