import json
import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from bench.cli import main
from bench.files import Home

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data" / "public"

# Tests share a busy machine, and would disturb each other's samples. Those of the watch turn it on.
os.environ["BENCH_WATCH"] = "off"


@pytest.fixture(autouse=True)
def _no_connection_left_open():
    """Scripted engines run in this process, and one with a connection out looks like a proxy."""
    yield
    if hub := sys.modules.get("huggingface_hub"):
        hub.close_session()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty working folder, with a name that careless path handling trips over."""
    root = tmp_path / "ölçüm sitesi"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("OLLAMA_HOST", raising=False)
    # Runs take turns on a rig through a lock there, which would queue the tests.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setattr("bench.subjects.base.RETRY_PAUSES_S", (0.01, 0.01, 0.01))
    return Home(root)


@pytest.fixture
def bench(home):
    """Run the command in `home`, check its exit status, and give click's result.

    With --json, the parsed output is in `.data`.
    """

    def run(*arguments, status=0, input=None):
        words = [str(word) for word in arguments]
        result = CliRunner().invoke(main, words, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        if "--json" in words and result.stdout:
            result.data = json.loads(result.stdout)
        return result

    return run


@pytest.fixture(scope="session")
def public_data():
    if not PUBLIC_DATA.is_dir():
        pytest.skip("other people's data sets are not part of this repository")
    return PUBLIC_DATA


@pytest.fixture(scope="session")
def need():
    """Skip for want of a program or download, except in CI, which must have everything."""

    def check(available, reason):
        if not available:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        return available

    return check
