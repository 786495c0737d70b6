"""How the OpenAI-compatible engines differ. A new one costs a row of `DIALECTS`."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from bench.engines import llama_cpp
from bench.engines.fields import count, dig, text_at
from bench.engines.identity import thinks
from bench.engines.server import Server
from bench.engines.settings import flag_value, shown
from bench.engines.traffic import ReadTraffic, llama_cpp_traffic, sglang_traffic, vllm_traffic
from bench.records import Request

Entry = dict[str, Any]  # One model of /v1/models.


@dataclass(frozen=True)
class Facts:
    """What a running server reveals about the model that it holds."""

    path: str | None = None
    context_tokens: int | None = None
    model: dict[str, Any] = field(default_factory=dict)  # Fields of `ModelInfo`.
    settings: dict[str, str | None] = field(default_factory=dict)
    template: str | None = None
    serving: str | None = None  # The model that answers, whichever is asked for.
    slots: int | None = None


@dataclass(frozen=True)
class Dialect:
    name: str
    owner: str | None = None  # Its `owned_by` in /v1/models.
    version: Callable[[Server], str | None] = lambda server: None
    facts: Callable[[Server, Entry, Sequence[str]], Facts] = lambda server, entry, argv: Facts()
    repeat_penalty: str = "repeat_penalty"  # Its name for that.
    no_top_k: int = 0  # Its value for "no limit".
    not_applied: tuple[str, ...] = ()
    always: dict[str, Any] = field(default_factory=dict)  # Sent with every request.
    timed: Callable[[Request], dict[str, Any]] = lambda request: {}
    tokenizer: tuple[str, str, dict[str, Any]] | None = None  # Path, the text's field, options.
    reuse_connections: bool = True
    traffic: ReadTraffic | None = None


def _llama_cpp(server: Server, entry: Entry, argv: Sequence[str]) -> Facts:
    props = server.probe(f"/props?model={quote(entry['id'], safe='')}") or server.probe("/props")
    template = text_at(props, "chat_template")
    tools = dig(props, "chat_template_caps", "supports_tools")
    return Facts(
        path=text_at(props, "model_path"),
        context_tokens=count(dig(props, "default_generation_settings", "n_ctx")) or None,
        model={
            "context_tokens": count(dig(entry, "meta", "n_ctx_train")),
            "parameters": count(dig(entry, "meta", "n_params")),
            "can_think": thinks(template),
            # It can coax calls from a model whose template has none, so "no" is never certain.
            "can_use_tools": True if tools else None,
        },
        settings={
            **llama_cpp.settings_in(llama_cpp.own_arguments(argv)),
            "slots": shown(dig(props, "total_slots")),
        },
        template=template,
        slots=count(dig(props, "total_slots")) or None,
    )


def _vllm(server: Server, entry: Entry, argv: Sequence[str]) -> Facts:
    flags = {
        "kv_cache_type": ("--kv-cache-dtype",),
        "batch": ("--max-num-batched-tokens",),
        "tensor_parallel": ("--tensor-parallel-size", "-tp"),
        "dtype": ("--dtype",),
    }
    return Facts(
        path=text_at(entry, "root"),
        context_tokens=count(entry.get("max_model_len")),
        model={"quantisation": flag_value(argv, ("--quantization", "-q"))},
        settings={name: value for name in flags if (value := flag_value(argv, flags[name]))},
    )


def _sglang_info(server: Server) -> Any:
    return server.probe("/server_info") or server.probe("/get_server_info")


def _sglang(server: Server, entry: Entry, argv: Sequence[str]) -> Facts:
    info = _sglang_info(server)
    names = {
        "kv_cache_type": "kv_cache_dtype",
        "batch": "chunked_prefill_size",
        "tensor_parallel": "tp_size",
        "dtype": "dtype",
        "attention": "attention_backend",
        "speculation": "speculative_algorithm",
    }
    return Facts(
        path=text_at(info, "model_path") or text_at(server.probe("/model_info"), "model_path"),
        context_tokens=count(entry.get("max_model_len")),
        model={"quantisation": text_at(info, "quantization")},
        settings={ours: value for ours in names if (value := shown(dig(info, names[ours])))},
    )


def _tabby(server: Server, entry: Entry, argv: Sequence[str]) -> Facts:
    card = server.probe("/v1/model")
    held = dig(card, "parameters")
    template = text_at(held, "prompt_template_content")
    return Facts(
        context_tokens=count(dig(held, "max_seq_len")),
        model={"can_think": thinks(template)},
        settings={
            "kv_cache_type": shown(dig(held, "cache_mode")),
            "batch": shown(dig(held, "chunk_size")),
        },
        template=template,
        serving=text_at(card, "id"),
    )


def _salted(request: Request) -> dict[str, Any]:
    return {"cache_salt": secrets.token_hex(16), "ignore_eos": True}


LLAMA_CPP = Dialect(
    "llama.cpp",
    owner="llamacpp",
    version=lambda server: llama_cpp.version(text_at(server.probe("/props"), "build_info")),
    facts=_llama_cpp,
    timed=lambda request: {"cache_prompt": False, "ignore_eos": True},
    tokenizer=("/tokenize", "content", {}),
    # It sometimes drops the request that follows a stream on the same connection.
    reuse_connections=False,
    traffic=llama_cpp_traffic,
)
LM_STUDIO = Dialect("lm-studio", owner="organization_owner", not_applied=("min_p", "think"))
LLAMA_SWAP = Dialect("llama-swap", owner="llama-swap")
# These are sent all the same, but a server that drops them would not say so.
GENERIC = Dialect("openai-compatible", not_applied=("top_k", "min_p", "repeat_penalty", "think"))

DIALECTS = (
    LLAMA_CPP,
    Dialect(
        "vllm",
        owner="vllm",
        version=lambda server: text_at(server.probe("/version"), "version"),
        facts=_vllm,
        traffic=vllm_traffic,
        repeat_penalty="repetition_penalty",
        no_top_k=-1,
        timed=_salted,
        tokenizer=("/tokenize", "prompt", {"add_special_tokens": False}),
    ),
    Dialect(
        "sglang",
        owner="sglang",
        version=lambda server: text_at(_sglang_info(server), "version"),
        facts=_sglang,
        traffic=sglang_traffic,
        repeat_penalty="repetition_penalty",
        no_top_k=-1,
        always={"return_spec_tokens_details": True},
        timed=_salted,
        tokenizer=("/v1/tokenize", "prompt", {"add_special_tokens": False}),
    ),
    Dialect(
        "tabbyapi",
        owner="tabbyAPI",
        facts=_tabby,
        repeat_penalty="repetition_penalty",
        timed=lambda request: {"min_tokens": request.sampling.max_tokens},
        tokenizer=("/v1/token/encode", "text", {"add_bos_token": False}),
    ),
    LM_STUDIO,
    LLAMA_SWAP,
    GENERIC,
)


def by_owner(entries: Sequence[Entry]) -> Dialect | None:
    owners = {text_at(entry, "owned_by") for entry in entries}
    return next((row for row in DIALECTS if row.owner and row.owner in owners), None)
