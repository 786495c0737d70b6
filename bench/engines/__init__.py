"""Model servers: finding one, saying what it runs, and asking it.

Start at `Engine` in `base.py`. `opening.py` picks its implementation:

- `ollama.py`, which speaks Ollama's own API;
- `embedded.py`, a llama-server that we start, from the build that `llama_build.py` finds;
- `compatible.py`, any OpenAI-compatible server, which `on_demand.py` and `lm_studio.py` extend.

All but Ollama ask through `chat.py`, and differ by a row of `dialects.py`. `server.py` does the
HTTP, and `answer.py` collects and times a stream.
"""

from bench.engines.address import engine_table
from bench.engines.identity import EngineChoice
from bench.engines.opening import open_engine, setting_name, survey

__all__ = ["EngineChoice", "engine_table", "open_engine", "setting_name", "survey"]
