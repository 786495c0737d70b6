"""Bad input gets a message that says what to do, and text stays text."""

import csv
import errno
import io
import os
import subprocess
import sys

import pytest

from bench.cli.output import print_table
from tests.support.loopback import free_port
from tests.support.runs import setup, speed_run, write_set
from tests.support.scripted import ScriptedEngine


def configure(home, text):
    (home.root / "bench.toml").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_an_unreachable_engine_is_named(bench):
    address = f"127.0.0.1:{free_port()}"
    assert address in bench("run", "speed", "--engine", address, "--model", "m", status=3).stderr


def test_an_unknown_model_lists_those_that_exist(bench):
    with ScriptedEngine(models=["qwen3:8b", "gemma3:12b"]) as engine:
        errors = bench("run", "speed", "--engine", engine.url, "--model", "phi", status=2).stderr
    assert "qwen3:8b" in errors
    assert "gemma3:12b" in errors


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '[engines.a]\nurl = "x"\n\n[engines.b]\nulr = "x"',
            "line 5: engines.b: unknown key 'ulr'",
        ),
        ('[engine.a]\nurl = "x"', "Did you mean 'engines'?"),
        (
            '[engines.a]\nurl = "x"\nrig = "bgi"\n[rigs.big]',
            "line 3: there is no rig 'bgi'. Did you mean 'big'?",
        ),
        ('# rigs.a.gpu = 1\n[rigs.a]\ngpus = ["x"]\ngpu = 1', "line 4: rigs.a: unknown key 'gpu'"),
        ("[models.qwen3:8b]", "Quote the name"),
        ("[models.qwen2.5]", "Quote the name"),
        ('[engines.a]\nurl =\xa0"x"', "no-break space"),
        ("```toml\n[private]\n```", "Delete the ```"),
        ('[engines.a]\ncommand = "C:\\Users\\llama-server.exe"', "single quotes"),
        ("[models.m]\nsampling = { top_p = nan }", "line 2: models.m.sampling.top_p"),
        ("[engines.a]\nurl = http://x", "line 2"),
        ("[engines.a]\nurl = “http://x”", "straight quotes"),
        ('[rigs.a]\ngpus = "RTX 3090"', "line 2: rigs.a.gpus"),
        ("[private]".encode("utf-16"), "UTF-8"),
        ('# x\n[private]\nnames = ["ışık"]'.encode("cp1254"), "line 3: not UTF-8"),
        pytest.param("a = " + "[" * 50_000, "nested", id="nesting"),
    ],
)
def test_a_mistyped_config_names_the_place_and_the_fix(bench, home, text, message):
    configure(home, text)
    errors = bench("run", "speed", "--model", "m", status=2).stderr
    assert "bench.toml" in errors
    assert message in errors


def test_a_config_saved_on_windows_works_from_a_subfolder(bench, home, monkeypatch):
    with ScriptedEngine(reply="yes") as engine:
        configure(home, f'\ufeff[engines.lab]\r\nurl = "{engine.url}"\r\n')
        tests = home.root / write_set(home, 1)
        (home.root / "deep").mkdir()
        monkeypatch.chdir(home.root / "deep")
        bench("run", tests, "--model", "tiny")
    assert len(list(home.runs.iterdir())) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "sped", "--model", "m"], "Did you mean 'speed'?"),
        (["run", "speed"], "--model"),
        (["run", "--model", "m"], "Name a suite"),
        (["run", "speed", "--model", "m", "--lengths", "1,000"], "thousands separator"),
        (["run", "speed", "--model", "m", "--set", "fast"], "KEY=VALUE"),
        (["run", "speed", "--model", "m", "--min", "score=high"], "no number"),
        (["run", "speed", "--target", "http://127.0.0.1:1"], "Give it --model"),
        (["show", "abc"], "bench list"),
        (["show"], "bench list"),
        (["show", "\udcff"], "UTF-8"),
        (["run", "speed", "--model", "m", "--sustain", "nan"], "number of seconds"),
        (["lst"], "Did you mean 'list'?"),
    ],
)
def test_bad_usage_says_what_to_do(bench, arguments, message):
    assert message in bench(*arguments, status=2).stderr


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM runs",
        "SELECT 1; DROP TABLE runs",
        "COPY runs TO 'out.csv'",
        "SELECT * FROM read_text('bench.toml')",
        "ATTACH 'other.duckdb'",
        "SELEC 1",
        "SELECT corrupt FROM runs",
        "SELECT * FROM nothing",
        "",
    ],
)
def test_sql_reads_the_database_and_does_nothing_else(bench, home, query):
    configure(home, "")
    speed_run(home)
    bench("sql", query, status=2)
    assert bench("sql", "FROM runs SELECT count(*) n", "--json").data == [{"n": 1}]
    assert {path.name for path in home.root.iterdir()} == {"bench.toml", "results"}


