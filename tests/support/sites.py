"""Sites to build in tests: the starter files, and editions published as approval would."""

import os
import subprocess
import sys
from contextlib import chdir
from html.parser import HTMLParser

from bench.files import Home
from bench.publish.own_files import own_files
from bench.publish.published import locked_store, read_published, save
from bench.site.charts.store import store_charts
from bench.site.starter import init_site

MKDOCS = [sys.executable, "-m", "mkdocs"]
TEXT_FILES = (".html", ".json", ".csv", ".xml")


def make_site(folder, editions=(), languages=("en",)):
    init_site(folder, languages)
    home = Home(folder)
    if editions:
        publish(home, *editions)
    return home


def publish(home, *editions, charts=True):
    with locked_store(home) as store:
        save(home, store, [(edition, []) for edition in editions])
    if charts:
        store_charts(home, read_published(home).shown)


def vouch(home):
    """Record the own files as approved, as a machine that knew no private names would."""
    with locked_store(home) as store:
        save(home, store, files=[file.receipt([]) for file in own_files(home, store)])


def git(folder, *arguments, ok=True):
    """Run the real git, and give what it printed. With `ok=None`, give whether it succeeded."""
    owner = ["-c", "user.name=Owner", "-c", "user.email=owner@example.org"]
    words = ["git", *owner, "-c", "commit.gpgsign=false", *map(str, arguments)]
    done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
    if ok is None:
        return done.returncode == 0
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stdout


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


def build(home):
    """Build with MkDocs in this process, which is quicker. Gives the refusal, or None."""
    from mkdocs.commands.build import build as run_build
    from mkdocs.config import load_config
    from mkdocs.exceptions import Abort

    with chdir(home.root):
        try:
            run_build(load_config("mkdocs.yml", strict=True))
        except Abort as error:
            assert not (home.root / "site").exists()
            return str(error.__context__ or error)
    return None


def site_text(home):
    """All the text of a built site, but for the theme's own files."""
    paths = [path for path in (home.root / "site").rglob("*") if path.suffix in TEXT_FILES]
    return "\n".join(path.read_text("utf-8") for path in paths if "assets" not in path.parts)
