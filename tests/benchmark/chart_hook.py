"""The usual way to chart in MkDocs, as a hook: Altair draws into the Markdown at every build."""

import random

import altair as alt
import vl_convert

PER_PAGE = 4


def _chart(dice):
    rows = [
        {"model": f"model {n}", "tokens": tokens, "rate": dice.uniform(20, 160)}
        for n in range(3)
        for tokens in (1000, 7500, 8000, 20_000, 31_000)
    ]
    base = alt.Chart(alt.Data(values=rows)).encode(x="tokens:Q", y="rate:Q", color="model:N")
    svg = vl_convert.vegalite_to_svg((base.mark_line() + base.mark_point()).to_dict())
    return f"<figure>{svg}</figure>"


def on_page_markdown(markdown, page, **_):
    dice = random.Random(page.url)
    return "\n\n".join([markdown, *(_chart(dice) for _ in range(PER_PAGE))])
