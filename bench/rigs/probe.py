"""The probe: what a rig says about itself, as JSON lines in answer to JSON lines.

This one file is sent to a rig's own python3, so it keeps to the standard library of Python 3.7.
It writes nothing to the rig's disk, and ends when its input does.
"""

# pathlib and typing would double the time that the probe takes to start.
# ruff: noqa: PTH109, PTH111, PTH112, PTH113, PTH115, PTH116, PTH118, PTH119, PTH120, PTH123, PTH208
from __future__ import annotations

import json
import os
import re
import socket
import sys
import time
from collections import namedtuple
from contextlib import suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    Facts = dict[str, Any]

LINUX = sys.platform == "linux"
SYSFS = os.environ.get("BENCH_SYSFS", "/sys")


def emit(**facts: Any) -> None:
    # The first newline ends whatever a login script left unfinished.
    sys.stdout.write("\n" + json.dumps(facts) + "\n")
    sys.stdout.flush()


def read(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read().strip()
    return ""


def listing(folder: str) -> list[str]:
    with suppress(OSError):
        return sorted(os.listdir(folder))
    return []


def link(path: str) -> str:
    with suppress(OSError):
        return os.readlink(path)
    return ""


def first(pattern: str, text: str) -> str | None:
    found = re.search(pattern, text, re.MULTILINE)
    return found.group(1).strip() if found else None


def scaled(value: str | float | None, factor: float = 1) -> float | None:
    with suppress(ValueError):
        return None if value is None else round(float(value) * factor, 3)
    return None


# Cards.

VENDORS = {"0x10de": "NVIDIA", "0x1002": "AMD", "0x8086": "Intel"}
THROTTLES = {"power_cap": 0x4, "hardware": 0x8, "thermal": 0x60, "power_brake": 0x80}
PCIE_GENERATIONS = {"2.5": 1, "5": 2, "8": 3, "16": 4, "32": 5, "64": 6}
# WSL shows neither the machine's cards nor the processes on them.
SEES_ALL = sys.platform == "darwin" or (LINUX and "microsoft" not in os.uname().release.lower())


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
        return {
            "watts": scaled(self.get("PowerUsage"), 1e-3),
            "temperature_c": self.get("TemperatureV Temperature", 0),
            "core_mhz": self.get("ClockInfo", 0),
            "memory_mhz": self.get("ClockInfo", 2),
            "memory_used_bytes": getattr(self.get("MemoryInfo"), "used", None),
            "throttle": None if mask is None else [n for n in THROTTLES if mask & THROTTLES[n]],
            "pcie_generation": self.get("CurrPcieLinkGeneration"),
            "pcie_width": self.get("CurrPcieLinkWidth"),
        }

    def held_by(self, pids: set[int], running: Iterable[int]) -> Facts:
        compute = self.get("ComputeRunningProcesses_v3 ComputeRunningProcesses_v2")
        vulkan = self.get("GraphicsRunningProcesses_v3 GraphicsRunningProcesses_v2")
        listed = (compute or []) + (vulkan or [])
        ours = {user.pid: user.usedGpuMemory for user in listed if user.pid in pids}
        if ours:
            return {"on": True, "bytes": None if None in ours.values() else sum(ours.values())}
        # From inside a container, the driver's process ids may be the host's.
        clear = SEES_ALL and compute is not None and {user.pid for user in listed} <= set(running)
        return {"on": False if clear else None}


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

    def name(self) -> str:
        vendor, device, revision = (self.get(part)[2:] for part in ("vendor", "device", "revision"))
        maker, share = VENDORS["0x" + vendor], os.path.dirname(SYSFS.rstrip("/")) + "/usr/share/"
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
            "memory_bytes": scaled(self.get("mem_info_vram_total")),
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
            "memory_used_bytes": scaled(self.get("mem_info_vram_used")),
            "pcie_generation": PCIE_GENERATIONS.get(speed or ""),
            "pcie_width": scaled(read(port + "/current_link_width")) if speed else None,
        }

    def held_by(self, pids: set[int], running: Iterable[int]) -> Facts:
        held, clear = 0, self.driver != "nvidia"
        for pid in pids:
            files = listing(f"/proc/{pid}/fd")
            opened = [fd for fd in files if link(f"/proc/{pid}/fd/{fd}").startswith("/dev/dri/")]
            accounts = [drm_bytes(read(f"/proc/{pid}/fdinfo/{fd}"), self.id) for fd in opened]
            held += max([self.rocm_bytes(pid), *(size or 0 for size in accounts)])
            clear = clear and bool(files) and None not in accounts
        return {"on": True, "bytes": held} if held else {"on": False if clear else None}

    def rocm_bytes(self, pid: int) -> int:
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
    sizes = {pool: int(size) << 10 * " KMG".index(unit or " ") for pool, size, unit in pools}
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


