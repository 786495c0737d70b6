"""Finding an engine, saying what it runs, loading and unloading."""

import hashlib
import subprocess
import sys

import pytest

from bench.config import Config, EngineConfig
from bench.engines import engine_table, survey
from bench.engines.address import base_url
from bench.engines.base import DoesNotFit
from bench.engines.identity import public_name
from bench.errors import BenchError, CouldNotFinish
from bench.rigs import Rig
from tests.engines.helpers import opened, request
from tests.support.loopback import free_port
from tests.support.scripted import Model, Reply, ScriptedEngine
from tests.support.scripted_dialects import PROTOCOLS

pytestmark = pytest.mark.usefixtures("home")


def refusal(*arguments, **options):
    with pytest.raises(BenchError) as caught, opened(*arguments, **options):
        pass
    return caught.value.exit_status, str(caught.value)


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        ("gpu.lan:8080", "http://gpu.lan:8080"),
        (" http://gpu.lan:8080/ ", "http://gpu.lan:8080"),
        ("gpu.lan:8080/v1/", "http://gpu.lan:8080"),
        ("HTTP://GPU.lan:8080/v1/chat/completions", "http://gpu.lan:8080"),
        ("gpu.lan:11434/api", "http://gpu.lan:11434"),
        ("https://gpu.lan/llm/api/v1", "https://gpu.lan/llm/api"),
        ("http://api", "http://api"),
        ("me:secret@gpu.lan", "http://me:secret@gpu.lan:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ('"0.0.0.0:11500"', "http://127.0.0.1:11500"),
        (":11500", "http://127.0.0.1:11500"),
        ("::", "http://[::1]:11434"),
        ("[::1]", "http://[::1]:11434"),
        ("[::]:8080", "http://[::1]:8080"),
    ],
)
def test_addresses_work_as_people_type_them(typed, url):
    assert base_url(typed) == url


def test_the_engine_is_chosen_as_the_manual_says(monkeypatch, home):
    one, two = EngineConfig(url="a.lan:1/v1"), EngineConfig(url="b.lan:2")
    build = EngineConfig(command="llama-server")
    only, several = Config(engines={"a": one}), Config(engines={"a": one, "b": two, "own": build})
    (home.root / "here.gguf").touch()
    assert engine_table(None, "qwen3", Config()).url == "http://127.0.0.1:11434"
    assert engine_table(None, "qwen3", only) == one
    assert engine_table("http://a.lan:1", "qwen3", several) == one
    assert engine_table(None, "here.gguf", only) is None
    assert engine_table(None, "hf:a/b/c.gguf", only) is None
    assert engine_table(None, "there.gguf", only) == one
    assert engine_table(None, "here.gguf", several) == build
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0:9")
    assert engine_table(None, "qwen3", several) == EngineConfig(url="http://127.0.0.1:9")
    with pytest.raises(BenchError, match="Did you mean 'own'"):
        engine_table("onw", "qwen3", several)


@pytest.mark.parametrize(
    ("protocol", "name", "version"),
    [
        ("ollama", "ollama", "0.24.0"),
        ("llama.cpp", "llama.cpp", "3c585b3"),
        ("vllm", "vllm", "0.36.0"),
        ("sglang", "sglang", "1.0.1"),
        ("tabbyapi", "tabbyapi", None),
        ("lm-studio", "lm-studio", None),
        ("llama-swap", "llama-swap", None),
        ("openai", "openai-compatible", None),
    ],
)
def test_the_kind_is_detected_and_nothing_is_loaded(protocol, name, version):
    with ScriptedEngine(protocol, models=["tiny:1b"]) as server:
        info, models = survey(EngineConfig(url=server.url))
        with opened(f"{server.url}/v1/", "tiny:1b", version="9") as engine:
            assert (engine.info.name, engine.info.version) == (name, version or "9")
            assert engine.info.version_origin == ("measured" if version else "declared")
    assert (info.name, info.version, models) == (name, version, ["tiny:1b"])
    assert server.events == []


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_unknown_model_gets_the_list(protocol):
    with ScriptedEngine(protocol, models=["tiny", "huge"]) as server:
        status, message = refusal(server.url, "tinny")
    assert status == 2
    assert "Did you mean 'tiny'? It has: huge, tiny." in message