def test_sql_gives_valid_json_for_any_value(bench):
    query = "SELECT 1/0 a, 2 a, {'b': [1]}::JSON j, 1.5::DECIMAL d, DATE '2026-01-02' t"
    assert bench("sql", r"SELECT '\xff'::BLOB b", "--json").data == [{"b": "ff"}]
    [row] = bench("sql", query, "--json").data
    assert row == {"a": None, "a_1": 2, "j": {"b": [1]}, "d": 1.5, "t": "2026-01-02"}


def test_a_models_name_stays_text_in_terminals_and_spreadsheets(bench, home):
    name = "=HYPERLINK(1)\x1b[2J\x9b[bold]"
    speed_run(home, on=setup(name))
    for command in (["list"], ["show"], ["sql", "SELECT model FROM runs"]):
        assert "=HYPERLINK(1)\\x1b[2J\\x9b[bold]" in bench(*command).stdout
    rows = csv.reader(io.StringIO(bench("sql", "SELECT model, -1 n FROM runs", "--csv").stdout))
    assert list(rows)[1] == ["'=HYPERLINK(1)\\x1b[2J\\x9b[bold]", "-1"]
    assert bench("list", "--json").data[0]["model"]["name"] == name


def test_a_wide_table_wraps_in_a_terminal_and_loses_no_word(capsys, monkeypatch):
    rows = [["3f9a1c07be52", "2026-08-14 09:00", "2x RTX 3090 + RTX 3060", None]]
    monkeypatch.setenv("COLUMNS", "44")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    print_table(["run", "started", "hardware", "n"], rows)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "3f9a1c07be52  2026-08-14    2x RTX 3090   -",
        "              09:00         + RTX 3060",
    ]


def test_exclude_deletes_nothing_and_can_be_undone(bench, home):
    speed_run(home)
    bench("exclude", "last", "--reason", "The fan was off.")
    shown = bench("show", "--json").data
    assert (shown["excluded"], len(shown["figures"])) == ("The fan was off.", 4)
    bench("exclude", "last", "--reason", "It was on.", "--undo")
    assert bench("show", "--json").data["excluded"] is None


def test_doctor_lists_models_and_fails_on_a_configured_engine_that_is_down(bench, home):
    with ScriptedEngine(models=["qwen3:8b"]) as engine:
        configure(home, f'[engines.lab]\nurl = "{engine.url}"')
        assert "ollama 0.24.0, with qwen3:8b" in bench("doctor").stdout
        assert engine.events == []
    checks = bench("doctor", "--json", status=1).data
    assert [check["about"] for check in checks if check["state"] == "problem"] == ["engine lab"]


def test_doctor_says_which_targets_and_tools_are_there(bench, home):
    with ScriptedEngine() as engine:
        configure(
            home,
            f'[engines.lab]\nurl = "{engine.url}"\n[targets.up]\nurl = "{engine.url}/ask"\n'
            f'[targets.down]\nurl = "127.0.0.1:{free_port()}"\n'
            f"[tools.found]\ncommand = ['{sys.executable}']\n[tools.lost]\ncommand = 'no-tool'",
        )
        states = {check["about"]: check["state"] for check in bench("doctor", "--json").data}
    names = ("target up", "target down", "tools found", "tools lost")
    assert [states[name] for name in names] == ["ok", "note", "ok", "note"]


def test_a_proxy_in_the_environment_does_not_capture_loopback(bench, home, monkeypatch):
    for name in ("HTTP_PROXY", "http_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with ScriptedEngine(reply="yes") as engine:
        bench("run", write_set(home, 1), "--engine", engine.url, "--model", "tiny")
    assert len(engine.requests) == 1


def test_turkish_prints_on_a_console_that_lacks_its_letters(home):
    speed_run(home, on=setup("ışık"))
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "bench", "list", "--json"]
    assert "ışık" in subprocess.check_output(command, env=environment).decode()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "bench", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("pydantic", "duckdb", "httpx2", "rich") if name in imports]


def test_the_demo_never_approves_in_someones_own_folder(bench, home):
    bench("init", "mine")
    assert "Name a new folder" in bench("demo", "mine", status=2).stderr


@pytest.mark.parametrize(
    ("words", "fix"),
    [
        (["night.toml"], "--plan night.toml"),
        (["speed", "--model", "a.gguf", "b.gguf"], "--model before each"),
        (["speed", "--model", "qwen3:8b", "qwen2.5:0.5b"], "--model before each"),
        (["Speed", "--model", "tiny", "--lengths", "500"], "Did you mean 'speed'"),
    ],
)
def test_what_stands_in_place_of_a_suite_gets_the_fix(bench, words, fix):
    assert fix in bench("run", *words, status=2).stderr


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS])
def test_a_disk_that_cannot_be_written_says_what_to_do(bench, monkeypatch, number):
    def refuse(descriptor):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", refuse)
    errors = bench("init", "new", status=3).stderr
    assert os.strerror(number) in errors
    assert "Make room on the disk" in errors
