"""The docs' commands, configuration and examples are held to the product."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import bench.suites
from bench.cli import main
from bench.config import Config, load_config
from bench.store.schema import TABLES
from tests.support.cards import Cards, Nvidia
from tests.support.reference import PAGE, reference
from tests.support.runs import figure, scored_run, speed_run
from tests.support.scripted import ScriptedEngine, question
from tests.support.sites import mkdocs, text_of

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *ROOT.glob("examples/*/README.md")]
SUITES = bench.suites


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def configurations(page):
    """The blocks of TOML, but for plans."""
    return [block for block in blocks(page, "toml") if "[[job" not in block]


def each(find):
    return [
        pytest.param(found, id=f"{page.name}-{number}")
        for page in PAGES
        for number, found in enumerate(find(page))
    ]


@pytest.mark.parametrize("words", each(lambda p: [w for w in commands(p) if w[0] == "bench"]))
def test_a_command_in_the_docs_parses(words):
    context, rest = click.Context(main), words[1:]
    while isinstance(context.command, click.Group):
        _, command, rest = context.command.resolve_command(context, rest)
        context = click.Context(command, context)
    options, extra, _ = context.command.make_parser(context).parse_args(rest)
    assert not extra
    assert all(options.get(p.name) for p in context.command.params if p.required)


@pytest.mark.parametrize("text", each(configurations))
def test_a_configuration_in_the_docs_loads(home, text):
    (home.root / "bench.toml").write_text(text, encoding="utf-8")
    assert load_config(home) != Config()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_command_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "Run `python -m tests.support.reference`."


def test_ci_runs_the_readmes_test_command():
    [command] = [line for line in blocks(ROOT / "README.md", "sh") if "pytest" in line]
    assert command in (ROOT / ".ci" / "run").read_text("utf-8")


def test_every_column_is_documented_and_the_queries_work(bench, home):
    page = DOCS / "formats.md"
    rows = dict(re.findall(r"^\| `(\w+)` \| [^|]+ \| (`.*`) \|$", page.read_text("utf-8"), re.M))
    assert rows == {
        table: ", ".join(f"`{c}`" for c in columns) for table, columns in TABLES.items()
    }
    speed_run(home, 68.0)
    scored_run(home, [1])
    means, answers = (bench(*words[1:]).stdout for words in commands(page))
    assert "68.0" in means
    assert "Answer to 1." in answers


def test_getting_started_works_as_written(bench, home, tmp_path, monkeypatch):
    page = DOCS / "getting-started.md"
    cards = Cards(tmp_path, monkeypatch)
    cards.install(Nvidia("NVIDIA GeForce RTX 3090"))
    monkeypatch.setattr("bench.runner.power.DEFAULT_SUSTAIN_S", 0)
    # The guide's reader is at a terminal, and answers yes.
    monkeypatch.setattr("bench.cli.approve.at_terminal", lambda: True)

    def reply(body):
        return "Paris, or 51" if len(question(body)) < 40 else None

    rates = {"prefill_rate": 400_000, "decode_rate": 41_000}
    with ScriptedEngine(reply=reply, models=["qwen3:8b", "gemma3:12b"], gpu_share=1, **rates) as e:
        monkeypatch.setenv("OLLAMA_HOST", e.url)
        for program, *words in commands(page)[2:]:
            if program == "cd":
                home = type(home)(home.root / words[0])
                monkeypatch.chdir(home.root)
                (home.root / "tests.jsonl").write_text(blocks(page, "json")[0], encoding="utf-8")
            elif program == "mkdocs":
                mkdocs(home)
                e.decode_rate = 68_000
            else:
                bench(*words, input="y\n")
                if "--dry-run" in words:
                    cards.install(Nvidia("NVIDIA GeForce RTX 4090"))
    subprocess.run(["git", "init", "-q"], check=True)
    taken = subprocess.check_output(["git", "add", "-A", "--dry-run"], encoding="utf-8")
    assert "speed-rtx-3090.json" in taken
    assert ".jsonl" not in taken
    published = text_of(home, "speed-rtx-3090")
    assert all(text in published for text in ("41,000", "68,000", "A backup was running"))
    assert "speed-rtx-3090-vs-rtx-4090" in json.dumps(bench("pages", "--json").data)


def test_a_new_suite_is_one_folder(bench, home, tmp_path, monkeypatch, request):
    folder = tmp_path / "suites" / "sums"
    folder.mkdir(parents=True)
    [code] = blocks(DOCS / "architecture.md", "python")
    (folder / "__init__.py").write_text(code, encoding="utf-8")
    monkeypatch.setattr(SUITES, "__path__", [*SUITES.__path__, str(folder.parent)])
    request.addfinalizer(lambda: sys.modules.pop("bench.suites.sums", None))

    bench("init")
    with ScriptedEngine(reply="It is 42.") as engine:
        [run] = bench("run", "sums", "--engine", engine.url, "--model", "tiny", "--json").data
    assert figure(run, "score")["value"] == pytest.approx(1 / 3)
    assert bench("review", "--json").data[0]["deductions"] == ['Missing "402".']
    bench("rescore", "last")
    bench("approve", "--all", "--yes", "--unreviewed")
    mkdocs(home)
    [page] = (home.root / "site").glob("sums-*")
    assert "2/6" in text_of(home, page.name)
    html = (page / "index.html").read_text("utf-8")
    assert re.search(r'<meta name="description" content="[^"]*[Ww]ords per answer', html)
    charts = re.findall(r"<figure.*?</figure>", html, re.S)
    assert any("<svg" in c and "Words per answer" in c and "Digits" in c for c in charts)
