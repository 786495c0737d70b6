import os
import subprocess
import time
from contextlib import suppress

import httpx2
import pytest

from bench.publish.drafts import drafts
from bench.records import End, Reading, now
from bench.store.journal import Journal
from tests.support import runs
from tests.support.publishing import note, write
from tests.support.real import free_port
from tests.support.sites import MKDOCS

PAGE = "speed-rtx-3090"


@pytest.fixture
def preview(site, tmp_path):
    """A running `mkdocs serve`. Gives a function that waits for a text on a page, and the log."""
    address = f"127.0.0.1:{free_port()}"
    log = tmp_path / "serve.txt"

    def wait_for(text, page=PAGE):
        deadline, html = time.monotonic() + 90, ""
        while text not in html:
            assert time.monotonic() < deadline, log.read_text("utf-8") + html
            time.sleep(0.1)
            with suppress(httpx2.TransportError):
                html = httpx2.get(f"http://{address}/{page}/", trust_env=False).text
        return html

    with log.open("wb") as output:
        server = subprocess.Popen(
            [*MKDOCS, "serve", "-a", address],
            cwd=site.root, env=os.environ | {"PYTHONUTF8": "1"}, stdout=output, stderr=output,
        )  # fmt: skip
    try:
        wait_for("Wilson", "method")
        yield wait_for, log
    finally:
        server.kill()
        server.wait()


def test_the_preview_follows_runs_notes_and_approvals(site, bench, preview):
    wait_for, log = preview
    run = runs.speed_run(site)
    wait_for(f"bench approve {PAGE} --digest {drafts(site)[0].digest}")
    assert not (site.published / "charts").exists()

    note(site, PAGE, "It is {{ nonsense }} fast.")
    wait_for("nonsense")
    note(site, PAGE, "A quick card.")
    wait_for("A quick card.")
    write(site.root / "site_src/about.md", "Not approved yet.")
    wait_for("Not approved yet.", "about")

    bench("approve", PAGE, "--yes")
    assert "--digest" not in wait_for("Approved by the owner")

    time.sleep(1.5)
    builds = log.read_text("utf-8").count("Building documentation")
    with Journal.reopen(site, run) as journal:
        for _ in range(8):
            journal.append(Reading(at=now(), device="wall", watts=300))
            time.sleep(0.25)
        # The approval's last file may still have been waiting for its build.
        assert log.read_text("utf-8").count("Building documentation") <= builds + 1
        journal.append(End(at=now(), status="complete"))
