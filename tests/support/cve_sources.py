"""Every source of the CVE suite on one loopback port, with made-up records and faults to order."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, unquote, urlsplit

from bench.suites.cve.question_files import load_questions
from tests.support.loopback import QuietHandler, serving

SOURCES = ("nvd", "epss", "kev", "osv", "pypi", "npm", "maven", "search")
LOG4J = "org.apache.logging.log4j:log4j-core"
SPRING = "org.springframework:spring-beans"
JACKSON = "com.fasterxml.jackson.core:jackson-databind"

# Ecosystem, installed, the first fix, the next flaw's fix, the newest release, and a preview.
PACKAGES = {
    LOG4J: ("Maven", "2.14.1", "2.15.0", "2.17.1", "2.20.0", "3.0.0-beta3"),
    SPRING: ("Maven", "5.3.17", "5.3.18", "5.3.20", "6.0.8", "7.0.0-M4"),
    JACKSON: ("Maven", "2.13.0", "2.13.2.1", "2.13.4.2", "2.15.1", "2.16.0.pr1"),
    "django": ("PyPI", "3.2.4", "3.2.14", "3.2.25", "5.1", "6.0a1"),
    "express": ("npm", "4.18.2", "4.19.2", "4.20.0", "5.1.0", "6.0.0-beta.1"),
    "lodash": ("npm", "4.17.20", "4.17.21", "4.17.23", "4.18.1", "5.0.0-rc.1"),
    "jinja2": ("PyPI", "3.1.2", "3.1.3", "3.1.4", "3.1.6", "3.2.0rc1"),
    "requests": ("PyPI", "2.25.1", "2.31.0", "2.32.2", "2.32.5", "3.0.0.dev1"),
}


def own_questions(home, name, *rows):
    path = home.root / "suites" / "cve" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def only_questions(home, *ids):
    rows = [each.model_dump() for each in load_questions(home) if each.id in ids]
    own_questions(home, "questions.jsonl", *rows)


def days_ago(days):
    return str((datetime.now(UTC) - timedelta(days=days)).date())


def advisory(name, ecosystem, package, *events, aliases=(), **more):
    """Events are written "introduced:0"."""
    span = {"type": "ECOSYSTEM", "events": [dict([event.split(":")]) for event in events]}
    affected = {"package": {"ecosystem": ecosystem, "name": package}, "ranges": [span]}
    return {
        "id": name,
        "aliases": list(aliases),
        "summary": "A flaw",
        "affected": [affected],
    } | more


def record(name, score=7.5, text="A flaw.", product="acme:widget", fixes=(), **more):
    criteria = f"cpe:2.3:a:{product}:*:*:*:*:*:*:*:*"
    ends = [{"versionEndExcluding": fix} for fix in fixes] or [{}]
    matches = [{"vulnerable": True, "criteria": criteria} | end for end in ends]
    cvss = {"version": "3.1", "baseScore": score, "baseSeverity": "HIGH"}
    return {
        "id": name,
        "published": "2024-01-02T03:04:05.000",
        "vulnStatus": "Analyzed",
        "descriptions": [{"lang": "es", "value": "Un fallo."}, {"lang": "en", "value": text}],
        "metrics": {"cvssMetricV31": [{"type": "Primary", "cvssData": cvss}], "ssvcV203": [{}]},
        "configurations": [{"nodes": [{"cpeMatch": matches}]}],
    } | more


def exploited(name, added):
    return {"cveID": name, "dateAdded": added, "vulnerabilityName": "A flaw", "dueDate": added}


class FakeSources:
    """Its tables may be changed while it runs.

    `faults[source]` is a list of (status, headers, body), used up one a request. `down` holds the
    sources that always answer 503. `calls` has the (source, query) of every request.
    """

    def __init__(self):
        self.calls, self.faults, self.down, self.delays = [], {}, set(), {}
        self.knows_cve_ids = True
        self.page_size = 100
        self.api_keys = []
        self.releases, self.withdrawn, self.advisories, self.raw = {}, set(), [], {}
        self.search = {
            "results": [{"title": "A page", "url": "https://example.org", "content": "Hi"}]
        }
        for number, (name, (system, *versions)) in enumerate(PACKAGES.items()):
            self.releases[name] = list(versions)
            first = "CVE-2021-44228" if name == LOG4J else f"CVE-2022-100{number}"
            for alias, fix in ((first, versions[1]), (f"CVE-2023-200{number}", versions[2])):
                events = "introduced:0", f"fixed:{fix}"
                self.advisories.append(
                    advisory(f"GHSA-{fix}", system, name, *events, aliases=[alias])
                )
        moveit = "In MOVEit Transfer before 2022.1.5 (14.1.5), and 2023.0.1, as in 2020.0, a flaw."
        records = [
            record(
                "CVE-2021-44228", 10, "Log4j 2.14.1 has it; 2.17.1 not.", "apache:log4j", ["2.15.0"]
            ),
            record("CVE-2023-34362", 9.8, moveit, "progress:moveit_transfer", ["2023.0.2"]),
            record("CVE-2024-3094", 10, "A backdoor, starting with version 5.6.0.", "tukaani:xz"),
            record(
                "CVE-2022-3602", 7.5, "Fixed in OpenSSL 3.0.7 (Affected 3.0.6).", "openssl:openssl"
            ),
            record("CVE-2022-22965", 9.8),
            record("CVE-2024-22195", 6.1),
            record("CVE-2014-0160"),
            record("CVE-2022-0094", text="Rejected reason: unused.", vulnStatus="Rejected"),
        ]
        self.records = {each["id"]: each for each in records}
        self.epss = {"CVE-2024-3094": 0.85, "CVE-2024-22195": 0.001, "CVE-2022-22965": 0.94}
        self.kev = [
            exploited("CVE-2021-44228", "2021-12-10"),
            exploited("CVE-2026-5002", days_ago(2)),
            exploited("CVE-2023-34362", "2023-06-02"),
            exploited("CVE-2022-22965", "2022-04-04"),
            exploited("CVE-2026-5001", days_ago(5)),
            exploited("CVE-2026-5000", days_ago(20)),
        ]

    @contextmanager
    def running(self):
        with serving(_Handler) as server:
            server.sources, self.url = self, server.url
            # Every source, so that no test can fall back on a real address.
            self.addresses = {source: f"{self.url}/{source}" for source in SOURCES}
            yield self

    def toml(self):
        return "[cve.sources]\n" + "".join(f'{k} = "{url}"\n' for k, url in self.addresses.items())

    def asked(self, source):
        return [query for name, query in self.calls if name == source]

    def reply(self, source, path, query):
        """The body, or None for a 404."""
        match source, path.split("/"):
            case "nvd", ["rest", "json", "cves", "2.0"]:
                ids = query.get("cveId") or (self.knows_cve_ids and query.get("cveIds"))
                if not ids:
                    return None
                found = [{"cve": self.records[n]} for n in ids.split(",") if n in self.records]
                page = found[int(query.get("startIndex", 0)) :][: self.page_size]
                return {"totalResults": len(found), "vulnerabilities": page}
            case "epss", ["data", "v1", "epss"]:
                rows = [
                    {
                        "cve": n,
                        "epss": f"{self.epss[n]:.9f}",
                        "percentile": "0.5",
                        "date": days_ago(1),
                    }
                    for n in sorted(query["cve"].split(","))
                    if n in self.epss
                ]
                return {
                    "total": len(rows),
                    "data": rows[int(query.get("offset", 0)) :][: self.page_size],
                }
            case "kev", [*_, "known_exploited_vulnerabilities.json"]:
                return {"catalogVersion": "1", "vulnerabilities": self.kev}
            case "osv", ["v1", "query"]:
                return self._osv(query)
            case "pypi", ["simple", name, ""] if name in self.releases:
                files = [
                    {
                        "filename": f"{name}-{v}.tar.gz",
                        "url": "f",
                        "hashes": {},
                        "yanked": gone and "Bad",
                    }
                    for v, gone in self._versions(name)
                ]
                return {"meta": {"api-version": "1.0"}, "name": name, "files": files}
            case "npm", [name] if unquote(name) in self.releases:
                listed = self._versions(unquote(name))
                return {
                    "versions": {v: {"deprecated": "Bad"} if gone else {} for v, gone in listed}
                }
            case "maven", [*group, artifact, "maven-metadata.xml"]:
                return self._maven(f"{'.'.join(group)}:{artifact}")
            case "search", ["search"] if query.get("format") == "json":
                return self.search
        return None

    def _versions(self, name):
        return [(version, (name, version) in self.withdrawn) for version in self.releases[name]]

    def _maven(self, name):
        if name in self.raw or name not in self.releases:
            return self.raw.get(name)
        listed = "".join(f"<version>{v}</version>" for v in sorted(self.releases[name]))
        return f"<metadata><versioning><versions>{listed}</versions></versioning></metadata>"

    def _osv(self, query):
        name = query["package"]["name"].lower()
        found = [
            each
            for each in self.advisories
            if any(entry["package"]["name"].lower() == name for entry in each["affected"])
        ]
        start = int(query.get("page_token", 0))
        end = start + self.page_size
        more = {"next_page_token": str(end)} if end < len(found) else {}
        return ({"vulns": found[start:end]} if found else {}) | more


class _Handler(QuietHandler):
    def do_GET(self):
        sources = self.server.sources
        url = urlsplit(self.path)
        source, _, path = url.path[1:].partition("/")
        query = self.sent_json() or dict(parse_qsl(url.query))
        sources.calls.append((source, query or path))
        sources.api_keys.append((source, self.headers.get("apiKey")))
        threading.Event().wait(sources.delays.get(source, 0))
        if source in sources.down:
            status, headers, body = 503, {}, "<html>Unavailable</html>"
        elif sources.faults.get(source):
            status, headers, body = sources.faults[source].pop(0)
        else:
            body = sources.reply(source, path, query)
            status, headers, body = (404, {}, "") if body is None else (200, {}, body)
        self.reply(body, status, headers)

    do_POST = do_GET
