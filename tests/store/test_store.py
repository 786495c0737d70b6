import json
import lzma
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.files import Home
from bench.records import Exchange, Sample, now
from bench.store.journal import Journal, journal_path, read_journal
from tests.support.publishing import approve, published, verdict
from tests.support.runs import figure, scored_run, setup, speed_run, write_set
from tests.support.scripted import ScriptedEngine

FIRST_SITE = Path(__file__).parents[1] / "publish" / "stored_sites" / "format-1"
FIRST_DATABASE = Path(__file__).with_name("format-1.duckdb.xz")


@contextmanager
def shell(home, read_only):
    """The owner's own DuckDB, in another process."""
    code = (
        "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=sys.argv[2] == 'True');"
        "print(flush=True); sys.stdin.read()"
    )
    command = [sys.executable, "-c", code, home.database, str(read_only)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield


def ids(bench):
    return [run["id"] for run in bench("list", "--json").data]


def test_a_run_is_in_the_database_file_when_it_ends(bench, home):
    with ScriptedEngine(reply="yes") as engine:
        bench("run", write_set(home, 3), "--engine", engine.url, "--model", "tiny")
    with duckdb.connect(home.database, read_only=True) as db:
        assert db.sql("SELECT engine_version, status FROM runs").fetchall() == [
            ("0.24.0", "complete")
        ]
        assert db.sql("SELECT count(*) FROM samples").fetchall() == [(3,)]


@pytest.mark.parametrize("read_only", [True, False])
def test_someone_elses_lock_fails_neither_a_run_nor_a_reader(bench, home, read_only):
    speed_run(home)
    bench("list")
    with shell(home, read_only), ScriptedEngine(reply="yes") as engine:
        bench("run", write_set(home, 1), "--engine", engine.url, "--model", "tiny")
        assert bench("sql", "SELECT count(*) n FROM runs", "--json").data == [{"n": 2}]
    assert len(ids(bench)) == 2


@pytest.mark.parametrize("damage", ["deleted", "empty", "garbage", "halved", "middle", "newer"])
def test_a_lost_or_damaged_database_comes_back_from_the_journals(bench, home, damage):
    run_id = speed_run(home)
    before = bench("show", "--json").data
    content = home.database.read_bytes()
    if damage == "deleted":
        home.database.unlink()
    elif damage == "newer":
        with duckdb.connect(home.database) as db:
            db.execute("UPDATE format SET version = 99; DROP TABLE runs")
    else:
        home.database.write_bytes(
            {
                "empty": b"",
                "garbage": b"not a database" * 1000,
                "halved": content[: len(content) // 2],
                "middle": content[:20_000] + b"\xff" * (len(content) - 20_000),
            }[damage]
        )
    assert bench("show", run_id, "--json").data == before
    if damage != "newer":
        with duckdb.connect(home.database, read_only=True) as db:
            assert db.sql("SELECT id FROM runs").fetchall() == [(run_id,)]


def change_database(home, sql):
    with duckdb.connect(home.database) as db:
        db.execute(sql)


def sql(bench, query):
    return bench("sql", query, "--json").data


def test_a_database_of_the_first_release_keeps_the_owners_tables(bench, home):
    """It was made from the stored site, and then given `prices`, `figures` and a view."""
    shutil.copytree(FIRST_SITE, home.results)
    home.database.write_bytes(lzma.decompress(FIRST_DATABASE.read_bytes()))
    assert "yours is called 'own_figures'" in bench("list").stderr
    assert sql(bench, "FROM format") == [{"version": 2}]
    assert sql(bench, "FROM prices") == [{"gpu": "RTX 3090", "euros": 700}]
    assert sql(bench, "FROM own_figures") == [{"mine": 7}]
    assert sql(bench, "SELECT count(*) n FROM my_speed_runs") == [{"n": 4}]
    kinds = sql(bench, "SELECT DISTINCT header->>'$.recipe.kind' kind FROM my_speed_runs")
    assert kinds == [{"kind": "timed"}]
    assert not list(home.results.glob("bench-old*"))


def test_an_owners_view_called_figures_is_kept_too(bench, home):
    speed_run(home)
    bench("list")
    older = "UPDATE format SET version = 1; DROP TABLE figures"
    change_database(home, f"{older}; CREATE VIEW figures AS SELECT 7 n")
    assert sql(bench, "FROM own_figures") == [{"n": 7}]


@pytest.mark.parametrize("change", ["DROP TABLE readings", "DROP VIEW counted"])
def test_a_missing_table_is_made_again_in_the_same_file(bench, home, change):
    speed_run(home)
    before = bench("show", "--json").data
    change_database(home, f"{change}; CREATE TABLE mine AS SELECT 7 n")
    assert bench("show", "--json").data == before
    assert "nothing_here" in bench("sql", "FROM nothing_here", status=2).stderr
    assert sql(bench, "FROM mine") == [{"n": 7}]
    assert not list(home.results.glob("bench-old*"))


def test_a_file_that_was_set_aside_is_never_replaced(bench, home):
    run_id = speed_run(home)
    bench("list")
    change_database(home, "DROP TABLE format; CREATE TABLE mine AS SELECT 7")
    assert "kept as bench-old.duckdb" in bench("list").stderr
    home.database.write_bytes(b"not a database" * 1000)
    assert "kept as bench-old-2.duckdb" in bench("list").stderr
    assert ids(bench) == [run_id]
    with duckdb.connect(home.results / "bench-old.duckdb", read_only=True) as db:
        assert db.sql("FROM mine").fetchall() == [(7,)]


def test_the_figures_table_holds_what_pages_show_and_follows_a_verdict(bench, home):
    timed, scored = speed_run(home), scored_run(home, [1, 0, 0, 1])
    approve(bench, "speed-rtx-3090")
    rows = sql(
        bench, f"SELECT metric, case_id, value, low, high, n FROM figures WHERE run_id = '{timed}'"
    )
    on_page = published(home, "speed-rtx-3090").figures
    assert len(rows) == len(on_page) == 4
    stored = {(row.pop("metric"), row.pop("case_id")): list(row.values()) for row in rows}
    for shown in on_page:
        numbers = [shown.value, shown.low, shown.high, shown.n]
        assert stored[shown.metric, shown.case] == pytest.approx(numbers)

    score = "SELECT value, unit FROM figures WHERE metric = 'score' AND case_id IS NULL"
    assert sql(bench, score) == [{"value": 0.5, "unit": "share"}]
    verdict(home, scored, "2", 1)
    bench("list")
    assert sql(bench, score) == [{"value": 0.75, "unit": "share"}]
    verdict(home, scored, "3", 1)
    with shell(home, read_only=True):
        assert sql(bench, score) == [{"value": 1, "unit": "share"}]


def test_a_journal_that_grows_or_goes_is_followed(bench, home):
    first, second = speed_run(home), speed_run(home, complete=False)
    assert ids(bench) == [first, second]
    late = Sample(
        case="1000",
        repeat=6,
        status="ok",
        started_at=now(),
        ended_at=now(),
        values={"decode_tokens_per_s": 68.0},
    )
    with Journal.reopen(home, second) as journal:
        journal.append(late)
    journal_path(home, first).unlink()
    assert ids(bench) == [second]
    assert figure(bench("show", "--json").data, "decode_tokens_per_s", "1000")["n"] == 6


def test_a_journal_with_windows_line_endings_reads_the_same(bench, home):
    path = journal_path(home, speed_run(home))
    before = read_journal(path)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_journal(path) == before


def test_a_damaged_line_is_named_and_does_not_stop_new_runs(bench, home):
    path = journal_path(home, speed_run(home))
    lines = path.read_bytes().split(b"\n")
    path.write_bytes(b"\n".join([*lines[:2], lines[2][:40], *lines[3:]]))
    assert f"{path}, line 3" in bench("list", status=2).stderr
    with ScriptedEngine(reply="yes") as engine:
        bench("run", write_set(home, 1), "--engine", engine.url, "--model", "tiny")


@pytest.mark.parametrize("more", [{}, {"a_later_field": 1}])
def test_a_journal_from_a_newer_version_asks_for_an_upgrade(bench, home, more):
    path = journal_path(home, speed_run(home))
    header = json.loads(path.read_bytes().split(b"\n")[0]) | {"format": 99} | more
    path.write_text(json.dumps(header) + "\n", encoding="utf-8")
    assert "Upgrade bench" in bench("list", status=2).stderr


@settings(max_examples=40, deadline=None, derandomize=True)
@given(texts=st.lists(st.text(), min_size=1, max_size=4), torn=st.floats(0, 1))
def test_a_journal_torn_anywhere_keeps_its_whole_records_and_takes_more(
    tmp_path_factory, texts, torn
):
    home = Home(tmp_path_factory.mktemp("torn"))
    run_id = scored_run(home, [])
    path = journal_path(home, run_id)
    start = path.stat().st_size
    *samples, extra = (
        Sample(
            case=str(number),
            status="ok",
            started_at=now(),
            ended_at=now(),
            exchanges=[Exchange(outcome="stop", text=text)],
        )
        for number, text in enumerate([*texts, "after the crash"])
    )
    with Journal.reopen(home, run_id) as journal:
        journal.append(*samples)
    content = path.read_bytes()
    kept = content[: start + round(torn * (len(content) - start))]
    path.write_bytes(kept)
    whole = samples[: kept[start:].count(b"\n")]

    assert list(read_journal(path).samples.values()) == whole
    with Journal.reopen(home, run_id) as journal:
        journal.append(extra)
    assert list(read_journal(path).samples.values()) == [*whole, extra]


def test_a_version_shaped_like_a_date_stays_text_and_times_stay_utc(bench, home, monkeypatch):
    monkeypatch.setenv("TZ", "Europe/Istanbul")
    speed_run(home, on=setup(version="2026-04-23"))
    [row] = bench("sql", "SELECT engine_version, started_at FROM runs", "--json").data
    assert row["engine_version"] == "2026-04-23"
    assert row["started_at"] == bench("show", "--json").data["started_at"]
