"""Which engine a command means, and its address as people type it."""

import ipaddress
import os
import re
from contextlib import suppress
from pathlib import Path

from bench import net
from bench.config import Config, EngineConfig
from bench.engines import hub
from bench.errors import BenchError, suggestion

OLLAMA_PORT = 11434

_API_PATH = re.compile(r"(/v1(/chat/completions|/models)?|/api(/chat|/generate|/tags)?)?/*$")


def base_url(address: str) -> str:
    """An engine's address without its API's own path, such as /v1."""
    typed = address.strip().strip("\"'")
    if "://" not in typed:
        host, slash, path = typed.partition("/")
        typed = _with_port(host) + slash + path
    scheme, _, rest = net.full_url(typed).partition("://")
    without_query = re.split("[?#]", rest)[0]
    host, slash, path = without_query.partition("/")
    return f"{scheme}://{host}{_API_PATH.sub('', slash + path, count=1)}"


def engine_table(engine: str | None, model: str, config: Config) -> EngineConfig | None:
    """The engine that `--engine` and `--model` mean. None means our own llama-server."""
    if engine is not None:
        return _named(engine, config)
    engines = config.engines
    if _names_a_file(model, config):
        builds = [name for name in engines if engines[name].command]
        if len(builds) > 1:
            raise BenchError(f"Choose the build with --engine: {', '.join(builds)}.")
        if builds:
            return engines[builds[0]]
        # A running llama-server names its model after the file, which need not be on this machine.
        if len(engines) != 1 or hub.is_hub_name(model) or Path(model).expanduser().exists():
            return None
    if len(engines) == 1:
        return next(iter(engines.values()))
    return _table_at(_ollama_address(), config)


def _with_port(host: str) -> str:
    """A bare host is taken for Ollama's, as Ollama itself takes it."""
    with suppress(ValueError):
        host = f"[{ipaddress.IPv6Address(host)}]"
    has_port = re.search(r":[^\]@]*$", host)
    if host and not has_port:
        return f"{host}:{OLLAMA_PORT}"
    return host


def _named(engine: str, config: Config) -> EngineConfig | None:
    if engine in config.engines:
        return config.engines[engine]
    if engine.lower() in ("llama.cpp", "llama-server", "llama"):
        return None
    if engine.lower() == "ollama":
        return _table_at(_ollama_address(), config)
    if engine == "localhost" or re.search("[.:]", engine):
        return _table_at(engine, config)
    raise BenchError(
        f"bench.toml has no engine '{engine}'.{suggestion(engine, config.engines)} "
        "Name one that it has, or give an address such as http://HOST:PORT."
    )


def _names_a_file(model: str, config: Config) -> bool:
    if hub.is_hub_name(model):
        return True
    if hub.is_repository_and_quantisation(model):
        # Ollama's own names, and those of a running llama-server, have this form too.
        has_servers = any(table.url for table in config.engines.values())
        return "gguf" in model.lower() and not has_servers
    return model.lower().endswith(".gguf") and not model.startswith("hf.co/")  # That is Ollama's.


def _ollama_address() -> str:
    return os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"


def _table_at(address: str, config: Config) -> EngineConfig:
    """An address that bench.toml knows keeps its rig and its key."""
    url = base_url(address)
    for table in config.engines.values():
        if table.url and base_url(table.url) == url:
            return table
    return EngineConfig(url=url)
