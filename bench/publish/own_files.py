"""The owner's own pages and templates. They go out as written, so they are approved by hash."""

import hashlib
import os
import shlex
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from bench.errors import BenchError, Refused
from bench.files import Home, read_text, visible_files
from bench.publish.shelf import Shelf
from bench.site.starter import is_starter

TEMPLATES = "overrides"


@dataclass(frozen=True)
class OwnFile:
    name: str  # Its path within the site, as the index has it.
    path: Path
    sha256: str
    waiting: bool  # Neither approved as it stands, nor a starter file as shipped.


def site_settings(home: Home) -> dict[str, Any]:
    """`mkdocs.yml` as plain text values. No tag in it is run."""
    path = home.root / "mkdocs.yml"
    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader) if path.exists() else {}
    except (yaml.YAMLError, RecursionError) as error:
        raise BenchError(f"{path} is not valid YAML: {error}") from error
    return settings if isinstance(settings, dict) else {}


def docs_folder(home: Home) -> Path:
    return home.root / str(site_settings(home).get("docs_dir", "site_src"))


def own_files(home: Home, shelf: Shelf, *folders: Path) -> list[OwnFile]:
    paths = (path for folder in folders for path in visible_files(folder) if path.is_file())
    return sorted((_own_file(home, shelf, path) for path in paths), key=lambda file: file.name)


def name_in_site(home: Home, path: Path) -> str:
    # macOS may hand back a Turkish name in another Unicode form than git does.
    return unicodedata.normalize("NFC", Path(os.path.relpath(path, home.root)).as_posix())


def _own_file(home: Home, shelf: Shelf, path: Path) -> OwnFile:
    name = name_in_site(home, path)
    content = path.read_bytes().replace(b"\r\n", b"\n")
    sha = hashlib.sha256(content).hexdigest()
    settled = shelf.index.files.get(name) == sha or is_starter(
        name, content.decode("utf-8-sig", errors="replace")
    )
    return OwnFile(name, path, sha, waiting=not settled)


def check_own_files(home: Home, shelf: Shelf, docs_dir: Path) -> None:
    """Refuse to build from a file that nobody approved.

    Templates are held to this only in a clone. In the lab, the build's own scan knows the private
    names, so the look can be worked on freely.
    """
    in_lab = home.runs.is_dir() or (home.root / "bench.toml").exists()
    folders = [docs_dir] if in_lab or not shelf.index.files else [docs_dir, home.root / TEMPLATES]
    if names := [file.name for file in own_files(home, shelf, *folders) if file.waiting]:
        raise Refused(
            f"New or changed, and not approved: {', '.join(names)}. "
            f"Read and approve with: bench approve {shlex.join(names)}"
        )
