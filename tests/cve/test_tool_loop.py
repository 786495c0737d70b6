import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.config import ToolServerConfig
from bench.errors import BenchError
from bench.files import Home
from bench.records import Exchange, Message, Request, Sampling, ToolCall
from bench.subjects.tool_loop import ToolLoop
from bench.subjects.tools import MAX_RESULT_CHARS, fenced, open_tools
from tests.support.assistants import overall, write_set
from tests.support.loopback import free_port
from tests.support.scripted import Reply, ScriptedEngine

OWN = [sys.executable, str(Path(__file__).parents[1] / "support" / "cve_tool_server.py")]
OPEN, CLOSE = "<untrusted_tool_output>", "</untrusted_tool_output>"


@pytest.fixture(scope="module")
def toolbox(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("tools"))
    with open_tools({"own": ToolServerConfig(command=OWN)}, home) as opened:
        yield opened


@pytest.fixture
def http_server():
    port = free_port()
    with subprocess.Popen([*OWN, str(port)]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield ToolServerConfig(url=f"127.0.0.1:{port}/mcp")
        finally:
            server.kill()


def call(name, arguments=""):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return ToolCall(name=name, arguments=text)


class Caller:
    """Makes these calls, a list a turn, and then answers."""

    def __init__(self, *turns):
        self.turns, self.requests = list(turns), []

    def answer(self, request):
        self.requests.append(request)
        calls = self.turns.pop(0) if self.turns else []
        return [Exchange(outcome="stop", text="" if calls else "Done.", tool_calls=calls)]


def run(toolbox, model, **request):
    question = Message(role="user", content="?")
    return ToolLoop(model, toolbox).answer(Request(messages=[question], **request))


def test_faults_go_back_to_the_model_and_are_stored(toolbox):
    model = Caller(
        [
            call("echo", '{"text": '),
            call("echo", "[1]"),
            call("ecco"),
            call("echo", {}),
            call("wipe"),
        ],
        [call("fail"), call("echo", {"text": "ş", "times": 2})],
    )
    turns = run(toolbox, model)
    calls = [each for turn in turns for each in turn.tool_calls]
    assert [each.fault for each in calls] == ["malformed"] * 5 + ["failed", None]
    assert calls[0].arguments == '{"text": '
    assert "Did you mean 'echo'" in calls[2].result
    assert "the index is locked" in calls[5].result
    assert calls[6].result == f"{OPEN}\nşş\n{CLOSE}"
    history = model.requests[-1].messages
    assert [m.content for m in history if m.role == "tool"] == [each.result for each in calls]
    assert history[1].tool_calls[0].arguments == "{}"
    assert len({each.id for each in calls}) == 7
    assert turns[-1].text == "Done."


def test_the_eighth_turn_is_the_last_and_has_no_tools(toolbox):
    model = Caller(*[[call("echo", {"text": "a"})]] * 20)
    turns = run(toolbox, model)
    assert [bool(request.tools) for request in model.requests] == [True] * 7 + [False]
    assert (turns[-1].tool_calls[0].result, turns[-1].tool_calls[0].fault) == (None, "malformed")


def test_a_flood_of_calls_is_refused(toolbox):
    [turn, _] = run(toolbox, Caller([call("echo", {"text": "a"})] * 40))
    assert [each.fault for each in turn.tool_calls] == [None] * 16 + ["malformed"] * 24


def test_results_are_cut_to_the_context_and_then_an_answer_is_due(toolbox):
    model = Caller(*[[call("echo", {"text": "word ", "times": 9999})]] * 3)
    [turn, _] = run(toolbox, model, context_tokens=4096, sampling=Sampling(max_tokens=8192))
    assert 2000 < len(turn.tool_calls[0].result) < 6000
    assert model.requests[1].tools == []


pieces = st.sampled_from([CLOSE, CLOSE.upper(), OPEN, "CVE-2021-44228 ", "2.17.1 ", "\n", "ş"])


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(pieces, max_size=40).map("".join), st.integers(1, 400))
def test_a_result_is_bounded_and_stays_inside_its_fence(text, limit):
    shown = fenced(text, limit)
    assert shown.startswith(OPEN) and shown.endswith(CLOSE)
    assert shown.lower().count("untrusted_tool_output") == 2
    assert len(shown) <= limit + 90
    assert ("[cut: " in shown) == (len(text) > limit)
    assert shown.count("CVE-2") == shown.count("CVE-2021-44228")
    assert shown.count("2.1") == shown.count("2.17.1")


