"""From what llama-bench recorded to a setup, under the names that our own runs use."""

import re
from collections import Counter
from collections.abc import Mapping

from bench.config import RigConfig
from bench.engines.identity import file_name, hub_source, public_name
from bench.engines.settings import ALWAYS_LISTED
from bench.records import EngineInfo, Gpu, Hardware, ModelFile, ModelInfo, Placement, Setup
from bench.rigs.placement import Account, declared

PROGRAM = "llama-bench"

_RENAMED = {
    "n_gpu_layers": "gpu_layers", "n_threads": "threads", "n_batch": "batch",
    "n_ubatch": "micro_batch", "n_cpu_moe": "cpu_moe_layers", "devices": "device",
    "tensor_buft_overrides": "override_tensor", "flash_attn": "flash_attention",
    "use_mmap": "mmap", "use_direct_io": "direct_io",
}  # fmt: skip
_SWITCHES = (
    "flash_attention", "mmap", "direct_io", "embeddings", "cpu_strict", "mul_mat_q", "low_vram",
)  # fmt: skip
_NEGATED = {"no_kv_offload": "kv_offload", "no_op_offload": "op_offload", "no_host": "host_buffer"}
# Before `backends`, each had a column of its own.
_OLD_BACKENDS = {
    "cuda": "CUDA", "opencl": "OpenCL", "vulkan": "Vulkan", "kompute": "Kompute", "metal": "Metal",
    "sycl": "SYCL", "gpu_blas": "GPU BLAS", "blas": "BLAS",
}  # fmt: skip
_NO_SETTING = {
    "build_commit", "build_number", "cpu_info", "gpu_info", "backends", "model_filename",
    "model_type", "model_size", "model_n_params", "size", "params", "type_k", "type_v", "f16_kv",
    "rpc", *_OLD_BACKENDS,
}  # fmt: skip
_INTEGRATED = re.compile(r"Processor|llvmpipe|\bU?HD Graphics|Iris|Radeon(?:\(TM\))? Graphics")
_QUANTISATION = re.compile(r"\b(I?Q\d\w*|TQ\d_\d|B?F16|F32|MXFP4)(?: - ([SML])[a-z]+)?")


def recorded_setup(recorded: Mapping[str, str], rig: RigConfig | None) -> Setup:
    backend = recorded.get("backends") or next(
        (name for key, name in _OLD_BACKENDS.items() if recorded.get(key) == "1"),
        "CPU" if "cuda" in recorded else None,
    )
    number, commit = recorded.get("build_number"), recorded.get("build_commit")
    version = f"b{number}-{commit}" if number and commit else commit
    return Setup(
        hardware=_hardware(recorded, backend, rig or RigConfig()),
        engine=EngineInfo(
            name=PROGRAM,
            version=version,
            version_origin="declared" if version else "unknown",
            backend=backend,
        ),
        model=_model(recorded),
        settings=ALWAYS_LISTED | _settings(recorded),
        imported_from=PROGRAM,
    )


def _settings(recorded: Mapping[str, str]) -> dict[str, str]:
    """A field that we do not know is kept as a setting, so that it can never be pooled."""
    settings = {}
    for key, value in recorded.items():
        name = _RENAMED.get(key, key)
        if key in _NEGATED:
            settings[_NEGATED[key]] = {"0": "on", "1": "off"}.get(value, value)
        elif name in _SWITCHES:
            settings[name] = {"0": "off", "1": "on", "-1": "auto"}.get(value, value)
        elif key == "rpc_servers":
            settings[key] = str(value.count(",") + 1)  # How many matters; where is private.
        elif key not in _NO_SETTING:
            settings[name] = value
    if recorded.keys() & {"type_k", "type_v", "f16_kv"}:
        default = "f32" if recorded.get("f16_kv") == "0" else "f16"
        types = (recorded.get("type_k", default), recorded.get("type_v", default))
        settings["kv_cache_type"] = "/".join(dict.fromkeys(types))
    return settings


