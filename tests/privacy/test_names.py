import getpass
import socket
import tomllib

import pytest

from bench.config import Config
from bench.privacy.names import learn_names
from bench.privacy.scrub import Scrubber
from tests.support.leaks import noise

KEY = noise(10)
LAB = f"""
[private]
names = ["Selin"]
allow = ["zirve"]

[rigs.big]
ssh = "-p 2222 -J okan@kapi -i /home/deniz/.ssh/id me@poyraz.karayel.com.tr"
meter = {{ kind = "shelly", url = "http://81.4.4.9", user = "sayac", password = {{ env = "PW" }} }}

[rigs.zirve]
[rigs.tavan]

[engines.ollama]
url = "lodos.tail0fa4e.ts.net:11434"
api_key = "{KEY}"

[engines.own]
command = ["/home/yedekci/bin/llama-server"]

[engines.here]
url = "http://localhost:8080"

[models."qwen3:8b"]
source = "https://huggingface.co/Qwen/Qwen3-8B-GGUF"

[targets.assistant]
url = "http://[2a02:e0::17]:5000/ask"

[cve.sources]
nvd = "https://services.nvd.nist.gov/rest/json"
search = "https://ara.evimiz.net"
"""


@pytest.fixture
def scrubber(monkeypatch):
    monkeypatch.setenv("PW", "elmaarmut")
    config = Config.model_validate(tomllib.loads(LAB))
    return Scrubber(learn_names(config, ["usta@tezgah.local"], this_machine=False))


@pytest.mark.parametrize(
    ("placeholder", "values"),
    [
        ("[host]", "SELİN kapi poyraz Karayel tavan lodos tail0fa4e evimiz ara.evimiz.net tezgah"),
        ("[user]", "okan deniz sayac yedekci usta"),
        ("[address]", "81.4.4.9 2a02:e0::17"),
        ("[secret]", f"{KEY} elmaarmut"),
    ],
)
def test_names_are_learned_from_the_whole_file_and_the_runs(scrubber, placeholder, values):
    assert {scrubber.scrub(value) for value in values.split()} == {placeholder}


def test_learning_spares_public_and_ordinary_words(scrubber):
    text = (
        "Tell me: is a big assistant on ollama, at localhost, on the net, local to zirve? See "
        "https://huggingface.co/Qwen, https://nvd.nist.gov and https://www.boun.com.tr, port 2222."
    )
    assert scrubber.scrub(text) == text


def test_a_first_name_that_is_a_word_goes_everywhere_once_the_owner_lists_it():
    listed = Config.model_validate({"private": {"names": ["grace"]}})
    for config, scrubbed in ((Config(), "ask grace first"), (listed, "ask [host] first")):
        names = learn_names(config, ["grace"], this_machine=False)
        assert Scrubber(names).scrub("ask grace first") == scrubbed


def test_a_listed_word_goes_where_it_is_used_as_a_name():
    config = Config.model_validate({"private": {"names": ["kule", "big", "ollama", "root"]}})
    scrubber = Scrubber(learn_names(config, this_machine=False))
    assert scrubber.scrub("Kule'de ölçtüm, then on big.") == "[host]'de ölçtüm, then on [host]."
    prose = "Ollama's root cause: a big prompt, on Ollama."
    assert scrubber.scrub(prose) == prose


def test_this_machine_is_learned_unless_it_is_not_the_owners(monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Mertin-Mac-Studio.local")
    monkeypatch.setattr(getpass, "getuser", lambda: "mertk")
    monkeypatch.setenv("OLLAMA_HOST", "izbe3:11434")
    text = "mertin-mac-studio, MertK, izbe3"
    assert Scrubber(learn_names(Config())).scrub(text) == "[host], [user], [host]"
    assert learn_names(Config(), this_machine=False) == []


def test_other_machines_are_learned_from_ssh_and_the_hosts_file(monkeypatch, tmp_path):
    files = {
        ".ssh/config": "Include conf.d/* config\r\nHost zeytin zey *.evim.net !x\r\n"
        "  HostName=ambar.evim.net # the NAS\r\n  User okan\r\n  ProxyJump usta@kapi:22\r\n"
        "Host github.com gitlab.com\r\n  User git\r\n",
        ".ssh/conf.d/lab": 'host "gandalf"\n',
        ".ssh/known_hosts": "[frodo]:2222,81.4.4.9 ssh-ed25519 AAAA\n|1|abc=|def= ssh-rsa AAAA\n",
        "hosts": "10.0.0.7 tavan tavanarasi\n0.0.0.0 doubleclick.net\nff02::1 ip6-allnodes\n",
        "resolv.conf": "search lan kumsal.org\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8-sig")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("bench.privacy.machine_files.HOSTS_FILE", tmp_path / "hosts")
    monkeypatch.setattr("bench.privacy.machine_files.RESOLVER_FILE", tmp_path / "resolv.conf")
    scrubber = Scrubber(learn_names(Config()))

    for host in [
        "zeytin",
        "zey",
        "ambar",
        "evim",
        "kapi",
        "gandalf",
        "frodo",
        "tavan",
        "tavanarasi",
        "kumsal",
    ]:
        assert scrubber.scrub(f"See {host}.") == "See [host]."
    assert scrubber.scrub("okan and usta") == "[user] and [user]"
    public = "git clone git@github.com:a/b from gitlab.com on the lan, not doubleclick.net"
    assert scrubber.scrub(public) == public
