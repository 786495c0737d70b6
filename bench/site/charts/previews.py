"""The picture that a chat or a forum shows with a link to a page."""

import hashlib
from io import BytesIO
from textwrap import shorten, wrap
from typing import NamedTuple

from bench.site.results.rows import full_label
from bench.site.templating import picture_template
from bench.site.text.titles import PageText

STYLE = 2  # Raise it when `templates/preview.svg` changes, so that pictures are drawn again.
_MAX_BARS = 4
_COLOURS = 32


class PreviewBar(NamedTuple):
    label: str
    text: str
    share: float  # Of the longest bar.


class PreviewPicture(NamedTuple):
    """All that the picture says. It comes from an approved edition, and from nowhere else."""

    title: str
    summary: str
    caption: str
    bars: list[PreviewBar]
    footer: str

    @property
    def key(self) -> str:
        return hashlib.sha256(f"{STYLE}{self!r}".encode()).hexdigest()[:20]


def preview_of(text: PageText) -> PreviewPicture:
    """A page's title and finding, above bars for the first rows of its leading figure."""
    wording, results = text.wording, text.page.sections[0]
    caption, figures = "", []
    for measure in results.key_measures[:1]:
        caption = wording.measure(results, measure)
        for series in results.ranked(measure):
            found = results.find(series, *measure)
            if found:
                figures.append(found)
    figures = figures[:_MAX_BARS]
    top = max((found.figure.value for found in figures), default=0)
    if figures and figures[0].metric.format == "percent":
        top = 1
    bars = []
    for found in figures:
        share = max(0, found.figure.value / top) if top > 0 else 0
        bars.append(PreviewBar(full_label(found.series), wording.amount(found), round(share, 3)))
    footer = wording.provenance(results.edition.series)
    return PreviewPicture(text.title, text.summary, caption, bars, footer)


def draw_preview(picture: PreviewPicture) -> bytes:
    import vl_convert
    from PIL import Image

    def cut(text: str, characters: int) -> str:
        text = "".join(filter(str.isprintable, shorten(text, 1000)))
        return text if len(text) <= characters else f"{text[: characters - 1]}…"

    svg = picture_template().render(
        picture=picture,
        cut=cut,
        title_lines=wrap(cut(picture.title, 200), 44, max_lines=2, placeholder="…"),
        summary_lines=wrap(cut(picture.summary, 400), 78, max_lines=3, placeholder="…"),
    )
    # A small palette makes the file a sixth of the size, and every picture goes into git.
    drawn = Image.open(BytesIO(vl_convert.svg_to_png(svg))).convert("RGB")
    png = BytesIO()
    drawn.quantize(_COLOURS, Image.Quantize.FASTOCTREE).save(png, "PNG")
    return png.getvalue()
