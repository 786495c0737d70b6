import json
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from bench.config import CveConfig
from bench.cve.sources import Sources
from bench.cve.tools import Tools
from tests.support.cve_sources import JACKSON, LOG4J, SPRING, FakeSources


@pytest.fixture
def pauses(monkeypatch):
    """The pauses that this process would have made between tries at a source."""
    made = []
    clock = SimpleNamespace(sleep=made.append, time=time.time, perf_counter=time.perf_counter)
    monkeypatch.setattr("bench.cve.sources.time", clock)
    return made


@pytest.fixture
def world(home, pauses):
    """The sources on loopback, and a bench.toml that points at them."""
    with FakeSources().running() as fake:
        (home.root / "bench.toml").write_text(fake.toml(), encoding="utf-8")
        yield fake


@pytest.fixture
def sources(world):
    with closing(Sources(CveConfig(sources=world.addresses), {})) as opened:
        yield opened


@pytest.fixture
def tools(sources):
    return Tools(sources)


@pytest.fixture
def public_world(world, public_data):
    """Real records in place of the made-up ones, wherever there are any."""
    folder = public_data / "cve"

    def load(path):
        return json.loads(path.read_text(encoding="utf-8"))

    for path in folder.glob("nvd/**/*.json"):
        page = load(path)
        for item in page.get("vulnerabilities", [{"cve": page}]):
            world.records[item["cve"]["id"]] = item["cve"]
    world.advisories = [a for a in world.advisories if "requests" in json.dumps(a)]
    for path in folder.glob("osv/**/*.json"):
        page = load(path)
        world.advisories += page.get("vulns", [page])
    world.kev = load(folder / "kev/known_exploited_vulnerabilities.json")["vulnerabilities"]
    world.epss = {
        row["cve_id"]: row["epss"] for row in load(folder / "epss/scores-2026-04-23.json")
    }
    for path in folder.glob("registry/*.json"):
        world.releases[path.stem.partition("-")[2]] = load(path)["versions"]
    for name, file in (
        (LOG4J, "log4j-parent"),
        (SPRING, "spring-beans"),
        (JACKSON, "jackson-databind"),
    ):
        world.raw[name] = (folder / f"registry/maven-{file}.xml").read_text(encoding="utf-8")
    return world
