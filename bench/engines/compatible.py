"""One model on an OpenAI-compatible server that somebody else started, and that stays as it is."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath

from bench.engines import identity, llama_cpp
from bench.engines.base import Loaded
from bench.engines.chat import Chat
from bench.engines.controls import controls_of
from bench.engines.dialects import LLAMA_CPP, Dialect, ListedModel, ServedModel
from bench.engines.fields import objects_at, text_at
from bench.engines.programs import environment_of
from bench.engines.server import Server
from bench.engines.settings import ALWAYS_LISTED, checked
from bench.errors import BenchError
from bench.records import Exchange, ModelFile, Request, Sampling
from bench.rigs.probe.weights import shards


def listed_models(server: Server) -> list[ListedModel]:
    models = objects_at(server.probe("/v1/models"), "data")
    return [model for model in models if text_at(model, "id")]


def choose_model(models: Sequence[ListedModel], name: str, server: Server) -> ListedModel:
    """By its exact name, else by the one name that differs only in folders or case."""
    alike = []
    for model in models:
        if name in names_of(model):
            return model
        if any(identity.same_name(name, other) for other in names_of(model)):
            alike.append(model)
    if len(alike) == 1:
        return alike[0]
    known = [model["id"] for model in models]
    raise identity.unknown_model(name, server.address, known, "Name one of them with --model.")


def names_of(model: ListedModel) -> list[str]:
    aliases = model.get("aliases")
    if not isinstance(aliases, list):
        aliases = []
    return [model["id"], *(alias for alias in aliases if isinstance(alias, str))]


class CompatibleEngine:
    """The servers in `on_demand.py` and `lm_studio.py` extend it with loading and unloading."""

    known_unloaded = True
    sets_slots = False

    def __init__(
        self, server: Server, choice: identity.EngineChoice, dialect: Dialect, listed: ListedModel
    ) -> None:
        self._server = server
        self._choice = choice
        self._dialect = dialect
        self._listed = listed
        self._name: str = listed["id"]
        self.process = choice.rig.find_server(server.url)
        self._chat = Chat(server, dialect, names_of(listed))
        self._open()

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def refresh(self) -> None:
        models = listed_models(self._server)
        if models:
            self._listed = choose_model(models, self._name, self._server)
        self.process = self._choice.rig.find_server(self._server.url)
        self._open()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        return self._loaded(seconds=None)

    def chat(self, request: Request) -> Exchange:
        return self._chat.ask(request)

    def other_clients(self) -> bool | None:
        return self._chat.traffic.other_clients()

    def close(self) -> None:
        """The model stays loaded, or the owner's server would have nothing to answer with."""
        self._server.cut_streams()

    def _open(self) -> None:
        """Learn what can be known without loading the model."""
        self._refuse_settings()
        served = self._dialect.inspect(self._server, self._listed, self._command_line())
        identity.check_answered_by(served.answering_model, [self._name], self._server.address)
        self._learn(self._dialect, self._dialect.version(self._server), served)

    def _command_line(self) -> Sequence[str]:
        """For llama-server, with the flags that its environment variables stand for."""
        if self.process is None:
            return ()
        if self._dialect is not LLAMA_CPP:
            return self.process.argv
        program, arguments = llama_cpp.split_command(self.process.argv)
        environment = environment_of(self.process.pid, self._choice.rig)
        return [*program, *llama_cpp.flags_in_environment(environment), *arguments]

    def _refuse_settings(self) -> None:
        advice = "Its settings are fixed by whoever started it. "
        checked(self._choice.settings, (), f"the server at {self._server.address}", advice)

    def _learn(self, dialect: Dialect, version: str | None, served: ServedModel) -> None:
        """Set `info` and `model` from what the server has revealed."""
        rig = self._choice.rig
        self._served = served
        self._controls = controls_of(dialect.not_applied, served.template)
        self.info = identity.engine_info(dialect.name, version, self._choice.table)

        known = [{"source": identity.hub_source(served.path)}, served.model]
        path = self._path_on_the_rig(served.path)
        files = rig.hash_weights(path) if path else []
        if served.path and served.path.lower().endswith(".gguf"):
            if path and files:
                # The engine has loaded it, so a header that we cannot read is only less to tell.
                with suppress(BenchError):
                    known.append(identity.from_gguf(rig, path))
            else:
                files = [ModelFile(name=name) for name in shards(identity.file_name(served.path))]
        self.model = identity.identify(self._choice, self._name, files, *known)

    def _path_on_the_rig(self, path: str | None) -> str | None:
        """A file of that name on this machine is the engine's only if the engine runs here."""
        if path is None or not (self.process or self._choice.rig.remote):
            return None
        if path.startswith("/") or PureWindowsPath(path).is_absolute():
            return path
        if self.process and self.process.cwd:
            return posixpath.join(self.process.cwd, path)
        return None

    def _loaded(self, seconds: float | None) -> Loaded:
        return Loaded(
            seconds=seconds,
            context_tokens=self._served.context_tokens,
            gpu_share=None,
            settings=ALWAYS_LISTED | self._served.settings,
            slots=self._served.slots,
        )
