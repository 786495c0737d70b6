"""Making the proposal that the owner reads: its pages, its files and what blocks them."""

import shlex
from pathlib import Path

from bench.errors import BenchError, Refused, suggestion
from bench.files import Home
from bench.publish.approval import choosing
from bench.publish.approval.files import git_notices, named_paths, propose_file, take_over_inherited
from bench.publish.approval.proposal import ApprovalRequest, Proposal
from bench.publish.doubts import DoubtFinder, question_about
from bench.publish.drafts import DIGEST_LENGTH, Draft, Drafter, open_drafter
from bench.publish.own_files import OwnFile, name_in_site, own_files
from bench.publish.plan.page import Blocker
from bench.publish.scrubbing import PageScrubber, decision_wanted
from bench.publish.undone import explain, undone_pages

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
    typed = [path for name in names for path in named_paths(home, name)]
    typed = [path for path in typed if not path.resolve().is_relative_to(home.results.resolve())]
    files = own_files(home, drafter.store, typed)
    named = {file for name in names for file in _files_named(home, name, files, drafter)}
    for file in files:
        if file.state == "waiting" and (request.everything or file.name in named):
            _check_digest(file.name, file.sha256[:DIGEST_LENGTH], request)
            propose_file(home, proposal, file, drafter)
        elif file.state == "waiting":
            proposal.notices.append(f"Still waiting: bench approve {shlex.quote(file.name)}")
    take_over_inherited(home, proposal, files, drafter)
    proposal.notices += git_notices(home, proposal.files)


def _files_named(home: Home, name: str, files: list[OwnFile], drafter: Drafter) -> list[str]:
    """The file at a typed path, or those in the folder there."""
    found = []
    for path in named_paths(home, name):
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
    if proposal.reason and not proposal.corrected:
        proposal.corrected = choosing.corrected_in_words(chosen, named)
    if proposal.reason and not proposal.corrected:
        proposal.notices.append("Nothing published is corrected, so --reason is not used.")
    for draft in chosen:
        if draft.state != "published" or draft.blockers or draft.page in proposal.corrected:
            proposal.drafts.append(draft)
            proposal.fingerprints[draft.page] = drafter.input_fingerprint(draft.page)

    _add_blockers(home, proposal, request, drafter)
    if not request.attended:
        for draft in linked:
            if blocker := choosing.unasked_blocker(draft, asked, linked):
                proposal.blockers.append((draft.page, blocker))


def _asked_drafts(
    proposal: Proposal, request: ApprovalRequest, named: list[str], drafter: Drafter
) -> list[Draft]:
    asked = list(drafter.draft(named))
    others = []
    if request.everything:
        others = [page for page in drafter.plans.pages if page not in named]
    for draft in drafter.draft(others):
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
