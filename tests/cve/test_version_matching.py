from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.cve.osv import Advisory, merge
from bench.cve.packages import ECOSYSTEMS, Package
from bench.cve.sources import SourceError
from tests.support.cve_sources import advisory

PACKAGES = {
    system: Package.named(system, "a:b" if system == "Maven" else "b") for system in ECOSYSTEMS
}
PREVIEW = {"PyPI": "rc{}", "npm": "-rc.{}", "Maven": "-rc{}"}
FINAL = 99
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
numbers = st.sampled_from([0, 1, 2, 9, 10, 11])
points = st.tuples(st.sampled_from([1, 2, 10]), numbers, numbers, st.sampled_from([2, 10, FINAL]))
systems = st.sampled_from(ECOSYSTEMS)


def spelt(system, point):
    preview = "" if point[3] == FINAL else PREVIEW[system].format(point[3])
    return ".".join(map(str, point[:3])) + preview


def flaw(system, *events, **more):
    package = PACKAGES[system]
    [found] = merge(package, [Advisory(**advisory("A", system, package.name, *events) | more)])
    return found


@seeded
@given(systems, points, points)
def test_versions_are_ordered_as_their_numbers_are(system, one, other):
    package = PACKAGES[system]
    order = [package.order(spelt(system, point)) for point in (one, other)]
    assert (order[0] < order[1], order[0] == order[1]) == (one < other, one == other)
    assert package.is_preview(spelt(system, one)) == (one[3] != FINAL)


@seeded
@given(systems, st.lists(points, min_size=1, max_size=7, unique=True), points, st.data())
def test_a_range_holds_exactly_its_spans_in_any_order_of_events(system, ends, other, data):
    ends.sort()
    closers = [data.draw(st.sampled_from(["fixed", "last_affected"])) for _ in ends]
    kinds = [closer if place % 2 else "introduced" for place, closer in enumerate(closers)]
    events = [f"{kind}:{spelt(system, end)}" for kind, end in zip(kinds, ends, strict=True)]
    found = flaw(system, *data.draw(st.permutations(events)))

    spans = list(pairwise([*zip(ends, kinds, strict=True), ((999,), "fixed")]))[::2]
    for point in (*ends, other):
        inside = any(
            start <= point and (point < end or (point == end and kind == "last_affected"))
            for (start, _), (end, kind) in spans
        )
        assert found.affects(spelt(system, point)) == inside


@seeded
@given(systems, points, points)
def test_only_versions_below_a_limit_count(system, limit, point):
    found = flaw(system, "introduced:0", f"limit:{spelt(system, limit)}")
    assert found.affects(spelt(system, point)) == (point < limit)


@seeded
@given(systems, st.text(max_size=12) | st.from_regex(r"[0-9][0-9a-z.+-]{0,9}", fullmatch=True))
def test_any_text_is_either_refused_or_can_be_matched(system, text):
    if PACKAGES[system].can_order(text):
        assert flaw(system, "introduced:0").affects(text)


def test_a_fix_and_a_new_start_at_one_version_leave_no_gap():
    found = flaw("PyPI", "introduced:2.0", "fixed:2.0", "introduced:1.0", "fixed:3.0")
    assert [found.affects(v) for v in ("0.9", "1.5", "2.0", "2.5", "3")] == [0, 1, 1, 1, 0]


def test_maven_spellings_are_ordered_as_maven_orders_them():
    order = PACKAGES["Maven"].order
    rising = ["2.0-beta9", "2.0-beta10", "2.0-rc1", "2.0", "2.13.4", "2.13.4.2", "2.13.5"]
    assert all(order(lower) < order(higher) for lower, higher in pairwise(rising))
    assert order("5.2.20.RELEASE") == order("5.2.20")
    assert not flaw("Maven", "introduced:0", "fixed:5.2.20.RELEASE").affects("5.2.20")
    assert not PACKAGES["Maven"].can_order("banana")


def test_maven_previews_are_known_by_their_spelling():
    previews = [
        "3.0.0-beta3",
        "2.0-alpha1",
        "2.9.0.pr1",
        "2.0-m4",
        "2.4.0.rc1",
        "1-RC1",
        "1-SNAPSHOT",
    ]
    stable = ["5.3.20.RELEASE", "2.5.6.SEC01", "2.7.1-1", "2.13.4.2", "33.0-jre", "4.1.Final"]
    assert [v for v in previews + stable if PACKAGES["Maven"].is_preview(v)] == previews


def test_only_live_advisories_of_the_asked_package_count_and_aliases_join_them():
    records = [
        advisory("GHSA-1", "PyPI", "Jinja2", "introduced:0", "fixed:2", aliases=["CVE-2020-1111"]),
        advisory("OTHER-1", "PyPI", "jinja2", "introduced:0", "fixed:2", aliases=["PYSEC-1"]),
        advisory("PYSEC-1", "PyPI", "jinja2", "introduced:0", "fixed:3", aliases=["CVE-2020-1111"]),
        advisory("GHSA-2", "PyPI", "jinja2", "introduced:0", withdrawn="2024-01-01T00:00:00Z"),
        advisory("GHSA-3", "npm", "jinja2", "introduced:0"),
        advisory("GHSA-4", "PyPI", "jinja3", "introduced:0"),
    ]
    [found] = merge(Package.named("pypi", "Jinja2"), [Advisory(**each) for each in records])
    assert (found.ids, found.fixes) == (["CVE-2020-1111"], ["2", "3"])
    assert (found.affects("2.5"), found.affects("3")) == (True, False)


def test_listed_versions_count_and_commits_do_not():
    commits = {"type": "GIT", "events": [{"introduced": "0"}, {"fixed": "abc123"}]}
    entry = {
        "package": {"ecosystem": "PyPI", "name": "b"},
        "ranges": [commits],
        "versions": ["1.2"],
    }
    found = flaw("PyPI", affected=[entry])
    assert (found.affects("1.2.0"), found.affects("1.1"), found.fixes) == (True, False, [])


def test_a_range_that_cannot_be_ordered_is_not_taken_for_clean():
    with pytest.raises(SourceError, match="have no order"):
        flaw("PyPI", "introduced:0", "fixed:some day")
