"""The scripted engine as its own process, with what peers need: whole replies, a text, a count."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx2

from tests.benchmark.cache import ROOT
from tests.support.scripted import ScriptedEngine, words
from tests.support.scripted_dialects import PROTOCOLS


class Counting(ScriptedEngine):
    answers = tokens_sent = 0

    def plan(self, *arguments, **options):
        turn = super().plan(*arguments, **options)
        self.answers += 1
        self.tokens_sent += len(turn.pieces)
        return turn


class ForPeers:
    def get_served(self, body):
        engine = self.engine
        served = [engine.answers, engine.tokens_sent]
        engine.answers = engine.tokens_sent = 0
        return served

    def get_book(self, body):
        return " ".join(f"{words(length % 17)}." for length in range(2000))

    def post_v1_chat_completions(self, body):
        self.whole = not body.get("stream")
        return super().post_v1_chat_completions(body)

    def stream(self, turn, *framing):
        # Nothing comes before the first token: llama-benchy would take an empty chunk for it.
        if (wait_s := turn.first_token_at - time.perf_counter()) > 0:
            time.sleep(wait_s)
        if not getattr(self, "whole", False):
            return super().stream(turn, *framing)
        message = {"role": "assistant", "content": "".join(text for _, text in turn.pieces)}
        usage = self.usage(turn.counters)
        return {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1798873625,
            "model": "tiny",
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": usage | {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"]},
        }


@contextmanager
def engine(protocol, **options):
    """Gives its address. The options are `ScriptedEngine`'s."""
    command = [sys.executable, "-m", __name__, protocol]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, encoding="utf-8", **pipes) as process:
        print(json.dumps(options), file=process.stdin, flush=True)
        yield process.stdout.readline().strip()


def served(url):
    """The answers and the tokens that it has sent since it was last asked."""
    return httpx2.get(f"{url}/served", trust_env=False).json()


if __name__ == "__main__":
    name = sys.argv[1]
    PROTOCOLS[name] = type("Handler", (ForPeers, PROTOCOLS[name]), {})
    with Counting(name, **json.loads(input())) as server:
        print(server.url, flush=True)
        sys.stdin.read()  # Until the benchmark closes the pipe, or dies.
