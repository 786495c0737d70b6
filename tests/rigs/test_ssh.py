import ast
import getpass
import hashlib
import os
import socket

import psutil
import pytest

from bench.config import RigConfig
from bench.errors import BenchError, CouldNotFinish
from bench.rigs import open_rig
from bench.rigs.channel import PROBE
from bench.rigs.probe.keeper import free_port
from tests.support.cards import Nvidia
from tests.support.scripted import ScriptedEngine
from tests.support.sshd import SSHD, eventually, sshd


@pytest.fixture
def ssh(tmp_path, cards, need, monkeypatch):
    """A rig whose logins are chatty, and which alone has the cards."""
    need(SSHD, "needs sshd")
    with sshd(tmp_path / "ssh", cards.environment, before="printf 'Welcome {'") as words:
        monkeypatch.delenv("LD_LIBRARY_PATH")
        yield words


@pytest.mark.parametrize("file", sorted(PROBE.glob("*.py")), ids=lambda file: file.name)
def test_the_probe_is_written_for_python_3_7(file):
    tree = ast.parse(file.read_text(encoding="utf-8"), feature_version=(3, 7))
    imported = {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert not any(name.startswith("bench") for name in imported)


def test_a_rig_with_nothing_installed_is_probed_sampled_and_hashed(ssh, cards, tmp_path):
    [uuid] = cards.install(Nvidia(watts=222))
    (tmp_path / "it's a model.gguf").write_bytes(b"weights")
    with ScriptedEngine() as engine, open_rig("big", RigConfig(ssh=ssh), print) as rig:
        found = rig.hardware(rig.find_server(engine.url), None, [])
        assert (found.origin, found.placement, found.used[0].id) == ("measured", "gpu", uuid)
        assert rig.read_cards([uuid])[0].watts == 222
        [file] = rig.hash_weights(str(tmp_path / "it's a model.gguf"))
        assert file.sha256 == hashlib.sha256(b"weights").hexdigest()
        assert {socket.gethostname(), getpass.getuser()} <= set(rig.names)
        with open_rig(None, None, print) as here:
            assert uuid not in [card.id for card in here.inventory().gpus]
            assert here.identity == rig.identity


def test_an_engine_that_is_not_on_the_named_rig_is_only_declared_to_be(ssh, cards):
    cards.install(Nvidia())
    with open_rig("big", RigConfig(ssh=ssh), print) as rig:
        found = rig.hardware(rig.find_server(f"http://127.0.0.1:{free_port()}"), 1, [])
    assert (found.origin, found.placement) == ("declared", "declared")


def test_a_dropped_connection_is_made_again(ssh, cards):
    [uuid] = cards.install(Nvidia())
    others = psutil.Process(os.getpid()).children()
    with open_rig("big", RigConfig(ssh=ssh), print) as rig:
        rig.inventory()
        [client] = set(psutil.Process(os.getpid()).children()) - set(others)
        client.kill()
        eventually(lambda: client.status() == psutil.STATUS_ZOMBIE)
        assert rig.read_cards([uuid])[0].watts == 250


def test_an_unknown_host_key_is_refused_without_a_question(ssh, tmp_path):
    (tmp_path / "ssh" / "known").write_text("", encoding="utf-8")
    refused = pytest.raises(CouldNotFinish, match=r"Host key verification failed.*python3 -V")
    with refused, open_rig("big", RigConfig(ssh=ssh), print) as rig:
        rig.inventory()


def test_options_after_the_destination_get_a_message():
    table = RigConfig(ssh="me@127.0.0.1 -p 2222")
    with pytest.raises(BenchError, match="destination last"), open_rig("big", table, print):
        pass
