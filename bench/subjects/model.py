"""A model on an engine, as a subject."""

import math
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from threading import RLock
from urllib.parse import urlsplit

from bench.config import Config, EngineConfig
from bench.engines import EngineChoice, engine_table, open_engine, setting_name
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
# An answer that has used this share of a limit has run into it. Engines count a little differently.
NEARLY_ALL = 0.9


def _context_for(needed_tokens: int) -> int:
    """Add a margin and round up, so that requests of about one size need no reload."""
    with_margin = round(needed_tokens * 1.02 + 256)
    return max(SMALLEST_CONTEXT, math.ceil(with_margin / CONTEXT_STEP) * CONTEXT_STEP)


class ModelSubject:
    """Loads the model with whatever context a request needs. Many threads may ask it at once."""

    def __init__(self, engine: Engine, rig: Rig, url: str | None, context_is_chosen: bool) -> None:
        self.engine = engine
        self.rig = rig
        self.url = url  # None for a server that we start.
        self.slots = 1  # To give a server that we start. Changed only with no request in flight.
        self.loaded: Loaded | None = None
        self.loads = 0  # How often the model has really been loaded.
        self.cold_load_s: float | None = None
        self.was_loaded = False  # At any time.
        self._context_is_chosen = context_is_chosen  # By the owner, with --set or --sweep.
        self._loaded_for_tokens = 0
        self._fitting_tokens = sys.maxsize  # Lowered when a context turns out not to fit.
        self._closed = False
        self._lock = RLock()

    @property
    def private_names(self) -> list[str]:
        names = list(self.rig.names)
        if self.url:
            address = urlsplit(full_url(self.url))
            names += [name for name in (address.hostname, address.username) if name]
        return names

    def load(self, needed_tokens: int) -> Loaded:
        with self._lock:
            if self._closed:
                raise CouldNotFinish("The run is over.")
            try:
                loaded = self.engine.load(_context_for(needed_tokens), self.slots)
            except CouldNotFinish:
                self.loaded = None
                raise
            if not self.was_loaded:
                self.cold_load_s = loaded.seconds
            if loaded.seconds is not None:
                self.loads += 1
            self.was_loaded = True
            self._loaded_for_tokens = needed_tokens
            self.loaded = loaded
            return loaded

    def load_most(self, needed_tokens: int) -> Loaded:
        """Load with this context. Halve the slots, then the context, until it fits in memory."""
        with self._lock:
            while True:
                tokens = min(needed_tokens, self._fitting_tokens)
                try:
                    return self.load(tokens)
                except DoesNotFit:
                    if self.slots > 1:
                        self.slots //= 2
                    elif _context_for(tokens) > SMALLEST_CONTEXT:
                        self._fitting_tokens = tokens // 2
                    else:
                        raise

    def load_with_slots(self, needed_tokens: int, slots: int) -> Loaded:
        """Give a server that we start as many of these slots as cost the model nothing.

        Each slot has a context of its own. Slots are given up before the context is cut or layers
        leave the GPU, since either would make this another setup than that of a serial run.
        """
        self.slots = slots if self.engine.sets_slots else 1
        loaded = self.load_most(needed_tokens)
        while self.slots > 1 and loaded.gpu_share is not None and 0 < loaded.gpu_share < 1:
            self.slots //= 2
            loaded = self.load_most(needed_tokens)
        return loaded

    def unload(self) -> None:
        with self._lock:
            self.engine.close()
            self.loaded = None

    def close(self) -> None:
        """From now on, a request that was abandoned in flight cannot load the model again."""
        with self._lock:
            self._closed = True

    def refresh(self) -> None:
        """Read the engine's version, the weights' hash and the settings again."""
        with self._lock:
            self.engine.refresh()
            if self.loaded:
                with suppress(DoesNotFit):
                    self.load(self._loaded_for_tokens)

    def identify(self, needed_tokens: int) -> None:
        """Make sure that `describe` knows the version and the weights. Some engines need a load."""
        if not self.engine.known_unloaded:
            self.load_most(needed_tokens)

    def describe(self) -> Setup:
        """Before the model is loaded, every card of the rig is taken to be used."""
        engine, loaded = self.engine, self.loaded
        if loaded is None:
            return Setup(engine=engine.info, model=engine.model, hardware=self._expected_hardware())
        backend = loaded.backend or engine.info.backend
        size_bytes = sum(file.size_bytes or 0 for file in engine.model.files) or None
        hardware = self.rig.hardware(engine.process, loaded.gpu_share, loaded.gpu_names, size_bytes)
        return Setup(
            engine=engine.info.model_copy(update={"backend": backend}),
            model=engine.model,
            hardware=hardware,
            settings=loaded.settings,
            settings_complete=loaded.settings_complete,
        )

    def _expected_hardware(self) -> Hardware:
        if self.url:
            found = self.rig.hardware(self.engine.process, None, [])
        else:
            found = self.rig.inventory()
        if found.origin != "measured":
            return found
        placement = "gpu" if found.gpus else "cpu"
        return found.model_copy(update={"used": found.gpus, "placement": placement})

    def answer(self, request: Request) -> list[Exchange]:
        return [with_retries(lambda: self.try_once(request))]

    def try_once(self, request: Request) -> Exchange:
        exchange = self.make_ready(request) or self.engine.chat(request)
        if not self._engine_cut_short(request, exchange):
            return exchange
        error = (
            f"The engine ended an answer after {exchange.output_tokens:,} tokens, short of the "
            f"limit of {request.sampling.max_tokens:,}. Give it a larger context, "
            "or start a new run with a lower --max-tokens."
        )
        return exchange.model_copy(update={"outcome": "beyond_context", "error": error})

    def _engine_cut_short(self, request: Request, exchange: Exchange) -> bool:
        """Whether a limit of the engine's ended the answer, so that it must not be scored.

        The token limit, the model's own context, and a context that the owner chose are all part
        of what is being tested. An answer that runs into one of those is a result.
        """
        written = exchange.output_tokens
        if exchange.outcome != "limit" or written is None:
            return False
        if request.timed or self._context_is_chosen:
            return False
        if written >= NEARLY_ALL * request.sampling.max_tokens:
            return False
        own_context = self.engine.model.context_tokens or math.inf
        return (exchange.prompt_tokens or 0) + written < NEARLY_ALL * own_context

    def make_ready(self, request: Request) -> Exchange | None:
        """Load the model for a request. If it cannot be sent, return the outcome instead."""
        if refusal := _beyond_context(request, self.engine.model.context_tokens):
            return refusal
        needed = request.context_tokens or 0
        try:
            loaded = self.load(needed) if request.timed else self.load_most(needed)
        except DoesNotFit as error:
            return Exchange(outcome="out_of_memory", error=str(error))
        except CouldNotFinish as error:
            return Exchange(outcome="failed", error=str(error), fault="down")
        return _beyond_context(request, loaded.context_tokens)


