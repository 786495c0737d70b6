"""The llama-server that bench starts, played here by the scripted engine."""

import hashlib
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import huggingface_hub
import psutil
import pytest
import rattler

from bench.engines import embedded, install
from bench.engines.base import DoesNotFit
from bench.errors import BenchError, CouldNotFinish
from bench.records import Gpu, Setup
from tests.engines.helpers import opened, request
from tests.support.scripted import COMMAND, write_gguf


@pytest.fixture
def weights(home):
    return write_gguf(home.root / "küçük model.gguf")


def gone(pid):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False


def test_the_file_is_identified_before_any_server_runs(weights, home):
    with opened(model=weights.name, command=COMMAND) as engine:
        assert engine.process is None
    model = engine.model
    assert (model.name, model.quantisation, model.context_tokens) == ("küçük model", "Q8_0", 8192)
    assert model.sha256 == hashlib.sha256(weights.read_bytes()).hexdigest()
    assert engine.info.version == "3c585b3"
    assert not home.results.exists()


def test_the_server_is_sized_restarted_after_a_crash_and_stopped(weights):
    command = [*COMMAND, "--reply", "Hi", "--memory-tokens", "4096", "-ctk", "q8_0", "-t", "2"]
    with opened(model=weights, command=command, settings={"threads": "3"}) as engine:
        loaded = engine.load(2048)
        first = engine.process.pid
        assert engine.load(2048).seconds is None
        with pytest.raises(DoesNotFit, match="out of memory"):
            engine.load(168_000)
        assert gone(first)
        assert engine.load(4096).context_tokens == 4096
        psutil.Process(engine.process.pid).kill()
        while engine.process.alive():
            time.sleep(0.01)
        assert engine.load(4096).seconds
        assert engine.chat(request()).text == "Hi"
        last = engine.process.pid
    assert gone(last)
    assert loaded.settings.items() >= {"threads": "3", "kv_cache_type": "q8_0/f16"}.items()
    assert "context" not in loaded.settings


def test_a_context_that_the_owner_fixed_is_kept_and_is_a_setting(weights):
    with opened(model=weights, command=COMMAND, settings={"ctx-size": "3000"}) as engine:
        loaded = engine.load(2048)
        assert engine.load(8192).seconds is None
    assert (loaded.context_tokens, loaded.settings["context"]) == (3000, "3000")


def test_the_server_does_not_outlive_a_killed_bench(weights):
    script = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
from tests.engines.helpers import opened
with opened(model={str(weights)!r}, command={COMMAND!r}) as engine:
    engine.load(2048)
    print(engine.process.pid, flush=True)
    input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as bench:
        server = int(bench.stdout.readline())
        bench.kill()
    assert gone(server)


@pytest.mark.parametrize("mark", ["error:", "0.00.416 E"])
def test_a_server_that_cannot_start_is_quoted(weights, mark):
    log = f"{mark} unknown model architecture\n{mark} failed to load"
    command = [sys.executable, "-c", f"import sys; sys.exit({log!r})"]
    with opened(model=weights, command=command) as engine, pytest.raises(CouldNotFinish) as caught:
        engine.load(2048)
    assert "unknown model architecture" in str(caught.value)
    assert "Install a newer one" in str(caught.value)
    assert not isinstance(caught.value, DoesNotFit)


@pytest.mark.parametrize(
    ("model", "options", "said"),
    [
        ("küçük modle.gguf", {}, "Did you mean 'küçük model.gguf'"),
        ("page.gguf", {}, "not a whole GGUF file"),
        ("empty.gguf", {}, "not a whole GGUF file"),
        ("cut.gguf", {}, "not a whole GGUF file"),
        ("qwen3:8b", {}, "choose a running engine"),
        ("hf:org/repository", {}, "hf:ORG/REPO/FILE.gguf"),
        ("küçük model.gguf", {"settings": {"flash_attention": "maybe"}}, "on, off or auto"),
        ("küçük model.gguf", {"settings": {"port": "1"}}, "It takes: context, flash_attention"),
        ("küçük model.gguf", {"command": "no-such-server"}, "Correct `command`"),
    ],
)
def test_bad_input_gets_the_fix(weights, model, options, said):
    weights.with_name("page.gguf").write_text("<html>Not found</html>" * 9, encoding="utf-8")
    weights.with_name("empty.gguf").touch()
    weights.with_name("cut.gguf").write_bytes(weights.read_bytes()[:90])
    with pytest.raises(BenchError) as caught, opened(model=model, **{"command": COMMAND} | options):
        pass
    assert caught.value.exit_status == 2
    assert said in str(caught.value)


def test_every_shard_is_fetched_and_an_interrupted_download_goes_on(home, monkeypatch):
    fetched = []

    def download(repository, file, revision):
        fetched.append(file)
        if len(fetched) == 2:
            raise OSError("Connection reset")
        # Hugging Face's cache keeps the content under its hash, and links to it.
        (home.root / file).symlink_to(write_gguf(home.root / f"blob{len(fetched)}"))
        return str(home.root / file)

    def cached(repository, file, revision):
        return str(home.root / file) if (home.root / file).exists() else None

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", cached)
    first, second = (f"big-0000{number}-of-00002.gguf" for number in (1, 2))
    name = f"hf:org/big-GGUF/{second}"
    with pytest.raises(CouldNotFinish, match="again"), opened(model=name, command=COMMAND):
        pass
    with opened(model=name, command=COMMAND) as engine:
        engine.load(2048)
        assert str(home.root / first) in engine.process.argv
    assert fetched == [first, second, second]
    assert [file.name for file in engine.model.files] == [first, second]
    assert (engine.model.name, engine.model.source) == (
        "big",
        "https://huggingface.co/org/big-GGUF",
    )


