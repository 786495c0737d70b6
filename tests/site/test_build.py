import json
import subprocess

import pytest

from bench.publish.build import BuildOptions, build_site
from tests.support import editions, runs
from tests.support.publishing import write
from tests.support.sites import build, html_of, make_site, mkdocs, publish, text_of, vouch

PAGE = "speed-rtx-3090"
SMALL = editions.speed(lengths=(1000,))


def everything(folder):
    return "".join(p.read_text("utf-8", "replace") for p in folder.rglob("*") if p.is_file())


def test_an_empty_site_builds_and_says_what_to_do(site):
    mkdocs(site)
    assert "bench run speed --model MODEL" in text_of(site)
    assert "Wilson interval" in text_of(site, "method")


def test_only_approved_figures_are_built_and_the_rest_are_said_to_wait(site, bench):
    runs.speed_run(site, decode=41)
    assert f"Waiting for approval, and not in this build: {PAGE}" in mkdocs(site)
    assert "qwen3" not in everything(site.root / "site")

    bench("approve", PAGE, "--yes")
    runs.speed_run(site, decode=68)
    assert PAGE in mkdocs(site)
    assert "41.0 tok/s" in text_of(site, PAGE)
    assert "68" not in text_of(site, PAGE).partition("Setup")[0]

    bench("approve", PAGE, "--yes", "--reason", "It was a cold request.")
    assert "Waiting" not in mkdocs(site)
    assert "It was a cold request." in text_of(site, PAGE)
    assert "<del>41.0</del> 68.0" in html_of(site, PAGE)


def test_gh_deploy_carries_no_draft(site, bench, tmp_path):
    runs.speed_run(site)
    bench("approve", PAGE, "--yes")
    runs.speed_run(site, on=runs.setup("unread:1b", gpu="NVIDIA GeForce RTX 4090"))
    remote = tmp_path / "remote.git"
    for words in (
        ["init", "--bare", remote], ["init"], ["remote", "add", "origin", remote],
        ["config", "user.name", "Owner"], ["config", "user.email", "owner@example.org"],
    ):  # fmt: skip
        subprocess.run(["git", *words], check=True, capture_output=True)
    mkdocs(site, "gh-deploy")

    def holding(text):
        words = ["git", "-C", remote, "grep", "-l", text, "gh-pages"]
        return subprocess.run(words, capture_output=True).stdout

    assert holding("qwen3:8b") and not holding("unread:1b")


def test_an_edited_edition_fails_the_build_by_name(site):
    publish(site, SMALL)
    path = site.published / f"{PAGE}.json"
    write(path, path.read_text("utf-8").replace("41.7", "91.7"))
    assert f"'{PAGE}' was edited outside bench" in mkdocs(site, ok=False)
    assert not (site.root / "site").exists()


def test_own_pages_need_approval_and_then_join_the_menu(home, bench):
    site = make_site(home.root, [SMALL], ("en", "tr"))
    write(home.root / "site_src/about.md", f"# About\n\nSee [speed]({PAGE}.md).")
    write(home.root / "site_src/tr/hakkinda.md", "# Hakkında")
    write(home.root / "site_src/index.md", "Welcome to my rack.")
    assert "bench approve site_src/about.md" in mkdocs(site, ok=False)

    vouch(site)
    mkdocs(site)
    assert text_of(site).startswith("Homelab bench Welcome to my rack.")
    assert f'href="../{PAGE}/"' in html_of(site, "about")
    assert '<a href="about/">About</a>' in html_of(site)
    assert "Hakkında" not in html_of(site)
    assert '<a href="../tr/hakkinda/">Hakkında</a>' in html_of(site, "tr")
    assert '<html lang="tr"' in html_of(site, "tr/hakkinda")


def test_a_page_in_the_second_language_takes_its_twins_place_in_menu_and_search(home):
    site = make_site(home.root, languages=("en", "tr"))
    for name, title in (("about", "About"), ("tr/about", "Hakkında"), ("rack", "Rack")):
        write(home.root / f"site_src/{name}.md", f"# {title}")
    vouch(site)
    assert build(site) is None
    for language, address, titles in (("en", "", {"About"}), ("tr", "tr", {"Hakkında"})):
        index = json.loads((home.root / f"site/search/{language}.json").read_text("utf-8"))
        known = {"About", "Hakkında", "Rack"}
        assert {title for _, title, _ in index["pages"]} & known == {*titles, "Rack"}
        in_menu = {title for title in known if f">{title}</a>" in html_of(site, address)}
        assert in_menu == {*titles, "Rack"}


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("site_src/lab.md", "# Lab\n\nIt is at 192.168.7.20.", "site_src/lab.md, line 3"),
        ("site_src/lab.md", "# Lab\n\n\nPoyraz'da ölçtüm.", "site_src/lab.md, line 4"),
        ("site_src/poyraz.md", "# Lab", "site_src/poyraz.md: host, by its name"),
        ("site_src/run.log", "nothing", "site_src/run.log: log"),
        ("overrides/assets/more.css", "\n/* nas.lan */", "overrides/assets/more.css, line 2"),
    ],
)
def test_a_leak_names_its_source_and_leaves_no_site(site, name, text, told):
    write(site.root / "bench.toml", '[private]\nnames = ["poyraz"]')
    write(site.root / "site/index.html", "An earlier build.")
    write(site.root / name, text)
    vouch(site)
    assert told in mkdocs(site, ok=False)
    assert not (site.root / "site").exists()


