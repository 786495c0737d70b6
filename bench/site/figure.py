"""A drawn chart with its slots filled: names, numbers and tooltips in one language."""

from collections.abc import Mapping
from functools import lru_cache
from html import escape

from markupsafe import Markup

from bench.edition import Series
from bench.site import cells
from bench.site.language import Language
from bench.site.numbers import is_percent
from bench.site.plots import DASHES, Plot, label_lines
from bench.site.wording import Wording

# In the order of `drawing`'s shapes, which tell lines apart without colour.
_SHAPES = ["●", "■", "▲", "◆", "▼", "✚", "►", "◄"]
_LENGTHS_NAMED = 3


class _Slots(dict[str, str]):
    """Each slot is worked out once, by the method that is named for its kind."""

    def __init__(self, plot: Plot, wording: Wording, colours: Mapping[str, int]) -> None:
        self.plot = plot
        self.wording = wording
        self.language = wording.language
        self.colours = colours

    def __missing__(self, slot: str) -> str:
        kind, _, argument = slot.partition(":")
        self[slot] = filled = escape(getattr(self, kind)(argument))
        return filled

    def colour(self, series: str) -> str:
        return f"var(--bench-{self.colours[self.plot.series[int(series)].label]})"

    def name(self, place: str) -> str:
        series, line = map(int, place.split("."))
        return label_lines(self.plot.label(self.plot.series[series]))[line]

    def number(self, series: str) -> str:
        if figure := self.plot.figures[int(series)]:
            return self.wording.shown(figure).number
        why = cells.missing(self.wording, self.plot.series[int(series)], self.plot.cases[0])
        return why or self.language.say("not measured")

    def value(self, tick: str) -> str:
        return _tick(self.language, tick, is_percent(self.plot.metric))

    def x(self, tick: str) -> str:
        return _tick(self.language, tick, False)

    def title(self, axis: str) -> str:
        say, plot = self.language.say, self.plot
        if axis == "x":
            timed = plot.form == "trace"
            return say("Seconds into the run") if timed else say("Prompt tokens (log scale)")
        if plot.form != "bars":
            return plot.metric.unit  # The heading is right above it.
        return self._what()

    def _what(self) -> str:
        heading = self.wording.heading(self.plot.metric)
        case = self.plot.cases[0] if self.plot.form == "bars" else None
        return f"{heading}, {self.wording.case(case)}" if case else heading

    def tip(self, mark: str) -> str:
        if self.plot.form == "trace":
            return self.plot.series[int(mark)].label
        figure = self.plot.figures[int(mark)]
        assert figure is not None  # Only a figure is drawn.
        label = self.wording.sheet.series[figure.series].label
        where = f", {self.wording.case(figure.case)}" if figure.case else ""
        span = self.wording.shown(figure).interval
        tip = f"{label}{where}: {self.wording.amount(figure)}"
        return f"{tip}, {span}, n={figure.n}" if span and figure.n else tip

    def summary(self, _: str) -> str:
        names = self.language.listing([self.plot.label(series) for series in self.plot.series])
        return self.language.say(
            "Chart: %(what)s, for %(who)s. The table beside it has the numbers.",
            what=self._what(),
            who=names,
        )


@lru_cache(maxsize=1024)
def _tick(language: Language, number: str, as_percent: bool) -> str:
    return language.tick(float(number), as_percent)


def chart(plot: Plot, drawing: str, wording: Wording, colours: Mapping[str, int]) -> Markup:
    slots = _Slots(plot, wording, colours)
    parts = drawing.split("@@")
    parts[1::2] = map(slots.__getitem__, parts[1::2])
    legend = ""
    if plot.form != "bars":
        keys = [_key(plot, n, slots[f"colour:{n}"], wording) for n in range(len(plot.series))]
        legend = f"<figcaption>\n{''.join(keys)}</figcaption>\n"
    return Markup(f'<figure class="bench-chart">{"".join(parts)}\n{legend}</figure>\n')


def _key(plot: Plot, index: int, colour: str, wording: Wording) -> str:
    """One line's entry in the legend."""
    if plot.form == "lines":
        sign = f'<b aria-hidden="true" style="color:{colour}">{_SHAPES[index]}</b>'
    else:
        dashes = " ".join(map(str, DASHES[index]))
        sign = (
            f'<svg aria-hidden="true" viewBox="0 0 24 8"><path d="M0 4h24" stroke="{colour}" '
            f'stroke-width="2" stroke-dasharray="{dashes}"/></svg>'
        )
    missing = _missing(plot, plot.series[index], wording)
    remark = missing and f" <small>({escape(missing)})</small>"
    return f"<span>{sign} {escape(plot.series[index].label)}{remark}</span>\n"


def _missing(plot: Plot, series: Series, wording: Wording) -> str:
    sheet, language = wording.sheet, wording.language
    lengths = [
        language.fixed(sheet.cases[case or ""].tokens or 0)
        for case in plot.cases
        if (series.key, plot.metric.name, case) not in sheet.figures
    ]
    if len(lengths) > _LENGTHS_NAMED:
        return language.say("no figure at %(number)s lengths", number=len(lengths))
    return language.say("no figure at %(lengths)s", lengths=" / ".join(lengths)) if lengths else ""
