"""Makes Vega's SVG small: one line, with tooltips, and without what nobody sees."""

import re
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

_KEPT = {"d", "transform", "text-anchor", "fill", "stroke", "stroke-width", "stroke-dasharray"}
_DEFAULTS = {("transform", "translate(0,0)"), ("text-anchor", "start"), ("stroke-width", "1")}
_COLOUR_SLOT = re.compile(r"@@colour:(\d+)@@")


def compact(svg: str) -> str:
    root = fromstring(svg)
    small = Element("svg", viewBox=root.attrib["viewBox"], role="img")
    small.set("aria-label", "@@summary:0@@")
    _copy_children(root, small)
    return tostring(small, encoding="unicode").replace(" />", "/>")


def _copy_children(parent: Element, into: Element) -> None:
    for child in parent:
        tag = child.tag.rpartition("}")[2]
        if tag == "rect" or child.get("class") in ("background", "foreground"):
            continue
        attributes = _kept_attributes(child)
        if tag == "line":
            _add_line(child, attributes, into)
        elif tag == "g" and not attributes:
            _copy_children(child, into)
        elif tag != "g" or len(child):
            copy = SubElement(into, tag, attributes)
            copy.text = child.text
            _copy_children(child, copy)
            tip = child.get("aria-label", "")
            if tip.startswith("@@tip:"):
                SubElement(copy, "title").text = tip


def _kept_attributes(element: Element) -> dict[str, str]:
    kept = {}
    for name, value in element.attrib.items():
        if name in _KEPT and (name, value) not in _DEFAULTS:
            kept[name] = _rounded(value)
        slot = _COLOUR_SLOT.fullmatch(value)
        if slot and name in ("fill", "stroke"):
            kept["data-line"] = slot[1]  # The script hides and highlights lines by it.
    return kept


def _add_line(line: Element, attributes: dict[str, str], into: Element) -> None:
    """Neighbouring lines of one colour, such as an axis's ticks, become one path."""
    start = attributes.pop("transform", "0,0").removeprefix("translate(").removesuffix(")")
    step = _rounded(f"M{start}l{line.get('x2')},{line.get('y2')}")
    attributes["class"] = "rule"
    last = into[-1] if len(into) else None
    if last is not None and last.attrib == attributes | {"d": last.get("d")}:
        last.attrib["d"] += step
    else:
        SubElement(into, "path", attributes, d=step)


def _rounded(value: str) -> str:
    return re.sub(r"\d+\.\d+(e-\d+)?", lambda number: f"{round(float(number[0]), 1):g}", value)
