import pytest

from bench.rigs import open_rig
from tests.support.cards import Cards


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    """No card at first, whatever this machine has, and a cache of our own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Cards(tmp_path, monkeypatch)


@pytest.fixture
def said():
    return []


@pytest.fixture
def rig(said):
    with open_rig(None, None, said.append) as opened:
        yield opened
