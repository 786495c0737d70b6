"""The MkDocs plugin, and the only file that knows MkDocs.

Generated pages are HTML already, so they pass Markdown by. Search indexes a summary of each, and
the body goes in afterwards. On a large site, other processes render the bodies meanwhile.
"""

import gc
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup
from mkdocs.config import base
from mkdocs.config import config_options as options
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority, get_plugin_logger
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.nav import Navigation
from mkdocs.structure.pages import Page
from mkdocs.theme import Theme
from mkdocs.utils import clean_directory, write_file
from mkdocs.utils.templates import TemplateContext

from bench.edition import Edition
from bench.errors import BenchError
from bench.files import Home, visible_files
from bench.parallel import forked_map, in_background, workers
from bench.privacy.scrub import PLACEHOLDER
from bench.publish.built import Built, check_built_site
from bench.publish.own_files import check_own_files, own_files
from bench.publish.shelf import read_shelf
from bench.publish.waiting import waiting
from bench.site import pages
from bench.site.addresses import FEED, Links, joined
from bench.site.catalogue import Catalogue
from bench.site.charts import Charts
from bench.site.frame import frame
from bench.site.language import NAMES
from bench.site.templating import compile_templates, compiled_templates

if TYPE_CHECKING:
    from mkdocs.livereload import LiveReloadServer

log = get_plugin_logger("bench")
PARALLEL_FROM_PAGES = 64  # With fewer, starting the processes takes what they save.


class Settings(base.Config):  # type: ignore[no-untyped-call]
    languages = options.ListOfItems(options.Choice(tuple(NAMES)), default=["en"])


class _Generated(Page):
    def read_source(self, config: MkDocsConfig) -> None:
        self.markdown = ""

    def render(self, config: MkDocsConfig, files: Files) -> None:
        self.content = ""


class _Download(File):
    """Is written with its page's body. MkDocs knows of it only to check the links to it."""

    def copy_file(self, dirty: bool = False) -> None:
        pass


class _ThemeLoader(jinja2.FileSystemLoader):
    def list_templates(self) -> list[str]:
        """MkDocs copies no hidden file, but would first list Material's 14,000 hidden icons."""
        folders = [Path(folder) for folder in self.searchpath]
        return sorted({f.relative_to(d).as_posix() for d in folders for f in visible_files(d)})


def _quick_environment(theme: Theme) -> jinja2.Environment:
    environment = Theme.get_env(theme)
    environment.loader = _ThemeLoader(theme.dirs)
    environment.bytecode_cache = compiled_templates()
    return environment


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except BenchError as error:
        raise PluginError(str(error)) from error
    except jinja2.TemplateSyntaxError as error:
        raise PluginError(f"{error.filename}, line {error.lineno}: {error.message}") from error
    except (jinja2.TemplateError, UnicodeDecodeError) as error:
        raise PluginError(f"A template in overrides/pages/ failed: {error}") from error


