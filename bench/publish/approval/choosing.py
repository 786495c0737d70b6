"""Which drafts an approval takes: those asked for, and the pages that share a changed figure."""

import shlex
from collections.abc import Iterator, Sequence

from bench.edition import Edition
from bench.publish.confirmations import confirming_runs
from bench.publish.corrections import FigureId, relied_on, shown_values
from bench.publish.drafts import Draft, Drafter
from bench.publish.plan.page import Blocker


def linked_drafts(asked: Sequence[Draft], drafter: Drafter) -> list[Draft]:
    """The other published pages that would be left with an old value of the same figure."""
    taken = {draft.page for draft in asked}
    others = {
        page: relied_on(edition)
        for page, edition in drafter.editions.items()
        if page not in taken and not edition.withdrawal
    }
    linked: list[Draft] = []
    fresh = list(asked)
    while fresh:
        changed = {key for draft in fresh for key in draft.changes.keys}
        touched = changed.union(*(relied_on(draft.edition) for draft in fresh))
        setups = {setup for setup, _, _ in touched}
        for draft in fresh:  # A rerun that was recorded otherwise has a new setup id.
            setups |= {row.setup_id for row in (draft.published or draft.edition).all_series}
        sharing = [page for page, keys in others.items() if any(key[0] in setups for key in keys)]
        fresh = []
        for draft in drafter.draft(sharing):
            if _must_follow(draft, others[draft.page], changed, touched):
                fresh.append(draft)
                del others[draft.page]
        linked += fresh
    return linked


def _must_follow(
    draft: Draft, published: set[FigureId], changed: set[FigureId], touched: set[FigureId]
) -> bool:
    """A page that cannot be drafted follows too, so that it blocks the correction."""
    if draft.changes.keys & touched:
        return True
    is_stuck = any(blocker.gate in ("note", "runs") for blocker in draft.blockers)
    return is_stuck and bool(published & changed)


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
    if any(draft.changes or has_new_words(draft) for draft in chosen):
        return set()
    runs = set()
    for draft in chosen:
        runs |= confirming_runs(draft.edition)
        if draft.published and draft.page not in named:
            runs -= confirming_runs(draft.published)
    return runs


def has_new_words(draft: Draft) -> bool:
    return draft.published is not None and draft.published.notes != draft.edition.notes
