"""llama-server's command line and log."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bench.engines.identity import file_name
from bench.engines.settings import POSITIVE, SWITCH, WHOLE, Setting, Values, flag_value

_CACHE_TYPES = "f32|f16|bf16|q8_0|q4_0|q4_1|iq4_nl|q5_0|q5_1"
_CACHE_TYPE = Values(f"({_CACHE_TYPES})(/({_CACHE_TYPES}))?", "a type such as q8_0, or q8_0/q4_0")
_TEXT = Values(r"[^-].*", "a value that does not begin with a dash")

SETTINGS = (
    Setting("context", ("--ctx-size", "-c", "num_ctx", "n_ctx"), POSITIVE),
    Setting("flash_attention", ("--flash-attn", "-fa"), Values("on|off|auto", "on, off or auto")),
    Setting("kv_cache_type", ("cache_type",), _CACHE_TYPE),
    Setting(
        "gpu_layers",
        ("--gpu-layers", "--n-gpu-layers", "-ngl"),
        Values(r"[0-9]{1,9}|auto|all", "a whole number, auto or all"),
    ),
    Setting("threads", ("--threads", "-t"), POSITIVE),
    Setting("batch_threads", ("--threads-batch", "-tb"), POSITIVE),
    Setting("batch", ("--batch-size", "-b"), POSITIVE),
    Setting("micro_batch", ("--ubatch-size", "-ub"), POSITIVE),
    Setting("slots", ("--parallel", "-np"), POSITIVE),
    Setting("mmap", ("mmap",), SWITCH),
    Setting("kv_offload", ("kv_offload",), SWITCH),
    Setting("cpu_moe_layers", ("--n-cpu-moe", "-ncmoe"), WHOLE),
    Setting("override_tensor", ("--override-tensor", "-ot"), _TEXT),
    Setting("device", ("--device", "-dev"), _TEXT),
    Setting("main_gpu", ("--main-gpu", "-mg"), WHOLE),
    Setting(
        "split_mode",
        ("--split-mode", "-sm"),
        Values("none|layer|row|tensor", "none, layer, row or tensor"),
    ),
    Setting("tensor_split", ("--tensor-split", "-ts"), Values(r"[0-9.,]+", "shares such as 3,1")),
    Setting("speculation", ("--spec-type",), _TEXT),
    Setting("draft_model", ("--model-draft", "-md", "--spec-draft-model"), _TEXT),
    Setting("draft_tokens", ("--spec-draft-n-max", "--draft-max"), POSITIVE),
)
_CACHE_FLAGS = (("--cache-type-k", "-ctk"), ("--cache-type-v", "-ctv"))
_OFF_FLAGS = {"mmap": ("--no-mmap",), "kv_offload": ("--no-kv-offload", "-nkvo")}
_VARIABLES = {
    "LLAMA_ARG_FLASH_ATTN": "-fa",
    "LLAMA_ARG_CACHE_TYPE_K": "-ctk",
    "LLAMA_ARG_CACHE_TYPE_V": "-ctv",
    "LLAMA_ARG_N_GPU_LAYERS": "-ngl",
    "LLAMA_ARG_THREADS": "-t",
    "LLAMA_ARG_BATCH": "-b",
    "LLAMA_ARG_UBATCH": "-ub",
    "LLAMA_ARG_N_CPU_MOE": "-ncmoe",
}
# "auto" follows from the machine, so that two machines left alone have the same settings.
DEFAULTS = {
    "flash_attention": "auto",
    "kv_cache_type": "f16",
    "gpu_layers": "auto",
    "threads": "auto",
    "batch": "2048",
    "micro_batch": "512",
}
_BACKENDS = {"MTL": "Metal"}


def version(text: str | None) -> str | None:
    """From `b9222-3c585b3` or `version: 9222 (3c585b3)`. Packagers' builds count from 1."""
    found = re.search(r"(?:^b|version: |\(build )(\d+)(?:-| \(|, commit )(\w+)", text or "")
    if found is None:
        return None
    parts = [f"b{found[1]}"] if int(found[1]) >= 1000 else []
    return "-".join(parts + re.findall("^[0-9a-f]{7}", found[2])) or None


