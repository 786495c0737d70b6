"""From an engine's table to an `Engine`: find out what is listening, and pick its client."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from bench.config import EngineConfig
from bench.engines import dialects, identity, llama_cpp, ollama
from bench.engines.address import base_url
from bench.engines.base import Engine
from bench.engines.compatible import Outside, choose, entries
from bench.engines.dialects import Dialect, Entry
from bench.engines.embedded import Embedded
from bench.engines.fields import dig
from bench.engines.on_demand import LM_STUDIO_SETTINGS, LmStudio, Routed, Swapped
from bench.engines.server import Rejected, Server, WantsKey
from bench.engines.settings import find_setting
from bench.errors import BenchError, CouldNotFinish, suggestion
from bench.records import EngineInfo

_OTHER_NAMES = {"openai": "openai-compatible", "llamaserver": "llama.cpp", "tabby": "tabbyapi"}


@contextmanager
def open_engine(choice: identity.EngineChoice) -> Iterator[Engine]:
    """Entering checks the model and the settings, and loads nothing."""
    table = choice.table
    if table is None or table.url is None:
        with closing(Embedded(choice)) as embedded:
            yield embedded
        return
    with closing(Server(base_url(table.url), table)) as server:
        dialect, listed = _detect(server, table, choice.model)
        with closing(_client(server, choice, dialect, listed)) as engine:
            yield engine


def survey(table: EngineConfig) -> tuple[EngineInfo, list[str]]:
    """What answers at a table's `url`, and the names of its models."""
    assert table.url is not None
    with closing(Server(base_url(table.url), table)) as server:
        dialect, listed = _detect(server, table)
        if dialect is None:
            info = identity.engine_info("ollama", ollama.version(server), table)
            return info, ollama.model_names(server)
        info = identity.engine_info(dialect.name, dialect.version(server), table)
        return info, [entry["id"] for entry in listed]


def setting_name(key: str) -> str:
    """Our name for a key of `--set`, in whichever engine's spelling. An unknown key is kept."""
    setting = find_setting(key, (*llama_cpp.SETTINGS, *ollama.SETTINGS, *LM_STUDIO_SETTINGS))
    return setting.name if setting else key


def _client(
    server: Server, choice: identity.EngineChoice, dialect: Dialect | None, listed: list[Entry]
) -> Engine:
    if dialect is None:
        return ollama.Ollama(server, choice)
    entry = choose(listed, choice.model, server)
    kind = Outside
    if dialect is dialects.LLAMA_SWAP:
        kind = Swapped
    elif dialect is dialects.LM_STUDIO:
        kind = LmStudio
    elif dialect is dialects.LLAMA_CPP and dig(entry, "status", "value"):
        kind = Routed
    return kind(server, choice, dialect, entry)


def _detect(
    server: Server, table: EngineConfig, model: str | None = None
) -> tuple[Dialect | None, list[Entry]]:
    """No dialect means Ollama. A server that keeps no list is taken to have `model`."""
    unlisted = [{"id": model}] if model else []
    if table.kind:
        declared = _declared(table.kind)
        return declared, (entries(server) or unlisted) if declared else []

    def has(path: str, key: str) -> bool:
        with suppress(WantsKey):  # A gateway may let a key in on the OpenAI paths alone.
            return bool(dig(server.probe(path), key))
        return False

    listed = entries(server)
    # The owner comes first: SGLang, llama-swap and KoboldCpp also answer on Ollama's paths.
    if dialect := dialects.by_owner(listed):
        return dialect, listed
    imitates = any(entry.get("owned_by") == "koboldcpp" for entry in listed)
    if not imitates and has("/api/version", "version"):
        return None, []
    if not listed and dig(server.probe("/v1/models"), "data") is None:
        if has("/api/tags", "models"):
            return None, []
        _check_that_it_chats(server, model)
        return dialects.GENERIC, unlisted
    if has("/props", "build_info"):
        return dialects.LLAMA_CPP, listed
    return dialects.LM_STUDIO if has("/api/v1/models", "models") else dialects.GENERIC, listed


def _check_that_it_chats(server: Server, model: str | None) -> None:
    hello = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    cause = ""
    try:
        if not model:
            server.ask("/v1/models")
        elif "choices" in str(server.ask("/v1/chat/completions", hello, wait_s=server.load_s)):
            return
    except Rejected as error:
        cause = f" ({error})"
    raise CouldNotFinish(
        f"Something answers at {server.address}, but it lists no models{cause}. Check the address "
        "and the port, or set `kind` in the engine's table in bench.toml."
    )


def _declared(kind: str) -> Dialect | None:
    def letters(name: str) -> str:
        return re.sub("[^a-z]", "", name.lower())

    kinds: dict[str, Dialect | None] = {"ollama": None} | {d.name: d for d in dialects.DIALECTS}
    typed = letters(_OTHER_NAMES.get(letters(kind), kind))
    for name, dialect in kinds.items():
        if letters(name) == typed:
            return dialect
    raise BenchError(f"bench.toml: there is no engine kind '{kind}'.{suggestion(kind, kinds)}")
