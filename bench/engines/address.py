"""Which engine a command means, and its address as people type it."""

import ipaddress
import os
import re
from contextlib import suppress
from pathlib import Path

from bench import net
from bench.config import Config, EngineConfig
from bench.errors import BenchError, suggestion

OLLAMA_PORT = 11434

_API_PATH = re.compile(r"(/v1(/chat/completions|/models)?|/api(/chat|/generate|/tags)?)?/*$")


def base_url(address: str) -> str:
    """Without the API's own path. A bare host is taken for Ollama's, as Ollama takes it."""
    typed = address.strip().strip("\"'")
    if "://" not in typed:
        host, slash, path = typed.partition("/")
        with suppress(ValueError):
            host = f"[{ipaddress.IPv6Address(host)}]"
        if host and not re.search(r":[^\]@]*$", host):
            host = f"{host}:{OLLAMA_PORT}"
        typed = host + slash + path
    scheme, _, rest = net.full_url(typed).partition("://")
    host, slash, path = re.split("[?#]", rest)[0].partition("/")
    return f"{scheme}://{host}{_API_PATH.sub('', slash + path, count=1)}"


def is_file_model(model: str) -> bool:
    return model.startswith("hf:") or (
        model.lower().endswith(".gguf") and not model.startswith("hf.co/")
    )


def engine_table(engine: str | None, model: str, config: Config) -> EngineConfig | None:
    """The engine that `--engine` and `--model` mean. None means our own llama-server."""
    engines = config.engines
    if engine is not None:
        if engine in engines:
            return engines[engine]
        if engine.lower() in ("llama.cpp", "llama-server"):
            return None
        if engine.lower() == "ollama":
            return _at(_ollama_address(), config)
        if engine == "localhost" or re.search("[.:]", engine):
            return _at(engine, config)
        raise BenchError(
            f"bench.toml has no engine '{engine}'.{suggestion(engine, engines)} "
            "Name one that it has, or give an address such as http://HOST:PORT."
        )
    if is_file_model(model):
        builds = [name for name in engines if engines[name].command]
        if len(builds) > 1:
            raise BenchError(f"Choose the build with --engine: {', '.join(builds)}.")
        if builds:
            return engines[builds[0]]
        # A running llama-server names its model after the file, which need not be on this machine.
        if len(engines) != 1 or model.startswith("hf:") or Path(model).expanduser().exists():
            return None
    if len(engines) == 1:
        return next(iter(engines.values()))
    return _at(_ollama_address(), config)


def _ollama_address() -> str:
    return os.environ.get("OLLAMA_HOST", "").strip() or "127.0.0.1"


def _at(address: str, config: Config) -> EngineConfig:
    """An address that bench.toml knows keeps its rig and its key."""
    url = base_url(address)
    for table in config.engines.values():
        if table.url and base_url(table.url) == url:
            return table
    return EngineConfig(url=url)
