"""The drawn charts and preview pictures in `results/published/charts/`.

Each is named by a hash of what it shows, and depends on one page only, so that approvals of
different pages in two clones merge. Each is sealed with a second hash, of its own bytes: a file
that was damaged or edited could show another number, and is passed over.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from bench.edition import Edition
from bench.errors import CouldNotFinish
from bench.files import Home, write_whole
from bench.site.charts.geometry import Geometry
from bench.site.charts.plots import Plots
from bench.site.charts.previews import PreviewPicture, draw_preview, preview_of
from bench.site.results.catalogue import IndexedPage
from bench.site.text.language import NAMES, language_of
from bench.site.text.titles import PageText
from bench.site.text.wording import Wording

POOL_FROM_CHARTS = 60  # Each process takes a second or two and 200 MB to start drawing.
MAX_PROCESSES = 4


class ChartStore:
    def __init__(self, home: Home) -> None:
        self.folder = home.published / "charts"
        self._drawn: dict[str, str] = {}  # Those that the store lacks.

    def svg(self, geometry: Geometry) -> str:
        """From the store, else drawn now. Only approval writes there, so no draft gets into git."""
        key = geometry.key
        svg = self.stored_svg(key) or self._drawn.get(key)
        if svg is None:
            svg = self._drawn[key] = _draw(geometry)
        return svg

    def stored_svg(self, key: str) -> str | None:
        try:
            text = (self.folder / f"{key}.svg").read_bytes().decode().strip()
        except (OSError, UnicodeDecodeError):
            return None
        svg = text.rpartition("<!--")[0]
        return svg if text == _sealed_svg(key, svg) else None

    def stored_preview(self, picture: PreviewPicture) -> Path | None:
        """A picture's file. A build never draws one."""
        key = picture.key
        for path in self._previews.get(key, ()):
            try:
                png = path.read_bytes()
            except OSError:
                continue
            if path.name == _sealed_name(key, png):
                return path
        return None

    @cached_property
    def _previews(self) -> dict[str, list[Path]]:
        by_key: dict[str, list[Path]] = {}
        for path in sorted(self.folder.glob("*.png")):
            by_key.setdefault(path.name.partition("-")[0], []).append(path)
        return by_key


def store_charts(
    home: Home, editions: Iterable[Edition], languages: Sequence[str] = tuple(NAMES)
) -> None:
    """Make the store hold the pictures of `editions`, which are all that is published."""
    store = ChartStore(home)
    pages = [IndexedPage(edition) for edition in editions if not edition.withdrawal]
    geometries = {}
    for page in pages:
        for results in page.sections:
            geometries.update({plot.geometry.key: plot.geometry for plot in Plots(results)})

    kept = {f"{key}.svg" for key in geometries}
    missing = [geometry for key, geometry in geometries.items() if not store.stored_svg(key)]
    for geometry, svg in zip(missing, _draw_all(missing), strict=True):
        path = home.make(store.folder) / f"{geometry.key}.svg"
        write_whole(path, _sealed_svg(geometry.key, svg) + "\n")

    for code in languages:
        wording = Wording(language_of(code))
        for page in pages:
            kept.add(_store_preview(home, store, preview_of(PageText(wording, page))))

    for path in [*store.folder.glob("*.svg"), *store.folder.glob("*.png")]:
        if path.name not in kept:
            path.unlink()


def _store_preview(home: Home, store: ChartStore, picture: PreviewPicture) -> str:
    """Draw a picture unless it is stored already, and give its file's name."""
    stored = store.stored_preview(picture)
    if stored:
        return stored.name
    png = draw_preview(picture)
    name = _sealed_name(picture.key, png)
    write_whole(home.make(store.folder) / name, png)
    return name


def _draw_all(geometries: Sequence[Geometry]) -> list[str]:
    processes = min(os.cpu_count() or 1, MAX_PROCESSES)
    if len(geometries) < POOL_FROM_CHARTS or processes == 1:
        return [_draw(geometry) for geometry in geometries]
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Spawned, because a process that is forked after drawing hangs.
    context = multiprocessing.get_context("spawn")
    try:
        with ProcessPoolExecutor(processes, context) as pool:
            return list(pool.map(_draw, geometries, chunksize=8))
    except BrokenProcessPool as error:
        raise CouldNotFinish(
            "A process that was drawing charts died, perhaps for want of memory. Try again."
        ) from error


def _draw(geometry: Geometry) -> str:
    if sys.platform != "win32":
        import resource

        # Vega runs in V8, which reserves a vast range of addresses and aborts if it cannot.
        if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
            raise CouldNotFinish(
                "Charts cannot be drawn under a limit on virtual memory. "
                "Lift it with `ulimit -v unlimited`, or use a shell without it, and try again."
            )
    from bench.site.charts.altair_svg import draw

    return draw(geometry)


def _seal(key: str, content: bytes) -> str:
    return hashlib.sha256(key.encode() + content).hexdigest()[:20]


def _sealed_svg(key: str, svg: str) -> str:
    return f"{svg}<!--{_seal(key, svg.encode())}-->"


def _sealed_name(key: str, png: bytes) -> str:
    return f"{key}-{_seal(key, png)}.png"
