"""Where a site keeps its files, and the one way to read or replace one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bench.errors import BenchError

MAX_FILE_BYTES = 256 * 2**20

# What the site builder calls things. `plugin.py` is the only code that works with it.
SITE_SETTINGS = "mkdocs.yml"
BUILD_COMMAND = "mkdocs build"
PREVIEW_COMMAND = "mkdocs serve"

_IGNORE_RULES = """\
# Everything here is private except what was approved.
# A private repository may track the rest: add !/runs/, !/reviews/, !/truth/ and !/notes/.
/*
!/.gitignore
!/published/
!/published.txt
"""


@dataclass(frozen=True)
class Home:
    """A site's folder. Any folder will do for measuring; only publishing needs its settings."""

    root: Path

    @classmethod
    def find(cls) -> "Home":
        """The site that holds the working folder, else the working folder itself."""
        here = Path.cwd()
        for folder in (here, *here.parents):
            is_site = (folder / SITE_SETTINGS).is_file() and (folder / "results").is_dir()
            if is_site or (folder / "bench.toml").is_file():
                return cls(folder)
        return cls(here)

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def published(self) -> Path:
        return self.results / "published"

    @property
    def runs(self) -> Path:
        return self.results / "runs"

    @property
    def reviews(self) -> Path:
        return self.results / "reviews"

    @property
    def truth(self) -> Path:
        return self.results / "truth"

    @property
    def notes(self) -> Path:
        return self.results / "notes"

    @property
    def logs(self) -> Path:
        return self.results / "logs"

    @property
    def last_run(self) -> Path:
        return self.results / "last"

    @property
    def backup_record(self) -> Path:
        return self.results / "backed-up.json"

    @property
    def database(self) -> Path:
        return self.results / "bench.duckdb"

    def make(self, folder: Path) -> Path:
        """Create a folder of `results/`, which git is first told to ignore."""
        rules = self.results / ".gitignore"
        if not rules.exists():
            write_whole(rules, _IGNORE_RULES)
        folder.mkdir(parents=True, exist_ok=True)
        return folder


def cache_folder() -> Path:
    """Downloads and hashes, which all of a user's sites share."""
    from platformdirs import user_cache_path

    return user_cache_path("homelab-bench")


def read_text(path: Path) -> str:
    """A file that a person wrote: UTF-8, with or without a byte-order mark, any line endings."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise BenchError(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MB. Split it.")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BenchError(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}.") from error
    if "\0" in text:
        raise BenchError(f"{path} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text


def file_stamp(status: os.stat_result) -> str:
    """A text that changes whenever the file does."""
    return f"{status.st_size}@{status.st_mtime_ns}"


def visible_files(folder: Path) -> Iterator[Path]:
    """The files below a folder. Hidden ones are left out, as the site builder leaves them out."""
    for parent, children, names in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if not child.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace a file so that a crash leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:  # It would name no file, or the partial one.
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            partial.unlink()


def spreadsheet_text(text: str) -> str:
    """A CSV cell that a spreadsheet shows, and does not run as a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
