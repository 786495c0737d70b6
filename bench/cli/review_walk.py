"""Taking a reviewer's verdicts at a terminal, one key for each card."""

import shutil
import textwrap
from collections.abc import Sequence
from dataclasses import replace

import click

from bench.analysis.answers import ScoredAnswer
from bench.cli.output import at_terminal, plain, say
from bench.cli.review_cards import MARGIN, card
from bench.files import Home
from bench.review import LikeAnswers, Reviewer, overruled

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
_COLOURS = {"Expected": "green", "Why": "red", "Check": "yellow", "Changed": "yellow"}


def reviewer_here(home: Home, by: str | None, *, agent: bool) -> Reviewer:
    """Only someone at a terminal is taken for a person."""
    name = plain((by or "").strip())
    if agent or not at_terminal():
        return Reviewer(home, name or "agent", "agent")
    return Reviewer(home, name or "owner", "person")


def walk(found: Sequence[LikeAnswers], reviewer: Reviewer) -> None:
    """Show each group of like answers, and give all of it the verdict that a key chooses.

    Each verdict is stored as it is given, so stopping loses none.
    """
    groups = list(found)
    settled = set()
    place = 0
    while place < len(groups):
        group = groups[place]
        _show(group, f"{place + 1} of {len(groups)}")
        key = _key()
        if key == "q":
            break
        if key == "f":
            click.echo_via_pager(plain(_in_full(group)))
        elif key == "k":
            place += 1
        elif key == "b":
            place = max(0, place - 1)
        else:
            decision = _decision(key, group[0].answer)
            if decision:
                groups[place] = _settle(group, reviewer, *decision)
                settled.add(place)
                place += 1

    answers = [queued for group in groups for queued in group]
    left = sum(queued.queued_for is not None for queued in answers)
    settled_count = sum(len(groups[place]) for place in settled)
    then = f"{left} still to read." if left else "Next: bench pages"
    say(f"\n{settled_count} of {len(answers)} settled. {then}")


def _settle(group: LikeAnswers, reviewer: Reviewer, score: float, reason: str) -> LikeAnswers:
    verdicts = reviewer.give([queued.answer for queued in group], [score] * len(group), reason)
    settled = []
    for queued, verdict in zip(group, verdicts, strict=True):
        answer = replace(queued.answer, verdict=verdict)
        settled.append(replace(queued, answer=answer, queued_for=None))
    say("Upheld." if score == group[0].answer.scorer_score else f"Set to {score:g}.")
    return settled


def _show(group: LikeAnswers, progress: str) -> None:
    columns, rows = shutil.get_terminal_size()
    width = max(30, min(columns, 110) - 1)
    if len(group) > 1:
        progress += f": {len(group)} like answers, one verdict"
    click.secho(f"\n── {progress} ".ljust(width, "─"), dim=True, err=True)
    for label, text in card(group):
        lines = _fitted(plain(text), width - MARGIN, most_lines=max(6, rows - 18))
        title = click.style(label.ljust(MARGIN), bold=True, fg=_COLOURS.get(label))
        click.echo(title + ("\n" + " " * MARGIN).join(lines), err=True)
    choices = [f"{click.style(key, bold=True, fg='cyan')} {what}" for key, what in KEYS.items()]
    click.echo(f"\n{'   '.join(choices[:4])}\n{'   '.join(choices[4:])}", err=True)


def _fitted(text: str, width: int, most_lines: int) -> list[str]:
    """Wrap a text. A long one loses its middle, since an answer's conclusion is at its end."""
    lines = []
    for paragraph in text.split("\n"):
        lines += textwrap.wrap(paragraph, width) or [""]
    if len(lines) <= most_lines:
        return lines
    start, end = lines[:2], lines[-(most_lines - 3) :]
    hidden = len(lines) - len(start) - len(end)
    return [*start, click.style(f"[{hidden} more lines: press f]", dim=True), *end]


def _in_full(group: LikeAnswers) -> str:
    parts = list(card(group))
    for exchange in group[0].answer.sample.exchanges:
        if exchange.thinking:
            parts.append(("Thinking, which is never scored", exchange.thinking))
        for call in exchange.tool_calls:
            parts.append((f"{call.name} {call.arguments}", call.result or ""))
    return "\n\n".join(f"{label}:\n{text}" for label, text in parts)


def _key() -> str:
    """Wait for one of our keys. The end of input, or Ctrl-C, quits."""
    while True:
        try:
            key = click.getchar().lower() or "q"
        except (EOFError, KeyboardInterrupt):
            return "q"
        if key in KEYS:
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
