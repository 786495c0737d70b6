"""Vega's SVG made small: one line, with tooltips, and without what nobody sees."""

import re
from collections.abc import Iterable
from itertools import groupby
from xml.etree.ElementTree import Element, fromstring

_KEPT = {"d", "transform", "text-anchor", "fill", "stroke", "stroke-width", "stroke-dasharray"}
_DEFAULTS = {("transform", "translate(0,0)"), ("text-anchor", "start"), ("stroke-width", "1")}


def compact(svg: str) -> str:
    root = fromstring(svg)
    frame = f'viewBox="{root.get("viewBox")}" role="img" aria-label="@@summary:@@"'
    return f"<svg {frame}>{_children(root)}</svg>"


def _children(parent: Element) -> str:
    """Neighbouring lines of one colour, such as an axis's ticks, become one path."""

    def colour(child: Element) -> str | None:
        return child.get("stroke") if _tag(child) == "line" else None

    runs = (([_path(run)] if stroke else run) for stroke, run in groupby(parent, colour))
    return "".join(_element(child) for run in runs for child in run)


def _path(lines: Iterable[Element]) -> Element:
    path = Element("path", d="")
    for line in lines:
        start = line.attrib.pop("transform").removeprefix("translate(").removesuffix(")")
        path.attrib |= line.attrib
        path.attrib["d"] += f"M{start}l{line.get('x2')},{line.get('y2')}"
    return path


def _element(element: Element) -> str:
    tag = _tag(element)
    inner = (element.text or "") + _children(element)
    if (tip := element.get("aria-label", "")).startswith("@@tip:"):
        inner += f"<title>{tip}</title>"
    attributes = "".join(
        f' {name}="{_rounded(value)}"'
        for name, value in element.attrib.items()
        if name in _KEPT and (name, value) not in _DEFAULTS
    )
    unseen = tag == "rect" or element.get("class") in ("background", "foreground")
    if unseen or (tag == "g" and not inner):
        return ""
    if tag == "g" and not attributes:
        return inner
    return f"<{tag}{attributes}>{inner}</{tag}>" if inner else f"<{tag}{attributes}/>"


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _rounded(value: str) -> str:
    return re.sub(r"\d+\.\d+(e-\d+)?", lambda number: f"{round(float(number[0]), 1):g}", value)
