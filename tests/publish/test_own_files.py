import shutil

import pytest

from bench.site.starter import starter_files
from tests.support.publishing import PAGE, approve, note, public_text, write
from tests.support.runs import speed_run
from tests.support.sites import build, git, mkdocs, site_text, text_of, vouch

ABOUT = "site_src/hakkımda ve.md"


def test_a_new_or_changed_page_stops_the_build_until_it_is_approved(bench, site):
    write(site.root / ABOUT, "# Me\n\nA lab in a cupboard.\n")
    assert f"bench approve '{ABOUT}'" in mkdocs(site, ok=False)
    assert "A lab in a cupboard." in approve(bench, ABOUT).stdout
    write(site.root / ABOUT, "# Me\r\n\r\nA lab in a cupboard.\r\n")
    mkdocs(site)
    assert "cupboard" in text_of(site, "hakkımda ve")
    write(site.root / ABOUT, "# Me\n\nA lab in a cellar.\n")
    assert bench("pages", "--json").data["files"] == [ABOUT]


def test_approving_a_page_does_not_approve_a_file_unasked(bench, site):
    speed_run(site)
    write(site.root / ABOUT, "Unread.")
    assert "Still waiting" in approve(bench, PAGE).stdout
    assert bench("pages", "--json").data["files"] == [ABOUT]
    approve(bench)
    assert bench("pages", "--json").data["files"] == []


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("site_src/a.md", "Fine.\nOn Poyraz'da.", "site_src/a.md, line 2: private (host)"),
        ("site_src/poyraz.md", "Fine.", "site_src/poyraz.md: private (host)"),
        ("site_src/run.log", "Fine.", "site_src/run.log: private (log)"),
        ("overrides/main.html", "<p>poyraz</p>", "overrides/main.html, line 1"),
        ("mkdocs.yml", "site_name: The poyraz lab", "mkdocs.yml, site_name"),
    ],
)
def test_a_private_name_in_an_own_file_is_refused(bench, site, name, text, told):
    speed_run(site, private_names=["poyraz"])
    write(site.root / name, text)
    assert told in approve(bench, status=1).stderr
    assert not site.published.exists()


def test_a_template_needs_approval_in_the_lab_as_in_a_clone(bench, site, tmp_path):
    speed_run(site)
    approve(bench)
    write(site.root / "overrides/assets/extra.css", "p { color: teal }")
    assert "bench approve overrides/assets/extra.css" in mkdocs(site, ok=False)
    private = shutil.ignore_patterns("runs", "bench.duckdb", "pages.json", "site")
    clone = type(site)(shutil.copytree(site.root, tmp_path / "clone", ignore=private))
    assert "bench approve overrides/assets/extra.css" in mkdocs(clone, ok=False)


def test_a_digest_holds_a_file_to_what_was_read(bench, site):
    write(site.root / ABOUT, "Read.")
    read = bench("approve", "--all", "--json", status=1).data["file_digests"][ABOUT]
    write(site.root / ABOUT, "Unread.")
    assert "has changed" in approve(bench, "--digest", read, status=1).stderr
    write(site.root / ABOUT, "Read.")
    approve(bench, "--digest", read)


def test_the_build_knows_the_names_that_only_the_runs_have_met(bench, site):
    speed_run(site, private_names=["poyraz"])
    approve(bench)
    write(site.root / "overrides/assets/extra.css", "/* Made on poyraz */")
    vouch(site)
    assert "overrides/assets/extra.css, line 1" in mkdocs(site, ok=False)


def append(path, text):
    write(path, path.read_text("utf-8") + text)


@pytest.mark.parametrize(
    ("name", "line"),
    [("overrides/main.html", "{# %s #}"), ("mkdocs.yml", 'copyright: "%s"')],
)
def test_text_in_a_template_or_a_setting_needs_approval_and_meets_every_rule(
    bench, site, name, line
):
    shipped = (site.root / name).read_text("utf-8")
    write(site.root / name, shipped + line % "Now 999 tok/s. The password is hunter2hunter2!")
    assert f"bench approve {name}" in build(site)
    assert "private (secret)" in approve(bench, status=1).stderr
    write(site.root / name, shipped + line % "Now 999 tok/s.")
    shown = approve(bench).stdout
    assert f"+{line % 'Now 999 tok/s.'}" in shown and len(shown.splitlines()) < 8
    assert build(site) is None


def test_a_changed_page_is_shown_as_a_diff(bench, site):
    write(site.root / ABOUT, "# Me\n\nIt drew 520 W.\n\nThe end.")
    approve(bench)
    write(site.root / ABOUT, "# Me\n\nIt drew 620 W.\n\nThe end.")
    assert "  -It drew 520 W.\n  +It drew 620 W.\n" in approve(bench).stdout
    for watts in (620, 720):
        write(site.root / ABOUT, f"{'A long paragraph. ' * 50}It drew {watts} W.")
        shown = approve(bench).stdout
    assert "It drew 620 W." in shown and "It drew 720 W." in shown


