"""The search index of one language, which `static/assets/search.js` reads in the browser.

It lists the pages, and for each word the pages that hold it. Words stay as they are written, so
the leak scan reads them as it does on a page. The script deals with letter case and Turkish marks.
"""

import html
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

_UNREAD_ELEMENT = re.compile(r"<(svg|script|style|math)\b.*?</\1>", re.DOTALL)
_TAG = re.compile(r"<[^<>]*>")
_WORTH_FINDING = re.compile(r"[^\W\d_]{2}|[^\W\d_]\d|^\d{4}\b")  # Not a measured figure.
_LONGEST_WORD = 80


class SearchedPage(NamedTuple):
    link: str  # From the site's root, such as "tr/method/".
    title: str
    summary: str
    html: str  # The page's body, without the menu and footer.


def index_address(language: str) -> str:
    return f"search/{language}.json"


def search_index(pages: Sequence[SearchedPage]) -> bytes:
    """The index, as JSON. Of pages that match equally well, the earlier is listed first."""
    pages_with_word: dict[str, list[int]] = defaultdict(list)
    for number, page in enumerate(pages):
        for word in _words(page.html):
            pages_with_word[word].append(number)
    index = {
        "pages": [[page.link, page.title, page.summary] for page in pages],
        "words": [
            [word, numbers]
            for word, numbers in sorted(pages_with_word.items())
            if len(word) <= _LONGEST_WORD and _WORTH_FINDING.search(word)
        ],
    }
    return json.dumps(index, ensure_ascii=False, separators=(",", ":")).encode()


def _words(body: str) -> set[str]:
    text = _TAG.sub(" ", _UNREAD_ELEMENT.sub(" ", body))
    return set(html.unescape(text).split())
