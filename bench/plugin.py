"""The MkDocs plugin: a thin adapter over `publish.build`, and the only code that knows MkDocs.

MkDocs supplies the theme around each page, and renders the owner's own Markdown. Generated pages
are HTML already, so they skip Markdown.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from traceback import walk_tb
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup
from mkdocs.config import base
from mkdocs.config import config_options as options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import Abort, MkDocsException, PluginError
from mkdocs.plugins import BasePlugin, event_priority, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.utils.templates import TemplateContext

from bench.errors import BenchError
from bench.files import SITE_SETTINGS, Home, visible_files
from bench.publish.build import BuildOptions, build_site, preview_site, remove_site
from bench.site.addresses import joined
from bench.site.charts.store import ChartStore
from bench.site.render import LANGUAGES, STATIC, SitePage
from bench.site.search import SearchedPage, words_in

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

log = get_plugin_logger("bench")
FIRST, LAST = 1000, -1000  # Priorities beyond those that other plugins use.


class PluginSettings(base.Config):  # type: ignore[no-untyped-call]
    languages = options.ListOfItems(options.Choice(tuple(LANGUAGES)), default=["en"])
    source = options.Type(str, default="")  # Where readers can get bench.


class _GeneratedPage(Page):
    def read_source(self, config: MkDocsConfig) -> None:
        self.markdown = ""

    def render(self, config: MkDocsConfig, files: Files) -> None:
        self.content = ""


class _GeneratedFile(File):
    def is_modified(self) -> bool:
        return True  # A draft changes while its edition's file does not.


class _LinkTarget(File):
    """A file that the build writes itself. MkDocs knows of it only to resolve links to it."""

    def copy_file(self, dirty: bool = False) -> None:
        pass

    def is_documentation_page(self) -> bool:
        return False


@contextmanager
def _reported() -> Iterator[None]:
    """Turn the errors that an owner can cause into messages."""
    try:
        yield
    except BenchError as error:
        raise PluginError(str(error)) from error
    except (jinja2.TemplateError, UnicodeDecodeError) as error:
        raise PluginError(_template_fault(error)) from error


def _template_fault(error: Exception) -> str:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.message}"
    return f"A template in overrides/ failed: {error}"


class BenchPlugin(BasePlugin[PluginSettings]):  # type: ignore[no-untyped-call]
    def __init__(self) -> None:
        self._serving = False
        self._running = ExitStack()  # Holds the build open from one event to the next.
        self._destination: Path | None = None
        self._preview_charts: ChartStore | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self._serving = command == "serve"

    @event_priority(FIRST)  # Before another plugin notes where the site is written.
    def on_config(self, config: MkDocsConfig) -> None:
        if not self.config.languages:
            raise PluginError("The plugin `bench` needs a language: languages: [en]")
        self._languages = list(dict.fromkeys(self.config.languages))
        config.theme["language"] = self._languages[0]
        # Last, so that the owner's overrides shadow the stylesheet and the script too.
        config.theme.dirs.append(str(STATIC))

        self._home = Home(_settings_file(config).parent)
        self._config = config
        self._destination = Path(config.site_dir)
        wanted = _build_options(config, self._languages, self.config.source)
        if self._serving:
            self._preview_charts = self._preview_charts or ChartStore(self._home)
            build = preview_site(self._home, wanted, self._preview_charts, log.info)
        else:
            build = build_site(self._home, wanted, log.info)
        with _reported():
            self._build = self._running.enter_context(build)
        config.site_dir = str(self._build.folder)

    @event_priority(LAST)  # After every other plugin has written its files.
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        config.site_dir = str(self._destination)
        with _reported():
            self._running.close()

    def on_build_error(self, *, error: Exception) -> None:
        self._running.__exit__(type(error), error, error.__traceback__)
        if self._destination and not self._serving:
            with suppress(OSError):  # With --strict, a warning fails a site that is in place.
                remove_site(self._destination)
        if fault := self._explain(error):
            log.error(f"No site was built. {fault}")
            raise Abort("Aborted with a BuildError!") from error

    def _explain(self, error: Exception) -> str | None:
        """A message for an error that MkDocs would show as a traceback, unless it is our bug."""
        if isinstance(error, MkDocsException):
            return None
        if isinstance(error, jinja2.TemplateError):
            return _template_fault(error)
        if isinstance(error, UnicodeDecodeError):
            return "A file is not UTF-8 text. Save it as UTF-8."
        if isinstance(error, OSError):
            return (
                f"{error}. Make room on the disk, or allow writing there and in "
                f"{self._destination}. Nothing approved is lost."
            )
        modules = {frame.f_globals.get("__name__") for frame, _ in walk_tb(error.__traceback__)}
        for name, plugin in self._config.plugins.items():
            if plugin is not self and type(plugin).__module__ in modules:
                return (
                    f"The plugin `{name}` failed with {error!r}. It may not work with generated "
                    "pages. Take it out of mkdocs.yml."
                )
        return None

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        _drop_unused(files, config)
        own = {_address(file): file for file in files.documentation_pages()}
        self._generated: dict[str, SitePage] = {}  # By the name of its file.
        self._intros: dict[str, str] = {}
        for page in self._build.site.pages:
            # The owner's file at a generated page's address is kept, and opens that page.
            file = own.pop(page.address, None)
            if file is None or not _is_built(file):
                file = self._generated_file(page, config)
            _add(files, file, page.address)
            self._generated[file.src_uri] = page
        self._own = {address: f for address, f in own.items() if _is_built(f)}

        for name in self._build.site.files:
            address = name.removesuffix("/index.html")
            if address == name:
                files.append(_LinkTarget.generated(config, name, content=""))
            else:  # A redirect, to which the owner's pages may still link.
                _add(files, _LinkTarget.generated(config, f"{address}.md", content=""), address)
        return files

    def _generated_file(self, page: SitePage, config: MkDocsConfig) -> File:
        """Other plugins expect each page to have a file, and ask git for its dates."""
        source = self._home.published / f"{page.address.rpartition('/')[2]}.json"
        if not source.is_file():
            source = _settings_file(config)
        name = f"{page.address}.md"
        if page.address in ("", page.language):
            name = joined(page.address, "index.md")
        file = _GeneratedFile.generated(config, name, abs_src_path=str(source))
        file.dest_uri = joined(page.address, "index.html")
        _GeneratedPage(None, file, config)
        return file

    @event_priority(FIRST)  # Before a feed plugin looks for the description.
    def on_page_content(
        self, html: str, /, *, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        generated = self._generated.get(page.file.src_uri)
        if generated is None:
            return html
        page.title = Markup.escape(generated.title)  # The theme escapes nothing.
        page.meta["description"] = page.meta.get("description") or generated.description
        self._intros[page.file.src_uri] = html
        # For plugins that read a page at this point, such as Material's search or a feed's.
        return generated.searchable() + html

    @event_priority(-50)  # After that search has read the summary.
    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        description = str(page.meta.get("description") or "")
        if generated := self._generated.get(page.file.src_uri):
            address, title = generated.address, generated.title
            with _reported():
                page.content = self._build.body(generated, self._intros[page.file.src_uri])
        else:
            address, title = _address(page.file), _plain(page.title)
            searched = SearchedPage(page.url, title, description, words_in(page.content or ""))
            self._build.add_own_page(address, searched)
            description = description or config.site_description or title

        site = self._build.site
        language = config.theme["language"] = site.language_at(address)
        root = "../" * page.file.dest_uri.count("/")
        context["bench"] = site.frame(  # type: ignore[typeddict-unknown-key]
            address,
            title=title,
            description=description,
            own_menu=self._own_menu(nav, language, root),
            own_pages=frozenset(self._own),
            root=root,
        )
        return context

    @event_priority(LAST)
    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> None:
        if page.file.src_uri in self._generated:
            page.content = ""  # MkDocs would keep every body until the build ends.

    def on_template_context(
        self, context: TemplateContext, /, *, template_name: str, config: MkDocsConfig
    ) -> TemplateContext:
        """One page answers wrong addresses at any depth and in any language."""
        root = context["base_url"].rstrip("/") + "/"
        menu = self._own_menu(context["nav"], self._languages[0], root)
        with _reported():
            context["bench"] = self._build.site.not_found(root, menu)  # type: ignore[typeddict-unknown-key]
        return context

    def _own_menu(self, nav: Navigation, language: str, root: str) -> list[tuple[str, str, bool]]:
        """The top of the owner's navigation. `tr/about.md` stands for `about.md` in Turkish."""
        menu: dict[str, tuple[str, str, bool]] = {}
        for item, first in _menu_items(nav.items, self._languages[1:]):
            if first.is_link:
                is_elsewhere = "://" in first.url or first.url.startswith("/")
                link = first.url if is_elsewhere else root + first.url
                menu[link] = _plain(item.title), link, False
                continue
            address = _address(first.file)
            in_language = self._build.site.language_at(address) in (language, self._languages[0])
            if first.file.src_uri in self._generated or not in_language:
                continue
            twin = self._own.get(f"{language}/{address}")
            if twin and twin.page:
                item = first = twin.page
            menu[root + first.url] = _plain(item.title), root + first.url, item.active
        return list(menu.values())

    def on_serve(
        self, server: "LiveReloadServer", /, *, config: MkDocsConfig, builder: Callable[..., Any]
    ) -> "LiveReloadServer":
        """Rebuild for notes, reviews and approvals, and for a journal only when its run ends."""
        from bench.store.watching import RunEnds

        home = self._home
        self._signals = tempfile.TemporaryDirectory(prefix="bench-")
        signal = Path(self._signals.name, "run-ended")
        server.observer.schedule(RunEnds(signal.touch), str(home.make(home.runs)))
        server.watch(self._signals.name)
        for folder in (home.notes, home.reviews, home.published):
            server.watch(str(home.make(folder)), recursive=False)
        if config.theme.custom_dir:
            server.watch(config.theme.custom_dir)
        if (home.root / "bench.toml").exists():
            server.watch(str(home.root / "bench.toml"))
        return server


