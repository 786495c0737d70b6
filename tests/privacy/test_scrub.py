import html
import json
import random
import re
import socket
import string
from urllib.parse import quote

import pytest

from bench.privacy.scrub import PLACEHOLDER, Scrubber
from tests.support.leaks import EXAMPLES, LEAKS, LOOK_ALIKES, NAMES, noise


def scrub(text, names=NAMES, **options):
    return Scrubber(names, **options).scrub(text)


@pytest.mark.parametrize("example", LEAKS, ids=lambda example: example["kind"])
def test_a_leak_goes_and_its_sentence_stays(example):
    scrubber = Scrubber(NAMES)
    scrubbed = scrubber.scrub(example["text"])
    assert example["secret"].lower() not in scrubbed.lower()
    assert example["keep"] in scrubbed or scrubbed == "[log removed]"
    assert scrubber.replaced
    assert not scrubber.undecided


@pytest.mark.parametrize("text", LOOK_ALIKES, ids=range(len(LOOK_ALIKES)))
def test_a_look_alike_survives(text):
    assert scrub(text) == text


@pytest.mark.parametrize(
    "escape",
    [
        lambda text: quote(text, safe="").replace(".", "%2E"),
        lambda text: quote(quote(text, safe="")),
        lambda text: "".join(f"&#{ord(letter)};" for letter in text),
        lambda text: html.escape("".join(f"&#x{ord(letter):x};" for letter in text)),
        lambda text: "".join(f"\\u{ord(letter):04x}" for letter in text),
        lambda text: json.dumps(json.dumps(text)).strip('"\\'),
        lambda text: "\u200b".join(text),
    ],
)
@pytest.mark.parametrize(
    ("value", "placeholder"),
    [
        ("YILDIZ-İŞLİK", "[host]"),
        ("ambar.lan", "[host]"),
        ("192.168.3.4", "[address]"),
        ("fd00:12::7", "[address]"),
        ("9c:6b:00:1d:e4:52", "[mac]"),
        ("deniz@posta.org", "[email]"),
    ],
)
def test_an_escaped_value_goes_whole(escape, value, placeholder):
    assert scrub(f"İİ a &amp; b {escape(value)} c%20d") == f"İİ a &amp; b {placeholder} c%20d"


def test_a_name_in_decomposed_letters_goes():
    assert scrub("yıldız-is\u0327lik ve I\u0307ZBE3") == "[host] ve [host]"


UPPER = string.ascii_uppercase + string.digits
PEM = "OPENSSH PRIVATE KEY"
HEX = "0123456789abcdef"


@pytest.mark.parametrize(
    ("sentence", "secret"),
    [
        ("use {} to log in", "hf" + "_" + noise(34)),
        ("use {} to log in", "gh" + "p_" + noise(36)),
        ("use {} to log in", "github" + "_pat_" + noise(22) + "_" + noise(59)),
        ("use {} to log in", "sk" + "-proj-" + noise(48)),
        ("use {} to log in", "sk" + "-or-v1-" + noise(64, HEX)),
        ("use {} to log in", "tskey" + "-auth-" + noise(12) + "-" + noise(30)),
        ("use {} to log in", "xox" + "b-123456789012-" + noise(24)),
        ("use {} to log in", "AK" + "IA" + noise(16, UPPER)),
        ("use {} to log in", "AI" + "za" + noise(35)),
        ("use {} to log in", "ey" + f"J{noise(20)}.{noise(40)}.{noise(43)}"),
        ("a\n{}\nb", f"-----BEGIN {PEM}-----\n{noise(70)}\n{noise(9)}=\n-----END {PEM}-----"),
        ("a\n{}", f"-----BEGIN {PEM}-----\n{noise(64)}\n{noise(63)}"),
        ("ssh-ed25519 {} laptop", "AAAAC3NzaC1" + noise(57)),
        ("-H 'Authorization: Bearer {}'", noise(24)),
        ("Authorization: Basic {}", noise(22) + "=="),
        ("postgres://{}@localhost/db", "bench:" + noise(11) + "!"),
        ("curl -s -u {} localhost", "okan:" + noise(9)),
        ("llama-server --api-key {} -c 8192", noise(14)),
        ("NVD_API_KEY={} bench run cve", "-".join(noise(n, HEX) for n in (8, 4, 5, 12))),
        ('{{"api_key": "{}", "max_tokens": 4096}}', noise(12)),
        ("/ask?k=5&token={}&q=1", noise(18)),
        ("POSTGRES_PASSWORD={}", "kirmizielma"),
        ("DB_PASS={}", "super" + "secret"),
        ("password: {}", "kirmizielma"),
        ("Şifre: {} olarak kaldı", "Elma." + noise(5) + "42"),
        ("the password is {}.", "elma" + "1907"),
        ("client_secret = '{}'", noise(20)),
        ("Veritabanı şifresi {} olarak geçiyor.", noise(12, string.ascii_letters)),
        ("API anahtarım {} idi.", noise(32)),
        ("I rotated the key ({}) later.", "-".join(noise(n, HEX) for n in (8, 4, 4, 4, 12))),
        ("The password for guests is {}.", "sunflower" + "2024"),
        ("Log in with admin / {} there.", "Hunter" + "29"),
        ("Alerts use {} now.", "tk" + "_" + noise(29)),
        ("wandb login {}", noise(40, HEX)),
        ("mysql -u root -p{} rag", noise(9)),
        ("bot{}/sendMessage", "7312045896:" + "AA" + noise(33)),
        ("?X-Amz-Signature={}", noise(64, HEX)),
    ],
)  # fmt: skip
def test_a_credential_goes(sentence, secret):
    assert scrub(sentence.format(secret)) == sentence.format("[secret]")


