"""Model servers: finding one, saying what it runs, and asking it."""

from bench.engines.address import locate
from bench.engines.opening import open_engine, survey

__all__ = ["locate", "open_engine", "survey"]
