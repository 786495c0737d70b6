"""From a real `bench run` to git and a built site."""

import gzip
import json
import shutil
from pathlib import Path

from bench.cve.truth import find_truth
from bench.files import Home
from bench.publish.published import read_published
from bench.site.starter import init_site
from tests.support.publishing import PAGE, approve, note, pages, published, states, write
from tests.support.scripted import Model, Reply, ScriptedEngine, question
from tests.support.sites import build, git, html_of, mkdocs, text_of

MARKER = "zeytin9"
STORED = Path(__file__).with_name("stored_sites")


def holding(folder, word):
    found = []
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if path.is_file() and name.parts[0] != ".git":
            content = path.read_bytes()
            content = gzip.decompress(content) if path.suffix == ".gz" else content
            found += [name] * (word.encode() in content.lower() + str(name).lower().encode())
    return found


def test_a_marker_in_every_input_reaches_neither_git_nor_the_site(bench, site, tmp_path):
    errors = [Reply(status=400, error=f"bad request from {MARKER}")]

    def reply(body):
        if "Where" in question(body):
            return Reply(f"On {MARKER}.lan, \x1b[32m{MARKER}\x1b[0m.", thinking=f"{MARKER}?")
        return errors.pop() if errors and body["options"]["num_predict"] > 8 else Reply()

    model = Model(f"{MARKER}/tiny:8b", parameters={"stop": MARKER})
    with ScriptedEngine(reply=reply, models=[model], version=f"0.24.0-{MARKER}") as engine:
        write(
            site.root / "bench.toml",
            f"""
            [rigs.{MARKER}]
            gpus = ["RTX 3090 in {MARKER}"]
            [engines.{MARKER}-ollama]
            url = "{engine.url}"
            rig = "{MARKER}"
            [models."{model.name}"]
            source = "http://{MARKER}.lan/tiny.gguf"
            """,
        )
        line = {"question": f"Where is {MARKER}?", "must_contain": [f"not {MARKER}"]}
        write(tmp_path / f"{MARKER}.jsonl", json.dumps(line))
        options = ["--model", model.name, "--label", f"where={MARKER.upper()}", "--repeats", 3]
        bench("run", "speed", tmp_path / f"{MARKER}.jsonl", "--lengths", 300, *options)

    for repeat in (1, 2, 3):
        [run] = [page["runs"][0] for page in pages(bench).values() if page["confidential"]]
        bench("verdict", f"{run}:1:{repeat}", "--score", 0, "--reason", f"It names {MARKER}.")
    for page in pages(bench):
        note(site, page, f"[{MARKER.title()}'da](http://{MARKER}/)", title=MARKER, show_text="yes")
    approve(bench, *pages(bench), "--by", MARKER)
    approve(bench, *pages(bench), "--reason", f"{MARKER} was misspelt.")
    assert len(holding(site.results / "runs", MARKER)) == 2
    assert [answer.quote for e in read_published(site).shown for answer in e.answers] != []

    mkdocs(site)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Publish"]):
        git(site.root, *command)
    clone = Home(tmp_path / "clone")
    git(tmp_path, "clone", site.root, clone.root)
    mkdocs(clone)
    assert len(read_published(clone).shown) == 2
    assert holding(site.root / "site", MARKER) == holding(clone.root, MARKER) == []


def test_a_site_of_the_first_format_still_opens_and_builds(bench, home):
    init_site(home.root)
    shutil.copytree(STORED / "format-1", home.results, dirs_exist_ok=True)
    mkdocs(home)
    assert all(words in text_of(home, PAGE) for words in ("68.0", "41.0", "A cold request."))
    assert [*states(bench)] == [edition.page for edition in read_published(home).shown]
    truth = find_truth(home, "last")  # Frozen from the made-up sources.
    assert [frozen.question.kind for frozen in truth.questions][:2] == ["upgrade", "triage"]


def test_a_site_of_the_second_format_opens_and_builds_with_nothing_waiting(bench, site):
    shutil.copytree(STORED / "format-2", site.root, dirs_exist_ok=True)
    assert build(site) is None
    assert "It decodes at 68.0 tok/s" in text_of(site, "should-i-switch")
    assert "../should-i-switch/" in html_of(site, "first-name")
    assert all(why in text_of(site, "corrections") for why in ("A cold request.", "A bad card."))
    assert len(published(site).confirmations) == 1
    listed = bench("pages", "--json").data
    assert {page["state"] for page in listed["pages"]} == {"published", "withdrawn"}
    assert listed["files"] == []
