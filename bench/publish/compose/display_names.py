"""What readers call models and hardware, where bench.toml gives them a `display_name`."""

from collections.abc import Iterable

from bench.analysis.naming import hardware_name, short_name
from bench.config import Config, HardwareConfig
from bench.records import Hardware, ModelInfo
from bench.store.database import RunInfo


class DisplayNames:
    def __init__(self, config: Config | None = None, runs: Iterable[RunInfo] = ()) -> None:
        """A name that is given to a model holds for its weights, whatever an engine calls them."""
        config = config or Config()
        self._hardware = {_plain(name): table for name, table in config.hardware.items()}
        self._by_name = {name: table.display_name for name, table in config.models.items()}
        self._by_hash: dict[str, str] = {}
        for run in runs:
            model = run.setup.model
            if model is None:
                continue
            shown = self._by_name.get(model.name) or self._by_name.get(run.job_model or "")
            if shown:
                self._by_name[model.name] = shown
            if shown and model.sha256:
                self._by_hash.setdefault(model.sha256, shown)

    def model(self, model: ModelInfo) -> str | None:
        return self._by_hash.get(model.sha256 or "") or self._by_name.get(model.name)

    def hardware(self, hardware: Hardware) -> str | None:
        return self.hardware_table(hardware).display_name

    def hardware_table(self, hardware: Hardware) -> HardwareConfig:
        return self._hardware.get(_plain(hardware_name(hardware))) or HardwareConfig()


def _plain(hardware: str) -> str:
    """So that [hardware."NVIDIA GeForce RTX 3090"] is about the RTX 3090."""
    return short_name(hardware).casefold()
