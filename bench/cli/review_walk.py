"""Showing a scored answer, and taking a reviewer's verdict on it with one key."""

import json
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import click

from bench.analysis.answers import ScoredAnswer
from bench.analysis.naming import subject_name
from bench.cli.output import at_terminal, plain, say
from bench.files import Home
from bench.records import Verdict
from bench.store.database import RunInfo
from bench.store.reviews import append_reviews

KEYS = {
    "u": "uphold",
    "n": "uphold with a note",
    "o": "overrule",
    "s": "set a score",
    "f": "full text",
    "k": "skip",
    "b": "back",
    "q": "quit",
}
_MARGIN = 10
_COLOURS = {"Expected": "green", "Why": "red", "Changed": "yellow"}
_HELPERS = ("k", "rubric")  # Part of what is expected, but not of the answer.


@dataclass(frozen=True)
class Reviewer:
    home: Home
    name: str
    kind: Literal["person", "agent"]

    @classmethod
    def here(cls, home: Home, by: str | None, *, agent: bool) -> "Reviewer":
        """Only someone at a terminal is taken for a person."""
        name = (by or "").strip()
        if agent or not at_terminal():
            return cls(home, name or "agent", "agent")
        return cls(home, name or "owner", "person")

    def give(self, answer: ScoredAnswer, score: float, reason: str) -> Verdict:
        verdict = Verdict(
            case=answer.sample.case,
            repeat=answer.sample.repeat,
            score=score,
            scorer_score=answer.scorer_score,
            scorer_deductions=answer.deductions,
            reason=plain(reason.strip()),
            by=plain(self.name),
            reviewer=self.kind,
        )
        append_reviews(self.home, answer.run_id, [verdict])
        return verdict


def overruled(answer: ScoredAnswer) -> float:
    return float(answer.penalised)


def card(run: RunInfo, answer: ScoredAnswer) -> Iterator[tuple[str, str]]:
    """What a reviewer needs, as labels and texts."""
    sample = answer.sample
    yield "Sample", f"{answer.name}  {run.suite} on {subject_name(run.setup)}"
    yield "Question", answer.case.question or ""
    yield "Answer", sample.answer.strip() or "(empty)"
    if sample.exchanges and sample.exchanges[-1].sources:
        yield "Sources", ", ".join(sample.exchanges[-1].sources)
    if calls := [call.name for exchange in sample.exchanges for call in exchange.tool_calls]:
        yield "Tools", ", ".join(calls)
    expected = {key: value for key, value in answer.case.expected.items() if key not in _HELPERS}
    yield "Expected", "\n".join(f"{key}: {_readable(value)}" for key, value in expected.items())
    if answer.deductions:
        yield "Why", "\n".join(answer.deductions)
    yield "Scorer", f"{answer.scorer_score:g}"
    judge: Any = sample.evidence.get("judge")
    if "judge_score" in sample.values:
        yield "Judge", f"{sample.values['judge_score']:g} by {judge['by']}. {judge['reason']}"
    if verdict := answer.verdict:
        yield "Verdict", f"{verdict.score:g} by {verdict.by} ({verdict.reviewer}). {verdict.reason}"
        if answer.stale:
            said = " ".join(verdict.scorer_deductions)
            yield "Changed", f"At that verdict the scorer gave {verdict.scorer_score:g}. {said}"


def _readable(value: object, joint: str = ", ") -> str:
    if isinstance(value, list):
        return joint.join(_readable(item, " or ") for item in value)
    return json.dumps(value, ensure_ascii=False)


def walk(found: Sequence[tuple[RunInfo, ScoredAnswer]], reviewer: Reviewer) -> None:
    """Each verdict is stored as it is given, so stopping loses none."""
    items = list(found)
    settled = set()
    place = 0
    while place < len(items):
        run, answer = items[place]
        _show(run, answer, f"{place + 1} of {len(items)}")
        key = _key()
        if key == "q":
            break
        if key == "f":
            click.echo_via_pager(plain(_in_full(run, answer)))
        elif key in "kb":
            place = place + 1 if key == "k" else max(0, place - 1)
        elif decision := _decision(key, answer):
            verdict = reviewer.give(answer, *decision)
            items[place] = run, replace(answer, verdict=verdict)
            settled.add(place)
            place += 1
            upheld = verdict.score == verdict.scorer_score
            say("Upheld." if upheld else f"Set to {verdict.score:g}.")
    left = sum(answer.unread or answer.stale for _, answer in items)
    then = f"{left} still to read." if left else "Next: bench pages"
    say(f"\n{len(settled)} of {len(items)} settled. {then}")


def _show(run: RunInfo, answer: ScoredAnswer, progress: str) -> None:
    columns, rows = shutil.get_terminal_size()
    width = max(30, min(columns, 110) - 1)
    click.secho(f"\n── {progress} ".ljust(width, "─"), dim=True, err=True)
    for label, text in card(run, answer):
        lines = [
            line
            for paragraph in plain(text).split("\n")
            for line in textwrap.wrap(paragraph, width - _MARGIN) or [""]
        ]
        room = max(6, rows - 18)
        if len(lines) > room:
            # An answer's conclusion is at its end.
            hidden = click.style(f"[{len(lines) - room + 1} more lines: press f]", dim=True)
            lines = [*lines[:2], hidden, *lines[3 - room :]]
        title = click.style(label.ljust(_MARGIN), bold=True, fg=_COLOURS.get(label))
        click.echo(title + ("\n" + " " * _MARGIN).join(lines), err=True)
    choices = [f"{click.style(key, bold=True, fg='cyan')} {what}" for key, what in KEYS.items()]
    click.echo(f"\n{'   '.join(choices[:4])}\n{'   '.join(choices[4:])}", err=True)


def _in_full(run: RunInfo, answer: ScoredAnswer) -> str:
    parts = list(card(run, answer))
    for exchange in answer.sample.exchanges:
        if exchange.thinking:
            parts.append(("Thinking, which is never scored", exchange.thinking))
        parts += [(f"{c.name} {c.arguments}", c.result or "") for c in exchange.tool_calls]
    return "\n\n".join(f"{label}:\n{text}" for label, text in parts)


def _key() -> str:
    try:
        while (key := click.getchar().lower()) not in KEYS:
            if not key:
                return "q"
    except (EOFError, KeyboardInterrupt):
        return "q"
    return key


def _decision(key: str, answer: ScoredAnswer) -> tuple[float, str] | None:
    """The score and the reason. None where the reviewer thought better of it."""
    if key == "u":
        return answer.scorer_score, ""
    score = overruled(answer) if key == "o" else answer.scorer_score
    if key == "s":
        typed = _ask("Score, from 0 to 1")
        try:
            score = float(typed.replace(",", "."))
        except ValueError:
            score = -1
        if not 0 <= score <= 1:
            say("Nothing recorded: a score is a number from 0 to 1.")
            return None
    reason = _ask(f"Reason for {score:g} (leave it empty to go back)")
    return (score, reason) if reason else None


def _ask(prompt: str) -> str:
    return str(click.prompt(prompt, default="", show_default=False, err=True)).strip()
