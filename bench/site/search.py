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

# From such a tag to its end tag. Stepping from tag to tag is quicker than `.*?`.
_UNREAD_ELEMENT = re.compile(r"<(svg|script|style|math)\b(?:[^<]*+<)+?/\1>")
# What stands between two tags, unless it is only a figure, as in most cells of a table.
_TEXT = re.compile(r">(?![\d\n .,–±%×/]*+<)([^<]+)")
_WORTH_FINDING = re.compile(r"[^\W\d_]{2}|[^\W\d_]\d|^\d{4}\b")  # Not a measured figure.
_LONGEST_WORD = 80


class SearchedPage(NamedTuple):
    link: str  # From the site's root, such as "tr/method/".
    title: str
    summary: str
    words: tuple[str, ...]  # Of the page's body, without the menu and footer.


def index_address(language: str) -> str:
    return f"search/{language}.json"


def search_index(pages: Sequence[SearchedPage]) -> bytes:
    """The index, as JSON. Of pages that match equally well, the earlier is listed first."""
    pages_with_word: dict[str, list[int]] = defaultdict(list)
    for number, page in enumerate(pages):
        for word in page.words:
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


def words_in(body: str) -> tuple[str, ...]:
    """Each word of some HTML, once."""
    readable = _UNREAD_ELEMENT.sub("<>", body)  # An empty tag, so that the next text is found.
    texts = set(_TEXT.findall(readable))
    return tuple(set(html.unescape(" ".join(texts)).split()))
