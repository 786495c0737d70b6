"""Checked scoring: `review`, `verdict` and `rescore`."""

import click

from bench.cli.output import at_terminal, json_option, out, plain, print_json, print_json_list
from bench.errors import BenchError
from bench.files import Home

_by_option = click.option("--by", metavar="NAME", help="Who gives the verdict. It is published.")
_agent_option = click.option(
    "--agent", is_flag=True, help="Record an agent's verdict. Without a terminal it always is."
)


@click.command()
@click.argument("run", required=False)
@click.option("--all", "everything", is_flag=True, help="Also passes, and answers already read.")
@_by_option
@_agent_option
@json_option
def review_command(
    run: str | None, everything: bool, by: str | None, agent: bool, as_json: bool
) -> None:
    """Check the scoring of RUN, or of every run, question by question.

    It shows the answers that lost points or name fabricated ids, and a random few that passed.
    At a terminal, one key settles each with those like it. Without one they are listed.
    """
    from bench.cli.review_cards import cards_as_data, print_cards
    from bench.cli.review_walk import reviewer_here, walk
    from bench.review import answers_to_read
    from bench.store.database import open_database

    home = Home.find()
    with open_database(home) as db:
        found = answers_to_read(db, run, everything=everything)
    if as_json:
        print_json_list(cards_as_data(found))
    elif not found:
        out("There are no scored answers." if everything else "No penalised answer is unread.")
    elif at_terminal():
        walk(found, reviewer_here(home, by, agent=agent))
    else:
        print_cards(found)


@click.command()
@click.argument("samples", metavar="SAMPLE...", nargs=-1, required=True)
@click.option("--uphold", is_flag=True, help="The scorer was right.")
@click.option("--overrule", is_flag=True, help="Full marks; for an answer that had them, none.")
@click.option("--score", type=float, help="Any score from 0 to 1.")
@click.option("--reason", default="", help="Why. Needed to change a score, and published.")
@_by_option
@_agent_option
@json_option
def verdict_command(
    samples: tuple[str, ...],
    uphold: bool,
    overrule: bool,
    score: float | None,
    reason: str,
    by: str | None,
    agent: bool,
    as_json: bool,
) -> None:
    """Uphold or overrule the scorer. SAMPLE is RUN:CASE:REPEAT, as `review` prints it."""
    from bench.cli.review_cards import signature
    from bench.cli.review_walk import reviewer_here
    from bench.review import named_answers, overruled
    from bench.store.database import open_database

    if uphold + overrule + (score is not None) != 1:
        raise BenchError("Give one of --uphold, --overrule and --score.")
    if score is not None and not 0 <= score <= 1:
        raise BenchError(f"--score {score:g} is out of range. Give a number from 0 to 1.")
    home = Home.find()
    with open_database(home) as db:
        answers = named_answers(db, samples)
    if uphold:
        scores = [answer.scorer_score for answer in answers]
    elif overrule:
        scores = [overruled(answer) for answer in answers]
    else:
        scores = [score or 0.0] * len(answers)
    if not reason.strip() and scores != [answer.scorer_score for answer in answers]:
        raise BenchError("A verdict that changes a score needs its reason. Add --reason TEXT.")

    verdicts = reviewer_here(home, by, agent=agent).give(answers, scores, plain(reason))
    given = list(zip(answers, verdicts, strict=True))
    if as_json:
        print_json([{"sample": answer.name, **verdict.model_dump()} for answer, verdict in given])
        return
    for answer, verdict in given:
        what = f"changed from {verdict.scorer_score:g} to"
        if verdict.score == verdict.scorer_score:
            what = "upheld at"
        out(f"{answer.name}: {what} {verdict.score:g}, by {signature(verdict)}.")


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every run that has answers.")
@json_option
def rescore_command(runs: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Apply today's scorer to stored answers, with no model call. Verdicts are kept."""
    from bench.review import rescore

    if bool(runs) == everything:
        raise BenchError("Name the runs to rescore, or give --all.")
    reports = rescore(Home.find(), None if everything else runs)
    if as_json:
        print_json(reports)
        return
    if not reports:
        out("No run has answers.")
    for report in reports:
        outcome = f"{report.rescored} rescored" if report.rescored else "nothing changed"
        out(f"{report.run}: {outcome}.")
        for change in report.scores:
            out(f"  {change.sample}: {change.before} -> {change.after}")
        for name in report.stale_verdicts:
            out(f"  {name}: its verdict stands, but the deduction that it answered has changed.")
        if report.stale_verdicts or report.unread:
            out(f"  Next: bench review {report.run}")
