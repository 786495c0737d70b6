"""What every page of one language is made with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bench.edition import Series
from bench.site.charts.store import ChartStore
from bench.site.results.catalogue import Catalogue
from bench.site.results.rows import card_tag, model_name, model_tag
from bench.site.text.titles import PageText
from bench.site.text.wording import Wording


class Choices(NamedTuple):
    """What a reader may choose to see. Each maps a value in the address to its name."""

    models: dict[str, str]
    cards: dict[str, str]
    lengths: dict[str, str]


@dataclass(frozen=True)
class LanguageContext:
    wording: Wording
    catalogue: Catalogue
    charts: ChartStore

    @cached_property
    def texts(self) -> dict[str, PageText]:
        """By the page's name."""
        return {name: PageText(self.wording, page) for name, page in self.catalogue.pages.items()}

    def choices(self, rows: Iterable[Series], lengths: Sequence[tuple[str, str]]) -> Choices:
        """Only what has more than one value is offered."""
        models, cards = {}, {}
        for series in rows:
            models[model_tag(series)] = model_name(series)
            if card_tag(series):
                cards[card_tag(series)] = self.wording.hardware(series.setup.hardware)
        offered = [values if len(values) > 1 else {} for values in (models, cards, dict(lengths))]
        return Choices(*offered)
