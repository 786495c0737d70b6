"""What a million tokens cost in electricity, and how much speed a card gives for its price."""

from collections.abc import Sequence
from dataclasses import replace

from bench.analysis.figures import Figures
from bench.config import HardwareConfig, PricesConfig
from bench.edition import Cost, Finding
from bench.publish.compose.findings import rounded
from bench.records import Metric

_JOULES_PER_KWH = 3_600_000


def declared_prices(
    series: str, prices: PricesConfig | None, hardware: HardwareConfig
) -> Cost | None:
    if prices is None:
        return None
    return Cost(
        series=series,
        currency=prices.currency,
        kwh_price=prices.kwh,
        hardware_price=hardware.price,
        priced_on=hardware.priced_on,
    )


def cost_of(
    prices: Cost, figures: Figures, metrics: Sequence[Metric], speed: Finding | None
) -> Cost | None:
    """Work out a row's costs at the given prices. None where it has nothing that they apply to.

    `speed` is the finding whose metric and case stand for the speed of the page's rows.
    """
    cost = Cost(series=prices.series, currency=prices.currency)
    # Energy at the wall is declared before that of the cards alone, and so is preferred.
    energies = []
    for metric in metrics:
        if metric.topic == "energy" and metric.unit == "J":
            # Energy that is measured case by case is taken where the speed is.
            case = speed.case if speed and not metric.overall else None
            if (metric.name, case) in figures:
                energies.append(figures[metric.name, case])
    if energies and prices.kwh_price:
        kwh = energies[0].value * 1_000_000 / _JOULES_PER_KWH
        cost = replace(
            cost,
            kwh_price=prices.kwh_price,
            million_tokens=rounded(kwh * prices.kwh_price),
            energy_metric=energies[0].metric,
        )
    rate = figures.get((speed.metric, speed.case)) if speed else None
    if rate and prices.hardware_price:
        cost = replace(
            cost,
            hardware_price=prices.hardware_price,
            priced_on=prices.priced_on,
            speed_per_thousand=rounded(rate.value * 1000 / prices.hardware_price),
            speed_metric=rate.metric,
            speed_case=rate.case,
        )
    return cost if cost.kwh_price or cost.hardware_price else None
