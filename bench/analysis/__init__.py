"""Figures, their intervals, and the rules for comparing them."""
