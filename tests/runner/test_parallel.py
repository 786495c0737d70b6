"""Several questions at once."""

import json
import sys
import threading
from collections import Counter

import pytest

from tests.runner.helpers import on, own_server
from tests.support import assistants
from tests.support.runs import figure, write_set
from tests.support.scripted import Reply, ScriptedEngine, question

ECHO_SERVER = """
from mcp.server import MCPServer

server = MCPServer("echo")

@server.tool()
def echo(text: str) -> str:
    return text

server.run()
"""


def together(count, reply):
    """A reply function whose first `count` calls return only when all of them have been made."""
    barrier, calls = threading.Barrier(count, timeout=60), iter(range(10**6))

    def waiting(body):
        if next(calls) < count:
            barrier.wait()
        return reply(body)

    return waiting


def wrong_on_threes(body):
    return "no" if "3" in question(body) else "yes"


def test_scores_are_those_of_a_serial_run_and_no_time_is_kept(bench, home):
    tests = write_set(home, 20)
    with ScriptedEngine("llama.cpp", reply=wrong_on_threes, slots=8) as engine:
        [serial] = bench("run", tests, *on(engine), "--json").data
        engine.reply = together(8, wrong_on_threes)
        [parallel] = bench("run", tests, *on(engine), "--parallel", "auto", "--json").data
    timed = {"seconds_per_answer", "decode_tokens_per_s"}
    assert figure(serial, "seconds_per_answer")
    assert figure(serial, "score")["value"] == 0.9
    assert parallel["figures"] == [f for f in serial["figures"] if f["metric"] not in timed]
    assert parallel["settings"] == serial["settings"]
    assert Counter(map(question, engine.requests)) == {f"Question {n}?": 2 for n in range(20)}


def test_no_more_is_asked_at_once_than_the_engine_has_slots_for(bench, home):
    with ScriptedEngine("llama.cpp", reply="yes", slots=2) as engine:
        said = bench("run", write_set(home, 3), *on(engine), "--parallel", 8).stderr
    assert "Asking 2 questions at once" in said
    assert "--parallel 8 is more than the engine has slots for" in said


def test_auto_is_serial_where_the_engine_does_not_tell_its_slots(bench, home):
    with ScriptedEngine("openai", reply="yes") as engine:
        result = bench("run", write_set(home, 2), *on(engine), "--parallel", "auto", "--json")
    assert "Try --parallel N" in result.stderr
    assert figure(result.data[0], "seconds_per_answer")


def test_a_server_that_we_start_gives_up_slots_before_context(bench, home):
    options = own_server(home, "--reply", "yes", "--memory-tokens", 5000)
    result = bench("run", write_set(home, 3), *options, "--max-tokens", 64, "--parallel", 4)
    assert "Asking 2 questions at once" in result.stderr
    assert "is short of" not in result.stderr


def test_an_answer_that_the_others_crowded_out_is_asked_again_alone(bench, home):
    def reply(body):
        asked[question(body)] += 1
        if question(body) == "Question 2?" and asked[question(body)] == 1:
            return Reply(status=500, error="Context size has been exceeded.")
        return "yes"

    asked = Counter()
    with ScriptedEngine("llama.cpp", reply=reply, slots=4) as engine:
        [run] = bench("run", write_set(home, 6), *on(engine), "--parallel", 4, "--json").data
    assert question(engine.requests[-1]) == "Question 2?"
    assert (figure(run, "score")["value"], figure(run, "score")["n"]) == (1, 6)


def test_retries_and_failures_are_exact_and_resume_asks_only_what_failed(bench, home):
    def reply(body):
        asked[question(body)] += 1
        if question(body) == "Question 4?" and asked["Question 4?"] <= 2:
            return Reply(status=503)
        return Reply(status=400) if question(body) == failing else "yes"

    asked, failing = Counter(), "Question 7?"
    with ScriptedEngine(reply=reply) as engine:
        bench("run", write_set(home, 12), *on(engine), "--parallel", 4, status=3)
        failing = None
        [run] = bench("resume", "--json").data
    assert {text: n for text, n in asked.items() if n > 1} == {"Question 4?": 3, "Question 7?": 2}
    assert (run["retries"], figure(run, "score")["n"]) == (2, 12)
    assert figure(run, "seconds_per_answer") is None


