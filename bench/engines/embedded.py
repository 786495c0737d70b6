"""A llama-server that bench starts for one GGUF file, and stops."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import httpx2

from bench import net
from bench.config import EngineConfig, arguments
from bench.engines import hub, identity, install, llama_cpp
from bench.engines.answer import OUT_OF_MEMORY
from bench.engines.base import DoesNotFit, Loaded
from bench.engines.chat import Chat
from bench.engines.compatible import choose, entries
from bench.engines.controls import Controls, controls_of
from bench.engines.dialects import LLAMA_CPP
from bench.engines.server import Server
from bench.engines.settings import checked
from bench.errors import BenchError, CouldNotFinish
from bench.records import EngineInfo, Exchange, Request, Sampling, new_id
from bench.rigs import Launched, Rig
from bench.rigs.probe.weights import shards

ANSWER_WAIT_S = 60.0
LISTEN_WAIT_S = 180.0
MAX_LOG_BYTES = 4 * 2**20

_ERROR_LINE = re.compile(r"^[0-9.]+ E |[Ee]rror")


def server_command(table: EngineConfig | None, rig: Rig) -> list[str]:
    """The owner's build, else the one on PATH, else the pinned one."""
    if table and table.command:
        program, *rest = arguments(table.command)
        if rig.remote:
            return [program, *rest]
        if (found := shutil.which(Path(program).expanduser())) is None:
            raise BenchError(f"There is no program {program}. Correct `command` in bench.toml.")
        return [str(found), *rest]
    if on_path := shutil.which("llama-server"):
        return [on_path]
    return [str(install.llama_server(rig.say, rig.inventory().gpus))]


def server_info(command: Sequence[str], rig: Rig, table: EngineConfig | None) -> EngineInfo:
    version = llama_cpp.version(_printed([*command, "--version"], rig))
    if version and install.is_rebuilt(command[0]):
        version += "+native"  # It is several times as fast as the package, so it is not the same.
    return identity.engine_info(LLAMA_CPP.name, version, table)


def _printed(argv: Sequence[str], rig: Rig) -> str:
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "output")
        with rig.launch(argv, log) as process:
            deadline = time.monotonic() + ANSWER_WAIT_S
            while process.alive() and time.monotonic() < deadline:
                time.sleep(0.01)
        return _read(log)


def _read(log: Path) -> str:
    """The end of a log. Vocabularies put broken UTF-8 there."""
    if not log.exists():
        return ""
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - MAX_LOG_BYTES, 0))
        return file.read().decode(errors="replace")


def _last_words(log: Path) -> list[str]:
    return [line.strip()[:300] for line in _read(log).splitlines() if line.strip()][-100:]


def _weights(choice: identity.EngineChoice) -> tuple[str, str | None]:
    """The path of the first shard on the rig, and its source where the name tells."""
    name = choice.model
    if name.startswith("hf:"):
        repository, file = hub.split_name(name)
        if choice.rig.remote:
            raise BenchError(
                f"{name} would be downloaded here, and the engine runs on another rig. Run "
                f"`hf download {repository} {file}` there, and give --model the path it prints."
            )
        paths = [hub.download(repository, shard, choice.rig.say) for shard in shards(file)]
        return str(paths[0]), f"https://huggingface.co/{repository}"
    path = name if name.lower().endswith(".gguf") else choice.declared().path
    if path is None:
        raise BenchError(
            f"'{name}' is no file that llama-server can be started with. Give --model a .gguf path "
            "or hf:ORG/REPO/FILE.gguf, or choose a running engine with --engine."
        )
    if choice.rig.remote:
        return shards(path)[0], identity.hub_source(path)
    files = [Path(shard).expanduser().absolute() for shard in shards(path)]
    if missing := next((file for file in files if not file.is_file()), None):
        beside = [file.name for file in missing.parent.glob("*.gguf")]
        raise identity.unknown_model(missing.name, str(missing.parent), beside, "Check the path.")
    return str(files[0]), identity.hub_source(str(files[0]))


