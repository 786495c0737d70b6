"""Checked scoring: `review`, `verdict` and `rescore`."""

from typing import TYPE_CHECKING, Any

import click

from bench.cli.output import at_terminal, json_option, out, print_json, say
from bench.errors import BenchError, suggestion

if TYPE_CHECKING:
    from bench.analysis.answers import ScoredAnswer
    from bench.store.database import Database, RunInfo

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
    """Read the answers that lost points, in RUN or in every run, newest first.

    At a terminal, one key upholds or overrules each. Without one they are listed, for `verdict`.
    """
    from bench.analysis.answers import MAYBE_PENALISED, answers_by_run
    from bench.cli.review_walk import Reviewer, card, walk
    from bench.files import Home
    from bench.store.database import open_database

    home = Home.find()
    with open_database(home) as db:
        runs = {r.id: r for r in ([db.run(run)] if run else _runs_to_read(db, everything))}
        answers = answers_by_run(db, runs, "true" if everything else MAYBE_PENALISED)
        found = [
            (info, answer)
            for info in runs.values()
            for answer in answers[info.id]
            if everything or answer.unread or answer.stale
        ]
    if as_json:
        print_json([_described(info, answer) for info, answer in found])
    elif not found:
        out("There are no scored answers." if everything else "No penalised answer is unread.")
    elif at_terminal():
        walk(found, Reviewer.here(home, by, agent=agent))
    else:
        for info, answer in found:
            for label, text in card(info, answer):
                out(f"{label + ':':<10}" + text.replace("\n", "\n" + " " * 10))
            out()
        say("Settle each with: bench verdict SAMPLE --uphold, or --overrule --reason TEXT")


def _runs_to_read(db: "Database", everything: bool) -> list["RunInfo"]:
    # Verdicts are already applied to measurements, so an overruled answer shows only in reviews.
    return db.runs(
        """excluded IS NULL AND id IN (
               SELECT run_id FROM measurements WHERE metric = 'score' AND (value < 1 OR ?)
               UNION SELECT run_id FROM reviews WHERE kind = 'rescoring')""",
        [everything],
    )[::-1]


def _described(run: "RunInfo", answer: "ScoredAnswer") -> dict[str, Any]:
    from bench.analysis.naming import subject_name

    last = answer.sample.exchanges[-1:]
    return {
        "sample": answer.name,
        "run": run.id,
        "suite": run.suite,
        "subject": subject_name(run.setup),
        "case": answer.case.id,
        "repeat": answer.sample.repeat,
        "status": answer.sample.status,
        "question": answer.case.question,
        "answer": answer.sample.answer,
        "sources": last[0].sources if last else None,
        "expected": answer.case.expected,
        "deductions": answer.deductions,
        "scorer_score": answer.scorer_score,
        "score": answer.score,
        "judge": answer.sample.evidence.get("judge"),
        "verdict": answer.verdict,
        "stale": answer.stale,
    }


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
    from bench.cli.review_walk import Reviewer, overruled
    from bench.files import Home
    from bench.store.database import open_database

    if uphold + overrule + (score is not None) != 1:
        raise BenchError("Give one of --uphold, --overrule and --score.")
    if score is not None and not 0 <= score <= 1:
        raise BenchError(f"--score {score:g} is out of range. Give a number from 0 to 1.")
    home = Home.find()
    with open_database(home) as db:
        answers = _named(db, samples)
    scores = [
        score if score is not None else overruled(a) if overrule else a.scorer_score
        for a in answers
    ]
    if not reason.strip() and scores != [answer.scorer_score for answer in answers]:
        raise BenchError("A verdict that changes a score needs its reason. Add --reason TEXT.")

    reviewer = Reviewer.here(home, by, agent=agent)
    given = [(a, reviewer.give(a, new, reason)) for a, new in zip(answers, scores, strict=True)]
    if as_json:
        print_json([{"sample": answer.name, **verdict.model_dump()} for answer, verdict in given])
        return
    for answer, verdict in given:
        change = f"changed from {verdict.scorer_score:g} to"
        what = "upheld at" if verdict.score == verdict.scorer_score else change
        out(f"{answer.name}: {what} {verdict.score:g}, by {verdict.by} ({verdict.reviewer}).")


def _named(db: "Database", names: tuple[str, ...]) -> list["ScoredAnswer"]:
    from functools import cache

    from bench.analysis.answers import scored_answers

    @cache
    def answers_of(run: str) -> dict[str, "ScoredAnswer"]:
        return {a.name.partition(":")[2]: a for a in scored_answers(db, db.run(run).id)}

    found = {}
    for name in names:
        if name.count(":") < 2:
            raise BenchError(f"'{name}' is no sample. Write RUN:CASE:REPEAT, as in last:3:1.")
        run, _, place = name.partition(":")
        answers = answers_of(run)
        if place not in answers:
            hint = suggestion(place, answers) if len(answers) <= 50 else ""
            raise BenchError(
                f"Run {run} has no scored answer '{place}'.{hint} "
                f"`bench review {run} --all --json` lists them."
            )
        found[answers[place].name] = answers[place]
    return list(found.values())


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@json_option
def rescore_command(runs: tuple[str, ...], as_json: bool) -> None:
    """Apply today's scorer to stored answers, with no model call. Verdicts are kept."""
    from bench.analysis.answers import scored_answers
    from bench.files import Home
    from bench.runner.rescore import rescorings
    from bench.store.database import open_database
    from bench.store.reviews import append_reviews

    home = Home.find()
    with open_database(home) as db:
        changes = {run.id: rescorings(db, run) for run in map(db.run, runs)}
        before = {a.name: a.scorer_score for run_id in changes for a in scored_answers(db, run_id)}
    for run_id, records in changes.items():
        if records:
            append_reviews(home, run_id, records)
    with open_database(home, only=changes) as db:
        after = {run_id: scored_answers(db, run_id) for run_id in changes}

    report: list[dict[str, Any]] = [
        {
            "run": run_id,
            "rescored": len(changes[run_id]),
            "scores": [
                {"sample": a.name, "before": before.get(a.name), "after": a.scorer_score}
                for a in answers
                if before.get(a.name) != a.scorer_score
            ],
            "stale_verdicts": [answer.name for answer in answers if answer.stale],
            "unread": sum(answer.unread for answer in answers),
        }
        for run_id, answers in after.items()
    ]
    if as_json:
        print_json(report)
        return
    for entry in report:
        count = entry["rescored"]
        out(f"{entry['run']}: " + (f"{count} rescored." if count else "nothing changed."))
        for change in entry["scores"]:
            out(f"  {change['sample']}: {change['before']} -> {change['after']}")
        for name in entry["stale_verdicts"]:
            out(f"  {name}: its verdict stands, but the deduction that it answered has changed.")
        if entry["stale_verdicts"] or entry["unread"]:
            out(f"  Next: bench review {entry['run']}")
