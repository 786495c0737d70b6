"""A setup as a list of facts, with what all rows share said once."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from markupsafe import Markup

from bench.edition import Card, Model, Series
from bench.site import labels
from bench.site.addresses import Links, hardware_address, model_address
from bench.site.language import Language
from bench.site.markdown import is_web_address


class Fact(NamedTuple):
    name: str
    html: str  # A term and its description.


@lru_cache(maxsize=4096)  # A site says the same few things of thousands of rows.
def _fact(name: str, value: str, code: bool = False, href: str | None = None) -> Fact:
    shown = '<a href="{2}">{1}</a>' if href else "<code>{1}</code>" if code else "{1}"
    return Fact(name, str(Markup(f"<dt>{{0}}</dt><dd>{shown}</dd>\n").format(name, value, href)))


def definitions(facts: list[Fact]) -> Markup:
    listed = "".join([fact.html for fact in facts])
    return Markup(f'<dl class="bench-facts">\n{listed}</dl>\n')


def shared_and_own(
    rows: list[Series], language: Language, links: Links
) -> tuple[list[Fact], list[tuple[Series, list[Fact]]]]:
    facts = [list(facts_of(series, language, links)) for series in rows]
    shared = set(facts[0]).intersection(*facts) if facts else set()
    own = [
        (series, rest)
        for series, listed in zip(rows, facts, strict=True)
        if (rest := [fact for fact in listed if fact not in shared])
    ]
    return [fact for listed in facts[:1] for fact in listed if fact in shared], own


def engine_name(series: Series, language: Language) -> str:
    setup = series.setup
    if setup.engine is None:
        return "–"
    return f"{setup.engine} {setup.engine_version or language.say('(version unknown)')}"


def facts_of(series: Series, language: Language, links: Links) -> Iterator[Fact]:
    say, setup = language.say, series.setup
    yield _fact(say("Measured"), language.day(series.measured_on))
    if setup.hardware.origin != "not_applicable":
        yield from _hardware(series, language, links)
    if setup.engine:
        yield _fact(say("Engine"), engine_name(series, language))
        yield _fact(say("Backend"), setup.backend or say("unknown"))
    if setup.model:
        yield from _model(setup.model, language, links)
    if setup.target:
        yield _fact(say("System under test"), setup.target)
    if setup.settings:
        known = {key: value or say("unknown") for key, value in setup.settings.items()}
        yield _fact(say("Settings"), _pairs(known), code=True)
    if setup.sampling:
        recommended = setup.sampling_policy == "recommended"
        name = say("Sampling, as recommended for the model") if recommended else say("Sampling")
        sampling = {key: str(value).lower() for key, value in setup.sampling.items()}
        yield _fact(name, _pairs(sampling), code=True)
    if setup.not_applied:
        yield _fact(say("Not applied by the engine"), " ".join(setup.not_applied), code=True)
    if setup.labels:
        yield _fact(say("Declared labels"), _pairs(setup.labels), code=True)
    if setup.judge:
        yield _fact(say("Judge"), setup.judge)
    yield _fact(say("Suite hash"), setup.suite_sha256, code=True)
    measured_by = setup.imported_from or f"bench {setup.bench_version or ''}".strip()
    yield _fact(say("Measured by"), measured_by)
    yield _fact(say("Runs"), " ".join(series.runs), code=True)


def _hardware(series: Series, language: Language, links: Links) -> Iterator[Fact]:
    say, hardware = language.say, series.setup.hardware
    name = labels.hardware_name(language, hardware)
    if hardware.origin == "declared":
        name = say("%(what)s (declared)", what=name)
    address = hardware_address(hardware)
    yield _fact(say("Hardware"), name, href=address and links.page(address))
    if hardware.placement == "partial":
        yield _fact(say("Placement"), say("Partly on the GPU"))
    for card in hardware.cards:
        yield _fact(say("GPU"), _card(card, language))
    if series.throttled == {}:  # Where there was any, it has a table.
        yield _fact(say("Throttling"), say("none reported"))
    if hardware.cpu:
        yield _fact(say("CPU"), hardware.cpu)
    if hardware.memory_bytes:
        yield _fact(say("Memory"), language.size(hardware.memory_bytes))
    if hardware.os:
        yield _fact(say("Operating system"), hardware.os)


def _card(card: Card, language: Language) -> str:
    say, limit = language.say, card.power_limit_w
    parts = [
        card.name,
        language.size(card.memory_bytes) if card.memory_bytes else "",
        say("driver %(version)s", version=card.driver) if card.driver else "",
        say("power limit %(watts)s W", watts=language.short(limit)) if limit else "",
        f"PCIe {card.pcie_link}" if card.pcie_link else "",
    ]
    return " · ".join(filter(None, parts))


def _model(model: Model, language: Language, links: Links) -> Iterator[Fact]:
    say = language.say
    yield _fact(say("Model"), model.name, href=links.page(model_address(model.name)))
    yield _fact(say("Quantisation"), model.quantisation or say("unknown"))
    source = model.source or say("unknown")
    yield _fact(say("Source"), source, href=source if is_web_address(source) else None)
    for file in model.files:
        size = f" ({language.size(file.size_bytes)})" if file.size_bytes else ""
        yield _fact(say("File"), f"{file.name}{size}")
        if file.sha256 and file.sha256 != model.sha256:
            yield _fact("SHA-256", file.sha256, code=True)
    name = say("SHA-256 of the weights")
    if model.sha256_origin == "declared":
        name = say("%(what)s (declared)", what=name)
    yield _fact(name, model.sha256 or say("unknown"), code=model.sha256 is not None)


def _pairs(values: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())
