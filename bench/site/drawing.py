"""A plot as SVG, through Altair. Slow to import, so only a chart that is missing comes here.

Every text and colour is a slot, written `@@kind:argument@@`; `figure.py` fills them in.
"""

import re
from math import log1p
from typing import Any
from xml.etree import ElementTree

import altair as alt
import vl_convert

from bench.site.numbers import is_percent
from bench.site.plots import DASHES, Plot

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
_KEPT = {
    "d", "transform", "x1", "x2", "y1", "y2", "text-anchor",
    "fill", "stroke", "stroke-width", "stroke-dasharray",
}  # fmt: skip
_INK = "currentColor"
_GRID = "var(--bench-rule)"

Row = dict[str, Any]
Drawn = tuple[alt.LayerChart | alt.FacetChart, int, int, dict[str, int]]  # With size and padding.


def draw(plot: Plot) -> str:
    chart, width, height, padding = _bars(plot) if plot.form == "bars" else _lines(plot)
    spec = (
        chart.properties(width=width, height=height, padding=padding, autosize="none")
        .configure(background="transparent")
        .configure_view(stroke=None)
        .configure_axis(
            labelColor=_INK, titleColor=_INK, gridColor=_GRID, domainColor=_GRID, tickColor=_GRID,
            labelFontSize=11, titleFontSize=11, labelLimit=0, labelOverlap=False, labelFlush=False,
        )
        .to_dict(validate=False)
    )  # fmt: skip
    return _compact(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


def _rows(plot: Plot) -> list[Row]:
    return [
        {
            "series": series, "x": x, "value": value, "low": low, "high": high,
            "colour": f"@@colour:{series}@@", "tip": f"@@tip:{index}@@",
        }
        for index, (series, x, value, low, high) in enumerate(plot.marks)
    ]  # fmt: skip


def _layer(rows: list[Row], having: str = "x") -> alt.Chart:
    return alt.Chart(alt.InlineData(values=[row for row in rows if row[having] is not None]))


def _axis(name: str, **options: Any) -> alt.Axis:
    ticks = f"'@@{name}:' + datum.value + '@@'"
    return alt.Axis(labelExpr=ticks, title=f"@@title:{name}@@", **options)


def _value_scale(plot: Plot) -> alt.Scale:
    if is_percent(plot.metric):
        return alt.Scale(domain=[0, 1], clamp=True)
    top = max(max(value or 0, high or 0) for _, _, value, _, high in plot.marks) or 1
    bottom = min(0, *(value or 0 for _, _, value, _, _ in plot.marks))
    return alt.Scale(domain=[bottom, top], nice=plot.form != "bars", clamp=True)


def _bars(plot: Plot) -> Drawn:
    rows, labels, y = _rows(plot), [], 0
    for row in rows:
        for line in range(row["x"]):
            labels.append({"x": 0, "y": y + _LINE / 2, "text": f"@@name:{row['series']}.{line}@@"})
            y += _LINE
        row.update(top=y + 2, bottom=y + 2 + _BAR, y=y + 2 + _BAR / 2)
        row.update(end=max(row["value"] or 0, row["high"] or 0), text=f"@@number:{row['series']}@@")
        y += 2 + _BAR + _ROW_GAP

    def along(field: str) -> alt.X:
        axis = _axis("value", tickCount=4, grid=False, titleY=24, titleX=0, titleAlign="left")
        return alt.X(f"{field}:Q", scale=_value_scale(plot), axis=axis, stack=None)

    middle = alt.Y("y:Q", scale=None)
    chart = alt.layer(
        _layer(rows, "value").mark_rect(cornerRadius=2).encode(
            along("value"), alt.X2(datum=0), alt.Y("top:Q", scale=None), alt.Y2("bottom"),
            alt.Fill("colour:N", scale=None), description="tip:N",
        ),
        _layer(rows, "low").mark_rule(color=_INK, strokeWidth=1.5, aria=False).encode(
            along("low"), alt.X2("high"), middle
        ),
        _layer(rows).mark_text(align="left", dx=5, color=_INK, aria=False).encode(
            along("end"), middle, text="text:N"
        ),
        _layer(labels).mark_text(align="left", color=_INK, aria=False).encode(
            middle, x=alt.value(0), text="text:N"
        ),
    )  # fmt: skip
    padding = {"left": 10, "right": 52, "top": 2, "bottom": 40}
    return chart, _WIDTH - 62, y - _ROW_GAP // 2, padding


def _lines(plot: Plot) -> Drawn:
    rows = _rows(plot)
    left, right = 44, 24
    count = range(len(plot.series))
    axis = _axis("value", tickCount=4, titleAngle=0, titleAlign="left", titleX=-left, titleY=-12)

    def up(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=_value_scale(plot), axis=axis)

    colour = alt.Stroke("colour:N", scale=None)
    if plot.form == "trace":
        x = alt.X("x:Q", axis=_axis("x", tickCount=4, grid=False, titleY=24))
        dashes = alt.Scale(domain=list(count), range=DASHES)
        layers = [
            _layer([row | {"tip": f"@@tip:{row['series']}@@"} for row in rows])
            .mark_line(strokeWidth=1.8)
            .encode(
                x, up("value"), colour, alt.StrokeDash("series:N", scale=dashes, legend=None),
                description="tip:N",
            )
        ]  # fmt: skip
    else:
        x = _length_axis(sorted({row["x"] for row in rows}))
        shapes = alt.Scale(domain=list(count), range=_SHAPES)
        layers = [
            _layer(rows)
            .mark_line(strokeWidth=2, aria=False, invalid="break-paths-show-domains")
            .encode(x, up("value"), colour),
            _layer(rows, "low")
            .mark_rule(strokeWidth=1.5, aria=False)
            .encode(x, up("low"), alt.Y2("high"), colour),
            _layer(rows, "value")
            .mark_point(size=36, opacity=1, filled=True)
            .encode(
                x, up("value"), alt.Fill("colour:N", scale=None),
                alt.Shape("series:N", scale=shapes, legend=None), description="tip:N",
            ),
        ]  # fmt: skip
    padding = {"left": left, "right": right, "top": 26, "bottom": 40}
    return alt.layer(*layers), _WIDTH - left - right, _HEIGHT, padding


def _length_axis(lengths: list[int]) -> alt.X:
    """Logarithmic, with a tick at each length that has room for its label."""
    constant = min(length for length in lengths if length > 0) / 4
    places = {length: log1p(length / constant) for length in lengths}
    room = (places[lengths[-1]] - places[lengths[0]]) / 5
    ticks = [lengths[-1]]
    for length in reversed(lengths):
        if places[ticks[-1]] - places[length] >= room:
            ticks.append(length)
    scale = alt.Scale(
        type="symlog", constant=constant, domain=[lengths[0], lengths[-1]], padding=8, nice=False
    )
    return alt.X("x:Q", scale=scale, axis=_axis("x", values=ticks, grid=False, titleY=24))


def _compact(svg: str) -> str:
    """One line, with tooltips, and without what a stylesheet says better or nobody sees."""
    root = ElementTree.fromstring(svg)
    body = "".join(_element(child) for child in root)
    return f'<svg viewBox="{root.get("viewBox")}" role="img" aria-label="@@summary:@@">{body}</svg>'


def _element(element: ElementTree.Element) -> str:
    tag = element.tag.rpartition("}")[2]
    inner = (element.text or "") + "".join(_element(child) for child in element)
    if (tip := element.get("aria-label", "")).startswith("@@tip:"):
        inner += f"<title>{tip}</title>"
    attributes = "".join(
        f' {name}="{_rounded(value)}"'
        for name, value in element.attrib.items()
        if name in _KEPT and value != "translate(0,0)"
    )
    unseen = tag == "rect" or element.get("class") in ("background", "foreground")
    if unseen or (tag == "g" and not inner):
        return ""
    if tag == "g" and not attributes:
        return inner
    return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"


def _rounded(value: str) -> str:
    return re.sub(r"\d+\.\d+(e-\d+)?", lambda number: f"{round(float(number[0]), 1):g}", value)
