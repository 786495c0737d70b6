"""Carrying out `bench run` and `bench resume`, and checking what they scored.

Start at `job.py`, which takes each model in turn through `run.py` (one suite on one subject) and
`steps.py` (the loop that asks and journals). The `gate` modules hold results to thresholds, and
`review.py` serves `bench review`, `verdict` and `rescore`.
"""
