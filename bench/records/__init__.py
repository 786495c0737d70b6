"""What is asked, what came back, and what is stored about it. All of it is private.

`None` always means unknown. Names carry their units.
"""

# ruff: noqa: F403
from bench.records.base import *
from bench.records.exchange import *
from bench.records.journal import *
from bench.records.recipe import *
from bench.records.review import *
from bench.records.setup import *