def inventory(pynvml_source: str | None = None) -> Facts:
    import getpass

    CARDS[:] = sorted(nvidia_cards(pynvml_source), key=lambda card: card.address)
    for address in listing(SYSFS + "/bus/pci/devices"):
        folder = f"{SYSFS}/bus/pci/devices/{address}"
        if read(folder + "/class").startswith("0x03") and read(folder + "/vendor") in VENDORS:
            card = PciCard(address)
            if card.driver != "vfio-pci" and all(known.address != address for known in CARDS):
                CARDS.append(card)
    machine = linux_machine() if LINUX else other_machine()
    machine["gpus"] += [dict(card.describe(), id=card.id) for card in CARDS]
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


def sample(devices: list[str]) -> list[Facts]:
    return [dict(card.sample(), device=card.id) for card in CARDS if card.id in devices]


def holdings(pid: int) -> Facts:
    """By card: whether this process and its children are on it (None if unseen), and how much."""
    table = processes() if CARDS else {}
    return {card.id: card.held_by(family(pid, table), table) for card in CARDS}


# The process behind an address.

ENGINE_PORTS = {
    "ollama": 11434, "llama-server": 8080, "llamafile": 8080, "llama_cpp": 8000, "vllm": 8000,
    "sglang": 30000, "mlx_lm": 8080, "koboldcpp": 5001, "lm-studio": 1234, "lm studio": 1234,
}  # fmt: skip
RELAYS = re.compile(
    r"(auto)?ssh.*|socat|n(et)?c(at)?|kubectl|nginx.*|caddy|traefik|envoy|httpd|apache2|stunnel.*"
    r"|systemd.*|init|xinetd|rinetd|redir|cloudflared|tailscaled?|frp[cs]|chisel|litellm|open.webui"
    r"|llama-swap|code|.*(proxy|tunnel|relay|forward).*"
)
CONTAINER_PORTS = ("docker", "rootless", "pasta", "slirp4netns", "conmon")
PROXY_TRIES = 20
Task = namedtuple("Task", "parent uid argv")
Socket = namedtuple("Socket", "address port peer_port listening uid inode")


def processes() -> dict[int, Task]:
    table = {}
    for pid in filter(str.isdigit, listing("/proc") if LINUX else []):
        found = re.search(
            r"^PPid:\s*(\d+).*?^Uid:\s*(\d+)", read(f"/proc/{pid}/status"), re.M | re.S
        )
        if found:
            argv = read(f"/proc/{pid}/cmdline").rstrip("\0").split("\0")
            table[int(pid)] = Task(int(found.group(1)), int(found.group(2)), argv)
    if not LINUX:
        with suppress(ImportError):
            import psutil

            for task in psutil.process_iter(["ppid", "cmdline"]):
                table[task.pid] = Task(task.info["ppid"], None, task.info["cmdline"] or [""])
    return table


def family(pid: int, table: dict[int, Task]) -> set[int]:
    members, born = set(), {pid}
    while born:
        members |= born
        born = {child for child, task in table.items() if task.parent in born} - members
    return members


def program(task: Task) -> str:
    """What a process runs: its executable, or an interpreter's script or module."""
    words = [os.path.basename(word).lower() for word in task.argv if not word.startswith("-")]
    scripted = len(words) > 1 and words[0].startswith(("python", "node"))
    return str((words or [""])[scripted].split(".")[0])


def sockets(pid: int | str = "self") -> list[Socket]:
    rows = []
    for name, kind in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        for line in read(f"/proc/{pid}/net/{name}").splitlines()[1:]:
            cells = line.split()
            if cells[9] != "0":
                words, port = cells[1].split(":")
                parts = [int(word, 16) for word in re.findall("." * 8, words)]
                packed = b"".join(part.to_bytes(4, sys.byteorder) for part in parts)
                address = socket.inet_ntop(kind, packed).replace("::ffff:", "")
                ports = int(port, 16), int(cells[2][-4:], 16)
                rows.append(Socket(address, *ports, cells[3] == "0A", int(cells[7]), cells[9]))
    return rows


