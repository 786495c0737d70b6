import os
import shutil
import subprocess

import duckdb
import pytest

from bench.files import Home
from bench.store.backup import back_up
from bench.store.journal import journal_path
from bench.store.reviews import read_reviews, review_path
from tests.support.publishing import verdict, write
from tests.support.runs import figure, scored_run, speed_run

NOTE = "results/notes/speed-rtx-3090.md"


@pytest.fixture
def disk(tmp_path):
    return tmp_path / "yedek diski"


def git(folder, *arguments):
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def backup_checks(bench):
    checks = bench("doctor", "--json").data
    return [(check["state"], check["text"]) for check in checks if check["about"] == "backup"]


def test_a_site_that_git_cleaned_is_restored_whole(bench, home, disk):
    bench("init")
    git(home.root, "init")
    git(home.root, "add", "-A")
    run = scored_run(home, [1, 0])
    verdict(home, run, "2", 1)
    speed_run(home)
    own = {
        NOTE: "My essay.",
        "bench.toml": '[private]\nnames = ["depo01"]\n',
        "hr.jsonl": '{"question": "Leave?", "must_contain": ["20"]}\n',
        "it.json": '[{"question": "Port?", "must_contain": ["22"]}]',
        "results/freshbench-seed.txt": "7",
        "results/truth/20260814-abc/truth.json": "{}",
        "results/truth/last": "20260814-abc",
    }
    for name, text in own.items():
        write(home.root / name, text)
    runs = bench("list", "--json").data
    bench("backup", disk)

    git(home.root, "clean", "-fdx")
    assert not home.runs.exists()
    assert NOTE in bench("import", disk).stderr
    assert bench("list", "--json").data == runs
    assert figure(bench("show", run, "--json").data, "score")["value"] == 1
    assert {name: (home.root / name).read_text(encoding="utf-8") for name in own} == own
    assert "Nothing new" in bench("import", disk).stderr


def test_a_copy_made_by_hand_restores_its_notes_but_no_configuration(bench, home, disk):
    speed_run(home)
    write(home.root / NOTE, "My essay.")
    write(home.root / "bench.toml", "")
    shutil.copytree(home.root, disk)
    shutil.rmtree(home.results)
    (home.root / "bench.toml").unlink()
    bench("import", disk)
    assert (home.root / NOTE).read_text(encoding="utf-8") == "My essay."
    assert not (home.root / "bench.toml").exists()


def test_only_what_changed_is_copied(bench, home, disk):
    first = scored_run(home, [0])
    bench("backup", disk)
    assert bench("backup", disk, "--json").data["copied"] == []
    second = speed_run(home)
    verdict(home, first, "1", 1)
    done = bench("backup", disk, "--json").data
    assert done["copied"] == [f"results/reviews/{first}.jsonl", f"results/runs/{second}.jsonl"]
    assert (done["unchanged"], done["replaced"]) == (1, [])


def test_a_loss_in_the_site_never_reaches_the_backup(bench, home, disk):
    cut, gone = journal_path(home, speed_run(home)), journal_path(home, speed_run(home))
    write(home.root / NOTE, "My essay.")
    bench("backup", disk)
    journals = contents(Home(disk).runs)

    gone.unlink()
    cut.write_bytes(cut.read_bytes()[:3000])
    write(home.root / NOTE, "")
    [earlier] = bench("backup", disk, "--json").data["replaced"]
    assert contents(Home(disk).runs) == journals
    assert (disk / earlier).read_text(encoding="utf-8") == "My essay."


def test_a_note_that_was_edited_since_is_kept_and_named(bench, home, disk):
    write(home.root / NOTE, "First.")
    bench("backup", disk)
    write(home.root / NOTE, "Second.")
    assert f"which are kept: {NOTE}" in bench("import", disk).stderr
    assert (home.root / NOTE).read_text(encoding="utf-8") == "Second."


def test_a_site_that_cannot_be_written_is_still_backed_up(bench, home, disk):
    run = speed_run(home)
    # Permissions do not stop root, so things of the wrong kind stand where a backup would write.
    shutil.rmtree(home.logs)
    home.logs.touch()
    home.backup_record.with_name(f".{home.backup_record.name}.{os.getpid()}.partial").mkdir()
    assert back_up(home, disk).copied
    assert journal_path(Home(disk), run).read_bytes() == journal_path(home, run).read_bytes()
    assert not home.backup_record.exists()


def test_two_machines_may_share_a_backup(bench, home, disk, tmp_path, monkeypatch):
    run = scored_run(home, [0, 0])
    laptop = Home(tmp_path / "laptop")
    shutil.copytree(home.root, laptop.root)
    verdict(home, run, "1", 1)
    verdict(laptop, run, "2", 1)
    bench("backup", disk)
    monkeypatch.chdir(laptop.root)
    bench("backup", disk)
    assert [review.case for review in read_reviews(review_path(Home(disk), run))] == ["1", "2"]


def test_doctor_says_how_much_is_not_backed_up(bench, home, disk, monkeypatch):
    monkeypatch.setattr("bench.doctor._engine", lambda *_: iter(()))  # No Ollama is looked for.
    run = speed_run(home)
    speed_run(home)
    write(home.root / NOTE, "My essay.")
    [(state, text)] = backup_checks(bench)
    assert (state, text[:30]) == ("note", "Not backed up: 2 runs, 1 note ")
    bench("backup", disk)
    assert [state for state, _ in backup_checks(bench)] == ["ok"]

    journal_path(Home(disk), run).unlink()
    [(_, text)] = backup_checks(bench)
    assert "1 run (" in text
    assert text.endswith(f"bench backup '{disk}'")
    assert len(bench("backup", disk, "--json").data["copied"]) == 1
    shutil.rmtree(disk)
    assert "cannot be found" in backup_checks(bench)[-1][1]


def test_a_place_that_is_no_backup_is_refused(bench, home, disk):
    assert "nothing to back up" in bench("backup", disk, status=2).stderr
    speed_run(home)
    assert "inside the site" in bench("backup", "copy", status=2).stderr
    assert "mount it" in bench("backup", disk / "bench", status=2).stderr
    write(disk / "photo.jpg", "")
    assert "neither empty nor a backup" in bench("backup", disk, status=2).stderr
    write(disk / "bench-backup.json", '{"format": 99}')
    assert "Upgrade bench" in bench("backup", disk, status=2).stderr
    assert "Upgrade bench" in bench("import", disk, status=2).stderr


def test_the_owners_own_tables_are_said_to_be_left_out(bench, home, disk):
    speed_run(home)
    bench("list")
    with duckdb.connect(home.database) as db:
        db.execute("CREATE TABLE prices AS SELECT 7")
    assert "(prices) are not in the backup" in bench("backup", disk).stderr
