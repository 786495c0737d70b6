"""Looking for private names in the owner's own files. They are refused, never rewritten."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.files import Home, read_text
from bench.privacy.scan import scan_folder
from bench.privacy.scrub import Scrubber
from bench.publish.own_files import OwnFile, name_in_site, site_settings
from bench.publish.scrubbing import Secrets, decision_wanted

# The folder scan covers every file, but leaves out the rules that go by the words around a value.
_TEXT = (
    ".md",
    ".markdown",
    ".txt",
    ".html",
    ".htm",
    ".csv",
    ".tsv",
    ".json",
    ".yml",
    ".yaml",
    ".toml",
    ".css",
    ".js",
    ".sh",
    ".py",
)
# The settings whose text reaches a page.
_SHOWN = ("site_name", "site_description", "site_author", "copyright", "nav", "extra")


def scan_own(
    home: Home, files: Sequence[OwnFile], folders: Sequence[Path], secrets: Secrets
) -> tuple[list[str], set[str]]:
    """A line for each finding, and the values that were let through."""
    settings = site_settings(home)
    scrubber = secrets.scrubber(str(settings.get(key, "")) for key in ("site_url", "repo_url"))
    found = dict.fromkeys([*_in_files(home, files, folders, scrubber)])
    for key in _SHOWN:
        for leak in scrubber.find("\n".join(_texts(settings.get(key, "")))):
            found[f"mkdocs.yml, {key}", leak.kind, leak.text] = None
    return [_advice(*finding) for finding in found], scrubber.cleared


def _in_files(
    home: Home, files: Sequence[OwnFile], folders: Sequence[Path], scrubber: Scrubber
) -> Iterator[tuple[str, str, str]]:
    paths = {file.path for file in files}
    for file in files:
        if file.path.suffix.lower() in _TEXT:
            for line, kind, text in scrubber.find(read_text(file.path)):
                yield f"{file.name}, line {line}", kind, text
    for folder in folders:
        for finding in scan_folder(folder, scrubber, lambda path: path not in paths):
            name = name_in_site(home, folder / finding.file)
            yield f"{name}, line {finding.line}" if finding.line else name, *finding[2:]


def _texts(setting: object) -> Iterator[str]:
    if isinstance(setting, dict):
        yield from _texts([*setting, *setting.values()])
    elif isinstance(setting, list):
        for item in setting:
            yield from _texts(item)
    else:
        yield str(setting)


def _advice(place: str, kind: str, text: str) -> str:
    if kind == "undecided":
        return f"{place}: {decision_wanted([text])}"
    return (
        f"{place}: private ({kind}): {text[:200]}. Remove it or, if it is meant to be public, "
        "add it to `allow` under [private] in bench.toml."
    )
