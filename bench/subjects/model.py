"""A model on an engine, as a subject."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from bench.config import Config, EngineConfig
from bench.engines import EngineChoice, engine_table, open_engine
from bench.engines.address import base_url
from bench.engines.base import DoesNotFit, Engine, Loaded
from bench.errors import CouldNotFinish, Say
from bench.files import Home
from bench.net import THIS_MACHINE, full_url, machine
from bench.records import Exchange, Hardware, Request, Setup
from bench.rigs import Rig, open_rig
from bench.subjects.base import with_retries

SMALLEST_CONTEXT = 2048
CONTEXT_STEP = 1024


def _roomy(needed: int) -> int:
    """Requests of about the same size share a context, since each new one reloads the model."""
    return max(SMALLEST_CONTEXT, -(-round(needed * 1.02 + 256) // CONTEXT_STEP) * CONTEXT_STEP)


class ModelSubject:
    def __init__(self, engine: Engine, rig: Rig, url: str | None) -> None:
        self.engine = engine
        self.rig = rig
        self.url = url  # None for a server that we start.
        self._fitting_tokens = sys.maxsize
        self.loaded: Loaded | None = None
        self.cold_load_s: float | None = None

    @property
    def private_names(self) -> list[str]:
        address = urlsplit(full_url(self.url) if self.url else "")
        return [*self.rig.names, *filter(None, (address.hostname, address.username))]

    def load(self, needed_tokens: int) -> Loaded:
        first = self.loaded is None
        self.loaded = self.engine.load(_roomy(needed_tokens))
        if first:
            self.cold_load_s = self.loaded.seconds
        return self.loaded

    def load_most(self, needed_tokens: int) -> Loaded:
        """Load with this context, halving it until the model fits in memory."""
        while True:
            tokens = min(needed_tokens, self._fitting_tokens)
            try:
                return self.load(tokens)
            except DoesNotFit:
                if _roomy(tokens) == SMALLEST_CONTEXT:
                    raise
                self._fitting_tokens = tokens // 2

    def identify(self, needed_tokens: int) -> None:
        """Have `describe` know the version and the weights, by a load only where it takes one."""
        if not self.engine.known_unloaded:
            self.load_most(needed_tokens)

    def describe(self) -> Setup:
        """Before the model is loaded, every card of the rig is taken to be used."""
        engine, loaded = self.engine, self.loaded
        known = Setup(engine=engine.info, model=engine.model, not_applied=engine.not_applied)
        if loaded is None:
            return known.model_copy(update={"hardware": self._expected_hardware()})
        backend = loaded.backend or engine.info.backend
        size = sum(file.size_bytes or 0 for file in engine.model.files) or None
        hardware = self.rig.hardware(engine.process, loaded.gpu_share, loaded.gpu_names, size)
        return known.model_copy(
            update={
                "hardware": hardware,
                "engine": engine.info.model_copy(update={"backend": backend}),
                "settings": loaded.settings,
            }
        )

    def _expected_hardware(self) -> Hardware:
        rig = self.rig
        found = rig.hardware(self.engine.process, None, []) if self.url else rig.inventory()
        if found.origin != "measured":
            return found
        return found.model_copy(
            update={"used": found.gpus, "placement": "gpu" if found.gpus else "cpu"}
        )

    def answer(self, request: Request) -> list[Exchange]:
        return [with_retries(lambda: self._attempt(request))]

    def _attempt(self, request: Request) -> Exchange:
        needed = request.context_tokens or 0
        if short := _too_short(request, self.engine.model.context_tokens):
            return short
        try:
            loaded = self.load(needed) if request.timed else self.load_most(needed)
        except DoesNotFit as error:
            return Exchange(outcome="out_of_memory", error=str(error))
        except CouldNotFinish as error:
            return Exchange(outcome="failed", error=str(error), fault="down")
        return _too_short(request, loaded.context_tokens) or self.engine.chat(request)


def _too_short(request: Request, context: int | None) -> Exchange | None:
    """A timed prompt is worth nothing unless all of it and its reply fit."""
    needed = request.context_tokens or 0
    if not request.timed or context is None or needed <= context:
        return None
    error = f"It needs a context of {needed} tokens, and the model has {context}."
    return Exchange(outcome="beyond_context", error=error)


def _rig_of(engine: EngineConfig | None, config: Config, say: Say) -> str | None:
    """An engine on this machine that names no rig has the one rig that can be this machine."""
    if engine and engine.rig:
        return engine.rig
    elsewhere = {e.rig for e in config.engines.values() if machine(e.url) != THIS_MACHINE}
    here = [name for name, rig in config.rigs.items() if not rig.ssh and name not in elsewhere]
    if len(here) != 1:
        return None
    if engine is None or engine.url is None:
        return here[0]
    # A port on loopback may be a tunnel, whose far end must not get this machine's meter.
    with open_rig(None, None, say) as rig:
        return here[0] if rig.find_server(base_url(engine.url)) else None


@contextmanager
def open_model(
    engine: str | None,
    model: str,
    settings: dict[str, str],
    home: Home,
    config: Config,
    say: Say,
) -> Iterator[ModelSubject]:
    """The model is checked and hashed, but not loaded. It is unloaded on the way out."""
    table = engine_table(engine, model, config)
    rig_name = _rig_of(table, config, say)
    with (
        open_rig(rig_name, config.rigs[rig_name] if rig_name else None, say) as rig,
        open_engine(EngineChoice(table, model, rig, config, settings, home)) as opened,
    ):
        yield ModelSubject(opened, rig, table.url if table else None)
