"""An engine with slots and a known pace, light enough to keep that pace over many streams.

The scripted engine has a thread for each stream, and would itself be the bottleneck here. This one
speaks OpenAI's protocol and nothing else. A request holds a slot for `prefill_s`, and then writes a
token every `token_s`, which each further busy slot lengthens by the share `slowdown`.
"""

import asyncio
import json
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

from tests.benchmark.cache import ROOT
from tests.support.scripted import words

PROMPT_TOKENS = 200


@dataclass
class Pace:
    slots: int
    prefill_s: float = 0.0
    token_s: float = 0.0
    slowdown: float = 0.0
    reply: str | None = None  # Without one, it writes up to the request's limit.

    def throughput(self, users, tokens):
        """The true tokens a second, when this many users each keep a request in flight."""
        busy = min(users, self.slots)
        token_s = self.token_s * (1 + self.slowdown * (busy - 1))
        return busy * tokens / (self.prefill_s + (tokens - 1) * token_s)


def _event(choices, **more):
    record = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1798873625}
    return _chunk(json.dumps(record | {"model": "tiny", "choices": choices} | more))


def _chunk(text):
    data = f"data: {text}\n\n".encode()
    return b"%x\r\n%s\r\n" % (len(data), data)


def _token(text):
    return _event([{"index": 0, "delta": {"content": text}, "finish_reason": None}])


def _whole(data, status="200 OK"):
    body = (data if isinstance(data, str) else json.dumps(data)).encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


class _Engine:
    def __init__(self, pace):
        self.pace = pace
        self.free_slots = asyncio.Semaphore(pace.slots)
        self.busy = self.answers = self.tokens = 0

    async def serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().splitlines()
                headers = dict(line.split(": ", 1) for line in lines if line)
                body = await reader.readexactly(int(headers.get("content-length", 0)))
                path = first.split()[1]
                if path.endswith("/chat/completions"):
                    await self.chat(json.loads(body), writer)
                else:
                    writer.write(self.other(path))
        writer.close()

    def other(self, path):
        if path == "/v1/models":
            return _whole({"object": "list", "data": [{"id": "tiny", "object": "model"}]})
        if path == "/book":
            return _whole(" ".join(f"{words(length % 17)}." for length in range(2000)))
        if path == "/served":
            served = [self.answers, self.tokens]
            self.answers = self.tokens = 0
            return _whole(served)
        return _whole({"error": "not found"}, "404 Not Found")

    async def chat(self, body, writer):
        reply, streamed = self.pace.reply, body.get("stream")
        count = 1 if reply else body["max_tokens"]
        if streamed:
            head = (
                "HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked"
            )
            writer.write(f"{head}\r\n\r\n".encode())
        await self.generate(count, _token(reply or " the") if streamed else b"", writer)

        usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": count}
        usage["total_tokens"] = PROMPT_TOKENS + count
        ending = {"index": 0, "finish_reason": "stop" if reply else "length"}
        if streamed:
            closing = _event([ending | {"delta": {}}]) + _event([], usage=usage) + _chunk("[DONE]")
            writer.write(closing + b"0\r\n\r\n")
        else:
            message = {"role": "assistant", "content": reply or " the" * count}
            record = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1798873625}
            choices = [ending | {"message": message}]
            writer.write(_whole(record | {"model": "tiny", "choices": choices, "usage": usage}))

    async def generate(self, count, token, writer):
        pace, loop = self.pace, asyncio.get_running_loop()
        async with self.free_slots:
            self.busy += 1
            due = loop.time() + pace.prefill_s  # Deadlines, so that oversleeping does not add up.
            left = count
            while left:
                await asyncio.sleep(due - loop.time())
                ready = 0  # All that are due go in one write, so that it never falls behind.
                while ready < left and (ready == 0 or due <= loop.time()):
                    ready += 1
                    due += pace.token_s * (1 + pace.slowdown * (self.busy - 1))
                left -= ready
                if not writer.is_closing():
                    writer.write(token * ready)
            self.busy -= 1
        self.answers += 1
        self.tokens += count


@contextmanager
def slots_engine(pace, prefix=()):
    """Runs it as a process, and gives its address. `prefix` can pin it to a core."""
    command = [*prefix, sys.executable, "-m", __name__]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=ROOT, encoding="utf-8", **pipes) as process:
        print(json.dumps(asdict(pace)), file=process.stdin, flush=True)
        yield process.stdout.readline().strip()


async def main():
    engine = _Engine(Pace(**json.loads(input())))
    server = await asyncio.start_server(engine.serve, "127.0.0.1", 0, backlog=512)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await asyncio.to_thread(sys.stdin.read)  # Until the benchmark closes the pipe, or dies.


if __name__ == "__main__":
    asyncio.run(main())
