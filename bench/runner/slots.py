"""How many questions to ask at once."""

from typing import Literal

from bench.errors import Say
from bench.runner.tasks import Task
from bench.runner.time_left import duration_words
from bench.subjects.model import ModelSubject

AUTO_SLOTS = 4  # For a server that we start. It is llama-server's own default.
MOST_AUTO = 64
WORTH_SAVING_S = 20.0

Parallel = int | Literal["auto"]


def wanted_parallel(task: Task) -> Parallel:
    if not task.asks_questions:
        return 1
    if task.context.job.parallel is not None:
        return task.context.job.parallel
    return "auto" if task.suite.parallel_by_default else 1


def load_for_parallel(model: ModelSubject, context_tokens: int, wanted: Parallel) -> int:
    """Load the model, and return how many questions to keep in flight.

    That is never more than the engine says it has slots for. The rest would only wait in its
    queue, where a long wait looks like an engine that has hung.
    """
    if wanted == "auto":
        slots = model.load_with_slots(context_tokens, AUTO_SLOTS).slots
        return min(slots or 1, MOST_AUTO)
    slots = model.load_with_slots(context_tokens, wanted).slots
    return min(slots or wanted, wanted)


def tell_parallel(task: Task, parallel: int, slots_known: bool, say: Say) -> None:
    typed = task.context.job.parallel
    if parallel > 1:
        say(f"Asking {parallel} questions at once, so no time per answer is recorded.")
    if not task.asks_questions:
        return
    if isinstance(typed, int) and parallel < typed:
        say(f"--parallel {typed} is more than the engine has slots for, which is {parallel}.")
    elif wanted_parallel(task) == "auto" and not slots_known:
        say("The number of slots is unknown, so one question is asked at a time. Try --parallel N.")


def suggest_parallel(task: Task, model: ModelSubject | None, took_s: float, say: Say) -> None:
    """After a long run that was serial by default, say what `--parallel` could have saved."""
    is_serial_by_default = task.context.job.parallel is None and wanted_parallel(task) == 1
    if not (task.asks_questions and is_serial_by_default) or took_s < WORTH_SAVING_S:
        return
    slots = model.loaded.slots if model and model.loaded else None
    if model and model.engine.sets_slots:
        slots = AUTO_SLOTS
    if slots == 1:
        return
    if slots is None:
        slots = AUTO_SLOTS
        option = f"If it can answer {slots} at once, --parallel {slots} would"
    else:
        slots = min(slots, MOST_AUTO)
        option = f"--parallel auto would ask {slots} at once and"
    saved = duration_words(took_s - took_s / slots)
    say(f"That took {duration_words(took_s)}. {option} save up to {saved}, but record no times.")
