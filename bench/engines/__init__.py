"""Model servers: finding one, saying what it runs, and asking it.

Start at `Engine` in `base.py`. `opening.py` picks its implementation: `ollama.py`, `embedded.py`
(a llama-server that we start), `compatible.py` or `on_demand.py`. All but Ollama ask through
`chat.py`, in a row of `dialects.py`. `server.py` does the HTTP, and `answer.py` times a stream.
"""

from bench.engines.address import engine_table
from bench.engines.identity import EngineChoice
from bench.engines.opening import open_engine, setting_name, survey

__all__ = ["EngineChoice", "engine_table", "open_engine", "setting_name", "survey"]
