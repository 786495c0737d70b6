"""Figures quoted by name in a note: `{{ qwen3-8b.decode_tokens_per_s.1000 }}`."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from bench.edition import Edition, Note, Quote
from bench.errors import BenchError
from bench.publish.notes import NoteFile
from bench.site.numbers import Numbers

MAX_NAMES_LISTED = 80

# Code comes first, so that a chat template's braces stay as they are.
_CODE_OR_QUOTE = re.compile(
    r"^ *(?P<fence>`{3,}|~{3,})[^\n`]*\n.*?(?:^ *(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`)[^\n]{1,1000}?(?P=ticks)"
    r"|\{\{(?P<name>[^{}]{0,300})\}\}",
    re.MULTILINE | re.DOTALL,
)


def figure_names(edition: Edition) -> dict[str, Quote]:
    """Everything that a note can quote, the figures for whole runs first."""
    figures = sorted(edition.figures, key=lambda figure: figure.case is not None)
    quotes = [Quote(series=f.series, metric=f.metric, case=f.case) for f in figures] + [
        Quote(series=r.series, metric=r.metric, case=r.case, ratio=True) for r in edition.ratios
    ]
    return {
        ".".join(filter(None, (q.series, q.metric, q.case, "ratio" if q.ratio else None))): q
        for q in quotes
    }


def quoted_values(edition: Edition, quotes: Iterable[Quote]) -> list[str]:
    """For the terminal. A page shows them in its own language."""
    numbers = Numbers("en")
    metrics = {metric.name: metric for metric in edition.metrics}
    figures = {(f.series, f.metric, f.case): f for f in edition.figures}
    ratios = {(r.series, r.metric, r.case): r.ratio for r in edition.ratios}
    return [
        numbers.times(ratios[q.series, q.metric, q.case])
        if q.ratio
        else numbers.quantity(figures[q.series, q.metric, q.case], metrics[q.metric])
        for q in quotes
    ]


def resolve_quotes(file: NoteFile, edition: Edition) -> Note:
    names = figure_names(edition) if "{{" in file.body else {}
    folded = {name.lower(): quote for name, quote in names.items()}
    quotes: list[Quote] = []

    def resolve(found: re.Match[str]) -> str:
        if found["name"] is None:
            # Within code, our own marker must not be taken for a quote later.
            return found[0].replace("{{figure:", "{{ figure:")
        name = found["name"].strip()
        if (quote := names.get(name) or folded.get(name.lower())) is None:
            line = file.first_line + file.body.count("\n", 0, found.start())
            raise BenchError(f"{file.path}, line {line}: {_unknown(name, names, edition.page)}")
        quotes.append(quote)
        return f"{{{{figure:{len(quotes) - 1}}}}}"

    markdown = _CODE_OR_QUOTE.sub(resolve, file.body)
    return Note(language=file.language, title=file.title, markdown=markdown, quotes=quotes)


def _unknown(name: str, names: dict[str, Quote], page: str) -> str:
    listed = list(names)[:MAX_NAMES_LISTED]
    more = len(names) - len(listed)
    lines = [f"there is no figure '{name}'."]
    lines[0] += "".join(f" Did you mean '{near}'?" for near in get_close_matches(name, names, n=1))
    lines += ["Braces that are not a figure go in `code`. Known figures:", *(listed or ["none"])]
    if more:
        lines.append(f"and {more} more, which `bench pages {page}` lists")
    return "\n  ".join(lines)
