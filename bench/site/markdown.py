"""The owner's notes as HTML. Raw HTML stays text, and no picture loads from another site."""

import re
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from markupsafe import Markup

from bench.edition import QUOTE, Quote
from bench.site.addresses import Links
from bench.site.wording import Wording

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_BRACKETS = "\ue000\ue001"  # Of private use, so no Markdown rule knows them.
_HIDE, _SHOW = str.maketrans("[]", _BRACKETS), str.maketrans(_BRACKETS, "[]")
_WEB = re.compile(r"https?://[^\s/\[][^\s\[]*", re.IGNORECASE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)


def is_web_address(text: str) -> bool:
    return _WEB.fullmatch(text) is not None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Strict(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return "scrubbed:" if _BRACKETS[0] in url else super().normalizeLink(url)

        def validateLink(self, url: str) -> bool:
            return is_web_address(url) or not _ELSEWHERE.match(url)

    return Strict("js-default")


def note_html(wording: Wording, links: Links, placeholder: re.Pattern[str]) -> Markup:
    note = wording.note
    if note is None or not note.markdown:
        return Markup()
    parser = _parser()
    # The brackets of [host] would otherwise make links and link definitions.
    tokens = parser.parse(placeholder.sub(lambda found: found[0].translate(_HIDE), note.markdown))
    for token in tokens:
        if token.tag == "h1":  # The page has its own.
            token.tag = "h2"
        for child in token.children or ():
            _settle(child, links)
    html = parser.renderer.render(tokens, parser.options, {}).translate(_SHOW)
    return Markup(QUOTE.sub(lambda found: _quoted(note.quotes[int(found[1])], wording), html))


def _settle(token: "Token", links: Links) -> None:
    if token.type == "link_open":
        token.attrSet("href", _target(str(token.attrs["href"]), links))
    elif token.type == "image":
        source = str(token.attrs["src"])
        if is_web_address(source):
            token.type = "html_inline"
            token.content = f'<a href="{escape(source)}">{escape(token.content or source)}</a>'
        else:
            token.attrSet("src", _target(source, links))


def _target(address: str, links: Links) -> str:
    """A note names pages and files from the site's root, so it works in every language."""
    if is_web_address(address) or address.startswith(("#", "../")):
        return address
    path, mark, anchor = address.removeprefix("./").lstrip("/").partition("#")
    if "." in path.removesuffix(".md").rpartition("/")[2]:
        return links.file(f"{path}{mark}{anchor}")
    return f"{links.named(path.removesuffix('.md').strip('/'))}{mark}{anchor}"


def _quoted(quote: Quote, wording: Wording) -> str:
    sheet, language = wording.sheet, wording.language
    cell = (quote.series, quote.metric, quote.case)
    if quote.ratio:
        ratios = wording.edition.ratios
        return language.times(next(r.ratio for r in ratios if (r.series, r.metric, r.case) == cell))
    return escape(language.quantity(sheet.figures[cell], sheet.metrics[quote.metric]))
