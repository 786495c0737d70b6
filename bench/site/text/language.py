"""One of the site's languages: its words, dates and numbers."""

import gettext
from collections.abc import Sequence
from datetime import date
from functools import cache
from io import BytesIO
from pathlib import Path

from bench.site.text.numbers import Numbers

NAMES = {"en": "English", "tr": "Türkçe"}
LOCALES = Path(__file__).parents[1] / "locales"
_SHORT_NAMES = 60  # Characters. A sentence has room for more of them than of long ones.


def message(text: str) -> str:
    """Marks a text for the catalogue. `Language.say` translates it later."""
    return text


class Language(Numbers):
    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code
        self.translations = _translations(code)
        self._translate = cache(self.translations.gettext)

    def say(self, text: str, /, **values: object) -> str:
        translated = self._translate(text)
        return translated % values if values else translated

    def count(self, one: str, many: str, number: int) -> str:
        return self.translations.ngettext(one, many, number) % {"num": self.fixed(number)}

    def day(self, day: date) -> str:
        return _day(self.code, day.year, day.month, day.day)

    def listing(self, names: Sequence[str], most: int = 3) -> str:
        """A few names in full, then how many more: "a, b and 3 others"."""
        shown = list(names)
        kept = most - 1 if len("".join(shown[:2])) < _SHORT_NAMES else 1
        if len(shown) > kept + 1:
            shown[kept:] = [self.count("%(num)s other", "%(num)s others", len(shown) - kept)]
        if len(shown) < 2:
            return "".join(shown)
        return self.say("%(some)s and %(last)s", some=", ".join(shown[:-1]), last=shown[-1])


@cache
def language_of(code: str) -> Language:
    return Language(code)


@cache
def _day(code: str, year: int, month: int, day: int) -> str:
    from babel.dates import format_date

    return format_date(date(year, month, day), "d MMM y", locale=code)


def _translations(code: str) -> gettext.NullTranslations:
    """Compiled in memory, so that no compiled file can fall behind its source."""
    if code == "en":
        return gettext.NullTranslations()
    from babel.messages.mofile import write_mo
    from babel.messages.pofile import read_po

    compiled = BytesIO()
    with (LOCALES / f"{code}.po").open("rb") as source:
        write_mo(compiled, read_po(source))
    compiled.seek(0)
    return gettext.GNUTranslations(compiled)