def inodes(pids: Iterable[int]) -> set[str]:
    links = (link(f"/proc/{pid}/fd/{fd}") for pid in pids for fd in listing(f"/proc/{pid}/fd"))
    return {target[8:-1] for target in links if target.startswith("socket:[")}


def is_own(address: str) -> bool:
    kind = socket.AF_INET6 if ":" in address else socket.AF_INET
    # Connecting a datagram socket sends nothing; it only picks the address to send from.
    with suppress(OSError), socket.socket(kind, socket.SOCK_DGRAM) as route:
        route.connect((address, 9))
        return bool(route.getsockname()[0] == address)
    return False


def passes_on(pids: set[int], address: str, port: int) -> bool:
    """Whether a program that we do not know dials out, or has, when it is asked something."""

    def dialled() -> int:
        return int(first(r"^Tcp:(?: -?\d+){4} (\d+)", read("/proc/net/snmp")) or 0)  # ActiveOpens.

    # The count is the whole machine's, so one try in which only we dialled is the proof.
    for _ in range(PROXY_TRIES):
        before = dialled()
        with socket.create_connection((address, port), 5) as caller:
            caller.sendall(b"GET /v1/models HTTP/1.1\r\nHost: localhost\r\n\r\n")
            caller.recv(65536)
            if dialled() - before <= 1:
                held = inodes(pids - {os.getpid()})
                rows = [row for row in sockets() if row.inode in held]
                served = {row.port for row in rows if row.listening}
                return any(not served & {row.port, row.peer_port} for row in rows)
    return True


def in_container(engines: list[int], address: str, port: int) -> int | None:
    """The engine in a network of its own at which a connection to this address arrives."""

    def callers(pid: int) -> set[tuple[int, int]]:
        rows, held = sockets(pid), inodes([pid])
        served = {row.port for row in rows if row.listening and (not held or row.inode in held)}
        return {(row.port, row.peer_port) for row in rows if row.port in served}

    ours = {row.inode for row in sockets() if row.listening}
    apart = [pid for pid in engines if not ours & {row.inode for row in sockets(pid)}]
    before = {pid: callers(pid) for pid in apart}
    with suppress(OSError), socket.create_connection((address, port), 2):
        for _ in range(50 if apart else 0):
            time.sleep(0.01)
            for pid in apart:
                if callers(pid) - before[pid]:
                    return pid
    return None


def other_users_engine(listener: Socket, table: dict[int, Task]) -> int | None:
    """Another user's sockets do not lead to a process, so the account and port must."""
    theirs = {pid: task for pid, task in table.items() if task.uid == listener.uid}
    port = re.compile(rf"\b{listener.port}\b")
    naming = {pid for pid, task in theirs.items() if port.search(" ".join(task.argv))}
    if any(program(theirs[pid]) not in ENGINE_PORTS for pid in naming):
        return None
    for pid in sorted(theirs, key=lambda pid: (pid not in naming, pid)):
        usual = ENGINE_PORTS.get(program(theirs[pid]))
        words = " ".join(theirs[pid].argv)
        by_default = usual == listener.port and not re.search(r"--port|ollama (?!serve)", words)
        if usual and (pid in naming or by_default or set(theirs) <= family(pid, table)):
            return pid
    return None


def find(addresses: list[str], port: int) -> Facts:
    """The engine's process, or whether the engine is known to be `elsewhere`."""
    if not all(one.startswith("127.") or one == "::1" or is_own(one) for one in addresses):
        return {"elsewhere": True}
    table = processes()
    engines = [pid for pid in sorted(table) if program(table[pid]) in ENGINE_PORTS]
    if not LINUX:
        return find_without_proc(engines, table, port)
    rows = [row for row in sockets() if row.listening and row.port == port]
    address, listener = next(
        (
            (one, row)
            for one in addresses
            for bound in ([one, "::"] if ":" in one else [one, "0.0.0.0"])
            for row in rows
            if row.address == bound
        ),
        (addresses[-1], next((row for row in rows if row.address == "::"), None)),
    )
    owners = (pid for pid in sorted(table) if listener and table[pid].uid == listener.uid)
    pid = next((pid for pid in owners if listener and listener.inode in inodes([pid])), None)
    if pid is None or program(table[pid]).startswith(CONTAINER_PORTS):
        contained = in_container(engines, address, port)
        if contained is not None:
            return {"pid": contained, "argv": table[contained].argv, "contained": True}
        if pid is not None or listener is None:
            return {"elsewhere": True}
        pid = other_users_engine(listener, table)
        if pid is None:
            return {}
    elif pid not in engines:
        name, pids = program(table[pid]), family(pid, table)
        try:
            relays = RELAYS.fullmatch(name) or passes_on(pids, address, port)
        except OSError:
            return {}
        if relays and not (name == "llama-swap" and pids & set(engines)):
            return {"elsewhere": True}
    return {"pid": pid, "argv": table[pid].argv, "cwd": link(f"/proc/{pid}/cwd") or None}


