"""The llama-server that bench starts, played here by the scripted engine."""

import hashlib
import subprocess
import sys
import time
from pathlib import Path

import huggingface_hub
import psutil
import pytest
import rattler

from bench.engines import embedded, install, llama_cpp
from bench.engines.base import DoesNotFit
from bench.errors import BenchError, CouldNotFinish
from bench.records import Gpu
from tests.engines.helpers import opened, request
from tests.support.scripted import COMMAND, write_gguf

GPU_LOG = """
llama_model_load_from_file_impl: using device CUDA0 (NVIDIA GeForce RTX 3090) (0000:01:00.0) - 23000 MiB free
llama_model_load_from_file_impl: using device CUDA1 (Tesla P40) - 22000 MiB free
load_tensors: loading model tensors, this can take a while...
load_tensors: offloaded 1/40 layers to GPU
load_tensors:        CUDA0 model buffer size =     0.00 MiB
load_tensors: loading model tensors, this can take a while...
load_tensors: offloaded {layers}/40 layers to GPU
load_tensors:   CPU_Mapped model buffer size =  1000.00 MiB
load_tensors:        CUDA0 model buffer size =  3000.00 MiB
llama_kv_cache: size = 22.50 MiB (1024 cells), K (q8_0):   11.25 MiB, V (f16):   11.25 MiB
sched_reserve: Flash Attention was auto, set to disabled
"""  # noqa: E501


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


@pytest.mark.parametrize(
    ("layers", "settings", "share"),
    [(40, {}, 1.0), (10, {}, 0.25), (40, {"cpu_moe_layers": "all"}, 0.75)],
)
def test_the_log_tells_where_the_model_went(layers, settings, share):
    report = llama_cpp.read_log(GPU_LOG.format(layers=layers), settings)
    assert (report.gpu_share, report.backend) == (share, "CUDA")
    assert report.gpu_names == ["NVIDIA GeForce RTX 3090"]
    assert report.settings == {"flash_attention": "off", "kv_cache_type": "q8_0/f16"}


@pytest.mark.parametrize(
    ("device", "buffer", "name", "backend"),
    [
        ("Vulkan0", "Vulkan0", "AMD Radeon RX 7900 XTX (RADV NAVI31)", "Vulkan"),
        ("MTL0", "MTL0_Mapped", "Apple M3 Max", "Metal"),
    ],
)
def test_other_backends_are_read_from_the_log(device, buffer, name, backend):
    log = f"""using device {device} ({name}) (unknown id) - 24000 MiB free
        loading model tensors, this can take a while... (mmap = true, direct_io = false)
        offloaded 31/31 layers to GPU
        Vulkan_Host model buffer size =    28.69 MiB
        {buffer} model buffer size =   136.40 MiB"""
    report = llama_cpp.read_log(log, {})
    assert (report.gpu_share, report.backend, report.gpu_names) == (1, backend, [name])


def test_a_server_that_never_listens_is_not_waited_for_as_one_that_loads(weights, monkeypatch):
    monkeypatch.setattr(embedded, "LISTEN_WAIT_S", 0.2)
    deaf = "import sys, time; time.sleep(60 * ('--port' in sys.argv))"
    given_up = pytest.raises(CouldNotFinish, match="not ready after 0 s")
    with opened(model=weights, command=[sys.executable, "-c", deaf]) as engine, given_up:
        engine.load(2048)


def test_a_log_that_does_not_tell_credits_nothing():
    assert llama_cpp.read_log("main: model loaded", {}).gpu_share is None


@pytest.mark.parametrize(
    ("printed", "version"),
    [
        ("b9222-3c585b3aa", "b9222-3c585b3"),
        ("ggml_cuda_init: found 1\nversion: 9222 (3c585b3)\nbuilt with", "b9222-3c585b3"),
        ("b1-3c585b3", "3c585b3"),
        ("version: 0 (unknown)", None),
    ],
)
def test_a_build_number_is_kept_only_when_it_can_be_true(printed, version):
    assert llama_cpp.version(printed) == version


def test_a_wrappers_flags_are_not_taken_for_settings():
    command = ["taskset", "-c", "3", "/opt/llama-server", "-fa", "-ngl=20", "--no-mmap"]
    settings = llama_cpp.settings_in(llama_cpp.own_arguments(command))
    assert settings == {"flash_attention": "on", "gpu_layers": "20", "mmap": "off"}
