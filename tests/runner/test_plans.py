"""Commands of several jobs: sweeps, plans, and `--like` of several runs."""

import threading

import pytest

from tests.runner.helpers import declare_rigs, on, own_server
from tests.support.runs import figure, write_set
from tests.support.scripted import Model, Reply, ScriptedEngine


def write_plan(home, text):
    (home.root / "night.toml").write_text(text, encoding="utf-8")
    return "night.toml"


def test_two_sweeps_make_a_grid_in_one_command(bench, home):
    def reply(body):
        return Reply("yes", thinking="Hm." if body["think"] else "")

    with ScriptedEngine(reply=reply) as engine:
        sweeps = ["--sweep", "num_thread=2, 4", "--sweep", "think=OFF,on"]
        runs = bench("run", write_set(home, 1), *on(engine), *sweeps, "--json").data
    grid = [(2, False), (2, True), (4, False), (4, True)]
    assert [(body["options"]["num_thread"], body["think"]) for body in engine.requests] == grid
    assert [(int(run["settings"]["threads"]), run["sampling"]["think"]) for run in runs] == grid
    assert bench("compare", runs[0]["id"], runs[2]["id"], "--json").data["varies"] == "threads"


def test_a_swept_value_that_does_not_fit_is_a_result(bench, home):
    options = own_server(home, "--reply", "yes", "--memory-tokens", 5000)
    sweep = ["--sweep", "context=8192,4096", "--max-tokens", 64]
    result = bench("run", write_set(home, 2), *options, *sweep)
    assert "does not fit" in result.stdout
    assert "2 of 2 runs are complete" in result.stdout
    too_large, fitting = (
        bench("show", r["id"], "--json").data for r in bench("list", "--json").data
    )
    assert too_large["settings"]["context"] == "8192"
    assert {gap["status"] for gap in too_large["not_averaged"]} == {"out_of_memory"}
    assert figure(too_large, "score") is None
    assert figure(fitting, "score")["value"] == 1
    assert bench("resume", "--json").data == []


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sweep", "threads=2"], "two values or more"),
        (["--sweep", "threads=2,many"], "not 'many'"),
        (["--sweep", "think=on,maybe"], "'maybe' is not one of"),
        (["--sweep", "thread=2,4"], "Did you mean 'threads'?"),
        (["--sweep", "threads=2,4", "--set", "num_thread=8"], "swept and also given"),
        (["--sweep", "threads=2,4", "--sweep", "threads=6,8"], "two values"),
        (["--set", "threads=2", "--set", "threads=4"], "use --sweep"),
        (["--repeats", 2, "--repeats", 3], "--repeats is given 2 times"),
        (["--varies", "engine"], "--like"),
        (["--users", "1,2"], "for the concurrency suite"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(bench, home, options, words):
    with ScriptedEngine(reply="yes") as engine:
        assert words in bench("run", write_set(home, 1), *on(engine), *options, status=2).stderr
    assert engine.events == []


def test_a_plan_runs_its_jobs_in_order_under_the_options_that_they_share(bench, home):
    write_set(home, 2, "a.jsonl")
    with ScriptedEngine(reply="yes", models=["one", "two"]) as engine:
        plan = write_plan(
            home,
            f"""
            engine = "{engine.url}"
            suite = "a.jsonl"
            label = {{ room = "cold" }}
            set = {{ num_thread = 1 }}

            [[job]]
            models = ["one", "two"]
            max_tokens = 50

            [[job]]
            model = "two"
            label.fan = "max"
            sweep = {{ threads = [2, 4] }}
            """,
        )
        runs = bench("run", "--plan", plan, "--repeats", 2, "--json").data
    assert [run["model"]["name"] for run in runs] == ["one", "two", "two", "two"]
    assert [run["sampling"]["max_tokens"] == 50 for run in runs] == [True, True, False, False]
    assert runs[3]["labels"] == {"room": "cold", "fan": "max"}
    assert [run["settings"]["threads"] for run in runs] == ["1", "1", "2", "4"]
    assert len(engine.requests) == 4 * 2 * 2


def test_a_sweep_and_its_repeat_ask_the_same_newly_drawn_problems(bench):
    with ScriptedEngine(reply="1") as engine:
        options = ["--problems", 2, "--seed", "new", "--sweep", "threads=1,2", "--json"]
        runs = bench("run", "freshbench", *on(engine), *options).data
        runs += bench("run", "--like", runs[0]["id"], "--json").data
        runs += bench("run", "freshbench", *on(engine), "--problems", 2, "--json").data
    assert [run["suite_sha256"] for run in runs] == [runs[0]["suite_sha256"]] * 4


def test_a_shared_option_passes_over_the_jobs_that_have_no_use_for_it(bench, home):
    with ScriptedEngine() as engine:
        shared = f'engine = "{engine.url}"\nmodel = "tiny"\nlengths = [200]\n'
        plan = write_plan(home, f'{shared}[[job]]\nsuite = "speed"\n[[job]]\nsuite = "hardbench"')
        rows = bench("run", "--plan", plan, "--parallel", 4, "--dry-run", "--json").data
    assert [(row["job"], row["suite"]) for row in rows] == [(1, "speed"), (2, "hardbench")]


def test_every_fault_of_a_plan_is_named_before_anything_starts(bench, home):
    write_set(home, 1, "a.jsonl")
    with ScriptedEngine(reply="yes") as engine:
        jobs = [("a.jsonl", "tiny"), ("hardbnch", "tiny"), ("a.jsonl", "tinny")]
        tables = "".join(f'[[job]]\nsuite = "{s}"\nmodel = "{m}"\n' for s, m in jobs)
        plan = write_plan(home, f'engine = "{engine.url}"\n{tables}')
        said = bench("run", "--plan", plan, status=2).stderr
    assert "Job 2 (hardbnch on tiny): There is no suite" in said
    assert "Job 3 (a.jsonl on tinny)" in said
    assert engine.events == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "lists no jobs"),
        ("job = [1]", "lists no jobs"),
        ("[[job]]\nsuite = speed", "not valid TOML"),
        ('[[job]]\nsuite = "speed"\nmodle = "tiny"', "job 1: A job has no 'modle'. Did you mean"),
        ('[[job]]\nsuite = "speed"\nmodel = "a"\nrepeats = 0', "job 1: Invalid value for '--rep"),
        ('[[job]]\nsuite = "speed"\nmodel = "a"\nrepeats = [1, 2]', "where a single value belongs"),
        ('[[job]]\nsuite = "speed"\nmodel = "a"\nanyway = "no"', "true or false"),
        ('[[job]]\nsuite = "speed"\nmodel = { a = 1 }', "not a table"),
        ('[[job]]\nsuite = "speed"', "job 1: Give one of --model"),
        ('plan = "x"\n[[job]]\nsuite = "speed"', "above the first job"),
    ],
)
def test_a_badly_written_plan_is_explained(bench, home, text, words):
    assert words in bench("run", "--plan", write_plan(home, text), status=2).stderr


