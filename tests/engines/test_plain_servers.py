"""Servers and gateways that offer much less than the engines do."""

import json
import socket
import time
from contextlib import contextmanager

import pytest

from bench import net
from bench.errors import BenchError
from tests.support.loopback import QuietHandler, serving

MODELS = {"/v1/models": {"data": [{"id": "m"}]}}
TAGS = {"/api/tags": {"models": [{"name": "embed:latest"}, {"name": "m:latest"}]}}
SPEED = ["run", "speed", "--model", "m", "--lengths", "300", "--repeats", "1", "--max-tokens", "12"]


def compatible(body, prompt_tokens, usage):
    counts = {"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": body["max_tokens"]}}
    last = {"choices": [{"delta": {}, "finish_reason": "length"}]}
    if not body.get("stream"):
        return [json.dumps(last | counts)]
    records = [{"choices": [{"delta": {"content": f"w{n} "}}]} for n in range(body["max_tokens"])]
    records.append(last | counts if usage else last)
    return [f"data:{data}\r\n\r\n" for data in (*map(json.dumps, records), "[DONE]")]


def native(body, prompt_tokens):
    records = [{"message": {"content": f"w{n} "}} for n in range(body["options"]["num_predict"])]
    counts = {"prompt_eval_count": prompt_tokens, "eval_count": len(records)}
    times = {"prompt_eval_duration": prompt_tokens * 10**4, "eval_duration": 11 * 10**6}
    return [json.dumps(record) + "\n" for record in (*records, {"done": True} | counts | times)]


@contextmanager
def plain(pages, *, others=404, usage=True, ending="close"):
    """`ending`: it closes, stays `open` with no framing, or leaves its chunks `unfinished`."""

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.0" if ending == "close" else "HTTP/1.1"

        def do_GET(self, body=None):
            page = pages.get(self.path)
            content = page(body) if callable(page) else page
            self.reply(content, 200 if page else others, {"Location": f"/llm{self.path}"})

        def do_POST(self):
            body = self.sent_json()
            if "messages" not in body or others == 308:
                return self.do_GET(body)
            read = sum(len(message["content"].split()) for message in body["messages"])
            ollama = self.path == "/api/chat"
            self.send_response(200)
            if ending == "unfinished":
                self.send_header("Transfer-Encoding", "chunked")
                self.close_connection = True
            self.end_headers()
            for part in native(body, read) if ollama else compatible(body, read, usage):
                framed = f"{len(part):x}\r\n{part}\r\n" if ending == "unfinished" else part
                self.wfile.write(framed.encode())
                time.sleep(0.004)
            return None

    with serving(Handler) as server:
        yield server.url.removeprefix("http://")


def rates(run):
    return {(f["metric"], f["case"]): f for f in run["figures"] if "per_s" in f["metric"]}


@pytest.mark.parametrize(
    "oddity",
    [
        {"pages": {}},
        {"others": 401},
        {"usage": False},
        {"ending": "open"},
        {"ending": "unfinished"},
    ],
    ids=str,
)
def test_a_plain_server_is_timed_by_the_stream(bench, oddity):
    with plain(**{"pages": MODELS} | oddity) as url:
        [run] = bench(*SPEED, "--engine", url, "--json").data
    assert (run["status"], run["engine"]["name"]) == ("complete", "openai-compatible")
    for metric in ("prefill_tokens_per_s", "decode_tokens_per_s"):
        assert rates(run)[metric, "300"]["source"] == "stream"


def test_an_ollama_with_only_its_list_and_its_chat_is_measured(bench):
    with plain(TAGS) as url:
        [run] = bench(*SPEED, "--engine", url, "--json").data
    assert (run["engine"]["version"], run["model"]["sha256"]) == (None, None)
    assert rates(run)["decode_tokens_per_s", "300"]["value"] == pytest.approx(1000)
    assert "load_s" not in [figure["metric"] for figure in run["figures"]]


def test_a_redirection_is_named(bench):
    with plain({}, others=308) as url:
        assert "go to /llm/v1/" in bench(*SPEED, "--engine", url, status=3).stderr


def test_doctor_passes_over_a_model_that_cannot_chat(bench, home):
    def show(body):
        able = ["embedding" if body["model"] == "embed" else "completion"]
        return {"capabilities": able, "modelfile": f"FROM sha256-{'a' * 64}"}

    with plain(TAGS | {"/api/show": show}) as url:
        (home.root / "bench.toml").write_text(f'[engines.e]\nurl = "{url}"', encoding="utf-8")
        assert "The weights of m:latest are aaaa" in bench("doctor").stdout


@pytest.mark.parametrize(
    ("host", "addresses", "proxied"),
    [
        ("gpu.example.org", ["192.168.1.5", "2a00:1::5"], False),
        ("gpu.lan", ["2a00:1::5"], False),
        ("api.example.org", ["2a00:1::5"], True),
    ],
)
def test_a_proxy_does_not_capture_a_lab_that_has_ipv6(host, addresses, proxied, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [((one, 0),) for one in addresses])
    assert net.uses_proxy(f"http://{host}") is proxied


def test_a_proxy_that_cannot_be_used_gets_the_fix(monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1")
    monkeypatch.setattr(net, "uses_proxy", lambda url: True)
    with pytest.raises(BenchError, match="unset ALL_PROXY"):
        net.client("http://127.0.0.1:1")
