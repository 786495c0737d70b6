"""Tables and charts that a note places in its text, as in `{{ chart speed }}`."""

from typing import cast, get_args

from bench.edition import Block, BlockKind, Edition, PublicMetric
from bench.errors import BenchError, suggestion


def is_block(typed: str) -> bool:
    """Whether the text between a note's braces asks for a block, and not for a figure."""
    words = typed.lower().split()
    return bool(words) and words[0] in get_args(BlockKind)


def find_block(page: Edition, typed: str) -> Block:
    """Read `KIND`, `KIND SECTION`, `KIND METRIC` or `KIND SECTION.METRIC`."""
    word, *names = typed.lower().split()
    kind = cast("BlockKind", word)
    if kind == "scorecard":
        if names:
            raise BenchError("write {{ scorecard }} with nothing after it.")
        if page.scorecard is None:
            raise BenchError("a scorecard takes an article that compares two or more models.")
        return Block(kind=kind)

    table, metric_name = _find_table(page, kind, "".join(names))
    metrics = {metric.name: metric for metric in table.metrics}
    if metric_name and metric_name not in metrics:
        raise BenchError(f"there is no metric '{metric_name}'.{suggestion(metric_name, metrics)}")
    if not metrics:
        raise BenchError(f"there are no figures for a {kind}.")
    metric = metrics[metric_name] if metric_name else table.metrics[0]
    if reason := why_impossible(kind, table, metric):
        raise BenchError(reason)
    return Block(kind=kind, section=table.section, metric=metric_name)


def block_text(block: Block) -> str:
    """What to write between the braces for this block."""
    where = ".".join(name for name in (block.section, block.metric) if name)
    return f"{block.kind} {where}".strip()


def _find_table(page: Edition, kind: str, typed: str) -> tuple[Edition, str]:
    """The test or comparison that is meant, and the metric's name if one is given."""
    section, _, metric = typed.partition(".")
    if not page.sections:
        return page, metric if section == page.suite else typed
    sections = {part.section: part for part in page.sections}
    if section not in sections:
        known = ", ".join(sections)
        raise BenchError(
            f"say which {kind}, as in {{{{ {kind} SECTION }}}}. The sections: {known}."
        )
    return sections[section], metric


def why_impossible(kind: BlockKind, table: Edition, metric: PublicMetric) -> str | None:
    """Why this block cannot be made from a table's metric, if it cannot."""
    measured = {figure.metric for figure in table.figures}
    if kind == "finding" and all(finding.metric != metric.name for finding in table.findings):
        return f"{metric.name} has no finding."
    if kind == "ratios" and not table.ratios:
        return "there are no ratios, which take two rows that are compared."
    if kind == "grid" and len(table.swept) != 2:
        return "a grid takes two settings that vary, as in `varies: batch, threads`."
    if kind == "tradeoff" and measured.isdisjoint(metric.against):
        if metric.against:
            return f"{metric.name} is charted against {metric.against[0]}, which was not measured."
        return f"{metric.name} is charted against no other metric."
    return None
