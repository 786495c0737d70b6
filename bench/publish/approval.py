"""Step 4: approval and withdrawal.

`prepare` chooses drafts and collects their blockers in a `Proposal`, which the owner reads.
`commit` then writes exactly that proposal to the shelf.
"""

import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bench.config import load_config
from bench.edition import Approval, Correction, Edition, Withdrawal
from bench.errors import BenchError, Refused, suggestion
from bench.files import Home
from bench.privacy.decoded import DecodedText
from bench.privacy.scrub import Replacement
from bench.publish.corrections import shown_figures, without_groups
from bench.publish.drafts import DIGEST_LENGTH, Draft, Drafter, open_drafter
from bench.publish.own_files import TEMPLATES, OwnFile, docs_folder, name_in_site, own_files
from bench.publish.own_scan import scan_own
from bench.publish.plan.all_pages import SET_PREFIX, TEST_SET
from bench.publish.plan.page import Blocker, all_series
from bench.publish.scrubbing import PageScrubber, Secrets, decision_wanted
from bench.publish.shelf import Index, Shelf, edition_text, locked_shelf, shown, store
from bench.publish.states import remember_approved
from bench.records import new_id, now
from bench.site.charts import render_charts
from bench.store.database import open_database

MAX_REASON_CHARACTERS = 2000


@dataclass(frozen=True)
class Request:
    names: Sequence[str] = ()  # Pages, and paths of the owner's own files.
    everything: bool = False
    by: str = "owner"
    reason: str | None = None
    digests: Sequence[str] = ()
    unverified: bool = False
    unreviewed: bool = False
    attended: bool = False  # Someone will read the report before it is committed.


@dataclass
class Proposal:
    """What an approval would make public. All of its text is scrubbed."""

    shelf: Shelf
    by: str
    mode: Literal["terminal", "unattended"]
    reason: str | None
    drafts: list[Draft] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)  # Of each draft, as a fingerprint.
    corrected: set[str] = field(default_factory=set)  # The pages that get the reason.
    linked: set[str] = field(default_factory=set)  # Not asked for, but showing a changed figure.
    files: list[OwnFile] = field(default_factory=list)  # New or changed, and being approved.
    unchanged_files: list[OwnFile] = field(default_factory=list)
    replaced: list[Replacement] = field(default_factory=list)  # In the reason and the name.
    cleared: set[str] = field(default_factory=set)
    blockers: list[tuple[str, Blocker]] = field(default_factory=list)  # Each with its page.
    notices: list[str] = field(default_factory=list)

    @property
    def empty(self) -> bool:
        return not self.drafts and not self.files

    def check(self) -> None:
        """Nothing is approved unless everything can be."""
        if not self.blockers:
            return
        lines = [f"{page}: {blocker.text}" for page, blocker in self.blockers]
        blocked = {page for page, _ in self.blockers}
        ready = [d.page for d in self.drafts if d.page not in blocked and not d.changes]
        if ready and blocked <= {draft.page for draft in self.drafts}:
            lines.append(f"To approve the others: bench approve {shlex.join(ready)}")
        bad_input = any(blocker.gate == "note" for _, blocker in self.blockers)
        raise (BenchError if bad_input else Refused)("\n".join(["Nothing was approved.", *lines]))


def prepare(home: Home, request: Request) -> Proposal:
    with open_drafter(home) as drafter:
        for page in drafter.plans.pages:
            if lacking := drafter.missing_journal(page):
                raise Refused(f"{page}: {lacking.text}")
        scrubber = PageScrubber(drafter.secrets)
        reason = None if request.reason is None else _reason(request.reason, scrubber)
        by = scrubber.text(request.by.strip()) or "owner"
        proposal = Proposal(
            drafter.shelf, by, "terminal" if request.attended else "unattended", reason
        )
        proposal.replaced, proposal.cleared = scrubber.replaced, scrubber.cleared
        proposal.notices += drafter.plans.hints
        folders = [docs_folder(home), home.root / TEMPLATES]
        files = own_files(home, drafter.shelf, *folders)
        pages, named_files = _resolve(home, request.names, drafter, files)
        _choose(proposal, request, pages, drafter)
        proposal.inputs = {d.page: drafter.input_fingerprint(d.page) for d in proposal.drafts}

    for file in files:
        if not file.waiting:
            proposal.unchanged_files.append(file)
        elif request.everything or file.name in named_files:
            _check_digest(file.name, file.sha256[:DIGEST_LENGTH], request)
            proposal.files.append(file)
        else:
            proposal.notices.append(f"Still waiting: bench approve {shlex.quote(file.name)}")
    findings, cleared = scan_own(home, proposal.files, folders, drafter.secrets)
    proposal.cleared |= cleared
    proposal.blockers += [("your own files", Blocker("private", text)) for text in findings]

    flags = {"reason": reason, "unverified": request.unverified, "unreviewed": request.unreviewed}
    for draft in proposal.drafts:
        proposal.cleared |= draft.cleared
        proposal.blockers += [(draft.page, b) for b in draft.blockers if not flags.get(b.gate)]
    return proposal


