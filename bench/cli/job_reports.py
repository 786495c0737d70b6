"""The tables about a whole command: what `--dry-run` expects, and how several jobs went."""

from collections import defaultdict

from bench.analysis.figures import Measured
from bench.analysis.naming import engine_name, hardware_name, subject_name
from bench.cli.output import out, print_json, print_table, say
from bench.cli.results import headline_figures, headline_words
from bench.runner.command import command_seconds
from bench.runner.estimates import Estimate, ExpectedRun
from bench.runner.ledger import Ledger, runs_in, variant_words
from bench.runner.run import with_asked_settings
from bench.runner.time_left import duration_words
from bench.store.database import RunInfo

MOST_SUMMARY_ROWS = 18


def print_dry_run(ledger: Ledger, as_json: bool) -> None:
    from bench.publish.plan.lookup import pages_for

    expected = list(ledger.expected.values())
    estimates = [ledger.estimator.estimate(run) for run in expected]
    planned = [(*with_asked_settings(run.planned, run.job), run.job) for run in expected]
    pages = pages_for(ledger.home, planned)
    rows = list(zip(expected, estimates, pages, strict=True))
    if as_json:
        print_json([_expected_as_data(*row) for row in rows])
        return
    _print_used_columns(
        ["suite", "model or target", "options", "requests", "time", "pages"],
        [_expected_as_row(*row) for row in rows],
    )
    out()
    _print_setups(expected)
    out(_total_words(expected, estimates, ledger))
    say("Nothing was loaded or measured, so every card is taken to be used.")


def _expected_as_data(
    run: ExpectedRun, estimate: Estimate | None, pages: list[str]
) -> dict[str, object]:
    return {
        "suite": run.planned.recipe.suite,
        **vars(run.planned.setup),
        "pages": pages,
        "job": run.job.part + 1,
        "set": run.job.settings,
        "requests": run.requests,
        "estimated_s": round(estimate.seconds, 1) if estimate else None,
        "estimated_from": estimate.from_run if estimate else None,
    }


def _expected_as_row(run: ExpectedRun, estimate: Estimate | None, pages: list[str]) -> list[object]:
    return [
        run.planned.recipe.suite,
        subject_name(run.planned.setup),
        variant_words(run.job),
        f"{run.requests:,}",
        duration_words(estimate.seconds) if estimate else "unknown",
        ", ".join(pages) or "none",
    ]


def _print_setups(expected: list[ExpectedRun]) -> None:
    """A line for each model on each engine, however many runs it has."""
    rows = {}
    for run in expected:
        setup = run.planned.setup
        if setup.engine and setup.model:
            cards = ", ".join(gpu.name for gpu in setup.hardware.gpus) or "none"
            rows[run.job.engine, run.model] = [
                subject_name(setup),
                (setup.model.sha256 or "unknown")[:12],
                engine_name(setup.engine),
                hardware_name(setup.hardware),
                f"{cards} ({setup.hardware.origin})",
            ]
    if rows:
        print_table(["model", "weights", "engine", "hardware", "cards"], rows.values())
        out()


def _total_words(
    expected: list[ExpectedRun], estimates: list[Estimate | None], ledger: Ledger
) -> str:
    by_part: dict[int, float] = defaultdict(float)
    for run, estimate in zip(expected, estimates, strict=True):
        if estimate:
            by_part[run.job.part] += estimate.seconds
    words = f"In all: about {sum(run.requests for run in expected):,} requests"
    unknown = estimates.count(None)
    if unknown == len(estimates):
        return f"{words}. Their time is unknown until the rig has run these suites once."
    total = duration_words(command_seconds(ledger, by_part))
    if unknown:
        return f"{words}, and {total} without the {unknown} of unknown time."
    return f"{words} in {total}."


def print_summary(ledger: Ledger, runs: list[RunInfo], measured: dict[str, Measured]) -> None:
    """One line for each run. Where a screen is too short, those that need attention get it."""
    unfinished = [run for run in runs if run.status != "complete"]
    finished = [run for run in runs if run.status == "complete"]
    shown = {run.id for run in (unfinished + finished)[:MOST_SUMMARY_ROWS]}
    rigs = {hardware_name(run.setup.hardware) for run in runs}
    engines = set(map(_engine_words, runs))
    rows: list[list[object]] = []
    for run in runs:
        if run.id not in shown:
            continue
        assert run.job
        rows.append(
            [
                run.id,
                run.suite,
                subject_name(run.setup),
                hardware_name(run.setup.hardware) if len(rigs) > 1 else "",
                _engine_words(run) if len(engines) > 1 else "",
                variant_words(run.job),
                _result_words(run, measured[run.id]),
            ]
        )
    out()
    _print_used_columns(
        ["run", "suite", "model or target", "hardware", "engine", "options", "result"], rows
    )
    more = " `bench list` shows them all." if len(runs) > len(shown) else ""
    out(f"{len(finished)} of {runs_in(ledger.jobs)} runs are complete.{more}")


def _engine_words(run: RunInfo) -> str:
    return engine_name(run.setup.engine) if run.setup.engine else ""


def _result_words(run: RunInfo, measured: Measured) -> str:
    if run.status != "complete":
        return run.status
    headlines = headline_figures(run, measured)
    if headlines:
        metric = next(each for each in run.recipe.metrics if each.name == headlines[0].metric)
        return headline_words(headlines[0], metric, "" if metric.unit == "share" else metric.unit)
    if any(gap.status == "out_of_memory" for gap in measured.gaps):
        return "does not fit"
    return run.status


def _print_used_columns(headings: list[str], rows: list[list[object]]) -> None:
    used = [n for n in range(len(headings)) if any(row[n] for row in rows)]
    print_table([headings[n] for n in used], ([row[n] for n in used] for row in rows))
