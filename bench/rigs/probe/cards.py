"""The cards: what they are, what they draw, and who is on them."""

from __future__ import annotations

import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from .processes import family, processes
from .system import LINUX, SYSFS, Facts, first, link, listing, read, scaled

VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
THROTTLES = {"power_cap": 0x4, "hardware": 0x8, "thermal": 0x60, "power_brake": 0x80}
PCIE_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6}
UNIT_BYTES = {"": 1, "K": 2**10, "M": 2**20, "G": 2**30}
# WSL shows neither the machine's cards nor the processes on them.
SEES_ALL = sys.platform == "darwin" or (LINUX and "microsoft" not in os.uname().release.lower())
# A card's figure for its load looks back by up to a second.
SETTLE_S = 1.5
RESTING_PERCENT = 5
SMALL_VRAM_BYTES = 512 * 2**20  # No card has so little: it is the share that a BIOS sets aside.


def settled_share(busy_percent: Callable[[], float | None]) -> float:
    """How busy a card stays once the engine has ended its work."""
    deadline = time.monotonic() + SETTLE_S
    lowest = busy_percent() or 0
    while lowest > RESTING_PERCENT and time.monotonic() < deadline:
        time.sleep(0.1)
        lowest = min(lowest, busy_percent() or 0)
    return lowest / 100


class NvidiaCard:
    def __init__(self, nvml: Any, index: int) -> None:
        self.nvml = nvml
        self.handle = nvml.nvmlDeviceGetHandleByIndex(index)
        self.address = getattr(self.get("PciInfo"), "busId", "").lower()[-12:]
        self.id = self.get("UUID") or self.address or f"nvidia-{index}"

    def get(self, calls: str, *arguments: int) -> Any:
        """The answer of the first of these calls that this card and driver support."""
        for call in calls.split():
            with suppress(self.nvml.NVMLError, AttributeError):
                return getattr(self.nvml, "nvmlDeviceGet" + call)(self.handle, *arguments)
        return None

    def describe(self) -> Facts:
        return {
            "name": self.get("Name") or "NVIDIA GPU",
            "memory_bytes": getattr(self.get("MemoryInfo"), "total", None),
            "driver": self.nvml.nvmlSystemGetDriverVersion(),
            "power_limit_w": scaled(self.get("EnforcedPowerLimit"), 1e-3),
            "default_power_limit_w": scaled(self.get("PowerManagementDefaultLimit"), 1e-3),
        }

    def sample(self) -> Facts:
        mask = self.get("CurrentClocksEventReasons CurrentClocksThrottleReasons")
        throttle = None
        if mask is not None:
            throttle = [reason for reason, bits in THROTTLES.items() if mask & bits]
        return {
            "watts": scaled(self.get("PowerUsage"), 1e-3),
            "temperature_c": self.get("TemperatureV Temperature", 0),
            "core_mhz": self.get("ClockInfo", 0),
            "memory_mhz": self.get("ClockInfo", 2),
            "memory_used_bytes": getattr(self.get("MemoryInfo"), "used", None),
            "throttle": throttle,
            "pcie_generation": self.get("CurrPcieLinkGeneration"),
            "pcie_width": self.get("CurrPcieLinkWidth"),
        }

    def held_by(self, pids: set[int], running: Iterable[int]) -> Facts:
        """Whether these processes are on the card (None if unseen), and with how many bytes."""
        compute = self.get("ComputeRunningProcesses_v3 ComputeRunningProcesses_v2")
        vulkan = self.get("GraphicsRunningProcesses_v3 GraphicsRunningProcesses_v2")
        listed = (compute or []) + (vulkan or [])
        ours = {user.pid: user.usedGpuMemory for user in listed if user.pid in pids}
        if None in ours.values():
            return {"on": True}
        if ours:
            return {"on": True, "bytes": sum(ours.values())}
        # From inside a container, the driver's process ids may be the host's.
        all_known = {user.pid for user in listed} <= set(running)
        if SEES_ALL and compute is not None and all_known:
            return {"on": False}
        return {"on": None}

    def others_share(self, pids: set[int], since: float) -> float | None:
        """The share of the card that other processes had since then. None if it does not say."""
        samples = self.get("ProcessUtilization", int(since * 1e6))
        if not samples:
            return None
        percent: dict[int, int] = {}
        for sample in samples:
            if sample.smUtil <= 100:
                percent[sample.pid] = max(sample.smUtil, percent.get(sample.pid, 0))
        others = sorted(percent[pid] for pid in percent if pid not in pids)
        if not self.held_by(pids, ())["on"]:
            others = others[:-1]  # The driver has another id for the engine, as in a container.
        return min(sum(others) / 100, 1)

    def busy_share_at_rest(self, pids: set[int]) -> float:
        """The load of a shared card, for a driver that cannot say which part is the engine's."""
        users = self.get("ComputeRunningProcesses_v3 ComputeRunningProcesses_v2") or []
        others = [user for user in users if user.pid not in pids]
        if not others or len(users) < 2:
            return 0
        return settled_share(lambda: getattr(self.get("UtilizationRates"), "gpu", None))


