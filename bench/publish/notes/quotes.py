"""The braces in a note: figures quoted by name, and the tables and charts that it places.

`{{ qwen3-8b.decode_tokens_per_s.1000 }}` is a figure of the note's own page. With a page's name and
a slash in front, it is one of that page. See `blocks` for the rest.
"""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches

from bench.edition import BLOCK, QUOTE, Block, Edition, Note, Quote
from bench.errors import BenchError
from bench.publish.notes.blocks import block_text, find_block, is_block
from bench.publish.notes.files import NoteFile
from bench.site.text.numbers import Numbers

NEAREST_NAMES = 3

# Code is matched first, so that the braces of a chat template stay as they are.
_CODE_OR_BRACES = re.compile(
    r"^ *(?P<fence>`{3,}|~{3,})[^\n`]*\n.*?(?:^ *(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,1000}?(?P=ticks)"
    r"|\{\{(?P<name>[^{}]{0,300})\}\}",
    re.MULTILINE | re.DOTALL,
)
_OTHER_PAGE = re.compile(r"([A-Za-z0-9-]+)/(.+)", re.DOTALL)

QuoteFromPage = Callable[[str, str], Quote]  # From a page's name and a figure's name on it.


def name_of(quote: Quote) -> str:
    """ROW.METRIC, then the case if there is one, then "ratio" for a ratio."""
    parts = [quote.series, quote.metric]
    if quote.case:
        parts.append(quote.case)
    if quote.ratio:
        parts.append("ratio")
    return ".".join(parts)


def figure_names(edition: Edition) -> dict[str, Quote]:
    """Everything of a page's own that a note can quote, the figures for whole runs first."""
    quotes = []
    for part in edition.results:
        for figure in sorted(part.figures, key=lambda figure: figure.case is not None):
            quotes.append(Quote(series=figure.series, metric=figure.metric, case=figure.case))
        for ratio in part.ratios:
            quotes.append(
                Quote(series=ratio.series, metric=ratio.metric, case=ratio.case, ratio=True)
            )
    return {name_of(quote): quote for quote in quotes}


def find_quote(edition: Edition, name: str, prefix: str = "") -> Quote:
    """The figure of that name, in any letter case. A note writes `prefix` before the name."""
    return _look_up(figure_names(edition), name, edition.page, prefix)


def _look_up(names: dict[str, Quote], name: str, page: str, prefix: str = "") -> Quote:
    if name in names:
        return names[name]
    for known, quote in names.items():
        if known.lower() == name.lower():
            return quote
    if name.removesuffix(".ratio") in names:
        raise BenchError(
            f"'{prefix}{name.removesuffix('.ratio')}' has no ratio. Only a comparison or an "
            "article has ratios: of its rates, times and sizes, for each row but the baseline."
        )
    nearest = get_close_matches(name.lower(), names, n=NEAREST_NAMES, cutoff=0.4)
    lines = [f"there is no figure '{prefix}{name}'." + (" The nearest:" if nearest else "")]
    lines += [braces(prefix + near) for near in nearest]
    lines.append(f"`bench pages {page}` lists them all. Braces that are no figure go in `code`.")
    raise BenchError("\n  ".join(lines))


def quoted_values(edition: Edition, quotes: Iterable[Quote]) -> list[str]:
    """The quotes as English text, for the terminal. A page shows them in its own language."""
    numbers = Numbers("en")
    figures, ratios = {}, {}
    for part in (*edition.results, *edition.excerpts):
        metrics = {metric.name: metric for metric in part.metrics}
        for figure in part.figures:
            figures[figure.series, figure.metric, figure.case] = figure, metrics[figure.metric]
        for ratio in part.ratios:
            ratios[ratio.series, ratio.metric, ratio.case] = ratio.ratio
    values = []
    for quote in quotes:
        cell = quote.series, quote.metric, quote.case
        if quote.ratio:
            values.append(numbers.times(ratios[cell]))
        else:
            values.append(numbers.quantity(*figures[cell]))
    return values


def line_of_first_quote(markdown: str) -> int | None:
    """The line of the first `{{ }}` outside code, or None if there is none."""
    for found in _CODE_OR_BRACES.finditer(markdown):
        if found["name"] is not None:
            return markdown.count("\n", 0, found.start()) + 1
    return None


def resolve_note(file: NoteFile, page: Edition, quote_from_page: QuoteFromPage) -> Note:
    """Replace each pair of braces with a numbered marker for its quote or block."""
    names = figure_names(page) if "{{" in file.body else {}
    quotes: list[Quote] = []
    blocks: list[Block] = []

    def marker(found: re.Match[str]) -> str:
        typed = found["name"].strip()
        if is_block(typed):
            blocks.append(find_block(page, typed))
            return _as_paragraph(found, "{{block:" + str(len(blocks) - 1) + "}}")
        elsewhere = _OTHER_PAGE.fullmatch(typed)
        if elsewhere:
            quotes.append(quote_from_page(elsewhere[1].lower(), elsewhere[2]))
        else:
            quotes.append(_look_up(names, typed, page.page))
        return "{{figure:" + str(len(quotes) - 1) + "}}"

    def replacement(found: re.Match[str]) -> str:
        if found["name"] is None:  # Code, in which nothing may pass for one of our markers.
            return found[0].replace("{{figure:", "{{ figure:").replace("{{block:", "{{ block:")
        try:
            return marker(found)
        except BenchError as error:
            line = file.first_line + file.body.count("\n", 0, found.start())
            raise BenchError(f"{file.path}, line {line}: {error}") from error

    markdown = _CODE_OR_BRACES.sub(replacement, file.body)
    return Note(
        language=file.language, title=file.title, markdown=markdown, quotes=quotes, blocks=blocks
    )


def _as_paragraph(found: re.Match[str], marker: str) -> str:
    """The marker, with the blank lines that it needs to be a paragraph of its own."""
    lines_before = found.string[: found.start()].rsplit("\n", 2)
    lines_after = found.string[found.end() :].split("\n", 2)
    indentation = lines_before[-1]
    if indentation.strip() or lines_after[0].strip():
        raise BenchError(f"put {found[0]} on a line of its own.")
    if len(lines_before) > 1 and lines_before[-2].strip():
        marker = f"\n{indentation}{marker}"
    if len(lines_after) > 1 and lines_after[1].strip():
        marker += "\n"
    return marker


def unresolved_text(note: Note) -> str:
    """The text that `resolve_note` turns into this note."""
    text = QUOTE.sub(lambda marker: braces(name_of(note.quotes[int(marker[1])])), note.markdown)
    return BLOCK.sub(lambda marker: braces(block_text(note.blocks[int(marker[1])])), text)


def braces(text: str) -> str:
    return "{{ " + text + " }}"
