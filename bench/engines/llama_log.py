"""What llama.cpp's log says about a load: the settings in effect, and where the model went."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.engines.answer import OUT_OF_MEMORY
from bench.engines.llama_cpp import cache_type

_BUFFER = re.compile(r"(\S+) model buffer size = +([0-9.]+) MiB")
_IN_MAIN_MEMORY = re.compile(r"CPU|AMX|BLAS|\w+_Host")
_FLASH_ATTENTION = re.compile(r"(?:flash_attn += |Flash Attention (?:.*set to )?)(en|dis)abled")
_ERROR_LINE = re.compile(r"^[0-9.]+ E |[Ee]rror")
_BACKEND_NAMES = {"MTL": "Metal"}
# With any of these, a layer that counts as offloaded may have parts on the CPU.
_KEEP_PARTS_BACK = ("override_tensor", "cpu_moe_layers", "cpu_ffn_layers")


@dataclass(frozen=True)
class LoadReport:
    settings: dict[str, str] = field(default_factory=dict)
    gpu_share: float | None = None  # On this machine's cards.
    backend: str | None = None
    gpu_names: list[str] = field(default_factory=list)


def read_log(log: str, settings: Mapping[str, str], weights_bytes: int | None = None) -> LoadReport:
    """`settings` are those that were asked for, and `weights_bytes` is the size of the files."""
    section = _real_load(log)
    if section is None:
        return LoadReport()
    seen = _settings_seen(section)
    buffers = _buffer_sizes(section)
    remote = [name for name in buffers if name.startswith("RPC")]  # Other machines.
    on_cards = [name for name in buffers if name not in remote and not _IN_MAIN_MEMORY.match(name)]
    if not on_cards:
        return LoadReport(seen, None, "RPC") if remote else LoadReport(seen, 0.0, "CPU")

    kept_back = any(settings.get(name, "0") != "0" for name in _KEEP_PARTS_BACK)
    overflowed = re.search(r"[1-9]\d* overflowing", log) is not None
    layers = re.search(r"offloaded (\d+)/([1-9]\d*) layers", section)
    if layers and not (kept_back or overflowed or remote):
        # The embeddings stay in main memory even at full offload, so layers are the better measure.
        share = int(layers[1]) / int(layers[2])
    else:
        # In older builds the CPU's mapping of the file spans the cards' weights too.
        total_bytes = sum(buffers.values())
        total_bytes = min(total_bytes, weights_bytes or total_bytes)
        share = sum(buffers[name] for name in on_cards) / total_bytes

    devices = _devices(on_cards, log)
    backend = devices[0].rstrip("0123456789")
    backend = _BACKEND_NAMES.get(backend, backend)
    if remote:
        backend += "+RPC"
    descriptions = _device_descriptions(log)
    names = [descriptions[device] for device in devices if device in descriptions]
    return LoadReport(seen, min(share, 1.0), backend, names)


def out_of_memory(log: str) -> str | None:
    """The line, near the end of a log, which says that memory ran out."""
    for line in _last_lines(log):
        # It carries on without pinned memory, and says so in the same words.
        if OUT_OF_MEMORY.search(line) and "pinned" not in line:
            return line
    return None


def cause_of_stop(log: str) -> str:
    """Why a program of llama.cpp stopped, with advice where there is any."""
    lines = _last_lines(log)
    # The first error is the cause, and those after it are its consequences.
    errors = [line for line in lines if _ERROR_LINE.search(line)]
    cause = errors[0] if errors else "".join(lines[-1:])
    if re.search("unknown (model architecture|pre-tokenizer type)", "\n".join(errors)):
        cause += (
            "\nThis build of llama.cpp is older than the model. Install a newer one, and put it "
            "on PATH or give it as an engine's `command` in bench.toml."
        )
    return cause


def _last_lines(log: str) -> list[str]:
    return [line.strip()[:300] for line in log.splitlines() if line.strip()][-100:]


def _real_load(log: str) -> str | None:
    """Trial loads with empty buffers come before the real one, and a draft model after it."""
    for section in log.split("loading model tensors"):
        if _buffer_sizes(section):
            return section
    return None


def _buffer_sizes(section: str) -> dict[str, float]:
    """The bytes of weights in each kind of buffer, such as CUDA0 or CPU_Mapped."""
    sizes: dict[str, float] = {}
    for name, mebibytes in _BUFFER.findall(section):
        if float(mebibytes):
            sizes[name] = sizes.get(name, 0) + float(mebibytes) * 2**20
    return sizes


def _settings_seen(section: str) -> dict[str, str]:
    seen = {}
    flash_attention = _FLASH_ATTENTION.findall(section)
    if flash_attention:
        seen["flash_attention"] = "on" if flash_attention[-1] == "en" else "off"
    cache = re.search(r"K \((\w+)\):.* V \((\w+)\):", section)
    if cache:
        seen["kv_cache_type"] = cache_type(cache[1], cache[2])
    return seen


def _devices(buffer_names: list[str], log: str) -> list[str]:
    """The devices behind these buffers. Splitting by tensor joins several into one, `Meta`."""
    devices = []
    for name in buffer_names:
        if name.startswith("Meta("):
            devices += re.findall(r"- device \d+: (\w+)", log) or ["Meta"]
        else:
            devices.append(name.partition("_")[0])
    return list(dict.fromkeys(devices))


def _device_descriptions(log: str) -> dict[str, str]:
    """From a device, such as CUDA0, to its card's name."""
    descriptions = dict(re.findall(r"using device (\w+) \((.+?)\)(?: \([^()]*\))? - \d", log))
    descriptions.update(re.findall(r"- device \d+: (\w+) \((.+)\)", log))
    descriptions.update(re.findall(r"- (\w+) *: (.+?) \(\d+ MiB", log))
    return descriptions
