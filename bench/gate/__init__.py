"""The CI gate: does a run meet its thresholds, and what changed since a saved result?

Start at `results.py`. `files.py` handles `--junit`, `--save` and `--baseline`.
"""
