"""The last wall: a built site is scanned, and a finding is traced to the file that it came from."""

import filecmp
from dataclasses import dataclass
from pathlib import Path

import bench.site
from bench.errors import BenchError, Refused
from bench.files import Home
from bench.privacy.scan import Finding, locate, scan_folder
from bench.privacy.scrub import Scrubber
from bench.publish.own_files import name_in_site
from bench.publish.shelf import Shelf

MAX_FINDINGS_SHOWN = 20


@dataclass(frozen=True)
class Built:
    site: Path
    own_pages: Path
    settings: Path
    overrides: Path | None
    installed: list[Path]  # The theme's folders, and ours.
    addresses: list[str]  # The site's own and its repository's, which are public by purpose.


def check_built_site(home: Home, shelf: Shelf, built: Built) -> None:
    def is_stock(path: Path) -> bool:
        name = path.relative_to(built.site)
        return name.parts[0] == "assets" and any(
            (folder / name).is_file() and filecmp.cmp(folder / name, path, shallow=False)
            for folder in built.installed
        )

    stock = [*built.installed, Path(bench.site.__file__).parent]
    if findings := scan_folder(built.site, _scrubber(home, shelf, built), is_stock, stock):
        # One source feeds many files: a page, its twin, the search index, the sitemap.
        firsts = {(f.text, f.file.parent.name): f for f in reversed(findings)}.values()
        lines = sorted({_told(finding, home, built) for finding in firsts})
        raise Refused(
            "The site would give away something private, so none was built:\n  "
            + "\n  ".join(lines[:MAX_FINDINGS_SHOWN])
            + "\nTake it out. If it is public after all, add it to `allow` under [private] in "
            "bench.toml, and approve again."
        )


def _scrubber(home: Home, shelf: Shelf, built: Built) -> Scrubber:
    names, allowed = _private_and_allowed(home)
    setups = [series.setup for edition in shelf.editions for series in edition.series]
    setups += [past.series.setup for edition in shelf.editions for past in edition.history]
    products = {name for setup in setups for name in (setup.engine, setup.hardware.cpu)}
    products |= {card.name for setup in setups for card in setup.hardware.cards}
    return Scrubber(names, [*shelf.allowed, *allowed, *built.addresses], filter(None, products))


def _private_and_allowed(home: Home) -> tuple[list[str], list[str]]:
    # Neither file is ever in git, so without them this is a clone, on a machine of no account.
    in_lab = (home.root / "bench.toml").exists() or home.database.exists()
    has_runs = any(home.runs.glob("*.jsonl"))
    if not (in_lab or has_runs):
        return [], []  # It has no names to learn, and is spared these imports.
    from bench.config import load_config
    from bench.privacy.names import learn_names

    config = load_config(home)
    in_runs = _names_in_runs(home) if has_runs else ()
    return learn_names(config, in_runs, this_machine=in_lab), config.private.allow


def _names_in_runs(home: Home) -> set[str]:
    """Without bench.toml, only the runs know the lab. Templates and settings may name it too."""
    from bench.store.database import open_database

    try:
        with open_database(home) as db:
            return {name for run in db.runs() for name in (*run.private_names, run.rig) if name}
    except (BenchError, OSError):
        return set()  # A damaged journal must not stop a site that is made of editions.


def _told(finding: Finding, home: Home, built: Built) -> str:
    """By its source, since the output is about to be removed."""
    copied = built.own_pages / finding.file
    page = finding.file.parent
    likely = [copied]
    if finding.file.stem in ("index", "data"):
        likely += [built.own_pages / f"{page}.md", built.own_pages / page / "index.md"]
        likely += [home.published / f"{page.name}.json"]
    if finding.line == 0:
        source = next(filter(Path.is_file, likely), built.site / finding.file)
        return f"{name_in_site(home, source)}: {finding.kind}, by its name or type: {finding.text}"
    folders = filter(None, (built.own_pages, built.overrides))
    others = [built.settings, *(path for folder in folders for path in sorted(folder.rglob("*")))]
    sources = filter(Path.is_file, [*likely, *others, *sorted(home.published.glob("*.json"))])
    source, line = locate(finding.text, sources) or (built.site / finding.file, finding.line)
    return f"{name_in_site(home, source)}, line {line}: {finding.kind}: {finding.text}"
