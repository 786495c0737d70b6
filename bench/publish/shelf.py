"""Earlier names of what `published` holds."""

from types import SimpleNamespace

from bench.files import Home
from bench.publish.published import read_published


def read_shelf(home: Home) -> SimpleNamespace:
    store = read_published(home)
    return SimpleNamespace(
        stored=store.editions,
        outlines=store.editions,
        editions=store.shown,
        allowed=sorted(store.allowed),
    )
