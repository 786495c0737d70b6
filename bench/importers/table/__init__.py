"""A plain table of old results, with a row for each figure.

`rows` reads it, with `dates` and `numbers` for the ways in which people write those. `metrics`
knows what people call each metric, and `setups` describes a run.
"""
