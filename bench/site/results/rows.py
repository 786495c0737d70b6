"""Plain facts about a row."""

from bench.catalog.model_names import model_family
from bench.edition import PublicHardware, Series
from bench.site.addresses import slug


def full_label(series: Series) -> str:
    return f"{series.group} · {series.label}" if series.group else series.label


def model_name(series: Series) -> str:
    """What readers call the model, or the system under test."""
    model = series.setup.model
    if model:
        return model.display_name or model.name
    return series.setup.target or series.label


def card_name(hardware: PublicHardware) -> str:
    return hardware.display_name or hardware.name


def unsaid_quantisation(series: Series) -> str:
    """The model's quantisation, unless its name already says it."""
    model = series.setup.model
    if (
        model
        and model.quantisation
        and model.quantisation.lower() not in model_name(series).lower()
    ):
        return model.quantisation
    return ""


def family_tag(series: Series) -> str:
    """What all the quantisations of the row's model share. Empty for a system under test."""
    model = series.setup.model
    return slug(model_family(model.name)) if model else ""


def file_bytes(series: Series) -> int | None:
    """The size of the model's files, if every one is known."""
    model = series.setup.model
    return _total([file.size_bytes for file in model.files]) if model else None


def gpu_bytes(series: Series) -> int | None:
    """The memory of the row's cards together, if that of every one is known."""
    return _total([card.memory_bytes for card in series.setup.hardware.cards])


def _total(sizes: list[int | None]) -> int | None:
    if not sizes or None in sizes:
        return None
    return sum(filter(None, sizes))


def is_foreign(series: Series) -> bool:
    """Whether its figures were imported or transcribed, rather than measured by bench."""
    return bool(series.setup.imported_from) or "transcribed" in series.conditions


def model_tag(series: Series) -> str:
    """What a reader's choice of models calls this row, in the page's address."""
    return slug(model_name(series))


def card_tag(series: Series) -> str:
    """The same for a choice of cards. Empty for a system under test, which has none."""
    hardware = series.setup.hardware
    return slug(hardware.name) if hardware.name else ""