def test_a_serial_run_says_what_parallel_would_save(bench, home, monkeypatch):
    monkeypatch.setattr("bench.runner.slots.WORTH_SAVING_S", 0)
    with ScriptedEngine("llama.cpp", reply="yes", slots=8) as engine:
        said = bench("run", write_set(home, 2), *on(engine)).stderr
    assert engine.most_at_once == 1
    assert "--parallel auto would ask 8 at once and save up to" in said


def test_a_model_in_the_tool_loop_is_asked_several_questions_at_once(bench, home):
    def reply(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return "yes" if question(body) in last["content"] else "no"
        return Reply(tool_calls=[("echo", {"text": question(body)})])

    (home.root / "echo.py").write_text(ECHO_SERVER, encoding="utf-8")
    command = json.dumps([sys.executable, "echo.py"])
    (home.root / "bench.toml").write_text(f"[tools.echo]\ncommand = {command}", encoding="utf-8")
    with ScriptedEngine(reply=together(4, reply)) as engine:
        options = ["--tools", "echo", "--parallel", 4, "--json"]
        [run] = bench("run", write_set(home, 8), *on(engine), *options).data
    assert [figure(run, name)["value"] for name in ("score", "tool_calls")] == [1, 8]


def test_an_http_target_is_asked_several_questions_at_once(bench):
    with assistants.http_assistant(together(4, assistants.wrong_on(3))) as target:
        tests = assistants.numbered_set(10)
        [run] = bench("run", tests, "--target", target.url, "--parallel", 4, "--json").data
    assert assistants.overall(run)["score"] == 0.9
    assert not any("Cookie" in headers for headers in target.headers)


def test_a_command_target_gets_a_process_for_each_question_in_flight(bench, home):
    program = assistants.command(
        """
        import os, pathlib, time
        pathlib.Path(f"started-{os.getpid()}").touch()
        while len(list(pathlib.Path().glob("started-*"))) < 3:
            time.sleep(0.01)
        for line in sys.stdin:
            number = json.loads(line)["question"].split()[1].rstrip("?")
            print(json.dumps({"answer": f"cevap {number}"}))
        """
    )
    tests = assistants.numbered_set(9)
    [run] = bench("run", tests, "--target-command", program, "--parallel", 3, "--json").data
    assert assistants.overall(run)["score"] == 1
    assert len(list(home.root.glob("started-*"))) == 3


def test_the_judge_is_asked_several_answers_at_once(bench, home):
    judging = together(3, lambda body: '{"reason": "Right.", "score": 1}')

    def reply(body):
        return judging(body) if body["model"].startswith("judge") else "yes"

    with ScriptedEngine(reply=reply, models=["tiny", "judge"]) as engine:
        options = ["--judge", "judge", "--parallel", 3, "--json"]
        [run] = bench("run", write_set(home, 6), *on(engine), *options).data
    assert (figure(run, "judge_score")["value"], figure(run, "judge_score")["n"]) == (1, 6)


@pytest.mark.parametrize("typed", ["0", "-1", "many", "1000", "2.5"])
def test_a_bad_number_is_refused(bench, typed):
    refusal = bench("run", "hardbench", "--model", "tiny", f"--parallel={typed}", status=2)
    assert "write auto or a number" in refusal.stderr


def test_speed_is_never_measured_in_parallel(bench):
    with ScriptedEngine() as engine:
        refusal = bench("run", "speed", *on(engine), "--parallel", 4, status=2).stderr
    assert "concurrency suite" in refusal
    assert engine.requests == []
