"""A model server for tests, with known speeds and faults to order. Its replies follow captures.

    with ScriptedEngine("ollama", reply=lambda body: "Ankara") as engine:
        bench("run", "set.jsonl", "--engine", engine.url, "--model", "tiny")
        assert question(engine.requests[0]) == "..."

As a process: `python -m tests.support.scripted --help`. `COMMAND` stands in for llama-server.
"""

import argparse
import hashlib
import itertools
import json
import math
import re
import socket
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import ThreadingHTTPServer
from pathlib import Path

from tests.support.scripted_dialects import PROTOCOLS

COMMAND = [
    sys.executable,
    "-c",
    f"import sys; sys.path.insert(0, {str(Path(__file__).parents[2])!r}); "
    "from tests.support.scripted import main; main()",
]
_TOKEN = re.compile(r"<\|\w+\|>|\s?\w{1,8}|\s?[^\w\s<]|\s|<")
_LLAMA_HELP = """llama-server's defaults:
-b,    --batch-size N             logical maximum batch size (default: 2048)
-ub,   --ubatch-size N            physical maximum batch size (default: 512)
-fa,   --flash-attn [on|off|auto] ('on', 'off', or 'auto', default: 'auto')
-ctk,  --cache-type-k TYPE        KV cache data type for K
                                  (default: f16)
"""
_FILLER = [" the", " river", " turns", " past", " an", " old", " mill", " and", " on"]


def tokenize(text):
    """Words of up to eight letters, and marks. Joined again, they are the text."""
    return _TOKEN.findall(text)


def words(count):
    """A text of exactly this many tokens."""
    return "".join(itertools.islice(itertools.cycle(_FILLER), count))


def question(body):
    """The last user message of a recorded request."""
    return [m["content"] for m in body["messages"] if m["role"] == "user"][-1]


