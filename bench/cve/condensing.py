"""A source's records in a few lines each, for a model with a small context."""

import re
from textwrap import shorten

from bench.cve.nvd_record import AffectedRange, Cve
from bench.cve.osv import Flaw
from bench.errors import first_few

MAX_PRODUCTS = 5
MAX_RANGES = 10


def short(text: str | None, width: int) -> str:
    """The text on one line, cut at a word."""
    start = (text or "")[: width * 2]  # `shorten` would go through all of a long text.
    return shorten(start, width, placeholder=" …", break_on_hyphens=False)


def cve_lines(cve: Cve, wanted_product: str) -> list[str]:
    scores = []
    for score in cve.scores:
        rank = "primary" if score.primary else "secondary"
        scores.append(f"{score.value:.1f} {score.severity or ''} (v{score.version}, {rank})")
    return [
        f"{cve.id}: published {cve.published[:10]}, status {cve.vuln_status}",
        f"CVSS: {'; '.join(scores) or 'not scored yet'}",
        f"Description: {short(cve.description, 1500)}",
        *_affected_lines(cve, wanted_product),
    ]


def flaw_line(flaw: Flaw) -> str:
    severity = "unrated"
    for advisory in flaw.advisories:
        label = advisory.database_specific.get("severity")
        if isinstance(label, str):
            severity = short(label, 20).replace("MODERATE", "MEDIUM")  # As NVD calls it.
            break
    texts = [advisory.summary for advisory in flaw.advisories]
    texts += [advisory.details for advisory in flaw.advisories]
    summary = short(next((text for text in texts if text), ""), 110)
    fixed = f"fixed in {first_few(flaw.fixes[::-1], 8)}" if flaw.fixes else "no fix is named"
    return f"{first_few(flaw.ids, 3)} [{severity}] {summary}; {fixed}"


def _affected_lines(cve: Cve, wanted_product: str) -> list[str]:
    spans_by_product: dict[str, list[str]] = {}
    for affected in cve.ranges:
        spans = spans_by_product.setdefault(affected.product, [])
        if _span(affected) not in spans:
            spans.append(_span(affected))
    if not spans_by_product:
        return ["Affected versions: NVD lists none."]

    shown = _most_relevant(list(spans_by_product), wanted_product, cve.description)[:MAX_PRODUCTS]
    lines = ["Affected versions:"]
    for product in shown:
        lines.append(f"- {product}: {first_few(spans_by_product[product], MAX_RANGES)}")
    others = len(spans_by_product) - len(shown)
    if others:
        lines.append(f"{others} more products; name one in `product` to see it.")
    return lines


def _most_relevant(products: list[str], wanted: str, description: str) -> list[str]:
    """The product that a record is about may come after dozens of others that embed it."""
    asked = _words(wanted)
    described = _words(description)
    chosen = [name for name in products if asked and asked <= _words(name)]
    if not chosen:
        chosen = [name for name in products if _words(name.partition(":")[2]) <= described]
    # Those whose vendor is in the description too come first.
    return sorted(chosen or products, key=lambda name: _words(name) <= described, reverse=True)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text.lower()))


def _span(affected: AffectedRange) -> str:
    parts = []
    if affected.start_including:
        parts.append(f"from {affected.start_including}")
    if affected.start_excluding:
        parts.append(f"after {affected.start_excluding}")
    if affected.end_including:
        parts.append(f"up to and including {affected.end_including}")
    if affected.end_excluding:
        parts.append(f"before {affected.end_excluding} (fixed in {affected.end_excluding})")
    return " ".join(parts) or affected.version or "all"
