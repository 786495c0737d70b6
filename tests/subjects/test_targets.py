"""Assistants behind HTTP and behind a command."""

import json
import shlex
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from bench.subjects import target_command
from bench.subjects.target_fields import MAX_REPLY_BYTES
from tests.support.assistants import (
    command,
    http_assistant,
    number,
    numbered_set,
    overall,
    write_set,
    wrong_on,
)
from tests.support.loopback import free_port

ECHO = """
for line in sys.stdin:
    print(json.dumps({"answer": json.loads(line)["question"].replace("Soru", "cevap")}))
"""


def test_a_target_is_sent_the_question_and_k_and_carries_its_labels(bench):
    with http_assistant(wrong_on()) as assistant:
        typed = assistant.url.removeprefix("http://")
        options = ("--k", 3, "--label", "chunk=800", "--json")
        [run] = bench("run", numbered_set(1), "--target", typed, *options).data
    assert assistant.requests == [{"question": "Soru 1?", "k": 3}]
    assert (run["target"], run["labels"]) == ("assistant", {"chunk": "800"})
    assert run["hardware"]["origin"] == "not_applicable"


def test_questions_share_no_session(bench):
    with http_assistant(wrong_on()) as assistant:
        bench("run", numbered_set(2), "--target", assistant.url)
    assert [headers["Cookie"] for headers in assistant.headers] == [None, None]


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("Kaynaklar[].Kaynak", {"Kaynaklar": [{"Kaynak": "b.md"}, {"Kaynak": "a.md"}]}),
        ("Kaynaklar[].Kaynak", {"kaynaklar": [{"kaynak": None}, {"kaynak": "a.md"}]}),
        ("alıntılar[].ilgili_dosya", {"ALINTILAR": [{"İlgiliDosya": f} for f in ("b.md", "a.md")]}),
        ("hits[].meta.file", {"hits": [{"meta": {"file": "b.md"}}, {"meta": {"file": "a.md"}}]}),
        ("groups[].files[]", {"groups": [{"files": ["b.md"]}, {"files": ["a.md", "c.md"]}]}),
        ("found[1]", {"found": [[], ["b.md", "a.md"]]}),
    ],
)
def test_fields_are_mapped_through_nested_paths(bench, path, reply):
    fields = ["question=input.Soru", "k=-", "Answer=choices[0].text", f"sources={path}"]
    with http_assistant(lambda body: {"choices": [{"text": "cevap 1"}], **reply}) as assistant:
        options = [f"--field={field}" for field in fields] + ["--min", "mrr=0.5", "--json"]
        done = bench("run", numbered_set(1, source="a.md"), "--target", assistant.url, *options)
    assert assistant.requests == [{"input": {"Soru": "Soru 1?"}}]
    assert (overall(done.data[0])["score"], overall(done.data[0])["mrr"]) == (1, 0.5)


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--field=anser=text", "Did you mean 'answer'?"),
        ("--field=sources=a[.b", "Kaynaklar[].Kaynak"),
        ("--field=question=k", "clashing"),
        ("--field=answer=-", "cannot be left out"),
    ],
)
def test_a_bad_mapping_is_refused_before_anything_is_asked(bench, option, advice):
    with http_assistant(wrong_on()) as assistant:
        done = bench("run", numbered_set(1), "--target", assistant.url, option, status=2)
    assert advice in done.stderr
    assert not assistant.requests


def test_a_named_target_takes_its_fields_and_secret_from_bench_toml(bench, monkeypatch):
    monkeypatch.setenv("KEY", "s3cret")
    with http_assistant(lambda body: {"Cevap": "cevap 1"}) as assistant:
        table = f'url = "{assistant.url}"\nfields.answer = "Cevap"\nheaders.X-Key.env = "KEY"'
        Path("bench.toml").write_text(f"[targets.destek]\n{table}\n", encoding="utf-8")
        assert bench("run", numbered_set(1), "--target", "destek", "--json").data[0]["target"]
        mistyped = bench("run", numbered_set(1), "--target", "destk", status=2)
    assert assistant.headers[0]["X-Key"] == "s3cret"
    assert "Did you mean 'destek'?" in mistyped.stderr


