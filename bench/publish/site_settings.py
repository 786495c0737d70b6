"""The site's settings file, read for the files that can put text on a page. No tag in it is run."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, get_args

import yaml

from bench.edition import LanguageCode
from bench.errors import BenchError
from bench.files import SITE_SETTINGS, Home, read_text, visible_files

# The settings whose text is printed on pages.
_PRINTED = (
    "site_name",
    "site_description",
    "site_author",
    "copyright",
    "repo_name",
    "repo_url",
    "theme",
    "extra_css",
    "extra_javascript",
    "nav",
    "extra",
)
# Those that only name things on this machine, or are public addresses by their purpose.
_NOT_TEXT = (
    "dev_addr",
    "watch",
    "site_dir",
    "docs_dir",
    "hooks",
    "INHERIT",
    "site_url",
    "repo_url",
)
_SNIPPET_LINE = re.compile(r"""^[ \t]*-+8<-+[ \t]+["'](.+)["'][ \t]*$""", re.MULTILINE)
_SNIPPET_BLOCK = re.compile(r"^[ \t]*-+8<-+$(.*?)^[ \t]*-+8<-+$", re.MULTILINE | re.DOTALL)


class _FromEnvironment(str):
    """Stands for a value that is tagged !ENV."""


class _Loader(yaml.BaseLoader):
    pass


_Loader.add_constructor("!ENV", lambda loader, node: _FromEnvironment())


def read_settings(path: Path) -> dict[str, Any]:
    """One settings file, with every value as text."""
    try:
        settings = _parsed(read_text(path)) if path.exists() else {}
    except (yaml.YAMLError, RecursionError) as error:
        raise BenchError(f"{path} is not valid YAML: {error}") from error
    return settings if isinstance(settings, dict) else {}


@lru_cache  # One build asks for the settings many times.
def _parsed(text: str) -> object:
    return yaml.load(text, _Loader)


def settings_files(first: Path) -> list[Path]:
    """A settings file, then those that it inherits from."""
    paths: list[Path] = []
    path = first
    while path.is_file() and path.resolve() not in map(Path.resolve, paths):
        paths.append(path)
        path = path.parent / str(read_settings(path).get("INHERIT", ""))
    return paths


def site_settings(home: Home) -> dict[str, Any]:
    """The settings with all that they inherit."""
    settings: dict[str, Any] = {}
    for path in settings_files(home.root / SITE_SETTINGS):
        settings = read_settings(path) | settings
    return settings


def docs_folder(home: Home) -> Path:
    return home.root / (str(site_settings(home).get("docs_dir", "")) or "site_src")


def site_languages(home: Home) -> list[str]:
    """Those that the site is built in. Without settings, it may yet be built in any."""
    chosen = list(_texts(_plugin_options(site_settings(home)).get("languages", [])))
    known = list(get_args(LanguageCode))
    return [code for code in chosen if code in known] or known


def public_addresses(home: Home) -> list[str]:
    """The addresses of the site, its repository and bench, which are public by their purpose."""
    settings = site_settings(home)
    addresses = [settings.get("site_url"), settings.get("repo_url")]
    addresses.append(_plugin_options(settings).get("source"))
    return [str(address) for address in addresses if address]


def source_files(home: Home) -> list[Path]:
    """The owner's files that the settings lead to: pages, templates, hooks and snippets."""
    settings = site_settings(home)
    docs = docs_folder(home)
    theme = _options(settings.get("theme"))
    pages = list(visible_files(docs))
    paths = [*settings_files(home.root / SITE_SETTINGS), *pages]
    paths += visible_files(home.root / (str(theme.get("custom_dir", "")) or "overrides"))
    paths += [home.root / hook for hook in _texts(settings.get("hooks", []))]
    snippets = _snippet_options(settings)
    if snippets is not None:
        paths += _snippets(home, docs, snippets, [page for page in pages if page.suffix == ".md"])
    return [path for path in paths if path.is_file()]


def settings_texts(path: Path) -> dict[str, str]:
    """By key, the text of each setting that could reach a page."""
    texts = {}
    for key, value in read_settings(path).items():
        if key not in _NOT_TEXT:
            texts[key] = "\n".join(_texts(value))
    return texts


def unapprovable_settings(path: Path) -> Iterator[str]:
    """A sentence for each setting that would print text which can change after approval."""
    settings = read_settings(path)
    printed = {key: settings.get(key) for key in _PRINTED}
    printed["source"] = _plugin_options(settings).get("source")
    for key, value in printed.items():
        if _reads_environment(value):
            yield f"`{key}` takes text from the environment, unread. Write the text in its place."
    snippets = _snippet_options(settings) or {}
    if str(snippets.get("url_download")).lower() in ("true", "yes", "on"):
        yield "`url_download` takes text from the web, unread. Save that text as a file instead."


def _options(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> Iterator[str]:
    """All the text in a setting. A key stays beside its value, which may tell what that is."""
    if isinstance(value, dict):
        for key, item in value.items():
            if isinstance(item, str):
                yield f"{key}: {item}"
            else:
                yield from _texts([key, item])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    else:
        yield str(value)


def _reads_environment(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_reads_environment, value.values()))
    if isinstance(value, list):
        return any(map(_reads_environment, value))
    return isinstance(value, _FromEnvironment)


def _plugin_options(settings: dict[str, Any]) -> dict[str, Any]:
    return _options_of("bench", settings.get("plugins")) or {}


def _snippet_options(settings: dict[str, Any]) -> dict[str, Any] | None:
    return _options_of("pymdownx.snippets", settings.get("markdown_extensions"))


def _options_of(name: str, entries: object) -> dict[str, Any] | None:
    """The options of a plugin or extension, or None if it is off. `entries` is a list or a map."""
    for entry in entries if isinstance(entries, list) else [entries]:
        if entry == name:
            return {}
        if name in _options(entry):
            return _options(_options(entry)[name])
    return None


def _snippets(home: Home, docs: Path, options: dict[str, Any], pages: list[Path]) -> list[Path]:
    """The files that pages include, and those that these include in turn."""
    bases = []
    for base in _texts(options.get("base_path", ".")):
        bases.append(home.root / base.replace("$config_dir", ".").replace("$docs_dir", str(docs)))
    names = list(_texts(options.get("auto_append", [])))
    for page in pages:
        names += _snippet_names(page)
    found: list[Path] = []
    while names:
        name = names.pop().strip().partition(":")[0]  # Lines or a section may follow a colon.
        path = next((base / name for base in bases if (base / name).is_file()), None)
        if path and path not in found:
            found.append(path)
            names += _snippet_names(path)
    return found


def _snippet_names(path: Path) -> list[str]:
    if not path.is_file():
        return []
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    names: list[str] = _SNIPPET_LINE.findall(text)
    for block in _SNIPPET_BLOCK.findall(text):
        names += block.splitlines()
    return names
