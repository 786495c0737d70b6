"""Other people's programs: each in an environment of its own, and what each needs for a job."""

import json
import os
import random
import re
import shutil
import subprocess
import sys

import psutil

from bench.engines.install import program
from tests.benchmark.cache import CACHE, cached
from tests.benchmark.labs import git, write_lines
from tests.benchmark.timing import Contestant, expect, say
from tests.support.scripted import words

NODE = "22.22.3"
PEERS = {
    "promptfoo": ["promptfoo@0.126.0"],
    "lm-eval": ["lm-eval[api]==0.4.13"],
    "inspect": ["inspect-ai==0.3.299", "openai"],
    "llama-benchy": ["llama-benchy==0.4.0"],
    "asv": ["asv==0.6.6"],
}
ASV_METRICS = 30


def isolated():
    return [name for name, link in psutil.net_if_stats().items() if link.isup] == ["lo"]


def usable(names):
    """promptfoo calls home even with telemetry off, so it runs only where it cannot."""
    return [name for name in names if name != "promptfoo" or isolated()]


def install(name):
    def make(folder):
        if name == "promptfoo":
            # Install scripts would run with the network in reach, and fetch browsers.
            npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"]
            path = {"PATH": f"{_node().parent}{os.pathsep}{os.environ['PATH']}"}
            call(*npm, folder, *PEERS[name], env=os.environ | path)
        else:
            call(sys.executable, "-m", "venv", folder)
            call(folder / "bin" / "pip", "install", "--quiet", *PEERS[name])

    def call(*command, env=None):
        subprocess.run(command, env=env, stdout=sys.stderr, check=True)

    cached(_place(name), " ".join(PEERS[name]), make)


def _place(name):
    return "peers/" + re.sub(r"[^\w.]+", "-", PEERS[name][0])


def _node():
    return program("node", "nodejs", NODE, "", say)


def peer(name, arguments, folder, check, **environment):
    """Each run starts with an empty home, so that no answer comes from a cache."""
    if not usable([name]):
        raise RuntimeError(f"{name} must not run with a network in reach")
    installed, home = CACHE / _place(name), folder / f"{name}-home"
    command = [installed / "bin" / name]
    if name == "promptfoo":
        command = [_node(), installed / "node_modules" / ".bin" / name]

    def prepare():
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()

    environment |= {f"XDG_{kind}_HOME": home for kind in ("CACHE", "CONFIG", "DATA")} | {
        "HOME": home,
        "HF_HOME": home,
        "HF_HUB_OFFLINE": 1,
        "HF_DATASETS_OFFLINE": 1,
        "PROMPTFOO_DISABLE_TELEMETRY": 1,
        "PROMPTFOO_DISABLE_UPDATE": 1,
    }
    return Contestant([*command, *arguments], folder, check, prepare, environment)


def _write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data), "utf-8")


def _read(path):
    return json.loads(path.read_text("utf-8"))


# The three that score answers. `pairs` are (question, substring); `check` is given the score.


def promptfoo(folder, url, pairs, check):
    provider = {"id": "openai:chat:tiny", "config": {"apiBaseUrl": f"{url}/v1", "apiKey": "none"}}
    tests = [{"vars": {"q": q}, "assert": [{"type": "contains", "value": a}]} for q, a in pairs]
    _write(folder / "foo.json", {"prompts": ["{{q}}"], "providers": [provider], "tests": tests})

    def scored(output):
        check(int(re.search(r"([\d,]+) passed", output)[1].replace(",", "")) / len(pairs))

    options = ["--no-cache", "--no-table", "--no-progress-bar", "--max-concurrency", 1]
    arguments = ["eval", "--config", "foo.json", *options]
    return peer("promptfoo", arguments, folder, scored, PROMPTFOO_FAILED_TEST_EXIT_CODE=0)


def lm_eval(folder, url, pairs, check):
    write_lines(folder / "pairs.jsonl", ({"input": q, "target": a} for q, a in pairs))
    found = [{"function": "regex", "regex_pattern": "(yes)"}, {"function": "take_first"}]
    task = {
        "task": "substring",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": "pairs.jsonl"}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "input",
        "doc_to_target": "target",
        "filter_list": [{"name": "found", "filter": found}],
        "metric_list": [{"metric": "exact_match", "aggregation": "mean", "higher_is_better": True}],
    }
    _write(folder / "tasks" / "substring.yaml", task)

    def scored(output):
        [report] = (folder / "lm-eval-home").glob("out/*/results_*.json")
        check(_read(report)["results"]["substring"]["exact_match,found"])

    model = f"model=tiny,base_url={url}/v1/chat/completions,num_concurrent=1"
    arguments = ["run", "--model", "local-chat-completions", "--model_args", model]
    arguments += ["--tasks", "substring", "--include_path", "tasks", "--apply_chat_template"]
    arguments += ["--log_samples", "--output_path", "lm-eval-home/out"]
    return peer("lm-eval", arguments, folder, scored)


_INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import json_dataset
from inspect_ai.scorer import includes

@task
def substring():
    return Task(dataset=json_dataset("samples.jsonl"), scorer=includes())
"""


def inspect(folder, url, pairs, check):
    write_lines(folder / "samples.jsonl", ({"input": q, "target": a} for q, a in pairs))
    (folder / "task.py").write_text(_INSPECT_TASK, "utf-8")

    def scored(output):
        check(float(re.search(r"accuracy\s+([\d.]+)", output)[1]))

    arguments = ["eval", "task.py", "--model", "openai-api/local/tiny", "--max-connections", 1]
    arguments += ["--display", "plain", "--log-dir", "inspect-home/logs"]
    server = {"LOCAL_BASE_URL": f"{url}/v1", "LOCAL_API_KEY": "none"}
    return peer("inspect", arguments, folder, scored, **server)


SCORERS = {"promptfoo": promptfoo, "lm-eval": lm_eval, "inspect": inspect}


def llama_benchy(folder, url, check, *options):
    """`check` is given its prefill and decode rates. It counts tokens as the engine does."""
    vocabulary = dict.fromkeys(["?", ".", *words(100).split()])
    tokenizer = {
        "version": "1.0",
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {
            "type": "WordLevel",
            "unk_token": "?",
            "vocab": {word: number for number, word in enumerate(vocabulary)},
        },
    }
    _write(folder / "tokenizer.json", tokenizer)
    report = "llama-benchy-home/report.json"

    def measured(output):
        [run] = _read(folder / report)["benchmarks"]
        check(run["pp_throughput"]["mean"], run["tg_throughput"]["mean"])

    arguments = ["--base-url", f"{url}/v1", "--model", "local/tiny", "--served-model-name", "tiny"]
    arguments += ["--tokenizer", "tokenizer.json", "--book-url", f"{url}/book", "--skip-coherence"]
    arguments += ["--format", "json", "--save-result", report, *options]
    return peer("llama-benchy", arguments, folder, measured)


def asv_publish(folder, runs):
    """A run is a commit, with a result for each metric."""
    folder.mkdir()
    git(folder, "init", "--initial-branch=main")
    start = 1_780_000_000
    commit = "commit refs/heads/main\ncommitter Owner <owner@example.com> {} +0000\ndata 0\n\n"
    git(folder, "fast-import", text="".join(commit.format(start + 60 * n) for n in range(runs)))
    names = [f"suite.track_{number}" for number in range(ASV_METRICS)]
    about = {"params": [], "param_names": [], "type": "track", "unit": "tok/s", "version": "1"}
    project = {"project": "lab", "repo": ".", "branches": ["main"], "environment_type": "existing"}
    results, machine, noise = folder / "results", {"machine": "rig"}, random.Random(0)
    _write(folder / "asv.conf.json", project | {"version": 1})
    _write(results / "benchmarks.json", {n: about | {"name": n} for n in names} | {"version": 2})
    _write(results / "rig" / "machine.json", machine | {"version": 1})
    for number, sha in enumerate(git(folder, "rev-list", "--reverse", "main").split()):
        run = {
            "version": 2,
            "commit_hash": sha,
            "date": (start + 60 * number) * 1000,
            "params": machine,
            "python": "3.11",
            "env_name": "existing",
            "requirements": {},
            "result_columns": ["result", "params", "version"],
            "results": {name: [[noise.gauss(68, 0.5)], [], "1"] for name in names},
        }
        _write(results / "rig" / f"{sha[:8]}-existing.json", run)

    def published(output):
        graphs = (folder / "html" / "graphs").glob("branch-main/**/suite.track_*.json")
        expect("asv's points", sum(len(_read(graph)) for graph in graphs), runs * ASV_METRICS)

    return peer("asv", ["publish", "--no-pull"], folder, published)
