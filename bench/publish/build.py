"""From approved editions to a scanned site. `build_site` is the whole build.

Only a theme is left to the caller: it puts a frame around each page's body, and adds the owner's
own pages.
"""

import os
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import bench
from bench.errors import Refused, Say
from bench.files import PREVIEW_COMMAND, Home
from bench.privacy.scrub import PLACEHOLDER
from bench.publish.file_watch import watch_reads
from bench.publish.final_scan import check_built_site
from bench.publish.own_files import OwnFile, own_files
from bench.publish.published import PublishedStore, read_published
from bench.publish.undone import check_nothing_undone, write_notice_list
from bench.publish.waiting import waiting_pages
from bench.site import search
from bench.site.charts.store import ChartStore
from bench.site.render import Preview, RenderedSite, SiteInput, SitePage, render_site


@dataclass(frozen=True)
class BuildOptions:
    destination: Path
    name: str
    languages: Sequence[str] = ("en",)
    url: str = ""
    repository_url: str = ""
    source_url: str = ""  # Where readers can get bench.
    directory_urls: bool = True
    template_folders: Sequence[Path] = ()  # The owner's page templates.
    theme_folders: Sequence[Path] = ()  # Installed ones, which need no approval.
    sources: Sequence[Path] = ()  # The owner's files, as far as the caller knows them.


class SiteInProgress:
    """A site whose pages the caller is to frame, and to write into `folder`."""

    def __init__(self, site: RenderedSite, folder: Path, options: BuildOptions) -> None:
        self.site = site
        self.folder = folder
        self._options = options
        self._searched: dict[str, search.SearchedPage] = {}
        self._own_addresses: set[str] = set()

    def body(self, page: SitePage, intro_html: str = "") -> str:
        """Render a generated page's body, which search will then know."""
        html = page.body(intro_html)
        link = f"{page.address}/" if page.address else ""
        if not self._options.directory_urls:
            link += "index.html"
        words = search.words_in(html)
        self._searched[page.address] = search.SearchedPage(
            link, page.title, page.description, words
        )
        return html

    def add_own_page(self, address: str, page: search.SearchedPage) -> None:
        """Let search know one of the owner's pages."""
        self._searched[address] = page
        self._own_addresses.add(address)

    def write_files(self) -> None:
        """Write all that stands beside the pages: downloads, feeds, redirects and search."""
        for name, make in self.site.files.items():
            self._write(name, make())
        for language in self._options.languages:
            index = search.search_index(self._pages_in(language))
            self._write(search.index_address(language), index)

    def _write(self, name: str, content: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)

    def _pages_in(self, language: str) -> list[search.SearchedPage]:
        """Those of that language, and the owner's that have no twin in it. Method comes first."""
        first_language = self._options.languages[0]
        pages = {}
        for address, page in self._searched.items():
            written_in = self.site.language_at(address)
            is_shared = address in self._own_addresses and written_in == first_language
            has_twin = f"{language}/{address}" in self._searched
            if written_in == language or (is_shared and not has_twin):
                pages[address.removeprefix(f"{language}/")] = page
        ranks = {"method": -1, "": 1, language: 1}
        return [pages[address] for address in sorted(pages, key=lambda a: ranks.get(a, 0))]


@contextmanager
def build_site(home: Home, options: BuildOptions, say: Say) -> Iterator[SiteInProgress]:
    """Check what is approved, render it, let the block write the pages, and scan the result.

    All is written to a temporary folder, and moves to the destination only after the scan. So a
    build that fails, or is killed, leaves nothing unscanned there.
    """
    _empty(options.destination)  # It may hold a page that has since been withdrawn.
    store = read_published(home)
    check_nothing_undone(home, store)
    _check_approved(own_files(home, store, options.sources))

    with tempfile.TemporaryDirectory(prefix="bench-site-") as temporary:
        folder = Path(temporary)
        with watch_reads() as read:
            site = SiteInProgress(_render(home, options, store, {}), folder, options)
            yield site
        site.write_files()
        write_notice_list(folder, store)
        files = own_files(home, store, [*options.sources, *_owners_among(read, home, options)])
        _check_approved(files)
        addresses = [options.url, options.repository_url, options.source_url]
        check_built_site(home, store, folder, files, options.theme_folders, addresses)
        _move_site(folder, options.destination)
    say(f"The site passed the leak scan, and is in {options.destination}")

    if pages := waiting_pages(home, store):
        say(
            f"Waiting for approval, and not in this build: {', '.join(pages)}. "
            f"Read them with `{PREVIEW_COMMAND}`, then type `bench approve`."
        )


