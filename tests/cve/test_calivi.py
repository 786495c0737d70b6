"""The calivi target, against a stand-in that streams what calivi's backend does."""

import json
import shlex
import sys

import pytest

from bench.store.journal import journal_path, read_journal
from tests.support.cve_sources import own_questions
from tests.support.loopback import QuietHandler, serving

XZ = {"id": "xz", "kind": "triage", "cve": "CVE-2024-3094", "products": ["tukaani:xz"]}
ANSWER = "Bu açık CVE-2014-0160 ile CVE-2022-22965 gibidir.\nSUMMARY\nkev: no\nfixed: none"
LOGGED = {"name": "kev_recent", "arguments": {}, "result": "CVE-2022-22965", "failed": False}
EVENTS = [
    {"type": "thinking", "text": "Hmm."},
    {"type": "content", "text": "Let me look that up, for it is not in the question."},
    {"type": "tool_call", "name": "mcp__cve__kev_recent", "args": {}},
    {"type": "tool_result", "name": "mcp__cve__kev_recent", "ok": True},
    {"type": "tool_call", "name": "mcp__own__wipe", "args": {}},
    {"type": "approval_request", "id": "a1", "name": "mcp__own__wipe", "args": {}},
    {"type": "tool_result", "name": "mcp__own__wipe", "ok": False},
    {"type": "content", "text": ANSWER[:20]},
    {"type": "content", "text": ANSWER[20:]},
    {"type": "stats", "tokens_per_sec": 40},
]


class Backend(QuietHandler):
    def do_POST(self):
        sent = self.sent_json()
        self.server.seen.append((self.command, self.path, sent))
        status, headers, lines = 200, {}, [{"id": 7}]
        if self.path == "/api/auth/login":
            status = 200 if sent == {"identifier": "me", "password": "pw"} else 401
            headers = {"Set-Cookie": "session=1; Path=/; Secure"}
        elif self.headers.get("Cookie") != "session=1":
            status = 401
        elif self.path == "/api/servers":
            lines = [[{"id": 3, "name": "big", "models": ["tiny:latest"]}]]
        elif self.path.endswith("/messages"):
            lines = self.server.events
            if log := self.server.log:
                with log.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(LOGGED | {"waited_s": 0.001}) + "\n")
        self.reply("".join(json.dumps(line) + "\n" for line in lines), status, headers)

    do_GET = do_DELETE = do_POST


@pytest.fixture
def calivi(world, home, monkeypatch):
    monkeypatch.setenv("CALIVI_PASSWORD", "pw")
    own_questions(home, "questions.jsonl", XZ | {"question": "CVE-2024-3094 nedir?"})
    with serving(Backend) as server:
        server.seen, server.events, server.log = [], EVENTS, None
        yield server


def run(bench, home, calivi, status=0):
    words = [sys.executable, "-m", "bench", "cve", "calivi", calivi.url.removeprefix("http://")]
    command = shlex.join([*words, "--user", "me", "--model", "tiny"])
    options = "--target-command", command, "--repeats", 1, "--json"
    [done] = bench("run", "cve", *options, status=status).data
    stored = read_journal(journal_path(home, done["id"]))
    return stored.header.setup, *stored.samples.values()


def test_tool_output_comes_from_our_servers_log(bench, home, calivi):
    calivi.log = home.make(home.logs) / "cve-calls.jsonl"
    calivi.log.write_text(json.dumps(LOGGED | {"result": "CVE-2014-0160"}) + "\n", encoding="utf-8")
    setup, sample = run(bench, home, calivi)
    assert (sample.answer, setup.sampling) == (ANSWER, None)
    assert [(call.name, call.result) for call in sample.exchanges[0].tool_calls] == [
        ("kev_recent", "CVE-2022-22965"),
        ("wipe", None),
    ]
    names = "score", "ids_from_memory", "tool_calls", "tool_errors", "wrong_language"
    assert [sample.values[name] for name in names] == [1, 1, 2, 1, 0]
    message = next(sent for _, path, sent in calivi.seen if path.endswith("/messages"))
    assert (message["server_id"], message["use_tools"]) == (3, True)
    assert "SUMMARY" in message["content"]
    assert ("POST", "/api/chats/7/approvals/a1", {"approved": False}) in calivi.seen
    assert calivi.seen[-1][:2] == ("DELETE", "/api/chats/7")


def test_without_the_log_grounding_is_unknown(bench, home, calivi):
    _, sample = run(bench, home, calivi)
    assert (sample.values["tool_calls"], "ids_from_memory" in sample.values) == (2, False)


def test_an_error_in_calivi_is_not_a_wrong_answer(bench, home, calivi):
    calivi.events = [EVENTS[1], {"type": "error", "message": "The model server timed out."}]
    _, sample = run(bench, home, calivi, status=3)
    assert (sample.status, sample.values) == ("failed", {})
    assert "timed out" in sample.detail


@pytest.mark.parametrize(
    ("user", "model", "message"),
    [("you", "tiny", "calivi refused 'you'"), ("me", "tyni", "no model 'tyni'")],
)
def test_a_wrong_account_or_model_is_explained(bench, calivi, user, model, message):
    options = "--user", user, "--model", model
    assert message in bench("cve", "calivi", calivi.url, *options, status=2).stderr


def test_a_target_that_tells_of_no_calls_has_no_counts_of_them(bench, calivi):
    program = f"import sys\nfor _ in sys.stdin: print({json.dumps({'answer': ANSWER})!r})"
    options = "--target-command", shlex.join([sys.executable, "-c", program]), "--json"
    [done] = bench("run", "cve", *options).data
    metrics = {figure["metric"] for figure in done["figures"]}
    assert metrics & {"score", "ids_from_memory", "tool_calls"} == {"score"}
