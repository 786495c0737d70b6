"""The store of drawn charts: `results/published/charts/`, one file for each content hash."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress

from bench.edition import Edition
from bench.files import Home, write_whole
from bench.site.plots import Plot, plots_of
from bench.site.sheet import Sheet


class ChartStore:
    def __init__(self, home: Home) -> None:
        self.folder = home.published / "charts"
        self._known: dict[str, str] = {}

    def svg(self, plot: Plot) -> str:
        """From the store, else drawn. Only approval writes there, so no draft gets into git."""
        if plot.key not in self._known:
            self._known[plot.key] = self.stored(plot) or _draw(plot)
        return self._known[plot.key]

    def stored(self, plot: Plot) -> str | None:
        """None also for a file that was damaged or edited, which could show another number."""
        path = f"{self.folder}/{plot.key}.svg"  # Making a `Path` takes as long as reading it.
        with suppress(OSError, UnicodeDecodeError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
            text = file.read().decode().strip()
            svg = text.rpartition("<!--")[0]
            if text == _sealed(plot, svg):
                return svg
        return None


def store_charts(home: Home, editions: Iterable[Edition]) -> None:
    """Make the store hold the charts of `editions`, which are all that is published."""
    charts = ChartStore(home)
    wanted = {plot.key: plot for edition in editions for plot in plots_of(Sheet(edition))}
    missing = [plot for plot in wanted.values() if charts.stored(plot) is None]
    for plot in missing:
        svg = _draw(plot)
        write_whole(home.make(charts.folder) / f"{plot.key}.svg", _sealed(plot, svg) + "\n")
    for path in charts.folder.glob("*.svg"):
        if path.stem not in wanted:
            path.unlink()


def _draw(plot: Plot) -> str:
    from bench.site.drawing import draw

    return draw(plot)


def _sealed(plot: Plot, svg: str) -> str:
    return f"{svg}<!--{hashlib.sha256(f'{plot.key}{svg}'.encode()).hexdigest()[:20]}-->"
