"""Starts an article: a note that names its runs, and already quotes their leading figures."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from bench.edition import Block, BlockKind, Edition, Finding, PublicText, Quote, Series
from bench.errors import BenchError, Refused
from bench.files import Home, write_whole
from bench.publish.drafts import Drafter
from bench.publish.notes.blocks import block_text, why_impossible
from bench.publish.notes.files import Notes
from bench.publish.notes.front_matter import ChosenRuns, write_front_matter
from bench.publish.notes.quotes import braces, figure_names, name_of
from bench.publish.plan.from_note import plan_from_note
from bench.publish.scrubbing import PageScrubber
from bench.site.addresses import slug

_DECISION = PublicText(en="Decision", tr="Karar")
_MARKDOWN_SIGN = re.compile(r"[\\`*{}<]")


def start_article(
    home: Home,
    drafter: Drafter,
    name: str,
    chosen: ChosenRuns,
    title: str | None,
    languages: Sequence[str],
    today: date,
) -> list[Path]:
    """Write a note in each language, and give their paths. The first holds the runs."""
    scrubber = PageScrubber(drafter.secrets)
    page = slug(scrubber.text(name))
    if page in drafter.plans.taken:
        raise BenchError(f"There is a page or a note called '{page}' already. Choose another name.")

    plan = plan_from_note(drafter.index, Notes(chosen=(chosen,)), None, scrubber)
    problems = [blocker.text for blocker in plan.blockers]
    if problems or not plan.rows:
        raise Refused("\n  ".join(["These runs make no article.", *problems, *plan.hints]))
    for part in (plan, *plan.sections):
        part.page = page
    draft = drafter.composer.compose(plan, scrubber).edition

    title = title or name.replace("-", " ")
    first, *others = languages
    texts = {f"{page}.md": write_front_matter(title, today, (chosen,)) + outline(draft, first)}
    for language in others:
        front_matter = write_front_matter(title, None, ())
        texts[f"{page}.{language}.md"] = front_matter + outline(draft, language)
    for file_name, text in texts.items():
        write_whole(home.make(home.notes) / file_name, text)
    return [home.notes / file_name for file_name in texts]


def outline(draft: Edition, language: str) -> str:
    """The scorecard, then each table's finding, figures and charts, then room for the decision."""
    paragraphs = []
    if draft.scorecard and draft.sections:
        paragraphs.append(braces("scorecard"))
    for table in draft.results:
        if not table.findings:
            continue
        heading = table.suite_title.say(language) if table.suite_title else table.suite
        paragraphs.append(f"## {_escaped(heading)}")
        paragraphs += _blocks(table, ["finding"])
        paragraphs.append(_figure_list(table, language))
        paragraphs += _blocks(table, ["chart", "grid", "tradeoff"])
    paragraphs.append(f"## {_DECISION.say(language)}")
    return "\n" + "\n\n".join(paragraphs) + "\n"


def _blocks(table: Edition, kinds: list[BlockKind]) -> list[str]:
    """Each of the blocks that the table can fill, for the first metric that can."""
    blocks = []
    for kind in kinds:
        able = [metric for metric in table.metrics if not why_impossible(kind, table, metric)]
        if able:
            name = "" if able[0] is table.metrics[0] else able[0].name
            blocks.append(braces(block_text(Block(kind=kind, section=table.section, metric=name))))
    return blocks


def _figure_list(table: Edition, language: str) -> str:
    """A line for each row: its leading figure, and its ratio to the baseline if it has one."""
    known = figure_names(table)
    metric = table.metrics[0]
    label = metric.label.say(language) if metric.label else metric.name
    labels = {series.key: series.label for series in table.series}
    baselines = {ratio.series: labels[ratio.baseline] for ratio in table.ratios}
    lines = [f"{label}:", ""]
    for series in table.series:
        finding = _leading_finding(table, series)
        name = name_of(Quote(series=series.key, metric=finding.metric, case=finding.case))
        if name not in known or finding.metric != metric.name:
            continue
        row = ", ".join(filter(None, [series.group, series.label]))
        line = f"- {_escaped(row)}: {braces(name)}"
        ratio = f"{name}.ratio"
        if ratio in known:
            line += f" ({braces(ratio)} {_escaped(baselines[series.key])})"
        lines.append(line)
    return "\n".join(lines)


def _leading_finding(table: Edition, series: Series) -> Finding:
    """Each model of a comparison has findings of its own."""
    group = {row.key for row in table.series if row.group == series.group}
    return next((f for f in table.findings if f.series in group), table.findings[0])


def _escaped(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", text)
