"""llama.cpp's command line."""

import pytest

from bench.engines import llama_cpp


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
    settings = llama_cpp.settings_in(llama_cpp.split_command(command)[1])
    assert settings == {"flash_attention": "on", "gpu_layers": "20", "mmap": "off"}


def test_mmap_is_spelled_as_the_build_takes_it():
    assert llama_cpp.flags_for({"mmap": "off"}, has_load_mode=False) == ["--no-mmap"]
    assert llama_cpp.flags_for({"mmap": "off"}, has_load_mode=True) == ["--load-mode", "none"]


def test_the_newer_flags_that_change_speed_are_recorded():
    command = "llama serve -ncffn 8 -lm dio --moe-cache-mib 512 -fitt 256,512 -ctk f8_e4m3"
    assert llama_cpp.settings_in(llama_cpp.split_command(command.split())[1]) == {
        "cpu_ffn_layers": "8",
        "load_mode": "dio",
        "moe_cache_mib": "512",
        "fit_target": "256,512",
        "kv_cache_type": "f8_e4m3/f16",
    }


@pytest.mark.parametrize(
    ("line", "settings"),
    [
        ("no-repack = true", {"repack": "off"}),
        ("repack = false ; slower", {"repack": "off"}),
        ("cpu-moe = 0", {}),
        ("LLAMA_ARG_UBATCH=64", {"micro_batch": "64"}),
        ("# ngl = 5", {}),
        ("ngl=5\r", {"gpu_layers": "5"}),
    ],
)
def test_a_config_file_takes_every_spelling_of_a_flag(line, settings):
    assert llama_cpp.settings_in(llama_cpp.flags_in_config(line)) == settings
