import json
import subprocess
import sys
import time
from contextlib import contextmanager

import anyio
import pytest
from mcp import Client, StdioServerParameters

from tests.support.cve_sources import LOG4J

SERVE = ["-m", "bench", "cve", "serve"]
CALLS = {
    "cve_details": ({"cve_id": "CVE-2022-3602", "product": None}, "CVSS: 7.5 HIGH"),
    "epss_scores": ({"cve_ids": "CVE-2024-3094, CVE-2024-22195"}, "EPSS 0.85000"),
    "kev_status": ({"cve_ids": ["CVE-2021-44228"]}, "in KEV, added 2021-12-10"),
    "kev_recent": ({}, "CVE-2026-5001"),
    "package_advisories": ({"ecosystem": "maven", "name": LOG4J, "version": "2.15.0"}, "in 2.17.1"),
    "package_releases": ({"ecosystem": "PyPI", "name": "Jinja2", "page": "1"}, "3.1.6, 3.1.4"),
    "web_search": ({"query": "xz"}, "<https://example.org>"),
}


@contextmanager
def serving(transport, home):
    if transport == "stdio":
        yield StdioServerParameters(command=sys.executable, args=[*SERVE, "--log"], cwd=home.root)
        return
    argv = [sys.executable, *SERVE, "--log", "--http", "--port", "0"]
    with subprocess.Popen(argv, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = server.stderr.readline().split()[-1]
            assert url.startswith("http://127.0.0.1:")
            yield url
        finally:
            server.kill()


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_sdk_lists_and_calls_every_tool(world, home, transport):
    async def use(server):
        async with Client(server) as client:
            tools = (await client.list_tools()).tools
            results = {name: await client.call_tool(name, CALLS[name][0]) for name in CALLS}
            world.faults["nvd"] = [(401, {}, "")]
            return (
                tools,
                results,
                await client.call_tool("cve_details", {"cve_id": "CVE-2020-1234"}),
            )

    with serving(transport, home) as server:
        tools, results, failed = anyio.run(use, server)

    assert {tool.name for tool in tools} == set(CALLS)
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    for name, (_, expected) in CALLS.items():
        assert not results[name].is_error
        assert expected in results[name].content[0].text
    assert failed.is_error
    assert "not found" not in failed.content[0].text
    assert len(world.asked("kev")) == 1
    lines = (home.logs / "cve-calls.jsonl").read_text(encoding="utf-8").splitlines()
    shown = [result.content[0].text for result in (*results.values(), failed)]
    assert [json.loads(line)["result"] for line in lines] == shown


def test_a_stalled_look_up_does_not_keep_the_server_from_ending(world, home):
    world.delays["search"] = 100
    client = {"name": "chat", "version": "1"}
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client}
    search = {"name": "web_search", "arguments": {"query": "xz"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": search},
    ]
    with subprocess.Popen([sys.executable, *SERVE], stdin=subprocess.PIPE, text=True) as server:
        try:
            for message in messages:
                print(json.dumps(message | {"jsonrpc": "2.0"}), file=server.stdin, flush=True)
            while server.poll() is None and not world.asked("search"):
                time.sleep(0.05)
            server.stdin.close()
            assert server.wait(20) == 0
        finally:
            server.kill()


def test_search_is_offered_only_where_it_is_configured(sources, tools):
    del sources.addresses["search"]
    assert {tool.__name__ for tool in tools.offered()} == set(CALLS) - {"web_search"}


def test_a_busy_port_is_explained(world, bench):
    port = world.url.rpartition(":")[2]
    assert "Choose another with --port" in bench("cve", "serve", "--port", port, status=2).stderr
