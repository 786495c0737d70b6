"""Saving what the owner accepted, with its charts."""

from collections.abc import Iterable, Sequence

from bench.edition import Approval, Correction, Edition
from bench.errors import Refused
from bench.files import Home
from bench.privacy.decoded import DecodedText
from bench.publish.approval.proposal import Proposal
from bench.publish.published import (
    PublishedStore,
    Receipt,
    edition_text,
    locked_store,
    save,
    sha256,
    shown,
)
from bench.publish.site_settings import site_languages
from bench.publish.states import remember_approved
from bench.publish.undone import remember_notices
from bench.records import new_id, now
from bench.site.charts.store import store_charts


def commit(home: Home, proposal: Proposal) -> None:
    """Publish exactly what was proposed, whatever has been measured or written since."""
    proposal.check()
    approval = Approval(
        at=now().replace(microsecond=0),
        by=proposal.by,
        mode="terminal" if proposal.attended else "unattended",
        newest_run=proposal.newest_run,
    )
    correction_id = new_id()
    editions = []
    for draft in proposal.drafts:
        record = list(draft.edition.corrections)
        if proposal.reason and draft.page in proposal.corrected:
            correction = Correction(
                id=correction_id,
                at=approval.at,
                reason=proposal.reason,
                changes=draft.changes.figures,
                ratios=draft.changes.ratios,
                findings=draft.changes.findings,
            )
            record.append(correction)
        edition = draft.edition.model_copy(update={"corrections": record, "approval": approval})
        editions.append((edition, draft.cleared | proposal.cleared))
    receipts = [proposed.receipt for proposed in proposal.files]

    with locked_store(home) as store:
        for draft in proposal.drafts:
            for page in (draft.page, *draft.edition.former_pages):
                if store.page_hash(page) != proposal.store.page_hash(page):
                    raise Refused(f"{page} was approved or withdrawn meanwhile. Try again.")
        draw_charts(home, store, [edition for edition, _ in editions])
        publish(home, store, editions, [*proposal.inherited, *receipts])
    fingerprints = {}  # What `Drafter.fingerprint` gives from now on.
    for edition, _ in editions:
        page = edition.page
        fingerprints[page] = proposal.fingerprints[page] + sha256(edition_text(edition))
    remember_approved(home, fingerprints)


def draw_charts(home: Home, store: PublishedStore, editions: Sequence[Edition]) -> None:
    """Store the charts of the site as it will be with these editions, before they are published."""
    after = dict(store.editions)
    for edition in editions:
        for former in edition.former_pages:
            after.pop(former, None)
        after[edition.page] = edition
    store_charts(home, [shown(edition) for edition in after.values()], site_languages(home))


def publish(
    home: Home,
    store: PublishedStore,
    editions: Sequence[tuple[Edition, set[str]]],
    files: Iterable[Receipt] = (),
) -> None:
    """Save editions, each with the values in it that only look private, within `locked_store`."""
    with_allowed = [(e, cleared | _still_allowed(store, e, cleared)) for e, cleared in editions]
    save(home, store, with_allowed, files)
    remember_notices(home, [edition for edition, _ in editions])


def _still_allowed(store: PublishedStore, edition: Edition, cleared: set[str]) -> set[str]:
    """The values that the page's last approval allowed, and that it still holds."""
    earlier: set[str] = set()
    for page in (edition.page, *edition.former_pages):
        if page in store.page_receipts:
            earlier |= set(store.page_receipts[page].allowed) - cleared
    if not earlier:
        return earlier
    text = DecodedText(edition_text(edition)).folded
    return {value for value in earlier if value in text}