class PciCard:
    """A card as Linux shows it. Only AMD's driver offers all the sensors."""

    def __init__(self, address: str) -> None:
        self.id = self.address = address
        self.folder = f"{SYSFS}/bus/pci/devices/{address}"
        self.hwmon = "hwmon/" + "".join(listing(self.folder + "/hwmon")[:1])
        self.driver = os.path.basename(link(self.folder + "/driver"))

    def get(self, name: str) -> str:
        return read(f"{self.folder}/{name}")

    def sensor(self, name: str, factor: float) -> float | None:
        return scaled(self.get(f"{self.hwmon}/{name}"), factor)

    def is_built_in(self) -> bool:
        """Whether it is part of a processor, such as Strix Halo, and has no memory of its own."""
        # The third byte of this file is its format: 1 on a card, 2 or more in a processor.
        with suppress(OSError, IndexError), open(self.folder + "/gpu_metrics", "rb") as file:
            return file.read(4)[2] >= 2
        return 0 < (scaled(self.get("mem_info_vram_total")) or 0) <= SMALL_VRAM_BYTES

    def memory(self, amount: str) -> float | None:
        """The "total" or "used" bytes. Built-in graphics keeps models in main memory, as GTT."""
        vram = scaled(self.get("mem_info_vram_" + amount))
        if vram is None or not self.is_built_in():
            return vram
        return vram + (scaled(self.get("mem_info_gtt_" + amount)) or 0)

    def name(self) -> str:
        """From the card itself, else from the system's lists of ids."""
        vendor, device, revision = (self.get(part)[2:] for part in ("vendor", "device", "revision"))
        maker = VENDORS["0x" + vendor]
        share = os.path.dirname(SYSFS.rstrip("/")) + "/usr/share/"
        name: str | None = self.get("product_name")
        if maker == "AMD" and not name:
            ids = read(share + "libdrm/amdgpu.ids")
            name = first(f"^{device.upper()},\\s*{revision.upper()},(.+)", ids)
        if not name:
            ids = read(share + "hwdata/pci.ids") or read(share + "misc/pci.ids")
            chip = first(f"^{vendor} .*\n(?:[\t#].*\n)*?\t{device} (.+)", ids) or ""
            name = first(r"\[(.+)\]", chip) or chip or f"GPU {vendor}-{device}"
        return name if name.startswith(maker) else f"{maker} {name}"

    def describe(self) -> Facts:
        version = read(f"{SYSFS}/module/{self.driver}/version") or os.uname().release.split("-")[0]
        return {
            "name": self.name(),
            "memory_bytes": self.memory("total"),
            "driver": f"{self.driver} {version}" if self.driver else None,
            "power_limit_w": self.sensor("power1_cap", 1e-6) or None,
            "default_power_limit_w": self.sensor("power1_cap_default", 1e-6) or None,
        }

    def sample(self) -> Facts:
        # A Radeon sits behind its own PCIe switch, whose inner link is always at full speed.
        port = os.path.realpath(self.folder)
        while read(os.path.dirname(port) + "/vendor") == "0x1002":
            port = os.path.dirname(port)
        speed = first(r"^(2\.5|\d+)", read(port + "/current_link_speed"))
        return {
            "watts": self.sensor("power1_average", 1e-6) or self.sensor("power1_input", 1e-6),
            "temperature_c": self.sensor("temp1_input", 1e-3),
            "core_mhz": self.sensor("freq1_input", 1e-6),
            "memory_mhz": self.sensor("freq2_input", 1e-6),
            "memory_used_bytes": self.memory("used"),
            "pcie_generation": PCIE_GENERATIONS.get(speed or ""),
            "pcie_width": scaled(read(port + "/current_link_width")) if speed else None,
        }

    def held_by(self, pids: set[int], running: Iterable[int]) -> Facts:
        held = 0
        all_seen = self.driver != "nvidia"  # That driver keeps no accounts here.
        for pid in pids:
            files = listing(f"/proc/{pid}/fd")
            opened = [fd for fd in files if link(f"/proc/{pid}/fd/{fd}").startswith("/dev/dri/")]
            accounts = [drm_bytes(read(f"/proc/{pid}/fdinfo/{fd}"), self.id) for fd in opened]
            held += max([self.rocm_bytes(pid), *(size or 0 for size in accounts)])
            if not files or None in accounts:
                all_seen = False
        if held:
            return {"on": True, "bytes": held}
        return {"on": False if all_seen else None}

    def others_share(self, pids: set[int], since: float) -> float | None:
        return None  # The kernel shows a process's share only to the user who owns it.

    def busy_share_at_rest(self, pids: set[int]) -> float:
        # ROCm can keep a card at 100% while it idles, so that counts only beside another program.
        on_rocm = {int(pid) for pid in listing(SYSFS + "/class/kfd/kfd/proc") if pid.isdigit()}
        if on_rocm & pids and not any(self.rocm_bytes(pid) for pid in on_rocm - pids):
            return 0
        return settled_share(lambda: scaled(self.get("gpu_busy_percent")))

    def rocm_bytes(self, pid: int) -> int:
        """ROCm keeps its own accounts, by a node number that stands for the card's address."""
        kfd = SYSFS + "/class/kfd/kfd"
        domain, bus, slot, function = (int(part, 16) for part in re.split("[:.]", self.address))
        place = {f"domain {domain}", f"location_id {bus << 8 | slot << 3 | function}"}
        for node in listing(kfd + "/topology/nodes"):
            if place <= set(read(f"{kfd}/topology/nodes/{node}/properties").splitlines()):
                gpu = read(f"{kfd}/topology/nodes/{node}/gpu_id")
                return int(read(f"{kfd}/proc/{pid}/vram_{gpu}") or 0)
        return 0


