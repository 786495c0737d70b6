"""The files with which an owner changes a suite: `suites/NAME/` in the site's folder."""

from pathlib import Path

from bench.files import Home, read_text


def own_file(home: Home, suite: str, name: str) -> Path | None:
    path = home.root / "suites" / suite / name
    return path if path.exists() else None


def own_text(home: Home, suite: str, name: str) -> str | None:
    """The file's text, or None if there is no such file. An empty one switches a default off."""
    path = own_file(home, suite, name)
    return read_text(path).strip() if path else None
