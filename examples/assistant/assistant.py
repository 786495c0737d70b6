"""A tiny assistant for a made-up bicycle shop, to try the gate on. It needs only Python.

It ranks its documents by the words that they share with the question, and answers with the best
sentence. It reads JSON lines on standard input, or with --port serves POST requests on loopback.
"""

import argparse
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

NOT_FOUND = "Bu bilgi dokümanlarda yok."
SENTENCES = [
    (path.name, line)
    for path in sorted(Path(__file__).with_name("documents").glob("*.md"))
    for line in path.read_text(encoding="utf-8").splitlines()
    if line and not line.startswith("#")
]


def stems(text: str) -> set[str]:
    """The first five letters stand in for a Turkish stemmer."""
    lower = text.replace("İ", "i").replace("I", "ı").lower()
    return {word[:5] for word in re.findall(r"\w{3,}", lower)}


def reply(request: str | bytes, escaping_bug: bool) -> str:
    asked = json.loads(request)
    wanted = stems(asked["question"])
    scored = [(len(wanted & stems(sentence)), name, sentence) for name, sentence in SENTENCES]
    ranked = sorted((entry for entry in scored if entry[0]), key=lambda entry: -entry[0])
    answer = ranked[0][2] if ranked else NOT_FOUND
    if escaping_bug:
        # Escaped as if for a web page, though the reply is JSON: "gün" becomes "g&#252;n".
        answer = answer.encode("ascii", "xmlcharrefreplace").decode()
    sources = list(dict.fromkeys(name for _, name, _ in ranked))
    return json.dumps({"answer": answer, "sources": sources[: asked.get("k", 5)]})


def serve(port: int, escaping_bug: bool) -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = self.rfile.read(int(self.headers["Content-Length"]))
            body = reply(request, escaping_bug).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        print(f"http://127.0.0.1:{server.server_port}/ask", flush=True)
        server.serve_forever()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, help="serve HTTP here; 0 takes a free port")
    parser.add_argument("--escaping-bug", action="store_true", help="HTML-escape the answers")
    options = parser.parse_args()
    if options.port is not None:
        serve(options.port, options.escaping_bug)
    else:
        for line in sys.stdin:
            print(reply(line, options.escaping_bug), flush=True)


if __name__ == "__main__":
    main()