def flags_for(chosen: Mapping[str, str]) -> list[str]:
    flags = []
    for row in SETTINGS:
        if (value := chosen.get(row.name)) is None:
            continue
        if row.name == "kv_cache_type":
            keys, _, values = value.partition("/")
            flags += [_CACHE_FLAGS[0][0], keys, _CACHE_FLAGS[1][0], values or keys]
        elif row.name in _OFF_FLAGS:
            off = _OFF_FLAGS[row.name][0]
            flags.append(off if value == "off" else off.replace("--no-", "--"))
        else:
            flags += [row.native[0], value]
    return flags


def flags_in(environment: Mapping[str, str]) -> list[str]:
    return [
        f"{flag}={environment[name]}" for name, flag in _VARIABLES.items() if name in environment
    ]


def own_arguments(command: Sequence[str]) -> Sequence[str]:
    """Without those of a wrapper: in `taskset -c 3 llama-server`, -c is no context."""
    names = [file_name(word).removesuffix(".exe") for word in command]
    return command[names.index("llama-server") + 1 :] if "llama-server" in names else command[1:]


def settings_in(argv: Sequence[str]) -> dict[str, str]:
    """Only what the command line spells out."""
    found = {}
    for row in SETTINGS:
        value = flag_value(argv, [flag for flag in row.native if flag.startswith("-")])
        if value and re.fullmatch(row.values.pattern, row.normal(value)):
            found[row.name] = file_name(value) if row.name == "draft_model" else row.normal(value)
    keys, values = (flag_value(argv, flags) for flags in _CACHE_FLAGS)
    if keys or values:
        found["kv_cache_type"] = _cache_type(keys or "f16", values or "f16")
    for name, off in _OFF_FLAGS.items():
        given = [word for word in argv if word in (*off, off[0].replace("--no-", "--"))]
        if given and given[-1] in off:
            found[name] = "off"
    if flag_value(argv, ("--cpu-moe", "-cmoe")):
        found["cpu_moe_layers"] = "all"
    if adapter := flag_value(argv, ("--lora",)):
        found["adapter"] = file_name(adapter)
    return found


def _cache_type(keys: str, values: str) -> str:
    return keys if keys == values else f"{keys}/{values}"


@dataclass(frozen=True)
class Report:
    """What the server's log says about one load."""

    settings: dict[str, str] = field(default_factory=dict)
    gpu_share: float | None = None
    backend: str | None = None
    gpu_names: list[str] = field(default_factory=list)


def read_log(log: str, settings: Mapping[str, str]) -> Report:
    # Trial loads with empty buffers come before the real one, and a draft model after it.
    for section in log.split("loading model tensors"):
        sizes = re.findall(r"(\S+) model buffer size = +([0-9.]+) MiB", section)
        if buffers := [(device, float(size)) for device, size in sizes if float(size)]:
            break
    else:
        return Report()
    seen = {}
    if flash := re.findall(r"(?:flash_attn += |Attention was auto, set to )(en|dis)abled", section):
        seen["flash_attention"] = "on" if flash[-1] == "en" else "off"
    if cache := re.search(r"K \((\w+)\):.* V \((\w+)\):", section):
        seen["kv_cache_type"] = _cache_type(cache[1], cache[2])

    on_gpu = [(d, size) for d, size in buffers if not re.match(r"CPU|AMX|BLAS|\w+_Host", d)]
    if not on_gpu:
        return Report(seen, 0.0, "CPU")
    share = sum(size for _, size in on_gpu) / sum(size for _, size in buffers)
    # The embeddings stay in main memory even at full offload, so layers are the better measure,
    # unless parts of those layers were kept back.
    layers = re.search(r"offloaded (\d+)/([1-9]\d*) layers", section)
    kept_back = "override_tensor" in settings or settings.get("cpu_moe_layers", "0") != "0"
    if layers and not kept_back and not re.search(r"[1-9]\d* overflowing", log):
        share = min(int(layers[1]) / int(layers[2]), 1.0)
    names = dict(re.findall(r"using device (\w+) \((.+?)\)(?: \([^()]*\))? - \d", log))
    names |= dict(re.findall(r"- (\w+) *: (.+?) \(\d+ MiB", log))
    devices = list(dict.fromkeys(device.partition("_")[0] for device, _ in on_gpu))
    backend = devices[0].rstrip("0123456789")
    used = [names[device] for device in devices if device in names]
    return Report(seen, share, _BACKENDS.get(backend, backend), used)
