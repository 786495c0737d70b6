"""The TeX in a question as MathML, which browsers draw with no script and no font to fetch."""

import re
from functools import cache
from html import unescape
from xml.etree.ElementTree import tostring

from markupsafe import Markup

# Dollars count as in Pandoc, so that prices and shell variables stay text: no space inside either
# one, and no letter or digit after the second. Code between backticks is passed over.
_TEX = re.compile(
    r"`[^`]*`"
    r"|\$\$(?P<block>[^$]{1,500})\$\$"
    r"|(?<![\w$\\])\$(?![\s({\"'])(?P<inline>[^$\n]{1,300})(?<![\s\"'])\$(?![\w({])"
    r"|(?<![\w$\\])\$(?P<point>\([^$\n()]{1,100}\))\$(?![\w({])"
)
_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "linethickness", "width", "accent"}


def with_maths(text: str) -> Markup:
    """Escape a text, and turn the formulas in it into MathML."""
    parts: list[str] = []
    end = 0
    for found in _TEX.finditer(text):
        tex = found["block"] or found["inline"] or found["point"]
        formula = _mathml(tex, is_block=bool(found["block"])) if tex else None
        if formula:
            parts += [text[end : found.start()], formula]
            end = found.end()
    return Markup().join([*parts, text[end:]])


@cache
def _mathml(tex: str, is_block: bool) -> Markup | None:
    from latex2mathml.converter import convert_to_element

    try:
        root = convert_to_element(tex, display="block" if is_block else "inline")
    except Exception:  # The converter has no common class for its errors. Bad TeX stays text.
        return None
    for element in root.iter():
        # TeX can carry links and styles, and the converter leaves its text half escaped.
        element.attrib = {name: v for name, v in element.attrib.items() if name in _ATTRIBUTES}
        element.text = unescape(element.text or "")
    return Markup(tostring(root, encoding="unicode", short_empty_elements=False))
