"""Draws a chart's geometry with Altair. It is slow to import, so only a missing chart comes here.

Every word and colour is a field for `str.format`, such as `{tip[3]}`, which `captions` fills in.
"""

from functools import cache
from typing import Any

import altair as alt
import vl_convert

from bench.site.charts.geometry import HEIGHT, WIDTH, Form, Geometry
from bench.site.charts.legend import DASHES, SHAPES
from bench.site.charts.svg import compact

_PADDING = {"left": 42, "right": 18, "top": 24, "bottom": 38}


def draw(geometry: Geometry) -> str:
    marks = []
    for index, mark in enumerate(geometry.marks):
        tip = mark.line if geometry.form == "trace" else index
        slots = {"colour": f"{{colour[{mark.line}]}}", "tip": f"{{tip[{tip}]}}"}
        looks = {"shape": list(SHAPES)[mark.line % len(SHAPES)], "dash": mark.line % len(DASHES)}
        marks.append(mark._asdict() | slots | looks | {"order": index})
    labels = []
    for index, label in enumerate(geometry.labels):
        colour = marks[label.mark]["colour"]
        labels.append(label._asdict() | {"text": f"{{label[{index}]}}", "colour": colour})

    datasets = {
        "all": marks,
        "measured": [mark for mark in marks if mark["y"] is not None],
        "intervals": [mark for mark in marks if mark["low"] is not None],
        "left": [label for label in labels if label["align"] == "left"],
        "right": [label for label in labels if label["align"] == "right"],
    }
    parameters = []
    for name, scale in (("x", geometry.x), ("y", geometry.y)):
        parameters.append({"name": f"{name}_ends", "value": [scale.low, scale.high]})
        parameters.append({"name": f"{name}_ticks", "value": list(scale.ticks)})
    spec = _design(geometry.form) | {"datasets": datasets, "params": parameters}
    return compact(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]))


@cache
def _design(form: Form) -> dict[str, Any]:
    """Everything but the numbers. Building it takes as long as drawing, so charts share it."""
    x = alt.X("x:Q", scale=_scale("x"), axis=_axis("x", grid=form == "points", titleY=22))
    y_axis = _axis(
        "y", titleAngle=0, titleAlign="left", titleX=-_PADDING["left"], titleY=-12, domain=False
    )

    def up(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=_scale("y"), axis=y_axis)

    stroke, fill = alt.Stroke("colour:N", scale=None), alt.Fill("colour:N", scale=None)
    layers = []
    if form == "trace":
        dashes = alt.Scale(domain=list(range(len(DASHES))), range=DASHES)
        dash = alt.StrokeDash("dash:N", scale=dashes, legend=None)
        line = _layer("all").mark_line()
        layers.append(line.encode(x, up("y"), stroke, dash, description="tip:N"))
    if form == "lines":
        line = _layer("all").mark_line(aria=False, invalid="break-paths-show-domains")
        layers.append(line.encode(x, up("y"), stroke, alt.Order("order:Q")))
    if form != "trace":
        interval = _layer("intervals").mark_rule(aria=False)
        layers.append(interval.encode(x, up("low"), alt.Y2("high"), stroke))
        point = _layer("measured").mark_point(size=52 if form == "points" else 30, opacity=1)
        shape = alt.Shape("shape:N", scale=None)
        layers.append(
            point.encode(x, up("y"), fill, shape, stroke=alt.value(None), description="tip:N")
        )
        for align in ("left", "right"):
            text = _layer(align).mark_text(align=align, baseline="middle", aria=False)
            place = alt.X("x:Q", scale=None), alt.Y("y:Q", scale=None)
            layers.append(text.encode(*place, fill, text="text:N"))

    chart = alt.layer(*layers).properties(
        width=WIDTH, height=HEIGHT, padding=_PADDING, autosize="none"
    )
    chart = chart.configure(background="transparent").configure_view(stroke=None)
    chart = chart.configure_axis(
        labelFontSize=11, titleFontSize=11, labelLimit=0, labelOverlap=False, labelFlush=False,
        tickSize=4,
    )  # fmt: skip
    spec: dict[str, Any] = chart.to_dict(validate=False)
    return spec


def _layer(dataset: str) -> alt.Chart:
    return alt.Chart(alt.NamedData(dataset))


def _scale(name: str) -> alt.Scale:
    return alt.Scale(domain=alt.ExprRef(f"{name}_ends"), nice=False, zero=False, clamp=True)


def _axis(name: str, **options: Any) -> alt.Axis:
    return alt.Axis(
        values=alt.ExprRef(f"{name}_ticks"),
        labelExpr=f"'{{{name}_tick[' + indexof({name}_ticks, datum.value) + ']}}'",
        title=f"{{{name}_title}}",
        **options,
    )