def test_a_model_that_is_listed_but_not_the_one_loaded_is_refused():
    with ScriptedEngine("tabbyapi", models=["tiny", "huge"]) as server:
        assert "Load the model that you named" in refusal(server.url, "huge")[1]


def test_an_unreachable_engine_gets_the_fix_and_no_password():
    status, message = refusal(f"me:hunter2@127.0.0.1:{free_port()}")
    assert status == 3
    assert "Start it" in message
    assert "hunter2" not in message


def test_a_declared_kind_is_used_and_a_mistyped_one_gets_a_suggestion():
    with ScriptedEngine("openai") as server:
        assert survey(EngineConfig(url=server.url, kind="vLLM"))[0].name == "vllm"
        assert "Did you mean 'ollama'" in refusal(server.url, kind="olama")[1]
        assert refusal(f"{server.url}/wiki")[0] == 3


@pytest.mark.parametrize("protocol", ["ollama", "llama-swap"])
def test_an_api_key_is_sent_and_never_stored(protocol, monkeypatch):
    monkeypatch.setenv("KEY", "sk-very-secret\n")
    reply = Reply(status=400, error="bad request from sk-very-secret")
    with ScriptedEngine(protocol, reply, api_key="sk-very-secret") as server:
        assert "wants an API key" in refusal(server.url)[1]
        assert "refused the API key" in refusal(server.url, api_key="wrong")[1]
        with opened(server.url, api_key={"env": "KEY"}) as engine:
            engine.load(4096)
            assert engine.chat(request()).error.endswith("from [api_key]")


def test_a_password_in_the_address_is_sent():
    with ScriptedEngine("openai", "Hi") as server:
        with opened(server.url.replace("//", "//me:hunter2@")) as engine:
            engine.chat(request())
        assert server.authorization == "Basic bWU6aHVudGVyMg=="


def test_a_proxy_in_the_environment_does_not_capture_loopback(monkeypatch):
    with ScriptedEngine("openai") as proxy, ScriptedEngine("ollama", "Hi") as server:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        with opened(server.url) as engine:
            assert engine.chat(request()).text == "Hi"
    assert proxy.calls == []


def test_ollama_is_loaded_cold_sized_for_each_context_and_unloaded():
    model = Model(context_tokens=8192, parameters={"num_batch": 256, "num_ctx": 512})
    with ScriptedEngine(models=[model], load_s=0.05, gpu_share=0.6) as server:
        server.loaded["tiny"] = {"num_ctx": 2048, "num_thread": 3}
        with opened(server.url, "tiny:latest", settings={"num_thread": "3"}) as engine:
            first = engine.load(2048)
            asked = len(server.calls)
            assert engine.load(2048).seconds is None
            assert len(server.calls) == asked
            engine.chat(request(timed=True))
            larger = engine.load(168_000)
    assert first.seconds >= 0.05
    assert (first.context_tokens, larger.context_tokens, first.gpu_share) == (2048, 8192, 0.6)
    assert first.settings == larger.settings
    assert first.settings == {
        "flash_attention": None,
        "kv_cache_type": None,
        "gpu_layers": "auto",
        "threads": "3",
        "batch": "256",
    }
    assert [event for event, _ in server.events] == ["unload", "load", "chat", "load", "unload"]
    assert (engine.model.name, engine.model.sha256) == ("tiny", model.sha256)
    assert server.requests[0].items() >= {"truncate": False, "shift": False}.items()


def test_a_context_that_does_not_fit_leaves_smaller_ones_possible():
    with ScriptedEngine(reply="Hi", memory_tokens=4096) as server, opened(server.url) as engine:
        with pytest.raises(DoesNotFit):
            engine.load(8192)
        engine.load(4096)
        assert engine.chat(request()).text == "Hi"
        server.stop()
        with pytest.raises(CouldNotFinish) as caught:
            engine.load(2048)
    assert not isinstance(caught.value, DoesNotFit)


