import pytest

from bench.files import Home
from bench.store.journal import Journal, journal_path
from bench.store.reviews import read_reviews, review_path
from tests.support.publishing import exclude, verdict, write
from tests.support.runs import figure, scored_run, speed_run


@pytest.fixture
def other(tmp_path):
    return Home(tmp_path / "öteki makine")


def stored(home):
    files = [
        path for name in ("runs", "reviews", "truth") for path in home.results.glob(f"{name}/**/*")
    ]
    return {path.relative_to(home.results): path.read_bytes() for path in files if path.is_file()}


def outcomes(bench, *paths):
    return {run["id"]: run["outcome"] for run in bench("import", *paths, "--json").data}


def copy_lines(source, target, run, count=None):
    lines = journal_path(source, run).read_text(encoding="utf-8").splitlines(keepends=True)
    write(journal_path(target, run), "".join(lines[:count]))


def test_another_machines_results_merge_and_a_second_time_changes_nothing(bench, home, other):
    run = scored_run(other, [1, 0])
    verdict(other, run, "2", 1)
    write(other.truth / "20260814-abc" / "truth.json", "{}")
    write(other.truth / "20260814-abc" / "replies" / "nvd-1.json.gz", "reply")

    assert outcomes(bench, other.results) == {run: "new"}
    assert stored(home) == stored(other)
    assert figure(bench("show", run, "--json").data, "score")["value"] == 1
    for path in (other.root, other.runs, journal_path(other, run), home.results):
        assert outcomes(bench, path) == {run: "unchanged"}
    assert stored(home) == stored(other)


def test_a_journal_replaces_its_own_prefix_and_never_the_reverse(bench, home, other):
    longer, shorter = speed_run(other), speed_run(home)
    copy_lines(other, home, longer, 3)
    copy_lines(home, other, shorter, 3)
    assert bench("show", longer, "--json").data["status"] == "incomplete"
    assert outcomes(bench, other.results) == {longer: "extended", shorter: "unchanged"}
    assert {run["status"] for run in bench("list", "--json").data} == {"complete"}


def test_changed_line_endings_and_a_torn_last_line_are_no_conflict(bench, home, other):
    run = speed_run(home)
    text = journal_path(home, run).read_text(encoding="utf-8")
    write(journal_path(other, run), text.replace("\n", "\r\n") + '{"record":"sam')
    assert outcomes(bench, other.results) == {run: "unchanged"}


def test_reviews_made_on_both_machines_are_joined(bench, home, other):
    run = scored_run(home, [0, 0])
    copy_lines(home, other, run)
    verdict(other, run, "1", 1)
    verdict(home, run, "2", 1)
    bench("import", other.results, other.results)
    assert [review.case for review in read_reviews(review_path(home, run))] == ["1", "2"]


@pytest.mark.parametrize(
    ("pattern", "old", "new", "message"),
    [
        ("runs/*", "68.0", "86.0", "differ from line 4 on"),
        ("runs/*", '"status":"ok"', '"status":', "line 2: the record is damaged"),
        ("runs/*", '"format":2', '"format":99', "newer bench"),
        ("reviews/*", "A bad run.", "A good run.", "says one thing"),
        ("truth/*/truth.json", "1", "2", "one freeze, but differ"),
    ],
)
def test_a_conflict_is_an_error_and_nothing_is_merged(
    bench, home, other, pattern, old, new, message
):
    exclude(other, speed_run(other))
    write(other.truth / "20260814-abc" / "truth.json", '{"a": 1}')
    bench("import", other.results)
    before = stored(home)
    [path] = other.results.glob(pattern)
    write(path, path.read_text(encoding="utf-8").replace(old, new))
    for _ in range(5):
        exclude(other, speed_run(other))

    assert message in bench("import", other.results, status=2).stderr
    assert stored(home) == before


def test_two_sources_are_checked_against_each_other(bench, home, other, tmp_path):
    path = journal_path(other, speed_run(other))
    write(tmp_path / "copy.jsonl", path.read_text(encoding="utf-8").replace("68.0", "86.0"))
    assert "conflicting" in bench("import", path, tmp_path / "copy.jsonl", status=2).stderr
    assert not stored(home)


def test_a_run_that_is_being_written_here_is_left_alone(bench, home, other):
    run = speed_run(other)
    copy_lines(other, home, run, 3)
    with Journal.reopen(home, run):
        assert "being written" in bench("import", other.results, status=2).stderr


def test_a_path_that_holds_nothing_gets_a_message(bench, tmp_path):
    (tmp_path / "empty").mkdir()
    assert "neither runs nor" in bench("import", tmp_path / "empty", status=2).stderr
    assert "no file or folder" in bench("import", "gone.json", status=2).stderr
    assert "Give its folder" in bench("import", "results/bench.duckdb", status=2).stderr
    assert "run's id" in bench("import", "last", status=2).stderr
    assert "nor an imported run" in bench("import", "abc123", status=2).stderr
