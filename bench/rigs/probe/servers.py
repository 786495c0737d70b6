"""The process behind an address."""

from __future__ import annotations

import os
import re
import socket
import sys
import time
from collections import namedtuple
from collections.abc import Iterable, Sequence
from contextlib import suppress

from .processes import ProcessEntry, family, processes, program
from .system import LINUX, Facts, first, link, listing, read

# The programs that are known to be engines, with the ports that they listen on by default.
ENGINE_PORTS = {
    "ollama": [11434],
    "llama": [8080, 9931],
    "llama-server": [8080, 9931],
    "llamafile": [8080],
    "llama_cpp": [8000],
    "vllm": [8000],
    "sglang": [30000],
    "mlx_lm": [8080],
    "koboldcpp": [5001],
    "lm-studio": [1234],
    "lm studio": [1234],
}
# Programs that pass a connection on to somewhere else.
RELAYS = re.compile(
    r"(auto)?ssh.*|socat|n(et)?c(at)?|kubectl|nginx.*|caddy|traefik|envoy|httpd|apache2|stunnel.*"
    r"|systemd.*|init|xinetd|rinetd|redir|cloudflared|tailscaled?|frp[cs]|chisel|litellm|open.webui"
    r"|llama-swap|code|.*(proxy|tunnel|relay|forward).*"
)
CONTAINER_PORTS = ("docker", "rootless", "pasta", "slirp4netns", "conmon")
PROXY_TRIES = 20
Socket = namedtuple("Socket", "address port peer_port listening uid inode open")


def is_llama_cpp(argv: Sequence[str]) -> bool:
    return program(ProcessEntry(0, None, argv)) in ("llama", "llama-server", "llamafile")


def address_of(packed: str, kind: int) -> str:
    """The kernel prints an address as 32-bit words in hexadecimal, in the machine's byte order."""
    words = [int(word, 16).to_bytes(4, sys.byteorder) for word in re.findall(".{8}", packed)]
    return socket.inet_ntop(kind, b"".join(words)).replace("::ffff:", "")


def sockets(pid: int | str = "self") -> list[Socket]:
    """The TCP sockets in that process's network."""
    rows = []
    for name, kind in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        for line in read(f"/proc/{pid}/net/{name}").splitlines()[1:]:
            _, local, remote, state, _, _, _, uid, _, inode = line.split()[:10]
            if inode == "0":
                continue  # No process holds it any more.
            address, port = local.split(":")
            rows.append(
                Socket(
                    address=address_of(address, kind),
                    port=int(port, 16),
                    peer_port=int(remote.split(":")[1], 16),
                    listening=state == "0A",
                    uid=int(uid),
                    inode=inode,
                    open=state == "01",
                )
            )
    return rows


def inodes(pids: Iterable[int]) -> set[str]:
    """Of the sockets that these processes hold."""
    found = set()
    for pid in pids:
        for fd in listing(f"/proc/{pid}/fd"):
            inode = first(r"^socket:\[(\d+)", link(f"/proc/{pid}/fd/{fd}"))
            if inode:
                found.add(inode)
    return found


def is_own(address: str) -> bool:
    """Whether one of this machine's interfaces has that address."""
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
                # What bench itself has open, or the far end has closed, passes nothing on.
                held = inodes(pids - {os.getpid(), os.getppid()})
                rows = [row for row in sockets() if row.inode in held]
                served = {port} | {row.port for row in rows if row.listening}
                return any(row.open and not served & {row.port, row.peer_port} for row in rows)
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


def other_users_engine(listener: Socket, table: dict[int, ProcessEntry]) -> int | None:
    """Another user's sockets do not lead to a process, so the account and port must."""
    theirs = {pid: task for pid, task in table.items() if task.uid == listener.uid}
    port = re.compile(rf"\b{listener.port}\b")
    naming = {pid for pid, task in theirs.items() if port.search(" ".join(task.argv))}
    if any(program(theirs[pid]) not in ENGINE_PORTS for pid in naming):
        return None
    for pid in sorted(theirs, key=lambda pid: (pid not in naming, pid)):
        usual_ports = ENGINE_PORTS.get(program(theirs[pid]))
        if not usual_ports:
            continue
        other_port = re.search(r"--port|ollama (?!serve)", " ".join(theirs[pid].argv))
        on_its_usual_port = listener.port in usual_ports and not other_port
        alone_in_account = set(theirs) <= family(pid, table)
        if pid in naming or on_its_usual_port or alone_in_account:
            return pid
    return None


def listener_at(addresses: list[str], port: int) -> tuple[str, Socket | None]:
    """The first of these addresses at which something listens on the port, and its socket."""
    bound = {row.address: row for row in reversed(sockets()) if row.listening and row.port == port}
    for address in addresses:
        row = bound.get(address) or bound.get("::" if ":" in address else "0.0.0.0")
        if row:
            return address, row
    return addresses[-1], bound.get("::")  # Which may take IPv4 as well.


def holder(listener: Socket, table: dict[int, ProcessEntry]) -> int | None:
    """The process that has this socket open. Only our own user's can be seen."""
    owned = (pid for pid in sorted(table) if table[pid].uid == listener.uid)
    return next((pid for pid in owned if listener.inode in inodes([pid])), None)


def find(addresses: list[str], port: int) -> Facts:
    """The engine's process, or whether the engine is known to be `elsewhere`."""
    if not all(one.startswith("127.") or one == "::1" or is_own(one) for one in addresses):
        return {"elsewhere": True}
    table = processes()
    engines = [pid for pid in sorted(table) if program(table[pid]) in ENGINE_PORTS]
    if not LINUX:
        return find_without_proc(engines, table, port)
    address, listener = listener_at(addresses, port)
    pid = holder(listener, table) if listener else None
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


def find_without_proc(engines: list[int], table: dict[int, ProcessEntry], port: int) -> Facts:
    for pid in engines:
        import psutil

        with suppress(psutil.Error):
            task = psutil.Process(pid)
            if any(c.status == "LISTEN" and c.laddr[1] == port for c in task.net_connections()):
                return {"pid": pid, "argv": table[pid].argv, "cwd": task.cwd()}
    return {}