@pytest.mark.parametrize(
    ("protocol", "settings", "said"),
    [
        ("ollama", {"flash_attention": "on"}, "It takes: context, gpu_layers"),
        ("ollama", {"thread": "4"}, "Did you mean 'threads'"),
        ("ollama", {"threads": "many"}, "takes a whole number above 0, not 'many'"),
        ("ollama", {"threads": "1", "num_thread": "2"}, "threads two values, 1 and 2"),
        ("llama.cpp", {"threads": "4"}, "--label threads=4"),
        ("llama-swap", {"threads": "4"}, "cannot be applied"),
    ],
)
def test_a_setting_that_cannot_be_applied_is_refused(protocol, settings, said):
    with ScriptedEngine(protocol) as server:
        status, message = refusal(server.url, settings=settings)
    assert status == 2
    assert said in message


def test_behind_llama_swap_the_upstream_engine_is_on_record():
    with ScriptedEngine("llama-swap", "Hi", ["huge", "tiny"], load_s=0.05) as server:
        with opened(server.url) as engine:
            loaded = engine.load(4096)
            assert engine.chat(request()).text == "Hi"
        assert server.events == [("load", "tiny"), ("chat", "tiny"), ("unload", "tiny")]
    assert (engine.info.name, engine.info.version) == ("llama.cpp", "3c585b3")
    assert loaded.seconds >= 0.05
    assert loaded.settings.items() >= {"flash_attention": "on", "draft_model": "draft.gguf"}.items()


def test_lm_studio_loads_with_our_settings_and_names_its_runtime():
    with ScriptedEngine("lm-studio") as server:
        with opened(server.url, settings={"flash_attention": "yes"}) as engine:
            loaded = engine.load(8192)
            assert server.loaded == {"tiny": {"flash_attention": True, "context_length": 8192}}
        assert server.loaded == {}
    assert (engine.info.version, loaded.backend, loaded.context_tokens) == ("1.3.0", "CUDA", 8192)
    assert (loaded.settings["flash_attention"], loaded.settings["batch"]) == ("on", "512")


def test_a_model_that_the_owner_loaded_in_lm_studio_is_left_as_it_is():
    with ScriptedEngine("lm-studio", loaded={"tiny": {"context_length": 3000}}) as server:
        with opened(server.url) as engine:
            assert engine.load(8192).context_tokens == 3000
        assert "Eject it" in refusal(server.url, settings={"batch": "64"})[1]
    assert server.events == []


@pytest.mark.parametrize("protocol", ["vllm", "sglang"])
def test_a_folder_of_safetensors_is_hashed_and_its_path_is_not_kept(protocol, home):
    for part in "12":
        (home.root / f"model-0000{part}-of-00002.safetensors").write_text(part, encoding="utf-8")
    hashes = sorted(hashlib.sha256(part).hexdigest() + "\n" for part in (b"1", b"2"))
    models = [Model(str(home.root), path=str(home.root))]
    with ScriptedEngine(protocol, models=models) as server, opened(server.url, home.root) as engine:
        stored = engine.model.model_dump_json() + str(engine.load(4096))
    assert engine.model.sha256 == hashlib.sha256("".join(hashes).encode()).hexdigest()
    assert home.root.parent.name not in stored


