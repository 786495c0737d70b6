"""What a page says. These models are public: none has a field for an address, a path, a device
id, a raw error or a log, and their free text is scrubbed on the way in.

Start at `page.Edition`. An edition describes its own metrics and cases, so whatever renders
it needs to know no suite or metric by name.
"""

# ruff: noqa: F403
from bench.edition.base import *
from bench.edition.descriptions import *
from bench.edition.history import *
from bench.edition.notes import *
from bench.edition.page import *
from bench.edition.results import *
from bench.edition.setups import *