def test_a_header_from_the_environment_is_sent_and_stored_nowhere(bench, home, monkeypatch):
    monkeypatch.setenv("BENCH_TARGET_HEADERS", "Authorization: Bearer s3cret\nX-Team: a\n")
    with http_assistant(wrong_on()) as assistant:
        done = bench("run", numbered_set(1), "--target", assistant.url, "--save", "saved.json")
        monkeypatch.setenv("BENCH_TARGET_HEADERS", "Bearer s3cret")
        refused = bench("run", numbered_set(1), "--target", assistant.url, status=2)
    assert assistant.headers[0]["Authorization"] == "Bearer s3cret"
    assert "s3cret" not in done.output + refused.output
    assert not [p for p in home.root.rglob("*") if p.is_file() and b"s3cret" in p.read_bytes()]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"answer": "cevap 1"}, "no sources field"),
        ({"answer": "cevap 1", "sources": [{"file": "a.md"}]}, "--field sources=PATH"),
        ({"Cevap": "cevap 1", "sources": []}, "its fields: Cevap, sources"),
        ({"answer": None, "sources": []}, "no text at 'answer'"),
        ({"error": "the index is gone"}, "the index is gone"),
        ({"answer": "Sorry!", "sources": [], "error": "timeout"}, "an error: timeout"),
        (["cevap 1"], "no text at 'answer'"),
        (b"<html>Sign in</html>", "not JSON"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(b" " * (MAX_REPLY_BYTES + 1), "over 16 MB", id="long"),
        ((500, b"Traceback"), "HTTP 500: Traceback"),
        ((401, b""), "BENCH_TARGET_HEADERS"),
        ((503, b""), "HTTP 503"),
    ],
)
def test_a_bad_reply_is_an_error_and_neither_a_miss_nor_a_wrong_answer(bench, reply, cause):
    with http_assistant(lambda body: reply) as assistant:
        tests = numbered_set(1, source="a.md")
        [run] = bench("run", tests, "--target", assistant.url, "--json", status=3).data
    assert (run["status"], run["figures"]) == ("incomplete", [])
    assert cause in run["detail"]


@pytest.mark.parametrize("sources", [[], None])
def test_no_sources_at_all_is_a_miss(bench, sources):
    with http_assistant(lambda body: {"answer": "cevap 1", "sources": sources}) as assistant:
        tests = numbered_set(1, source="a.md")
        [run] = bench("run", tests, "--target", assistant.url, "--json", status=1).data
    assert (overall(run)["hit_at_k"], overall(run)["score"]) == (0, 1)


def test_a_passing_error_is_tried_again_and_counted(bench):
    replies = iter([(429, b""), (503, b""), {"answer": "cevap 1"}])
    with http_assistant(lambda body: next(replies)) as assistant:
        [run] = bench("run", numbered_set(1), "--target", assistant.url, "--json").data
    assert run["retries"] == 2


def test_a_target_that_is_down_ends_the_run_with_advice(bench):
    done = bench("run", numbered_set(50), "--target", f":{free_port()}", status=3)
    assert "--wait" in done.stderr


def test_wait_covers_a_closed_port_and_then_a_loading_index(bench):
    port = free_port()
    replies = iter([(503, b"loading")] * 5 + [{"answer": "cevap 1"}])
    with ExitStack() as stack:
        late = http_assistant(lambda body: next(replies), port)
        threading.Timer(2, stack.enter_context, [late]).start()
        [run] = bench("run", numbered_set(1), "--target", f":{port}", "--wait", 60, "--json").data
    assert (overall(run)["score"], run["retries"]) == (1, 0)
    assert overall(run)["seconds_per_answer"] < 3  # The start-up took longer.


