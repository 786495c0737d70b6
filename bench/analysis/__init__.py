"""Figures from stored samples, and the rules for comparing them.

Start at `figures.measure`, which uses `intervals` and `power`. `guard` decides whether runs may be
compared, `ranking` whether one is ahead, and `comparison` joins the two for `bench compare`.
"""
