"""The rows that build and serve sites."""

import random
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil

from bench.files import Home
from tests.benchmark import peers
from tests.benchmark.chart_hook import PER_PAGE
from tests.benchmark.labs import approved_site, git, plain_site
from tests.benchmark.timing import (
    MKDOCS,
    Contestant,
    Cost,
    Line,
    NotDone,
    against,
    expect,
    race,
    tree_mb,
    verdict,
)

BUILD = ["taskset", "--cpu-list", "0", MKDOCS, "build", "--strict"]  # Every build gets one core.
CHART = '<figure class="bench-chart'  # Lines, or bars where there are too many models for lines.
SERVE_WAIT_S = 300
_SCAN = """
import pathlib, sys
from bench.privacy.scan import scan_folder
from bench.privacy.scrub import Scrubber
print(len(scan_folder(pathlib.Path(sys.argv[1]), Scrubber(["poyraz", "mertk"]))))
"""
SCAN = [sys.executable, "-c", _SCAN]


def built_pages(folder):
    return len(list((folder / "site").rglob("index.html")))


def _charts(home):
    return home.published / "charts"


def check_built(home, pages):
    """Every approved page is there, and those of speed have their charts."""
    names = [path.stem for path in home.published.glob("*.json") if path.stem != "index"]
    expect("approved pages", len(names), pages)
    for name in names:
        html = (home.root / "site" / name / "index.html").read_text("utf-8")
        if "<table" not in html or (name.startswith("speed") and CHART not in html):
            raise NotDone(f"{name} was built without its table or charts")


def _fresh_clone(folder, origin, pages, *, keep_charts=True):
    def prepare():
        shutil.rmtree(folder, ignore_errors=True)
        git(folder.parent, "clone", origin, folder)
        # As on a new machine, which has no compiled templates.
        contestant.environment["TMPDIR"] = tempfile.mkdtemp(dir=folder.parent)
        if not keep_charts:
            shutil.rmtree(_charts(Home(folder)))

    contestant = Contestant(BUILD, folder, lambda _: check_built(Home(folder), pages), prepare)
    return contestant


def _charting_material(folder, pages):
    def check(_):
        built = (path.read_text("utf-8") for path in (folder / "site").rglob("index.html"))
        expect("charts", sum(html.count("<figure><svg") for html in built), pages * PER_PAGE)

    plain_site(folder, pages, hooks=[Path(__file__).with_name("chart_hook.py")])
    return Contestant(BUILD, folder, check)


def _builds(work, origin, pages):
    """Ours and plain Material with as many pages in all, and words for that."""
    ours = _fresh_clone(work / "clone", origin, pages)
    ours()
    total, charts = built_pages(ours.folder), len(list(_charts(Home(origin)).iterdir()))

    plain = plain_site(work / "plain", total, tables=True)
    material = Contestant(
        BUILD,
        plain,
        lambda _: expect("plain pages", built_pages(plain), total),
        lambda: shutil.rmtree(plain / "site", ignore_errors=True),
    )
    label = (
        f"`mkdocs build` of a fresh clone: {pages} approved pages, {charts} charts; "
        f"{total} pages with the model, hardware and index pages"
    )
    return {"bench": ours, "plain": material}, label, f"plain Material, {total} pages"


def build300(work, quick):
    pages = 6 if quick else 300
    contestants, label, plain = _builds(work, approved_site(pages), pages)
    costs = race(contestants, 1 if quick else 5)
    yield against(label, costs["bench"], f"{plain} with a table each", costs["plain"], 1)


