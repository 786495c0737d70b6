"""Finding the process behind an address, and starting servers that cannot outlive us."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import psutil
import pytest

from bench.config import RigConfig
from bench.errors import BenchError
from bench.rigs import open_rig
from bench.rigs.probe import processes, servers
from bench.rigs.probe.keeper import free_port
from bench.rigs.probe.processes import ProcessEntry
from bench.rigs.probe.servers import Socket
from tests.support.cards import GIB, Nvidia
from tests.support.scripted import ScriptedEngine
from tests.support.sshd import SSHD, eventually, listening, sshd

WEB_SERVER = ["python3", "-u", "-m", "http.server", "--bind", "127.0.0.1", "{port}"]
FORWARDER = """
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    caller, _ = server.accept()
    with caller:
        if request := caller.recv(65536):
            with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as onward:
                onward.sendall(request)
                caller.sendall(onward.recv(65536))
"""
PUBLISHER = """
import ctypes, os, socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
ctypes.CDLL(None).setns(os.open(f"/proc/{sys.argv[2]}/ns/net", os.O_RDONLY), 0)
while True:
    with server.accept()[0] as caller, socket.create_connection(("127.0.0.1", 8080)):
        caller.recv(1)
"""


@contextmanager
def running(argv, port):
    process = subprocess.Popen([str(word) for word in argv])
    try:
        eventually(lambda: listening(port))
        yield process
    finally:
        process.kill()
        process.wait()


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(params=["local", "ssh"])
def table(request, tmp_path, need):
    with ExitStack() as stack:
        remote = request.param == "ssh" and need(SSHD, "needs sshd")
        yield RigConfig(ssh=stack.enter_context(sshd(tmp_path / "ssh")) if remote else None)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_an_engine_on_this_machine_is_found(rig, host):
    with ScriptedEngine() as engine:
        url = f"http://{host}:{engine.port}"
        server = rig.find_server(url)
        assert (server.pid, server.cwd) == (os.getpid(), str(Path.cwd()))
    assert rig.find_server(url) is None


def test_an_engine_is_not_taken_for_whatever_listens_here_on_the_same_port(rig):
    with ScriptedEngine() as engine:
        assert rig.find_server(f"http://127.0.0.2:{engine.port}") is None


def test_only_this_machines_addresses_are_its_own():
    interfaces = [one for found in psutil.net_if_addrs().values() for one in found]
    assert all(servers.is_own(one.address) for one in interfaces if one.family == socket.AF_INET)
    assert not servers.is_own(
        "127.0.0.2"
    )  # It is reached from 127.0.0.1, as another host would be.


def test_an_engine_on_another_host_is_not_looked_for_here(monkeypatch):
    monkeypatch.setattr(servers, "is_own", lambda address: False)
    with ScriptedEngine() as engine:
        assert servers.find(["192.0.2.7"], engine.port) == {"elsewhere": True}


def test_an_ssh_tunnel_gets_no_hardware(rig, tmp_path, need):
    need(SSHD, "needs sshd")
    port = free_port()
    with ScriptedEngine() as engine, sshd(tmp_path / "ssh") as ssh:
        forward = f"127.0.0.1:{port}:127.0.0.1:{engine.port}"
        with running(["ssh", "-N", "-L", forward, *ssh], port):
            url = f"http://127.0.0.1:{port}"
            assert httpx2.get(f"{url}/api/version", trust_env=False).is_success
            assert rig.hardware(rig.find_server(url), 1, []).origin == "unknown"


def test_a_home_made_proxy_gets_no_hardware(rig):

    port = free_port()
    with ScriptedEngine() as engine:
        with running([sys.executable, "-c", FORWARDER, port, engine.port], port):
            assert rig.find_server(f"http://127.0.0.1:{port}") is None
        assert rig.find_server(engine.url)


@pytest.mark.parametrize(
    ("port", "others", "expected"),
    [
        (11434, {}, 10),
        (11500, {}, 10),  # The account runs nothing else, so the port is the engine's.
        (11434, {12: "bash"}, 10),
        (11500, {12: "bash"}, None),
        (11434, {12: "ssh -N -L 11434:localhost:11434 big"}, None),
        (9000, {12: "llama-server --port 9000"}, 12),
        (8080, {12: "llama-server --port 9000"}, None),
    ],
)
def test_another_users_engine_is_known_by_its_account_and_port(port, others, expected):
    table = {
        5: ProcessEntry(1, 1000, ["ollama", "serve"]),
        10: ProcessEntry(1, 999, ["/usr/local/bin/ollama", "serve"]),
        11: ProcessEntry(10, 999, ["/usr/local/bin/ollama", "runner", "--port", "40000"]),
        **{pid: ProcessEntry(1, 999, command.split()) for pid, command in others.items()},
    }
    listener = Socket("127.0.0.1", port, 0, True, 999, "1", False)
    assert servers.other_users_engine(listener, table) == expected


def test_an_engine_in_a_container_is_found_through_its_published_port(rig, tmp_path):
    if not (shutil.which("ip") and subprocess.call(["unshare", "--net", "true"]) == 0):
        pytest.skip("making a network namespace takes root")
    engine, publisher, port = tmp_path / "llama-server", tmp_path / "docker-proxy", free_port()
    engine.symlink_to(os.path.realpath(sys.executable))
    start = ["unshare", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "sh", engine]
    with rig.launch([*map(str, start), *WEB_SERVER[1:-1], "8080"], tmp_path / "log") as inside:
        eventually(lambda: "Serving" in (tmp_path / "log").read_text(encoding="utf-8"))
        publisher.write_text(PUBLISHER, encoding="utf-8")
        with running([sys.executable, publisher, port, inside.pid], port):
            assert rig.find_server(f"http://127.0.0.1:{port}").pid == inside.pid


def test_without_proc_a_known_engine_is_still_found(tmp_path, monkeypatch):
    port, program = free_port(), tmp_path / "llama-server"
    program.symlink_to(os.path.realpath(sys.executable))
    for module in (processes, servers):
        monkeypatch.setattr(module, "LINUX", False)
    with running([program, *WEB_SERVER[1:-1], port], port) as process, ScriptedEngine() as other:
        assert servers.find(["127.0.0.1"], port)["pid"] == process.pid
        assert servers.find(["127.0.0.1"], other.port) == {}


def test_a_launched_server_is_reached_logged_and_stopped(table, tmp_path):
    log = tmp_path / "logs" / "server.log"
    with open_rig("big", table, print) as rig, rig.launch(WEB_SERVER, log) as server:
        eventually(lambda: "Serving HTTP" in log.read_text(encoding="utf-8"))
        assert httpx2.get(f"{server.url}/missing", trust_env=False).status_code == 404
        assert server.alive()
        assert rig.hardware(server, 0, []).origin == "measured"
    assert gone(server.pid)
    assert not server.alive()
    assert "GET /missing" in log.read_text(encoding="utf-8")


def test_a_server_that_dies_is_noticed_and_one_that_is_missing_is_named(table, tmp_path):
    with open_rig("big", table, print) as rig:
        with rig.launch(["sh", "-c", "echo no memory >&2"], tmp_path / "log") as server:
            eventually(lambda: not server.alive())
        assert "no memory" in (tmp_path / "log").read_text(encoding="utf-8")
        missing = pytest.raises(BenchError, match=r"Cannot start no-such-server.*No such file")
        with missing, rig.launch(["no-such-server"], tmp_path / "log"):
            pass


def test_kill_9_of_bench_ends_the_server_and_its_children(table, tmp_path):
    script = (
        "import json, sys, time; from pathlib import Path\n"
        "from bench.config import RigConfig; from bench.rigs import open_rig\n"
        "with open_rig(None, RigConfig(ssh=json.loads(sys.argv[1])), print) as rig:\n"
        "    with rig.launch(['sh', '-c', 'sleep 60 & wait'], Path(sys.argv[2])) as server:\n"
        "        print(server.pid, flush=True); time.sleep(60)"
    )
    command = [sys.executable, "-c", script, json.dumps(table.ssh), tmp_path / "log"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as bench:
        server = psutil.Process(int(bench.stdout.readline()))
        started = [server, *eventually(server.children), *psutil.Process(bench.pid).children()]
        bench.kill()
    eventually(lambda: all(gone(process.pid) for process in started))


def test_a_server_ends_with_a_keeper_that_is_killed(rig, tmp_path):
    with rig.launch(["sleep", "60"], tmp_path / "log") as server:
        os.kill(psutil.Process(server.pid).ppid(), signal.SIGKILL)
        eventually(lambda: gone(server.pid))


def test_a_model_in_a_child_of_the_engine_counts(cards, tmp_path):
    cards.install(Nvidia(holds={}))
    with (
        open_rig(None, None, print) as rig,
        rig.launch(["sh", "-c", "sleep 60 & wait"], tmp_path / "log") as server,
    ):
        [child] = eventually(psutil.Process(server.pid).children)
        cards.set(holds={child.pid: 6 * GIB})
        assert rig.hardware(server, None, []).placement == "gpu"