def test_a_silent_endpoint_times_out(bench, monkeypatch):
    monkeypatch.setenv("BENCH_TARGET_SILENCE_S", "0.2")
    with http_assistant(lambda body: time.sleep(30)) as assistant:
        done = bench("run", numbered_set(1), "--target", assistant.url, status=3)
    assert "sent nothing for 0.2 s" in done.output


def test_a_targets_thinking_and_tool_calls_are_stored_and_not_scored(bench, home):
    call = {"name": "search", "arguments": {"q": "gün"}, "result": "cevap 1"}
    reply = {"answer": "yok", "thinking": "cevap 1", "tool_calls": [call]}
    with http_assistant(lambda body: reply) as assistant:
        [run] = bench("run", numbered_set(1), "--target", assistant.url, "--json", status=1).data
    journal = (home.runs / f"{run['id']}.jsonl").read_text(encoding="utf-8")
    [exchange] = json.loads(journal.splitlines()[1])["exchanges"]
    assert exchange["thinking"] == "cevap 1"
    assert exchange["tool_calls"][0]["arguments"] == '{"q": "gün"}'
    assert not exchange.get("tools_hidden")


@pytest.mark.parametrize("calls", [2, ["search"], [{"function": {"name": "search"}}]])
def test_tool_calls_in_an_assistants_own_form_do_not_fail_its_answer(bench, calls):
    with http_assistant(lambda body: {"answer": "cevap 1", "tool_calls": calls}) as assistant:
        [run] = bench("run", numbered_set(1), "--target", assistant.url, "--json").data
    assert overall(run)["score"] == 1


def test_two_runs_of_a_target_compare_on_one_label(bench):
    with http_assistant(wrong_on()) as assistant:
        arguments = ("run", numbered_set(5), "--target", assistant.url, "--json")
        ids = [bench(*arguments, "--label", f"chunk={n}").data[0]["id"] for n in (400, 800)]
    assert "chunk" in bench("compare", *ids).stdout
    assert [number(body) for body in assistant.requests] == [1, 2, 3, 4, 5] * 2


def test_a_command_is_started_once_whatever_else_it_prints(bench):
    noisy = """
        open("starts", "a").write("x")
        print("Loading the index...")
        print(json.dumps({"status": "ready"}))
        for line in sys.stdin:
            sys.stderr.write("warning " * 50_000)
            sys.stdout.buffer.write(b"\\xff not text\\n\\n")
            print({"debug": 1})
            print(json.dumps({"level": "error", "error": "cache miss"}))
            print(json.dumps({"answer": json.loads(line)["question"].replace("Soru", "cevap")}))
    """
    [run] = bench("run", numbered_set(20), "--target-command", command(noisy), "--json").data
    assert overall(run)["score"] == 1
    assert Path("starts").read_text(encoding="utf-8") == "x"


def test_chatter_before_a_slow_answer_is_no_fault(bench, monkeypatch):
    monkeypatch.setattr(target_command, "STRAY_PATIENCE_S", 0.05)
    chatty = """
        import time
        for n, line in enumerate(sys.stdin, start=1):
            print(json.dumps({"status": "ready"} if n == 1 else {"chunks": 12}))
            time.sleep(0.3)
            print(json.dumps({"answer": f"cevap {n}"}))
    """
    [run] = bench("run", numbered_set(2), "--target-command", command(chatty), "--json").data
    assert overall(run)["score"] == 1


