from contextlib import closing
from datetime import date
from types import SimpleNamespace

import pytest

from bench.config import CveConfig, CveSources
from bench.cve import exploitation, nvd, osv, registries
from bench.cve.addresses import DEFAULTS, addresses
from bench.cve.packages import Package
from bench.cve.sources import SourceError, Sources
from bench.cve.tools import Tools
from bench.errors import BenchError
from tests.support.cve_sources import JACKSON, LOG4J, advisory, days_ago

LOG4SHELL, XZ, UNKNOWN = "CVE-2021-44228", "CVE-2024-3094", "CVE-2023-98417"
MAVEN_PATH = "org/apache/logging/log4j/log4j-core/maven-metadata.xml"
CALLS = {
    "nvd": lambda tools: tools.cve_details(UNKNOWN),
    "epss": lambda tools: tools.epss_scores([XZ]),
    "kev": lambda tools: tools.kev_status([XZ]),
    "osv": lambda tools: tools.package_advisories("npm", "lodash", "4.18.1"),
    "pypi": lambda tools: tools.package_releases("PyPI", "django"),
    "npm": lambda tools: tools.package_releases("npm", "lodash"),
    "maven": lambda tools: tools.package_releases("Maven", LOG4J),
    "search": lambda tools: tools.web_search("xz"),
}


@pytest.mark.parametrize("source", CALLS)
@pytest.mark.parametrize(
    "fault",
    [(503, {}, ""), (403, {}, ""), (200, {}, "<html>Sign in</html>"), (200, {}, '{"error": "no"}')],
)
def test_a_failed_look_up_is_an_error_and_is_not_remembered(world, tools, source, fault):
    world.faults[source] = [fault] * 4
    with pytest.raises(SourceError) as failure:
        CALLS[source](tools)
    assert world.url not in str(failure.value)
    assert len(world.asked(source)) <= 4
    world.faults.clear()
    assert CALLS[source](tools)


def test_only_an_empty_answer_from_nvd_means_not_found(world, tools):
    world.faults["nvd"] = [(404, {"message": "Invalid apiKey."}, "")] * 2
    with pytest.raises(SourceError, match="Invalid apiKey"):
        tools.cve_details(UNKNOWN)
    world.faults["nvd"] = [(200, {}, {"totalResults": 1, "vulnerabilities": []})]
    with pytest.raises(SourceError, match="fewer records"):
        tools.cve_details(UNKNOWN)
    assert "not found" in tools.cve_details(UNKNOWN)
    assert "REJECTED" in tools.cve_details("cve-2022-0094")


def test_retry_after_is_honoured_within_a_bound(world, tools, pauses):
    world.faults["epss"] = [(429, {"Retry-After": "7"}, ""), (502, {}, "")]
    assert "0.85000" in tools.epss_scores([XZ])
    assert pauses == [7, 1]
    world.faults["kev"] = [(429, {"Retry-After": "3600"}, "")]
    with pytest.raises(SourceError, match="pause of 3600 s"):
        tools.kev_status([XZ])
    assert (len(world.asked("kev")), len(pauses)) == (1, 2)


def test_throttling_by_nvd_is_waited_out(world, tools, pauses):
    world.faults["nvd"] = [(403, {}, "<html>Forbidden</html>")] * 3
    assert "CVSS: 10.0" in tools.cve_details(XZ)
    assert sum(pauses) > 30


@pytest.mark.parametrize(("key", "allowed"), [(None, 5), ("secret", 50)])
def test_processes_share_the_rolling_window_of_nvd(world, monkeypatch, tmp_path, key, allowed):
    clock = [1000.0]
    fake = SimpleNamespace(
        time=lambda: sum(clock), perf_counter=lambda: sum(clock), sleep=clock.append
    )
    monkeypatch.setattr("bench.cve.sources.time", fake)
    monkeypatch.setattr("bench.cve.sources.cache_folder", lambda: tmp_path / "new")
    monkeypatch.setitem(DEFAULTS, "nvd", f"{world.url}/rest/json/cves/2.0")
    config = CveConfig(sources=world.addresses, nvd_api_key=key)
    with closing(Sources(config, {})) as one, closing(Sources(config, {})) as other:
        for number in range(allowed):
            nvd.look_up(one, [f"CVE-2020-{1000 + number}"])
        assert one.waited_s == 0
        nvd.look_up(other, [XZ])
        assert other.waited_s == 31
        exploitation.kev(one)
    assert set(world.api_keys) == {("nvd", key), ("kev", None)}


