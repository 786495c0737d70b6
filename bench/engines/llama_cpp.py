"""llama.cpp's command line: our settings as its flags, and its flags as our settings."""

import re
from collections.abc import Mapping, Sequence

from bench.engines.identity import file_name
from bench.engines.settings import POSITIVE, SWITCH, WHOLE, Setting, Values, flag_value, on_or_off

_CACHE_TYPES = "f32|f16|bf16|f8_e4m3|q8_0|q4_0|q4_1|iq4_nl|q5_0|q5_1"
_CACHE_TYPE = Values(f"({_CACHE_TYPES})(/({_CACHE_TYPES}))?", "a type such as q8_0, or q8_0/q4_0")
_TEXT = Values(r"[^-].*", "a value that does not begin with a dash")
_LAYERS = Values(r"[0-9]{1,9}|auto|all", "a whole number, auto or all")
_SPLIT_MODE = Values("none|layer|row|tensor", "none, layer, row or tensor")

SETTINGS = (
    Setting("context", ("--ctx-size", "-c", "num_ctx", "n_ctx"), POSITIVE),
    Setting("flash_attention", ("--flash-attn", "-fa"), Values("on|off|auto", "on, off or auto")),
    Setting("kv_cache_type", ("cache_type",), _CACHE_TYPE),
    Setting("gpu_layers", ("--gpu-layers", "--n-gpu-layers", "-ngl"), _LAYERS),
    Setting("threads", ("--threads", "-t"), POSITIVE),
    Setting("batch_threads", ("--threads-batch", "-tb"), POSITIVE),
    Setting("batch", ("--batch-size", "-b"), POSITIVE),
    Setting("micro_batch", ("--ubatch-size", "-ub"), POSITIVE),
    Setting("slots", ("--parallel", "-np"), POSITIVE),
    Setting("mmap", ("mmap",), SWITCH),
    Setting("load_mode", ("--load-mode", "-lm"), _TEXT),
    Setting("kv_offload", ("kv_offload",), SWITCH),
    Setting("repack", ("repack",), SWITCH),
    Setting("numa", ("--numa",), _TEXT),
    Setting("cpu_moe_layers", ("--n-cpu-moe", "-ncmoe"), WHOLE),
    Setting("cpu_ffn_layers", ("--n-cpu-ffn", "-ncffn"), WHOLE),
    Setting("moe_cache_mib", ("--moe-cache-mib",), WHOLE),
    Setting("fit", ("--fit", "-fit"), SWITCH),
    Setting("fit_target", ("--fit-target", "-fitt"), Values(r"[0-9,]+", "MiB for each card")),
    Setting("override_tensor", ("--override-tensor", "-ot"), _TEXT),
    Setting("device", ("--device", "-dev"), _TEXT),
    Setting("main_gpu", ("--main-gpu", "-mg"), WHOLE),
    Setting("split_mode", ("--split-mode", "-sm"), _SPLIT_MODE),
    Setting("tensor_split", ("--tensor-split", "-ts"), Values(r"[0-9.,]+", "shares such as 3,1")),
    Setting("speculation", ("--spec-type",), _TEXT),
    Setting("draft_model", ("--model-draft", "-md", "--spec-draft-model"), _TEXT),
    Setting("draft_tokens", ("--spec-draft-n-max", "--draft-max"), POSITIVE),
)
_KEY_CACHE_FLAGS = ("--cache-type-k", "-ctk")
_VALUE_CACHE_FLAGS = ("--cache-type-v", "-ctv")
# Settings that are a bare flag: those that turn it on, and those that turn it off.
_BARE_FLAGS = {
    "mmap": (("--mmap",), ("--no-mmap",)),
    "kv_offload": (("--kv-offload", "-kvo"), ("--no-kv-offload", "-nkvo")),
    "repack": (("--repack",), ("--no-repack", "-nr")),
    "mlock": (("--mlock",), ()),
    "swa_full": (("--swa-full",), ()),
}
# LLAMA_ARG_CTX_SIZE stands for --ctx-size, and so on. These are the exceptions.
_ODD_VARIABLES = {"BATCH": "--batch-size", "UBATCH": "--ubatch-size", "N_PARALLEL": "--parallel"}
_VARIABLE_PREFIX = "LLAMA_ARG_"


def version(text: str | None) -> str | None:
    """From `b9222-3c585b3`, `version: 9222 (3c585b3)` or `(build 9222, commit 3c585b3)`."""
    found = re.search(r"(?:^b|version: |\(build )(\d+)(?:-| \(|, commit )(\w+)", text or "")
    if found is None:
        return None
    number, commit = found.groups()
    parts = []
    if int(number) >= 1000:  # A packager's build counts from 1, which says nothing.
        parts.append(f"b{number}")
    if re.match("[0-9a-f]{7}", commit):
        parts.append(commit[:7])
    return "-".join(parts) or None