def build30(work, quick):
    pages, runs = (6, 20) if quick else (30, 1000)
    origin = approved_site(pages)
    contestants, label, plain = _builds(work, origin, pages)
    contestants["asv"] = peers.asv_publish(work / "asv", runs)
    contestants["drawing"] = _fresh_clone(work / "bare", origin, pages, keep_charts=False)
    contestants["altair"] = _charting_material(work / "altair", pages)
    costs = race(contestants, 1 if quick else 5)
    asv = f"`asv publish`, {runs:,} runs of {peers.ASV_METRICS} metrics"
    yield against(label, costs["bench"], asv, costs["asv"], 0.5)
    altair = f"Material drawing {pages * PER_PAGE} charts with Altair"
    yield against("The same", costs["bench"], altair, costs["altair"], 0.1)
    yield against("The same", costs["bench"], "ours with no stored charts", costs["drawing"])
    yield against("The same", costs["bench"], f"{plain} with a table each", costs["plain"], 1)


def _scanning(folder, leaks):
    return Contestant([*SCAN, folder], folder, lambda found: expect("leaks", int(found), leaks))


def scan(work, quick):
    pages, size = (6, 10**4) if quick else (300, 10**6)
    build = _fresh_clone(work / "clone", approved_site(pages), pages)
    build()
    shutil.rmtree(build.folder / "site" / "assets")  # A build skips the theme's own files.
    contestants = {"site": _scanning(build.folder / "site", 0)}
    dice = random.Random(0)
    for name, characters in {"short": size, "long": 10 * size}.items():
        line = " ".join(f"v{dice.random():.4f}.1 a@b:{n}" for n in range(characters // 20))
        (work / name).mkdir()
        (work / name / "line.txt").write_text(f"{line} poyraz", "utf-8")
        contestants[name] = _scanning(work / name, 1)
    costs = race(contestants, 1 if quick else 3)
    whole = costs["site"]
    label = f"The leak scan alone, of {pages} pages, with two private names"
    yield Line(label, str(whole), target="under 1 s", result=verdict(whole.wall_s < 1))
    label = f"The same, of one line of {size / 10**5:g} MB"
    yield against(label, costs["long"], "a tenth of it", costs["short"], 10)


@contextmanager
def _serving(folder, source, address):
    """Gives a contestant that edits `source`, and waits as a browser does for the new page."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    client = httpx2.Client(base_url=f"http://{host}", timeout=SERVE_WAIT_S, trust_env=False)
    log = folder.with_suffix(".log")

    def page_with(text):
        deadline = time.monotonic() + SERVE_WAIT_S
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx2.ConnectError):
                if text in (html := client.get(address).text):
                    return html
            time.sleep(0.05)
        raise NotDone(f"mkdocs serve never showed {text}:\n{log.read_text('utf-8')[-1500:]}")

    def edit():
        time.sleep(1)  # Whatever the last build set off must be over.
        epoch = re.search(r"livereload\((\d+), (\d+)\)", page_with("livereload("))
        marker = f"Edit {secrets.randbelow(10**9)}"
        cpu_s, start = sum(server.cpu_times()[:4]), time.perf_counter()
        with source.open("a", encoding="utf-8") as file:
            file.write(f"\n{marker}.\n")
        client.get(f"/livereload/{epoch[1]}/{epoch[2]}")
        page_with(marker)
        wall_s, cpu_s = time.perf_counter() - start, sum(server.cpu_times()[:4]) - cpu_s
        return Cost(wall_s, cpu_s, tree_mb([server, *server.children(recursive=True)]))

    with log.open("wb") as output, client:
        command = [MKDOCS, "serve", "--dev-addr", host]
        server = psutil.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        try:
            yield edit
        finally:
            server.terminate()
            server.wait()


def reload(work, quick):
    pages, page = 6 if quick else 30, "speed-rtx-3090"
    origin = approved_site(pages)
    contestants, _, plain = _builds(work, origin, pages)
    home, other = Home(shutil.copytree(origin, work / "lab")), contestants["plain"].folder
    with (
        _serving(home.root, home.make(home.notes) / f"{page}.md", f"/{page}/") as ours,
        _serving(other, other / "docs" / "index.md", "/") as theirs,
    ):
        costs = race({"bench": ours, "plain": theirs}, 1 if quick else 5)
    label = f"A reload in `mkdocs serve` after editing a note, {pages} approved pages"
    yield against(label, costs["bench"], plain, costs["plain"], 2)