def test_one_failure_does_not_stop_a_plan_and_resume_finishes_it(bench, home):
    def reply(body):
        return Reply(status=400) if body["model"].startswith(failing) else "yes"

    failing = "one"
    write_set(home, 9, "a.jsonl")
    with ScriptedEngine(reply=reply, models=["one", "two"]) as engine:
        tables = '[[job]]\nmodel = "one"\n[[job]]\nmodel = "two"\n'
        plan = write_plan(home, f'engine = "{engine.url}"\nsuite = "a.jsonl"\n{tables}')
        first = bench("run", "--plan", plan, status=3)
        assert "1 of 2 runs are complete" in first.stdout
        assert len(first.stdout.splitlines()) <= 5
        failing, before = "neither", len(engine.requests)
        (home.root / plan).unlink()
        assert "2 of 2 runs are complete" in bench("resume").stdout
    assert len(engine.requests) - before == 9


def test_resume_starts_the_jobs_that_an_interruption_never_reached(bench, home, monkeypatch):
    def interrupt(runner):
        if engine.requests:
            raise KeyboardInterrupt

    with ScriptedEngine(reply="yes") as engine:
        with monkeypatch.context() as patched:
            patched.setattr("bench.runner.job.JobRunner._store_runs", interrupt)
            bench("run", write_set(home, 1), *on(engine), "--sweep", "threads=1,2,3", status=3)
        runs = bench("resume", "--json").data
    assert [run["settings"]["threads"] for run in runs] == ["1", "2", "3"]
    assert len(engine.requests) == 3


def test_separate_rigs_work_side_by_side(bench, home):
    both = threading.Barrier(2, timeout=120)

    def reply(body):
        both.wait()
        return "yes"

    with ScriptedEngine(reply=reply) as a, ScriptedEngine(reply=reply) as b:
        declare_rigs(home, a=a, b=b)
        engines = ["--engine", "a", "--engine", "b"]
        result = bench("run", write_set(home, 2), "--model", "tiny", *engines, "--json")
    assert [figure(run, "score")["n"] for run in result.data] == [2, 2]
    assert result.stderr.count("Run ") == 2


def test_like_honours_several_runs_and_loads_each_model_once(bench, home):
    sets = [write_set(home, 1, name) for name in ("a.jsonl", "b.jsonl")]
    with ScriptedEngine(reply="yes", models=["one", "two"]) as engine:
        first = bench("run", *sets, *on(engine, "one", "two"), "--json").data
        events = list(engine.events)
        again = bench("run", *(f"--like={run['id']}" for run in first), "--json").data
    assert engine.events == events * 2
    assert [(r["model"], r["suite"]) for r in again] == [(r["model"], r["suite"]) for r in first]


def test_like_repeats_a_page_after_an_upgrade_that_varies_allows(bench, home):
    with ScriptedEngine(reply="yes", models=["one", "two"]) as engine:
        bench("run", "hardbench", *on(engine, "one", "two"), "--repeats", 1)
        [page] = [row["page"] for row in bench("pages", "--json").data["pages"]]
        engine.version, asked = "0.25.0", len(engine.requests)
        assert "name it with --varies" in bench("run", "--like", page, status=1).stderr

        engine.models = [Model("one"), Model("two", sha256="cd" * 32)]
        refusal = bench("run", "--like", page, "--varies", "engine", status=1).stderr
        assert "model_sha256 differs" in refusal
        assert len(engine.requests) == asked

        engine.models = [Model("one"), Model("two")]
        runs = bench("run", "--like", page, "--varies", "engine", "--json").data
    assert [(run["model"]["name"], run["engine"]["version"]) for run in runs] == [
        ("one", "0.25.0"),
        ("two", "0.25.0"),
    ]
    assert "No page has that name" in bench("run", "--like", "no-such-page", status=2).stderr
