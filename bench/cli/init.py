"""`bench init`."""

import shlex
from pathlib import Path

import click

from bench.cli.output import json_option, out, print_json


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option(
    "--languages",
    type=click.Choice(["en", "tr", "en,tr", "tr,en"]),
    default="en",
    show_default=True,
    help="The site's languages. The first is at its root.",
)
@json_option
def init_command(folder: Path, languages: str, as_json: bool) -> None:
    """Start a new, empty site in DIR, or here. No file of yours is replaced."""
    from bench.site.starter import init_site

    files = init_site(folder, languages.split(","))
    written = [name for name, is_new in files.items() if is_new]
    kept = [name for name in files if name not in written]
    if as_json:
        print_json({"folder": str(folder.resolve()), "written": written, "kept": kept})
        return
    if not written:
        out(f"{folder.resolve()} is a site already. Nothing was changed.")
        return
    out(f"Started a site in {folder.resolve()}.")
    if kept:
        out(f"Kept your own {', '.join(kept)}.")
    if "mkdocs.yml" in kept:
        out("It needs the plugin `bench`, and the theme `material` with `custom_dir: overrides`.")
    out("\nNext:")
    if folder.resolve() != Path.cwd():
        out(f"  cd {shlex.quote(str(folder))}")
    out("  bench run speed --model MODEL   measure")
    out("  mkdocs serve                    read the draft")
    out("  bench approve --all             make it public")
    out("  mkdocs build                    write the site to site/")
