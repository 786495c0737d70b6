"""Carrying out `bench run` and `bench resume`.

Read from the outside in:

- `options.py` turns what was typed into jobs, and `resuming.py` finds those of an earlier command.
- `command.py` checks all the jobs and runs them, with `lanes.py` for several rigs at once.
  `ledger.py` holds what has been done so far.
- `job.py` takes each model in turn through its suites, which `tasks.py` gets ready.
- `run.py` is one suite on one subject, and `scheduler.py` the loop that performs its steps.

Beside that line stand the checks (`sample_log.py`, `likeness.py`, `thinking.py`, `conditions.py`),
the clocks (`estimates.py`, `time_left.py`), many requests at once (`slots.py`, `crowd.py`),
`judging.py` and `power.py`.
"""