@contextmanager
def preview_site(
    home: Home, options: BuildOptions, charts: ChartStore, say: Say
) -> Iterator[SiteInProgress]:
    """The same for the owner's eyes: with drafts and unapproved files, and with no scan."""
    from bench.publish.drafts import drafts

    store = read_published(home)
    editions = {edition.page: edition for edition in store.shown}
    previews = {}
    for draft in drafts(home, store):
        if draft.is_waiting:
            for former in draft.edition.former_pages:
                editions.pop(former, None)
            editions[draft.page] = draft.edition
            previews[draft.page] = Preview(draft.digest, [b.text for b in draft.blockers])
    if names := _waiting_names(own_files(home, store)):
        say(f"Shown here, but not approved yet: {', '.join(names)}")

    rendered = _render(home, options, PublishedStore(editions=editions), previews, charts)
    site = SiteInProgress(rendered, options.destination, options)
    yield site
    site.write_files()


def remove_site(folder: Path) -> None:
    _empty(folder)
    with suppress(OSError):
        folder.rmdir()


def _empty(folder: Path) -> None:
    """Hidden files, such as a .git, are the owner's and stay."""
    for path in folder.glob("[!.]*"):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _render(
    home: Home,
    options: BuildOptions,
    store: PublishedStore,
    previews: dict[str, Preview],
    charts: ChartStore | None = None,
) -> RenderedSite:
    source = SiteInput(
        name=options.name,
        url=options.url,
        source_url=options.source_url,
        languages=options.languages,
        editions=store.shown,
        charts=charts or ChartStore(home),
        placeholder=PLACEHOLDER,
        previews=previews,
        template_folders=options.template_folders,
        directory_urls=options.directory_urls,
    )
    return render_site(source)


def _waiting_names(files: Iterable[OwnFile]) -> list[str]:
    return [file.name for file in files if file.state == "waiting"]


def _check_approved(files: Iterable[OwnFile]) -> None:
    if names := _waiting_names(files):
        raise Refused(
            f"New or changed, and not approved: {', '.join(names)}. "
            f"Read and approve with: bench approve {shlex.join(names)}"
        )


def _owners_among(read: Iterable[str], home: Home, options: BuildOptions) -> Iterator[Path]:
    """Of the files that were read, those in the site's folder that are not bench's or Python's."""
    not_owners = [
        home.published,
        Path(bench.__file__).parent,
        Path(sys.prefix),
        Path(tempfile.gettempdir()),
        *options.theme_folders,
    ]
    not_owners = [folder for folder in not_owners if not home.root.is_relative_to(folder)]
    for name in read:
        path = Path(os.path.normpath(name))
        if not name.startswith(str(home.root)) or not path.is_relative_to(home.root):
            continue
        parts = path.relative_to(home.root).parts
        is_tools_folder = len(parts) > 1 and parts[0].startswith(".")  # Such as .git or .cache.
        is_python = "site-packages" in parts or "__pycache__" in parts
        if not (is_tools_folder or is_python or any(map(path.is_relative_to, not_owners))):
            yield path


def _move_site(folder: Path, destination: Path) -> None:
    """Entry by entry, since the destination may be a mounted folder or hold a .git."""
    try:
        destination.mkdir(parents=True, exist_ok=True)
        for path in folder.iterdir():
            target = destination / path.name
            if target.is_dir():
                shutil.copytree(path, target, dirs_exist_ok=True)
            else:
                shutil.move(path, target)
    except BaseException as error:
        remove_site(destination)
        if isinstance(error, shutil.Error):  # It lists every file, though one tells the cause.
            _, _, cause = error.args[0][0]
            raise OSError(cause) from error
        raise
