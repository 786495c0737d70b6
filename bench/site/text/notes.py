"""The owner's notes as HTML. Raw HTML stays text, and no picture loads from another site."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from textwrap import shorten
from typing import TYPE_CHECKING

from markupsafe import Markup, escape

from bench.edition import BLOCK, QUOTE, Block, Note, Quote
from bench.site.addresses import Links, slug
from bench.site.results.catalogue import IndexedPage
from bench.site.text.language import Language, message

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_OPENING_CHARACTERS = 240
_BRACKETS = "\ue000\ue001"  # Characters of private use, which no Markdown rule knows.
_HIDE_BRACKETS = str.maketrans("[]", _BRACKETS)
_SHOW_BRACKETS = str.maketrans(_BRACKETS, "[]")
_WEB = re.compile(r"https?://[^\s/\[][^\s\[]*", re.IGNORECASE)
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)
_BLOCK_PARAGRAPH = re.compile(rf"<p>{BLOCK.pattern}</p>\n?")
_ADMONITIONS = {"Note": message("Note"), "Tip": message("Tip"), "Warning": message("Warning")}


def is_web_address(text: str) -> bool:
    return _WEB.fullmatch(text) is not None


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt
    from mdit_py_plugins.admon import admon_plugin
    from mdit_py_plugins.footnote import footnote_plugin

    class SafeLinks(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return "scrubbed:" if _BRACKETS[0] in url else super().normalizeLink(url)

        def validateLink(self, url: str) -> bool:
            return is_web_address(url) or not _ELSEWHERE.match(url)

    return SafeLinks("js-default").use(admon_plugin).use(footnote_plugin)


def render_note(
    note: Note, page: IndexedPage, language: Language, links: Links, placeholder: re.Pattern[str]
) -> list[Markup | Block]:
    """A note as stretches of HTML, with the tables and charts that it places between them."""
    if not note.markdown:
        return []
    # The brackets of a scrubbed [host] would otherwise make links and link definitions.
    markdown = placeholder.sub(lambda found: found[0].translate(_HIDE_BRACKETS), note.markdown)
    parser = _parser()
    footnotes: dict[str, object] = {}  # The parser collects them here, for the renderer.
    tokens = parser.parse(markdown, footnotes)
    _link_headings(tokens, language)
    _translate_admonitions(tokens, language)
    for token in tokens:
        if token.children:
            token.children = list(_with_site_links(token.children, links))
    html = parser.renderer.render(tokens, parser.options, footnotes).translate(_SHOW_BRACKETS)
    quoted = [escape(_quoted(quote, page, language)) for quote in note.quotes]
    html = QUOTE.sub(lambda found: quoted[int(found[1])], html)

    parts: list[Markup | Block] = []
    for index, part in enumerate(_BLOCK_PARAGRAPH.split(html)):
        is_block_number = index % 2 == 1
        parts.append(note.blocks[int(part)] if is_block_number else Markup(part))
    return parts


def opening_words(note: Note, page: IndexedPage, language: Language) -> str:
    """A note's first paragraph as plain text. Empty if it opens with anything else."""
    # Parsed with its footnotes, so that their marks are not taken for text.
    tokens = _parser().parse(note.markdown)
    if not tokens or tokens[0].type != "paragraph_open" or BLOCK.fullmatch(tokens[1].content):
        return ""
    text = ""
    for token in tokens[1].children or ():
        if token.type in ("text", "code_inline"):
            text += token.content
        elif token.type in ("softbreak", "hardbreak"):
            text += " "
    text = QUOTE.sub(lambda found: _quoted(note.quotes[int(found[1])], page, language), text)
    return shorten(text, _OPENING_CHARACTERS, placeholder="…", break_on_hyphens=False)


def _link_headings(tokens: list["Token"], language: Language) -> None:
    """Give each heading an address and a link to it."""
    from markdown_it.token import Token

    seen: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        if token.tag == "h1":  # The page has its own.
            token.tag = "h2"
        if token.type != "heading_open":
            continue
        text = tokens[index + 1]
        name = slug(QUOTE.sub("", text.content))
        seen[name] += 1
        anchor = f"note-{name}" if seen[name] == 1 else f"note-{name}-{seen[name]}"
        token.attrSet("id", anchor)
        link = Token("link_open", "a", 1)
        link.attrs = {"class": "bench-anchor", "href": f"#{anchor}"}
        link.attrSet("aria-label", language.say("Link to this section"))
        text.children = [*(text.children or ()), link, Token("link_close", "a", -1)]


def _translate_admonitions(tokens: list["Token"], language: Language) -> None:
    """An admonition without a title of its own is headed by its kind, such as "Tip"."""
    for opening, title in pairwise(tokens):
        if opening.type == "admonition_title_open":
            for text in title.children or ():
                if text.content in _ADMONITIONS:
                    text.content = language.say(_ADMONITIONS[text.content])


def _with_site_links(tokens: list["Token"], links: Links) -> Iterator["Token"]:
    """Make addresses work from this page. A picture on another site becomes a link to it."""
    from markdown_it.token import Token

    for token in tokens:
        source = str(token.attrs.get("src", ""))
        if is_web_address(source):
            yield Token("link_open", "a", 1, attrs={"href": source})
            yield Token("text", "", 0, content=token.content or source)
            yield Token("link_close", "a", -1)
            continue
        for name in token.attrs.keys() & {"href", "src"}:
            token.attrSet(name, _target(str(token.attrs[name]), links))
        yield token


def _target(address: str, links: Links) -> str:
    """A note names pages and files from the site's root, so that it works in every language."""
    if is_web_address(address) or address.startswith(("#", "../")):
        return address
    path, mark, anchor = address.removeprefix("./").lstrip("/").partition("#")
    page = path.removesuffix(".md")
    is_file = "." in page.rpartition("/")[2]
    if is_file:
        return links.file(f"{path}{mark}{anchor}")
    return f"{links.named(page.strip('/'))}{mark}{anchor}"


def _quoted(quote: Quote, page: IndexedPage, language: Language) -> str:
    results = page.holding(quote.series)
    assert results is not None  # Approval refuses a quote that it cannot resolve.
    key = (quote.series, quote.metric, quote.case)
    if quote.ratio:
        ratios = {(r.series, r.metric, r.case): r.ratio for r in results.edition.ratios}
        return language.times(ratios[key])
    return language.quantity(results.figures[key], results.metrics[quote.metric])
