"""A run's setup as an edition shows it."""

from collections.abc import Mapping

from bench import edition
from bench.analysis.naming import hardware_name
from bench.publish.compose.display_names import DisplayNames
from bench.records import Gpu, Hardware, ModelInfo
from bench.store.database import RunInfo

PcieLinks = Mapping[str, tuple[int, int]]  # By card: the link's generation and width.


def public_setup(run: RunInfo, links: PcieLinks, names: DisplayNames) -> edition.PublicSetup:
    setup, engine = run.setup, run.setup.engine
    return edition.PublicSetup(
        hardware=_hardware(setup.hardware, links, names),
        engine=engine.name if engine else None,
        engine_version=engine.version if engine else None,
        backend=engine.backend if engine else None,
        cpu_features=engine.cpu_features if engine else None,
        model=_model(setup.model, names) if setup.model else None,
        target=setup.target,
        settings=setup.settings,
        sampling=vars(setup.sampling) if setup.sampling else {},
        sampling_policy=setup.sampling_policy,
        not_applied=setup.not_applied,
        labels=setup.labels,
        suite_sha256=run.recipe.sha256,
        judge=setup.judge,
        imported_from=setup.imported_from,
        source_link=setup.source_link,
        bench_version=run.bench_version,
    )


def _hardware(hardware: Hardware, links: PcieLinks, names: DisplayNames) -> edition.PublicHardware:
    return edition.PublicHardware(
        name=hardware_name(hardware),
        origin=hardware.origin,
        placement=hardware.placement,
        cards=[_card(gpu, links) for gpu in hardware.used],
        cpu=hardware.cpu,
        memory_bytes=hardware.memory_bytes,
        os=hardware.os,
        display_name=names.hardware(hardware),
    )


def _card(gpu: Gpu, links: PcieLinks) -> edition.Card:
    link = links.get(gpu.id or "")
    return edition.Card(
        name=gpu.name,
        memory_bytes=gpu.memory_bytes,
        driver=gpu.driver,
        power_limit_w=gpu.power_limit_w,
        pcie_link=f"{link[0]}.0 x{link[1]}" if link else None,
    )


def _model(model: ModelInfo, names: DisplayNames) -> edition.Model:
    public_fields = model.model_dump(include=edition.field_names(edition.Model))
    return edition.Model(**public_fields, display_name=names.model(model))