def test_a_key_tells_what_its_value_is():
    scrubber = Scrubber([])
    assert scrubber.scrub(noise(12), key="api_key") == "[secret]"
    assert scrubber.scrub("10.3.0.26", key="engine_version") == "10.3.0.26"
    assert scrubber.scrub("4096", key="max_tokens") == "4096"
    assert scrubber.scrub("fine", key="ambar.lan") == "fine"
    assert not scrubber.undecided


WORDS = ["ollama", "llama", "root", "big", "assistant", "host", "user", "rtx-3090", "qwen3", "a"]


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("http://ollama:11434/api", "http://[host]:11434/api"),
        ("It answers at llama:8080.", "It answers at [host]:8080."),
        ("root@llama:~# ollama ps", "[user]@[host]:~# ollama ps"),
        ("ssh big, then run it as user root.", "ssh [host], then run it as user [user]."),
        ("The host ollama runs Ollama.", "The host [host] runs Ollama."),
        ("llama.lan serves llama.cpp", "[host] serves llama.cpp"),
        ("/root/.ollama/models", "/[user]/.ollama/models"),
        ("big makinesinde big modeller", "[host] makinesinde big modeller"),
    ],
)
def test_a_name_that_is_a_word_goes_where_it_is_a_host_or_user(text, scrubbed):
    assert scrub(text, WORDS) == scrubbed


@pytest.mark.parametrize(
    "text",
    [
        "Ollama 0.24.0 and llama.cpp ran llama3.2:3b, Meta-Llama-3.1-8B and qwen3:8b on ollama.",
        "The root cause is a big prompt; the assistant took the square root.",
        "You can host llama models with llama-server, see https://ollama.com/library/llama3.",
        "speed-rtx-3090, docker.io/ollama/ollama:latest, ~/.ollama/models",
    ],
)
def test_a_name_that_is_a_word_stays_in_prose(text):
    assert scrub(text, WORDS) == text


ORDINARY = "ubuntu server nas pve gpu runner admin user test bench main local 3090 gpu1 tower"
ORDINARY += " will can grace deniz art"


@pytest.mark.parametrize(
    "text",
    [
        "Ubuntu on a server with a NAS; PVE 8 passes the GPU to the runner, on main.",
        "An admin or a user can test it. Will it fit? The host will wait for a grace period.",
        "A state-of-the-art tower case holds GPU0 and GPU1, at ~3090 speed: Q4@3090, 3090@stock.",
        "uses: actions/checkout@main; the host GPU, a ping test, host local models",
        "Rakım deniz seviyesinde, sonuç can sıkıcı.",
    ],
)
def test_common_names_of_machines_and_people_leave_prose_alone(text):
    assert scrub(text, ORDINARY.split()) == text


@pytest.mark.parametrize(
    ("text", "scrubbed"),
    [
        ("Grace ran it on tower, with Will.", "[host] ran it on [host], with [host]."),
        ("Denizin notu: results_deniz_2026", "[host]in notu: results_[host]_2026"),
        ("Tower has two cards.", "[host] has two cards."),
        ("gpu1'de ölçtüm", "[host]'de ölçtüm"),
        ("admin@main:~$ ssh nas", "[user]@[host]:~$ ssh [host]"),
    ],
)
def test_a_word_that_is_used_as_a_name_goes(text, scrubbed):
    assert scrub(text, ORDINARY.split()) == scrubbed


