"""The build's notice that pages are waiting. A clone has no runs, and pays nothing for it."""

from bench.errors import BenchError
from bench.files import Home
from bench.publish.published import PublishedStore


def waiting_pages(home: Home, store: PublishedStore) -> list[str]:
    """The pages that are new or have changed since they were approved."""
    if not any(home.runs.glob("*.jsonl")):
        return []
    from bench.publish.drafts import open_drafter
    from bench.publish.states import page_states

    try:
        with open_drafter(home, store) as drafter:
            pages = page_states(home, drafter)
    except (BenchError, OSError):
        return []  # The site is built from editions alone. `bench pages` names the fault.
    return [page for page, found in pages.items() if found.state in ("draft", "changed")]