def test_every_page_is_read(world, sources):
    world.page_size = 1
    assert all(nvd.look_up(sources, [XZ, LOG4SHELL]).values())
    assert all(exploitation.epss(sources, [XZ, "CVE-2024-22195"]).values())
    world.faults["osv"] = [(200, {}, {"next_page_token": "0"})]
    assert len(osv.flaws(sources, Package.named("npm", "lodash"))) == 2


def test_endless_pages_and_replies_are_refused(world, tools, monkeypatch):
    world.faults["osv"] = [(200, {}, {"next_page_token": "0"})] * 60
    with pytest.raises(SourceError, match="over 50 pages"):
        tools.package_advisories("npm", "lodash")
    monkeypatch.setattr("bench.cve.sources.MAX_SOURCE_BYTES", 2**20)
    world.faults["kev"] = [(200, {}, " " * 2**21)]
    with pytest.raises(SourceError, match="over 1 MB"):
        tools.kev_status([XZ])


def test_an_nvd_without_batches_is_asked_an_id_at_a_time(world, sources):
    world.knows_cve_ids = False
    found = nvd.look_up(sources, [XZ, UNKNOWN])
    assert (found[XZ].id, found[UNKNOWN]) == (XZ, None)


def test_a_missing_epss_score_is_not_zero(tools):
    assert tools.epss_scores([LOG4SHELL]) == f"{LOG4SHELL}: no EPSS score (unknown, not zero)"


def test_both_ends_of_a_kev_window_count(tools):
    reply = tools.kev_recent(days_ago(5), days_ago(2))
    assert [line[:13] for line in reply.splitlines()[1:]] == ["CVE-2026-5002", "CVE-2026-5001"]
    assert tools.kev_recent(days_ago(4), days_ago(3)).endswith(": 0")


def test_on_a_freeze_the_last_week_ends_on_its_day(sources):
    reply = Tools(sources, frozen_on=date(2021, 12, 12)).kev_recent()
    assert reply.startswith(f"Added to KEV from 2021-12-05 to 2021-12-12: 1\n{LOG4SHELL}")


def test_what_was_never_released_does_not_look_clean(world, tools):
    world.withdrawn.add(("lodash", "4.17.23"))
    assert "no package of this name" in tools.package_advisories("npm", "lodahs", "1.0.0")
    assert "no such version" in tools.package_advisories("npm", "lodash", "4.99.0")
    assert "deprecated" in tools.package_advisories("npm", "lodash", "4.17.23")
    assert tools.package_advisories("NPM", "lodash", "v4.18.1").endswith(
        "no known vulnerabilities."
    )


def test_a_scoped_package_is_one_part_of_the_path(world, tools):
    world.releases["@acme/ui"] = ["1.9.0", "1.10.0"]
    assert tools.package_releases("npm", "@acme/ui").splitlines()[1:] == ["1.10.0", "1.9.0"]


def test_a_mirror_of_plain_files_may_keep_them_in_its_own_folder(world, tools):
    world.faults |= {"kev": [(404, {}, "")], "maven": [(404, {}, "")]}
    world.raw[f"maven2.{LOG4J}"] = world.reply("maven", MAVEN_PATH, {})
    assert "in KEV, added" in tools.kev_status([LOG4SHELL])
    assert world.asked("kev")[-1] == "known_exploited_vulnerabilities.json"
    assert "2.20.0" in tools.package_releases("Maven", LOG4J)
    assert world.asked("maven") == [MAVEN_PATH, f"maven2/{MAVEN_PATH}"]


def test_replies_need_only_the_fields_that_are_used(world, tools):
    files = [{"filename": "b-1.0.zip"}, {"filename": "b-2.0.zip", "yanked": "Bad"}]
    world.faults["pypi"] = [(200, {}, {"files": [*files, {"filename": "notes"}]})]
    assert "1.0\nNot stable: 2.0" in tools.package_releases("PyPI", "b")
    world.search = {"results": [{"title": None, "url": "https://example.org"}]}
    assert "example.org" in tools.web_search("xz")


