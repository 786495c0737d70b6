"""How the OpenAI-compatible engines differ. A new one costs a row of `DIALECTS`."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from bench.engines import llama_cpp
from bench.engines.fields import count, dig, text_at
from bench.engines.identity import thinks
from bench.engines.server import Server
from bench.engines.settings import as_setting, flag_value
from bench.engines.traffic import ReadTraffic, llama_cpp_traffic, sglang_traffic, vllm_traffic
from bench.records import Request

ListedModel = dict[str, Any]  # One model of /v1/models.


@dataclass(frozen=True)
class ServedModel:
    """What a running server reveals about the model that it holds."""

    path: str | None = None
    context_tokens: int | None = None
    model: dict[str, Any] = field(default_factory=dict)  # Fields of `ModelInfo`.
    settings: dict[str, str | None] = field(default_factory=dict)
    template: str | None = None
    answering_model: str | None = None  # The model that answers, whichever is asked for.
    slots: int | None = None


class Tokenizer(NamedTuple):
    """An engine's endpoint that counts the tokens of a text."""

    path: str
    text_field: str
    options: dict[str, Any]


def _no_version(server: Server) -> str | None:
    return None


def _reveals_nothing(server: Server, listed: ListedModel, argv: Sequence[str]) -> ServedModel:
    return ServedModel()


def _no_fields(request: Request) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Dialect:
    name: str
    owner: str | None = None  # Its `owned_by` in /v1/models.
    version: Callable[[Server], str | None] = _no_version
    # Takes the server, the model's entry in its list, and its command line where that is seen.
    inspect: Callable[[Server, ListedModel, Sequence[str]], ServedModel] = _reveals_nothing
    repeat_penalty: str = "repeat_penalty"  # Its name for that field.
    no_top_k: int = 0  # Its value for "no limit".
    not_applied: tuple[str, ...] = ()
    always: dict[str, Any] = field(default_factory=dict)  # Sent with every request.
    # The fields that defeat its cache and have it write up to the limit.
    timed: Callable[[Request], dict[str, Any]] = _no_fields
    tokenizer: Tokenizer | None = None
    reuse_connections: bool = True
    traffic: ReadTraffic | None = None


def _llama_cpp(server: Server, listed: ListedModel, argv: Sequence[str]) -> ServedModel:
    props = server.probe(f"/props?model={quote(listed['id'], safe='')}") or server.probe("/props")
    _, arguments = llama_cpp.split_command(argv)
    template = text_at(props, "chat_template")
    tools = dig(props, "chat_template_caps", "supports_tools")
    return ServedModel(
        path=text_at(props, "model_path"),
        context_tokens=count(dig(props, "default_generation_settings", "n_ctx")) or None,
        model={
            "context_tokens": count(dig(listed, "meta", "n_ctx_train")),
            "parameters": count(dig(listed, "meta", "n_params")),
            "can_think": thinks(template),
            # It can coax calls from a model whose template has none, so "no" is never certain.
            "can_use_tools": True if tools else None,
        },
        settings={
            **llama_cpp.without_folders(llama_cpp.settings_in(arguments)),
            "slots": as_setting(dig(props, "total_slots")),
        },
        template=template,
        slots=count(dig(props, "total_slots")) or None,
    )


def _vllm(server: Server, listed: ListedModel, argv: Sequence[str]) -> ServedModel:
    flags_by_setting = {
        "kv_cache_type": ("--kv-cache-dtype",),
        "batch": ("--max-num-batched-tokens",),
        "tensor_parallel": ("--tensor-parallel-size", "-tp"),
        "dtype": ("--dtype",),
    }
    settings = {name: flag_value(argv, flags) for name, flags in flags_by_setting.items()}
    slots = flag_value(argv, ("--max-num-seqs",)) or ""
    return ServedModel(
        path=text_at(listed, "root"),
        context_tokens=count(listed.get("max_model_len")),
        model={"quantisation": flag_value(argv, ("--quantization", "-q"))},
        settings=_only_known(settings),
        slots=int(slots) if slots.isdecimal() else None,
    )


def _only_known(settings: dict[str, str | None]) -> dict[str, str | None]:
    return {name: value for name, value in settings.items() if value}


