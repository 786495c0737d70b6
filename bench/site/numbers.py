"""How pages write numbers, for terminals to write them the same way."""

from bench.site.text.numbers import Numbers

__all__ = ["Numbers"]