def drm_bytes(fdinfo: str, address: str) -> int | None:
    """What one open graphics device holds on this card; None if the kernel does not say."""
    if first(r"^drm-pdev:(.+)", fdinfo) not in (address, None):
        return 0
    pools = re.findall(r"^drm-(?:memory|total)-(?!cycles)(\w+):\s*(\d+) ?(\w?)", fdinfo, re.M)
    sizes = {pool: int(size) * UNIT_BYTES[unit] for pool, size, unit in pools}
    return sum(sizes.values()) if sizes else None


CARDS: list[NvidiaCard | PciCard] = []


def nvidia_cards(source: str | None) -> list[NvidiaCard]:
    import ctypes

    try:
        if sys.platform != "win32":
            ctypes.CDLL("libnvidia-ml.so.1")  # Without a driver, pynvml is not worth its import.
    except OSError:
        return []
    if source:
        sys.modules["pynvml"] = type(sys)("pynvml")
        exec(source, vars(sys.modules["pynvml"]))
    import pynvml

    cards = []
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            with suppress(pynvml.NVMLError):
                cards.append(NvidiaCard(pynvml, index))
    return cards


def find_cards(pynvml_source: str | None) -> list[NvidiaCard | PciCard]:
    """Also keeps them, for the questions that follow."""
    CARDS[:] = sorted(nvidia_cards(pynvml_source), key=lambda card: card.address)
    for address in listing(SYSFS + "/bus/pci/devices"):
        folder = f"{SYSFS}/bus/pci/devices/{address}"
        if read(folder + "/class").startswith("0x03") and read(folder + "/vendor") in VENDORS:
            card = PciCard(address)
            if card.driver != "vfio-pci" and all(known.address != address for known in CARDS):
                CARDS.append(card)
    return CARDS


def sample(devices: list[str]) -> list[Facts]:
    return [dict(card.sample(), device=card.id) for card in CARDS if card.id in devices]


def holdings(pid: int) -> Facts:
    """By card: whether this process and its children are on it (None if unseen), and how much."""
    table = processes() if CARDS else {}
    pids = family(pid, table)
    return {
        card.id: dict(card.held_by(pids, table), card_used_bytes=card.sample()["memory_used_bytes"])
        for card in CARDS
    }