def _reason(typed: str, scrubber: PageScrubber) -> str:
    if not typed.strip():
        raise BenchError("--reason is empty. Say what was wrong: readers will see it.")
    if len(typed) > MAX_REASON_CHARACTERS:
        raise BenchError(f"--reason is over {MAX_REASON_CHARACTERS:,} characters. Shorten it.")
    reason = scrubber.text(typed.strip())
    if scrubber.undecided:
        raise Refused(f"--reason: {decision_wanted(scrubber.undecided)}")
    return reason


def _resolve(
    home: Home, names: Iterable[str], drafter: Drafter, files: list[OwnFile]
) -> tuple[list[str], set[str]]:
    """Tell pages from files. A file's path is taken from the site's root or from here."""
    pages, named = [], set()
    for name in dict.fromkeys(names):
        if name.lower() in drafter.plans.pages:
            pages.append(name.lower())
            continue
        paths = {name_in_site(home, folder / name) for folder in (home.root, Path.cwd())}
        found = {f.name for f in files for p in paths if f"{f.name}/".startswith(f"{p}/")}
        if not found:
            known = [*drafter.plans.pages, *(file.name for file in files if file.waiting)]
            hint = suggestion(name, known) or " There are none yet: `bench run` makes the first."
            raise BenchError(f"There is no page '{name}'.{hint}")
        named |= found
    return pages, named


def _choose(proposal: Proposal, request: Request, named: list[str], drafter: Drafter) -> None:
    """Take the drafts that were asked for, and the published pages that share a changed figure."""
    asked = list(drafter.draft(named))
    others = [page for page in drafter.plans.pages if page not in named and request.everything]
    for draft in drafter.draft(others):
        if draft.state in ("draft", "changed") and draft.edition.confidential:
            proposal.notices.append(f"Passed over, as confidential: bench approve {draft.page}")
        elif draft.state in ("draft", "changed"):
            asked.append(draft)
    for draft in asked:
        _check_digest(draft.page, draft.digest, request)

    linked = _linked(asked, drafter)
    for draft in linked:
        if not request.attended and _brings_more(draft, drafter.shelf.stored[draft.page], asked):
            text = (
                "It shows a corrected figure, and also has new rows or words that you did not ask "
                "to publish. Read it in `mkdocs serve`, then name it too: "
                f"bench approve {shlex.join(d.page for d in (*asked, *linked))}"
            )
            proposal.blockers.append((draft.page, Blocker("unasked", text)))
    proposal.linked = {draft.page for draft in linked}
    chosen = asked + linked
    proposal.corrected = {draft.page for draft in chosen if draft.changes}
    if proposal.reason and not proposal.corrected:  # Then the correction is to the words.
        proposal.corrected = {
            draft.page
            for draft in chosen
            if (published := drafter.shelf.stored.get(draft.page))
            and (draft.page in named or published.notes != draft.edition.notes)
        }
        if not proposal.corrected:
            proposal.notices.append("Nothing published is corrected, so --reason is not used.")
    proposal.drafts = [d for d in chosen if d.state != "published" or d.page in proposal.corrected]


def _check_digest(name: str, digest: str, request: Request) -> None:
    if request.digests and digest not in {read.strip().lower() for read in request.digests}:
        raise Refused(
            f"{name} has changed since it was read: its digest is not "
            f"{' or '.join(request.digests)}. Read it again, in `mkdocs serve` or `bench approve` "
            "without --yes, and give one --digest for each page or file."
        )


def _linked(asked: list[Draft], drafter: Drafter) -> list[Draft]:
    """The other published pages that would be left with an old value of the same figure."""
    linked: list[Draft] = []
    fresh = asked
    while fresh:
        versions = [e for d in fresh for e in (d.edition, drafter.shelf.stored.get(d.page)) if e]
        touched = {(s.setup_id, f.metric, f.case) for e in versions for s, f in shown_figures(e)}
        setups = {setup for setup, _, _ in touched}
        taken = {draft.page for draft in (*asked, *linked)}
        sharing = [
            edition.page
            for edition in map(shown, drafter.shelf.outlines.values())
            if edition.page not in taken and any(s.setup_id in setups for s in all_series(edition))
        ]
        fresh = [
            draft
            for draft in drafter.draft(sharing)
            if any((c.setup_id, c.metric.name, c.case) in touched for c in draft.changes)
        ]
        linked += fresh
    return linked