def test_a_quote_is_refused_but_braces_in_code_are_not(bench, site):
    write(site.root / ABOUT, "# Me\n\n{{ qwen3-8b.decode_tokens_per_s.1000 }}")
    assert f"{ABOUT}, line 3: a figure can be quoted only" in approve(bench, status=2).stderr
    write(site.root / ABOUT, "Ollama's `{{ .Prompt }}`.")
    approve(bench)


@pytest.mark.parametrize("encoding", ["cp1254", "utf-16"])
def test_a_page_that_the_build_could_not_read_is_refused_at_approval(bench, site, encoding):
    (site.root / ABOUT).write_bytes("# Hakkımda".encode(encoding))
    assert "Save the file as UTF-8" in approve(bench, status=2).stderr


def test_a_snippet_is_approved_with_its_page_and_held_to_that(bench, site):
    append(site.root / "mkdocs.yml", "  - pymdownx.snippets\n")
    write(site.root / "site_src/about.md", '--8<-- "parts/outer.md"')
    write(site.root / "parts/outer.md", "--8<--\nparts/inner.md:1:2\n--8<--\n")
    write(site.root / "parts/inner.md", "Read and approved.")
    git(site.root, "init")
    assert "git add -f parts/inner.md parts/outer.md" in approve(bench).stdout
    assert build(site) is None and "Read and approved." in text_of(site, "about")
    write(site.root / "parts/inner.md", "Slipped in, from root@zeytin.")
    assert "bench approve parts/inner.md" in build(site)
    assert "private (host): zeytin" in approve(bench, status=1).stderr


def test_a_file_that_any_hook_or_plugin_reads_needs_approval(bench, site):
    append(site.root / "mkdocs.yml", "hooks: [banner.py]\n")
    hook = "def on_post_page(output, **_):\n    return output + open('banner.txt').read()\n"
    write(site.root / "banner.py", hook)
    write(site.root / "banner.txt", "Unread words.")
    assert "banner.py" in approve(bench).stdout
    assert "bench approve banner.txt" in build(site)
    approve(bench, "banner.txt")
    assert build(site) is None and "Unread words." in site_text(site)


@pytest.mark.parametrize(
    "lines",
    [
        "copyright: !ENV [NOTICE, none]\n",
        "extra_css: [!ENV STYLE]\n",
        "  - pymdownx.snippets:\n      url_download: true\n",
    ],
)
def test_a_setting_that_takes_text_from_elsewhere_is_refused(bench, site, lines):
    append(site.root / "mkdocs.yml", lines)
    assert "unread" in approve(bench, status=1).stderr


def test_a_listed_name_that_is_a_word_of_our_source_is_still_found(bench, site):
    speed_run(site, lengths=[1000])
    note(site, PAGE, "Measured on Altair.")
    write(site.root / ABOUT, "The babel library dates it.")
    approve(bench)
    write(site.root / "bench.toml", '[private]\nnames = ["altair", "babel"]')
    refusal = build(site)
    assert f"{PAGE}.json" in refusal and f"{ABOUT}, line 1" in refusal


@pytest.mark.parametrize("place", ["note", "file", "reason"])
def test_what_looks_like_a_machine_is_asked_about_once(bench, site, place):
    speed_run(site)
    approve(bench)
    text = "I moved the card to talos-wrk-02 first."
    arguments = [PAGE, "--reason", text] if place == "reason" else []
    if place == "note":
        note(site, PAGE, text)
    elif place == "file":
        write(site.root / ABOUT, text)
    assert 'allow = ["talos-wrk-02"]' in approve(bench, *arguments, status=1).stderr
    write(site.root / "bench.toml", '[private]\nallow = ["talos-wrk-02"]')
    approve(bench, *arguments)
    (site.root / "bench.toml").unlink()
    note(site, PAGE, "Again on talos-wrk-02.")
    approve(bench)


def test_naming_a_private_file_copies_none_of_it_into_git(bench, site):
    speed_run(site)
    note(site, PAGE, "Words.")
    assert f"Did you mean '{PAGE}'" in approve(bench, f"results/notes/{PAGE}.md", status=2).stderr
    write(site.root / "sets/hr.jsonl", "Who earns the most?")
    approve(bench, "sets/hr.jsonl")
    assert "earns" not in public_text(site)


def test_git_takes_only_what_is_public(bench, site):
    speed_run(site)
    note(site, PAGE, "Words.")
    approve(bench)
    for name in ("sets/hr.jsonl", "report.xml", "quality.json", "bench.toml", "site_src/.env"):
        write(site.root / name, "")
    git(site.root, "init")
    git(site.root, "add", "-A")
    taken = set(git(site.root, "ls-files").splitlines()) - set(starter_files())
    assert taken and all(name.startswith("results/published") for name in taken)
