"""The owner's own files in an approval: which are taken, and what blocks each."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import git
from bench.files import SITE_SETTINGS, Home
from bench.privacy.scrub import Scrubber
from bench.publish.approval.proposal import Proposal, ProposedFile
from bench.publish.doubts import question_about
from bench.publish.drafts import Drafter
from bench.publish.notes.quotes import line_of_first_quote
from bench.publish.own_files import OwnFile, earlier_text
from bench.publish.own_scan import OwnFileLeak, is_settings, leaks_in
from bench.publish.plan.page import Blocker
from bench.publish.scrubbing import decision_wanted
from bench.publish.site_settings import docs_folder, settings_texts, unapprovable_settings
from bench.site.starter import IGNORE_ALL
from bench.upgrade.own_files import predates_settings_approval

MAX_LEAKS_LISTED = 20


def propose_file(home: Home, proposal: Proposal, file: OwnFile, drafter: Drafter) -> None:
    scrubber = drafter.secrets.scrubber(drafter.public_addresses)
    earlier = earlier_text(home, drafter.store, file.name)
    for blocker in _blockers(home, file, earlier, scrubber, drafter):
        proposal.blockers.append((file.name, blocker))
    receipt = file.receipt(scrubber.cleared, _is_site_file(home, file))
    proposal.files.append(ProposedFile(file, earlier, receipt))


def _is_site_file(home: Home, file: OwnFile) -> bool:
    """Only such a file's text may go into git with its receipt. Another may be private in part."""
    is_look = file.name == SITE_SETTINGS or file.name.startswith("overrides/")
    return is_look or file.path.is_relative_to(docs_folder(home))


def _blockers(
    home: Home, file: OwnFile, earlier: str | None, scrubber: Scrubber, drafter: Drafter
) -> Iterator[Blocker]:
    leaks = list(dict.fromkeys(leaks_in(home, file, scrubber)))
    for leak in leaks[:MAX_LEAKS_LISTED]:
        yield Blocker("private", _advice(leak))

    text = file.text or ""
    if is_settings(home, file):
        text = "\n".join(settings_texts(file.path).values())
        for fault in unapprovable_settings(file.path):
            yield Blocker("private", fault)
    is_machine_made = file.path.suffix == ".svg" or ".min." in file.path.name  # Full of codes.
    if not leaks and not is_machine_made:
        doubts = drafter.doubts.find(text, also_allow=[earlier or ""])
        if doubts:
            yield Blocker("private", question_about(doubts, "take it out of the file"))

    is_page = file.path.suffix == ".md" and file.path.is_relative_to(docs_folder(home))
    if is_page and file.text is None:
        yield Blocker("note", f"{file.name}: not UTF-8 text. Save the file as UTF-8.")
    if is_page and (line := line_of_first_quote(text)):
        yield Blocker(
            "note",
            f"{file.name}, line {line}: a figure can be quoted only in a note or an article, where "
            "a correction reaches it. Link to its page instead. Other braces go in `code`.",
        )


def _advice(leak: OwnFileLeak) -> str:
    if leak.kind == "undecided":
        return f"{leak.place}: {decision_wanted([leak.text])}"
    return (
        f"{leak.place}: private ({leak.kind}): {leak.text[:200]}. Remove it or, if it is meant to "
        "be public, add it to `allow` under [private] in bench.toml."
    )


def take_over_inherited(
    home: Home, proposal: Proposal, files: Sequence[OwnFile], drafter: Drafter
) -> None:
    """Give a receipt to each file that an older site used unapproved, if it passes the scan."""
    if not predates_settings_approval(drafter.store.index, drafter.store.file_receipts):
        return
    for file in files:
        # Even settings as shipped get one, since it marks the site as taken over.
        if file.state == "inherited" or (file.name == SITE_SETTINGS and file.state == "settled"):
            scrubber = drafter.secrets.scrubber(drafter.public_addresses)
            if not any(leaks_in(home, file, scrubber)):
                proposal.inherited.append(file.receipt(scrubber.cleared, _is_site_file(home, file)))


def git_notices(home: Home, files: Sequence[ProposedFile]) -> Iterator[str]:
    """Tell where git would take too much of the site's folder, or too little."""
    if not (home.root / ".git").exists() or not (home.root / SITE_SETTINGS).exists():
        return
    rules = home.root / ".gitignore"
    if not rules.exists() or IGNORE_ALL not in rules.read_text("utf-8", "replace").splitlines():
        yield "`git add -A` would take test sets and reports here. `bench init` prevents that."
    inside = [file.name for file in files if not file.name.startswith("../")]
    if ignored := git.ignored(home.root, inside):
        yield f"A clone needs these too, and git ignores them: git add -f {shlex.join(ignored)}"


def named_paths(home: Home, name: str) -> list[Path]:
    """Where a typed path may lead: from the site's root, or from the working folder."""
    return [home.root / name, Path.cwd() / name]
