"""`bench pages`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from bench.cli.output import json_option, out, print_json, print_table, say
from bench.errors import BenchError, suggestion
from bench.files import Home

if TYPE_CHECKING:
    from bench.publish.drafts import Desk
    from bench.publish.plan import Blocker

MAX_NEAR_MISSES = 20


@click.command("pages")
@click.argument("page", required=False)
@json_option
def pages_command(page: str | None, as_json: bool) -> None:
    """List each page's state, and what blocks it.

    With PAGE, list that page's figures under the names by which a note quotes them.
    """
    from bench.publish.drafts import open_desk
    from bench.publish.overview import overview
    from bench.publish.own_files import TEMPLATES, docs_folder, own_files

    home = Home.find()
    with open_desk(home) as desk:
        if page:
            _show_figures(desk, page.lower(), as_json)
            return
        pages = [_summary(desk, n, s.state, s.blockers) for n, s in overview(home, desk).items()]
    folders = docs_folder(home), home.root / TEMPLATES
    files = [file.name for file in own_files(home, desk.shelf, *folders) if file.waiting]
    misses, hints = desk.plans.near_misses, desk.plans.hints
    if as_json:
        print_json(
            {
                "pages": pages,
                "files": files,
                "near_misses": [miss._asdict() for miss in misses],
                "hints": hints,
            }
        )
        return

    if pages:
        print_table(["page", "state", "rows", ""], map(_row, pages))
    else:
        out("No pages yet. A complete run makes one: bench run speed --model MODEL")
    for summary in pages:
        for text in (*(blocker["text"] for blocker in summary["blockers"]), *summary["hints"]):
            out(f"\n{summary['page']}: {text}")
    if misses:
        out("\nNot compared across cards:")
    for miss in misses[:MAX_NEAR_MISSES]:
        sides = " and ".join(f"{c} ({r})" for c, r in zip(miss.cards, miss.runs, strict=True))
        out(f"  {miss.suite}, {miss.model} on {sides}: {'; '.join(miss.reasons)}")
    if len(misses) > MAX_NEAR_MISSES:
        out(f"  and {len(misses) - MAX_NEAR_MISSES} more, which --json lists")
    for hint in hints:
        out(f"\n{hint}")
    if files:
        out(f"\nYour own files wait for approval: bench approve {shlex.join(files)}")
    if any(summary["state"] in ("draft", "changed") for summary in pages):
        say("\nRead the drafts with `mkdocs serve`, then: bench approve PAGE")


def _summary(desk: "Desk", page: str, state: str, blockers: list["Blocker"]) -> dict[str, Any]:
    """In the owner's own words, which are not scrubbed."""
    from bench.analysis.naming import subject_name

    plan = desk.plans.pages[page]
    return {
        "page": page,
        "state": state,
        "kind": plan.kind,
        "suite": plan.example and plan.example.suite,
        "varies": plan.varies,
        "confidential": plan.confidential,
        "rows": [subject_name(row[-1].newest.setup) for row in plan.rows],
        "runs": [run.id for row in plan.rows for run in desk.lab.sources(row[-1])],
        "blockers": [blocker._asdict() for blocker in blockers],
        "hints": plan.hints,
    }


def _row(summary: dict[str, Any]) -> list[object]:
    remarks = [f"confidential ({summary['suite']})"] if summary["confidential"] else []
    remarks += ["blocked"] if summary["blockers"] else []
    return [summary["page"], summary["state"], len(summary["rows"]), ", ".join(remarks)]


def _show_figures(desk: "Desk", page: str, as_json: bool) -> None:
    from bench.publish.quotes import figure_names, quoted_values

    if page not in desk.plans.pages:
        raise BenchError(f"There is no page '{page}'.{suggestion(page, desk.plans.pages)}")
    [draft] = desk.draft([page])
    names = figure_names(draft.edition)
    values = dict(zip(names, quoted_values(draft.edition, names.values()), strict=True))
    if as_json:
        summary = _summary(desk, page, draft.state, draft.blockers)
        print_json(summary | {"digest": draft.digest, "quotes": values, "edition": draft.edition})
    else:
        print_table(["in a note", "reads"], ([f"{{{{ {n} }}}}", v] for n, v in values.items()))
        out(f"\n{page}: {draft.state} (digest {draft.digest})")
