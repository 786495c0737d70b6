"""What a pasted command line says that llama-bench's table does not.

The table has a column only for some settings, and only where they differ from the defaults.
"""

import re

DEFAULT_REPETITIONS = "5"
WHOLE_COMMAND = "whole_command"  # Recorded when all of the command was seen.

_PROGRAM = re.compile(r"""llama-bench(?:\.exe)?["']? (?=--?[A-Za-z])""")
_WORD = re.compile(r""""[^"]*"|'[^']*'|\S+""")
_END_OF_COMMAND = re.compile(r"[|;#]|&&|[\d*&]?>")
_VARIABLE = re.compile(r"\b((?:GGML|LLAMA|ROCBLAS|RADV|HSA)_[A-Z0-9_]+)=([\w.]{1,16})(?= )")
_SEVERAL_VALUES = re.compile(r",|^\d+-\d+")
_HARMLESS_VALUE = re.compile(r"[\w.+-]{1,16}")

# By the name that llama-bench's files give each fact, the flags that set it.
_FLAGS = {
    "model_filename": "m model hff hf-file", "hf_repo": "hf hfr hf-repo",
    "repetitions": "r repetitions", "rpc_servers": "rpc",
    "n_batch": "b batch-size", "n_ubatch": "ub ubatch-size",
    "type_k": "ctk cache-type-k", "type_v": "ctv cache-type-v",
    "n_threads": "t threads", "cpu_mask": "C cpu-mask", "n_gpu_layers": "ngl n-gpu-layers",
    "n_cpu_moe": "ncmoe n-cpu-moe", "split_mode": "sm split-mode", "main_gpu": "mg main-gpu",
    "no_kv_offload": "nkvo no-kv-offload", "flash_attn": "fa flash-attn", "devices": "dev device",
    "use_mmap": "mmp mmap", "use_direct_io": "dio direct-io", "embeddings": "embd embeddings",
    "tensor_split": "ts tensor-split", "tensor_buft_overrides": "ot override-tensor",
    "no_op_offload": "nopo no-op-offload", "mul_mat_q": "mmq mul-mat-q",
    "lm": "lm load-mode", "rpk": "repack", "fitt": "fitt fit-target", "fitc": "fitc fit-ctx",
}  # fmt: skip
_FACT_OF_FLAG = {flag: fact for fact, flags in _FLAGS.items() for flag in flags.split()}
# These choose the tests or the output, or are secret.
_NOT_SETTINGS = {
    "p", "n-prompt", "n", "n-gen", "pg", "gp", "d", "n-depth", "o", "output", "oe", "output-err",
    "v", "verbose", "progress", "delay", "offline", "hft", "hf-token",
}  # fmt: skip


def is_command(line: str) -> bool:
    return bool(_PROGRAM.search(line))


def goes_on(line: str) -> bool:
    """Whether the next line continues this one, in sh, cmd or PowerShell."""
    return line.endswith(("\\", " ^", " `"))


def command_facts(line: str) -> dict[str, str]:
    """What holds for every test of the command. A flag with several values has a column."""
    before, arguments = _PROGRAM.split(line, maxsplit=1)
    facts = {name.lower(): value for name, value in _VARIABLE.findall(before)}
    values = _values_by_fact(arguments)
    # PowerShell cuts a long command short when it repeats it.
    if not line.endswith("..."):
        facts |= {WHOLE_COMMAND: "1", "repetitions": DEFAULT_REPETITIONS}
    for fact, given in values.items():
        if fact == "rpc_servers":  # One list of servers, not several tests.
            facts[fact] = ",".join(given)
        elif len(given) == 1 and not _SEVERAL_VALUES.search(given[0]):
            facts[fact] = given[0]
        else:
            facts.pop(fact, None)
    if not facts.get("model_filename", "").lower().endswith(".gguf"):
        facts.pop("model_filename", None)  # Such as a shell's variable.
    return facts


def _values_by_fact(arguments: str) -> dict[str, list[str]]:
    words = []
    for word in _WORD.findall(arguments.removesuffix("...").rstrip("`")):
        if _END_OF_COMMAND.match(word):
            break
        words.append(word.strip("\"'`;"))

    values: dict[str, list[str]] = {}
    for word, following in zip(words, [*words[1:], ""], strict=True):
        flag, _, value = word.lstrip("-").partition("=")
        if not _is_flag(word) or flag in _NOT_SETTINGS:
            continue
        if not value:
            value = following if following and not _is_flag(following) else "1"
        # An unknown flag is kept as a setting, but its value could be a path or a key.
        if flag not in _FACT_OF_FLAG and not _HARMLESS_VALUE.fullmatch(value.replace(",", "")):
            value = "set"
        values.setdefault(_FACT_OF_FLAG.get(flag, flag.replace("-", "_")), []).append(value)
    return values


def _is_flag(word: str) -> bool:
    return bool(re.match(r"--?[A-Za-z]", word))
