"""A build or approval that is stopped or starved leaves nothing unscanned, and loses nothing."""

import os
import subprocess
import sys

import pytest

from bench.errors import Refused
from bench.publish.build import BuildOptions, build_site
from tests.support.publishing import PAGE, approve, states, write
from tests.support.runs import speed_run
from tests.support.sites import MKDOCS, build

needs_posix = pytest.mark.skipif(os.name == "nt", reason="needs signals and ulimit")


def add_hook(bench, site, code):
    write(site.root / "hook.py", code)
    settings = site.root / "mkdocs.yml"
    write(settings, settings.read_text("utf-8") + "hooks: [hook.py]\n")
    approve(bench)


def under_limit(limit, *command):
    """Run a command under a shell's ulimit, and give its status and all that it printed."""
    done = subprocess.run(
        ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *command],
        env=os.environ | {"NO_MKDOCS_2_WARNING": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    output = done.stdout + done.stderr
    assert "Traceback" not in output and "Fatal" not in output, output
    return done.returncode, output


def test_the_build_needs_no_mkdocs_and_scans_whatever_its_caller_writes(site):
    options = BuildOptions(site.root / "out", "Lab")

    def build_with(footer):
        with build_site(site, options, print) as building:
            for page in building.site.pages:
                write(building.folder / page.address / "index.html", building.body(page) + footer)

    build_with("")
    assert "Wilson" in (site.root / "out/method/index.html").read_text("utf-8")
    assert (site.root / "out/corrections/feed.xml").exists()
    with pytest.raises(Refused, match=r"192\.168\.7\.20"):
        build_with("On 192.168.7.20")
    assert not any((site.root / "out").iterdir())


@needs_posix
@pytest.mark.parametrize("signal", ["SIGINT", "SIGKILL"])
def test_a_build_that_is_stopped_before_the_scan_leaves_no_site(bench, site, tmp_path, signal):
    stop = f"os.kill(os.getpid(), signal.{signal}); time.sleep(30)"
    add_hook(bench, site, f"import os, signal, time\ndef on_post_build(config): {stop}\n")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    assert subprocess.run([*MKDOCS, "build"], env=environment, capture_output=True).returncode
    assert not (site.root / "site").exists()
    assert any(tmp_path.glob("bench-site-*/index.html")) == (signal == "SIGKILL")


@needs_posix
def test_a_disk_that_fills_up_gives_a_message(site):
    status, output = under_limit("-f 40", *MKDOCS, "build")
    assert status == 1 and "Make room on the disk" in output
    assert not (site.root / "site").exists()


def test_a_destination_that_cannot_be_written_gives_a_message(site):
    write(site.root / "taken", "")
    done = subprocess.run([*MKDOCS, "build", "-d", "taken/site"], capture_output=True, text=True)
    assert "allow writing" in done.stderr and "Traceback" not in done.stderr


@needs_posix
def test_an_approval_under_a_memory_limit_works_or_says_why_not(bench, home):
    speed_run(home)  # Two lengths make a line chart, which V8 draws.
    command = [sys.executable, "-m", "bench", "approve", "--all", "--yes"]
    status, output = under_limit("-v 8000000", *command)
    assert (status, states(bench)) in [(0, {PAGE: "published"}), (3, {PAGE: "draft"})]
    assert status == 0 or "ulimit -v" in output


def test_every_page_has_a_source_file_as_feed_plugins_expect(bench, site):
    code = "import os\ndef on_page_content(html, page, **_): os.stat(page.file.abs_src_path)\n"
    add_hook(bench, site, code)
    assert build(site) is None


def test_hidden_files_in_the_destination_stay(site):
    write(site.root / "site/.git", "gitdir: elsewhere")
    write(site.root / "site/old.html", "An earlier build.")
    assert build(site) is None
    assert {".git", "index.html"} <= {path.name for path in (site.root / "site").iterdir()}
    assert not (site.root / "site/old.html").exists()
