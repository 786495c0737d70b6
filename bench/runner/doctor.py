"""What can be reached, hashed and measured from here, and how to fix the rest."""

import os
import shutil
import socket
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from bench.config import Config, EngineConfig, RigConfig, ToolServerConfig, arguments, load_config
from bench.engines import locate, survey
from bench.errors import BenchError, CouldNotFinish
from bench.files import Home
from bench.net import full_url
from bench.rigs import open_rig
from bench.rigs.meters import check_meter
from bench.store.database import open_database
from bench.subjects.model import ModelSubject, open_model

MOST_MODELS_NAMED = 12
CONNECT_S = 3

Say = Callable[[str], None]


class Check(NamedTuple):
    about: str
    state: Literal["ok", "note", "problem"]  # A note is a limit that the owner may live with.
    text: str


def examine(home: Home, say: Say) -> Iterator[Check]:
    config = load_config(home)
    yield from _guarded("results", _results(home))
    rigs: list[tuple[str | None, RigConfig | None]] = list(config.rigs.items())
    if all(rig.ssh or rig.gpus for rig in config.rigs.values()):
        rigs.insert(0, (None, None))
    for name, rig in rigs:
        about = f"rig {name}" if name else "this machine"
        yield from _guarded(about, _rig(about, name, rig, say))
    for name, engine in config.engines.items():
        about = f"engine {name}"
        yield from _guarded(about, _engine(about, name, engine, home, config, say))
    if not config.engines:
        _, usual = locate("ollama", "", config)
        checks = _engine("Ollama", "ollama", usual or EngineConfig(), home, config, say)
        yield from _guarded("Ollama", checks, "problem" if os.getenv("OLLAMA_HOST") else "note")
    if not any(engine.command for engine in config.engines.values()):
        own = shutil.which("llama-server")
        served = own or "a llama-server that bench installs in your cache on first use"
        yield Check("GGUF files", "ok", f"Served by {served}.")
    for kind, tables in (("target", config.targets), ("tools", config.tools)):
        for name, table in tables.items():
            # An assistant need only be up while it is tested, so one that is down is a note.
            yield from _guarded(f"{kind} {name}", _service(f"{kind} {name}", table, home), "note")


def _guarded(
    about: str, checks: Iterator[Check], state: Literal["note", "problem"] = "problem"
) -> Iterator[Check]:
    try:
        yield from checks
    except BenchError as error:
        yield Check(about, state, str(error))


def _results(home: Home) -> Iterator[Check]:
    if not (home.root / "mkdocs.yml").exists():
        yield Check("site", "note", f"{home.root} is not a site. `bench init` makes it one.")
    with open_database(home) as db:
        [(runs, unfinished)] = db.query(
            "SELECT count(*), count(*) FILTER (status <> 'complete') FROM runs"
        )
    yield Check("results", "ok", f"Runs in {home.results}: {runs}.")
    if unfinished:
        yield Check("results", "note", f"Incomplete runs: {unfinished}. `bench resume` goes on.")


def _rig(about: str, name: str | None, table: RigConfig | None, say: Say) -> Iterator[Check]:
    if table and table.gpus and not table.ssh:
        declared = ", ".join(table.gpus)
        yield Check(about, "note", f"Declared as {declared}. Set `ssh` to probe another machine.")
    else:
        with open_rig(name, table, say) as rig:
            hardware = rig.inventory()
            readings = rig.read_cards([gpu.id for gpu in hardware.gpus if gpu.id])
        watts = {reading.device: reading.watts for reading in readings}
        memory = f"{hardware.memory_bytes / 2**30:.0f} GiB" if hardware.memory_bytes else None
        parts = (hardware.cpu, memory, hardware.os, None if hardware.gpus else "no GPU")
        yield Check(about, "ok", f"{', '.join(filter(None, parts))}.")
        for gpu in hardware.gpus:
            draw = watts.get(gpu.id or "")
            card = f"{gpu.name}, driver {gpu.driver or 'unknown'}"
            if draw is None:
                yield Check(about, "note", f"{card}, has no power sensor that can be read.")
            else:
                yield Check(about, "ok", f"{card}, draws {draw:.0f} W.")
    if table is None or table.meter is None:
        yield Check(about, "note", "No wall meter. Add `meter` to a rig in bench.toml for energy.")
    elif (shown := check_meter(table.meter)) is None:
        yield Check(about, "ok", "The wall meter is read by you; a run says when.")
    else:
        yield Check(about, "ok", f"The wall meter shows {shown:.0f} W.")


def _engine(
    about: str, name: str, table: EngineConfig, home: Home, config: Config, say: Say
) -> Iterator[Check]:
    if table.url is None:
        from bench.engines.embedded import server_command, server_info

        with open_rig(table.rig, config.rigs.get(table.rig or ""), say) as rig:
            info = server_info(server_command(table, rig, say), rig, table)
        yield Check(about, "ok", f"Starts {info.name} {info.version or '(version unknown)'}.")
        return
    info, models = survey(table)
    more = len(models) - MOST_MODELS_NAMED
    names = ", ".join(models[:MOST_MODELS_NAMED]) + (f" and {more} more" if more > 0 else "")
    engine = " ".join(filter(None, (info.name, info.version)))
    yield Check(about, "ok", f"{engine}, with {names or 'no model'}.")
    # The first may be one that cannot be tested, such as a model for embeddings.
    for model_name in models[:MOST_MODELS_NAMED]:
        try:
            with open_model(name, model_name, {}, home, config, say) as model:
                yield from _model(about, model_name, model)
            return
        except CouldNotFinish:
            raise
        except BenchError as refusal:
            yield Check(about, "note", str(refusal))


def _model(about: str, name: str, model: ModelSubject) -> Iterator[Check]:
    setup, engine = model.describe(), model.engine
    if engine.model.sha256:
        yield Check(about, "ok", f"The weights of {name} are {engine.model.sha256[:12]}.")
    if not engine.known_unloaded:
        yield Check(about, "note", "It tells what runs a model only once that is loaded.")
        return
    if engine.info.version is None:
        yield Check(about, "note", "It does not tell its version. Declare `version` in its table.")
    if engine.model.sha256 is None:
        fix = f'Give the rig `ssh`, or set `path` or `sha256` in [models."{name}"].'
        yield Check(about, "note", f"The weights of {name} cannot be hashed. {fix}")
    if setup.hardware.origin != "measured":
        fix = "Give the engine a `rig` with `ssh` to measure it."
        yield Check(about, "note", f"Its hardware is {setup.hardware.origin}. {fix}")


def _service(about: str, table: ToolServerConfig, home: Home) -> Iterator[Check]:
    """Nothing is asked of it, and no command is started."""
    if table.url is None:
        program = arguments(table.command or "")[0]
        if not (shutil.which(program) or (home.root / program).is_file()):
            raise BenchError(f"There is no program {program}. Correct `command` in bench.toml.")
        yield Check(about, "ok", f"{program} is there.")
        return
    url = urlsplit(full_url(table.url))
    port = url.port or (443 if url.scheme == "https" else 80)
    try:
        socket.create_connection((url.hostname, port), timeout=CONNECT_S).close()
    except OSError as error:
        raise BenchError(f"Nothing answers at {url.hostname}:{port}. Start it.") from error
    yield Check(about, "ok", f"{url.hostname}:{port} is listening.")
