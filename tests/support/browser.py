"""Real Chromium, and a plain web server on loopback for it to read from."""

import os
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from bench.engines import install
from tests.support import real
from tests.support.loopback import free_port

NGINX_VERSION = "1.30.0"
QUIET = [
    "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync",
]  # fmt: skip


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=QUIET)
        yield browser
        browser.close()


class _Silent(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def served(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Silent, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


_NGINX = """
{user} daemon off; master_process off; pid {work}/pid; error_log {work}/log;
events {{}}
http {{
  access_log off;
  client_body_temp_path {work}; proxy_temp_path {work}; fastcgi_temp_path {work};
  uwsgi_temp_path {work}; scgi_temp_path {work};
  types {{ text/html html; text/css css; text/javascript js; image/svg+xml svg; }}
  server {{ listen 127.0.0.1:{port}; root {folder}; error_page 404 /site/404.html; }}
}}
"""


@contextmanager
def nginx(folder, work):
    """Serves `folder`, and answers a wrong address with the 404 page of the site in it."""
    with ThreadPoolExecutor() as pool:  # Installing needs a thread without Playwright's event loop.
        fetching = pool.submit(install.program, "nginx", "nginx", NGINX_VERSION, "h", print)
        program = real._fetched(fetching.result)
    port = free_port()
    settings = work / "nginx.conf"
    user = "user root root;" if os.geteuid() == 0 else ""  # Root would look for a group "nobody".
    settings.write_text(_NGINX.format(user=user, work=work, port=port, folder=folder), "utf-8")
    with subprocess.Popen([program, "-p", work, "-e", work / "log", "-c", settings]) as server:
        try:
            while server.poll() is None and not (work / "pid").exists():
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()
