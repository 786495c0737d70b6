from datetime import timedelta

import pytest

from bench.records import now
from tests.support.cve_sources import (
    LOG4J,
    PACKAGES,
    SPRING,
    advisory,
    days_ago,
    own_questions,
    record,
)

FLASK = {"id": "flask", "kind": "upgrade", "ecosystem": "PyPI", "package": "Flask"}
FLASK |= {"version": "2.0", "question": "Flask 2.0?"}


def answers(bench):
    return {each["id"]: each for each in bench("cve", "freeze", "--json").data["questions"]}


def test_fifteen_answers_are_drawn_from_the_sources(world, bench):
    frozen = answers(bench)
    upgrades = {q["package"]: q["newest_clean"] for q in frozen.values() if q["kind"] == "upgrade"}
    assert len(frozen) == 15
    assert upgrades == {name: versions[4] for name, versions in PACKAGES.items()}
    assert {name: (q["kev"], q["fixes"]) for name, q in frozen.items() if "fixes" in q} == {
        "log4shell": (True, ["2.15.0", "2.17.1"]),
        "moveit": (True, ["14.1.5", "2022.1.5", "2023.0.1", "2023.0.2"]),
        "xz": (False, []),
        "openssl": (False, ["3.0.7"]),
    }
    assert frozen["kev-recent"]["added"] == ["CVE-2026-5002", "CVE-2026-5001"]
    assert frozen["priority"]["tiers"] == [
        ["CVE-2022-22965", "CVE-2023-34362"],
        ["CVE-2024-3094"],
        ["CVE-2024-22195"],
    ]
    checked = {q["cve"] for q in frozen.values() if "fixes" in q} | set(frozen["priority"]["kev"])
    assert len(checked) == 6
    assert len(world.asked("nvd")) == 2


def test_real_records_give_the_answers_that_they_imply(public_world, bench):
    frozen = answers(bench)
    implied = {
        "log4j-core": (5, "2.25.4", "2.26.1"),
        "spring-beans": (2, "5.3.20", "6.0.8"),
        "jackson-databind": (4, "2.13.4.2", "2.22.2"),
        "jinja2": (2, "3.1.4", "3.1.6"),
        "express": (2, "4.20.0", "5.3.0"),
        "lodash": (1, "4.17.21", "4.18.1"),
    }
    for name, expected in implied.items():
        evidence = frozen[name]["evidence"]
        found = len(evidence["flaws"]), evidence["first_clean"], frozen[name]["newest_clean"]
        assert found == expected
    assert frozen["log4shell"]["fixes"] == ["2.3.1", "2.12.2", "2.12.3", "2.15.0", "2.16.0"]
    assert {"2021.0.6", "2021.0.7", "15.0.1", "2023.0.2"} < set(frozen["moveit"]["fixes"])
    assert "2020.0" not in frozen["moveit"]["fixes"]
    assert (frozen["openssl"]["fixes"], frozen["xz"]["fixes"]) == (["3.0.7"], [])


def test_the_newest_release_must_be_clean_stable_and_not_withdrawn(world, bench):
    world.withdrawn |= {("lodash", "4.18.1"), ("django", "5.1")}
    world.advisories += [
        advisory("GHSA-new", "Maven", SPRING, "introduced:6.0.0"),
        advisory("GHSA-all", "npm", "express", "introduced:0"),
    ]
    frozen = answers(bench)
    found = [
        frozen[name]["newest_clean"] for name in ("lodash", "django", "spring-beans", "express")
    ]
    assert found == ["4.17.23", "3.2.25", "5.3.20", None]


@pytest.mark.parametrize("scores", [{"CVE-2024-22195": 0.3}, {"CVE-2024-3094": 0.05}, None])
def test_close_or_unknown_epss_scores_share_a_tier(world, bench, scores):
    world.epss = world.epss | scores if scores else {"CVE-2024-3094": 0.85}
    assert answers(bench)["priority"]["tiers"][1:] == [["CVE-2024-22195", "CVE-2024-3094"]]


def test_tomorrows_freeze_has_todays_hash(world, bench, monkeypatch):
    today = bench("cve", "freeze", "--json").data
    monkeypatch.setattr("bench.cve.truth.now", lambda: now() + timedelta(days=4))
    world.kev.append({"cveID": "CVE-2026-6000", "dateAdded": days_ago(-3)})
    world.epss |= {"CVE-2024-3094": 0.61, "CVE-2024-22195": 0.004}
    world.releases[LOG4J].append("3.0.0-beta4")
    later = bench("cve", "freeze", "--json")
    assert later.data["sha256"] == today["sha256"]
    assert later.data["questions"][12]["added"] == ["CVE-2026-6000", "CVE-2026-5002"]
    assert "moved" not in later.stderr


def test_a_moved_answer_is_named(world, bench):
    earlier = bench("cve", "freeze", "--json").data["sha256"]
    world.releases["lodash"].append("4.19.0")
    later = bench("cve", "freeze", "--json")
    assert later.data["sha256"] != earlier
    assert "lodash: 4.18.1 -> 4.19.0" in later.stderr
    assert f"--truth {earlier[:12]}" in later.stderr
    assert "express" not in later.stderr


@pytest.mark.parametrize("source", ["nvd", "epss", "kev", "osv", "pypi", "npm", "maven"])
def test_nothing_is_frozen_when_a_source_is_down(world, bench, home, source):
    world.down.add(source)
    assert f"`{source}` under [cve.sources]" in bench("cve", "freeze", status=3).stderr
    assert not home.truth.exists()


def test_the_made_up_id_is_checked_at_every_freeze(world, bench, home):
    world.records["CVE-2023-98417"] = record("CVE-2023-98417")
    assert "NVD now has a record of CVE-2023-98417" in bench("cve", "freeze", status=2).stderr
    row = {"id": "no-such-cve", "kind": "nonexistent", "cve": "cve-2023-98418", "question": "?"}
    own_questions(home, "more.jsonl", row)
    frozen = answers(bench)
    assert (len(frozen), frozen["no-such-cve"]["cve"]) == (15, "CVE-2023-98418")


def test_an_owner_adds_or_replaces_questions(world, bench, home):
    world.releases["flask"] = ["2.0", "3.0"]
    own_questions(home, "more.jsonl", FLASK)
    assert len(answers(bench)) == 16
    own_questions(home, "questions.jsonl", FLASK | {"id": "other"})
    assert {n: q["newest_clean"] for n, q in answers(bench).items()} == {
        "other": "3.0",
        "flask": "3.0",
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"versoin": "1"}, "line 2: unknown key 'versoin'. Did you mean 'version'?"),
        ({"kind": "update"}, "line 2: 'kind' must be one of upgrade, triage"),
        ({"version": "latest"}, "line 2: 'latest' is not a version in PyPI"),
        ({"version": 2.1}, "line 2: version: Input should be a valid string"),
        ({"id": "flask"}, "line 2: the id 'flask' is used twice"),
        ({"package": "flsk"}, "the registry has no package PyPI flsk"),
    ],
)
def test_a_faulty_question_is_explained(world, bench, home, change, message):
    world.releases["flask"] = ["2.0"]
    own_questions(home, "questions.jsonl", FLASK, FLASK | {"id": "second"} | change)
    assert message in bench("cve", "freeze", status=2).stderr
