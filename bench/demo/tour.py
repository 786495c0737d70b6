"""The demo types the same commands that an owner would, in a folder of its own."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench.demo.model import demo_models
from bench.errors import BenchError, CouldNotFinish, Say
from bench.files import Home, write_whole
from bench.site.starter import init_site

MARK = ".bench-demo"
QUESTIONS = Path(__file__).with_name("capitals.jsonl")

_COMPARISON = """\
---
title: "{title}"
runs: [{runs}]
varies: quantisation
---
{text}
"""
_NOTES = {
    "en": (
        "SmolLM2 135M: Q8_0 against Q4_0",
        "Two quantisations of one small model. The prompts are short so that the demo is quick.",
    ),
    "tr": (
        "SmolLM2 135M: Q8_0 ile Q4_0",
        "Küçük bir modelin iki nicemlemesi. Demo çabuk bitsin diye istemler kısa tutuldu.",
    ),
}


def run_demo(folder: Path, say: Say) -> Path:
    """Gives the folder of the built site."""
    home = Home(folder.resolve())
    again = (home.root / MARK).exists()
    if home.root.exists() and not again and (home.root.is_file() or any(home.root.iterdir())):
        # The demo approves whatever it finds, which must never be someone's own work.
        raise BenchError(f"{folder} is not empty, and is not an earlier demo. Name a new folder.")
    models = [word for path in demo_models(say) for word in ("--model", str(path))]
    # Threads wait for each other, so one that loses its core to other work stalls them all.
    models += ["--set", f"threads={max(1, (os.cpu_count() or 1) // 2)}"]
    write_whole(home.root / MARK, "")
    init_site(home.root, ["en", "tr"])
    shutil.copy(QUESTIONS, home.root)

    def data(*words: str) -> Any:
        return json.loads(_python(home, say, "bench", *words, "--json"))

    brief = ["--repeats", "3", "--max-tokens", "16"]
    speed = data("run", "speed", *models, "--lengths", "128,256", "--sustain", "0", *brief)
    run_ids = [run["id"] for run in speed]
    _python(home, say, "bench", "compare", *run_ids)
    data("run", "thinkbench", *models, "--repeats", "1", "--max-tokens", "32")
    data("run", QUESTIONS.name, *models, "--max-tokens", "64")

    home.make(home.notes)
    for language, (title, text) in _NOTES.items():
        note = _COMPARISON.format(title=title, text=text, runs=", ".join(run_ids))
        write_whole(home.notes / f"q8-0-vs-q4-0.{language}.md", note)
    pages = [page["page"] for page in data("pages")["pages"]]
    for page in pages:
        if page.startswith("testset-"):
            write_whole(home.notes / f"{page}.md", "---\nshow_text: true\n---\n")
    reason = ["--reason", "The demo was run again."] if again else []
    data("approve", *pages, "--yes", "--by", "demo", "--unreviewed", *reason)
    _python(home, say, "mkdocs", "build", "--strict", "--quiet")
    return home.root / "site"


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
