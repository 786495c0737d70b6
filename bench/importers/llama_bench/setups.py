"""From what llama-bench recorded to a setup, under the names that our own runs use."""

import re
from collections import Counter
from collections.abc import Mapping

from bench.config import RigConfig
from bench.engines.identity import file_name, hub_source, public_name
from bench.engines.settings import ALWAYS_LISTED
from bench.importers.llama_bench.commands import WHOLE_COMMAND
from bench.importers.results import LLAMA_BENCH
from bench.records import EngineInfo, Gpu, Hardware, ModelFile, ModelInfo, Placement, Setup
from bench.rigs.placement import Account, declared

_RENAMED = {
    "n_gpu_layers": "gpu_layers", "n_threads": "threads", "n_batch": "batch",
    "n_ubatch": "micro_batch", "n_cpu_moe": "cpu_moe_layers", "devices": "device",
    "tensor_buft_overrides": "override_tensor", "flash_attn": "flash_attention",
    "use_mmap": "mmap", "use_direct_io": "direct_io", "lm": "load_mode", "rpk": "repack",
    "fitt": "fit_target", "fitc": "fit_min_ctx",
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
    "rpc", "hf_repo", WHOLE_COMMAND, *_OLD_BACKENDS,
}  # fmt: skip
# llama.cpp's converter gives every model's file this name.
_GENERIC_FILE = re.compile(r"(?:ggml-)?model(?:$|[-._](?:i?q\d|b?f(?:16|32)))", re.IGNORECASE)
_MULTIPLES = {"GiB": 2**30, "MiB": 2**20, "B": 10**9, "M": 10**6}
_METAL_DEVICE = re.compile(r"MTL\d+(?: \((.+)\))?")  # "MTL0 (Apple M2)", or only "MTL0".
_INTEGRATED = re.compile(r"Processor|llvmpipe|\bU?HD Graphics|Iris|Radeon(?:\(TM\))? Graphics")
_DEVICE_NUMBER = re.compile(r"(?<![A-Z])(?!RPC)[A-Za-z]+(\d{1,2})\b")  # The 1 of CUDA1.
_QUANTISATION = re.compile(r"\b(I?Q\d\w*|TQ\d_\d|B?F16|F32|MXFP4)(?: - ([SML])[a-z]+)?")


def recorded_setup(recorded: Mapping[str, str], rig: RigConfig | None) -> Setup:
    backend = _backend(recorded)
    # A setting that is neither in the table nor in the whole command was at its default.
    is_complete = WHOLE_COMMAND in recorded
    unlisted = dict.fromkeys(ALWAYS_LISTED, "default" if is_complete else None)
    number, commit = recorded.get("build_number"), recorded.get("build_commit")
    version = f"b{number}-{commit}" if number and commit else commit
    return Setup(
        hardware=_hardware(recorded, backend, rig or RigConfig()),
        engine=EngineInfo(
            name=LLAMA_BENCH,
            version=version,
            version_origin="declared" if version else "unknown",
            backend=backend,
        ),
        model=_model(recorded),
        settings=unlisted | _settings(recorded),
        settings_complete=is_complete,
        imported_from=LLAMA_BENCH,
    )


def _backend(recorded: Mapping[str, str]) -> str | None:
    if "backends" in recorded:
        return recorded["backends"]
    for column, name in _OLD_BACKENDS.items():
        if recorded.get(column) == "1":
            return name
    return "CPU" if "cuda" in recorded else None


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
    path, repository = recorded.get("model_filename"), recorded.get("hf_repo")
    size = int(recorded.get("model_size", 0)) or _rounded(recorded.get("size", ""))
    parameters = int(recorded.get("model_n_params", 0)) or _rounded(recorded.get("params", ""))
    quantised = _QUANTISATION.search(recorded.get("model_type", ""))
    return ModelInfo(
        name=_model_name(recorded),
        files=[ModelFile(name=file_name(path), size_bytes=size)] if path else [],
        quantisation="_".join(filter(None, quantised.groups())) if quantised else None,
        parameters=parameters,
        source=hub_source(path, repository and f"hf.co/{repository}"),
    )


