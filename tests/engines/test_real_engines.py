import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import psutil
import pytest

from bench import net
from bench.config import RigConfig
from bench.demo import model as demo
from bench.engines import install, native
from bench.errors import BenchError
from bench.records import Sampling
from tests.engines.helpers import opened, request
from tests.support import real
from tests.support.scripted import words
from tests.support.sshd import SSHD, eventually, sshd

pytestmark = [pytest.mark.real, pytest.mark.usefixtures("home")]

FRANCE = request("What is the capital of France?", temperature=0, max_tokens=12)
ONE_THREAD = {"threads": "1"}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    with real.real_ollama(tmp_path_factory.mktemp("ollama")) as url:
        yield url


@pytest.fixture(scope="module")
def command():
    return [str(real.llama_server())]


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(("which", "quantisation"), [(0, "Q8_0"), (1, "Q4_0")])
def test_both_engines_identify_one_file_alike_and_answer(ollama, command, which, quantisation):
    path = real.models()[which]
    with (
        opened(ollama, real.OLLAMA_MODELS[which]) as one,
        opened(model=path, command=command, settings=ONE_THREAD) as other,
    ):
        assert (one.info.version, other.info.version) == ("0.24.0", real.llama_version())
        for engine in (one, other):
            model = engine.model
            assert (model.sha256, model.sha256_origin) == (sha256(path), "measured")
            assert model.files[0].size_bytes == path.stat().st_size
            assert (model.quantisation, model.source) == (quantisation, demo.SOURCE)
            assert (model.parameters, model.context_tokens) == (134_515_008, 8192)
            loaded = engine.load(512)
            assert (loaded.context_tokens, loaded.gpu_share, loaded.backend) == (512, 0, "CPU")
            assert loaded.seconds > 0
            assert engine.model.sha256 == model.sha256
            assert engine.ignores(Sampling()) == ["think"]
            assert engine.process is not None
            exchange = engine.chat(FRANCE)
            assert "Paris" in exchange.text
            assert exchange.prefill_s > 0
            assert exchange.decode_s > 0
            assert engine.chat(request(words(600))).outcome == "beyond_context"
        server = other.process.pid
    assert not psutil.pid_exists(server)
    with net.client(ollama) as client:
        assert client.get(f"{ollama}/api/ps").json() == {"models": []}


def test_ollama_reads_a_repeated_timed_prompt_again(ollama):
    with opened(ollama, real.OLLAMA_MODELS[0]) as engine:
        engine.load(1024)
        engine.chat(request(words(300), max_tokens=2))
        cached = [engine.chat(request(words(300), max_tokens=2)) for _ in range(5)]
        timed = engine.chat(request(words(300), max_tokens=2, timed=True))
    assert timed.prompt_tokens == cached[0].prompt_tokens
    # A busy machine can only make a reading longer, so the quickest of the cached ones is taken.
    assert timed.prefill_s > 3 * min(exchange.prefill_s for exchange in cached)


def test_settings_reach_the_embedded_server_and_are_read_back_from_its_log(command):
    settings = ONE_THREAD | {"flash-attn": "true", "kv_cache_type": "q8_0", "mmap": "off"}
    with opened(model=real.models()[0], command=command, settings=settings) as engine:
        small, large = engine.load(256), engine.load(1024)
        engine.chat(FRANCE)
        timed = engine.chat(FRANCE.model_copy(update={"timed": True}))
    assert (small.context_tokens, large.context_tokens) == (256, 1024)
    assert small.settings == large.settings
    assert large.settings.items() >= {"flash_attention": "on", "kv_cache_type": "q8_0"}.items()
    assert (timed.cached_tokens, timed.output_tokens, timed.outcome) == (0, 12, "limit")


def test_a_command_starts_on_the_rig_behind_ssh(command, tmp_path, need):
    need(SSHD, "needs sshd")
    path = real.models()[1]
    with sshd(tmp_path / "ssh") as ssh:
        there = {"command": command, "rig_table": RigConfig(ssh=ssh), "settings": ONE_THREAD}
        with opened(model=path, **there) as engine:
            assert (engine.model.sha256, engine.info.version) == (
                sha256(path),
                real.llama_version(),
            )
            assert (engine.model.quantisation, engine.model.source) == ("Q4_0", demo.SOURCE)
            loaded = engine.load(512)
            assert "Paris" in engine.chat(FRANCE).text
            server = engine.process.pid
        eventually(lambda: not psutil.pid_exists(server))
    assert (loaded.backend, engine.model.context_tokens) == ("CPU", 8192)


