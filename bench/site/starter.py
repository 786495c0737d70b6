"""A new site is a copy of the repository's root, whose files the wheel carries."""

import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Literal

from bench.errors import BenchError
from bench.files import SITE_SETTINGS, read_text, visible_files, write_whole

IGNORE_ALL = "/*"  # The rule of .gitignore that makes the rest of it a list of what git takes.
WORKFLOW = ".github/workflows/pages.yml"

Outcome = Literal["written", "updated", "kept"]

_PROJECT_RULES = "\n# The source of bench itself"  # In .gitignore, what follows is not for sites.
_LANGUAGES = re.compile(r"languages: \[(?:en|tr)(?:, ?(?:en|tr))?\]")
_EARLIER_WORKFLOWS = ("9566a530735da5b06abc82ca082ea256",)


@cache
def starter_files() -> dict[str, str]:
    """The text of each starter file, by its path from the site's root."""
    in_wheel = Path(__file__).with_name("starter_files")
    root = in_wheel if in_wheel.is_dir() else Path(__file__).parents[2]
    templates = [path.relative_to(root).as_posix() for path in visible_files(root / "overrides")]
    names = [".gitignore", "results/.gitignore", "site_src/index.md", *sorted(templates)]
    files = {name: read_text(root / name) for name in (*names, WORKFLOW, SITE_SETTINGS)}
    files[".gitignore"] = files[".gitignore"].partition(_PROJECT_RULES)[0]
    return files


def is_starter(name: str, text: str) -> bool:
    """Whether a file, named from the site's root, is as this or an earlier release shipped it."""
    if name == WORKFLOW:
        return fingerprint(text) in _EARLIER_WORKFLOWS
    if name == SITE_SETTINGS:
        text = _LANGUAGES.sub("languages: [en]", text)
    return (fingerprint(text), name) in _shipped()


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").encode()).hexdigest()[:32]


def init_site(
    folder: Path, languages: Sequence[str] = ("en",), tracked: Sequence[str] = ()
) -> dict[str, Outcome]:
    """Add the starter files that `folder` lacks, and renew those that are still as shipped.

    `tracked` names the files and folders at its top that git already has, and so goes on taking.
    """
    if folder.exists() and not folder.is_dir():
        raise BenchError(f"{folder} is a file. Name a folder for the site.")
    wanted = dict(starter_files())
    present = {name: read_text(folder / name) for name in wanted if (folder / name).exists()}

    chosen = _LANGUAGES.search(present.get(SITE_SETTINGS, ""))
    line = chosen[0] if chosen else f"languages: [{', '.join(languages)}]"
    wanted[SITE_SETTINGS] = _LANGUAGES.sub(line, wanted[SITE_SETTINGS])
    wanted[".gitignore"] = _ignore_rules(present.get(".gitignore", ""), tracked)
    # An edited template may rely on the other templates, and on the settings, as they are.
    templates = [name for name in present if name.endswith(".html")]
    is_customised = not all(is_starter(name, present[name]) for name in templates)
    frozen = [*templates, SITE_SETTINGS] if is_customised else []

    outcomes: dict[str, Outcome] = {}
    for name, text in wanted.items():
        if name not in present:
            outcomes[name] = "written"
        elif present[name] == text or name in frozen:
            outcomes[name] = "kept"
        elif name == ".gitignore" or is_starter(name, present[name]):
            outcomes[name] = "updated"
        else:
            outcomes[name] = "kept"
        if outcomes[name] != "kept":
            write_whole(folder / name, text)
    return outcomes


def _ignore_rules(present: str, tracked: Sequence[str]) -> str:
    """Our rules, then the owner's, which win because they come later."""
    if IGNORE_ALL in present.splitlines():
        return present
    rules = starter_files()[".gitignore"]
    for name in tracked:
        rule = "!/" + re.sub(r"([][*?\\])", r"\\\1", name)
        if name != "bench.toml" and not {rule, f"{rule}/"} & set(rules.splitlines()):
            rules += f"{rule}\n"
    return f"{rules}\n{present}" if present else rules


@cache
def _shipped() -> set[tuple[str, ...]]:
    """Hashes, not the files: in a clone that is used as a site, the owner edits the files."""
    lines = read_text(Path(__file__).with_name("starter_hashes.txt")).splitlines()
    return {tuple(line.split(maxsplit=1)) for line in lines}
