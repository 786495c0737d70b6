"""The whole path on real engines, and from a package that is installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from bench.files import Home
from tests.support import real
from tests.support.runs import figure
from tests.support.scripted import ScriptedEngine
from tests.support.sites import mkdocs, text_of

pytestmark = pytest.mark.real

ROOT = Path(__file__).parents[2]
BRIEF = ["--lengths", "200", "--repeats", "3", "--max-tokens", "16", "--sustain", "0"]


def call(*words, cwd=None):
    done = subprocess.run([*map(str, words)], cwd=cwd, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_one_file_on_both_real_engines_has_one_hash_and_reaches_the_site(bench, home, tmp_path):
    bench("init")
    options = [*BRIEF, "--set", "threads=1", "--json"]
    [embedded] = bench("run", "speed", "--model", real.models()[0], *options).data
    with real.real_ollama(tmp_path) as url:
        model = real.OLLAMA_MODELS[0]
        [served] = bench("run", "speed", "--engine", url, "--model", model, *options).data
    assert embedded["model"]["sha256"] == served["model"]["sha256"]
    for run in (embedded, served):
        assert run["hardware"]["origin"] == "measured"
        assert figure(run, "prefill_tokens_per_s", "200")["source"] == "engine"
        assert figure(run, "decode_tokens_per_s", "200")["value"] > 0

    bench("approve", "--all", "--yes")
    mkdocs(home)
    [page] = (home.root / "site").glob("speed-*")
    text = text_of(home, page.name)
    assert all(part in text for part in (served["model"]["sha256"], "0.24.0", "llama.cpp"))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What git would take of the working tree, as a repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
    listed = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    call("git", "init", "-q", cwd=copy)
    call("git", "add", "-A", cwd=copy)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    call("git", *identity, "commit", "-qm", "All", cwd=copy)
    return copy


def install(source, folder):
    """A new environment with only bench in it. The libraries are lent from this one."""
    venv.create(folder)
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", source)
    own = call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip()
    (Path(own) / "lent.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    assert call(python, "-c", "import bench; print(bench.__file__)", cwd=folder).startswith(own)
    return python


def test_from_a_wheel_the_demo_builds_its_site(repository, tmp_path):
    real.models(), real.llama_server()
    call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", tmp_path, repository)
    python = install(next(tmp_path.glob("*.whl")), tmp_path / "environment")
    assert "http.server" in call(python.with_name("bench"), "demo", cwd=tmp_path)

    demo = Home(tmp_path / "demo")
    pages = {path.stem for path in demo.published.glob("*.json")} - {"index"}
    assert {page.partition("-")[0] for page in pages} == {
        "speed",
        "fidelity",
        "thinkbench",
        "testset",
        "q8",
    }
    for page in pages:
        assert (
            json.loads((demo.published / f"{page}.json").read_bytes())["approval"]["by"] == "demo"
        )
        assert all(name in text_of(demo, page) for name in ("Q8_0", "Q4_0"))


def test_from_a_git_address_a_run_reaches_a_site(repository, tmp_path, home):
    python = install(f"git+{repository.as_uri()}", tmp_path / "environment")
    command = python.with_name("bench")
    call(command, "init")
    with ScriptedEngine(prefill_rate=20_000, decode_rate=777) as engine:
        call(command, "run", "speed", "--engine", engine.url, "--model", "tiny", *BRIEF)
    call(command, "approve", "--all", "--yes")
    call(python, "-m", "mkdocs", "build", "--strict")
    [page] = (home.root / "site").glob("speed-*")
    assert "777" in text_of(home, page.name)
