"""Reading llama.cpp's log."""

from pathlib import Path

import pytest

from bench.engines import cpu, llama_log

H200 = Path(__file__).parent / "captures" / "llama-server-h200"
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


@pytest.mark.parametrize(
    ("layers", "settings", "share"),
    [(40, {}, 1.0), (10, {}, 0.25), (40, {"cpu_moe_layers": "all"}, 0.75)],
)
def test_the_log_tells_where_the_model_went(layers, settings, share):
    report = llama_log.read_log(GPU_LOG.format(layers=layers), settings)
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
    report = llama_log.read_log(log, {})
    assert (report.gpu_share, report.backend, report.gpu_names) == (1, backend, [name])


def test_a_log_that_does_not_tell_credits_nothing():
    assert llama_log.read_log("main: model loaded", {}).gpu_share is None


@pytest.mark.parametrize(("name", "share"), [("whole-model", 1), ("fit-moved-layers", 26 / 33)])
def test_the_logs_of_a_real_card_are_read(name, share):
    log = (H200 / f"{name}.log").read_text(encoding="utf-8")
    report = llama_log.read_log(log, {})
    assert (report.gpu_share, report.backend, report.gpu_names) == (share, "CUDA", ["NVIDIA H200"])
    assert report.settings == {"flash_attention": "on", "kv_cache_type": "f16"}
    features = cpu.features_in_log(log)
    assert "AVX2" in features
    assert {"USE_GRAPHS", "OPENMP"}.isdisjoint(features)


def test_a_mapping_that_spans_the_cards_weights_does_not_count_them_twice():
    log = """- CUDA0 (NVIDIA GeForce RTX 3060): 49 layers (20 overflowing)
        offloaded 49/49 layers to GPU
        CPU_Mapped model buffer size = 17000.00 MiB
        CUDA0 model buffer size = 10200.00 MiB"""
    assert llama_log.read_log(log, {}, weights_bytes=17_000 * 2**20).gpu_share == 0.6


def test_another_machines_share_is_not_credited_to_the_local_card():
    remote = """offloaded 41/41 layers to GPU
        RPC0[10.0.0.2:50052] model buffer size = 3000.00 MiB"""
    report = llama_log.read_log(f"{remote}\nCUDA0 model buffer size = 1000.00 MiB", {})
    assert (report.gpu_share, report.backend) == (0.25, "CUDA+RPC")
    assert llama_log.read_log(remote, {}) == llama_log.LoadReport(backend="RPC")


def test_cards_that_share_each_tensor_are_named():
    log = """- device 0: CUDA0 (NVIDIA GeForce RTX 3090)
        - device 1: CUDA1 (NVIDIA GeForce RTX 4090)
        using device Meta() (Meta()) (unknown id) - 47000 MiB free
        loading model tensors
        offloaded 41/41 layers to GPU
        Meta() model buffer size = 7000.00 MiB"""
    report = llama_log.read_log(log, {})
    assert (report.gpu_share, report.backend) == (1, "CUDA")
    assert report.gpu_names == ["NVIDIA GeForce RTX 3090", "NVIDIA GeForce RTX 4090"]


@pytest.mark.parametrize(
    ("features", "processor", "plain"),
    [
        ("SSE3", "sse3 avx avx2", True),
        ("SSE3 AVX", "sse3 avx avx2", True),
        ("SSE3", "sse3 avx", True),
        ("SSE3", "", True),
        ("SSE3", "sse3", False),
        ("SSE3 AVX", "sse3 avx", False),
        ("SSE3 AVX AVX2", "avx2 avx512f", False),
        ("NEON ARM_FMA", "", False),
    ],
)
def test_a_build_is_plain_only_if_the_processor_could_do_better(features, processor, plain):
    assert cpu.is_plain(features.split(), processor.split()) is plain
