"""Real engines and a real model for tests marked `real`. They are downloaded once, to the cache.

with real_ollama(tmp_path) as url:
    bench("run", "speed", "--engine", url, "--model", OLLAMA_MODELS[0], "--lengths", "200")
bench("run", "speed", "--model", models()[0], "--lengths", "200")  # bench starts llama-server
"""

import hashlib
import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from bench import net
from bench.demo.model import demo_models
from bench.engines import install
from bench.errors import BenchError
from tests.support.loopback import free_port

OLLAMA_MODELS = ["smol:q8_0", "smol:q4_0"]  # The files of `models()`, in the same order.


def _fetched(fetch):
    try:
        return fetch()
    except BenchError as error:
        return (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def models():
    return _fetched(lambda: demo_models(print))


def llama_server():
    """The pinned build, or the one that BENCH_TEST_LLAMA_SERVER names."""
    if "BENCH_TEST_LLAMA_SERVER" in os.environ:
        return Path(os.environ["BENCH_TEST_LLAMA_SERVER"])
    return _fetched(lambda: install.llama_server(print))


def llama_version():
    """Its commit, as it prints it, and whether its CPU code was compiled here."""
    program = str(llama_server())
    printed = subprocess.check_output([program, "--version"], stderr=subprocess.STDOUT, text=True)
    commit = re.search(r"([0-9a-f]{7})[0-9a-f]*\)", printed)[1]
    return f"{commit}+native" if install.is_rebuilt(program) else commit


def ollama():
    """In an environment of its own: beside llama.cpp it picks up the wrong ggml and crashes."""
    return _fetched(lambda: install.program("ollama", "ollama", "0.24.0", "cpu", print))


def actionlint():
    return _fetched(lambda: install.program("actionlint", "actionlint", "1.7.12", "h", print))


@contextmanager
def _serving(argv, port, folder, environment=None):
    url = f"http://127.0.0.1:{port}"
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"server-{port}.log"
    with log.open("wb") as output:
        server = psutil.Popen(
            argv, stdout=output, stderr=subprocess.STDOUT, env=os.environ | (environment or {})
        )
    try:
        deadline = time.monotonic() + 120
        with net.client(url) as client:
            while True:
                assert server.poll() is None, log.read_text(encoding="utf-8", errors="replace")
                assert time.monotonic() < deadline, f"{argv[0]} did not start; see {log}"
                with suppress(httpx2.TransportError):
                    if client.get(f"{url}/v1/models").is_success:
                        break
                time.sleep(0.05)
        yield url
    finally:
        with suppress(psutil.NoSuchProcess):
            for process in (*server.children(recursive=True), server):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        server.wait()


def real_llama_server(folder, *arguments):
    """A llama-server that an owner started. By default it serves the first model as "smol"."""
    port = free_port()
    arguments = arguments or ("--model", models()[0], "--alias", "smol", "-c", 2048, "-np", 1)
    argv = [llama_server(), *arguments, "--host", "127.0.0.1", "--port", port]
    return _serving([str(word) for word in argv], port, folder)


@contextmanager
def real_ollama(folder):
    """An Ollama that keeps everything in `folder`, with `OLLAMA_MODELS` imported."""
    port, files = free_port(), models()
    environment = {
        "HOME": str(folder),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_MODELS": str(folder / "ollama"),
        "OLLAMA_NO_CLOUD": "1",
    }
    with _serving([str(ollama()), "serve"], port, folder, environment) as url:
        with net.client(url, base_url=url, timeout=120) as client:
            for name, path in zip(OLLAMA_MODELS, files, strict=True):
                content = path.read_bytes()
                blob = f"sha256:{hashlib.sha256(content).hexdigest()}"
                client.post(f"/api/blobs/{blob}", content=content).raise_for_status()
                # Threads that spin waiting for each other crawl on a busy machine.
                body = {"model": name, "files": {path.name: blob}, "parameters": {"num_thread": 1}}
                client.post("/api/create", json=body | {"stream": False}).raise_for_status()
        yield url
