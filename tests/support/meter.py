"""A wall meter on loopback."""

import json
from contextlib import contextmanager

from tests.support.loopback import QuietHandler, serving


@contextmanager
def meter(answer):
    """Gives its URL. `answer(request)` gives JSON data, bytes, or (status, headers)."""

    class Handler(QuietHandler):
        def do_GET(self):
            reply = answer(self)
            status, headers = reply if isinstance(reply, tuple) else (200, {})
            self.reply(reply if isinstance(reply, bytes) else json.dumps(reply), status, headers)

    with serving(Handler) as server:
        yield server.url
