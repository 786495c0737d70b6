"""Charts: planned from an edition, drawn once with Altair, stored, and given their words."""

from bench.site.charts.store import ChartStore as Charts
from bench.site.charts.store import store_charts as render_charts

__all__ = ["Charts", "render_charts"]