def _settings_file(config: MkDocsConfig) -> Path:
    return Path(config.config_file_path or SITE_SETTINGS).absolute()


def _build_options(config: MkDocsConfig, languages: list[str], source: str) -> BuildOptions:
    custom = config.theme.custom_dir
    return BuildOptions(
        destination=Path(config.site_dir),
        name=config.site_name,
        languages=languages,
        url=config.site_url or "",
        repository_url=config.repo_url or "",
        source_url=source,
        directory_urls=config.use_directory_urls,
        template_folders=[Path(custom, "pages")] if custom else [],
        theme_folders=[Path(folder) for folder in config.theme.dirs if folder != custom],
        sources=[_settings_file(config), *visible_files(Path(config.docs_dir))],
    )


def _drop_unused(files: Files, config: MkDocsConfig) -> None:
    """Page templates are no assets, and search needs stemmers only where it is told to."""
    search = config.plugins.get("material/search")
    unused = ["pages/"]
    if search is None or search.config["lang"] == ["en"]:
        unused.append("assets/javascripts/lunr/")
    for file in list(files):
        if file.src_dir != config.docs_dir and file.src_uri.startswith(tuple(unused)):
            files.remove(file)


def _add(files: Files, file: File, address: str) -> None:
    """Put a file at a generated page's address, outside the owner's navigation."""
    file.dest_uri = joined(address, "index.html")
    file.inclusion = InclusionLevel.NOT_IN_NAV
    if file.src_uri in files.src_uris:
        files.remove(files.src_uris[file.src_uri])
    files.append(file)


def _menu_items(items: list[Any], language_folders: list[str]) -> Iterator[tuple[Any, Any]]:
    """Each top item with its first page or link. A language's folder gives its own items."""
    for item in items:
        if item.is_section and item.title.lower() in language_folders:
            yield from _menu_items(item.children, [])
            continue
        first = item
        while first.children:
            first = first.children[0]
        if not first.is_section:
            yield item, first


def _is_built(file: File) -> bool:
    return file.inclusion not in (InclusionLevel.EXCLUDED, InclusionLevel.DRAFT)


def _plain(title: str | None) -> str:
    return Markup(title or "").striptags()


def _address(file: File) -> str:
    path = Path(file.src_uri)
    path = path.parent if path.stem in ("index", "README") else path.with_suffix("")
    return "" if path == Path() else path.as_posix()