def _brings_more(draft: Draft, published: Edition, asked: list[Draft]) -> bool:
    """Whether a page that is only to be corrected would publish something of its own besides."""
    read = [published, *(other.edition for other in asked)]
    setups = {series.setup_id for edition in read for series in all_series(edition)}
    questions = {case.question for edition in read for case in edition.cases}
    return (
        any(note not in published.notes for note in draft.edition.notes)
        or any(series.setup_id not in setups for series in all_series(draft.edition))
        or any(case.question not in questions for case in draft.edition.cases if case.question)
    )


def commit(home: Home, proposal: Proposal) -> None:
    """Publish exactly what was proposed, whatever has been measured or written since."""
    proposal.check()
    at, correction_id = now().replace(microsecond=0), new_id()
    editions = []
    for draft in proposal.drafts:
        record = list(draft.edition.corrections)
        if proposal.reason and draft.page in proposal.corrected:
            record.append(
                Correction(id=correction_id, at=at, reason=proposal.reason, changes=draft.changes)
            )
        approval = Approval(at=at, by=proposal.by, mode=proposal.mode)
        editions.append(
            draft.edition.model_copy(update={"corrections": record, "approval": approval})
        )
    with locked_shelf(home) as shelf:
        for draft in proposal.drafts:
            if shelf.index.pages.get(draft.page) != proposal.shelf.index.pages.get(draft.page):
                raise Refused(f"{draft.page} was approved or withdrawn meanwhile. Try again.")
        files = [*proposal.unchanged_files, *proposal.files]
        index = _publish(home, shelf, editions, files, proposal.cleared)
    remember_approved(home, {p: mark + index.pages[p] for p, mark in proposal.inputs.items()})


def withdraw(home: Home, page: str, typed_reason: str) -> tuple[Withdrawal, list[Replacement]]:
    with open_database(home) as db:
        scrubber = PageScrubber(Secrets(load_config(home), db.runs()))
    with locked_shelf(home) as shelf:
        if page not in shelf.stored:
            hint = suggestion(page, shelf.stored)
            raise BenchError(f"There is no published page '{page}' to withdraw.{hint}")
        published = shelf.stored[page]
        if published.withdrawal:
            raise BenchError(f"{page} was withdrawn on {published.withdrawal.at:%Y-%m-%d}.")
        notice = Withdrawal(at=now().replace(microsecond=0), reason=_reason(typed_reason, scrubber))
        # The words go. The figures stay in the file, so that they cannot come back changed unseen.
        wordless: dict[str, object] = {
            name: [] for name in ("notes", "answers", "judgements", "cases", "held_equal")
        }
        if published.suite.startswith(SET_PREFIX):
            wordless["suite"] = TEST_SET
        if published.confidential:
            published = without_groups(published)
        edition = scrubber.model(published.model_copy(update={**wordless, "withdrawal": notice}))
        _publish(home, shelf, [edition], [], scrubber.cleared)
    return notice, scrubber.replaced


def _publish(
    home: Home, shelf: Shelf, editions: list[Edition], files: list[OwnFile], cleared: set[str]
) -> Index:
    new = {edition.page: edition for edition in editions}
    after = [shown(new.get(page) or shelf.stored[page]) for page in {*shelf.stored, *new}]
    hashes = {name: sha for name, sha in shelf.index.files.items() if (home.root / name).exists()}
    hashes |= {file.name: file.sha256 for file in files}
    render_charts(home, after)
    allowed = cleared | _still_public(home, after, hashes, set(shelf.allowed) - cleared)
    return store(home, shelf, editions, hashes, allowed)


def _still_public(
    home: Home, editions: list[Edition], files: Iterable[str], older: set[str]
) -> set[str]:
    """An allowed value that nothing published holds any longer leaves the index."""
    if not older:
        return older
    texts = [edition_text(edition) for edition in editions]
    paths = (home.root / name for name in (*files, "mkdocs.yml"))
    texts += [path.read_text("utf-8", errors="replace") for path in paths if path.exists()]
    public = DecodedText("\n".join(texts)).folded
    return {value for value in older if value in public}