def test_an_owners_llama_server_is_identified_and_left_running(tmp_path):
    path = real.models()[0]
    with real.real_llama_server(tmp_path, "-m", path, "-c", 512, "-t", 1, "-fa", "off") as url:
        for _ in range(2):
            with opened(url, path.name) as engine:
                loaded = engine.load(4096)
                assert "Paris" in engine.chat(FRANCE).text
        assert (engine.model.name, engine.model.sha256) == (path.stem, sha256(path))
        assert (loaded.context_tokens, loaded.settings["flash_attention"]) == (512, "off")
        with pytest.raises(BenchError, match=path.name), opened(url, "another"):
            pass


def test_a_router_loads_and_unloads_the_named_model(tmp_path):
    path = real.models()[1]
    (tmp_path / "models").mkdir()
    shutil.copy(path, tmp_path / "models")
    arguments = ("--models-dir", tmp_path / "models", "-c", 512, "-t", 1, "--offline")
    with real.real_llama_server(tmp_path, *arguments) as url, net.client(url) as client:
        with opened(url, path.stem) as engine:
            assert engine.model.sha256 == sha256(path)
            loaded = engine.load(512)
            assert "Paris" in engine.chat(FRANCE).text
        (listed,) = client.get(f"{url}/v1/models").json()["data"]
    assert (loaded.context_tokens, loaded.settings["threads"]) == (512, "1")
    assert listed["status"]["value"] == "unloaded"


def test_the_demo_model_is_made_the_same_every_time(tmp_path, monkeypatch):
    cached = real.models()
    monkeypatch.setattr(demo, "cache_folder", lambda: tmp_path)
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / cached[0].name).with_suffix(".partial").write_bytes(b"interrupted")
    assert list(map(sha256, demo.demo_models(print))) == list(map(sha256, cached))


def test_the_default_build_uses_the_processors_vector_instructions():
    if native.processor_key() is None:
        pytest.skip("the CPU code is rebuilt on x86-64 Linux only")
    rebuilt = install.llama_server(print)
    packaged = install.program("llama-server", "llama.cpp", install.LLAMA_CPP_BUILD, "cpu", print)
    features = {}
    for program in (rebuilt, packaged):
        with opened(model=real.models()[1], command=[str(program)], settings=ONE_THREAD) as engine:
            engine.load(256)
            assert "Paris" in engine.chat(FRANCE).text
            features[program] = set(engine.info.cpu_features)
            assert engine.info.plain_build == (program == packaged)
    assert features[rebuilt] > features[packaged]


def test_a_draft_model_drafts_and_a_schema_is_obeyed(command):
    large, small = real.models()
    settings = ONE_THREAD | {"draft_model": str(small)}
    schema = {"type": "object", "properties": {"score": {"enum": [7]}}, "required": ["score"]}
    with opened(model=large, command=command, settings=settings) as engine:
        loaded = engine.load(512)
        assert engine.chat(FRANCE).draft_tokens > 0
        asked = request(temperature=0, max_tokens=40).model_copy(update={"json_schema": schema})
        shaped = engine.chat(asked)
    assert (loaded.settings["draft_model"], loaded.settings["batch"]) == (small.name, "2048")
    assert json.loads(shaped.text) == {"score": 7}


@pytest.mark.parametrize("kind", ["ollama", "llama-server"])
def test_a_second_client_is_noticed(kind, ollama, tmp_path, monkeypatch):
    # On a busy machine even an idle Ollama is slow to get to a request.
    monkeypatch.setattr("bench.engines.traffic.OLLAMA_QUEUED_S", 0.3)
    arguments = ("-m", real.models()[1], "-a", real.OLLAMA_MODELS[1], "-c", 1024, "-t", 1)
    server = (
        nullcontext(ollama) if kind == "ollama" else real.real_llama_server(tmp_path, *arguments)
    )
    timed = FRANCE.model_copy(update={"timed": True})
    stop = threading.Event()

    def keep_asking(other):
        while not stop.is_set():
            other.chat(request("Tell a long story.", max_tokens=40))

    def comes_to_say(engine, wanted):
        """A request may fall between two of the other's, or be slow on a loaded machine."""
        for _ in range(20):
            engine.chat(timed)
            if engine.other_clients() is wanted:
                return True
        return False

    with server as url, opened(url, real.OLLAMA_MODELS[1]) as engine:
        engine.load(512)
        engine.other_clients()
        assert comes_to_say(engine, False)
        with opened(url, real.OLLAMA_MODELS[1]) as other, ThreadPoolExecutor(1) as pool:
            other.load(512)
            engine.other_clients()
            pool.submit(keep_asking, other)
            try:
                assert comes_to_say(engine, True)
            finally:
                stop.set()