class Embedded:
    known_unloaded = True

    def __init__(self, choice: identity.EngineChoice) -> None:
        self._choice = choice
        chosen = checked(
            choice.settings,
            llama_cpp.SETTINGS,
            "llama-server",
            "Any other flag can go in the engine's `command` in bench.toml. ",
        )
        self._path, source = _weights(choice)
        self._known = [{"source": source}, identity.from_gguf(choice.rig, self._path)]
        self._files = choice.rig.hash_weights(self._path)
        if not self._files:
            raise BenchError(f"The rig has no file {self._path}. Give the path that it has there.")
        self.model = identity.identify(choice, choice.model, self._files, *self._known)
        self._alias = self.model.name.replace(",", " ")  # A comma would make it two.
        self._controls = Controls(has_switch=bool(self.model.can_think))

        self._program = server_command(choice.table, choice.rig)
        self.info = server_info(self._program, choice.rig, choice.table)
        self._flags = llama_cpp.flags_for(chosen)
        inherited = [] if choice.rig.remote else llama_cpp.flags_in(os.environ)
        given = llama_cpp.own_arguments(self._program)
        self._settings = llama_cpp.settings_in([*inherited, *given, *self._flags])
        self.process: Launched | None = None
        self._running = ExitStack()
        self._loaded: Loaded | None = None
        self._context = 0
        self._slots = 1
        self._served: dict[str, object] = {}
        self.sets_slots = "slots" not in self._settings

    @property
    def not_applied(self) -> list[str]:
        return self.ignores(Sampling())

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def refresh(self) -> None:
        choice = self._choice
        self._files = choice.rig.hash_weights(self._path)
        self.model = identity.identify(
            choice, choice.model, self._files, *self._known, self._served
        )
        info = server_info(self._program, choice.rig, choice.table)
        if info.version_origin == "measured":
            self.info = info

    def other_clients(self) -> bool | None:
        return self._chat.traffic.other_clients() if self._loaded else None

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        context = min(context_tokens, self.model.context_tokens or context_tokens)
        resized = context != self._context and "context" not in self._settings
        resized = resized or (self.sets_slots and slots != self._slots)
        if self._loaded and not resized and self.process and self.process.alive():
            return replace(self._loaded, seconds=None)
        self.close()
        self._context = context
        self._slots = slots
        try:
            self._loaded = self._start()
        except BaseException:
            self.close()
            raise
        return self._loaded

    def chat(self, request: Request) -> Exchange:
        exchange = self._chat.ask(request)
        if exchange.fault and (cause := _out_of_memory(self._log)):
            self.close()
            return exchange.model_copy(
                update={"outcome": "out_of_memory", "error": cause, "fault": None}
            )
        return exchange

    def close(self) -> None:
        self._loaded = self.process = None
        self._running.close()

    @cached_property
    def _own_flags(self) -> list[str]:
        """What a fair measurement needs, as far as this build offers it."""
        offered = _printed([*self._program, "--help"], self._choice.rig)
        flags = ["--jinja"] if "--no-jinja" not in self._program else []
        # Saving the last prompt to main memory would be timed as part of the next one.
        if "--cache-ram" in offered:
            flags += ["--cache-ram", "0"]
        # Recent builds tell where the layers went only at level 4. In older ones that level
        # logs every token. The pinned build's help still calls it debug, but has --no-ui.
        if "4: trace" in offered or "--no-ui" in offered:
            flags += ["--verbosity", "4"]
        return flags

    def _argv(self) -> list[str]:
        # The slots share the context out between them.
        slots = self._settings.get("slots", str(self._slots))
        context = self._context * (int(slots) if slots.isdecimal() else 1)
        sized = [] if "context" in self._settings else ["--ctx-size", str(context)]
        if self.sets_slots:
            sized += ["--parallel", slots]
        model = ["--model", self._path, "--alias", self._alias]
        address = ["--host", "127.0.0.1", "--port", "{port}"]
        return [*self._program, *self._own_flags, *self._flags, *sized, *model, *address]

    def _start(self) -> Loaded:
        choice, argv = self._choice, self._argv()
        self._log = choice.home.make(choice.home.logs) / f"llama-server-{new_id()}.log"
        started = time.perf_counter()
        process = self._running.enter_context(choice.rig.launch(argv, self._log))
        server = self._running.enter_context(closing(Server(process.url, choice.table)))
        self._wait_until_ready(process, server)
        took = time.perf_counter() - started
        self.process = process

        entry = choose(entries(server), self._alias, server)
        self._chat = Chat(server, LLAMA_CPP, [entry["id"]])
        facts = LLAMA_CPP.facts(server, entry, ())
        self.model = identity.identify(choice, choice.model, self._files, *self._known, facts.model)
        self._controls = controls_of((), facts.template)
        self._served = facts.model
        if self.info.version_origin != "measured":
            self.info = identity.engine_info(
                LLAMA_CPP.name, LLAMA_CPP.version(server), choice.table
            )
        report = llama_cpp.read_log(_read(self._log), self._settings)
        settings: dict[str, str | None] = {
            **llama_cpp.DEFAULTS,
            **self._settings,
            **report.settings,
        }
        return Loaded(
            took,
            facts.context_tokens,
            report.gpu_share,
            report.backend,
            settings,
            report.gpu_names,
            facts.slots,
            settings_complete=True,
        )

    def _wait_until_ready(self, process: Launched, server: Server) -> None:
        # It listens before it reads the model, so only a server that has answered gets long.
        started, wait_s = time.monotonic(), min(LISTEN_WAIT_S, server.load_s)
        with net.client(process.url, timeout=5) as client:
            while process.alive():
                with suppress(httpx2.TransportError):
                    if client.get(f"{process.url}/health").status_code != 503:
                        return
                    wait_s = server.load_s
                if time.monotonic() > started + wait_s:
                    hint = ", and allow TCP forwarding in the rig's sshd" * self._choice.rig.remote
                    raise CouldNotFinish(
                        f"llama-server was not ready after {wait_s:.0f} s. See {self._log}{hint}."
                    )
                time.sleep(0.02)
        self._running.close()  # The log is complete only now.
        if cause := _out_of_memory(self._log):
            raise DoesNotFit(cause)
        lines = _last_words(self._log)
        # The first error is the cause, and those after it are its consequences.
        said = next(filter(_ERROR_LINE.search, lines), "".join(lines[-1:]))
        raise CouldNotFinish(
            f"llama-server stopped while starting: {said}\nIts log is {self._log}."
        )


def _out_of_memory(log: Path) -> str | None:
    # It carries on without pinned memory, and says so in the same words.
    lines = [line for line in _last_words(log) if "pinned" not in line]
    return next((line for line in lines if OUT_OF_MEMORY.search(line)), None)
