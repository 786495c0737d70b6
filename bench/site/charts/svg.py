"""Makes Vega's SVG small: one line of text, with tooltips, and without what nobody sees.

Vega nests groups, and repeats every colour on every element. Here all positions are absolute, the
parts of one line share a group, and the stylesheet gives the colours.
"""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

_COLOUR_SLOT = re.compile(r"\{colour\[(\d+)\]\}")
_TRANSLATION = re.compile(r"translate\(([^,]+),([^)]+)\)")
# In Vega's paths, a command in capitals ends with a point. The others are relative.
_ABSOLUTE_POINT = re.compile(r"(-?[\d.]+(?:e-\d+)?),(-?[\d.]+(?:e-\d+)?)(?=[A-Za-df-z]|$)")
_FRACTION = re.compile(r"-?\d+\.\d+(?:e-\d+)?")


def compact(svg: str) -> str:
    root = fromstring(svg)
    groups: dict[str, Element] = {}  # By the number of their line. The axes are under "".
    for element, x, y in _visible(root, 0, 0):
        colour = _COLOUR_SLOT.fullmatch(element.get("fill") or element.get("stroke") or "")
        line = colour[1] if colour else ""
        if line not in groups:
            groups[line] = Element("g")
            if colour:  # The script hides and highlights a line by its number.
                groups[line].attrib = {"class": colour[0], "data-line": line}

        if _tag(element) == "line":
            _add_rule(element, x, y, groups[line])
        elif _tag(element) == "text":
            _add_text(element, x, y, groups[line])
        else:
            _add_path(element, x, y, groups[line])

    small = Element("svg", viewBox=root.attrib["viewBox"], role="img")
    small.set("aria-label", "{summary}")
    small.extend(groups.values())
    return tostring(small, encoding="unicode").replace(" />", "/>")


def _visible(parent: Element, x: float, y: float) -> Iterator[tuple[Element, float, float]]:
    """Each line, text and path, with the place that it has been moved to."""
    for child in parent:
        if _tag(child) == "rect" or child.get("class") in ("background", "foreground"):
            continue
        moved = _TRANSLATION.fullmatch(child.get("transform", "translate(0,0)"))
        assert moved, "The design rotates and scales nothing."
        place = x + float(moved[1]), y + float(moved[2])
        if _tag(child) == "g":
            yield from _visible(child, *place)
        else:
            yield child, *place


def _tag(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _add_rule(line: Element, x: float, y: float, group: Element) -> None:
    """A group's straight lines become one path: the grid and ticks, or a line's intervals."""
    rules = group.find("path[@class='rule']")
    if rules is None:
        rules = SubElement(group, "path", {"class": "rule", "d": ""})
    across, down = float(line.attrib["x2"]), float(line.attrib["y2"])
    step = f"h{across}" if across else f"v{down}"
    rules.attrib["d"] += _rounded(f"M{x},{y}{step}")


def _add_text(text: Element, x: float, y: float, group: Element) -> None:
    """Texts that are aligned alike share a group, which says so once."""
    anchor = text.get("text-anchor", "start")
    if anchor != "start":
        aligned = group.find(f"g[@text-anchor='{anchor}']")
        group = SubElement(group, "g", {"text-anchor": anchor}) if aligned is None else aligned
    SubElement(group, "text", x=f"{x:.0f}", y=f"{y:.0f}").text = text.text


def _add_path(path: Element, x: float, y: float, group: Element) -> None:
    """A mark, or the line through the marks."""

    def moved(point: re.Match[str]) -> str:
        return f"{float(point[1]) + x},{float(point[2]) + y}"

    copy = SubElement(group, "path", d=_rounded(_ABSOLUTE_POINT.sub(moved, path.get("d", ""))))
    if path.get("stroke"):
        copy.set("class", "line")
    if dashes := path.get("stroke-dasharray"):
        copy.set("stroke-dasharray", dashes)
    tip = path.get("aria-label", "")
    if tip.startswith("{tip["):
        SubElement(copy, "title").text = tip


def _rounded(text: str) -> str:
    return _FRACTION.sub(lambda number: f"{round(float(number[0]), 1):zg}", text)