def test_a_name_declared_private_after_approval_is_traced_to_its_edition(site):
    publish(site, editions.noted(SMALL, "Measured on karayel."))
    write(site.root / "bench.toml", '[private]\nnames = ["karayel"]')
    assert f"results/published/{PAGE}.json, line " in mkdocs(site, ok=False)


def test_this_machines_names_count_only_in_the_lab(site):
    write(site.root / "site_src/about.md", "Thanks to zephyrine.")
    vouch(site)
    user = dict.fromkeys(("LOGNAME", "USER", "USERNAME"), "zephyrine")
    mkdocs(site, **user)
    write(site.root / "bench.toml", "")
    assert "site_src/about.md, line 1" in mkdocs(site, ok=False, **user)


def test_a_dirty_build_keeps_nothing_of_a_withdrawn_page(site):
    publish(site, SMALL)
    mkdocs(site)
    publish(site, editions.withdrawn(PAGE))
    mkdocs(site, "build", "--dirty")
    assert "41.7" not in everything(site.root / "site" / PAGE)


def test_an_owner_overrides_a_template_and_is_told_of_a_mistake_in_it(site):
    publish(site, SMALL)
    template = site.root / "overrides/pages/test.html"
    write(template, '{% extends "default/test.html" %}{% block data %}Ask me.{% endblock %}')
    vouch(site)
    mkdocs(site)
    assert text_of(site, PAGE).startswith("Speed on RTX 3090")
    assert text_of(site, PAGE).endswith("Ask me.")
    write(template, "\n{% block %}")
    vouch(site)
    assert "test.html, line 2" in mkdocs(site, ok=False)


def test_a_site_can_be_turkish_only_and_do_without_folder_addresses(home):
    site = make_site(home.root, [SMALL], ("tr",))
    mkdocs(site, "build", "--strict", "--no-directory-urls")
    assert text_of(site, PAGE).startswith("Hız: RTX 3090")
    assert f'href="{PAGE}/index.html"' in html_of(site)
    assert "bench-language" not in html_of(site)


def test_a_build_from_a_clone_draws_nothing_and_opens_no_database(site):
    publish(site, editions.speed())
    for path in site.published.rglob("*.[js]*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    imports = mkdocs(site, PYTHONPROFILEIMPORTTIME="1")
    assert "bench.site.charts" in imports
    assert "altair" not in imports and "duckdb" not in imports


def test_a_missing_or_edited_chart_is_drawn_again(site):
    publish(site, editions.speed())
    mkdocs(site)
    before = html_of(site, PAGE)
    first, second, *_ = sorted((site.published / "charts").glob("*.svg"))
    first.unlink()
    write(second, second.read_text("utf-8").replace("<path", "<path onload='x()'"))
    mkdocs(site)
    assert html_of(site, PAGE) == before


def test_charts_that_no_page_shows_are_removed(site):
    publish(site, SMALL)
    before = set((site.published / "charts").iterdir())
    publish(site, editions.speed(lengths=(1000,), decode=68))
    after = set((site.published / "charts").iterdir())
    assert len(after) == len(before) and not after & before


def test_the_owners_page_may_link_to_a_download(site):
    publish(site, SMALL)
    write(site.root / "site_src/about.md", f"Take [the data]({PAGE}/data.csv).")
    vouch(site)
    mkdocs(site)
    assert f'href="../{PAGE}/data.csv"' in html_of(site, "about")
    assert "41.7" in (site.root / "site" / PAGE / "data.csv").read_text("utf-8")


def test_a_site_that_cannot_be_put_in_place_gives_one_cause_and_leaves_nothing(home):
    options = BuildOptions(destination=home.root / "site", name="Lab")
    with pytest.raises(OSError) as caught, build_site(home, options, print) as site:
        (site.folder / "pictures").mkdir()
        for name in ("a.txt", "b.txt"):
            write(site.folder / "pictures" / name, "text")
            (options.destination / "pictures" / name / name).mkdir(parents=True)  # In its way.
    assert str(caught.value).count("[Errno") == 1
    assert not options.destination.exists()
