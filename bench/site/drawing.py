"""A plot as SVG, through Altair. Slow to import, so only a chart that is missing comes here.

Every text and colour is a slot, written `@@kind:argument@@`; `figure.py` fills them in.
"""

from functools import cache
from math import log1p
from typing import Any

import altair as alt
import vl_convert

from bench.site.numbers import is_percent
from bench.site.plots import DASHES, MAX_LINES, Plot
from bench.site.svg import compact

# One unit is one pixel on the narrowest phone, where the text must still be readable.
_WIDTH = 328
_HEIGHT = 180
_LINE = 14
_BAR = 13
_ROW_GAP = 11
_SHAPES = [
    "circle", "square", "triangle-up", "diamond",
    "triangle-down", "cross", "triangle-right", "triangle-left",
]  # fmt: skip
_INK = "currentColor"
_GRID = "var(--bench-rule)"

Row = dict[str, Any]
Design = tuple[alt.LayerChart | alt.FacetChart, dict[str, int]]  # With its padding.
Parts = tuple[dict[str, list[Row]], dict[str, Any], int]  # Datasets, parameters and height.


def draw(plot: Plot) -> str:
    datasets, parameters, height = _bar_parts(plot) if plot.form == "bars" else _line_parts(plot)
    top = max(max(value or 0, high or 0) for _, _, value, _, high in plot.marks) or 1
    parameters["span"] = [min(0, *(value or 0 for _, _, value, _, _ in plot.marks)), top]
    spec = _design(plot.form, is_percent(plot.metric)) | {
        "datasets": datasets,
        "params": [{"name": name, "value": value} for name, value in parameters.items()],
        "height": height,
    }
    return compact(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


@cache
def _design(form: str, percent: bool) -> dict[str, Any]:
    """All but the numbers. Building it takes as long as drawing, so charts share it."""
    scale = (
        alt.Scale(domain=[0, 1], clamp=True)
        if percent
        else alt.Scale(domain=alt.ExprRef("span"), nice=form != "bars", zero=True, clamp=True)
    )
    chart, padding = _bars(scale) if form == "bars" else _lines(form, scale)
    width = _WIDTH - padding["left"] - padding["right"]
    spec: dict[str, Any] = (
        chart.properties(width=width, padding=padding, autosize="none")
        .configure(background="transparent")
        .configure_view(stroke=None)
        .configure_axis(
            labelColor=_INK, titleColor=_INK, gridColor=_GRID, domainColor=_GRID, tickColor=_GRID,
            labelFontSize=11, titleFontSize=11, labelLimit=0, labelOverlap=False, labelFlush=False,
        )
        .to_dict(validate=False)
    )  # fmt: skip
    return spec


def _rows(plot: Plot) -> list[Row]:
    return [
        {
            "series": series, "x": x, "value": value, "low": low, "high": high,
            "colour": f"@@colour:{series}@@", "tip": f"@@tip:{index}@@",
        }
        for index, (series, x, value, low, high) in enumerate(plot.marks)
    ]  # fmt: skip


def _datasets(rows: list[Row]) -> dict[str, list[Row]]:
    """The rows that have each field."""
    return {
        f"with_{name}": [row for row in rows if row[name] is not None]
        for name in ("x", "value", "low")
    }


def _layer(dataset: str = "x") -> alt.Chart:
    return alt.Chart(alt.NamedData(f"with_{dataset}"))


def _axis(name: str, **options: Any) -> alt.Axis:
    ticks = f"'@@{name}:' + datum.value + '@@'"
    return alt.Axis(labelExpr=ticks, title=f"@@title:{name}@@", **options)


def _bar_parts(plot: Plot) -> Parts:
    rows, labels, y = _rows(plot), [], 0
    for row in rows:
        for line in range(row["x"]):
            labels.append({"x": 0, "y": y + _LINE / 2, "text": f"@@name:{row['series']}.{line}@@"})
            y += _LINE
        row.update(top=y + 2, bottom=y + 2 + _BAR, y=y + 2 + _BAR / 2)
        row.update(end=max(row["value"] or 0, row["high"] or 0), text=f"@@number:{row['series']}@@")
        y += 2 + _BAR + _ROW_GAP
    return _datasets(rows) | {"with_text": labels}, {}, y - _ROW_GAP // 2


def _bars(scale: alt.Scale) -> Design:
    def along(field: str) -> alt.X:
        axis = _axis("value", tickCount=4, grid=False, titleY=24, titleX=0, titleAlign="left")
        return alt.X(f"{field}:Q", scale=scale, axis=axis, stack=None)

    middle = alt.Y("y:Q", scale=None)
    chart = alt.layer(
        _layer("value").mark_rect(cornerRadius=2).encode(
            along("value"), alt.X2(datum=0), alt.Y("top:Q", scale=None), alt.Y2("bottom"),
            alt.Fill("colour:N", scale=None), description="tip:N",
        ),
        _layer("low").mark_rule(color=_INK, strokeWidth=1.5, aria=False).encode(
            along("low"), alt.X2("high"), middle
        ),
        _layer().mark_text(align="left", dx=5, color=_INK, aria=False).encode(
            along("end"), middle, text="text:N"
        ),
        _layer("text").mark_text(align="left", color=_INK, aria=False).encode(
            middle, x=alt.value(0), text="text:N"
        ),
    )  # fmt: skip
    return chart, {"left": 10, "right": 52, "top": 2, "bottom": 40}


def _line_parts(plot: Plot) -> Parts:
    rows = _rows(plot)
    if plot.form == "trace":
        return _datasets([row | {"tip": f"@@tip:{row['series']}@@"} for row in rows]), {}, _HEIGHT
    return _datasets(rows), _length_axis(sorted({row["x"] for row in rows})), _HEIGHT


def _lines(form: str, scale: alt.Scale) -> Design:
    left, count = 44, range(MAX_LINES)
    axis = _axis("value", tickCount=4, titleAngle=0, titleAlign="left", titleX=-left, titleY=-12)

    def up(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=scale, axis=axis)

    colour = alt.Stroke("colour:N", scale=None)
    if form == "trace":
        x = alt.X("x:Q", axis=_axis("x", tickCount=4, grid=False, titleY=24))
        dashes = alt.Scale(domain=list(count), range=DASHES)
        layers = [
            _layer()
            .mark_line(strokeWidth=1.8)
            .encode(
                x, up("value"), colour, alt.StrokeDash("series:N", scale=dashes, legend=None),
                description="tip:N",
            )
        ]  # fmt: skip
    else:
        lengths = alt.Scale(
            type="symlog", constant=alt.ExprRef("bend"), domain=alt.ExprRef("ends"), padding=8,
            nice=False, zero=False,
        )  # fmt: skip
        ticks = _axis("x", values=alt.ExprRef("ticks"), grid=False, titleY=24)
        x = alt.X("x:Q", scale=lengths, axis=ticks)
        shapes = alt.Scale(domain=list(count), range=_SHAPES)
        layers = [
            _layer()
            .mark_line(strokeWidth=2, aria=False, invalid="break-paths-show-domains")
            .encode(x, up("value"), colour),
            _layer("low")
            .mark_rule(strokeWidth=1.5, aria=False)
            .encode(x, up("low"), alt.Y2("high"), colour),
            _layer("value")
            .mark_point(size=36, opacity=1, filled=True)
            .encode(
                x, up("value"), alt.Fill("colour:N", scale=None),
                alt.Shape("series:N", scale=shapes, legend=None), description="tip:N",
            ),
        ]  # fmt: skip
    return alt.layer(*layers), {"left": left, "right": 24, "top": 26, "bottom": 40}


def _length_axis(lengths: list[int]) -> dict[str, Any]:
    """Logarithmic, with a tick at each length that has room for its label."""
    constant = min(length for length in lengths if length > 0) / 4
    places = {length: log1p(length / constant) for length in lengths}
    room = (places[lengths[-1]] - places[lengths[0]]) / 5
    ticks = [lengths[-1]]
    for length in reversed(lengths):
        if places[ticks[-1]] - places[length] >= room:
            ticks.append(length)
    return {"bend": constant, "ends": [lengths[0], lengths[-1]], "ticks": ticks}
