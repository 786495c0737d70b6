"""Looking at pages as their owner does, and at the editions as the build does."""

from bench.catalog.deductions import deduction
from bench.publish.published import read_published
from bench.records import Exclusion, Verdict
from bench.store.reviews import append_reviews

PAGE = "speed-rtx-3090"
DECODE = "decode_tokens_per_s"


def pages(bench):
    return {page["page"]: page for page in bench("pages", "--json").data["pages"]}


def states(bench):
    return {name: page["state"] for name, page in pages(bench).items()}


def approve(bench, *arguments, status=0):
    named = arguments and not str(arguments[0]).startswith("--")
    return bench("approve", *(() if named else ("--all",)), *arguments, "--yes", status=status)


def published(home, page=PAGE):
    return {edition.page: edition for edition in read_published(home).shown}[page]


def values(edition, metric=DECODE, case="1000"):
    """By series."""
    return {f.series: f.value for f in edition.figures if (f.metric, f.case) == (metric, case)}


def public_text(home):
    """The names and contents of all that goes into git."""
    files = sorted(path for path in home.published.rglob("*") if path.is_file())
    return "\n".join(f"{path.name}\n{path.read_text('utf-8', 'replace')}" for path in files)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())


def note(home, name, body="", **front):
    lines = [f"{key}: {value}" for key, value in front.items()]
    write(home.notes / f"{name}.md", "\n".join(["---", *lines, "---", body]) if front else body)


def exclude(home, run):
    append_reviews(home, run, [Exclusion(reason="A bad run.")])


def verdict(home, run, case, score, reason="", repeat=1):
    judged = {
        "scorer_score": 0,
        "scorer_deductions": [deduction("other", text="The answer is wrong.")],
    }
    given = Verdict(
        case=case, repeat=repeat, score=score, reason=reason, reviewer="person", **judged
    )
    append_reviews(home, run, [given])
