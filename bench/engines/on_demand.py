"""Servers that load models on request: llama-swap, and llama-server as a router.

Little can be known of a model before they load it, so `info` and `model` grow at the first load.
"""

import shlex
import time
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from urllib.parse import quote

from bench.engines import dialects
from bench.engines.base import Loaded
from bench.engines.chat import Chat
from bench.engines.compatible import CompatibleEngine, listed_models, names_of
from bench.engines.dialects import ListedModel, ServedModel
from bench.engines.fields import dig, objects_at, text_at
from bench.engines.server import Rejected, Server
from bench.engines.settings import flag_value
from bench.errors import BenchError, CouldNotFinish


def on_another_machine(name: str, through: str) -> BenchError:
    """Its figures would otherwise be published with this machine's hardware."""
    return BenchError(
        f"'{name}' runs on another machine, through {through}. Give --engine the address of the "
        "server on that machine."
    )


class OnDemandEngine(CompatibleEngine, ABC):
    known_unloaded = False
    _we_loaded_it = False

    @abstractmethod
    def _unload(self) -> None:
        """Ask the server to unload the model."""

    @abstractmethod
    def _start(self) -> None:
        """Ask the server to load the model, and wait until it has."""

    @abstractmethod
    def _inspect(self) -> None:
        """Learn what the server reveals once the model is loaded."""

    def refresh(self) -> None:
        if self._we_loaded_it:
            self._inspect()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        seconds = None if self._we_loaded_it else self._reload()
        return self._loaded(seconds)

    def close(self) -> None:
        super().close()
        if self._we_loaded_it:
            self._we_loaded_it = False
            with suppress(BenchError):
                self._unload()

    def _reload(self) -> float:
        """Load the model from cold, and give the seconds that it took."""
        self._we_loaded_it = False
        self._unload()
        started = time.perf_counter()
        try:
            self._start()
        except Rejected as error:
            raise CouldNotFinish(
                f"'{self._name}' did not load: {error}. The server's own log has the cause."
            ) from error
        took = time.perf_counter() - started
        self._we_loaded_it = True
        self._inspect()
        return took


class LlamaSwap(OnDemandEngine):
    """The engine on record is the one behind the proxy."""

    def _open(self) -> None:
        self._refuse_settings()
        if text_at(self._listed, "meta", "llamaswap", "type") == "peer":
            raise on_another_machine(self._name, "a peer of llama-swap")
        self._prefix = f"/upstream/{quote(self._name)}"
        self._learn(self._dialect, None, ServedModel())

    def _unload(self) -> None:
        self._server.probe(f"/api/models/unload/{quote(self._name)}", {})

    def _start(self) -> None:
        # Loading first also keeps the proxy's progress messages out of the model's thinking.
        self._server.ask(f"{self._prefix}/v1/models", wait_s=self._server.load_s)

    def _inspect(self) -> None:
        self.process = self._choice.rig.find_server(self._server.url)  # It has a child only now.
        with closing(Server(self._server.url + self._prefix, self._choice.table)) as upstream:
            models = listed_models(upstream)
            dialect = dialects.by_owner(models) or dialects.GENERIC
            listed = self._ours_among(models)
            served = dialect.inspect(upstream, listed, self._upstream_command())
            self._learn(dialect, dialect.version(upstream), served)
        self._chat = Chat(self._server, dialect, [self._name, *names_of(listed)], self._prefix)

    def _ours_among(self, models: list[ListedModel]) -> ListedModel:
        """The engine behind the proxy may have its own name for the model."""
        for model in models:
            if self._name in names_of(model):
                return model
        return models[0] if len(models) == 1 else self._listed

    def _upstream_command(self) -> list[str]:
        for running in objects_at(self._server.probe("/running"), "running"):
            if running.get("model") == self._name:
                command = text_at(running, "cmd") or ""
                with suppress(ValueError):
                    return shlex.split(command.replace("\\\n", " "), comments=True)
        return []


class LlamaRouter(OnDemandEngine):
    """llama-server without a model of its own, which starts a server for each one."""

    def _open(self) -> None:
        self._refuse_settings()
        path = flag_value(self._arguments(), ("--model", "-m"))
        self._learn(self._dialect, self._dialect.version(self._server), ServedModel(path=path))

    def _unload(self) -> None:
        self._server.probe("/models/unload", {"model": self._name})
        self._wait_while("loaded", "sleeping", "loading")

    def _start(self) -> None:
        self._server.ask("/models/load", {"model": self._name})
        if self._wait_while("loading") != "loaded":
            raise Rejected("the router's server for it stopped")

    def _inspect(self) -> None:
        served = self._dialect.inspect(self._server, self._listed, self._arguments())
        self._learn(self._dialect, self._dialect.version(self._server), served)

    def _wait_while(self, *states: str) -> str | None:
        """Wait for the model to leave these states, and give the one that it is in then."""
        deadline = time.monotonic() + self._server.load_s
        while time.monotonic() < deadline:
            for model in listed_models(self._server):
                if model["id"] == self._name:
                    self._listed = model
            state = text_at(self._listed, "status", "value")
            if state not in states:
                return state
            time.sleep(0.02)
        raise CouldNotFinish(f"'{self._name}' stays {states[0]} at {self._server.address}.")

    def _arguments(self) -> list[str]:
        return [str(word) for word in dig(self._listed, "status", "args") or ()]