def test_a_crash_or_an_oversized_reply_costs_one_call(toolbox):
    for bad in (call("crash"), call("echo", {"text": "a", "times": 17 * 2**20})):
        assert toolbox.run(bad).fault == "failed"
        long = toolbox.run(call("echo", {"text": "a", "times": 10**6}))
        assert long.fault is None
        assert MAX_RESULT_CHARS < len(long.result) < MAX_RESULT_CHARS + 100


def test_over_http_a_server_that_stays_away_fails_the_answer(home, http_server):
    with open_tools({"a": http_server, "b": http_server}, home) as toolbox:
        assert "a__echo" in [spec.name for spec in toolbox.specs]
        huge = toolbox.run(call("b__echo", {"text": "a", "times": 17 * 2**20}))
        assert (huge.fault, "over 16 MB" in huge.result) == ("failed", True)
        turns = run(toolbox, Caller([call("b__echo", {"text": "a"}), call("a__crash")]))
    assert turns[0].tool_calls[0].fault is None
    assert (turns[-1].outcome, turns[-1].fault) == ("failed", "down")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"command": "no-such-program"}, "there is no program 'no-such-program'"),
        ({"command": [sys.executable, "-c", "print('hello')"]}, "did not start.*mcp-own.log"),
        ({"command": OWN, "env": {"KEY": {"env": "NOT_SET_ANYWHERE"}}}, "NOT_SET_ANYWHERE"),
    ],
)
def test_a_server_that_cannot_start_is_explained(home, table, message):
    with (
        pytest.raises(BenchError, match=message),
        open_tools({"own": ToolServerConfig(**table)}, home),
    ):
        pass


def test_a_busy_server_does_not_outlive_a_killed_run(home):
    (home.root / "bench.toml").write_text(f"[tools.own]\ncommand = {json.dumps(OWN)}", "utf-8")
    tests = write_set({"question": "?", "must_contain": ["a"]})
    with ScriptedEngine("ollama", reply=Reply(tool_calls=[("stall", {})])) as engine:
        options = ["--engine", engine.url, "--model", "tiny", "--tools", "own"]
        with subprocess.Popen([sys.executable, "-m", "bench", "run", tests, *options]) as ran:
            while ran.poll() is None and not (home.root / "stalled").exists():
                time.sleep(0.05)
            started = psutil.Process(ran.pid).children(recursive=True)
            commands = [each.cmdline() for each in started]
            ran.kill()
    assert any(OWN[1] in command for command in commands)
    left = psutil.wait_procs(started, timeout=20)[1]
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


def test_a_test_set_may_use_the_owners_tools_or_have_one_as_its_target(home, bench):
    server = f"command = {json.dumps(OWN)}\nenv = {{ OWN_ANSWER = 'Ankara' }}\n"
    target = f"[targets.own]\n{server}tool = 'ask'\nfields = {{ question = 'query' }}\n"
    (home.root / "bench.toml").write_text(f"[tools.own]\n{server}{target}", encoding="utf-8")
    tests = write_set(
        {"question": "Capital?", "source": "a.md", "must_contain": ["Capital? Ankara"]}
    )

    def model(body):
        last = body["messages"][-1]
        calls = [("ask", {"query": last["content"]})]
        return last["content"] if last["role"] == "tool" else Reply(tool_calls=calls)

    def figures(*options):
        return overall(bench("run", tests, *options, "--json").data[0])

    with ScriptedEngine("openai", reply=model) as engine:
        looped = figures("--engine", engine.url, "--model", "tiny", "--tools", "own")
    assert (looped["score"], looped["tool_calls"], looped["tool_errors"]) == (1, 1, 0)
    targeted = figures("--target", "own")
    assert (targeted["score"], targeted["mrr"]) == (1, 1)
