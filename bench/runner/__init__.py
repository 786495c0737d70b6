"""Carrying out `bench run` and `bench resume`.

Start at `job.py`, which takes each model in turn through `run.py` (one suite on one subject) and
`steps.py` (the loop that asks and journals).
"""