def flags_for(chosen: Mapping[str, str], *, has_load_mode: bool) -> list[str]:
    """The flags for these settings. Newer builds have --load-mode in place of --mmap."""
    flags = []
    for setting in SETTINGS:
        value = chosen.get(setting.name)
        if value is None:
            continue
        if setting.name == "kv_cache_type":
            keys, _, values = value.partition("/")
            flags += [_KEY_CACHE_FLAGS[0], keys, _VALUE_CACHE_FLAGS[0], values or keys]
        elif setting.name == "mmap" and has_load_mode:
            flags += ["--load-mode", "mmap" if value == "on" else "none"]
        elif setting.name in _BARE_FLAGS:
            on, off = _BARE_FLAGS[setting.name]
            flags.append(on[0] if value == "on" else off[0])
        else:
            flags += [setting.native[0], value]
    return flags


def flags_in_environment(environment: Mapping[str, str]) -> list[str]:
    """What llama.cpp's environment variables set, as `--flag=value` words."""
    flags = []
    for name, value in environment.items():
        if name.startswith(_VARIABLE_PREFIX):
            rest = name.removeprefix(_VARIABLE_PREFIX)
            flag = _ODD_VARIABLES.get(rest) or "--" + rest.lower().replace("_", "-")
            flags.append(f"{flag}={value}")
    return flags


def flags_in_config(text: str) -> list[str]:
    """What a config.ini sets for every model, as `--flag=value` words."""
    # Not configparser: keys may come before any section, and a section may be repeated.
    flags = []
    section = "default"
    for line in text.splitlines():
        content = re.split("[;#]", line)[0].strip()
        key, equals, value = (part.strip() for part in content.partition("="))
        if content.startswith("["):
            section = content.strip("[] ")
        elif equals and section in ("default", "*"):
            # A key is a variable's name, or a long or short flag without its dashes.
            flags += flags_in_environment({key: value}) or [f"--{key}={value}", f"-{key}={value}"]
    return flags


def split_command(command: Sequence[str]) -> tuple[list[str], list[str]]:
    """The words that start the server, and its own arguments.

    In `taskset -c 3 llama-server -c 512`, only the second -c is a context.
    """
    names = [file_name(word).removesuffix(".exe") for word in command]
    start = 1
    for position, name in enumerate(names):
        if name == "llama-server":
            start = position + 1
            break
        if name == "llama" and names[position + 1 : position + 2] in (["serve"], ["server"]):
            start = position + 2
            break
    return list(command[:start]), list(command[start:])


def settings_in(argv: Sequence[str]) -> dict[str, str]:
    """The settings that these arguments spell out. A later flag overrides an earlier one."""
    found = {}
    for setting in SETTINGS:
        value = flag_value(argv, [flag for flag in setting.native if flag.startswith("-")])
        if value and setting.accepts(value):
            found[setting.name] = setting.normal(value)
    for name, (on, off) in _BARE_FLAGS.items():
        state = _switch(argv, on, off)
        if state is not None:
            found[name] = state

    keys = flag_value(argv, _KEY_CACHE_FLAGS)
    values = flag_value(argv, _VALUE_CACHE_FLAGS)
    if keys or values:
        found["kv_cache_type"] = cache_type(keys or "f16", values or "f16")
    if _switch(argv, ("--cpu-moe", "-cmoe"), ()) == "on":
        found["cpu_moe_layers"] = "all"
    adapter = flag_value(argv, ("--lora",))
    if adapter:
        found["adapter"] = adapter
    servers = flag_value(argv, ("--rpc",))
    if servers:
        found["rpc_servers"] = str(len(servers.split(",")))  # Their addresses are private.
    return found


def without_folders(settings: Mapping[str, str]) -> dict[str, str]:
    """The settings as they are recorded: a file goes by its name alone."""
    recorded = dict(settings)
    for name in ("draft_model", "adapter"):
        if name in recorded:
            recorded[name] = file_name(recorded[name])
    return recorded


def cache_type(keys: str, values: str) -> str:
    return keys if keys == values else f"{keys}/{values}"


def _switch(argv: Sequence[str], on: Sequence[str], off: Sequence[str]) -> str | None:
    state = None
    for word in argv:
        flag, _, value = word.partition("=")
        if flag in on or flag in off:
            turned_on = flag in on
            if on_or_off(value) == "off":  # As in `no-mmap = false`.
                turned_on = not turned_on
            state = "on" if turned_on else "off"
    return state
