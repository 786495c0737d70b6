"""What an approval would make public, and what stands in its way. The owner reads this."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from bench.errors import BenchError, Refused
from bench.privacy.scrub import Replacement
from bench.publish.corrections import FigureId, relied_on
from bench.publish.drafts import DIGEST_LENGTH, Draft
from bench.publish.own_files import OwnFile
from bench.publish.plan.page import Blocker
from bench.publish.published import PublishedStore, Receipt


@dataclass(frozen=True)
class ApprovalRequest:
    names: Sequence[str] = ()  # Pages, and paths of the owner's own files.
    everything: bool = False
    by: str = "owner"
    reason: str | None = None
    digests: Sequence[str] = ()
    unverified: bool = False
    unreviewed: bool = False
    attended: bool = False  # Someone will read the proposal before it is committed.


@dataclass(frozen=True)
class ProposedFile:
    file: OwnFile
    earlier_text: str | None  # None for a new file, or one whose earlier text is not known.
    receipt: Receipt

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def digest(self) -> str:
        return self.file.sha256[:DIGEST_LENGTH]


@dataclass
class Proposal:
    """All of its text is scrubbed."""

    store: PublishedStore  # As it was when the proposal was made.
    by: str
    reason: str | None
    attended: bool
    newest_run: int  # The sequence number of the newest run that it has seen.
    drafts: list[Draft] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # Of each draft's inputs.
    corrected: set[str] = field(default_factory=set)  # The pages that get the reason.
    linked: set[str] = field(default_factory=set)  # Not asked for, but showing a changed figure.
    files: list[ProposedFile] = field(default_factory=list)
    inherited: list[Receipt] = field(default_factory=list)  # See `own_files.FileState`.
    replaced: list[Replacement] = field(default_factory=list)  # In `reason` and `by`.
    cleared: set[str] = field(default_factory=set)  # In those too.
    blockers: list[tuple[str, Blocker]] = field(default_factory=list)  # Each with its page or file.
    notices: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        """Its pages and files."""
        return [*(draft.page for draft in self.drafts), *(file.name for file in self.files)]

    def only(self, names: Collection[str]) -> "Proposal":
        """The same proposal for some of its pages and files."""
        return replace(
            self,
            drafts=[draft for draft in self.drafts if draft.page in names],
            files=[file for file in self.files if file.name in names],
            blockers=[(name, blocker) for name, blocker in self.blockers if name in names],
        )

    def parts(self) -> list["Proposal"]:
        """Split it into pages and files. Pages that share a changed figure stay together."""
        changed = {key for draft in self.drafts for key in draft.changes.keys}
        groups: list[tuple[list[str], set[FigureId]]] = []  # Pages, and their changed figures.
        for draft in self.drafts:
            pages, figures = [draft.page], _figures_among(changed, draft)
            sharing = [group for group in groups if not figures.isdisjoint(group[1])]
            for other_pages, other_figures in sharing:
                groups.remove((other_pages, other_figures))
                pages = other_pages + pages
                figures |= other_figures
            groups.append((pages, figures))
        parts = [self.only(pages) for pages, _ in groups]
        return parts + [self.only([file.name]) for file in self.files]

    def refusal(self, message: str) -> BenchError:
        """A faulty note is bad input, which has an exit status of its own."""
        if any(blocker.gate == "note" for _, blocker in self.blockers):
            return BenchError(message)
        return Refused(message)

    def blocker_lines(self) -> list[str]:
        lines = []
        for name, blocker in self.blockers:
            is_placed = blocker.text.startswith((f"{name},", f"{name}:"))
            lines.append(blocker.text if is_placed else f"{name}: {blocker.text}")
        return lines

    def check(self) -> None:
        """Refuse unless all of it can be approved."""
        if not self.blockers:
            return
        lines = ["Nothing was approved.", *self.blocker_lines()]
        ready = [name for part in self.parts() if not part.blockers for name in part.names]
        if ready:
            lines.append(f"To approve the others: bench approve {shlex.join(ready)}")
        raise self.refusal("\n".join(lines))


def _figures_among(changed: set[FigureId], draft: Draft) -> set[FigureId]:
    """The changed figures that a page corrects or shows, before or after its approval."""
    if not changed:
        return set()
    figures = draft.changes.keys | relied_on(draft.edition)
    if draft.published:
        figures |= relied_on(draft.published)
    return figures & changed
