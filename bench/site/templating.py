"""The Jinja environment of the page templates."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import jinja2

from bench import __version__
from bench.site.results.rows import full_label
from bench.site.text.wording import Wording

TEMPLATES = Path(__file__).with_name("templates")


def compiled_templates() -> jinja2.BytecodeCache:
    """Keeps compiled templates in the user's temporary folder. Compiling is slow.

    Jinja compiles a template again when its source changes.
    """
    return jinja2.FileSystemBytecodeCache(pattern=f"bench-{__version__}-{jinja2.__version__}-%s")


def environment(wording: Wording, overrides: Sequence[Path]) -> jinja2.Environment:
    """An override shadows the template of its name, and can extend it as `default/NAME`."""
    shipped = jinja2.FileSystemLoader(TEMPLATES)
    loaders = [
        jinja2.FileSystemLoader(overrides, encoding="utf-8-sig"),
        shipped,
        jinja2.PrefixLoader({"default": shipped}),
    ]
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        extensions=["jinja2.ext.i18n"],
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants takes longer than it saves.
        undefined=jinja2.StrictUndefined,
        bytecode_cache=compiled_templates(),
    )
    language = wording.language
    templates.policies["ext.i18n.trimmed"] = True
    templates.install_gettext_translations(language.translations, newstyle=True)  # type: ignore[attr-defined]
    templates.globals["language"] = language
    templates.filters.update(
        day=language.day,
        percent=language.percent,
        label=full_label,
        engine=wording.engine,
        setup_name=wording.setup_part,
    )
    return templates


@cache
def picture_template() -> jinja2.Template:
    """Owners cannot override it, since the words in a picture cannot be scanned."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
    return templates.get_template("preview.svg")
