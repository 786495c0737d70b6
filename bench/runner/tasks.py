"""Getting a job's suites ready, once for all its models and before any of them is loaded."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bench.analysis.guard import Planned
from bench.catalog.metrics import POWER_METRICS
from bench.config import Config, ToolServerConfig
from bench.errors import BenchError, Refused, suggestion
from bench.judge import JUDGE_METRICS
from bench.records import Job, Metric, Recipe, Sampling
from bench.runner.thinking import think_of
from bench.subjects.base import Subject
from bench.subjects.model import ModelSubject
from bench.suites import open_suite
from bench.suites.base import Suite, SuiteContext
from bench.suites.questions import TOOL_METRICS

if TYPE_CHECKING:
    from bench.subjects.tools import Toolbox

TOOL_RESULT_TOKENS = 24_000


@dataclass(frozen=True)
class Task:
    """One suite of a job, with the tools and the judge that the job adds to it."""

    context: SuiteContext
    suite: Suite
    recipe: Recipe  # The suite's own, with the metrics that the job adds.
    toolbox: "Toolbox | None" = None
    judge: str | None = None

    @property
    def asks_questions(self) -> bool:
        return self.recipe.kind != "timed"

    def with_tools(self, subject: Subject) -> Subject:
        if self.toolbox is None:
            return subject
        from bench.subjects.tool_loop import ToolLoop

        return ToolLoop(subject, self.toolbox)

    def sampling(self, model: str | None) -> Sampling:
        job, sampling = self.context.job, self.suite.sampling
        if job.think is not None:
            sampling = sampling.model_copy(update={"think": think_of(job)})
        if model is None or job.sampling == "suite":
            return sampling
        table = self.context.config.models.get(model)
        if table is None or table.sampling is None:
            raise BenchError(
                f"--sampling recommended needs this model's values in bench.toml:\n"
                f'  [models."{model}"]\n  sampling = {{ temperature = 0.6, top_p = 0.95 }}'
            )
        return table.sampling.over(sampling)

    def describe(self, subject: Subject, model: str | None) -> Planned:
        """The setup and recipe of this task's run on a subject."""
        job = self.context.job
        setup = self.with_tools(subject).describe()
        setup = setup.model_copy(update={"labels": job.labels, "judge": self.judge})
        if isinstance(subject, ModelSubject):
            sampling = self.sampling(model)
            ignored = subject.engine.ignores(sampling)
            if job.think is not None and "think" in ignored:
                raise BenchError(
                    f"--think {job.think} cannot be applied to {model} on this engine. "
                    "Choose another value, or leave it out."
                )
            applied = {
                "sampling": sampling,
                "sampling_policy": job.sampling,
                "not_applied": ignored,
            }
            setup = self.suite.amend_setup(setup.model_copy(update=applied), subject.engine)
        return Planned(setup, self.recipe)

    def judged_by(self, judge: str) -> "Task":
        if not all(case.question for case in self.recipe.cases):
            raise BenchError(
                f"{self.recipe.suite} has no answers to judge. Run it without --judge."
            )
        recipe = _with_metrics(self.recipe, JUDGE_METRICS)
        return replace(self, judge=judge, recipe=recipe)


def _with_metrics(recipe: Recipe, metrics: list[Metric]) -> Recipe:
    known = {metric.name for metric in recipe.metrics}
    added = [metric for metric in metrics if metric.name not in known]
    return recipe.model_copy(update={"metrics": recipe.metrics + added})


def prepare(context: SuiteContext, stack: ExitStack) -> Task:
    """Open a suite and its tool servers. They stay open as long as `stack` does."""
    job = context.job
    suite = stack.enter_context(open_suite(context))
    if context.resumed and context.resumed.sha256 != suite.recipe.sha256:
        raise Refused(
            f"The questions or expected answers of {context.name} have changed since that run. "
            "Put them back, or start a new run."
        )
    if suite.needs_engine and not job.models:
        raise BenchError(f"The {context.name} suite reads an engine's counters. Give it --model.")
    task = Task(context, suite, suite.recipe)
    if suite.sustained({}, suite.sampling):
        task = replace(task, recipe=_with_metrics(task.recipe, POWER_METRICS))
    for model in job.models:
        task.sampling(model)  # Refuses now what would be refused at that model's turn.

    servers = _tool_servers(job, context.config) or suite.tool_servers
    if not servers or not job.models or suite.needs_engine:
        return task
    from bench.subjects.tools import open_tools

    if not suite.tool_servers:
        suite.context_tokens += TOOL_RESULT_TOKENS
    toolbox = stack.enter_context(open_tools(servers, context.home))
    return replace(task, toolbox=toolbox, recipe=_with_metrics(task.recipe, TOOL_METRICS))


def _tool_servers(job: Job, config: Config) -> dict[str, ToolServerConfig]:
    for name in job.tools:
        if name not in config.tools:
            raise BenchError(f"bench.toml has no [tools.{name}].{suggestion(name, config.tools)}")
    return {name: config.tools[name] for name in job.tools}
