"""`bench pages`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from bench.cli.output import json_option, out, print_json, print_table, say
from bench.errors import BenchError, suggestion
from bench.files import PREVIEW_COMMAND, Home

if TYPE_CHECKING:
    from bench.publish.drafts import Draft, Drafter
    from bench.publish.states import PageState

MAX_NEAR_MISSES = 20


@click.command("pages")
@click.argument("page", required=False)
@json_option
def pages_command(page: str | None, as_json: bool) -> None:
    """List each page's state, and what blocks it.

    With PAGE, list that page's figures under the names by which a note quotes them.
    """
    from bench.publish.drafts import open_drafter
    from bench.publish.own_files import own_files
    from bench.publish.states import page_states

    home = Home.find()
    with open_drafter(home) as drafter:
        for sentence in drafter.recovered:
            say(sentence)
        if page:
            _show_figures(drafter, page.lower(), as_json)
            return
        states = page_states(home, drafter)
    pages = [_summary(drafter, name, state) for name, state in states.items()]
    files = [file.name for file in own_files(home, drafter.store) if file.state == "waiting"]
    misses, hints = drafter.plans.near_misses, drafter.plans.hints
    if as_json:
        listed = [miss._asdict() for miss in misses]
        print_json({"pages": pages, "files": files, "near_misses": listed, "hints": hints})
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
        say(f"\nRead the drafts with `{PREVIEW_COMMAND}`, then: bench approve PAGE")


def _summary(drafter: "Drafter", page: str, found: "Draft | PageState") -> dict[str, Any]:
    """In the owner's own words, which are not scrubbed."""
    from bench.analysis.naming import subject_name

    plan = drafter.plans.pages[page]
    return {
        "page": page,
        "state": found.state,
        "kind": plan.kind,
        "suite": plan.example and plan.example.suite,
        "varies": plan.varies,
        "confidential": plan.confidential,
        "rows": [subject_name(row[-1].newest.setup) for row in plan.rows],
        "runs": [run.id for row in plan.rows for run in drafter.index.sources(row[-1])],
        "blockers": [blocker._asdict() for blocker in found.blockers],
        "hints": plan.hints,
    }


def _row(summary: dict[str, Any]) -> list[object]:
    remarks = [f"confidential ({summary['suite']})"] if summary["confidential"] else []
    remarks += ["blocked"] if summary["blockers"] else []
    return [summary["page"], summary["state"], len(summary["rows"]), ", ".join(remarks)]


def _show_figures(drafter: "Drafter", page: str, as_json: bool) -> None:
    from bench.publish.notes.quotes import braces, figure_names, quoted_values

    if page not in drafter.plans.pages:
        raise BenchError(f"There is no page '{page}'.{suggestion(page, drafter.plans.pages)}")
    [draft] = drafter.draft([page])
    names = figure_names(draft.edition)
    values = dict(zip(names, quoted_values(draft.edition, names.values()), strict=True))
    if as_json:
        summary = _summary(drafter, page, draft)
        print_json(summary | {"digest": draft.digest, "quotes": values, "edition": draft.edition})
    else:
        print_table(["in a note", "reads"], ([braces(n), v] for n, v in values.items()))
        out(f"\n{page}: {draft.state} (digest {draft.digest})")
