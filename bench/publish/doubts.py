"""Values in the owner's new text that look private, and stop an approval until they are decided."""

from collections.abc import Iterable
from functools import cached_property

from bench.privacy.doubts import Doubt, find_doubts
from bench.publish.owner_text import typed_text
from bench.publish.published import PublishedStore
from bench.publish.scrubbing import with_private_table


class DoubtFinder:
    """Asks about a value only once: what is allowed, or already published, passes."""

    def __init__(self, store: PublishedStore, public: Iterable[str], allow: Iterable[str]) -> None:
        """`public` holds the names of models, engines and hardware."""
        self._store = store
        self._public = ["\n".join({*public, *store.editions})]
        self._allow = list(allow)
        self._harmless: set[str] = set()

    def find(self, text: str, also_allow: Iterable[str] = ()) -> list[Doubt]:
        """Give it text that is already scrubbed."""
        if not text or text in self._harmless or text in self._published:
            return []
        # The published text is long, so it is consulted only when there is a doubt.
        if not find_doubts(text, self._public, self._allow):
            self._harmless.add(text)
            return []
        return find_doubts(text, self._public, [*self._allow, *also_allow, *self._published])

    @cached_property
    def _published(self) -> set[str]:
        texts = {text for edition in self._store.shown for text in typed_text(edition)}
        return texts | {receipt.text or "" for receipt in self._store.file_receipts.values()}


def question_about(doubts: Iterable[Doubt], to_hide: str | None = None) -> str:
    """Ask the owner whether to publish these values or to hide them."""
    shapes = {doubt.text: doubt.shape for doubt in doubts}
    described = ", ".join(f'"{text}" (a {shape}?)' for text, shape in shapes.items())
    question = f"This looks private: {described}. Decide in bench.toml:"
    return with_private_table(question, list(shapes), to_hide)
