"""From an engine's table to an `Engine`: find out what is listening, and pick its client."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from bench.config import EngineConfig
from bench.engines import dialects, identity, llama_cpp, lm_studio, ollama, ollama_model
from bench.engines.address import base_url
from bench.engines.base import Engine
from bench.engines.compatible import CompatibleEngine, choose_model, listed_models
from bench.engines.dialects import OLLAMA, Dialect, ListedModel
from bench.engines.embedded import Embedded
from bench.engines.fields import dig
from bench.engines.on_demand import LlamaRouter, LlamaSwap
from bench.engines.server import Rejected, Server, WantsKey
from bench.engines.settings import find_setting
from bench.errors import BenchError, CouldNotFinish, suggestion
from bench.records import EngineInfo

# Other spellings of `kind`, without punctuation.
_OTHER_NAMES = {
    "openai": "openai-compatible",
    "llama": "llama.cpp",
    "llamaserver": "llama.cpp",
    "tabby": "tabbyapi",
}


@contextmanager
def open_engine(choice: identity.EngineChoice) -> Iterator[Engine]:
    """Entering checks the model and the settings, and loads nothing."""
    table = choice.table
    if table is None or table.url is None:
        with closing(Embedded(choice)) as embedded:
            yield embedded
        return
    with closing(Server(base_url(table.url), table)) as server:
        dialect, models = _detect(server, table, choice.model)
        with closing(_client(server, choice, dialect, models)) as engine:
            yield engine


def survey(table: EngineConfig) -> tuple[EngineInfo, list[str]]:
    """What answers at a table's `url`, and the names of its models."""
    assert table.url is not None
    with closing(Server(base_url(table.url), table)) as server:
        dialect, models = _detect(server, table)
        if dialect is OLLAMA:
            info = identity.engine_info(OLLAMA.name, ollama.version(server), table)
            return info, ollama.model_names(server)
        info = identity.engine_info(dialect.name, dialect.version(server), table)
        return info, [model["id"] for model in models]


def setting_name(key: str) -> str:
    """Our name for a key of `--set`, in whichever engine's spelling. An unknown key is kept."""
    setting = find_setting(key, (*llama_cpp.SETTINGS, *ollama_model.SETTINGS, *lm_studio.SETTINGS))
    return setting.name if setting else key


def _client(
    server: Server, choice: identity.EngineChoice, dialect: Dialect, models: list[ListedModel]
) -> Engine:
    if dialect is OLLAMA:
        return ollama.Ollama(server, choice)
    listed = choose_model(models, choice.model, server)
    if dialect is dialects.LLAMA_SWAP:
        return LlamaSwap(server, choice, dialect, listed)
    if dialect is dialects.LM_STUDIO:
        return lm_studio.LmStudio(server, choice, dialect, listed)
    if dialect is dialects.LLAMA_CPP and dig(listed, "status", "value"):
        return LlamaRouter(server, choice, dialect, listed)
    return CompatibleEngine(server, choice, dialect, listed)


def _detect(
    server: Server, table: EngineConfig, model: str | None = None
) -> tuple[Dialect, list[ListedModel]]:
    """The kind of server, and its models. One that keeps no list is taken to have `model`."""
    assumed = [{"id": model}] if model else []
    if table.kind:
        dialect = _declared(table.kind)
        if dialect is OLLAMA:
            return OLLAMA, []
        return dialect, listed_models(server) or assumed

    models = listed_models(server)
    # The owner comes first: SGLang, llama-swap and KoboldCpp also answer on Ollama's paths.
    by_owner = dialects.by_owner(models)
    if by_owner:
        return by_owner, models
    imitates_ollama = any(listed.get("owned_by") == "koboldcpp" for listed in models)
    if not imitates_ollama and _answers_with(server, "/api/version", "version"):
        return OLLAMA, []

    keeps_a_list = models or dig(server.probe("/v1/models"), "data") is not None
    if not keeps_a_list:
        if _answers_with(server, "/api/tags", "models"):
            return OLLAMA, []
        _check_that_it_chats(server, model)
        return dialects.GENERIC, assumed
    if _answers_with(server, "/props", "build_info"):
        return dialects.LLAMA_CPP, models
    if _answers_with(server, "/api/v1/models", "models"):
        return dialects.LM_STUDIO, models
    return dialects.GENERIC, models


def _answers_with(server: Server, path: str, key: str) -> bool:
    with suppress(WantsKey):  # A gateway may let a key in on the OpenAI paths alone.
        return bool(dig(server.probe(path), key))
    return False


def _check_that_it_chats(server: Server, model: str | None) -> None:
    hello = {"model": model, "messages": [{"role": "user", "content": "Hi"}], "max_tokens": 1}
    cause = ""
    try:
        if not model:
            server.ask("/v1/models")  # Only for the words of its refusal.
        elif "choices" in str(server.ask("/v1/chat/completions", hello, wait_s=server.load_s)):
            return
    except Rejected as error:
        cause = f" ({error})"
    raise CouldNotFinish(
        f"Something answers at {server.address}, but it lists no models{cause}. Check the address "
        "and the port, or set `kind` in the engine's table in bench.toml."
    )


def _declared(kind: str) -> Dialect:
    typed = _letters(_OTHER_NAMES.get(_letters(kind), kind))
    for dialect in dialects.DIALECTS:
        if _letters(dialect.name) == typed:
            return dialect
    names = [dialect.name for dialect in dialects.DIALECTS]
    raise BenchError(f"bench.toml: there is no engine kind '{kind}'.{suggestion(kind, names)}")


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())
