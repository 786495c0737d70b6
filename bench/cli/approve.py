"""`bench approve` and `bench withdraw`."""

from dataclasses import asdict
from typing import Any

import click

from bench.cli.output import at_terminal, json_option, out, print_json, say
from bench.errors import BenchError, Refused
from bench.files import Home


@click.command("approve")
@click.argument("names", nargs=-1, metavar="PAGE...")
@click.option("--all", "everything", is_flag=True, help="All that waits, but confidential sets.")
@click.option("--yes", is_flag=True, help="Do not ask. The page will say: unattended.")
@click.option("--by", default="owner", show_default=True, help="Who approves, as the page says it.")
@click.option("--reason", help="Why a published figure or text is corrected. It becomes public.")
@click.option("--digest", "digests", multiple=True, help="Refuse unless the draft still has it.")
@click.option("--unverified", is_flag=True, help="Allow an unknown hash or version, and say so.")
@click.option("--unreviewed", is_flag=True, help="Allow unread penalised answers, and say so.")
@json_option
def approve_command(yes: bool, as_json: bool, **options: Any) -> None:
    """Read what would become public, and publish it.

    PAGE is a name from `bench pages`, or the path of one of your own files.
    """
    if not options["names"] and not options["everything"]:
        raise click.UsageError("Name the pages to approve, or give --all. See `bench pages`.")
    from bench.publish.approval import Request, commit, prepare
    from bench.publish.approval_report import report_data, report_lines

    asking = not yes and at_terminal()
    tell = say if as_json else out
    home = Home.find()
    report: dict[str, object] = {"approved": False, "error": None}
    report |= {"pages": [], "files": [], "blockers": []}
    try:
        proposal = prepare(home, Request(**options, attended=asking))
        report |= report_data(proposal)
        if not proposal.empty and (asking or not as_json):
            # Whoever is asked must see the report, also when stdout goes elsewhere.
            (say if asking else out)("\n".join(report_lines(proposal)))
        for notice in proposal.notices:
            tell(notice)
        proposal.check()
        if proposal.empty:
            tell("Nothing to approve.")
            return
        if not yes and not asking:
            raise Refused("Nothing was approved: there is no terminal to ask at. Add --yes.")
        if asking and not click.confirm("Publish this?", err=True):
            raise Refused("Nothing was approved.")
        commit(home, proposal)
        report["approved"] = True
    except (BenchError, OSError) as error:
        report["error"] = str(error)
        raise
    finally:
        if as_json:
            print_json(report)
    done = [*(draft.page for draft in proposal.drafts), *(file.name for file in proposal.files)]
    tell(f"Approved: {', '.join(done)}")
    has_site = (home.root / "mkdocs.yml").exists()
    tell(f"Next: {'' if has_site else 'bench init, then '}mkdocs build")


@click.command("withdraw")
@click.argument("page")
@click.option("--reason", required=True, help="Why. The notice shows it.")
@json_option
def withdraw_command(page: str, reason: str, as_json: bool) -> None:
    """Replace a page with a dated notice. Its corrections stay."""
    from bench.publish.approval import withdraw
    from bench.publish.approval_report import replacements

    notice, replaced = withdraw(Home.find(), page.lower(), reason)
    if as_json:
        listed = [replacement._asdict() for replacement in replaced]
        print_json({"page": page.lower(), **asdict(notice), "replaced": listed})
        return
    for line in replacements(replaced):
        out(line)
    out(f"Withdrawn: {page}. Its address will say: {notice.reason}")
    out("Next: mkdocs build")
