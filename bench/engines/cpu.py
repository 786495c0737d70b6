"""Whether a build of llama.cpp uses the vector instructions of the processor that runs it."""

import re
from collections.abc import Collection

# The line of its log also names libraries and options, which are no features of a processor.
_NOT_INSTRUCTIONS = ("LLAMAFILE", "OPENMP", "REPACK", "AARCH64_REPACK", "ACCELERATE", "KLEIDIAI")
_OF_OTHER_PROCESSORS = {"NEON", "VSX", "VXE", "RISCV_V"}


def features_in_log(log: str) -> list[str] | None:
    """From `system_info: ... | CPU : SSE3 = 1 | AVX2 = 1 | ...`. None if the log lacks it."""
    line = re.search(r"system_info:.*?\bCPU : (.*)", log)
    if line is None:
        return None
    of_the_cpu = re.split(r"\| \w+ : ", line[1])[0]  # Another backend's features may follow.
    names = re.findall(r"(\w+) = 1\b", of_the_cpu)
    return [name for name in names if name not in _NOT_INSTRUCTIONS]


def flags_in_cpuinfo(cpuinfo: str) -> set[str]:
    """An x86 processor's flags, from Linux's /proc/cpuinfo."""
    line = re.search(r"^flags\s*:(.*)", cpuinfo, re.MULTILINE)
    return set(line[1].split()) if line else set()


def may_be_plain(features: Collection[str]) -> bool:
    """Whether it is an x86 build without AVX2, which nearly every x86 processor has."""
    return "AVX2" not in features and _OF_OTHER_PROCESSORS.isdisjoint(features)


def is_plain(features: Collection[str], processor_flags: Collection[str]) -> bool:
    """Whether the build lacks AVX or AVX2 on a processor that has it, or may have it."""
    if not may_be_plain(features):
        return False
    if not processor_flags or "avx2" in processor_flags:
        return True
    return "avx" in processor_flags and "AVX" not in features
