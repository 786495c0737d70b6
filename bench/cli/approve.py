"""`bench approve`, `bench withdraw`, `bench rename` and `bench mend`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from bench.cli.output import at_terminal, json_option, out, print_json, say
from bench.errors import BenchError, Refused, Say
from bench.files import BUILD_COMMAND, SITE_SETTINGS, Home

if TYPE_CHECKING:
    from bench.publish.approval.proposal import Proposal


@click.command("approve")
@click.argument("names", nargs=-1, metavar="PAGE...")
@click.option("--all", "everything", is_flag=True, help="All that waits, but confidential sets.")
@click.option("--yes", is_flag=True, help="Do not ask. The page will say: unattended.")
@click.option("--details", is_flag=True, help="Show all that becomes public, not a summary.")
@click.option("--by", default="owner", show_default=True, help="Who approves, as the page says it.")
@click.option("--reason", help="Why a published figure or text is corrected. It becomes public.")
@click.option("--digest", "digests", multiple=True, help="Refuse unless the draft still has it.")
@click.option("--unverified", is_flag=True, help="Allow an unknown hash or version, and say so.")
@click.option("--unreviewed", is_flag=True, help="Allow unread penalised answers, and say so.")
@json_option
def approve_command(yes: bool, details: bool, as_json: bool, **options: Any) -> None:
    """Read what would become public, and publish it.

    PAGE is a name from `bench pages`, or the path of one of your own files.
    """
    if not options["names"] and not options["everything"]:
        raise click.UsageError("Name the pages to approve, or give --all. See `bench pages`.")
    from bench.publish.approval.preparing import prepare
    from bench.publish.approval.proposal import ApprovalRequest
    from bench.publish.approval.saving import commit
    from bench.publish.report import report_data, report_lines

    asking = not yes and at_terminal()
    tell = say if as_json else out
    home = Home.find()
    report: dict[str, object] = {"approved": False, "error": None}
    report |= {"pages": [], "files": [], "blockers": []}
    try:
        proposal = prepare(home, ApprovalRequest(**options, attended=asking))
        report |= report_data(proposal)
        if proposal.names and not asking and not as_json:
            out("\n".join(report_lines(proposal, details=details)))
        for notice in proposal.notices:
            tell(notice)
        if not proposal.names:
            tell("Nothing to approve.")
            return
        accepted = _ask(proposal, details) if asking else proposal
        accepted.check()
        if not yes and not asking:
            raise Refused("Nothing was approved: there is no terminal to ask at. Add --yes.")
        commit(home, accepted)
        report |= {"approved": True, "approved_names": accepted.names}
        _tell_done(home, accepted, tell)
        if blocked := dict.fromkeys(name for name, _ in proposal.blockers):
            raise Refused(f"Still blocked, as said above: {', '.join(blocked)}")
    except (BenchError, OSError) as error:
        report["error"] = str(error)
        raise
    finally:
        if as_json:
            print_json(report)


def _ask(proposal: "Proposal", details: bool) -> "Proposal":
    """Go through the pages and files one by one, and give the part that the owner accepts."""
    from bench.publish.report import report_lines

    accepted = []
    parts = proposal.parts()
    for part in parts:
        if not part.blockers:
            # Whoever is asked must see the report, also when stdout goes elsewhere.
            say("\n".join(["", *report_lines(part, details=details)]))
            if _accepts(part):
                accepted += part.names
    # What is blocked comes last, so that it stays on the screen.
    for part in parts:
        if part.blockers and (details or any(draft.changes for draft in part.drafts)):
            say("\n".join(["", *report_lines(part, details=details)]))
    if proposal.blockers:
        say("\n".join(["", "Blocked, and so passed over:", *proposal.blocker_lines()]))
    if not accepted:
        raise proposal.refusal("Nothing was approved.")
    return proposal.only(accepted)


def _accepts(part: "Proposal") -> bool:
    from bench.publish.report import report_lines

    question = "Publish this?" if len(part.names) == 1 else "Publish these together?"
    while True:
        typed = click.prompt(
            f"{question} [y/N, d for details]", default="n", show_default=False, err=True
        )
        answer = typed.strip().lower()
        if answer in ("y", "yes", "n", "no"):
            return answer in ("y", "yes")
        if answer in ("d", "details"):
            say("\n".join(report_lines(part, details=True)))


def _tell_done(home: Home, accepted: "Proposal", tell: Say) -> None:
    tell(f"Approved: {', '.join(accepted.names)}")
    if accepted.inherited:
        names = ", ".join(receipt.name for receipt in accepted.inherited)
        tell(f"From now on, a change to these needs approval too: {names}")
    has_site = (home.root / SITE_SETTINGS).exists()
    tell(f"Next: {BUILD_COMMAND}" if has_site else f"Next: bench init, then {BUILD_COMMAND}")


@click.command("withdraw")
@click.argument("page")
@click.option("--reason", required=True, help="Why. The notice shows it.")
@json_option
def withdraw_command(page: str, reason: str, as_json: bool) -> None:
    """Replace a page with a dated notice. Its corrections stay."""
    from bench.publish.approval.page_actions import withdraw
    from bench.publish.report.sections import replacements

    done = withdraw(Home.find(), page.lower(), reason)
    if as_json:
        replaced = [replacement._asdict() for replacement in done.replaced]
        more = {"replaced": replaced, "quoted_by": done.quoted_by}
        print_json({"page": page.lower(), **asdict(done.notice), **more})
        return
    out(f"Withdrawn: {page}. Its address will say: {done.notice.reason}")
    for line in replacements(done.replaced).show(details=True):
        out(line)
    if done.quoted_by:
        out(f"These still quote its figures, so correct their notes: {', '.join(done.quoted_by)}")
    out(f"Next: {BUILD_COMMAND}")


@click.command("rename")
@click.argument("page")
@click.argument("name")
@json_option
def rename_command(page: str, name: str, as_json: bool) -> None:
    """Give a published page a new address. The old one redirects, and its notes move along."""
    from bench.publish.approval.page_actions import rename

    new_name = rename(Home.find(), page.lower(), name)
    if as_json:
        print_json({"page": new_name, "former_page": page.lower()})
    else:
        out(f"Renamed: {page} is now {new_name}, and its old address redirects.")
        out(f"Next: {BUILD_COMMAND}")


@click.command("mend")
@json_option
def mend_command(as_json: bool) -> None:
    """Put back the corrections and withdrawals that a merge, revert or reset has undone."""
    from bench.publish.approval.page_actions import mend

    pages = mend(Home.find())
    if as_json:
        print_json({"mended": pages})
    elif pages:
        out(f"Mended: {', '.join(pages)}")
        out(f"Next: {BUILD_COMMAND}, and commit results/published")
    else:
        out("No correction or withdrawal is missing.")
