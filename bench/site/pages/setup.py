"""A setup as a list of facts, with what all rows share said once."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from bench.edition import Card, Edition, Model, Series
from bench.site.addresses import Links, hardware_address, model_address
from bench.site.text.notes import is_web_address
from bench.site.text.wording import Wording


class Fact(NamedTuple):
    name: str
    value: str
    is_code: bool = False
    href: str | None = None


class SetupFacts:
    def __init__(self, wording: Wording, links: Links) -> None:
        self.wording = wording
        self.language = wording.language
        self.say = wording.say
        self.links = links

    def shared_and_own(
        self, edition: Edition
    ) -> tuple[list[Fact], list[tuple[Series, list[Fact]]]]:
        """The facts that hold for every row, and each row's others."""
        by_row = [list(self.of(series)) for series in edition.series]
        common = set(by_row[0]).intersection(*by_row)
        own = []
        for series, facts in zip(edition.series, by_row, strict=True):
            rest = [fact for fact in facts if fact not in common]
            if rest:
                own.append((series, rest))
        # The table of what was held equal, just above, has the long ones.
        said = {self.say("Suite hash"), self.say("Settings")} if edition.held_equal else set()
        return [fact for fact in by_row[0] if fact in common and fact.name not in said], own

    def of(self, series: Series) -> Iterator[Fact]:
        say, setup = self.say, series.setup
        yield Fact(say("Measured"), self.language.day(series.measured_on))
        if setup.hardware.origin != "not_applicable":
            yield from self._hardware(series)
        if setup.engine:
            yield Fact(say("Engine"), self.wording.engine(series))
            yield Fact(say("Backend"), setup.backend or say("unknown"))
        if setup.cpu_features is not None:
            features = " ".join(setup.cpu_features) or say("(none)")
            yield Fact(say("CPU features of the build"), features, is_code=True)
        if setup.model:
            yield from self._model(setup.model)
        if setup.target:
            yield Fact(say("System under test"), setup.target)
        if setup.settings:
            settings = {key: value or say("unknown") for key, value in setup.settings.items()}
            yield Fact(say("Settings"), _pairs(settings), is_code=True)
        if setup.sampling:
            name = say("Sampling")
            if setup.sampling_policy == "recommended":
                name = say("Sampling, as recommended for the model")
            sampling = {key: str(value).lower() for key, value in setup.sampling.items()}
            yield Fact(name, _pairs(sampling), is_code=True)
        if setup.not_applied:
            yield Fact(say("Not applied by the engine"), " ".join(setup.not_applied), is_code=True)
        if setup.labels:
            yield Fact(say("Declared labels"), _pairs(setup.labels), is_code=True)
        if setup.judge:
            yield Fact(say("Judge"), setup.judge)
        yield Fact(say("Suite hash"), setup.suite_sha256, is_code=True)
        measured_by = setup.imported_from or f"bench {setup.bench_version or ''}".strip()
        if "transcribed" in series.conditions:
            measured_by = say("transcribed")
        yield Fact(say("Measured by"), measured_by)
        if setup.source_link:
            yield _linked(say("First published at"), setup.source_link)
        yield Fact(say("Runs"), " ".join(series.runs), is_code=True)

    def _hardware(self, series: Series) -> Iterator[Fact]:
        say, hardware = self.say, series.setup.hardware
        address = hardware_address(hardware)
        href = self.links.page(address) if address else None
        yield Fact(say("Hardware"), self.wording.marked_hardware(hardware), href=href)
        if hardware.placement == "partial":
            yield Fact(say("Placement"), say("Partly on the GPU"))
        for card in hardware.cards:
            yield Fact(say("GPU"), self._card(card))
        if series.throttled == {}:  # Where there was any, it has a table.
            yield Fact(say("Throttling"), say("none reported"))
        if hardware.cpu:
            yield Fact(say("CPU"), hardware.cpu)
        if hardware.memory_bytes:
            yield Fact(say("Memory"), self.language.size(hardware.memory_bytes))
        if hardware.os:
            yield Fact(say("Operating system"), hardware.os)

    def _card(self, card: Card) -> str:
        parts = [card.name]
        if card.memory_bytes:
            parts.append(self.language.size(card.memory_bytes))
        if card.driver:
            parts.append(self.say("driver %(version)s", version=card.driver))
        if card.power_limit_w:
            watts = self.language.short(card.power_limit_w)
            parts.append(self.say("power limit %(watts)s W", watts=watts))
        if card.pcie_link:
            parts.append(f"PCIe {card.pcie_link}")
        return " · ".join(parts)

    def _model(self, model: Model) -> Iterator[Fact]:
        say = self.say
        yield Fact(say("Model"), model.name, href=self.links.page(model_address(model.name)))
        yield Fact(say("Quantisation"), model.quantisation or say("unknown"))
        yield _linked(say("Source"), model.source or say("unknown"))
        for file in model.files:
            size = f" ({self.language.size(file.size_bytes)})" if file.size_bytes else ""
            yield Fact(say("File"), f"{file.name}{size}")
            if file.sha256 and file.sha256 != model.sha256:
                yield Fact("SHA-256", file.sha256, is_code=True)
        name = say("SHA-256 of the weights")
        if model.sha256_origin == "declared":
            name = say("%(what)s (declared)", what=name)
        yield Fact(name, model.sha256 or say("unknown"), is_code=model.sha256 is not None)


def _linked(name: str, text: str) -> Fact:
    return Fact(name, text, href=text if is_web_address(text) else None)


def _pairs(values: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())
