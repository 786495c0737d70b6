"""Descriptions that more than one part of bench needs: metrics, labels and deductions.

Suites put these in their recipes, and `bench.upgrade` gives them to files that were stored without
descriptions. A metric that only one new suite measures is declared in that suite's own folder.
"""