def write_gguf(path, architecture="llama"):
    """A valid GGUF file with no weights to speak of, for `COMMAND` to serve."""
    import gguf
    import numpy as np

    writer = gguf.GGUFWriter(path, architecture)
    writer.add_name(path.name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(8192)
    writer.add_token_list(["a", "b"])
    writer.add_tensor("token_embd.weight", np.zeros((2, 32), np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@dataclass
class Reply:
    """What `reply` may return instead of a string. The token limit and ignore_eos apply to it."""

    text: str | None = None  # None: filler, unless there is thinking or a tool call.
    thinking: str = ""
    tool_calls: list = field(default_factory=list)  # (name, dict or the raw JSON text)
    status: int = 200  # Any other refuses the request, with `error` and `headers`.
    error: str = "scripted fault"
    headers: dict = field(default_factory=dict)
    # After `after` tokens. "error": an error event. "bare_end": no closing record. "drop": the
    # connection breaks. "loop": Ollama's repetition abort. "silence": nothing more, ever.
    fault: str | None = None
    after: int = 0
    # Reported in place of the truth; None leaves one out. prompt_tokens, cached_tokens,
    # output_tokens, prefill_s, decode_s, draft_tokens, draft_accepted.
    counters: dict = field(default_factory=dict)
    truncate_to: int | None = None  # Silently read only this many prompt tokens.
    delay_s: float = 0.0  # Before the first token, and in no counter.
    model: str | None = None  # Answer under this name.


@dataclass
class Model:
    name: str = "tiny"
    context_tokens: int = 262144
    can_think: bool = True
    can_use_tools: bool = True
    quantisation: str = "Q8_0"
    architecture: str = "llama"  # Ollama's. "gptoss" always thinks, and takes a level.
    sha256: str | None = None  # Ollama's blob. By default, the hash of the name.
    path: str | None = None  # Where llama.cpp, vLLM and SGLang say that the weights are.
    draft_sha256: str | None = None  # Ollama's DRAFT layer.
    format: str = "gguf"  # Ollama runs "safetensors" on MLX.
    swap_type: str = "model"  # llama-swap's. A "peer" is on another machine.
    parameters: dict = field(default_factory=dict)  # Of Ollama's Modelfile.
    prefill_rate: float | None = None  # In place of the engine's.
    decode_rate: float | None = None

    def __post_init__(self):
        self.sha256 = self.sha256 or hashlib.sha256(self.name.encode()).hexdigest()


@dataclass
class Turn:
    """One answer, worked out in full before any of it is sent."""

    model: Model
    reply: Reply
    pieces: list  # (kind, text), a token each. Kinds: "thinking", "text", or a tool call's index.
    hit_limit: bool
    counters: dict
    first_token_at: float
    token_s: float


@dataclass
class ScriptedEngine:
    """Every field may be changed while it runs. Without rates it answers at once."""

    # "ollama", "llama.cpp", "openai" (usage, no timings), "vllm", "sglang", "lm-studio",
    # "tabbyapi" or "llama-swap".
    protocol: str = "ollama"
    reply: object = None  # A string, a Reply, or a function from the request's body to either.
    models: list = field(default_factory=lambda: ["tiny"])  # Names or Models.
    prefill_rate: float | None = None  # Tokens per second.
    decode_rate: float | None = None
    load_s: float = 0.0  # Ollama: every load. Others: the first request.
    queue_s: float = 0.0
    context_tokens: int | None = None  # The server's fixed context; Ollama takes num_ctx instead.
    memory_tokens: int | None = None  # A larger num_ctx, or prompt, is out of memory.
    gpu_share: float = 0.0  # Ollama's size_vram over size.
    version: str | None = None
    reports_cache: bool = False  # Ollama: the newer prompt_eval_cached_count.
    obeys_cache_switch: bool = True
    filler_tokens: int = 512
    api_key: str | None = None
    port: int = 0
    slots: int | None = None  # Further requests queue. None serves all at once, and reports 1.
    slowdown: float = 0.0  # Each further stream adds this share to the time of every token.
    tokens_per_chunk: int = 1
    hides_thinking: bool = False  # It is counted, and never streamed.

    most_at_once: int = 0  # The most streams that it has served together.
    requests: list = field(default_factory=list)  # The body of each chat request.
    calls: list = field(default_factory=list)  # (method, path, body) of every request.
    events: list = field(default_factory=list)  # ("load" | "unload" | "chat", model name)
    authorization: str | None = None  # The last request's header.
    loaded: dict = field(default_factory=dict)  # Model name to its load options.

    def __enter__(self):
        self.models = [Model(m) if isinstance(m, str) else m for m in self.models]
        self.stopping = threading.Event()
        self.connections = set()
        self.cache = []
        self.slot_tasks = {}  # A slot's number to the number of its last request.
        self.busy_slots = set()
        self.started = self.finished = 0
        self.idle_at = {}  # A model's name to the requests finished when it last fell idle.
        self._slot_freed = threading.Condition()
        self._server = _Server(("127.0.0.1", self.port), PROTOCOLS[self.protocol])
        self._server.engine = self
        self.port = self._server.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        """Go down as a crashed engine does. `reply` may call this; `__enter__` starts it again."""
        if self.stopping.is_set():
            return
        self.stopping.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self.connections):
            try:
                connection.shutdown(socket.SHUT_RDWR)
            except OSError:
                continue
        self.loaded.clear()

    def wait_until_idle(self):
        """Once its clients are gone, wait until all that they sent is in `requests`."""
        # Connections are accepted in order, so the reply to this one comes after all of theirs.
        with socket.create_connection(("127.0.0.1", self.port)) as last:
            last.sendall(b"GET / HTTP/1.0\r\n\r\n")
            last.recv(1)
        while self.connections:
            time.sleep(0.01)

    @contextmanager
    def slot(self, model):
        """Wait for a free slot, and hold it. Gives the seconds waited."""
        arrived = time.perf_counter()
        with self._slot_freed:
            self._slot_freed.wait_for(lambda: len(self.busy_slots) < (self.slots or math.inf))
            number = next(n for n in itertools.count() if n not in self.busy_slots)
            self.busy_slots.add(number)
            self.started += 1
            self.slot_tasks[number] = self.started
            self.most_at_once = max(self.most_at_once, len(self.busy_slots))
        try:
            yield time.perf_counter() - arrived
        finally:
            with self._slot_freed:
                self.busy_slots.remove(number)
                self.finished += 1
                if not self.busy_slots:
                    self.idle_at[model.name] = self.finished
                self._slot_freed.notify()

    def find(self, name):
        return next((m for m in self.models if name in (m.name, f"{m.name}:latest")), None)

    def load(self, model, options=None):
        """The seconds that it took."""
        if self.loaded.get(model.name) == (options or {}):
            return 0.0
        time.sleep(self.load_s)
        self.loaded[model.name] = options or {}
        self.events.append(("load", model.name))
        self.cache = []
        return self.load_s

    def unload(self, model):
        if self.loaded.pop(model.name, None) is not None:
            self.events.append(("unload", model.name))

    def decide(self, body):
        self.requests.append(body)
        reply = self.reply(body) if callable(self.reply) else self.reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def tokens(self, text):
        return tokenize(text)

    def render(self, messages):
        turns = "".join(f"<|{m['role']}|>\n{m.get('content') or ''}\n" for m in messages)
        return f"{turns}<|assistant|>\n"

    def plan(self, model, reply, prompt, *, limit, context, use_cache=True, ignore_eos=False):
        prompt = prompt[: reply.truncate_to]
        cached = 0
        if use_cache or not self.obeys_cache_switch:
            # The last token is always evaluated, since the first answer token comes from it.
            same = (a == b for a, b in zip(prompt[:-1], self.cache, strict=False))
            cached = sum(itertools.takewhile(bool, same))
        self.cache = prompt
        self.events.append(("chat", model.name))

        limit = min(limit if limit and limit > 0 else context, context - len(prompt))
        pieces = [("thinking", token) for token in tokenize(reply.thinking)]
        silent = reply.thinking or reply.tool_calls
        text = words(0 if silent else self.filler_tokens) if reply.text is None else reply.text
        pieces += [("text", token) for token in tokenize(text)]
        for index, (_, arguments) in enumerate(reply.tool_calls):
            written = arguments if isinstance(arguments, str) else json.dumps(arguments)
            pieces += [(index, token) for token in tokenize(written) or [""]]
        if ignore_eos:
            pieces += [("text", token) for token in tokenize(words(max(limit - len(pieces), 0)))]
        hit_limit = len(pieces) >= limit
        pieces = pieces[:limit]
        if reply.fault:
            pieces = pieces[: reply.after] + [("text", "0")] * (31 if reply.fault == "loop" else 0)

        prefill_rate = model.prefill_rate or self.prefill_rate
        decode_rate = model.decode_rate or self.decode_rate
        prefill_s = (len(prompt) - cached) / prefill_rate if prefill_rate else 0.0
        token_s = 1 / decode_rate if decode_rate else 0.0
        counters = {
            "prompt_tokens": len(prompt),
            "cached_tokens": cached,
            "output_tokens": len(pieces),
            "thinking_tokens": sum(kind == "thinking" for kind, _ in pieces),
            # An engine that answers at once still reports some time: a microsecond a token.
            "prefill_s": prefill_s or (len(prompt) - cached) / 1e6,
            "decode_s": max(len(pieces) - 1, 0) * (token_s or 1e-6),
            "draft_tokens": None,
            "draft_accepted": None,
        } | reply.counters
        first_token_at = time.perf_counter() + self.queue_s + reply.delay_s + prefill_s
        return Turn(model, reply, pieces, hit_limit, counters, first_token_at, token_s)


class _Server(ThreadingHTTPServer):
    request_queue_size = 512

    def process_request(self, request, client_address):
        self.engine.connections.add(request)
        super().process_request(request, client_address)

    def shutdown_request(self, request):
        self.engine.connections.discard(request)
        super().shutdown_request(request)

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def main():
    """Prints its address, then serves until it is ended. Takes llama-server's arguments too."""
    parser = argparse.ArgumentParser(description=main.__doc__, allow_abbrev=False)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _LLAMA_HELP
    parser.add_argument("--protocol", default="llama.cpp", choices=PROTOCOLS)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--reply", help="the text of every answer")
    for name in ("prefill-rate", "decode-rate", "load-s", "queue-s"):
        parser.add_argument(f"--{name}", type=float)
    parser.add_argument("--filler-tokens", type=int, default=512)
    parser.add_argument("--memory-tokens", type=int, help="a larger context fails to start")
    parser.add_argument("--log", default="", help="text to print while starting")
    parser.add_argument("--version", action="version", version="version: 1 (3c585b3)")
    parser.add_argument("--model")
    parser.add_argument("--alias", default="tiny")
    parser.add_argument("--ctx-size", type=int)
    parser.add_argument("--parallel", "-np", type=int, help="slots; they share the context out")
    parser.add_argument("--slowdown", type=float, default=0.0)
    parser.add_argument("--tokens-per-chunk", type=int, default=1)
    given, _ = parser.parse_known_args()
    if given.memory_tokens and (given.ctx_size or 0) > given.memory_tokens:
        sys.exit("ggml_backend_cuda_buffer_type_alloc_buffer: cudaMalloc failed: out of memory")
    print(given.log, file=sys.stderr, flush=True)
    time.sleep(given.load_s or 0)
    with ScriptedEngine(
        given.protocol,
        given.reply,
        [Model(given.alias, path=given.model)],
        given.prefill_rate,
        given.decode_rate,
        queue_s=given.queue_s or 0,
        context_tokens=given.ctx_size and given.ctx_size // (given.parallel or 1),
        slots=given.parallel,
        slowdown=given.slowdown,
        tokens_per_chunk=given.tokens_per_chunk,
        filler_tokens=given.filler_tokens,
        port=given.port,
    ) as engine:
        print(engine.url, flush=True)
        engine.stopping.wait()


if __name__ == "__main__":
    main()