def test_a_file_here_is_not_taken_for_that_of_an_engine_elsewhere(home, monkeypatch):
    weights = home.root / "tiny-Q4_K_M.gguf"
    weights.write_bytes(b"weights")
    sha256 = hashlib.sha256(b"weights").hexdigest()
    monkeypatch.setattr(Rig, "find_server", lambda rig, url: None)

    def model(**declared):
        with opened(server.url, models={"tiny": declared}) as engine:
            return engine.model

    with ScriptedEngine("llama.cpp", models=[Model(path=str(weights))]) as server:
        unknown = model()
        assert (unknown.sha256, unknown.sha256_origin) == (None, "unknown")
        assert (unknown.files[0].name, unknown.quantisation) == (weights.name, "Q4_K_M")
        for declared in (model(path=str(weights)), model(sha256=sha256.upper())):
            assert (declared.sha256, declared.sha256_origin) == (sha256, "declared")
        assert model(source="https://example.org/m").source == "https://example.org/m"
        with pytest.raises(BenchError, match="Correct or remove the declaration"):
            model(path=str(weights), sha256="0" * 64)
        with pytest.raises(BenchError, match="Correct the path"):
            model(path="missing.gguf")


@pytest.mark.parametrize(
    ("name", "public"),
    [
        ("/home/me/models/Qwen3-8B-00001-of-00003.gguf", "Qwen3-8B"),
        ("C:\\Users\\me\\Qwen3.GGUF", "Qwen3"),
        ("models/tiny.gguf", "tiny"),
        ("/mnt/nas/Qwen3-8B/", "Qwen3-8B"),
        ("~/Qwen3-8B", "Qwen3-8B"),
        ("/home/me/.cache/hub/models--Qwen--Qwen3-8B/snapshots/12fd", "Qwen/Qwen3-8B"),
        ("nas.lan:5000/me/tuned:latest", "tuned"),
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M", "hf.co/unsloth/Qwen3-8B-GGUF:Q4_K_M"),
        ("m:8b", "m:8b"),
    ],
)
def test_a_models_name_has_no_folders(name, public):
    assert public_name(name) == public


def test_importing_the_engines_loads_no_heavy_library():
    heavy = {"gguf", "numpy", "rattler", "huggingface_hub"}
    check = f"import sys, bench.engines, bench.demo.model; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_a_pull_and_an_upgrade_in_mid_run_are_seen():
    with ScriptedEngine() as server, opened(server.url) as engine:
        engine.load(2048)
        server.models[0] = Model(sha256="a" * 64, parameters={"num_batch": 64})
        server.version = "0.25.0"
        engine.refresh()
        assert (engine.model.sha256, engine.info.version) == ("a" * 64, "0.25.0")
        assert engine.load(2048).settings["batch"] == "64"


@pytest.mark.parametrize(
    ("draft", "tokens", "settings"),
    [
        (None, None, {"speculation": "none"}),
        ("b" * 64, None, {"speculation": "draft", "draft_model": "sha256-bbbbbbbbbbbb"}),
        ("b" * 64, 0, {"speculation": "none"}),
        (None, 4, {"speculation": "draft-mtp", "draft_tokens": "4"}),
    ],
)
def test_ollamas_speculation_is_part_of_the_setup(draft, tokens, settings):
    parameters = {} if tokens is None else {"draft_num_predict": tokens}
    model = Model(draft_sha256=draft, parameters=parameters)
    with ScriptedEngine(models=[model], version="0.33.0") as server, opened(server.url) as engine:
        found = engine.load(2048).settings
    assert {name: found[name] for name in found if "draft" in name or "spec" in name} == settings
    assert engine.model.sha256 == model.sha256


def test_a_peers_model_does_not_get_this_machines_hardware():
    with ScriptedEngine("llama-swap", models=[Model(swap_type="peer")]) as server:
        assert "runs on another machine" in refusal(server.url)[1]


def test_a_model_behind_lm_link_does_not_get_this_machines_hardware(home, monkeypatch):
    lms = home.root / "lms"
    listing = '[{"identifier": "tiny", "deviceIdentifier": "c0ffee"}]'
    lms.write_text(f"#!/bin/sh\necho '{listing}'\n", encoding="utf-8")
    lms.chmod(0o755)
    monkeypatch.setattr("bench.engines.lm_studio.LMS_PATHS", ["/no/such/lms", str(lms)])
    refused = pytest.raises(BenchError, match="through LM Link")
    with ScriptedEngine("lm-studio") as server, opened(server.url) as engine, refused:
        engine.load(2048)
    assert server.loaded == {}
