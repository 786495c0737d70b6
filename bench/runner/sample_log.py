"""Keeping a run's samples, and making sure that they all come from one setup."""

import time
from collections.abc import Sequence
from contextlib import suppress

from bench.analysis.guard import Mismatch
from bench.errors import CouldNotFinish, Refused
from bench.records import Key, Sample
from bench.store.journal import Journal
from bench.subjects.model import ModelSubject

CHECK_EVERY_S = 60.0  # Also the most work that a changed setup can cost.
RELOAD_S = 0.5  # An engine that spent this long on loading may have read another file.


class SampleLog:
    """Writes samples to the journal and to `done`, and checks the model's setup as they come.

    The setup is read again after every load, after a request that had to be retried, once a
    minute, and at the end. If it has changed, nobody knows when. So every sample since the last
    good check is struck out, and `bench resume` asks for it again once the setup is back.
    """

    def __init__(self, journal: Journal, done: dict[Key, Sample], model: ModelSubject | None):
        self.journal = journal
        self.done = done
        self._model = model
        self._identity = _identity(model) if model else {}
        self._began_loaded = bool(model and model.loaded)
        self._unchecked: list[Key] = []
        self._checked_at = time.monotonic()
        self._loads_checked = model.loads if model else 0
        self._may_have_restarted = False

    def keep(self, samples: Sequence[Sample], *, with_exchanges: bool = True) -> None:
        """Journal the samples in one write. A night's answers would fill memory, hence the flag."""
        if not samples:
            return
        self.journal.append(*samples)
        for sample in samples:
            self._unchecked.append(sample.key)
            for exchange in sample.exchanges:
                if exchange.retries or (exchange.load_s or 0) > RELOAD_S:
                    self._may_have_restarted = True
            if with_exchanges:
                self.done[sample.key] = sample
            else:
                self.done[sample.key] = sample.model_copy(update={"exchanges": []})

    def check_setup_if_due(self) -> None:
        if self._model is None:
            return
        reloaded = self._model.loads != self._loads_checked
        overdue = time.monotonic() - self._checked_at > CHECK_EVERY_S
        if reloaded or overdue or self._may_have_restarted:
            # An engine that is away is for the next request to deal with. The check stays due.
            with suppress(CouldNotFinish):
                self.check_setup()

    def check_setup(self) -> None:
        if self._model is None:
            return
        self._model.refresh()
        changes = self._changes(self._model)
        if changes:
            differences = "; ".join(map(str, changes))
            self._strike_out_unchecked(f"The setup changed: {differences}.")
            raise Refused(
                f"The setup changed during the run: {differences}. "
                "Put it back and resume, or start a new run."
            )
        self._unchecked.clear()
        self._checked_at = time.monotonic()
        self._loads_checked = self._model.loads
        self._may_have_restarted = False

    def _changes(self, model: ModelSubject) -> list[Mismatch]:
        now = _identity(model)
        # Settings are known only while the model is loaded.
        knows_settings = self._began_loaded and model.loaded is not None
        changes = []
        for name in self._identity | now:
            before, after = self._identity.get(name, "none"), now.get(name, "none")
            if name.startswith("setting.") and not knows_settings:
                continue
            if before is not None and after != before:
                changes.append(Mismatch(name, before, after or "unknown"))
        return changes

    def _strike_out_unchecked(self, reason: str) -> None:
        struck = []
        for key in self._unchecked:
            sample = self.done[key]
            times = {"started_at": sample.started_at, "ended_at": sample.ended_at}
            struck.append(Sample(**key._asdict(), **times, status="failed", detail=reason))
        self._unchecked = []
        self.keep(struck)


def _identity(model: ModelSubject) -> dict[str, str | None]:
    """What must stay the same through a run, by the names that `bench compare` uses."""
    engine = model.engine
    identity = {
        "engine": engine.info.name,
        "engine_version": engine.info.version,
        "model_sha256": engine.model.sha256,
        "model_bytes": str(sum(file.size_bytes or 0 for file in engine.model.files)),
        "quantisation": engine.model.quantisation,
    }
    settings = model.loaded.settings if model.loaded else {}
    for name, value in settings.items():
        identity[f"setting.{name}"] = value
    return identity
