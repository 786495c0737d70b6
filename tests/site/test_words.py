import re

import pytest
from babel.messages.pofile import read_po

from bench.analysis.guard import FOLLOWS
from bench.catalog.deductions import sentence
from bench.catalog.metrics import POWER_METRICS
from bench.cve.answers import RankingAnswer, TriageAnswer, UpgradeAnswer
from bench.edition import Value
from bench.records import Case, Exchange, Sample, now
from bench.site import labels
from bench.site.addresses import slug
from bench.site.deductions import translated
from bench.site.language import LOCALES, language_of
from bench.site.numbers import Numbers
from bench.site.plots import label_lines
from bench.suites import checks, cve, questions, speed
from tests.support.editions import DECODE, LIMIT, MANY, SCORE
from tests.support.messages import messages


def test_every_message_is_translated_and_none_is_left_over():
    with (LOCALES / "tr.po").open("rb") as file:
        catalogue = {message.id: message.string for message in read_po(file) if message.id}
    assert set(catalogue) == set(messages())
    for english, turkish in catalogue.items():
        english, turkish = ("".join(text) for text in (english, turkish))
        assert turkish, english
        assert set(re.findall(r"%\(\w+\)s", turkish)) == set(re.findall(r"%\(\w+\)s", english))
        assert "%" not in re.sub(r"%\(\w+\)s|%%", "", turkish), turkish


def test_every_built_in_metric_has_a_label():
    metrics = [
        *speed.METRICS, *POWER_METRICS, *questions.ANSWER_METRICS, *questions.TOOL_METRICS,
        *checks.SCORED_METRICS, *checks.RETRIEVAL_METRICS,
    ]  # fmt: skip
    assert {metric.name for metric in metrics} <= labels.METRICS.keys()


def test_every_part_of_a_setup_that_may_differ_has_a_label():
    assert set().union(*FOLLOWS.values()) <= labels.SETUP.keys()


@pytest.mark.parametrize(
    ("metric", "value", "english", "turkish"),
    [
        (DECODE, Value(value=41.736, low=41.5, high=41.9), ("41.7", "41.5–41.9"), "41,7"),
        (DECODE, Value(value=41.736, low=35, high=48.4), ("42", "35–48"), "42"),
        (DECODE, Value(value=2001.3, low=1990.2, high=2012.4), ("2,001", "1,990–2,012"), "2.001"),
        (DECODE, Value(value=0.04217), ("0.0422", ""), "0,0422"),
        (SCORE, Value(value=0.4, low=0.17, high=0.69, n=10), ("40%", "17–69%"), "%40"),
        (SCORE, Value(value=0.9999, n=10_000), ("99.99%", ""), "%99,99"),
        (SCORE, Value(value=0.002, n=50), ("0.2%", ""), "%0,2"),
        (LIMIT, Value(value=0, low=0, high=0), ("0", ""), "0"),
        (LIMIT, Value(value=3), ("3", ""), "3"),
    ],
)
def test_numbers_have_the_precision_of_their_data(metric, value, english, turkish):
    assert Numbers("en").with_interval(value, metric) == english
    assert Numbers("tr").value(value, metric) == turkish


@pytest.mark.parametrize("name", [MANY[0], "x" * 200, "two words", "a\nb"])
def test_a_charts_label_is_wrapped_and_never_cut(name):
    lines = label_lines(name)
    assert "".join(lines) == name
    assert max(map(len, lines)) <= 48


def test_addresses_are_plain_short_and_distinct():
    assert slug("Işık İzmir:8B") == "isik-izmir-8b"
    odd = [slug(name) for name in ("千问", "通义", "a" * 300, "a" * 301, "../..", "index")]
    assert len(set(odd)) == len(odd)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", name) for name in odd)


A, B = "CVE-2021-44228", "CVE-2024-3094"
UPGRADE = UpgradeAnswer(
    package="x", installed="1.0", newest_clean="3.0", clean=["3.0", "2.0"],
    unfit={"1.5": f"is affected by {A}"},
)  # fmt: skip
TRIAGE = TriageAnswer(cve=A, kev=True, cvss=[10], fixes=["2.15.0"], also_fixed=[], later=[])
RANKING = RankingAnswer(tiers=[[A], [B]], kev={A: True, B: False})


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ({"answer": 7}, "It is 8."),
        ({"answer": 7}, "Who knows."),
        ({"must_contain": [["a1", "b1"]], "must_not_contain": ["c1"]}, "c1"),
        (UPGRADE, "no block"),
        (UPGRADE, "SUMMARY\nrecommended: 2.0"),
        (UPGRADE, "SUMMARY\nrecommended: 1.5"),
        (UPGRADE, "SUMMARY\nrecommended: 9.9"),
        (TRIAGE, "SUMMARY\nkev: no\ncvss: 5.0\nfixed: 1.2.3"),
        (RANKING, f"SUMMARY\nranking: {B}, {A}"),
    ],
)
def test_the_scorers_reasons_are_shown_in_turkish(expected, answer):
    exchanges = [Exchange(outcome="stop", text=answer)]
    sample = Sample(case="1", status="ok", exchanges=exchanges, started_at=now(), ended_at=now())
    if isinstance(expected, dict):
        score = checks.score(Case(id="1", expected=expected), sample)
    else:
        frozen = {"answer": expected.model_dump(mode="json"), "language": "tr"}
        score = cve.score(Case(id="1", question="?", expected=frozen), sample)
    assert score.deductions
    for reason in map(sentence, score.deductions):
        turkish = translated(reason, language_of("tr"))
        assert turkish != reason
        assert not re.search(r"\b(is|the|or|give|expected)\b", turkish.lower()), turkish