def _beyond_context(request: Request, context_tokens: int | None) -> Exchange | None:
    """A timed prompt is worth nothing unless all of it and its reply fit."""
    needed = request.context_tokens or 0
    if not request.timed or context_tokens is None or needed <= context_tokens:
        return None
    error = f"It needs a context of {needed} tokens, and the model has {context_tokens}."
    return Exchange(outcome="beyond_context", error=error)


def _rig_of(engine: EngineConfig | None, config: Config, say: Say) -> str | None:
    """The rig that the engine names, or else the only rig that can be this machine."""
    if engine and engine.rig:
        return engine.rig
    elsewhere = set()
    for other in config.engines.values():
        if machine(other.url) != THIS_MACHINE:
            elsewhere.add(other.rig)
    here = [name for name, rig in config.rigs.items() if not rig.ssh and name not in elsewhere]
    if len(here) != 1:
        return None
    if engine is None or engine.url is None:
        return here[0]
    # A port on loopback may be a tunnel, whose far end must not get this machine's meter.
    with open_rig(None, None, say) as rig:
        runs_here = rig.find_server(base_url(engine.url))
    return here[0] if runs_here else None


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
    url = table.url if table else None
    context_is_chosen = "context" in map(setting_name, settings)
    with (
        open_rig(rig_name, config.rigs[rig_name] if rig_name else None, say) as rig,
        open_engine(EngineChoice(table, model, rig, config, settings, home)) as opened,
        closing(ModelSubject(opened, rig, url, context_is_chosen)) as subject,
    ):
        yield subject
