"""The demo types the same commands that an owner would, in a folder of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bench.demo.model import demo_models
from bench.errors import BenchError, CouldNotFinish, Say
from bench.files import Home, write_whole
from bench.site.starter import init_site

MARK = ".bench-demo"
QUESTIONS = Path(__file__).with_name("capitals.jsonl")
ARTICLE = "q8-0-vs-q4-0"


def run_demo(folder: Path, say: Say) -> Path:
    """Measure two files, publish an article about them, and give the folder of the built site."""
    home = Home(folder.resolve())
    again = (home.root / MARK).exists()
    if home.root.exists() and not again and (home.root.is_file() or any(home.root.iterdir())):
        # The demo approves whatever it finds, which must never be someone's own work.
        raise BenchError(f"{folder} is not empty, and is not an earlier demo. Name a new folder.")
    files = demo_models(say)
    write_whole(home.root / MARK, "")
    init_site(home.root, ["en", "tr"])
    shutil.copy(QUESTIONS, home.root)

    run_ids = _measure(home, say, files)
    if not again:
        _write_article(home, run_ids)
    _publish(home, say, again)
    return home.root / "site"


def _measure(home: Home, say: Say, files: Sequence[Path]) -> list[str]:
    """Run four suites on the files, of which the first is the reference, and give the runs' ids."""
    models = []
    for path in files:
        models += ["--model", str(path)]
    # Threads wait for each other, so one that loses its core to other work stalls them all.
    models += ["--set", f"threads={max(1, (os.cpu_count() or 1) // 2)}"]

    def run(suite: str, *options: str) -> list[str]:
        return [run["id"] for run in _bench(home, say, "run", suite, *models, *options)]

    # It waits for a busy machine, but it always finishes.
    patient = ["--anyway", "--wait-for-quiet", "90"]
    run_ids = run(
        "speed", "--lengths", "256,1000", "--max-tokens", "64", "--sustain", "0", *patient
    )
    _python(home, say, "bench", "compare", *run_ids)
    run_ids += run("fidelity", "--reference", str(files[0]), "--anyway")
    run_ids += run(QUESTIONS.name, "--max-tokens", "64")
    run_ids += run("thinkbench", "--repeats", "1", "--max-tokens", "128")
    return run_ids


def _write_article(home: Home, run_ids: list[str]) -> None:
    """The article's words come with the demo. Its figures and findings come from these runs."""
    for source in Path(__file__).parent.glob("article*.md"):
        text = source.read_text(encoding="utf-8").replace("RUNS", ", ".join(run_ids))
        write_whole(home.make(home.notes) / source.name.replace("article", ARTICLE), text)


def _publish(home: Home, say: Say, again: bool) -> None:
    pages = [page["page"] for page in _bench(home, say, "pages")["pages"]]
    for page in pages:
        if page.startswith("testset-"):
            write_whole(home.notes / f"{page}.md", "---\nshow_text: true\n---\n")
    reason = ["--reason", "The demo was run again."] if again else []
    _bench(home, say, "approve", *pages, "--yes", "--by", "demo", "--unreviewed", *reason)
    _python(home, say, "mkdocs", "build", "--strict", "--quiet")


def _bench(home: Home, say: Say, *words: str) -> Any:
    """Show and run one of our commands, and give what it prints as JSON."""
    return json.loads(_python(home, say, "bench", *words, "--json"))


def _python(home: Home, say: Say, *words: str) -> str:
    """Show a module's command and run it. Its output is shown too, unless it is JSON."""
    shown = (Path(word).name if word.endswith(".gguf") else word for word in words)
    say(f"\n$ {shlex.join(word for word in shown if word != '--json')}")
    done = subprocess.run(
        [sys.executable, "-m", *words],
        cwd=home.root,
        env=os.environ | {"NO_MKDOCS_2_WARNING": "1"},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    if "--json" not in words:
        say(done.stdout.rstrip())
    if done.returncode:
        raise CouldNotFinish(f"The demo stopped at `{words[0]} {words[1]}`, as said above.")
    return done.stdout
