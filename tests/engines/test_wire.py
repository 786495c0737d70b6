"""What the connection to an engine does, seen from the server's side."""

import gzip
import shutil
import ssl
import subprocess
import threading
from base64 import b64decode
from contextlib import closing, suppress

import pytest

from bench import net
from bench.engines import wire
from bench.engines.server import Server
from bench.errors import BenchError, CouldNotFinish
from tests.support.loopback import QuietHandler, serving


class Echo(QuietHandler):
    """Tells what it was sent, and keeps every connection open whatever the client says."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.close_connection = False
        self.reply({"port": self.client_address[1], "path": self.path, **self.headers})


def login(header):
    return b64decode(header.removeprefix("Basic ")).decode()


@pytest.mark.parametrize(
    ("reuse", "idle_s", "connections"), [(True, 60, 1), (False, 60, 3), (True, 0, 3)]
)
def test_a_connection_is_used_again_only_if_allowed_and_fresh(
    reuse, idle_s, connections, monkeypatch
):
    monkeypatch.setattr(wire, "IDLE_S", idle_s)
    with serving(Echo) as echo, closing(Server(echo.url, None)) as server:
        server.wire.reuse_connections = reuse
        assert len({server.ask("/")["port"] for _ in range(3)}) == connections


@pytest.mark.parametrize("typed", ["m%40e:%C5%9Fifre%3A1", "m%40e:şifre%3A1"])
def test_a_login_in_the_address_is_sent_as_a_header(typed):
    with serving(Echo) as echo:
        url = echo.url.replace("://", f"://{typed}@")
        with closing(Server(url, None)) as server:
            assert login(server.ask("/")["Authorization"]) == "m@e:şifre:1"


@pytest.fixture
def public(monkeypatch):
    """Loopback counts as a public host, so that it is reached through the proxy."""
    monkeypatch.setattr(net, "uses_proxy", lambda url: True)
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)


def test_a_public_engine_is_reached_through_the_proxy_unless_exempt(public, monkeypatch):
    with serving(Echo) as proxy, serving(Echo) as engine:
        monkeypatch.setenv("http_proxy", proxy.url.replace("://", "://me:secret@"))
        with closing(Server(engine.url, None)) as server:
            seen = server.ask("/models")
        assert seen["path"] == f"{engine.url}/models"
        assert login(seen["Proxy-Authorization"]) == "me:secret"

        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with closing(Server(engine.url, None)) as server:
            assert server.ask("/models")["path"] == "/models"


def test_a_proxy_of_another_kind_gets_the_fix(public, monkeypatch):
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:1")
    with pytest.raises(BenchError, match="unset ALL_PROXY"):
        Server("http://127.0.0.1:2", None)


def test_a_refused_connection_is_told_in_the_systems_words():
    with serving(Echo) as echo:
        pass
    told = r"No engine answers at \S+ \(\[Errno \d+\] Connection refused\)\. Start it"
    with closing(Server(echo.url, None)) as server, pytest.raises(CouldNotFinish, match=told):
        server.ask("/")


def test_a_compressed_reply_cannot_swell_past_the_limit():
    packed = gzip.compress(b" " * 2**26)

    class Packing(QuietHandler):
        def do_GET(self):
            self.reply(packed, headers={"Content-Encoding": "gzip"})

    with serving(Packing) as packing, closing(Server(packing.url, None)) as server:
        assert server.ask("/") == "a reply that is over 32 MB"


def test_a_stream_with_no_framing_is_read_as_it_arrives():
    heard = threading.Event()

    class Unframed(QuietHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst")
            self.wfile.write(b" second" if heard.wait(10) else b" too late")

    with serving(Unframed) as server, wire.Wire(server.url, {}).send("/", None, 30) as response:
        chunks = wire.chunks_of(response)
        first = next(chunks)
        heard.set()
        assert (first, b"".join(chunks)) == (b"first", b" second")


def test_a_certificate_must_be_one_that_this_machine_trusts(tmp_path, monkeypatch, need):
    need(shutil.which("openssl"), "openssl is not installed")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=lab"
    make += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)

    class Secure(Echo):
        def __init__(self, connection, *rest):
            with suppress(OSError), tls.wrap_socket(connection, server_side=True) as wrapped:
                super().__init__(wrapped, *rest)

    with serving(Secure) as secure:
        url = secure.url.replace("http:", "https:")
        refused = pytest.raises(CouldNotFinish, match="certificate verify failed")
        with closing(Server(url, None)) as server, refused:
            server.ask("/")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with closing(Server(url, None)) as server:
            assert server.ask("/models")["path"] == "/models"
