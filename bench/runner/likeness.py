"""Refusing a run whose setup is not that of the run which it continues or repeats."""

from bench.analysis.guard import FOLLOWS, Described, Mismatch, Planned, changes, facets, freed
from bench.engines import setting_name
from bench.errors import Refused
from bench.records import Header, Job

# What `--like` must find unchanged before it spends any time on the rig.
_LIKE = ("suite_sha256", "model_sha256", "engine", "engine_version")
_SAME_MODEL = ("engine", "engine_version", "model_sha256")


def refuse_changed_resume(earlier: Header, planned: Planned) -> None:
    differences = changes(earlier, planned)
    # A comparison takes `--sampling recommended` as one policy, but a run has one set of values.
    before, after = earlier.setup.sampling, planned.setup.sampling
    if not differences and before != after:
        differences = [Mismatch("sampling", str(before), str(after))]
    _refuse_changed(earlier, differences)


def refuse_changed_sibling(sibling: Header, planned: Planned, model: str | None) -> None:
    """Two runs of one job must agree on the engine, and for one model on its weights too."""
    ours, theirs = planned.setup.engine, sibling.setup.engine
    shared: tuple[str, ...] = ()
    if sibling.job_model == model:
        shared = _SAME_MODEL
    # One job may name both a model of Ollama's and a file that we serve ourselves.
    elif ours and theirs and ours.name == theirs.name:
        shared = ("engine_version",)
    differences = [change for change in changes(sibling, planned) if change.name in shared]
    # The cards in the machine, since a suite with a longer context may rightly use more of them.
    cards_then, cards_now = _cards(sibling), _cards(planned)
    if sibling.job_model == model and cards_then != cards_now:
        differences.append(Mismatch("gpu", cards_then, cards_now))
    _refuse_changed(sibling, differences)


def _cards(run: Described) -> str:
    return " + ".join(sorted(gpu.name for gpu in run.setup.hardware.gpus)) or "none"


def _refuse_changed(earlier: Header, differences: list[Mismatch]) -> None:
    if differences:
        raise Refused(
            f"The setup has changed since run {earlier.id}: "
            f"{'; '.join(map(str, differences))}. Put it back, or start a new run."
        )


def refuse_unlike(like: Header, planned: Planned, job: Job) -> None:
    differences = [change for change in unlike(like, planned, job) if change.name in _LIKE]
    if differences:
        advice = "" if job.varies else " To allow one change, name it with --varies."
        raise Refused(
            f"This would not be like run {like.id}: {'; '.join(map(str, differences))}. "
            f"Nothing was measured.{advice}"
        )


def unlike(like: Described, planned: Described, job: Job) -> list[Mismatch]:
    """The differences that `--varies` does not allow. Without it, the card is what varies."""
    if job.varies is None:
        allowed = FOLLOWS["gpu"]
    else:
        # Before a load, a setting shows only in the job.
        asked = [f"setting.{setting_name(key)}" for key in job.settings]
        allowed = freed(job.varies, {*facets(like), *facets(planned), *asked})
    return [change for change in changes(like, planned) if change.name not in allowed]
