"""What a page says about its suite, metrics and cases. All of it comes from the runs' recipes."""

from collections import Counter
from collections.abc import Collection, Sequence

from bench import edition
from bench.analysis.figures import is_group, place_of
from bench.catalog import explanations, labels
from bench.catalog.metrics import POWER_METRICS
from bench.publish.compose.commands import job_of
from bench.records import Axis, Case, Metric, Recipe, Text
from bench.store.database import RunInfo

# A generated question that is longer stays off the page. Its seed makes it again.
_LONGEST_GENERATED_QUESTION = 4000


def public_text(text: Text | None) -> edition.PublicText | None:
    return edition.PublicText(en=text.en, tr=text.tr) if text else None


def public_suite(run: RunInfo, show_text: bool) -> str:
    """An owner's set is named after a private file, so it needs `show_text` to be named."""
    if run.recipe.kind == "own_set" and not show_text:
        return labels.OWN_SET
    return run.suite


def suite_title(run: RunInfo, show_text: bool) -> edition.PublicText | None:
    if run.recipe.kind == "own_set" and not show_text:
        return public_text(labels.OWN_SET_TITLE)
    return public_text(run.recipe.title)


def suite_about(run: RunInfo) -> edition.PublicText | None:
    known = explanations.of_suite(run.recipe.scorer, run.setup.imported_from)
    return public_text(run.recipe.about or known)


def declared_metrics(runs: Sequence[RunInfo], measured: Collection[str]) -> dict[str, Metric]:
    """The measured metrics by name, each as the first of the runs to declare it describes it."""
    metrics: dict[str, Metric] = {}
    for metric in [*(metric for run in runs for metric in run.recipe.metrics), *POWER_METRICS]:
        if metric.name in measured:
            metrics.setdefault(metric.name, metric)
    return metrics


def public_metric(metric: Metric) -> edition.PublicMetric:
    return edition.PublicMetric(
        **metric.model_dump(include=edition.field_names(edition.PublicMetric))
    )


def cut_off_rank(metrics: Sequence[Metric], run: RunInfo) -> int | None:
    """The job's k, if some metric counts only the first k of something, as "Hit@5" does."""
    if any(metric.label and "@" in metric.label.en for metric in metrics):
        return job_of(run).k
    return None


def public_axes(runs: Sequence[RunInfo]) -> list[edition.PublicAxis]:
    axes: dict[str, Axis] = {}
    for run in runs:
        for axis in run.recipe.axes:
            axes.setdefault(axis.name, axis)
    return [edition.PublicAxis(**axis.model_dump()) for axis in axes.values()]


def public_groups(recipe: Recipe, hide_text: bool) -> dict[str, edition.PublicText]:
    if hide_text:
        return {}
    return {
        name: edition.PublicText(en=text.en, tr=text.tr) for name, text in recipe.groups.items()
    }


class PublicCases:
    """A page's cases, and the public id of each private one.

    In a confidential set, questions go by their numbers, and their text may be hidden.
    """

    def __init__(
        self,
        asked: Sequence[Case],
        met: Sequence[str],
        *,
        numbered: bool,
        hide_text: bool,
        generated: bool,
    ) -> None:
        """`asked` are the recipes' cases, oldest run first. `met` have a figure or a gap."""
        self.ids: dict[str | None, str | None] = {None: None}  # None stands for the whole run.
        self.cases: list[edition.PublicCase] = []
        self._hide_text, self._generated = hide_text, generated

        known = {case.id: case for case in asked}
        # Where several questions share a place, the axis carries their pooled figures instead.
        places = Counter((case.axis, case.place) for case in known.values() if case.axis)
        pooled_axes = {axis for (axis, _), cases in places.items() if cases > 1}
        for name in met:
            place = place_of(name)
            if place:
                if place[0] in pooled_axes:
                    self.ids[name] = name
                    self.cases.append(edition.PublicCase(id=name, axis=place[0], place=place[1]))
            elif is_group(name):
                if not hide_text:
                    self.ids[name] = name
            elif name not in known:
                known[name] = labels.unlisted_case(name)

        met_names = set(met)
        for number, case in enumerate(known.values(), start=1):
            if case.id in met_names:
                public_id = str(number) if numbered else case.id
                self.ids[case.id] = public_id
                self.cases.append(self._public(case, public_id, case.axis not in pooled_axes))
        self.cases.sort(key=lambda case: (case.place is None, case.place or 0))

    def _public(self, case: Case, public_id: str, on_its_axis: bool) -> edition.PublicCase:
        if self._hide_text:
            return edition.PublicCase(id=public_id)
        too_long = self._generated and len(case.question or "") > _LONGEST_GENERATED_QUESTION
        return edition.PublicCase(
            id=public_id,
            tokens=labels.prompt_tokens(case),
            question=None if too_long else case.question,
            group=case.group,
            label=public_text(case.label),
            axis=case.axis if on_its_axis else None,
            place=case.place if on_its_axis else None,
            translations={} if too_long else case.translations,
            answer=case.answer,
        )
