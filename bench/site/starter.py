"""A new site is a copy of the repository's root, whose files the wheel carries."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from bench.errors import BenchError
from bench.files import read_text, write_whole

FILES = [
    ".gitignore",
    "results/.gitignore",
    "site_src/index.md",
    "overrides/main.html",
    "overrides/404.html",
    "overrides/partials/header.html",
    "overrides/assets/look.css",
    "overrides/assets/icon.svg",
    ".github/workflows/pages.yml",
    "mkdocs.yml",
]
# Hashes, not the files: in a clone that is used as a site, the owner edits the shipped copy itself.
# Those of earlier releases stay, so that an upgrade asks for no approval.
_SHIPPED = {
    ("site_src/index.md", "017b84dc6177d5e10612adc7855cb744"),
    ("overrides/main.html", "8f3d028d37db559d40ca4cb8cc9e7c1b"),
    ("overrides/404.html", "1aff410b725d59092ad692104bb2e074"),
    ("overrides/partials/header.html", "cd116c07c78955e94e2e86ad8445686f"),
    ("overrides/assets/look.css", "5b8b8b9d9de46aa10cf34ba1848431cb"),
    ("overrides/assets/icon.svg", "970107792df4971438f5e6f9cf1dc16d"),
}


def is_starter(relative_path: str, text: str) -> bool:
    """Whether a file, named from the site's root, is still as it was shipped."""
    return (relative_path, fingerprint(text)) in _SHIPPED


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.replace("\r\n", "\n").encode()).hexdigest()[:32]


def init_site(folder: Path, languages: Sequence[str] = ("en",)) -> dict[str, bool]:
    """Add the starter files that `folder` lacks. Says of each whether it was written."""
    if folder.exists() and not folder.is_dir():
        raise BenchError(f"{folder} is a file. Name a folder for the site.")
    written = {}
    for name, text in _starter_files().items():
        path = folder / name
        if name == "mkdocs.yml":
            text = text.replace("languages: [en]", f"languages: [{', '.join(languages)}]")
        if not path.exists():
            write_whole(path, text)
            written[name] = True
        else:
            written[name] = name == ".gitignore" and _add_rules(path, text)
    return written


def _add_rules(path: Path, rules: str) -> bool:
    """An existing repository must ignore bench.toml too."""
    present = read_text(path)
    missing = [line for line in rules.splitlines() if line and line not in present.splitlines()]
    if missing:
        write_whole(path, "\n".join([present.rstrip("\n"), "", *missing, ""]))
    return bool(missing)


def _starter_files() -> dict[str, str]:
    in_wheel = Path(__file__).with_name("starter_files")
    root = in_wheel if in_wheel.is_dir() else Path(__file__).parents[2]
    return {name: read_text(root / name) for name in FILES}