def test_a_mirror_that_speaks_only_html_is_read(world, sources):
    links = '<a href="f">b-1.0.tar.gz</a><a href="f" data-yanked="">b-2.0-py3-none-any.whl</a>'
    world.faults["pypi"] = [(200, {}, links)]
    found = registries.releases(sources, Package.named("PyPI", "b"))
    assert [(each.version, each.withdrawn) for each in found] == [("2.0", True), ("1.0", False)]


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("cve_details", ["log4shell"], "CVE-YYYY-NNNN"),
        ("package_releases", ["Maven", "log4j-core"], "GROUP:ARTIFACT"),
        ("package_releases", ["npm", "../admin"], "NAME or @SCOPE/NAME"),
        ("package_releases", ["cargo", "serde"], "PyPI, npm, Maven"),
        ("package_advisories", ["npm", "lodash", "latest"], "not a version"),
        ("kev_recent", ["last week"], "YYYY-MM-DD"),
    ],
)
def test_bad_arguments_get_advice_and_reach_no_source(world, tools, tool, arguments, advice):
    with pytest.raises(BenchError, match=advice):
        getattr(tools, tool)(*arguments)
    assert world.calls == []


def test_search_with_no_working_engine_is_a_failure(world, tools):
    world.search = {"results": [], "unresponsive_engines": [["a", "timeout"]]}
    with pytest.raises(SourceError, match="engines did not answer"):
        tools.web_search("xz")


def test_long_lists_come_in_pages_that_lose_nothing(world, tools):
    names = {f"GHSA-x{number}" for number in range(40)}
    world.advisories = [advisory(name, "npm", "lodash", "introduced:0") for name in names]
    pages = [tools.package_advisories("npm", "lodash", "1.0.0", page) for page in (1, 2, 3)]
    assert {word for page in pages for word in page.split() if "GHSA" in word} == names
    assert ["page=" in page for page in pages] == [True, True, False]


def test_real_records_are_condensed_around_what_matters(public_world, tools):
    details = tools.cve_details(LOG4SHELL)
    assert details.split("Affected versions:\n")[1].startswith("- apache:log4j: ")
    assert "fixed in 2.15.0" in details
    assert "cisco:" in tools.cve_details(LOG4SHELL, "cisco")
    replies = [tools.cve_details(name) for name in public_world.records]
    replies += [
        tools.package_advisories("Maven", JACKSON),
        tools.package_releases("pypi", "Django"),
    ]
    assert max(map(len, replies)) < 3500
    assert "3.2.4: 20 known" in tools.package_advisories("PyPI", "Django", "3.2.4")
    assert tools.kev_recent("2025-08-18", "2025-08-25").splitlines()[0].endswith(": 5")


@pytest.mark.parametrize(
    ("source", "typed", "endpoint"),
    [
        ("nvd", "mirror:81", "http://mirror:81/rest/json/cves/2.0"),
        ("nvd", "http://mirror/nvd/rest/json/cves/2.0/", "http://mirror/nvd/rest/json/cves/2.0"),
        ("osv", "http://mirror/v1", "http://mirror/v1/query"),
        ("kev", "http://mirror/kev.json", "http://mirror/kev.json"),
        ("pypi", "http://mirror/root/+simple/", "http://mirror/root/+simple"),
        ("pypi", "http://mirror", "http://mirror/simple"),
        ("maven", "http://mirror", "http://mirror/maven2"),
        ("maven", "http://mirror/repository/public", "http://mirror/repository/public"),
        ("npm", "http://mirror/npm/", "http://mirror/npm"),
        ("search", "http://mirror:8888/", "http://mirror:8888/search"),
    ],
)
def test_addresses_work_as_people_type_them(source, typed, endpoint):
    assert addresses(CveSources(**{source: typed}))[source][0] == endpoint


@pytest.mark.real
@pytest.mark.parametrize(
    ("system", "name", "stable", "unstable"),
    [
        ("PyPI", "Django", "3.2.4", "4.2.12"),
        ("PyPI", "Jinja2", "3.1.2", "3.0.0rc1"),
        ("PyPI", "requests", "2.25.1", "2.32.0"),
        ("npm", "express", "4.18.2", "5.0.0-beta.1"),
        ("npm", "lodash", "4.17.20", "1.0.0-rc.1"),
    ],
)
def test_the_real_registries_are_read(world, need, system, name, stable, unstable):
    others = {k: url for k, url in world.addresses.items() if k not in ("pypi", "npm")}
    with closing(Sources(CveConfig(sources=others), {})) as sources:
        try:
            found = registries.releases(sources, Package.named(system, name))
        except SourceError as error:
            need(False, str(error))
    states = {release.version: not release.unstable for release in found}
    assert (states[stable], states[unstable]) == (True, False)
    assert found[0].version != stable
