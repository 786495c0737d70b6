"""A command target that asks through calivi, a chat interface with a tool loop of its own."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx2

from bench import net
from bench.errors import BenchError, CouldNotFinish, suggestion

MAX_STREAM_BYTES = 64 * 2**20
SILENCE_S = 600.0

_PREFIX = "mcp__"  # calivi calls a tool mcp__SERVER__TOOL.
_FAILURES = (httpx2.HTTPError, ValueError, LookupError, TypeError)  # Or a reply in another form.


class _Offer(NamedTuple):
    """One of the model servers that calivi is connected to."""

    server_id: int
    models: list[str]


class Calivi:
    def __init__(self, url: str, model: str, log: Path) -> None:
        self._url = net.full_url(url).rstrip("/").removesuffix("/api")
        timeout = httpx2.Timeout(SILENCE_S, connect=net.CONNECT_S)
        self._http = net.client(self._url, base_url=f"{self._url}/api", timeout=timeout)
        self._model = model
        self._log = log
        self._server_id: int | None = None

    def close(self) -> None:
        self._http.close()

    def sign_in(self, user: str, password: str, server: str | None) -> None:
        """Also finds the model, on the one of calivi's servers that is named or that has it."""
        try:
            login = self._http.post("/auth/login", json={"identifier": user, "password": password})
            if login.status_code in (401, 403):
                raise BenchError(f"calivi refused '{user}'. Check --user and $CALIVI_PASSWORD.")
            # The cookie is marked Secure, and would not go back to an http:// address as it is.
            self._http.cookies = dict(login.raise_for_status().cookies)
            servers = self._http.get("/servers").raise_for_status().json()
            offers = {each["name"]: _Offer(each["id"], each["models"]) for each in servers}
        except _FAILURES as error:
            address = net.without_secrets(self._url)
            raise CouldNotFinish(f"calivi does not answer at {address} ({_why(error)}).") from error
        self._server_id = self._choose_server(offers, server)

    def _choose_server(self, offers: dict[str, _Offer], server: str | None) -> int:
        if server is not None:
            if server not in offers:
                raise BenchError(f"calivi has no server '{server}'.{suggestion(server, offers)}")
            offers = {server: offers[server]}
        found = []
        all_models: set[str] = set()
        for name, offer in offers.items():
            all_models.update(offer.models)
            if self._model in offer.models or f"{self._model}:latest" in offer.models:
                found.append(name)
        if not found:
            hint = suggestion(self._model, all_models)
            raise BenchError(f"calivi offers no model '{self._model}'.{hint}")
        if len(found) > 1:
            raise BenchError(f"'{self._model}' is on {' and '.join(found)}. Choose with --server.")
        return offers[found[0]].server_id

    def answer(self, question: str, system: str | None) -> dict[str, Any]:
        """A reply in the protocol of command targets. Each question gets a chat of its own."""
        # calivi takes no system prompt with a request, so ours goes before the question.
        content = f"{system}\n\nThe user's question:\n{question}" if system else question
        message = {"content": content, "server_id": self._server_id, "model": self._model}
        logged_bytes = self._log.stat().st_size if self._log.exists() else 0
        try:
            created = self._http.post("/chats", json={"title": "bench"})
            chat = created.raise_for_status().json()["id"]
            try:
                path = f"/chats/{chat}/messages"
                with self._http.stream("POST", path, json=message | {"use_tools": True}) as stream:
                    reply = self._read(chat, _events(stream.raise_for_status()))
            finally:
                with suppress(httpx2.HTTPError):
                    self._http.delete(f"/chats/{chat}")
        except _FAILURES as error:
            return {"error": f"calivi failed: {_why(error)}"}
        _add_results(reply.get("tool_calls", []), _log_entries(self._log, logged_bytes))
        return reply

    def _read(self, chat: int, events: Iterable[dict[str, Any]]) -> dict[str, Any]:
        text: list[str] = []
        thinking: list[str] = []
        calls: list[dict[str, Any]] = []
        for event in events:
            match event["type"]:
                case "content":
                    text.append(event["text"])
                case "thinking":
                    thinking.append(event["text"])
                case "tool_call":
                    text.clear()  # Only the last turn is the answer.
                    calls.append({"name": event["name"], "arguments": event["args"]})
                case "tool_result" if not event["ok"]:
                    calls[-1]["fault"] = "failed"
                case "approval_request":
                    # Nobody is there to allow a tool that changes things.
                    path = f"/chats/{chat}/approvals/{event['id']}"
                    self._http.post(path, json={"approved": False})
                case "error":
                    return {"error": f"calivi says: {event['message']}"}
        return {"answer": "".join(text), "thinking": "".join(thinking), "tool_calls": calls}


def _log_entries(log: Path, start: int) -> list[dict[str, Any]]:
    entries = []
    with suppress(FileNotFoundError), log.open("rb") as file:
        file.seek(start)
        for line in file:
            with suppress(ValueError):
                entries.append(json.loads(line))
    return entries


def _why(error: Exception) -> str:
    if isinstance(error, httpx2.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return f"{type(error).__name__}: {error}"


def _events(stream: httpx2.Response) -> Iterator[dict[str, Any]]:
    size = 0
    pending = bytearray()
    for chunk in stream.iter_bytes():
        size += len(chunk)
        if size > MAX_STREAM_BYTES:
            raise ValueError(f"its reply is over {MAX_STREAM_BYTES >> 20} MB")
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            for line in lines:
                if line.strip():
                    yield json.loads(line)
    if pending.strip():
        yield json.loads(pending)


def _add_results(calls: list[dict[str, Any]], logged: list[dict[str, Any]]) -> None:
    """calivi streams no tool output. What our server's log does not have stays unknown."""
    for call in calls:
        if not call["name"].startswith(_PREFIX):
            continue
        call["name"] = call["name"].rpartition("__")[2]
        entry = _entry_for(call, logged)
        if entry is not None:
            logged.remove(entry)
            call["result"] = entry["result"]
            call["seconds"] = entry["waited_s"]
            call["waited_s"] = entry["waited_s"]


def _entry_for(call: dict[str, Any], logged: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Someone else may be using the server, so an entry with the same arguments is preferred."""
    failed = "fault" in call
    alike = [entry for entry in logged if entry["name"] == call["name"]]
    alike = [entry for entry in alike if entry["failed"] == failed]
    for entry in alike:
        if all(entry["arguments"].get(key) == value for key, value in call["arguments"].items()):
            return entry
    return alike[0] if alike else None
