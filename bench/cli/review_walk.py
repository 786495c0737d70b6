"""Taking a reviewer's verdicts at a terminal, one key an answer."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import click

from bench.analysis.answers import ScoredAnswer
from bench.cli.output import at_terminal, plain, say
from bench.cli.review_cards import MARGIN, card
from bench.files import Home
from bench.review import Reviewer, overruled
from bench.store.database import RunInfo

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
_COLOURS = {"Expected": "green", "Why": "red", "Changed": "yellow"}


def reviewer_here(home: Home, by: str | None, *, agent: bool) -> Reviewer:
    """Only someone at a terminal is taken for a person."""
    name = plain((by or "").strip())
    if agent or not at_terminal():
        return Reviewer(home, name or "agent", "agent")
    return Reviewer(home, name or "owner", "person")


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
            for line in textwrap.wrap(paragraph, width - MARGIN) or [""]
        ]
        room = max(6, rows - 18)
        if len(lines) > room:
            # An answer's conclusion is at its end.
            hidden = click.style(f"[{len(lines) - room + 1} more lines: press f]", dim=True)
            lines = [*lines[:2], hidden, *lines[3 - room :]]
        title = click.style(label.ljust(MARGIN), bold=True, fg=_COLOURS.get(label))
        click.echo(title + ("\n" + " " * MARGIN).join(lines), err=True)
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
    return plain(click.prompt(prompt, default="", show_default=False, err=True)).strip()
