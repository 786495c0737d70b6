"""Hardware and power as an owner meets them, through `bench run`."""

import hashlib
import json

import pytest

from bench.rigs.probe.keeper import free_port
from bench.store.journal import journal_path, read_journal
from tests.support.cards import Nvidia
from tests.support.meter import meter
from tests.support.scripted import COMMAND, Reply, ScriptedEngine, words, write_gguf
from tests.support.sshd import SSHD, sshd

SPEED = ("run", "speed", "--lengths", 200, "--repeats", 3, "--json")


def configure(home, rig, engine):
    text = f'[rigs.big]\n{rig}\n[engines.main]\nrig = "big"\n{engine}\n'
    (home.root / "bench.toml").write_text(text, encoding="utf-8")


def journal(home, run):
    return read_journal(journal_path(home, run["id"]))


def overall(run):
    return {f["metric"]: f["value"] for f in run["figures"] if f["case"] is None}


@pytest.fixture
def engine():
    with ScriptedEngine(gpu_share=1, decode_rate=200, reply=Reply(words(40))) as scripted:
        yield scripted


def test_a_meter_at_300_watts_and_decode_at_200_give_1_5_joules_a_token(home, bench, engine, cards):
    [uuid] = cards.install(Nvidia(watts=240))
    with meter(lambda _: {"apower": 300}) as url:
        configure(home, f'meter = {{ kind = "shelly", url = "{url}" }}', f'url = "{engine.url}"')
        [run] = bench(*SPEED, "--model", "tiny", "--sustain", 3).data
    figures = overall(run)
    assert figures["wall_watts"] == 300
    assert figures["joules_per_token"] == pytest.approx(1.5, rel=0.005)
    assert figures["gpu_joules_per_token"] == pytest.approx(1.2, rel=0.005)
    assert {reading.device for reading in journal(home, run).readings} == {"wall", uuid}


def test_a_dead_meter_costs_neither_the_run_nor_its_password(home, bench, engine):
    url = f"http://admin:hunter2@127.0.0.1:{free_port()}/?password=hunter2"
    configure(home, f'meter = {{ kind = "tasmota", url = "{url}" }}', f'url = "{engine.url}"')
    result = bench(*SPEED, "--model", "tiny", "--sustain", 0.5)
    [run] = result.data
    assert run["status"] == "complete"
    assert "wall_watts" not in overall(run)
    assert "Wall power is unknown" in result.stderr
    written = b"".join(path.read_bytes() for path in home.results.rglob("*") if path.is_file())
    assert b"hunter2" not in written + result.output.encode()


def test_a_plug_meter_is_typed_in_afterwards(home, bench, engine):
    configure(home, 'meter = { kind = "manual" }', f'url = "{engine.url}"')
    result = bench(*SPEED, "--model", "tiny", "--sustain", 0.5)
    assert f"bench power {result.data[0]['id']}" in result.stderr
    bench("power", "last", "290–310")
    figures = overall(bench("show", "last", "--json").data)
    assert figures["joules_per_token"] == pytest.approx(1.5, rel=0.005)


@pytest.mark.parametrize("same_weights", [True, False])
def test_two_cards_swapped_in_one_rig_are_compared(bench, engine, cards, same_weights):
    engine.decode_rate = 5000
    for name in ("NVIDIA GeForce RTX 3090", "NVIDIA GeForce RTX 4090"):
        cards.install(Nvidia(name))
        bench(*SPEED, "--engine", engine.url, "--model", "tiny", "--sustain", 0)
        if not same_weights:
            engine.models[0].sha256 = "f" * 64
    listed = bench("pages", "--json").data
    pages = [page["page"] for page in listed["pages"]]
    assert ("speed-rtx-3090-vs-rtx-4090" in pages) == same_weights
    assert same_weights or "f" * 64 in json.dumps(listed["near_misses"])


def test_an_engines_command_starts_on_the_rig_behind_ssh(home, bench, tmp_path, need):
    need(SSHD, "needs sshd")
    model = tmp_path / "tiny.gguf"
    write_gguf(model)
    with sshd(tmp_path / "ssh") as ssh:
        configure(home, f"ssh = {json.dumps(ssh)}", f"command = {json.dumps(COMMAND)}")
        [run] = bench(*SPEED, "--model", model).data
    assert run["model"]["sha256"] == hashlib.sha256(model.read_bytes()).hexdigest()
    assert journal(home, run).header.setup.model.quantisation == "Q8_0"  # From its header there.
    hardware = journal(home, run).header.setup.hardware
    assert (hardware.origin, hardware.placement) == ("measured", "cpu")
