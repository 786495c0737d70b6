import pytest

from bench.privacy.doubts import Doubt, find_doubts
from bench.privacy.scrub import Scrubber
from tests.support.leaks import LOOK_ALIKES, noise


@pytest.mark.parametrize(
    ("text", "shape", "value"),
    [
        ("kubectl cordon talos-wrk-02", "machine's name", "talos-wrk-02"),
        ("Modeli KULE7'ye taşıdım.", "machine's name", "KULE7"),
        ("It is copied to zeytin-nas each night.", "machine's name", "zeytin-nas"),
        (f"ipmitool -P Kx7{noise(7)} sensor", "key", f"Kx7{noise(7)}"),
        ("It opens with Bahar2024! now", "key", "Bahar2024!"),
        ("I borrowed my brother's box, zeytin, for it.", "name", "zeytin"),
        ('It failed for user "okanb".', "name", "okanb"),
        ("İşi davraz'a taşıdım.", "name", "davraz"),
        ("Wifi parolası: pamuk ve boncuk", "password", "pamuk ve boncuk"),
        ("Alerts go to ntfy.sh/gpu-alarm", "private link", "ntfy.sh/gpu-alarm"),
        ("It is by-id/usb-FTDI_UART_A50K7XQ2", "serial number", "A50K7XQ2"),
        ("Type fistik2020 to get in.", "key", "fistik2020"),
        ("The disk S6B0NL0T412345 is failing.", "serial number", "S6B0NL0T412345"),
        ("RMA for 1324521012345 is open", "serial number", "1324521012345"),
        ("See https://grafana.evim.dev/d/gpu.", "private link", "https://grafana.evim.dev/d/gpu"),
        ("[Sheet](https://docs.google.com/d/abc)", "private link", "https://docs.google.com/d/abc"),
        ("pull reg.evim.dev/ml/qwen", "private link", "reg.evim.dev/ml/qwen"),
    ],
)
def test_a_value_shaped_like_something_private_is_asked_about_until_allowed(text, shape, value):
    assert find_doubts(f"Fine.\n{text}") == [Doubt(2, shape, value)]
    assert find_doubts(text, allow=[value]) == []
    assert find_doubts(text, allow=[f"Already published: {text}"]) == []
    assert value not in Scrubber([value]).scrub(text)


@pytest.mark.parametrize(
    "text",
    [
        "gemma3 and gpt-oss-20b on an RTX4090 with AVX512, DDR5-6000 and PCIe4, in UTF-8.",
        "The top-10 of run-2, step-1 and Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf.",
        "https://simonwillison.net/2026/llms/ and https://www.youtube.com/watch?v=dQw4w9WgXcQ",
        "node-exporter reads CVE-2021-44228, GHSA-jfh8-c2jp-5v3q and 2026-08-14T12:00:00Z.",
        "Commit f5e6915c2, run 998ff3dc0a1b, label quality-v2.",
    ],
)
def test_ordinary_writing_raises_no_question(text):
    assert find_doubts(text) == []


def test_a_longer_allowed_name_does_not_allow_a_shorter_one():
    assert [doubt.text for doubt in find_doubts("kule1", allow=["kule12"])] == ["kule1"]


def test_the_name_of_a_measured_model_is_public():
    assert find_doubts("kumru2 is new")
    assert not find_doubts("kumru2 is new", public=["Kumru2:7b"])


def test_few_look_alikes_are_asked_about():
    asked = [text for text in LOOK_ALIKES if find_doubts(text)]
    assert len(asked) <= len(LOOK_ALIKES) / 10, asked


def test_a_registry_before_a_models_name_is_a_host():
    assert Scrubber([]).scrub("ambar:5000/ml/qwen:8b") == "[host]:5000/ml/qwen:8b"