class BenchPlugin(BasePlugin[Settings]):  # type: ignore[no-untyped-call]
    _serving = False
    _charts: Charts | None = None
    _site_dir: str | None = None
    _bodies: Generator[tuple[str, str], None, None] | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        self._serving = command == "serve"

    def on_config(self, config: MkDocsConfig) -> None:
        if not self.config.languages:
            raise PluginError("The plugin `bench` needs a language: languages: [en]")
        self._home = Home(Path(config.config_file_path or "mkdocs.yml").resolve().parent)
        self._languages = list(dict.fromkeys(self.config.languages))
        config.theme["language"] = self._languages[0]
        # Last, so that the owner's overrides shadow the stylesheet and the script too.
        config.theme.dirs.append(str(pages.STATIC))
        config.theme.get_env = partial(_quick_environment, config.theme)  # type: ignore[method-assign]

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        # A build makes a great many small objects and next to no cycles.
        gc.disable()
        if not self._serving:
            # Even a --dirty build starts clean, since what is left over may have been withdrawn.
            self._site_dir = config.site_dir
            clean_directory(config.site_dir)
            in_background(compile_templates)  # A new machine, as in CI, has none yet.

    def on_build_error(self, *, error: Exception) -> None:
        gc.enable()
        if self._bodies:
            self._bodies.close()  # Nothing may write to the folder once it is emptied.
        if self._site_dir:
            clean_directory(self._site_dir)
            with suppress(OSError):  # Hidden files, such as a .git, are the owner's and stay.
                Path(self._site_dir).rmdir()

    def on_files(self, files: Files, /, *, config: MkDocsConfig) -> Files:
        with _reported():
            self._shelf = read_shelf(self._home)
            editions = {edition.page: edition for edition in self._shelf.editions}
            previews: dict[str, pages.Preview] = {}
            if self._serving:
                self._add_drafts(editions, previews, config)
            else:
                check_own_files(self._home, self._shelf, Path(config.docs_dir))
            if self._charts is None or not self._serving:
                self._charts = Charts(self._home)
            custom = config.theme.custom_dir
            site = pages.Site(
                name=config.site_name,
                url=config.site_url or "",
                catalogue=Catalogue(editions.values()),
                previews=previews,
                charts=self._charts,
                overrides=[Path(custom, "pages")] if custom else [],
                placeholder=PLACEHOLDER,
            )
            self._trees = [
                pages.Tree(site, code, code if index else "")
                for index, code in enumerate(self._languages)
            ]
            self._drop_unused(files, config)
            self._add_pages(files, config)
            for tree in self._trees:
                feed = tree.feed().encode()
                files.append(File.generated(config, joined(tree.prefix, FEED), content=feed))
        return files

    def _add_drafts(
        self, editions: dict[str, Edition], previews: dict[str, pages.Preview], config: MkDocsConfig
    ) -> None:
        from bench.publish.drafts import drafts

        for draft in drafts(self._home):
            if draft.state in ("draft", "changed"):
                editions[draft.edition.page] = draft.edition
                blockers = [blocker.text for blocker in draft.blockers]
                previews[draft.edition.page] = pages.Preview(draft.digest, blockers)
        own = own_files(self._home, self._shelf, Path(config.docs_dir))
        if waiting := [file.name for file in own if file.waiting]:
            log.info(f"Shown here, but not approved yet: {', '.join(waiting)}")

    def _drop_unused(self, files: Files, config: MkDocsConfig) -> None:
        """Page templates are no assets, and search needs stemmers only where it is told to."""
        search = config.plugins.get("material/search")
        stemmers = search is not None and search.config["lang"] != ["en"]
        for file in list(files):
            if file.src_dir == config.docs_dir:
                continue
            if file.src_uri.startswith("pages/") or (
                file.src_uri.startswith("assets/javascripts/lunr/") and not stemmers
            ):
                files.remove(file)

    def _add_pages(self, files: Files, config: MkDocsConfig) -> None:
        """The owner's file at a generated page's address is kept, and opens that page."""
        own = {_address(file): file for file in files.documentation_pages()}
        self._pages: dict[str, tuple[pages.Tree, pages.Page]] = {}
        self._intros: list[tuple[File, str]] = []  # What the owner's file adds to each.
        for tree in self._trees:
            for page in tree.pages:
                address = joined(tree.prefix, page.address)
                file = own.get(address)
                if file is None or file.inclusion.value < InclusionLevel.NOT_IN_NAV.value:
                    name = f"{address}.md" if page.address else joined(address, "index.md")
                    file = File.generated(config, name, content="")
                    file.edit_uri = None
                    self._place(file, address)
                    _Generated(None, file, config)
                    if file.src_uri in files.src_uris:
                        files.remove(files.src_uris[file.src_uri])
                    files.append(file)
                else:
                    self._place(file, address)
                self._pages[file.src_uri] = (tree, page)
                for path in page.downloads:
                    files.append(_Download.generated(config, path, content=""))
        self._addresses = frozenset(page.address for page in self._trees[0].pages)

    @staticmethod
    def _place(file: File, address: str) -> None:
        file.dest_uri = joined(address, "index.html")
        file.inclusion = InclusionLevel.NOT_IN_NAV

    def on_env(
        self, env: jinja2.Environment, /, *, config: MkDocsConfig, files: Files
    ) -> jinja2.Environment:
        processes = workers(len(self._intros), PARALLEL_FROM_PAGES)
        self._bodies = forked_map(partial(self._render, config), self._intros, processes)
        return env

    def _render(self, config: MkDocsConfig, intro: tuple[File, str]) -> tuple[str, str]:
        """Writes a generated page's downloads, and gives its body by the page's file name."""
        file, html = intro
        tree, page = self._pages[file.src_uri]
        for path, make in page.downloads.items():
            write_file(make().encode(), str(Path(config.site_dir, path)))
        return file.src_uri, tree.body(page, self._links(_root(file), tree, config), html)

    def on_page_content(
        self, html: str, /, *, page: Page, config: MkDocsConfig, files: Files
    ) -> str:
        if page.file.src_uri not in self._pages:
            return html
        generated = self._pages[page.file.src_uri][1]
        page.title = Markup.escape(generated.title)  # The theme escapes nothing.
        self._intros.append((page.file, html))
        return str(generated.searchable) + html

    @event_priority(-50)  # After search has read the summary.
    def on_page_context(
        self, context: TemplateContext, /, *, page: Page, config: MkDocsConfig, nav: Navigation
    ) -> TemplateContext:
        root = _root(page.file)
        if page.file.src_uri in self._pages:
            tree, generated = self._pages[page.file.src_uri]
            links = self._links(root, tree, config)
            with _reported():
                bodies = (body for uri, body in self._bodies or () if uri == page.file.src_uri)
                page.content = next(bodies)  # They come in the order that MkDocs goes by.
            title, address = generated.title, generated.address
            description = page.meta.get("description") or generated.description
        else:
            folder = page.file.src_uri.partition("/")[0]
            tree = next((tree for tree in self._trees if tree.prefix == folder), self._trees[0])
            links = self._links(root, tree, config)
            title, address = Markup(page.title or "").striptags(), None
            description = page.meta.get("description") or config.site_description or title
        config.theme["language"] = tree.language.code
        own = list(self._own_menu(nav.items, tree, root))
        context["bench"] = frame(self._trees, tree, links, own, address, title, str(description))  # type: ignore[typeddict-unknown-key]
        return context

    @event_priority(-100)
    def on_post_page(self, output: str, /, *, page: Page, config: MkDocsConfig) -> str:
        if page.file.src_uri in self._pages:
            page.content = ""  # MkDocs would hold every body until the build ends.
        return output

    def on_template_context(
        self, context: TemplateContext, /, *, template_name: str, config: MkDocsConfig
    ) -> TemplateContext:
        """One page answers wrong addresses at any depth and in any language."""
        tree, root = self._trees[0], context["base_url"].rstrip("/") + "/"
        links = self._links(root, tree, config)
        missing = (t.render("missing.html", self._links(root, t, config)) for t in self._trees)
        title = tree.language.say("Page not found")
        own = list(self._own_menu(context["nav"].items, tree, links.root))
        context["bench"] = frame(self._trees, tree, links, own, None, title, title) | {  # type: ignore[typeddict-unknown-key]
            "missing": "".join(missing)
        }
        return context

    def _links(self, root: str, tree: pages.Tree, config: MkDocsConfig) -> Links:
        index = "" if config.use_directory_urls else "index.html"
        return Links(root, tree.prefix, index, self._addresses)

    def _own_menu(
        self, items: list[Any], tree: pages.Tree, root: str
    ) -> Iterator[tuple[str, str, bool]]:
        """The top of the owner's navigation. A folder named for a language belongs to that one."""
        prefixes = {other.prefix for other in self._trees[1:]}
        for item in items:
            first = item
            while first.children:
                first = first.children[0]
            if first.is_section or (first.is_page and first.file.src_uri in self._pages):
                continue
            if item.is_section and item.title.lower() in prefixes:
                if item.title.lower() == tree.prefix:
                    yield from self._own_menu(item.children, tree, root)
                continue
            elsewhere = first.is_link and ("://" in first.url or first.url.startswith("/"))
            href = first.url if elsewhere else root + first.url
            yield Markup(item.title or "").striptags(), href, item.active

    @event_priority(-100)  # After every other plugin has written its files.
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        if self._bodies:
            self._bodies.close()
        if not self._serving:
            self._check(config)
            gc.freeze()  # The process is about to end, and need not sweep first.
        gc.enable()

    def _check(self, config: MkDocsConfig) -> None:
        custom = config.theme.custom_dir
        built = Built(
            site=Path(config.site_dir),
            own_pages=Path(config.docs_dir),
            settings=Path(config.config_file_path),
            overrides=Path(custom) if custom else None,
            installed=[Path(folder) for folder in config.theme.dirs if folder != custom],
            addresses=[config.site_url or "", config.repo_url or ""],
        )
        with _reported():
            check_built_site(self._home, self._shelf, built)
        if names := waiting(self._home, self._shelf):
            log.info(
                f"Waiting for approval, and not in this build: {', '.join(names)}. "
                "Read them with `mkdocs serve`, then type `bench approve`."
            )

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


def _root(file: File) -> str:
    """The way from a page to the site's root."""
    return "../" * file.dest_uri.count("/")


def _address(file: File) -> str:
    path = Path(file.src_uri)
    path = path.parent if path.stem in ("index", "README") else path.with_suffix("")
    return "" if path == Path() else path.as_posix()
