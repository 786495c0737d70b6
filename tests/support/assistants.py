"""Test sets, and assistants that answer them as a test tells them to."""

import json
import shlex
import sys
from contextlib import contextmanager
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

from tests.support.loopback import QuietHandler, serving


def write_set(*lines, name="tests.jsonl"):
    """In the working folder. Gives the name."""
    text = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    Path(name).write_text(text, encoding="utf-8")
    return name


def numbered_set(count, **more):
    """Question n is "Soru n?", and wants "cevap n"."""
    lines = [
        {"question": f"Soru {n}?", "must_contain": [f"cevap {n}"], **more}
        for n in range(1, count + 1)
    ]
    return write_set(*lines)


def number(body):
    return int(body["question"].split()[1].rstrip("?"))


def wrong_on(*numbers):
    """A reply function for `numbered_set`."""
    return lambda body: {"answer": "yok" if number(body) in numbers else f"cevap {number(body)}"}


def overall(run):
    """The whole-run figures of a run as `--json` prints it, by metric."""
    return {f["metric"]: f["value"] for f in run["figures"] if f["case"] is None}


def command(source):
    """A `--target-command` that runs this Python source, with json and sys imported."""
    Path("target.py").write_text("import json, sys\n" + dedent(source), encoding="utf-8")
    return shlex.join([sys.executable, "target.py"])


@contextmanager
def http_assistant(reply, port=0):
    """`reply` maps a request's body to JSON data, to raw bytes, or to (status, either)."""
    seen = SimpleNamespace(requests=[], headers=[], reply=reply)

    class Handler(QuietHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self):
            body = self.sent_json()
            seen.requests.append(body)
            seen.headers.append(self.headers)
            answer = seen.reply(body)
            status, data = answer if isinstance(answer, tuple) else (200, answer)
            self.reply(data, status, {"Set-Cookie": "conversation=1"})

    with serving(Handler, port) as server:
        seen.url = f"{server.url}/ask"
        yield seen
