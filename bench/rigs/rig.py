"""A machine with its cards: this one, or one reached through ssh."""

import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from bench.config import RigConfig, arguments
from bench.errors import BenchError, Say
from bench.files import read_text
from bench.records import Hardware, ModelFile, Reading, digest, now
from bench.rigs.channel import Channel, ProbeError
from bench.rigs.disturbances import Observation
from bench.rigs.hashes import hash_files
from bench.rigs.placement import Account, Holding, declared, place
from bench.rigs.probe.keeper import free_port
from bench.rigs.probe.servers import is_llama_cpp

if TYPE_CHECKING:
    from bench.rigs.meters import Meter


@dataclass(frozen=True)
class Process:
    """An engine's process on a rig."""

    pid: int
    argv: Sequence[str]
    cwd: str | None


@dataclass(frozen=True)
class Launched(Process):
    url: str  # Where this machine reaches it.
    alive: Callable[[], bool]


class Rig:
    """Each method asks the probe on that machine, and may be called from any thread."""

    def __init__(self, name: str | None, table: RigConfig, say: Say) -> None:
        self.name = name
        self.table = table
        self.say = say
        self.meter: Meter | None = None  # Also None for one that the owner reads.
        self._ssh = None if table.ssh is None else _destination(table.ssh)
        self._lock = threading.Lock()
        self._channel = Channel(self._ssh)  # It starts while the caller does other things.
        self._facts: dict[str, Any] = {}
        self._found: dict[str, Any] = {}  # What the last search for a server came to.

    @property
    def remote(self) -> bool:
        return self._ssh is not None

    def _ask(self, job: str, progress: Callable[[int], None] | None = None, **given: object) -> Any:
        with self._lock:
            self._connect()
            return self._channel.ask(job, progress, **given)

    def _connect(self) -> dict[str, Any]:
        """Have a probe that knows its cards: the first, or a new one after ssh has dropped."""
        if self._channel.used and not self._channel.alive():
            self._channel.close()
            self._channel, self._facts = Channel(self._ssh), {}
        if not self._facts:
            source = _pynvml_source() if self.remote else None
            self._facts = self._channel.ask("inventory", pynvml_source=source)
        return self._facts

    @property
    def _machine(self) -> dict[str, Any]:
        with self._lock:
            return self._facts or self._connect()

    @property
    def names(self) -> list[str]:
        """Its host and user names, which must never be published."""
        dialled = self._ssh[-1].removeprefix("ssh://").split("@") if self._ssh else []
        return list(dict.fromkeys([*self._machine["names"], *dialled]))

    @property
    def identity(self) -> str:
        """The same for one machine, whatever it is called in bench.toml or reached by."""
        return digest(self._machine["identity"])[:16]

    def inventory(self) -> Hardware:
        return Hardware(origin="measured", **self._machine["hardware"])

    def find_server(self, url: str) -> Process | None:
        """The engine behind `url`, if it is seen to run here and not behind a tunnel."""
        self._found = self._find(url)
        if "pid" not in self._found:
            return None
        return Process(self._found["pid"], self._found["argv"], self._found.get("cwd"))

    def _find(self, url: str) -> dict[str, Any]:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        try:
            answers = socket.getaddrinfo(parts.hostname, port, type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            return {"elsewhere": True}
        return dict(self._ask("find", addresses=[answer[4][0] for answer in answers], port=port))

    def hash_weights(self, path: str) -> list[ModelFile]:
        """A GGUF file with its sibling shards, or a folder's safetensors. Empty if not found."""
        found = self._weights(path)
        return hash_files(found, self._ask, self.identity, self.say) if found else []

    def gguf_headers(self, path: str) -> list[tuple[dict[str, Any], int]]:
        """For a GGUF file and each sibling shard, its metadata and its number of parameters."""
        headers = []
        for file in self._weights(path):
            try:
                header = self._ask("gguf_header", path=file["path"])
            except ProbeError as error:
                raise BenchError(f"Cannot read {file['path']}: {error.cause}.") from error
            if header is None:
                raise BenchError(f"{file['path']} is not a whole GGUF file. Download it again.")
            headers.append(header)
        return headers

    def _weights(self, path: str) -> list[dict[str, Any]]:
        paths = [path]
        if self._found.get("contained"):
            # A path that an engine in a container was given may mean another file outside it.
            start = "root" if path.startswith("/") else "cwd/"
            paths = [f"/proc/{self._found['pid']}/{start}{path}"]
            if path not in " ".join(self._found["argv"]):
                paths.append(path)
        for candidate in paths:
            found = self._ask("weights", path=candidate)
            if found:
                return list(found)
        return []

    def read_file(self, path: str) -> str:
        """A small text file on the rig. Empty if it cannot be read."""
        return str(self._ask("read_file", path=path))

    @contextmanager
    def scratch(self, files: dict[str, str]) -> Iterator[tuple[str, int]]:
        """A folder on the rig with these texts in it, and the bytes that are free there.

        The folder is removed however bench ends.
        """
        with closing(Channel(self._ssh)) as keeper:
            made = keeper.ask("scratch", files=files)
            yield made["path"], made["free_bytes"]

    @contextmanager
    def launch(self, argv: Sequence[str], log: Path) -> Iterator[Launched]:
        """Start a server that cannot outlive us. An argument "{port}" becomes a free port."""
        rig_port = self._ask("free_port")
        port = rig_port  # On this machine.
        forward = None
        if self.remote:
            port = free_port()
            forward = f"127.0.0.1:{port}:127.0.0.1:{rig_port}"
        words = [word.replace("{port}", str(rig_port)) for word in argv]
        log.parent.mkdir(parents=True, exist_ok=True)
        with closing(Channel(self._ssh, forward=forward, log=log)) as keeper:
            try:
                started = keeper.ask("keep", argv=words)
            except ProbeError as error:
                where = "the rig" if self.remote else "this machine"
                raise BenchError(
                    f"Cannot start {words[0]} on {where}: {error.cause}. "
                    "Give its full path as the engine's `command` in bench.toml."
                ) from error
            self._found = {}
            url = f"http://127.0.0.1:{port}"
            yield Launched(started["pid"], words, started["cwd"], url, keeper.alive)

    def hardware(
        self,
        server: Process | None,
        gpu_share: float | None,
        gpu_names: Sequence[str],
        weights_bytes: int | None = None,
    ) -> Hardware:
        """What the loaded model runs on, from the driver's view and the engine's own account."""
        fits_itself = server is not None and is_llama_cpp(server.argv)
        account = Account(gpu_share, gpu_names, weights_bytes, fits_itself)
        if server is None and (not self.remote or self._found.get("elsewhere")):
            return declared(self.table, self.inventory() if self.remote else Hardware(), account)
        machine = self.inventory()
        held = self._ask("holdings", pid=server.pid) if server else {}
        holdings = [Holding(**held.get(card.id, {})) for card in machine.gpus]
        sees_all = self._machine["sees_all_cards"]
        used, placement = place(machine.gpus, holdings, account, sees_all_cards=sees_all)
        no_card_found = placement == "unknown" and not used
        no_card_visible = not machine.gpus and gpu_share != 0
        if self.table.gpus and (no_card_found or no_card_visible):
            return declared(self.table, machine, account)
        return machine.model_copy(update={"used": used, "placement": placement})

    def read_cards(self, devices: Sequence[str]) -> list[Reading]:
        """One moment of telemetry from each of these cards, by `Gpu.id`."""
        return [Reading(at=now(), **facts) for facts in self._ask("sample", devices=list(devices))]

    def start_watch(self, server: Process, *, uses_cards: bool) -> bool:
        """Begin to watch what competes with the server. False where that cannot be seen."""
        return bool(self._ask("start_watch", pid=server.pid, uses_cards=uses_cards))

    def end_watch(self, ending_s: float) -> Observation:
        """What was seen since `start_watch`, in all and over its last `ending_s` seconds."""
        seen = Observation.model_validate(self._ask("end_watch", ending_s=ending_s))
        if self.table.dedicated_host:
            return seen.model_copy(update={"shares_host": False})
        return seen

    def close(self) -> None:
        self._channel.close()


def _destination(ssh: str | list[str]) -> list[str]:
    words = arguments(ssh)
    if words[0] == "ssh" and len(words) > 1:
        words = words[1:]
    if words[-1].startswith("-") or words[-1].isdigit():
        raise BenchError(
            f"A rig's `ssh` ends in '{words[-1]}'. Put options first and the destination last, "
            'as in ssh = "-p 2222 me@host".'
        )
    return words


def _pynvml_source() -> str | None:
    spec = find_spec("pynvml")
    return read_text(Path(spec.origin)) if spec and spec.origin else None


@contextmanager
def open_rig(name: str | None, table: RigConfig | None, say: Say) -> Iterator[Rig]:
    """This machine, or the one behind the table's `ssh`."""
    table = table or RigConfig()
    with ExitStack() as stack:
        rig = stack.enter_context(closing(Rig(name, table, say)))
        if table.meter:
            from bench.rigs.meters import open_meter

            # Here, so that a mistyped table stops the command before anything is measured.
            rig.meter = stack.enter_context(open_meter(table.meter))
        yield rig
