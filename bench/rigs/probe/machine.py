"""What the machine is: its processor, memory, system, cards and names."""

from __future__ import annotations

import os
import socket
from contextlib import suppress

from .cards import SEES_ALL, find_cards
from .system import LINUX, Facts, first, read


def inventory(pynvml_source: str | None = None) -> Facts:
    import getpass

    machine = linux_machine() if LINUX else other_machine()
    machine["gpus"] += [dict(card.describe(), id=card.id) for card in find_cards(pynvml_source)]
    names = [socket.gethostname()]
    with suppress(KeyError, OSError):
        names.append(getpass.getuser())
    return {
        "hardware": dict(machine, cpu_threads=os.cpu_count()),
        "sees_all_cards": SEES_ALL,
        "names": names,
        "identity": read("/etc/machine-id") + names[0],
    }


def linux_machine() -> Facts:
    system = first(r'^PRETTY_NAME="?([^"\n]+)', read("/etc/os-release")) or "Linux"
    return {
        "cpu": first(r"^(?:model name|Model)\s*:(.+)", read("/proc/cpuinfo")) or os.uname().machine,
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "os": "{}, Linux {}".format(system, os.uname().release.split("-")[0]),
        "gpus": [],
    }


def other_machine() -> Facts:
    import platform
    import subprocess

    if platform.system() == "Darwin":
        asked = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string", "hw.memsize"]
        cpu, memory = subprocess.check_output(asked, encoding="utf-8").splitlines()
        gpus = [{"name": cpu + " GPU", "id": "apple"}] if cpu.startswith("Apple") else []
        system = "macOS " + platform.mac_ver()[0]
        return {"cpu": cpu, "memory_bytes": int(memory), "os": system, "gpus": gpus}
    system = platform.system() + " " + platform.release()
    machine: Facts = {"cpu": platform.processor() or None, "os": system, "gpus": []}
    with suppress(ImportError):
        import psutil

        machine["memory_bytes"] = psutil.virtual_memory().total
    return machine