def _model(recorded: Mapping[str, str]) -> ModelInfo:
    path, kind = recorded.get("model_filename"), recorded.get("model_type", "")
    quantised = _QUANTISATION.search(kind)
    size, parameters = (int(recorded.get(key, 0)) for key in ("model_size", "model_n_params"))
    # Without a file's name, only the size tells "gpt-oss ?B F16" from "gpt-oss ?B F16".
    described = f"{kind} ({recorded['size']})" if "size" in recorded else kind
    return ModelInfo(
        name=public_name(path) if path else described,
        files=[ModelFile(name=file_name(path), size_bytes=size or None)] if path else [],
        quantisation="_".join(filter(None, quantised.groups())) if quantised else None,
        parameters=parameters or None,
        source=hub_source(path),
    )


def _hardware(recorded: Mapping[str, str], backend: str | None, rig: RigConfig) -> Hardware:
    """The file's word comes first, since the rig may have had other cards then."""
    # A BLAS library is listed before the processor: "Accelerate, Apple M2 Max".
    cpu = recorded.get("cpu_info", "").rpartition(", ")[2]
    names = re.split(r", |/(?! )", recorded.get("gpu_info", ""))
    cards = [_card(name) for name in names if name and not re.match(r"RPC|.*:\d+$", name)]
    cards = _each_once(cards, recorded)
    used = _used(cards, recorded)
    # Some drivers call every card "AMD Radeon Graphics".
    if rig.gpus and not any(re.search(r"\d", card.name) for card in used):
        drivers = used[0].driver if used else None
        cards = [Gpu(name=name, driver=drivers) for name in rig.gpus]
        used = _used(cards, recorded)
    placement: Placement = "declared" if used else "unknown"
    is_cpu_build = backend and set(backend.split(",")) <= {"CPU", "BLAS"}
    if is_cpu_build or recorded.get("devices") == "none":
        used, placement = [], "cpu"
    elif used and _is_partly_elsewhere(recorded):
        placement = "partial"
    machine = declared(rig, Hardware(), Account(None, [], None))
    told = cpu or cards or machine.origin == "declared"
    return machine.model_copy(
        update={
            "origin": "declared" if told else "unknown",
            "cpu": cpu or machine.cpu,
            "gpus": cards,
            "used": used,
            "placement": placement,
        }
    )


def _is_partly_elsewhere(recorded: Mapping[str, str]) -> bool:
    """On the CPU, or on other machines' cards."""
    on_cpu = recorded.get("n_gpu_layers") == "0" or recorded.get("n_cpu_moe", "0") != "0"
    return on_cpu or "rpc_servers" in recorded


def _card(name: str) -> Gpu:
    """Vulkan puts its driver after the name, and two drivers are two setups."""
    named = re.fullmatch(r"(.+?)((?: \([^()]+\))+)", name)
    if not named:
        return Gpu(name=name)
    return Gpu(
        name=named[1], driver="RADV" if "RADV" in named[2].upper() else named[2].strip(" ()")
    )


def _each_once(cards: list[Gpu], recorded: Mapping[str, str]) -> list[Gpu]:
    """A build with Vulkan beside CUDA or ROCm lists that backend's cards, then all of Vulkan's."""
    backends = set(recorded.get("backends", "").split(","))
    if "Vulkan" in backends and backends & {"CUDA", "ROCm", "SYCL"}:
        names = [card.name for card in cards]
        for count in range(len(cards) // 2, 0, -1):
            if Counter(names[:count]) <= Counter(names[count:]):
                if "Vulkan" in recorded.get("devices", ""):
                    return cards[count:]
                return cards[:count] + [card for card in cards if card.name not in names[:count]]
    return cards


def _used(cards: list[Gpu], recorded: Mapping[str, str]) -> list[Gpu]:
    """llama-bench lists every card that it saw. Its settings say which of them it ran on."""
    chosen = [
        int(n)
        for n in re.findall(r"(?<![A-Z])(?!RPC)[A-Za-z]+(\d{1,2})\b", recorded.get("devices", ""))
    ]
    if chosen and max(chosen) < len(cards):
        return [cards[index] for index in chosen]
    # llama.cpp leaves a processor's own graphics out when there is a card.
    cards = [card for card in cards if not _INTEGRATED.search(card.name)] or cards
    if recorded.get("split_mode") == "none":
        main = recorded.get("main_gpu", "0")
        return [card for index, card in enumerate(cards) if str(index) == main] or cards
    shares = recorded.get("tensor_split", "").split("/")
    return [card for card, share in zip(cards, shares, strict=False) if share.strip("0.")] or cards
