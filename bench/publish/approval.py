"""`prepare` makes a proposal for the owner to read, and `commit` publishes exactly that."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.edition import Approval, Correction, Edition
from bench.errors import BenchError, Refused, suggestion
from bench.files import Home
from bench.privacy.decoded import DecodedText
from bench.publish import choosing, file_approval
from bench.publish.doubts import DoubtFinder, question_about
from bench.publish.drafts import DIGEST_LENGTH, Draft, Drafter, open_drafter
from bench.publish.own_files import OwnFile, name_in_site, own_files
from bench.publish.plan.page import Blocker
from bench.publish.proposal import ApprovalRequest, Proposal
from bench.publish.published import (
    PublishedStore,
    Receipt,
    edition_text,
    locked_store,
    save,
    sha256,
    shown,
)
from bench.publish.scrubbing import PageScrubber, decision_wanted
from bench.publish.site_settings import site_languages
from bench.publish.states import remember_approved
from bench.publish.undone import explain, remember_notices, undone_pages
from bench.records import new_id, now
from bench.site.charts.store import store_charts

MAX_REASON_CHARACTERS = 2000


def prepare(home: Home, request: ApprovalRequest) -> Proposal:
    with open_drafter(home) as drafter:
        scrubber = PageScrubber(drafter.secrets)
        reason = None
        if request.reason is not None:
            reason = public_reason(request.reason, scrubber, drafter.doubts)
        proposal = Proposal(
            store=drafter.store,
            by=_public_text("--by", request.by, scrubber, drafter.doubts) or "owner",
            reason=reason,
            attended=request.attended,
            newest_run=max((run.sequence for run in drafter.index.runs.values()), default=0),
            replaced=scrubber.replaced,
            cleared=scrubber.cleared,
            notices=[*drafter.recovered, *drafter.plans.hints],
        )
        pages = [name.lower() for name in request.names if name.lower() in drafter.plans.pages]
        paths = [name for name in request.names if name.lower() not in pages]
        _add_files(home, proposal, request, paths, drafter)
        _add_pages(home, proposal, request, list(dict.fromkeys(pages)), drafter)
    return proposal


def public_reason(typed: str, scrubber: PageScrubber, doubts: DoubtFinder) -> str:
    if not typed.strip():
        raise BenchError("--reason is empty. Say what was wrong: readers will see it.")
    if len(typed) > MAX_REASON_CHARACTERS:
        raise BenchError(f"--reason is over {MAX_REASON_CHARACTERS:,} characters. Shorten it.")
    return _public_text("--reason", typed, scrubber, doubts)


def _public_text(option: str, typed: str, scrubber: PageScrubber, doubts: DoubtFinder) -> str:
    text = scrubber.text(typed.strip())
    if scrubber.undecided:
        raise Refused(f"{option}: {decision_wanted(scrubber.undecided)}")
    if found := doubts.find(text):
        raise Refused(f"{option}: {question_about(found)}")
    return text


def _add_files(
    home: Home, proposal: Proposal, request: ApprovalRequest, names: list[str], drafter: Drafter
) -> None:
    typed = [path for name in names for path in file_approval.named_paths(home, name)]
    typed = [path for path in typed if not path.resolve().is_relative_to(home.results.resolve())]
    files = own_files(home, drafter.store, typed)
    named = {file for name in names for file in _files_named(home, name, files, drafter)}
    for file in files:
        if file.state == "waiting" and (request.everything or file.name in named):
            _check_digest(file.name, file.sha256[:DIGEST_LENGTH], request)
            file_approval.propose_file(home, proposal, file, drafter)
        elif file.state == "waiting":
            proposal.notices.append(f"Still waiting: bench approve {shlex.quote(file.name)}")
    file_approval.take_over_inherited(home, proposal, files, drafter)
    proposal.notices += file_approval.git_notices(home, proposal.files)


def _files_named(home: Home, name: str, files: list[OwnFile], drafter: Drafter) -> list[str]:
    """The file at a typed path, or those in the folder there."""
    found = []
    for path in file_approval.named_paths(home, name):
        wanted = name_in_site(home, path)
        found += [file.name for file in files if f"{file.name}/".startswith(f"{wanted}/")]
    if not found:
        known = [*drafter.plans.pages, *(file.name for file in files if file.state == "waiting")]
        hint = suggestion(Path(name).name if "notes/" in name else name, known)
        hint = hint or " There are none yet: `bench run` makes the first."
        raise BenchError(f"There is no page '{name}'.{hint}")
    return found


def _add_pages(
    home: Home, proposal: Proposal, request: ApprovalRequest, named: list[str], drafter: Drafter
) -> None:
    asked = _asked_drafts(proposal, request, named, drafter)
    linked = choosing.linked_drafts(asked, drafter)
    if proposal.reason and (reruns := choosing.reruns_to_replace([*asked, *linked], named)):
        drafter = Drafter(home, drafter.db, drafter.store, replacing=reruns)
        asked = list(drafter.draft(draft.page for draft in asked))
        linked = choosing.linked_drafts(asked, drafter)
    chosen = [*asked, *linked]

    proposal.linked = {draft.page for draft in linked}
    proposal.corrected = {draft.page for draft in chosen if draft.changes}
    if proposal.reason and not proposal.corrected:  # Then the correction is to the words.
        for draft in chosen:
            if draft.published and (draft.page in named or choosing.has_new_words(draft)):
                proposal.corrected.add(draft.page)
        if not proposal.corrected:
            proposal.notices.append("Nothing published is corrected, so --reason is not used.")
    for draft in chosen:
        if draft.state != "published" or draft.blockers or draft.page in proposal.corrected:
            proposal.drafts.append(draft)
            proposal.fingerprints[draft.page] = drafter.input_fingerprint(draft.page)

    _add_blockers(home, proposal, request, drafter)
    for draft in linked if not request.attended else ():
        if blocker := choosing.unasked_blocker(draft, asked, linked):
            proposal.blockers.append((draft.page, blocker))


def _asked_drafts(
    proposal: Proposal, request: ApprovalRequest, named: list[str], drafter: Drafter
) -> list[Draft]:
    asked = list(drafter.draft(named))
    others = [page for page in drafter.plans.pages if page not in named]
    for draft in drafter.draft(others if request.everything else ()):
        if draft.is_waiting and draft.edition.confidential:
            proposal.notices.append(f"Passed over, as confidential: bench approve {draft.page}")
        elif draft.is_waiting:
            asked.append(draft)
    for draft in asked:
        _check_digest(draft.page, draft.digest, request)
    return asked


def _add_blockers(
    home: Home, proposal: Proposal, request: ApprovalRequest, drafter: Drafter
) -> None:
    lifted = {
        "reason": proposal.reason is not None,
        "unverified": request.unverified,
        "unreviewed": request.unreviewed,
    }
    undone = undone_pages(home, drafter.store) if proposal.drafts else {}
    for draft in proposal.drafts:
        blockers = [blocker for blocker in draft.blockers if not lifted.get(blocker.gate)]
        if earlier := undone.get((draft.published or draft.edition).page):
            blockers = [Blocker("runs", explain(draft.published, earlier))]
        proposal.blockers += [(draft.page, blocker) for blocker in blockers]
    proposal.blockers += choosing.journal_blockers(proposal.drafts, drafter)


def _check_digest(name: str, digest: str, request: ApprovalRequest) -> None:
    if request.digests and digest not in {read.strip().lower() for read in request.digests}:
        raise Refused(
            f"{name} has changed since it was read: its digest is not "
            f"{' or '.join(request.digests)}. Read it again, in the preview or with "
            "`bench approve` without --yes, and give one --digest for each page or file."
        )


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
    marks = {e.page: proposal.fingerprints[e.page] + sha256(edition_text(e)) for e, _ in editions}
    remember_approved(home, marks)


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
