"""What an approval would make public: as lines for the owner to read, and as data for --json."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff

from bench.edition import QUOTE, Answer, Change, Edition, Note, Series, Value
from bench.privacy.scrub import Replacement
from bench.publish.approval import Proposal
from bench.publish.corrections import full_label
from bench.publish.drafts import DIGEST_LENGTH, Draft
from bench.publish.own_files import OwnFile
from bench.publish.plan.page import all_series
from bench.publish.quotes import quoted_values
from bench.site.numbers import Numbers

# Long lists of figures are cut; words never are, since they are what must be read.
MAX_FIGURES_LISTED = 24
_SHOWN_WHOLE = (".md", ".markdown", ".txt", ".html")

_numbers = Numbers("en")


def report_lines(proposal: Proposal) -> Iterator[str]:
    for draft in proposal.drafts:
        published = proposal.shelf.stored.get(draft.page)
        state = {"draft": "new page", "withdrawn": "back after its withdrawal"}
        why = "; it shows the same figures" if draft.page in proposal.linked else ""
        yield f"{draft.page}: {state.get(draft.state, 'new edition')}{why} (digest {draft.digest})"
        yield from _indented(_page(draft, published))
        if draft.page in proposal.corrected and proposal.reason:
            yield from _indented([f"Logged as a correction: {proposal.reason}"])
        yield ""
    for file in proposal.files:
        age = "changed" if file.name in proposal.shelf.index.files else "new"
        yield f"{file.name}: {age} file (digest {file.sha256[:DIGEST_LENGTH]})"
        yield from _indented(_file(file))
        yield ""
    if proposal.replaced:
        yield from replacements(proposal.replaced)
        yield ""


def replacements(replaced: list[Replacement]) -> Iterator[str]:
    if replaced:
        yield "Replaced, to keep it private:"
    for _, original, placeholder in replaced:
        first, *more = original.strip().splitlines() or [""]
        yield f"  {first[:160]}{' …' if more or first[160:] else ''} -> {placeholder}"


def _indented(lines: Iterable[str]) -> Iterator[str]:
    return (f"  {part}".rstrip() for line in lines for part in line.split("\n"))


def _section(heading: str, lines: list[str]) -> list[str]:
    return [heading, *_indented(lines)] if lines else []


def _page(draft: Draft, published: Edition | None) -> Iterator[str]:
    edition = draft.edition
    before = Edition(page=edition.page, kind=edition.kind, suite=edition.suite)
    if published and not published.withdrawal:
        before = published
    varied = f", varying {edition.varies}" if edition.kind == "comparison" else ""
    size = f"{len(edition.series)} row(s), {len(edition.figures)} figure(s)"
    yield f"{edition.suite} {edition.kind}{varied}: {size}"
    if edition.unverified:
        yield f"It will say: not verified ({', '.join(edition.unverified)})"
    if edition.unreviewed:
        yield f"It will say: {edition.unreviewed} penalised answer(s) unread"
    yield from _rows(edition, before)
    yield from _section("Published figures that change:", _cut(list(map(_change, draft.changes))))
    if edition.confidential:
        known = {None, *(case.question for case in before.cases)}
        questions = [f"{c.id}. {c.question}" for c in edition.cases if c.question not in known]
        yield from _section("Questions of this confidential set that become public:", questions)
    seen = {repr(answer) for answer in before.answers}
    answers = [a for a in edition.answers if a.reviewer and repr(a) not in seen]
    yield from _section("Reviewed answers:", [line for a in answers for line in _answer(a)])
    judged = [j for j in edition.judgements if j not in before.judgements]
    reasons = [f"{j.series}, question {j.case}: {j.reason}" for j in judged]
    yield from _section("The judge's reasons:", reasons)
    yield from _notes(edition, before)
    yield from replacements(draft.replaced)
    yield from draft.hints


def _rows(edition: Edition, before: Edition) -> Iterator[str]:
    was = {series.key: series for series in before.series}
    known = {series.setup_id for series in all_series(before)}
    for series in edition.series:
        old = was.pop(series.key, None)
        if old is None:
            yield f"+ {full_label(series)}"
        elif old.setup_id != series.setup_id:
            changed = [e.changed for e in edition.history if e.series.setup_id == old.setup_id]
            line = f"~ {full_label(series)}: another setup"
            if changed:
                line += f"; the earlier figures move to the history ({', '.join(changed[0])})"
            yield line
        elif old != series:
            yield f"~ {full_label(series)}"
        else:
            continue
        same = old and (old.setup, old.command) == (series.setup, series.command)
        yield from _indented([*(() if same else _setup(series)), *_figures(edition, series)])
    for series in was.values():
        yield f"- {full_label(series)}"
    for earlier in edition.history:
        if earlier.series.setup_id not in known:
            yield f"+ {full_label(earlier.series)}, in the history until {earlier.replaced_on}"
            yield from _indented(_setup(earlier.series))


def _setup(series: Series) -> Iterator[str]:
    setup, hardware = series.setup, series.setup.hardware
    parts = [hardware.name and f"{hardware.name} ({hardware.origin})", hardware.cpu, hardware.os]
    parts += [setup.engine and f"{setup.engine} {setup.engine_version or '(version unknown)'}"]
    yield ", ".join(filter(None, [str(series.measured_on), *parts, setup.judge]))
    if model := setup.model:
        # Ollama names a file by its hash, which follows anyway.
        files = [file.name for file in model.files if file.name != f"sha256-{model.sha256}"]
        yield ", ".join(filter(None, [*files, f"sha256 {model.sha256 or 'unknown'}", model.source]))
    pairs = [f"{key}={value}" for key, value in (setup.settings | setup.labels).items() if value]
    if pairs:
        yield " ".join(pairs)
    if series.command:
        yield series.command


def _figures(edition: Edition, series: Series) -> list[str]:
    """A line for each metric: over the whole run, else by case."""
    lines = []
    figures = [figure for figure in edition.figures if figure.series == series.key]
    for metric in edition.metrics:
        own = [figure for figure in figures if figure.metric == metric.name]
        shown = [figure for figure in own if figure.case is None] or own
        values = [
            f"{_numbers.quantity(f, metric)}{f' at {f.case}' if f.case else ''}" for f in shown
        ]
        if values:
            lines.append(f"{metric.name}: {', '.join(_cut(values))}")
    return lines


def _change(change: Change) -> str:
    old, new, metric = change.old, change.new, change.metric
    if new is None:
        values = [_numbers.quantity(old, metric), "removed"]
    elif new.value == old.value:
        values = [f"{v.value:g} ({_bounds(v)}n={v.n})" for v in (old, new)]
    else:
        more = _numbers.places_to_differ(old, new, metric)
        values = [_numbers.quantity(v, metric, more) for v in (old, new)]
    at = f" at {change.case}" if change.case else ""
    return f"{change.label}, {metric.name}{at}: {values[0]} -> {values[1]}"


def _bounds(value: Value) -> str:
    return "" if value.low is None else f"{value.low:g} to {value.high:g}, "


def _cut(lines: list[str]) -> list[str]:
    more = len(lines) - MAX_FIGURES_LISTED
    return lines if more <= 1 else [*lines[:MAX_FIGURES_LISTED], f"and {more} more (see --json)"]


def _answer(answer: Answer) -> Iterator[str]:
    upheld = answer.score == answer.scorer_score
    outcome = (
        f"{answer.score:g} upheld" if upheld else f"{answer.scorer_score:g} -> {answer.score:g}"
    )
    which = f"{answer.series}, question {answer.case}, repeat {answer.repeat}"
    yield f"{which}: {outcome} by {answer.reviewed_by}"
    quote = answer.quote and "> " + answer.quote.replace("\n", "\n> ")
    yield from _indented(filter(None, [*answer.deductions, answer.reason, quote]))


def _notes(edition: Edition, before: Edition) -> Iterator[str]:
    old = {note.language: _prose(note, before) for note in before.notes}
    new = {note.language: _prose(note, edition) for note in edition.notes}
    for language in old | new:
        if old.get(language) != new.get(language):
            yield f"Notes{f' ({language})' if language else ''}:"
            diff = unified_diff(old.get(language, []), new.get(language, []), lineterm="", n=1)
            yield from _indented([line for line in list(diff)[2:] if not line.startswith("@@")])


def _prose(note: Note, edition: Edition) -> list[str]:
    values = quoted_values(edition, note.quotes)
    text = QUOTE.sub(lambda found: values[int(found[1])], note.markdown)
    return [*([f"Title: {note.title}"] if note.title else []), *text.splitlines()]


def _file(file: OwnFile) -> Iterator[str]:
    if file.path.suffix.lower() in _SHOWN_WHOLE:
        yield file.path.read_text(encoding="utf-8-sig", errors="replace").strip()
    else:
        yield f"{file.path.stat().st_size:,} bytes"


def report_data(proposal: Proposal) -> dict[str, object]:
    return {
        "pages": [
            {
                "page": draft.page,
                "state": draft.state,
                "digest": draft.digest,
                "linked": draft.page in proposal.linked,
                "corrected": draft.page in proposal.corrected,
                "changes": draft.changes,
                "replaced": [replacement._asdict() for replacement in draft.replaced],
                "edition": draft.edition,
            }
            for draft in proposal.drafts
        ],
        "files": [file.name for file in proposal.files],
        "file_digests": {file.name: file.sha256[:DIGEST_LENGTH] for file in proposal.files},
        "by": proposal.by,
        "reason": proposal.reason,
        "replaced": [replacement._asdict() for replacement in proposal.replaced],
        "blockers": [{"page": page, **blocker._asdict()} for page, blocker in proposal.blockers],
        "notices": proposal.notices,
    }
