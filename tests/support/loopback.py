"""What the tests' small HTTP servers share."""

import json
import os
import socket
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle

# Below the range from which the system hands out ports, and apart for each process.
_FIRST_PORT = 10_000 + os.getpid() % 200 * 100
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 100))


def free_port():
    """A port that nothing listens on, and that no server of another test will be given."""
    while True:
        port = next(_PORTS)
        with suppress(OSError), socket.socket() as holder:
            holder.bind(("127.0.0.1", port))
            return port


class QuietHandler(BaseHTTPRequestHandler):
    def sent_json(self):
        """The request's body; None where it has none."""
        return json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")

    def reply(self, body, status=200, headers=None):
        """`body` is bytes or text to send as it is, or data to send as JSON."""
        content = body if isinstance(body, str | bytes) else json.dumps(body)
        content = content.encode() if isinstance(content, str) else content
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(content)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request, address):
        # A client that hangs up on a slow or oversized reply is behaving well.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, address)


@contextmanager
def serving(handler, port=0):
    """Gives the running server, with its address in `url`."""
    with _Server(("127.0.0.1", port), handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
