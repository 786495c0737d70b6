"""The Jinja environment of the page templates."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import jinja2

from bench import __version__
from bench.site import labels
from bench.site.addresses import FEED, joined
from bench.site.deductions import translated
from bench.site.language import Language, language_of
from bench.site.setup import definitions, engine_name
from bench.site.sheet import full_label

TEMPLATES = Path(__file__).with_name("templates")


def compiled_templates() -> jinja2.BytecodeCache:
    """Compiling is a fifth of a small build. Jinja keeps these in the user's own temporary folder,
    and compiles a template again when its source changes.
    """
    return jinja2.FileSystemBytecodeCache(pattern=f"bench-{__version__}-{jinja2.__version__}-%s")


def compile_templates() -> None:
    """Fills the store of compiled templates, with the largest first."""
    templates = environment(language_of("en"), [])
    for path in sorted(TEMPLATES.iterdir(), key=lambda path: -path.stat().st_size):
        templates.get_template(path.name)


def environment(language: Language, overrides: Sequence[Path]) -> jinja2.Environment:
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
    templates.policies["ext.i18n.trimmed"] = True
    templates.install_gettext_translations(language.translations, newstyle=True)  # type: ignore[attr-defined]
    templates.globals.update(
        language=language, feed=lambda links: links.file(joined(links.prefix, FEED))
    )
    templates.filters.update(
        day=language.day,
        percent=language.percent,
        label=full_label,
        definitions=definitions,
        deduction=partial(translated, language=language),
        engine=partial(engine_name, language=language),
        setup_name=partial(labels.setup_name, language),
    )
    return templates
