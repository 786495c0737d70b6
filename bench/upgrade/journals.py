"""Lines of journals and review files in format 1."""

from datetime import datetime
from typing import Any

from bench.catalog import labels
from bench.catalog.metrics import HIT_AT_K
from bench.records import JOURNAL_FORMAT, REVIEW_FORMAT, Case, Metric, Recipe, Text, sequence_at
from bench.upgrade.descriptions import coded_deduction, described_metric


def upgrade_line(line: dict[str, Any]) -> dict[str, Any]:
    """Convert one line. A resumed journal also holds lines of today, which pass unchanged."""
    if line.get("record") == "header":
        line["format"] = JOURNAL_FORMAT
        line["recipe"] = _described_recipe(Recipe.model_validate(line.get("recipe")))
    elif "format" in line:
        line["format"] = REVIEW_FORMAT
        line["sequence"] = sequence_at(datetime.fromisoformat(line.get("at", "")))
    for field in ("deductions", "scorer_deductions"):
        if isinstance(line.get(field), list):
            line[field] = [_deduction(reason) for reason in line[field]]
    return line


def _deduction(stored: object) -> object:
    return coded_deduction(stored) if isinstance(stored, str) else stored


def _described_recipe(recipe: Recipe) -> Recipe:
    metrics = [described_metric(metric, recipe.suite) for metric in recipe.metrics]
    described: dict[str, object] = {
        "title": labels.TITLES.get(recipe.suite),
        "metrics": metrics,
    }
    if recipe.scorer == "speed":
        described["kind"] = "timed"
        described["axes"] = [labels.PROMPT_LENGTH]
        described["cases"] = [labels.speed_case(case.id, case.question) for case in recipe.cases]
    elif recipe.scorer == "thinkbench" and not recipe.confidential:
        described["cases"] = [_thinkbench_case(case) for case in recipe.cases]
    elif recipe.scorer == "cve":
        described["groups"] = labels.CVE_GROUPS
    elif recipe.scorer == "testset":
        described["kind"] = "own_set"
        described["metrics"] = [_with_k(metric, recipe) for metric in metrics]
    if recipe.scorer in ("hardbench", "testset"):
        described["cases"] = [_with_answer(case) for case in recipe.cases]
    return recipe.model_copy(update=described)


def _with_answer(case: Case) -> Case:
    if case.expected.get("answer") is None:
        return case
    return case.model_copy(update={"answer": str(case.expected["answer"])})


def _with_k(metric: Metric, recipe: Recipe) -> Metric:
    """Label hit_at_k with the k that the run used."""
    if metric.name != HIT_AT_K.name or not recipe.cases or "k" not in recipe.cases[0].expected:
        return metric
    return metric.model_copy(update={"label": Text(en=f"Hit@{recipe.cases[0].expected['k']}")})


def _thinkbench_case(case: Case) -> Case:
    return case.model_copy(update={"label": labels.THINKBENCH_QUESTIONS.get(case.id)})
