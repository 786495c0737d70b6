"""A llama-server that bench starts for one GGUF file, and stops."""

import time
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import Any

import httpx2

from bench import net
from bench.engines import identity, llama_cpp, llama_log
from bench.engines.base import DoesNotFit, Loaded
from bench.engines.chat import Chat
from bench.engines.compatible import choose_model, listed_models
from bench.engines.controls import Controls, controls_of
from bench.engines.dialects import LLAMA_CPP
from bench.engines.llama_build import LlamaBuild, server_command
from bench.engines.programs import end_of_log
from bench.engines.server import Server
from bench.engines.settings import checked
from bench.engines.weights import find_weights
from bench.errors import BenchError, CouldNotFinish
from bench.records import Exchange, ModelFile, Request, Sampling, new_id
from bench.rigs import Launched

LISTEN_WAIT_S = 180.0

_OTHER_FLAGS = "Any other flag can go in the engine's `command` in bench.toml. "
_DRAFT_UNUSED = "no implementations specified for speculative decoding"


class Embedded:
    known_unloaded = True

    def __init__(self, choice: identity.EngineChoice) -> None:
        self.choice = choice
        self._chosen = checked(choice.settings, llama_cpp.SETTINGS, "llama-server", _OTHER_FLAGS)
        self.weights = find_weights(choice.model, choice.rig, choice.declared().path)
        self._told_by_server: dict[str, Any] = {}  # Fields of `ModelInfo`.
        self._files: list[ModelFile] = []
        self._read_weights()
        self._alias = self.model.name.replace(",", " ")  # A comma would make it two.
        self._controls = Controls(has_switch=bool(self.model.can_think))

        self.build = LlamaBuild(server_command(choice.table, choice.rig), choice.rig, choice.table)
        self.info = self.build.info
        self.settings = self.build.own_settings() | self._chosen  # All that the owner has set.
        self.sets_slots = "slots" not in self.settings

        self.process: Launched | None = None
        self._running = ExitStack()
        self._loaded: Loaded | None = None
        self._sizes: list[str] = []  # The flags for its context and slots.
        self._draft_flags: list[str] = []

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def refresh(self) -> None:
        self._read_weights()
        build = LlamaBuild(self.build.command, self.choice.rig, self.choice.table)
        if build.info != self.build.info:
            self.build = build
            self.info = build.info
        self.settings = build.own_settings() | self._chosen

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        sizes = self._size_flags(context_tokens, slots)
        if self._loaded and sizes == self._sizes and self.process and self.process.alive():
            return replace(self._loaded, seconds=None)
        self.close()
        self._sizes = sizes
        try:
            self._loaded = self._start()
        except BaseException:
            self.close()
            raise
        if self._draft_is_unused():
            # Newer builds load an ordinary draft model, but use it only when told to.
            self._draft_flags = ["--spec-type", "draft-simple"]
            self.close()
            return self.load(context_tokens, slots)
        return self._loaded

    def chat(self, request: Request) -> Exchange:
        if request.timed:
            self._refuse_to_time_a_plain_build()
        exchange = self._chat.ask(request)
        if exchange.fault is None:
            return exchange
        cause = llama_log.out_of_memory(end_of_log(self._log))
        if cause is None:
            return exchange
        self._loaded = None  # So the next load starts the server again.
        failure = {"outcome": "out_of_memory", "error": cause, "fault": None}
        return exchange.model_copy(update=failure)

    def other_clients(self) -> bool | None:
        if self._loaded is None:
            return None
        return self._chat.traffic.other_clients()

    def close(self) -> None:
        self._loaded = None
        self.process = None
        self._running.close()

    def _read_weights(self) -> None:
        rig = self.choice.rig
        path = self.weights.path
        files = rig.hash_weights(path)
        if not files:
            raise BenchError(f"The rig has no file {path}. Give the path that it has there.")
        if files != self._files:
            self._files = files
            self._told_by_file = identity.from_gguf(rig, path)
        self._identify()

    def _identify(self) -> None:
        known = [{"source": self.weights.source}, self._told_by_file, self._told_by_server]
        self.model = identity.identify(self.choice, self.weights.name, self._files, *known)

    def _size_flags(self, context_tokens: int, slots: int) -> list[str]:
        """The context and the slots, unless the owner has fixed them."""
        flags = []
        if self.sets_slots:
            flags += ["--parallel", str(slots)]
        else:
            slots = int(self.settings["slots"])
        if "context" not in self.settings:
            context = min(context_tokens, self.model.context_tokens or context_tokens)
            flags += ["--ctx-size", str(context * slots)]  # The slots share it out between them.
        return flags

    def _argv(self) -> list[str]:
        build = self.build
        argv = [*build.command, *build.logging_flags()]
        if "--no-jinja" not in build.command:
            argv.append("--jinja")
        # Saving the last prompt to main memory would be timed as part of the next one.
        if "--cache-ram" in build.help:
            argv += ["--cache-ram", "0"]
        argv += [*build.flags_for(self._chosen), *self._draft_flags, *self._sizes]
        argv += ["--model", self.weights.path, "--alias", self._alias]
        return [*argv, "--host", "127.0.0.1", "--port", "{port}"]

    def _start(self) -> Loaded:
        choice = self.choice
        argv = self._argv()
        self._log = choice.home.make(choice.home.logs) / f"llama-server-{new_id()}.log"
        started = time.perf_counter()
        process = self._running.enter_context(choice.rig.launch(argv, self._log))
        server = self._running.enter_context(closing(Server(process.url, choice.table)))
        self._wait_until_ready(process, server)
        took = time.perf_counter() - started
        self.process = process

        listed = choose_model(listed_models(server), self._alias, server)
        self._chat = Chat(server, LLAMA_CPP, [listed["id"]])
        served = LLAMA_CPP.inspect(server, listed, ())
        self._told_by_server = served.model
        self._identify()
        self._controls = controls_of((), served.template)

        log = end_of_log(self._log)
        if self.info.version_origin != "measured":
            version = LLAMA_CPP.version(server)
            self.info = identity.engine_info(LLAMA_CPP.name, version, choice.table)
        self.info = self.info.model_copy(update=self.build.cpu_facts(log))
        weights_bytes = sum(file.size_bytes or 0 for file in self._files)
        report = llama_log.read_log(log, self.settings, weights_bytes)
        settings = self.build.defaults()
        settings.update(llama_cpp.without_folders(self.settings))
        settings.update(report.settings)
        return Loaded(
            seconds=took,
            context_tokens=served.context_tokens,
            gpu_share=report.gpu_share,
            backend=report.backend,
            settings=settings,
            gpu_names=report.gpu_names,
            slots=served.slots,
            settings_complete=True,
        )

    def _draft_is_unused(self) -> bool:
        if self._draft_flags or "speculation" in self.settings:
            return False
        return "draft_model" in self.settings and _DRAFT_UNUSED in end_of_log(self._log)

    def _refuse_to_time_a_plain_build(self) -> None:
        uses_the_cpu = self._loaded is not None and self._loaded.gpu_share != 1
        if uses_the_cpu and self.info.plain_build and not self.build.named_by_owner:
            raise BenchError(
                f"{self.build.command[0]} was built without this processor's vector instructions, "
                "so work on the CPU is several times slower than it should be, and is not timed. "
                "Put a release from github.com/ggml-org/llama.cpp first on PATH. To time this "
                "build all the same, give it as an engine's `command` in bench.toml."
            )

    def _wait_until_ready(self, process: Launched, server: Server) -> None:
        # It listens before it reads the model, so only a server that has answered gets long.
        started = time.monotonic()
        wait_s = min(LISTEN_WAIT_S, server.load_s)
        with net.client(process.url, timeout=5) as client:
            while process.alive():
                with suppress(httpx2.TransportError):
                    if client.get(f"{process.url}/health").status_code != 503:
                        return
                    wait_s = server.load_s
                if time.monotonic() > started + wait_s:
                    message = f"llama-server was not ready after {wait_s:.0f} s. See {self._log}"
                    if self.choice.rig.remote:
                        message += ", and allow TCP forwarding in the rig's sshd"
                    raise CouldNotFinish(f"{message}.")
                time.sleep(0.02)
        self._running.close()  # The log is complete only now.
        log = end_of_log(self._log)
        cause = llama_log.out_of_memory(log)
        if cause:
            raise DoesNotFit(cause)
        raise CouldNotFinish(
            f"llama-server stopped while starting: {llama_log.cause_of_stop(log)}\n"
            f"Its log is {self._log}."
        )
