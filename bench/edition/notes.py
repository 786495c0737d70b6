"""The owner's words, with the figures, tables and charts that they call for."""

import re
from typing import Literal

from pydantic import Field

from bench.edition.base import Identifier, part

LanguageCode = Literal["en", "tr"]

# In a note's Markdown, where `Note.quotes[N]` is shown.
QUOTE = re.compile(r"\{\{figure:(\d+)\}\}")
# A paragraph of its own, where `Note.blocks[N]` is shown.
BLOCK = re.compile(r"\{\{block:(\d+)\}\}")


@part
class Quote:
    """A figure, or its ratio to the baseline. `Edition.holding` finds where its series is."""

    series: str
    metric: Identifier
    case: str | None = None
    ratio: bool = False


BlockKind = Literal["finding", "table", "chart", "ratios", "tradeoff", "grid", "scorecard"]


@part
class Block:
    """Something of the page that the owner's text places.

    finding: the sentence. table: the key figures, or one metric over its cases. chart: one metric.
    ratios: those to the baseline. tradeoff: a metric against the first of its `against`.
    grid: a metric by two swept settings. scorecard: the page's.
    """

    kind: BlockKind
    section: str = ""  # The name of one of the page's sections; empty on a page that has none.
    metric: Identifier = ""  # Empty for the leading one.


@part
class Note:
    language: LanguageCode | None = None  # None: for every language without its own.
    title: str | None = None
    markdown: str = ""
    quotes: list[Quote] = Field(default_factory=list)
    blocks: list[Block] = Field(default_factory=list)


@part
class ScorecardColumn:
    section: str
    metric: Identifier
    case: str | None = None
    series: list[str | None]  # For each of the scorecard's models, its row in that section.
    # The best row and those not separated from it. Empty where the rows may not be ranked.
    leaders: list[str] = Field(default_factory=list)


@part
class Scorecard:
    """An article's models by speed, memory, energy and each suite's score."""

    models: list[str]
    columns: list[ScorecardColumn]
