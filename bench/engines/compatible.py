"""One model on an OpenAI-compatible server that somebody else started, and that stays as it is."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PureWindowsPath

from bench.engines import identity
from bench.engines.base import Loaded
from bench.engines.chat import Chat
from bench.engines.controls import controls_of
from bench.engines.dialects import Dialect, Entry, Facts
from bench.engines.fields import objects_at, text_at
from bench.engines.server import Server
from bench.engines.settings import ALWAYS_LISTED, checked
from bench.errors import BenchError
from bench.records import Exchange, ModelFile, Request, Sampling
from bench.rigs.probe.weights import shards


def entries(server: Server, path: str = "/v1/models") -> list[Entry]:
    return [entry for entry in objects_at(server.probe(path), "data") if text_at(entry, "id")]


def choose(listed: Sequence[Entry], name: str, server: Server) -> Entry:
    """By its exact name, else by the one name that differs only in folders or case."""
    for same in (str, lambda text: identity.public_name(text).casefold()):
        found = [entry for entry in listed if same(name) in map(same, names_of(entry))]
        if len(found) == 1 or (found and same is str):
            return found[0]
    known = [entry["id"] for entry in listed]
    raise identity.unknown_model(name, server.address, known, "Name one of them with --model.")


def names_of(entry: Entry) -> list[str]:
    aliases = entry.get("aliases")
    more = [name for name in aliases if isinstance(name, str)] if isinstance(aliases, list) else []
    return [entry["id"], *more]


class Outside:
    """The servers in `on_demand.py` extend it with loading and unloading."""

    known_unloaded = True
    sets_slots = False

    def __init__(
        self, server: Server, choice: identity.EngineChoice, dialect: Dialect, entry: Entry
    ):
        self._server, self._choice, self._dialect, self._entry = server, choice, dialect, entry
        self._name: str = entry["id"]
        self.process = choice.rig.find_server(server.url)
        self._chat = Chat(server, dialect, names_of(entry))
        self._open()

    def _open(self) -> None:
        self._refuse_settings()
        argv = self.process.argv if self.process else ()
        facts = self._dialect.facts(self._server, self._entry, argv)
        identity.check_answered_by(facts.serving, [self._name], self._server.address)
        self._learn(self._dialect, self._dialect.version(self._server), facts)

    def _refuse_settings(self) -> None:
        advice = "Its settings are fixed by whoever started it. "
        checked(self._choice.settings, (), f"the server at {self._server.address}", advice)

    def _learn(self, dialect: Dialect, version: str | None, facts: Facts) -> None:
        self._facts = facts
        self.info = identity.engine_info(dialect.name, version, self._choice.table)
        self._controls = controls_of(dialect.not_applied, facts.template)
        path = self._on_the_rig(facts.path)
        files: list[ModelFile] = self._choice.rig.hash_weights(path) if path else []
        known = [{"source": identity.hub_source(facts.path)}, facts.model]
        if path and files and path.lower().endswith(".gguf"):
            # The engine has loaded it, so a header that we cannot read is only less to tell.
            with suppress(BenchError):
                known.append(identity.from_gguf(self._choice.rig, path))
        if not files and facts.path and facts.path.lower().endswith(".gguf"):
            files = [ModelFile(name=name) for name in shards(identity.file_name(facts.path))]
        self.model = identity.identify(self._choice, self._name, files, *known)

    def _on_the_rig(self, path: str | None) -> str | None:
        """A file of that name on this machine is the engine's only if the engine runs here."""
        if path is None or not (self.process or self._choice.rig.remote):
            return None
        if path.startswith("/") or PureWindowsPath(path).is_absolute():
            return path
        return posixpath.join(self.process.cwd, path) if self.process and self.process.cwd else None

    @property
    def not_applied(self) -> list[str]:
        return self.ignores(Sampling())

    def ignores(self, sampling: Sampling) -> list[str]:
        return self._controls.ignores(sampling)

    def refresh(self) -> None:
        listed = entries(self._server)
        if listed:
            self._entry = choose(listed, self._name, self._server)
        self.process = self._choice.rig.find_server(self._server.url)
        self._open()

    def other_clients(self) -> bool | None:
        return self._chat.traffic.other_clients()

    def load(self, context_tokens: int, slots: int = 1) -> Loaded:
        return self._loaded(None)

    def _loaded(self, seconds: float | None, backend: str | None = None) -> Loaded:
        settings = ALWAYS_LISTED | self._facts.settings
        return Loaded(
            seconds, self._facts.context_tokens, None, backend, settings, slots=self._facts.slots
        )

    def chat(self, request: Request) -> Exchange:
        return self._chat.ask(request)

    def close(self) -> None:
        """Unloading would leave the owner's server with nothing to answer with."""
        self._server.cut_streams()
