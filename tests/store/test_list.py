import re

from bench.records import Sampling
from tests.support.runs import scored_run, setup, speed_run


def column(bench, name, *options):
    lines = bench("list", *options).stdout.splitlines()
    rows = [re.split(r"  +", line) for line in lines]
    return [row[rows[0].index(name)] for row in rows[1:]]


def test_the_runs_of_a_sweep_show_only_what_differs(bench, home):
    for batch in ("256", "512"):
        for think in (True, "low"):
            settings = {"batch": batch, "threads": "8"}
            speed_run(home, on=setup(settings=settings, sampling=Sampling(think=think)))
    speed_run(home, on=setup("gemma3:12b", settings={"batch": "64"}))
    assert column(bench, "differs in") == [
        "think=on batch=256",
        "think=low batch=256",
        "think=on batch=512",
        "think=low batch=512",
        "-",
    ]
    assert column(bench, "settings", "--settings")[0] == "batch=256 threads=8"
    assert column(bench, "differs in", "--settings")[0] == "think=on"


def test_reruns_get_no_such_column_but_another_token_limit_does(bench, home):
    speed_run(home)
    speed_run(home)
    assert "differs" not in bench("list").stdout
    speed_run(home, on=setup(sampling=Sampling(max_tokens=64)))
    assert column(bench, "differs in")[1:] == ["max_tokens=4096", "max_tokens=64"]


def test_scores_and_labels_say_whether_last_month_was_better(bench, home):
    scored_run(home, [1, 1, 1, 0], on=setup(labels={"commit": "a1"}))
    scored_run(home, [1, 0, 0, 0], on=setup(labels={"commit": "b2"}))
    speed_run(home, 68)
    assert column(bench, "labels", "--labels") == ["commit=a1", "commit=b2", "-"]
    first, second, timed = column(bench, "scores", "--scores")
    assert first.startswith("score 75% (")
    assert second.startswith("score 25% (")
    assert timed.startswith("decode tok/s 68.0 ±0.5 at 1000; prefill")
    listed = bench("list", "--scores", "--json").data
    assert [run["scores"][0]["value"] for run in listed] == [0.75, 0.25, 68]


def test_a_speed_run_is_listed_with_the_figures_that_its_page_leads_with(bench, home):
    speed_run(home, lengths=("code", 200, 1000, 8000))
    [run] = bench("list", "--scores", "--json").data
    assert [figure["case"] for figure in run["scores"]] == ["200", "1000"]