def test_a_commands_start_up_is_not_counted_as_answering(bench):
    slow = command(f"import time; time.sleep(4)\n{ECHO}")
    [run] = bench("run", numbered_set(2), "--target-command", slow, "--json").data
    assert overall(run)["seconds_per_answer"] < 2


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("sys.exit('No index at /data')", "No index at /data"),
        ("input(); print(json.dumps({'Cevap': 'x'})); input()", "its fields: Cevap"),
        ("input(); print(json.dumps({'status': 1, 'reply': 'x'})); input()", "status, reply"),
        ("input(); print(json.dumps({'answer': 'x'}, indent=1)); input()", "not one line"),
        (f"input(); print('x' * {MAX_REPLY_BYTES + 1}); input()", "over 16 MB"),
    ],
)
def test_a_broken_command_ends_the_run_with_the_cause(bench, monkeypatch, source, cause):
    monkeypatch.setattr(target_command, "STRAY_PATIENCE_S", 0.2)
    done = bench("run", numbered_set(3), "--target-command", command(source), "--json", status=3)
    assert cause in done.stderr
    assert done.data[0]["figures"] == []


@pytest.mark.parametrize("doing", ["time.sleep(60)", "print('working'); time.sleep(0.01)"])
def test_a_command_that_never_replies_times_out_and_is_stopped(bench, monkeypatch, doing):
    monkeypatch.setenv("BENCH_TARGET_SILENCE_S", "1")
    monkeypatch.setattr(target_command, "EXIT_PATIENCE_S", 0.1)
    stuck = command(f"import time\nwhile True: {doing}")
    tests = write_set({"question": "More than a pipe holds. " * 50_000, "answer": 1})
    assert "no reply for 1 s" in bench("run", tests, "--target-command", stuck, status=3).stderr
    assert not [child for child in psutil.Process().children() if is_target(child)]


def is_target(process):
    with suppress(psutil.NoSuchProcess):  # A zombie raises it too.
        return "target.py" in process.cmdline()
    return False


def test_a_command_that_cannot_start_is_bad_usage(bench):
    done = bench("run", numbered_set(1), "--target-command", "./no-such-program", status=2)
    assert "Cannot start the target" in done.stderr


def test_a_crashed_command_is_started_again_by_resume(bench):
    fragile = """
        for line, _ in zip(sys.stdin, range(3)):
            print(json.dumps({"answer": json.loads(line)["question"].replace("Soru", "cevap")}))
    """
    bench("run", numbered_set(5), "--target-command", command(fragile), status=3)
    assert overall(bench("resume", "--json").data[0])["right"] == 5


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_a_command_and_its_children_do_not_outlive_us(home, ending):
    stubborn = """
        import os, subprocess, time
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        input()
        with open("pids.partial", "w") as file:
            file.write(f"{os.getpid()} {child.pid}")
        os.rename("pids.partial", "pids")
        time.sleep(60)
    """
    arguments = ["run", numbered_set(1), "--target-command", command(stubborn)]
    with subprocess.Popen([sys.executable, "-m", "bench", *arguments]) as ours:
        while not Path("pids").exists():
            assert ours.poll() is None
            time.sleep(0.05)
        theirs = [psutil.Process(int(p)) for p in Path("pids").read_text(encoding="utf-8").split()]
        getattr(ours, ending)()

    def alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + 20
    while any(map(alive, theirs)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


EXAMPLE = Path(__file__).parents[2] / "examples" / "assistant"
ASSISTANT = [sys.executable, str(EXAMPLE / "assistant.py")]


@pytest.mark.parametrize(("bug", "right", "status"), [([], 11, 0), (["--escaping-bug"], 3, 1)])
def test_the_examples_escaping_bug_breaks_answers_and_not_retrieval(bench, bug, right, status):
    target = ("--target-command", shlex.join(ASSISTANT + bug))
    [run] = bench("run", EXAMPLE / "tests.jsonl", *target, "--json", status=status).data
    assert [overall(run)[name] for name in ("hit_at_k", "mrr", "right")] == [1, 1, right]


def test_the_example_also_serves_http(bench):
    with subprocess.Popen([*ASSISTANT, "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip()
            [run] = bench("run", EXAMPLE / "tests.jsonl", "--target", url, "--json").data
        finally:
            server.kill()
    assert overall(run)["score"] == 1
