"""Today's scorer on stored answers. It asks nothing of a model and rewrites nothing."""

from bench.errors import BenchError
from bench.records import COUNTED, Rescoring
from bench.store.database import Database, RunInfo
from bench.store.reviewed import Judgements
from bench.suites import folder
from bench.suites.questions import Scorer


def rescorings(db: Database, run: RunInfo) -> list[Rescoring]:
    """A record for each answer that the scorer now sees otherwise."""
    score = _scorer(run)
    cases = {case.id: case for case in db.cases(run.id)}
    judgements = Judgements.of(db.reviews(run.id))
    changed = []
    for sample in db.samples(run.id):
        if sample.phase == "measure" and sample.status in COUNTED:
            values, deductions = judgements.scored(sample)
            today = score(cases[sample.case], sample)
            if values | today.values != values or today.deductions != deductions:
                changed.append(
                    Rescoring(
                        case=sample.case,
                        repeat=sample.repeat,
                        values=today.values,
                        deductions=today.deductions,
                    )
                )
    return changed


def _scorer(run: RunInfo) -> Scorer:
    if not any(metric.name in ("score", "hit_at_k") for metric in run.recipe.metrics):
        raise BenchError(f"Run {run.id} ({run.suite}) is not scored, so it cannot be rescored.")
    try:
        score: Scorer = folder(run.recipe.scorer).score
    except (ImportError, AttributeError) as error:
        raise BenchError(
            f"Run {run.id} was scored by '{run.recipe.scorer}', which this version of bench lacks."
        ) from error
    return score
