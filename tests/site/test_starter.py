import subprocess
from pathlib import Path

import pytest

from bench.files import Home
from bench.site.starter import fingerprint, is_starter, starter_files
from tests.support import real
from tests.support.publishing import write

ROOT = Path(__file__).parents[2]
FILES = list(starter_files())


def test_init_copies_the_repositorys_own_site(bench, home):
    assert bench("init", "new site", "--json").data["written"] == FILES
    for name in FILES:
        written = (home.root / "new site" / name).read_text("utf-8")
        assert written and (ROOT / name).read_text("utf-8").startswith(written)
    assert "!/bench/" not in (home.root / "new site/.gitignore").read_text("utf-8")
    overrides = (path for path in (ROOT / "overrides").rglob("*") if path.is_file())
    assert {path.relative_to(ROOT).as_posix() for path in overrides} <= {*FILES}


def test_init_replaces_nothing_but_has_git_ignore_the_lab(bench, home):
    write(home.root / "mkdocs.yml", "site_name: Mine")
    write(home.root / ".gitignore", "*.tmp")
    assert "Kept your own mkdocs.yml" in bench("init").stdout
    assert (home.root / "mkdocs.yml").read_text("utf-8") == "site_name: Mine"
    assert {"*.tmp", "/*"} <= {*(home.root / ".gitignore").read_text("utf-8").split()}
    assert "Nothing was changed" in bench("init").stdout


def test_init_refuses_a_file_and_takes_languages(bench, home):
    write(home.root / "taken", "")
    assert "is a file" in bench("init", "taken", status=2).stderr
    bench("init", "--languages", "tr,en")
    assert "languages: [tr, en]" in (home.root / "mkdocs.yml").read_text("utf-8")


def test_only_files_as_shipped_need_no_approval():
    for name in (name for name in FILES if name.startswith(("site_src", "overrides", "mkdocs"))):
        text = (ROOT / name).read_text("utf-8")
        line = f"{fingerprint(text)}  {name}"
        assert is_starter(name, text), f"Add to bench/site/starter_hashes.txt:\n    {line}"
        assert is_starter(name, text.replace("\n", "\r\n"))
        assert not is_starter(name, f"{text}more")


def test_the_shipped_results_folder_ignores_what_a_made_one_does(tmp_path):
    home = Home(tmp_path)
    home.make(home.runs)
    made = (home.results / ".gitignore").read_text("utf-8")
    assert made == (ROOT / "results/.gitignore").read_text("utf-8")


@pytest.mark.real
def test_the_workflow_passes_actionlint():
    workflow = ROOT / ".github/workflows/pages.yml"
    done = subprocess.run([real.actionlint(), workflow], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
