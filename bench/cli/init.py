"""`bench init`."""

import shlex
from pathlib import Path

import click

from bench.cli.output import json_option, out, print_json
from bench.files import BUILD_COMMAND, PREVIEW_COMMAND, SITE_SETTINGS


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
    """Start a new, empty site in DIR, or here. No file of yours is replaced.

    In an existing site, it renews the starter files that you have not edited.
    """
    from bench import git
    from bench.site.starter import init_site

    tracked = {path.partition("/")[0] for path in git.ask_paths(folder, "ls-files", "-z")}
    outcomes = init_site(folder, languages.split(","), sorted(tracked))
    written = [name for name, outcome in outcomes.items() if outcome != "kept"]
    updated = [name for name, outcome in outcomes.items() if outcome == "updated"]
    kept = [name for name, outcome in outcomes.items() if outcome == "kept"]
    if as_json:
        files = {"written": written, "updated": updated, "kept": kept}
        print_json({"folder": str(folder.resolve()), **files})
        return
    if not written:
        out(f"{folder.resolve()} is a site already. Nothing was changed.")
        return

    was_site = outcomes["overrides/main.html"] != "written" and SITE_SETTINGS in (*updated, *kept)
    if was_site:
        out(f"Renewed {', '.join(written)}.")
    else:
        out(f"Started a site in {folder.resolve()}.")
    if ".gitignore" in updated or (".gitignore" in written and tracked):
        out("Git now takes only the site and what it has. List anything else in .gitignore.")
    if was_site:
        return
    if kept:
        out(f"Kept your own {', '.join(kept)}.")
    if SITE_SETTINGS in kept:
        out("It needs the plugin `bench`, and the theme `material` with `custom_dir: overrides`.")
    out("\nNext:")
    if folder.resolve() != Path.cwd():
        out(f"  cd {shlex.quote(str(folder))}")
    out("  bench run speed --model MODEL   measure")
    out(f"  {PREVIEW_COMMAND:<32}read the draft")
    out("  bench approve --all             make it public")
    out(f"  {BUILD_COMMAND:<32}write the site to site/")
