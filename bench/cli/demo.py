"""`bench demo`."""

import shlex
import sys
from pathlib import Path

import click

from bench.cli.output import json_option, out, print_json, say


@click.command("demo")
@click.argument("folder", metavar="[DIR]", default="demo", type=click.Path(path_type=Path))
@json_option
def demo_command(folder: Path, as_json: bool) -> None:
    """Measure two quantisations of a small real model, and build a site in DIR/site.

    DIR is ./demo by default. The first run downloads SmolLM2-135M-Instruct and llama.cpp to your
    cache. No GPU is needed.
    """
    from bench.demo.tour import run_demo

    site = run_demo(folder, say)
    if as_json:
        print_json({"site": str(site)})
        return
    out(f"\nThe site is in {site}. To read it, run this and open http://127.0.0.1:8000/")
    serve = [sys.executable, "-m", "http.server", "-b", "127.0.0.1", "-d", str(site)]
    out(f"  {shlex.join(serve)}")