def _sglang_info(server: Server) -> Any:
    return server.probe("/server_info") or server.probe("/get_server_info")


def _sglang(server: Server, listed: ListedModel, argv: Sequence[str]) -> ServedModel:
    info = _sglang_info(server)
    keys_by_setting = {
        "kv_cache_type": "kv_cache_dtype",
        "batch": "chunked_prefill_size",
        "tensor_parallel": "tp_size",
        "dtype": "dtype",
        "attention": "attention_backend",
        "speculation": "speculative_algorithm",
    }
    settings = {name: as_setting(dig(info, key)) for name, key in keys_by_setting.items()}
    return ServedModel(
        path=text_at(info, "model_path") or text_at(server.probe("/model_info"), "model_path"),
        context_tokens=count(listed.get("max_model_len")),
        model={"quantisation": text_at(info, "quantization")},
        settings=_only_known(settings),
        slots=count(dig(info, "max_running_requests")) or None,
    )


def _tabby(server: Server, listed: ListedModel, argv: Sequence[str]) -> ServedModel:
    card = server.probe("/v1/model")
    held = dig(card, "parameters")
    template = text_at(held, "prompt_template_content")
    return ServedModel(
        context_tokens=count(dig(held, "max_seq_len")),
        model={"can_think": thinks(template)},
        settings={
            "kv_cache_type": as_setting(dig(held, "cache_mode")),
            "batch": as_setting(dig(held, "chunk_size")),
        },
        template=template,
        answering_model=text_at(card, "id"),
    )


def _salted(request: Request) -> dict[str, Any]:
    """No prompt with another salt shares its cache."""
    return {"cache_salt": secrets.token_hex(16), "ignore_eos": True}


LLAMA_CPP = Dialect(
    "llama.cpp",
    owner="llamacpp",
    version=lambda server: llama_cpp.version(text_at(server.probe("/props"), "build_info")),
    inspect=_llama_cpp,
    timed=lambda request: {"cache_prompt": False, "ignore_eos": True},
    tokenizer=Tokenizer("/tokenize", "content", {}),
    # It sometimes drops the request that follows a stream on the same connection.
    reuse_connections=False,
    traffic=llama_cpp_traffic,
)
OLLAMA = Dialect("ollama")  # Only its name is used, since it has a client of its own.
LM_STUDIO = Dialect("lm-studio", owner="organization_owner", not_applied=("min_p", "think"))
LLAMA_SWAP = Dialect("llama-swap", owner="llama-swap")
# These are sent all the same, but a server that drops them would not say so.
GENERIC = Dialect("openai-compatible", not_applied=("top_k", "min_p", "repeat_penalty", "think"))

DIALECTS = (
    OLLAMA,
    LLAMA_CPP,
    Dialect(
        "vllm",
        owner="vllm",
        version=lambda server: text_at(server.probe("/version"), "version"),
        inspect=_vllm,
        traffic=vllm_traffic,
        repeat_penalty="repetition_penalty",
        no_top_k=-1,
        timed=_salted,
        tokenizer=Tokenizer("/tokenize", "prompt", {"add_special_tokens": False}),
    ),
    Dialect(
        "sglang",
        owner="sglang",
        version=lambda server: text_at(_sglang_info(server), "version"),
        inspect=_sglang,
        traffic=sglang_traffic,
        repeat_penalty="repetition_penalty",
        no_top_k=-1,
        always={"return_spec_tokens_details": True},
        timed=_salted,
        tokenizer=Tokenizer("/v1/tokenize", "prompt", {"add_special_tokens": False}),
    ),
    Dialect(
        "tabbyapi",
        owner="tabbyAPI",
        inspect=_tabby,
        repeat_penalty="repetition_penalty",
        timed=lambda request: {"min_tokens": request.sampling.max_tokens},
        tokenizer=Tokenizer("/v1/token/encode", "text", {"add_bos_token": False}),
    ),
    LM_STUDIO,
    LLAMA_SWAP,
    GENERIC,
)


def by_owner(models: Sequence[ListedModel]) -> Dialect | None:
    owners = {text_at(listed, "owned_by") for listed in models}
    for dialect in DIALECTS:
        if dialect.owner and dialect.owner in owners:
            return dialect
    return None