def _model_name(recorded: Mapping[str, str]) -> str:
    kind = recorded.get("model_type", "")
    path = recorded.get("model_filename") or recorded.get("hf_repo")
    if path is None:
        # Only the size tells one "gpt-oss ?B F16" from another.
        return f"{kind} ({recorded['size']})" if "size" in recorded else kind
    name = public_name(path)
    if kind and _GENERIC_FILE.match(name):
        return f"{name} ({_QUANTISATION.split(kind)[0].strip()})"
    return name


def _rounded(text: str) -> int | None:
    """A size or a number of parameters as the Markdown table gives it: "4.58 GiB", "8.03 B"."""
    found = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(GiB|MiB|B|M)", text)
    return round(float(found[1]) * _MULTIPLES[found[2]]) if found else None


def _hardware(recorded: Mapping[str, str], backend: str | None, rig: RigConfig) -> Hardware:
    """What the file says overrides the rig, which may have had other cards at the time."""
    # A BLAS library is listed before the processor: "Accelerate, Apple M2 Max".
    cpu = recorded.get("cpu_info", "").rpartition(", ")[2]
    cards = _each_once(_listed_cards(recorded.get("gpu_info", "")), recorded)
    used = _used(cards, recorded)
    # Some drivers call every card "AMD Radeon Graphics".
    if rig.gpus and not any(re.search(r"\d", card.name) for card in used):
        driver = used[0].driver if used else None
        cards = [Gpu(name=name, driver=driver) for name in rig.gpus]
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
    """Whether some of the model ran on the CPU, or on other machines' cards."""
    on_cpu = recorded.get("n_gpu_layers") == "0" or recorded.get("n_cpu_moe", "0") != "0"
    return on_cpu or "rpc_servers" in recorded


def _listed_cards(gpu_info: str) -> list[Gpu]:
    """Without other machines' cards, and without a Metal device that has only a number."""
    cards = []
    for listed in re.split(r", |/(?! )", gpu_info):
        metal = _METAL_DEVICE.fullmatch(listed)
        name = metal[1] if metal else listed
        if name and not re.match(r"RPC|.*:\d+$", name):
            cards.append(_card(name))
    return cards


def _card(name: str) -> Gpu:
    """Vulkan puts its driver after the name, and two drivers are two setups."""
    named = re.fullmatch(r"(.+?)((?: \([^()]+\))+)", name)
    if not named:
        return Gpu(name=name)
    driver = "RADV" if "RADV" in named[2].upper() else named[2].strip(" ()")
    return Gpu(name=named[1], driver=driver)


def _each_once(cards: list[Gpu], recorded: Mapping[str, str]) -> list[Gpu]:
    """A build with Vulkan beside CUDA or ROCm lists that backend's cards, then all of Vulkan's."""
    backends = set(recorded.get("backends", "").split(","))
    if "Vulkan" not in backends or not backends & {"CUDA", "ROCm", "SYCL"}:
        return cards
    names = [card.name for card in cards]
    # Find the longest start of the list whose cards all come again. Vulkan's begin after it.
    for count in range(len(cards) // 2, 0, -1):
        if Counter(names[:count]) <= Counter(names[count:]):
            if "Vulkan" in recorded.get("devices", ""):
                return cards[count:]
            return cards[:count] + [card for card in cards if card.name not in names[:count]]
    return cards


def _used(cards: list[Gpu], recorded: Mapping[str, str]) -> list[Gpu]:
    """llama-bench lists every card that it saw. Its settings say which of them it ran on."""
    chosen = [int(number) for number in _DEVICE_NUMBER.findall(recorded.get("devices", ""))]
    if chosen and max(chosen) < len(cards):
        return [cards[index] for index in chosen]
    # llama.cpp leaves a processor's own graphics out when there is a card.
    cards = [card for card in cards if not _INTEGRATED.search(card.name)] or cards
    if recorded.get("split_mode") == "none":
        main = recorded.get("main_gpu", "0")
        return [card for index, card in enumerate(cards) if str(index) == main] or cards
    shares = recorded.get("tensor_split", "").split("/")
    with_a_share = [card for card, share in zip(cards, shares, strict=False) if share.strip("0.")]
    return with_a_share or cards