def test_a_gpu_build_is_preferred_and_an_interrupted_installation_is_redone(tmp_path, monkeypatch):
    asked = []

    async def solve(channels, specs, **options):
        asked.append(specs[0].split()[-1])
        if asked[-1] == "cuda12*":
            raise rattler.exceptions.SolverError("nothing provides __cuda")
        return []

    async def unpack(records, prefix, **options):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin" / "llama-server").touch(0o755)
        if len(asked) == 2:
            raise rattler.exceptions.InstallerError("connection reset")

    monkeypatch.setattr(install, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(install.native, "processor_key", lambda: None)
    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", unpack)
    cards = [Gpu(name="Tesla P40", id="GPU-1")]
    with pytest.raises(CouldNotFinish, match="again"):
        install.llama_server(print, cards)
    path = install.llama_server(print, cards)
    assert asked == ["cuda12*", "cpu*", "cuda12*", "cpu*"]
    # That build is also the one with Vulkan, so another maker's card needs no network now.
    assert install.llama_server(print, [Gpu(name="AMD Radeon", id="0000:03:00.0")]) == path
    assert len(asked) == 4


def test_a_server_that_never_listens_is_not_waited_for_as_one_that_loads(weights, monkeypatch):
    monkeypatch.setattr(embedded, "LISTEN_WAIT_S", 0.2)
    deaf = "import sys, time; time.sleep(60 * ('--port' in sys.argv))"
    given_up = pytest.raises(CouldNotFinish, match="not ready after 0 s")
    with opened(model=weights, command=[sys.executable, "-c", deaf]) as engine, given_up:
        engine.load(2048)


def on_path(home, monkeypatch, name, *arguments, first=""):
    """Put the scripted engine on PATH under this name, with a line of shell before it."""
    program = home.root / "bin" / name
    program.parent.mkdir()
    script = f'#!/bin/sh\n{first}\nexec {shlex.join([*COMMAND, *arguments])} "$@"\n'
    program.write_text(script, encoding="utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    return program


def test_llama_serve_is_found_on_path(weights, home, monkeypatch):
    program = on_path(home, monkeypatch, "llama", first='[ "$1" = serve ] || exit 1')
    for table in ({}, {"command": [str(program)]}):
        with opened(model=weights, **table) as engine:
            engine.load(2048)
            assert engine.process.argv[:2] == [str(program), "serve"]
            assert engine.build.tool("perplexity") == [str(program), "perplexity"]


def test_a_build_without_vector_instructions_is_timed_only_if_the_owner_named_it(
    weights, home, monkeypatch
):
    log = "system_info: n_threads = 2 | CPU : SSE3 = 1 | OPENMP = 1 |"
    program = on_path(home, monkeypatch, "llama-server", "--log", log)
    monkeypatch.setattr("bench.engines.cpu.flags_in_cpuinfo", lambda text: {"avx", "avx2"})
    with opened(model=weights) as engine:
        engine.load(2048)
        assert engine.chat(request(max_tokens=2)).outcome == "limit"
        with pytest.raises(BenchError, match="without this processor's vector instructions"):
            engine.chat(request(timed=True))
    with opened(model=weights, command=[str(program)]) as engine:
        engine.load(2048)
        assert engine.chat(request(timed=True, max_tokens=2)).outcome == "limit"
    assert (engine.info.plain_build, engine.info.cpu_features) == (True, ["SSE3"])


def test_settings_come_from_the_config_file_the_environment_and_the_builds_help(
    weights, home, monkeypatch
):
    config = home.root / "config.ini"
    config.write_text("ub = 128\nc = 512\n[*]\nthreads = 9\n[other]\nb = 1\n", encoding="utf-8")
    on_path(home, monkeypatch, "llama-server", first=f"echo 'using config file: {config}'")
    monkeypatch.setenv("LLAMA_ARG_THREADS", "3")
    monkeypatch.setenv("LLAMA_ARG_RPC", "10.0.0.2:50052,10.0.0.3:50052")
    with opened(model=weights, settings={"draft_model": "/srv/small.gguf"}) as engine:
        loaded = engine.load(2048)
    assert loaded.context_tokens == 2048
    assert loaded.settings == {
        "flash_attention": "auto",
        "kv_cache_type": "f16",
        "gpu_layers": "auto",
        "batch": "2048",
        "micro_batch": "128",
        "threads": "3",
        "rpc_servers": "2",
        "draft_model": "small.gguf",
    }
    setup = Setup(settings=loaded.settings, settings_complete=loaded.settings_complete)
    assert (setup.setting("speculation"), setup.setting("mmap")) == ("none", "default")
    assert Setup(settings=loaded.settings).setting("speculation") is None


def test_a_draft_model_that_the_build_would_leave_unused_is_put_to_use(weights):
    command = [*COMMAND, "--log", "no implementations specified for speculative decoding"]
    with opened(model=weights, command=command, settings={"draft_model": "d.gguf"}) as engine:
        assert "speculation" not in engine.load(2048).settings
        assert "draft-simple" in engine.process.argv


def test_a_replaced_file_and_an_upgraded_build_are_seen(weights, home, monkeypatch):
    version = home.root / "version"
    version.write_text("version: 9222 (3c585b3)", encoding="utf-8")
    first = f'[ "$1" = --version ] && exec cat "{version}"'
    on_path(home, monkeypatch, "llama-server", first=first)
    with opened(model=weights) as engine:
        before = engine.model.sha256
        version.write_text("version: 9300 (abcdef0)", encoding="utf-8")
        write_gguf(home.root / "other.gguf").replace(weights)
        engine.refresh()
    assert engine.info.version == "b9300-abcdef0"
    assert engine.model.sha256 == hashlib.sha256(weights.read_bytes()).hexdigest() != before
