"""The scan of a built site for leaks. Each finding is traced to the file that it came from."""

import filecmp
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import bench.site
from bench.errors import BenchError, Refused
from bench.files import Home
from bench.privacy.scan import FileLeak, locate, scan_folder
from bench.privacy.scrub import Scrubber
from bench.publish.own_files import OwnFile, name_in_site
from bench.publish.own_scan import leaks_in
from bench.publish.owner_text import free_text
from bench.publish.published import PublishedStore
from bench.publish.site_settings import docs_folder

MAX_FINDINGS_SHOWN = 20


def check_built_site(
    home: Home,
    store: PublishedStore,
    folder: Path,
    files: Sequence[OwnFile],
    theme_folders: Sequence[Path],
    public_addresses: Iterable[str],
) -> None:
    """Refuse if the site in `folder` holds anything private.

    `theme_folders` hold installed files, which are not searched where they were copied unchanged.
    """

    def is_from_theme(path: Path) -> bool:
        name = path.relative_to(folder)
        if name.parts[0] != "assets":
            return False
        originals = [theme / name for theme in theme_folders if (theme / name).is_file()]
        return any(filecmp.cmp(original, path, shallow=False) for original in originals)

    scrubber = _scrubber(home, store, public_addresses)
    stock = [*theme_folders, Path(bench.site.__file__).parent]
    findings = scan_folder(folder, scrubber, is_from_theme, stock, _owner_text(home, store, files))

    # One source feeds many files: a page, its twin, the search index, the sitemap.
    firsts: dict[tuple[str, str], FileLeak] = {}
    for finding in findings:
        firsts.setdefault((finding.text, finding.file.parent.name), finding)
    lines = {_traced(finding, home, files) for finding in firsts.values()}
    for file in files:
        if file.state == "inherited":  # No approval has applied the full rules to it.
            leaks = leaks_in(home, file, scrubber)
            lines |= {f"{place}: {kind}: {text}" for place, kind, text in leaks}
    if lines:
        raise Refused(
            "The site would give away something private, so none was built:\n  "
            + "\n  ".join(sorted(lines)[:MAX_FINDINGS_SHOWN])
            + "\nTake it out. If it is public after all, add it to `allow` under [private] in "
            "bench.toml, and approve again."
        )


def _scrubber(home: Home, store: PublishedStore, public_addresses: Iterable[str]) -> Scrubber:
    products = set()
    for edition in store.shown:
        for part in (edition, *edition.excerpts):
            for series in part.all_series:
                hardware = series.setup.hardware
                products |= {series.setup.engine, hardware.cpu}
                products |= {card.name for card in hardware.cards}
    names, allowed = _private_and_allowed(home)
    return Scrubber(names, [*store.allowed, *allowed, *public_addresses], filter(None, products))


def _private_and_allowed(home: Home) -> tuple[list[str], list[str]]:
    # Neither file is ever in git, so without them this is a clone, whose machine is no secret.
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
    """The hosts and users that the runs met, which bench.toml may not list."""
    from bench.store.database import open_database

    try:
        with open_database(home) as db:
            return {name for run in db.runs() for name in (*run.private_names, run.rig) if name}
    except (BenchError, OSError):
        return set()  # A damaged journal must not stop a site that is made of editions.


def _owner_text(
    home: Home, store: PublishedStore, files: Sequence[OwnFile]
) -> Iterator[tuple[Path, str]]:
    for file in files:
        if not file.is_starter:
            yield file.path, file.text or ""
    for edition in store.shown:
        yield home.published / f"{edition.page}.json", "\n".join(free_text(edition))


def _traced(finding: FileLeak, home: Home, files: Sequence[OwnFile]) -> str:
    """Describe a finding by its source, since the built file is about to be removed."""
    docs, page = docs_folder(home), finding.file.parent
    likely = [docs / finding.file]
    if finding.file.stem in ("index", "data"):
        likely += [docs / f"{page}.md", docs / page / "index.md"]
        likely += [home.published / f"{page.name}.json"]
    likely = [path for path in likely if path.is_file()]
    built = f"{finding.file.as_posix()} in the site"

    if finding.line == 0:
        source = name_in_site(home, likely[0]) if likely else built
        return f"{source}: {finding.kind}, by its name or type: {finding.text}"
    others = [*(file.path for file in files), *sorted(home.published.glob("*.json"))]
    place = f"{built}, line {finding.line}"
    if found := locate(finding.text, [*likely, *others]):
        place = f"{name_in_site(home, found[0])}, line {found[1]}"
    return f"{place}: {finding.kind}: {finding.text}"