def find_without_proc(engines: list[int], table: dict[int, Task], port: int) -> Facts:
    for pid in engines:
        import psutil

        with suppress(psutil.Error):
            task = psutil.Process(pid)
            if any(c.status == "LISTEN" and c.laddr[1] == port for c in task.net_connections()):
                return {"pid": pid, "argv": table[pid].argv, "cwd": task.cwd()}
    return {}


# Weights.

MAX_SHARDS = 10_000


def shards(name: str) -> list[str]:
    found = re.fullmatch(r"(.*-)(\d+)(-of-(\d+)\.(?:gguf|safetensors))", name, re.IGNORECASE)
    if not found or not 0 < int(found.group(4)) <= MAX_SHARDS:
        return [name]
    stem, number, rest, count = found.groups()
    return [stem + str(n + 1).zfill(len(number)) + rest for n in range(int(count))]


def stamp(path: str) -> list[Any] | None:
    """Changes whenever the content may have; the size comes second."""
    if not os.path.isfile(path):
        return None
    facts = os.stat(path)
    return [os.path.realpath(path), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def weights(path: str) -> list[Facts]:
    """Every file that the weights at `path` should have; one that is missing has no stamp."""
    path = os.path.expanduser(path)
    if os.path.isdir(path):
        folder = path
        names = {name for name in listing(path) if re.fullmatch(r"[^.].*\.safetensors", name)}
        index = read(os.path.join(path, "model.safetensors.index.json"))
        # An index left over from the model before it was quantised names none of the files.
        indexed = set(re.findall(r':\s*"([^"/\\]+\.safetensors)"', index))
        names = names | indexed if names & indexed else {s for name in names for s in shards(name)}
    else:
        folder, name = os.path.split(path)
        names = set(shards(name))
    paths = [os.path.join(folder, name) for name in sorted(names)]
    files = [{"name": os.path.basename(one), "path": one, "stamp": stamp(one)} for one in paths]
    return files if any(file["stamp"] for file in files) else []


def sha256(path: str) -> str | None:
    """None for a file that cannot be read, or that changed meanwhile."""
    import hashlib

    before, state, block = stamp(path), hashlib.sha256(), memoryview(bytearray(2**20))
    told = time.monotonic()
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        for size in iter(lambda: file.readinto(block), 0):
            state.update(block[:size])
            if time.monotonic() - told > 5:
                told = time.monotonic()
                emit(progress=file.tell())
        return state.hexdigest() if stamp(path) == before else None
    return None


# Servers.

STOP_GRACE_S = 5


def free_port() -> int:
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return int(holder.getsockname()[1])


def keep(argv: list[str]) -> None:
    """Run a server until it ends or our input closes, which it does however bench ends."""
    import ctypes
    import signal
    import subprocess
    import threading

    def die_with_the_keeper() -> None:
        ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG

    def end(*, by_force: bool) -> None:
        with suppress(OSError):
            if sys.platform == "win32":
                server.kill()
            else:
                os.killpg(server.pid, signal.SIGKILL if by_force else signal.SIGTERM)

    def watch() -> None:
        while os.read(0, 4096):
            pass
        end(by_force=False)
        time.sleep(STOP_GRACE_S)
        end(by_force=True)

    server = subprocess.Popen(
        [os.path.expanduser(word) for word in argv],
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        start_new_session=True,
        preexec_fn=die_with_the_keeper if LINUX else None,
    )
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        threading.Thread(target=watch, daemon=True).start()
        emit(answer={"pid": server.pid, "cwd": os.getcwd()})
        server.wait()
    finally:
        end(by_force=True)
    sys.exit()


def main() -> None:
    jobs: list[Any] = [inventory, sample, holdings, find, weights, sha256, free_port, keep]
    by_name = {job.__name__: job for job in jobs}
    for line in sys.stdin.buffer:
        name, arguments = json.loads(line)
        try:
            emit(answer=by_name[name](**arguments))
        except BrokenPipeError:
            return
        except Exception as error:
            emit(error=getattr(error, "strerror", None) or repr(error))


if __name__ == "__main__":
    main()
