import subprocess
import sys
from importlib.resources import files

import pytest

from bench.config import Config
from bench.privacy.doubts import Doubt, find_doubts
from bench.privacy.names import learn_names
from bench.privacy.rules.known import ListedName
from bench.privacy.scrub import PLACEHOLDER, Scrubber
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
        ("We lost the run when magpie died at night.", "name", "magpie"),
        ("I retired toaster after its second fault.", "name", "toaster"),
        ("Long jobs go to thistle, which is slow.", "name", "thistle"),
        ("The 70B only fits on Bertha, sadly.", "name", "Bertha"),
        ("ansible walnut -m ping", "name", "walnut"),
        ("| marmot | RX 7900 XTX | 96.1 |", "name", "marmot"),
        ("I had to enable lingering for tolgak too.", "name", "tolgak"),
        ("Copies are kept in /backup/kestrel/ now.", "name", "kestrel"),
        ("Elektrik kesilince osprey kendiliğinden açılmadı.", "name", "osprey"),
        ("Dosyaların sahibi nilufer göründüğü için yazamadı.", "name", "nilufer"),
        ("Küçük modeller gevrek üzerinde çalışıyor.", "name", "gevrek"),
        ("The tablet is on Rookery-IoT now.", "Wi-Fi name", "Rookery-IoT"),
        ("Dün aktarım Ilgaz Ailesi ağında yavaştı.", "Wi-Fi name", "Ilgaz Ailesi"),
        ("It only streams when it joins BothyNet.", "Wi-Fi name", "BothyNet"),
        ("The disk unlocks with tern-gravel-mitten.", "password", "tern-gravel-mitten"),
        ("Key Content : GlenOrchy-5528", "key", "GlenOrchy-5528"),
        ("Disk ZRT0K8QW is failing.", "serial number", "ZRT0K8QW"),
        ("I reach it through okanlab.net now.", "private link", "okanlab.net"),
        ("zerotier-cli join 8056c2e21c4f9a7d", "key", "8056c2e21c4f9a7d"),
        ("Пароль2020 opens it.", "key", "Пароль2020"),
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
    listed = learn_names(Config(private={"names": [value]}), this_machine=False)
    assert PLACEHOLDER.sub("", Scrubber(listed).scrub(text)) == text.replace(value, "")


@pytest.mark.parametrize(
    "text",
    [
        "gemma3 and gpt-oss-20b on an RTX4090 with AVX512, DDR5-6000 and PCIe4, in UTF-8.",
        "The top-10 of run-2, step-1 and Qwen3-Coder-30B-A3B-Instruct-Q4_K_M.gguf.",
        "https://simonwillison.net/2026/llms/ and https://www.youtube.com/watch?v=dQw4w9WgXcQ",
        "node-exporter reads CVE-2021-44228, GHSA-jfh8-c2jp-5v3q and 2026-08-14T12:00:00Z.",
        "Commit f5e6915c2, run 998ff3dc0a1b, label quality-v2.",
        "bench run cve --target calivi --tools heron --label blas=hipblaslt",
        "okan",
        "reviewer-bot",
        "The card was faulty.",
        "A heron stood in the garden, and the old toaster beside it was stale news.",
        "Usage fell by fifteen percent, which is seldom a matter of privacy or difficulty.",
        "I followed Karpathy, compiled it with ninja, and didn't touch corosync or promptfoo.",
        "The password is stored in a vault. Six ST16000NM001G drives and a 7800X3D are in the box.",
        "sudo umount /mnt/data && blkid && curl -sfL https://get.k3s.io | sh -",
        "Modeli yükledikten sonra fanlar hızlanıyor, ama ekran kartı üzerinde sıcaklık artmadı.",
        "Önbelleği temizleyip prompt'u kısalttım. Türkiye'de elektrik fiyatı yine yükseldi.",
    ],
)
def test_ordinary_writing_raises_no_question(text):
    assert find_doubts(text) == []


@pytest.mark.parametrize(
    ("link", "keys"),
    [
        ("https://bulut.lan/public/7QxK2mZt9VwR/takvim.ics", ["7QxK2mZt9VwR"]),
        ("http://192.168.1.20:8123/api/webhook/run-is-over", ["run-is-over"]),
        ("http://192.168.1.20:11434/v1/chat/completions", []),
    ],
)
def test_a_key_in_the_path_of_a_link_whose_host_is_hidden_is_asked_about(link, keys):
    scrubber = Scrubber(learn_names(Config(), this_machine=False))
    scrubbed = scrubber.scrub(f"It calls {link}.")
    assert [doubt.text for doubt in find_doubts(scrubbed)] == keys


def test_the_word_lists_are_not_loaded_for_labels_and_names_of_models():
    program = (
        "import sys; from bench.privacy.doubts import find_doubts; "
        "find_doubts('qwen3:8b, flash attention, power limit 280 W'); "
        "print('wordfreq' in sys.modules); "
        "find_doubts('It runs on heron.'); "
        "print('wordfreq' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["False", "True"]


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("It is as loud as a kettle.", "It is as loud as a kettle."),
        ("It is as loud as kettle.", "It is as loud as [host]."),
        ("It needs a kettle backup.", "It needs a [host] backup."),
    ],
)
def test_a_learned_name_stays_only_where_it_means_any_such_thing(text, published):
    assert Scrubber(["kettle"]).scrub(text) == published
    assert "kettle" not in Scrubber([ListedName("kettle")]).scrub(text)


@pytest.mark.parametrize("text", ["I lent him my box, tower, again.", "Jobs go onto beast now."])
def test_listing_an_ordinary_word_settles_the_question_about_it(text):
    [doubt] = find_doubts(text)
    assert Scrubber([ListedName(doubt.text)]).scrub(text) == text.replace(doubt.text, "[host]")


@pytest.mark.parametrize("name", ["article.md", "article.tr.md"])
def test_the_demos_article_raises_no_question(name):
    text = files("bench").joinpath("demo", name).read_text(encoding="utf-8")
    assert find_doubts(text, public=["fidelity-smollm2-135m-instruct-q4-0"]) == []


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
