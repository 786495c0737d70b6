"""What the theme's frame is given as `bench`. The theme escapes nothing, so this does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from markupsafe import escape

from bench.site.addresses import FEED, Links, joined
from bench.site.language import NAMES
from bench.site.pages import MENU, Tree


def frame(
    trees: Sequence[Tree],
    tree: Tree,
    links: Links,
    own_menu: Sequence[tuple[str, str, bool]],
    address: str | None,
    title: str,
    description: str,
) -> dict[str, object]:
    """`address` is None for a page that is not generated, and so has no twin in other languages."""
    say = tree.language.say
    section = None if address is None else address.partition("/")[0]
    if section is not None and section not in MENU:
        section = "tests"
    menu = [(say(item[0]), links.page(place), place == section) for place, item in MENU.items()]

    def once(name: str, caller: Callable[[], str]) -> str:
        """A part of the frame that depends only on the language and the page's depth."""
        if (name, links.root) not in tree.frame_parts:
            tree.frame_parts[name, links.root] = caller()
        return tree.frame_parts[name, links.root]

    return {
        "once": once,
        "title": escape(title),
        "description": escape(description),
        "is_home": address == "",
        "is_generated": address is not None,
        "root": links.root,
        "feed": links.file(joined(tree.prefix, FEED)),
        "menu": [(escape(name), escape(href), here) for name, href, here in (*menu, *own_menu)],
        "languages": [
            (code, NAMES[code], replace(links, prefix=other.prefix).page(address or ""))
            for other in trees
            if (code := other.language.code) != tree.language.code
        ],
        "to_dark": say("Switch to dark colours"),
        "to_light": say("Switch to light colours"),
        "footer": say("Measured and published with homelab-bench."),
    }
