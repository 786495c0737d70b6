"""Which drafts an approval takes: those asked for, and the pages that share a changed figure."""

import shlex
from collections.abc import Iterator, Sequence

from bench.edition import Edition
from bench.publish.confirmations import confirming_runs
from bench.publish.corrections import FigureId, relied_on, shown_values
from bench.publish.drafts import Draft, Drafter
from bench.publish.plan.page import Blocker


def linked_drafts(asked: Sequence[Draft], drafter: Drafter) -> list[Draft]:
    """The other published pages that would be left with an old value of the same figure.

    Each page that is found may show further changed figures, so the search goes on from it.
    """
    asked_pages = {draft.page for draft in asked}
    figures_by_page = {}  # Of the pages that are not taken yet.
    for page, edition in drafter.editions.items():
        if page not in asked_pages and not edition.withdrawal:
            figures_by_page[page] = relied_on(edition)

    linked: list[Draft] = []
    last_found = list(asked)
    while last_found:
        last_found = _followers(last_found, figures_by_page, drafter)
        for draft in last_found:
            del figures_by_page[draft.page]
        linked += last_found
    return linked


def _followers(
    drafts: Sequence[Draft], figures_by_page: dict[str, set[FigureId]], drafter: Drafter
) -> list[Draft]:
    """Of the given pages, those that must be approved together with these drafts."""
    changed = {figure for draft in drafts for figure in draft.changes.keys}
    shown_or_changed = changed.union(*(relied_on(draft.edition) for draft in drafts))
    setups = {setup for setup, _, _ in shown_or_changed}
    for draft in drafts:  # A rerun that was recorded otherwise has a new setup id.
        setups |= {row.setup_id for row in (draft.published or draft.edition).all_series}

    # Drafting is slow, so only pages that show one of these setups are looked at.
    candidates = []
    for page, figures in figures_by_page.items():
        if any(setup in setups for setup, _, _ in figures):
            candidates.append(page)

    followers = []
    for other in drafter.draft(candidates):
        # A page that cannot be drafted follows too, so that it blocks the correction.
        is_stuck = any(blocker.gate in ("note", "runs") for blocker in other.blockers)
        shows_a_changed_figure = not changed.isdisjoint(figures_by_page[other.page])
        if other.changes.keys & shown_or_changed or (is_stuck and shows_a_changed_figure):
            followers.append(other)
    return followers


def unasked_blocker(
    draft: Draft, asked: Sequence[Draft], linked: Sequence[Draft]
) -> Blocker | None:
    """For a page that is only to be corrected, but would publish something of its own besides."""
    assert draft.published
    read = [draft.published, *(other.edition for other in asked)]
    known_setups = {series.setup_id for edition in read for series in edition.all_series}
    known_questions = {question for edition in read for question in _questions(edition)}
    brings_more = (
        any(note not in draft.published.notes for note in draft.edition.notes)
        or any(series.setup_id not in known_setups for series in draft.edition.all_series)
        or not _questions(draft.edition) <= known_questions
        or draft.page != draft.published.page
    )
    if not brings_more:
        return None
    pages = shlex.join(other.page for other in (*asked, *linked))
    return Blocker(
        "unasked",
        "It shows a corrected figure, and also has new rows or words that you did not ask to "
        f"publish. Read it, then name it too: bench approve {pages}",
    )


def _questions(edition: Edition) -> set[str]:
    return {case.question for part in edition.results for case in part.cases if case.question}


def journal_blockers(chosen: Sequence[Draft], drafter: Drafter) -> Iterator[tuple[str, Blocker]]:
    """A page whose journals are missing cannot change, so no other page may contradict it."""
    names = {draft.page for draft in chosen}
    for page, edition in drafter.editions.items():
        lacking = drafter.missing_journal(page)
        if lacking is None or page in names:
            continue
        values = shown_values(edition)
        for draft in chosen:
            drafted = shown_values(draft.edition)
            contradicts = any(drafted[key] != values[key] for key in drafted.keys() & values.keys())
            if contradicts or (draft.state == "draft" and _is_same_table(draft.edition, edition)):
                text = f"It would give other results than {page}, which cannot change here. "
                yield draft.page, Blocker("runs", text + lacking.text)


def _is_same_table(first: Edition, second: Edition) -> bool:
    """Whether both pages draft themselves from the same suite on the same hardware."""

    def tested(edition: Edition) -> set[object]:
        setups = [series.setup for series in edition.series]
        return {
            (s.suite_sha256, s.hardware.name, s.imported_from, s.sampling_policy) for s in setups
        }

    is_alike = (first.kind, first.varies) == (second.kind, second.varies)
    return bool(first.anchors and second.anchors) and is_alike and tested(first) == tested(second)


def reruns_to_replace(chosen: Sequence[Draft], named: Sequence[str]) -> set[str]:
    """The agreeing reruns that --reason publishes as corrections, when it has no other use."""
    if any(draft.changes or _has_new_words(draft) for draft in chosen):
        return set()
    runs = set()
    for draft in chosen:
        runs |= confirming_runs(draft.edition)
        if draft.published and draft.page not in named:
            runs -= confirming_runs(draft.published)
    return runs


def corrected_in_words(chosen: Sequence[Draft], named: Sequence[str]) -> set[str]:
    """The pages that --reason is for when no figure changes."""
    published = [draft for draft in chosen if draft.published]
    return {draft.page for draft in published if draft.page in named or _has_new_words(draft)}


def _has_new_words(draft: Draft) -> bool:
    return draft.published is not None and draft.published.notes != draft.edition.notes
