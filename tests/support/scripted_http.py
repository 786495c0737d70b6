"""What the scripted engine's protocols share: routing, and streaming on a schedule."""

import json
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit


def known(**values):
    return {name: value for name, value in values.items() if value is not None}


def scaled(seconds, per_second):
    return None if seconds is None else seconds * per_second


class Handler(BaseHTTPRequestHandler):
    """`POST /api/chat` is answered by `post_api_chat`, which returns JSON data or streams."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def setup(self):
        super().setup()
        self.engine = self.server.engine

    def log_message(self, *arguments):
        """Tests read `calls` instead."""

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = json.loads(sent) if sent else None
        path = unquote(urlsplit(self.path).path)
        self.engine.calls.append((self.command, path, body))
        key = self.engine.api_key
        self.engine.authorization = self.headers.get("Authorization")
        if key and self.engine.authorization != f"Bearer {key}":
            self.refuse(401, "Invalid API Key")
        elif (answer := self.route(path, body)) is not None:
            self.send(200, answer)

    do_POST = do_GET

    def route(self, path, body):
        name = self.command.lower() + path.replace("/", "_").replace("-", "_")
        if hasattr(self, name):
            return getattr(self, name)(body)
        return self.refuse(404, "File Not Found")

    def send(self, status, data, headers=None):
        content = data if isinstance(data, bytes) else json.dumps(data).encode()
        self.begin(status, {"Content-Length": len(content), **(headers or {})})
        self.wfile.write(content)

    def begin(self, status, headers):
        self.send_response_only(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()

    def refuse(self, status, message, headers=None):
        self.send(status, self.error_record(status, message), headers)

    def emit(self, record):
        data = self.frame(record).encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def generate(self, turn, token, waited_s):
        """Send the tokens on schedule. Gives the seconds that other streams added."""
        engine = self.engine
        due = turn.first_token_at + waited_s  # Deadlines, so that oversleeping does not add up.
        added_s = 0.0
        held = []
        for position, (kind, text) in enumerate(turn.pieces):
            if position:
                delay_s = turn.token_s * engine.slowdown * (len(engine.busy_slots) - 1)
                due += turn.token_s + delay_s
                added_s += delay_s
            if kind == "thinking" and engine.hides_thinking:
                continue
            held.append(text)
            last = position + 1 == len(turn.pieces) or turn.pieces[position + 1][0] != kind
            if len(held) < engine.tokens_per_chunk and not last:
                continue
            if due > time.perf_counter():
                self.wfile.flush()
                engine.stopping.wait(due - time.perf_counter())
            if record := token(kind, "".join(held)):
                self.emit(record)
            held = []
        return added_s

    def stream(self, turn, content_type, opening, token, closing):
        """`closing` makes the last records, once the turn's counters are final."""
        self.begin(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
        for record in opening:
            self.emit(record)
        with self.engine.slot(turn.model) as waited_s:
            added_s = self.generate(turn, token, waited_s)
        if added_s and "decode_s" not in turn.reply.counters:
            turn.counters["decode_s"] += added_s
        fault = turn.reply.fault
        if fault == "silence":
            self.wfile.flush()
            self.engine.stopping.wait()
        if fault in ("drop", "silence"):
            self.close_connection = True
            return
        if fault == "error":
            self.emit(self.error_record(500, turn.reply.error))
        for record in () if fault else closing():
            self.emit(record)
        self.wfile.write(b"0\r\n\r\n")
