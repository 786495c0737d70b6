"""Sites to build in tests: the starter files, and editions put on the shelf as approval would."""

import os
import subprocess
import sys
from html.parser import HTMLParser

from bench.files import Home
from bench.publish.shelf import locked_shelf, store
from bench.site.charts import render_charts
from bench.site.starter import init_site

MKDOCS = [sys.executable, "-m", "mkdocs"]


def make_site(folder, editions=(), languages=("en",)):
    init_site(folder, languages)
    home = Home(folder)
    if editions:
        publish(home, *editions)
    return home


def publish(home, *editions, files=None):
    with locked_shelf(home) as shelf:
        store(home, shelf, editions, files=files or shelf.index.files, allowed=[])
        render_charts(home, {**shelf.stored, **{e.page: e for e in editions}}.values())


def mkdocs(home, *arguments, ok=True, **environment):
    """Run the real command, and give what it printed."""
    done = subprocess.run(
        [*MKDOCS, *(arguments or ("build", "--strict"))],
        cwd=home.root,
        env=os.environ | {"NO_MKDOCS_2_WARNING": "1", "PYTHONUTF8": "1"} | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == ok, output
    assert "Traceback" not in output, output
    return output


def html_of(home, address=""):
    return (home.root / "site" / address / "index.html").read_text(encoding="utf-8")


def text_of(home, address=""):
    """A built page's article as a reader sees it, on one line."""
    article = html_of(home, address).partition("<article")[2].partition("</article>")[0]
    parts = []
    parser = HTMLParser()
    parser.handle_data = parts.append
    parser.feed(f"<article{article}")
    return " ".join(" ".join(parts).split())