def test_a_host_named_after_the_hardware_leaves_the_hardware_its_name():
    scrubbed = scrub("A Moore S80 in moore.lan", ["moore"], public=["Moore Threads S80"])
    assert scrubbed == "A Moore S80 in [host]"


def test_a_name_is_not_found_inside_a_word_or_a_hash():
    text = "baseline, SELinux, realise, 77beef01, 110.0.0.71"
    assert scrub(text, ["selin", "ali", "beef", "10.0.0.7"]) == text


@pytest.mark.parametrize(
    "text",
    [
        "Tried 10.3.0.26 again.",
        "10.240.128.200",
        "Moved the model from 10.12.0.4 to the new card",
        "The request came from 10.20.0.8.",
        "TensorRT-10.0.1.6.Linux.x86_64-gnu.tar.gz",
    ],
)
def test_a_value_that_could_be_either_is_left_to_the_owner(text):
    value = re.search(r"10(\.\d+){3}", text)[0]
    unsure, hiding, allowing = Scrubber([]), Scrubber([value]), Scrubber([], [value])
    assert value not in unsure.scrub(text)
    assert (unsure.undecided, unsure.replaced) == ([value], [])
    assert hiding.scrub(text) == text.replace(value, "[address]")
    assert allowing.scrub(text) == text
    assert not hiding.undecided + allowing.undecided


def test_the_owners_word_beats_the_context():
    assert scrub("TensorRT 10.3.0.26", ["10.3.0.26"]) == "TensorRT [address]"


def test_allowing_a_longer_text_allows_no_other_use_of_the_name():
    scrubbed = scrub("https://mertk.github.io/lab by mertk", allow=["https://mertk.github.io/"])
    assert scrubbed == "https://mertk.github.io/lab by [host]"


def test_only_values_that_stay_on_the_page_are_cleared():
    scrubber = Scrubber([], allow=["10.9.9.9", "10.8.8.8"])
    scrubber.scrub("TensorRT 10.3.0.26, 10.9.9.9\n[GIN] version 10.4.4.4")
    assert scrubber.cleared == {"10.3.0.26", "10.9.9.9"}


def test_a_pasted_log_becomes_one_placeholder():
    lines = [f"Mar  2 09:14:5{n} zeta ollama[912]: step {n}" for n in range(5)]
    text = "\n".join(["Look:", "```", *lines, "```", "Odd."])
    assert scrub(text) == "Look:\n```\n[log removed]\n```\nOdd."


def test_a_line_between_log_lines_goes_with_them_unless_it_is_a_sentence():
    line = "Mar  2 09:14:55 zeta ollama[912]: step"
    assert scrub(f"{line}\nworker of zeta, 3 left\n{line}") == "[log removed]"
    assert scrub(f"{line}\nThen later:\n{line}") == "[log removed]\nThen later:\n[log removed]"


def test_replacements_are_listed_once_and_find_gives_lines():
    text = "poyraz\n\nfine\n192.168.1.9 and poyraz"
    scrubber = Scrubber(NAMES)
    assert scrubber.find(text) == [
        (1, "host", "poyraz"),
        (4, "address", "192.168.1.9"),
        (4, "host", "poyraz"),
    ]
    assert not scrubber.replaced
    scrubber.scrub(text)
    assert scrubber.replaced == [
        ("host", "poyraz", "[host]"),
        ("address", "192.168.1.9", "[address]"),
    ]


def mixtures(seed, count):
    """Examples that are cut, escaped and glued together."""
    chance = random.Random(seed)
    glue = [" ", "\n", "", ".", "@", "/", ":", "\\", "%", "&", "[host]", "[address]", "-", "://"]
    for _ in range(count):
        parts = []
        for example in chance.choices(EXAMPLES, k=chance.randint(1, 4)):
            text = example["text"][chance.randint(0, 12) :][: chance.randint(5, 120)]
            escape = chance.choice([str, str, str, quote, html.escape, json.dumps])
            parts += [escape(text), chance.choice(glue)]
        yield "".join(parts)


@pytest.mark.parametrize("seed", range(4))
def test_scrubbing_twice_changes_nothing(seed):
    for text in mixtures(seed, 500):
        once = scrub(text, NAMES + WORDS)
        again = Scrubber(NAMES + WORDS)
        assert again.scrub(once) == once, text
        assert not again.replaced + again.undecided, text
        assert once == text or PLACEHOLDER.search(once), text


def test_nothing_found_is_resolved(monkeypatch):
    for name in ("getaddrinfo", "gethostbyname", "gethostbyaddr", "getfqdn", "socket"):
        monkeypatch.setattr(socket, name, None)
    assert all(scrub(example["text"]) != example["text"] for example in LEAKS)
