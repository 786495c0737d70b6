"""Names of files on Hugging Face, as people type and paste them."""

import huggingface_hub
import pytest

from bench.config import Config, EngineConfig
from bench.engines import engine_table, hub
from bench.errors import BenchError

FILES = [
    "README.md",
    "m-Q4_K_M.gguf",
    "m-IQ4_XS.gguf",
    "m-UD-Q4_K_XL.gguf",
    "mmproj-Q8_0.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
]


@pytest.fixture(autouse=True)
def _a_repository(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: FILES)


@pytest.mark.parametrize(
    ("name", "file", "revision"),
    [
        ("hf:org/m-GGUF/m-Q4_K_M.gguf", "m-Q4_K_M.gguf", None),
        ("hf://org/m-GGUF/blob/main/m-Q4_K_M.gguf", "m-Q4_K_M.gguf", None),
        ("https://huggingface.co/org/m-GGUF/blob/main/a%20b.gguf", "a b.gguf", None),
        ("https://hf.co/org/m-GGUF/resolve/12fd25f/x/m.gguf?download=true", "x/m.gguf", "12fd25f"),
        ("huggingface.co/org/m-GGUF/resolve/main/m.gguf", "m.gguf", None),
        ("hf:org/m-GGUF:Q4_K_M", "m-Q4_K_M.gguf", None),
        ("org/m-GGUF:q4_k_xl", "m-UD-Q4_K_XL.gguf", None),
        ("org/m-GGUF:Q8_0", "Q8_0/m-Q8_0-00001-of-00002.gguf", None),
    ],
)
def test_a_name_or_a_link_gives_the_file(name, file, revision, home):
    assert hub.resolve(name) == ("org/m-GGUF", file, revision)
    assert engine_table(None, name, Config()) is None


def test_a_quantisation_that_is_not_there_gets_the_list():
    with pytest.raises(BenchError, match=r"no file for Q4_K\. .*m-Q4_K_M\.gguf"):
        hub.resolve("hf:org/m-GGUF:Q4_K")


def test_a_cached_file_is_chosen_without_the_network(tmp_path, monkeypatch):
    (tmp_path / "cached-Q4_K_M.gguf").touch()
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: str(tmp_path))
    assert hub.resolve("hf:org/m-GGUF:Q4_K_M").file == "cached-Q4_K_M.gguf"


def test_the_names_of_running_servers_stay_theirs(home):
    for name in ("hf.co/org/m-GGUF:Q4_K_M", "someone/tuned:q4_K_M"):
        assert engine_table(None, name, Config()).url.endswith(":11434")
    server = EngineConfig(url="gpu.lan:8080")
    assert engine_table(None, "org/m-GGUF:Q4_K_M", Config(engines={"gpu": server})) == server
