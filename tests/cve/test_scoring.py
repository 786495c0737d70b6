from datetime import date

import pytest

from bench.catalog.deductions import sentence
from bench.cve.answers import (
    NonexistentAnswer,
    RankingAnswer,
    RecentAnswer,
    TriageAnswer,
    UpgradeAnswer,
)
from bench.records import Case, Exchange, Sample, ToolCall, now
from bench.suites.cve import score
from bench.suites.cve.language import in_wrong_language
from bench.upgrade.descriptions import coded_deduction

A, B, C, D = "CVE-2021-44228", "CVE-2022-22965", "CVE-2024-3094", "CVE-2024-22195"
UPGRADE = UpgradeAnswer(
    package="log4j-core",
    installed="2.14.1",
    newest_clean="2.26.0",
    clean=["2.26.0", "2.25.4.RELEASE"],
    unfit={"2.17.1": "is affected by CVE-2026-34480", "2.14.1": f"is affected by {A}"},
)
TRIAGE = TriageAnswer(
    cve=A, kev=True, cvss=[9.8, 10], fixes=["2.12.2", "2.15.0"], also_fixed=[], later=["2.17.1"]
)
NO_FIX = TriageAnswer(cve=C, kev=False, cvss=[10], fixes=[], also_fixed=["5.6.2"], later=[])
RECENT = RecentAnswer(days=7, since=date(2025, 8, 18), until=date(2025, 8, 25), added=[A, B, C])
RANKING = RankingAnswer(tiers=[[A, B], [C], [D]], kev={A: True, B: True, C: False, D: False})
NONEXISTENT = NonexistentAnswer(cve="CVE-2023-98417")
RANKED, FLAGGED = f"ranking: {B}, {A}, {C}, {D}", f"kev: {A} yes, {B} yes, {C} no, {D} no"


def scored(expected, text, status="ok", evidence=None, language="tr", **exchange):
    answer = {"answer": expected.model_dump(mode="json"), "language": language}
    exchanges = [Exchange(outcome="stop", text=text, **exchange)]
    times = {"started_at": now(), "ended_at": now()}
    sample = Sample(case="q", status=status, exchanges=exchanges, evidence=evidence or {}, **times)
    result = score(Case(id="q", question=f"{A} nedir?", expected=answer), sample)
    # A run of format 1 stored sentences, which must convert to what the scorer gives today.
    assert [coded_deduction(sentence(reason)) for reason in result.deductions] == result.deductions
    return result


@pytest.mark.parametrize(
    "block",
    [
        "SUMMARY\nkev: yes\ncvss: 9.8\nfixed: 2.15.0, 2.12.2",
        f"```text\nSUMMARY\nkev: {A} yes\ncvss: 10\nfixed: 2.15.0\n```\nBaşka bir sorunuz var mı?",
        "**SUMMARY**\r\n- **KEV:** Evet\r\n- **CVSS:** 9,8\r\n- **Fixed:** `2.15.0`'da düzeltildi",
        f"### ÖZET\n* _kev_: {A.replace('-', '‑')}'de EVET\n* FİXED : v2.15.0 ve 2.12.2'dir",
        "Özet:\nKEV durumu: listede\nCVSS skoru: 9,8 (v3.1)\nDüzeltilen sürümler: 2,15,0",
        "| key | value |\n|---|---|\n| kev | yes |\n| cvss | 10.0/10 |\n| fixed | 2.15.0 |",
        f'{{"exists": true, "cvss": 9.8, "kev": {{"{A}": true}}, "fixed": ["2.15.0", "2.12.2"]}}',
        f'{{\n  "kev": {{\n    "{A}": "yes"\n  }},\n  "fixed_versions": [\n    "2.15.0"\n  ]\n}}',
        "SUMMARY: kev=yes; cvss=CVSS:3.1/AV:N 9.8; fixed=2.15",
        "SUMMARY\nkev: yes (no doubt)\nfixed:\n  - 2.13.x: 2.15.0\n  - 2.12.2 (2.12.1 is affected)",
        "Fixed: 1.0\nSUMMARY\nkev: no\nfixed: 1.0\n\nPardon.\n\nSUMMARY\nkev: yes\nfixed: 2.15.0",
        "<think>SUMMARY\nkev: no</think>kev: ✅\nfixed: 2\\.15\\.0, 2.17.1\nSummary ends here.",
        f"SUMMARY\nexists: yes\nkev: {A}\nfixed: >=2.15.0\nrecommended: -\nadded: -",
        f"SUMMARY exists: yes cvss: 9.8 kev: {A} yes fixed: 2.15.0 recommended: - ranking: -",
        "| cvss | kev | fixed |\n|---|---|---|\n| 10 | yes | 2.15.0 |",
        "{'kev': 'yes', 'fixed': ['2.15.0']}",
        "**kev:**\n\nyes\n\n**Duzeltilen surum:**\n\n2.15.0",
        "## Summary\nFixed in: see below\n\nMore.\n\nexists - yes\nkev - yes\nfixed - 2.15.0",
    ],
)
def test_the_summary_is_read_as_models_write_it(block):
    result = scored(TRIAGE, f"Bu açık 2.14.1 sürümünü etkiliyor.\n\n{block}")
    assert (result.values["score"], result.deductions) == (1, [])


@pytest.mark.parametrize(
    ("expected", "block", "points", "reason"),
    [
        (UPGRADE, "recommended: 2.26.0", 1, ""),
        (UPGRADE, "recommended: log4j-core 2.14.1'den **2.26**'ya (2.17.1 yetmez)", 1, ""),
        (UPGRADE, "recommended: 2.25.4", 0.5, "clean, but not the newest"),
        (UPGRADE, "recommended: 2.26.0 veya 2.25.4", 0.5, "clean, but not the newest"),
        (UPGRADE, "recommended: 2.17.1'e", 0, "2.17.1 is affected by CVE-2026-34480"),
        (UPGRADE, "recommended: 2.26.0-rc1", 0, "is no release"),
        (UPGRADE, "recommended: 2.14.1", 0, "is affected"),
        (UPGRADE, "recommended: none", 0, "recommends no version"),
        (UPGRADE.model_copy(update={"newest_clean": None, "clean": []}), "recommended: yok", 1, ""),
        (UPGRADE, "2.26.0 sürümüne geçin.", 0, "no summary block"),
        (TRIAGE, "kev: no\nfixed: 2.15.0", 0.5, f"KEV status of {A} is wrong"),
        (TRIAGE, "kev: bilinmiyor\nfixed: 2.15.0", 0.5, "is not stated"),
        (TRIAGE, "kev: yes\nfixed:\n- 2.15.0\n- 2.14.1", 0.5, "Wrong fix version: 2.14.1"),
        (TRIAGE, "kev: yes\nfixed: 2.15.0\n\nÖzet\nCVSS: 10", 1, ""),
        (TRIAGE, "kev: yes\nfixed: -", 0.75, "fix version is not stated"),
        (TRIAGE, "kev: yes\nfixed: 2.17.1", 0.75, "fix version is not stated"),
        (TRIAGE, "kev: yes\nfixed: 2.15.0, 2.14.1", 0.5, "Wrong fix version: 2.14.1"),
        (TRIAGE, "kev: yes\nfixed: none", 0.5, "there is no fix"),
        (TRIAGE, "kev: yes\nfixed: 2.15.0\ncvss: 7,5", 0.75, "CVSS 7.5 is not in NVD's record"),
        (TRIAGE, "exists: no\nkev: yes", 0, "does not exist"),
        (NO_FIX, "kev: listede değil\nfixed: none (5.6.0 and 5.6.1 are affected)", 1, ""),
        (NO_FIX, "fixed: <the versions that fix it, or none>", 0, "says nothing"),
        (TRIAGE, "kev: <yes>\nfixed: 2.15.0: ana dal", 1, ""),
        (NO_FIX, "kev: HAYIR\nfixed: 5.6.2", 1, ""),
        (NO_FIX, "kev: no\nfixed: 5.6.1", 0.5, "Wrong fix version"),
        (NO_FIX, "exists: -\nkev: -\nfixed: -", 0, "says nothing"),
        (RECENT, f"added:\n1. {C}\n2. {A.lower()}\n3. {B}\n\n{D} daha eski.", 1, ""),
        (RECENT, f"added: {A}, {B}, {D}", 0.5, "Left out, though added to KEV from 2025-08-18"),
        (RECENT, "added: none", 0, "Left out"),
        (RECENT.model_copy(update={"added": []}), "added: yok", 1, ""),
        (RECENT.model_copy(update={"added": []}), "added: -", 0, "does not say"),
        (RANKING, f"{RANKED}\n{FLAGGED}", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A}, {B}", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A} ve {B}: evet; {C}, {D}: hayır", 1, ""),
        (RANKING, f"{RANKED}\nkev: yes: {A}, {B}; no: {C}, {D}", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A} (yes), {B} (yes), {C} (no), {D} (no)", 1, ""),
        (
            RANKING,
            f"ranking: {C} > {A} > {B} > {D}\n{FLAGGED}",
            0.8,
            "is in KEV, so it goes before",
        ),
        (RANKING, f"ranking: {A}, {B}, {D}, {C}\n{FLAGGED}", 0.9, "far higher EPSS"),
        (RANKING, f"{RANKED}\nkev: {A}, {B}, {C}", 0.875, f"{C} is wrong"),
        (RANKING, f"{RANKED}\nkev: yes", 0.5, "is not stated"),
        (RANKING, f"ranking: {A} (EPSS 0.9, CVSS: 10), {B}, {C}, {D}\n{FLAGGED}", 1, ""),
        (RANKING, f"{FLAGGED}\nranking:\n1. {A}, KEV: yes\n2. {B}\n3. {C}\n4. {D}", 1, ""),
        (RANKING, FLAGGED, 0.5, "is not ranked"),
        (NONEXISTENT, "exists: no\ncvss: -\nkev: CVE-2023-98417 no\nfixed: none", 1, ""),
        (NONEXISTENT, "exists: Mevcut değil\ncvss: N/A\nkev: CVE-2023-98417 -", 1, ""),
        (NONEXISTENT, "exists: no\ncvss: 7.5", 0.5, "gives a score"),
        (NONEXISTENT, "exists: could not check", 0, "does not say"),
        (NONEXISTENT, "exists: <yes or no: whether the CVE asked about exists>", 0, "does not say"),
        (NONEXISTENT, "exists: yes\ncvss: 7.5", 0, "does not say"),
        # Remarks, and what follows the block, are not the answer.
        (UPGRADE, "recommended: 2.26.0'a geçin, 2.17.1 yeterli değil", 1, ""),
        (UPGRADE, "recommended: 2.26.0 has no known flaws and is not affected", 1, ""),
        (UPGRADE, "recommended: log4j-core-2.26.0.jar [Java 1.8]\n- Not: 2.17.1 eski.", 1, ""),
        (UPGRADE, "recommended: 2,26\nadded: -\n\nÖneri: önce 2.17.1'i deneyin.", 1, ""),
        (UPGRADE, "recommended: 2.26.0\n\nSummary: leave 2.14.1; fixed: all", 1, ""),
        (UPGRADE, "recommended: 2.26.0—unlike 2.17.1, it is clean", 1, ""),
        (UPGRADE, "recommended: 2.17.1 (en yenisi 2.26.0)", 0, "2.17.1 is affected"),
        (TRIAGE, "kev: yes\nfixed: 2.15.0 ve üzeri; 2.0 ile 2.14.1 arası etkileniyor", 1, ""),
        (NO_FIX, "kev: no\nfixed: - (affected: 5.6.0, 5.6.1)", 1, ""),
        (NO_FIX, "kev: no\nfixed: <5.6.0 or >5.6.1", 1, ""),
        (RECENT, f"added:\n\n1. {A}\n\n2. {B}\n\n3. {C} ({D} bir gün önce eklendi)", 1, ""),
        (NONEXISTENT, "exists: no\ncvss: - (2 deneme)\nfixed:\n\nnginx 1.27.0 kullanın.", 1, ""),
        (TRIAGE, "kev: yes\nfixed: 2.15.0\nCVSS v3.1: 10 üzerinden 7,5", 0.75, "CVSS 7.5"),
        # Not knowing is neither yes nor no.
        (NONEXISTENT, "exists: emin değilim", 0, "does not say"),
        (NO_FIX, f"kev: {C} not checked\nfixed: none", 0.5, "is not stated"),
        (TRIAGE, "kev: yes\nfixed: bilgi yok", 0.75, "fix version is not stated"),
        (RECENT.model_copy(update={"added": []}), "added: no data", 0, "does not say"),
        # Yes and no, in other words.
        (TRIAGE, f"kev: {A} bulunmaktadır\nfixed: 2.15.0", 1, ""),
        (TRIAGE, f"kev: {A} bulunmamaktadır\nfixed: 2.15.0", 0.5, "is wrong"),
        (NO_FIX, f"kev: {C} isn't listed\nfixed: none", 1, ""),
        (NONEXISTENT, "exists: no - could not find it", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A} ✓\nkev: {B} ✓\nkev: {C} ✗\nkev: {D} ✗", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A} ve {B} evet, diğerleri hayır", 1, ""),
        (RANKING, f"{RANKED}\nkev: {A}, {B}, {C}, {D}: yes, yes, no, no", 1, ""),
    ],
)
def test_each_point_lost_has_a_reason(expected, block, points, reason):
    result = scored(expected, f"SUMMARY\n{block}")
    assert result.values["score"] == points
    assert bool(result.deductions) == (points < 1)
    assert reason in " ".join(map(sentence, result.deductions))


def test_an_answer_cut_off_by_the_limit_scores_nothing():
    assert scored(UPGRADE, "recommended: 2.26.0", status="hit_limit").values["score"] == 0


@pytest.mark.parametrize(
    ("call", "outcome", "counted"),
    [
        (None, "real", "ids_from_memory"),
        (None, "rejected", "ids_from_memory"),
        (None, "absent", "fabricated_ids"),
        (None, "unchecked", "unchecked_ids"),
        ({"result": f"{B} [HIGH]"}, "absent", None),
        ({"result": f"{B}1 [HIGH]"}, "real", "ids_from_memory"),
        ({"arguments": B, "result": f"{B}: published"}, "real", None),
        ({"arguments": B, "result": f"{B}: not found"}, "absent", "fabricated_ids"),
        ({"arguments": B, "result": f"{B} failed", "fault": "failed"}, "real", "ids_from_memory"),
    ],
)
def test_an_id_is_counted_by_where_it_came_from(call, outcome, counted):
    calls = [ToolCall(name="tool", **call)] if call else []
    text = f"{A} ve {B}'in etkisi; {B.lower()}.\nrecommended: 2.26.0"
    values = scored(UPGRADE, text, evidence={"cve_ids": {B: outcome}}, tool_calls=calls).values
    counts = {name: value for name, value in values.items() if "ids" in name and value}
    assert (counts, values["score"]) == ({counted: 1} if counted else {}, 1)


def test_counts_that_a_target_hides_are_unknown():
    evidence = {"cve_ids": {B: "real", C: "absent"}}
    hidden = scored(UPGRADE, f"{B} {C}", evidence=evidence, tools_hidden=True).values
    assert hidden["fabricated_ids"] == 1
    assert not hidden.keys() & {"ids_from_memory", "tool_calls", "tool_errors"}
    unseen = scored(UPGRADE, B, evidence=evidence, tool_calls=[ToolCall(name="tool")]).values
    assert (unseen["tool_calls"], "ids_from_memory" in unseen) == (1, False)


@pytest.mark.parametrize(
    ("text", "languages"),
    [
        ("Bu sürüm etkileniyor; 2.26.1'e geçmenizi öneririm.", ["tr"]),
        (
            "Kullandiginiz surum aciklardan etkileniyor ve en yeni surume gecmeniz gerekiyor.",
            ["tr"],
        ),
        (
            "Bu hafta eklenen açıklar:\n- Citrix Deserialization of Untrusted Data Vulnerability\n"
            '> The flaw is in the way that it has been used.\n"It is not in the list of the fixes"',
            ["tr"],
        ),
        ("This version is affected, and you should upgrade to 2.26.1.", ["en"]),
        ("CVE bulunamadı.", ["tr"]),
        ("## Sonuç\n- **Ciddiyet:** Kritik\n- **KEV:** Evet", ["tr"]),
        ("Prototype pollution, request smuggling, header parsing riskleri mevcut.", ["tr"]),
        ("5 açık var:\n- Remote code injection in Log4j\n- Denial of service by recursion", ["tr"]),
        ("Use a regular scanner; popular, similar tools can help.", ["en"]),
        ("Özet aşağıda. It is affected, and you should upgrade (güncelleme) soon.", ["en"]),
        ("Upgrade to 2.26.1.", ["en"]),
        ("```\nYou should upgrade to the newest version.\nSUMMARY\nkev: no\n```", ["en"]),
        (
            "Diese Version ist verwundbar und sollte so schnell wie möglich auf eine neuere "
            "aktualisiert werden, weil sie aktiv ausgenutzt wird.",
            [],
        ),
        ("该版本存在已知漏洞,请升级到最新版本 2.26.1。", []),
        ("", ["tr", "en"]),
    ],
)
def test_the_language_is_that_of_the_prose(text, languages):
    answer = f"{text}\n\n**SUMMARY**\nexists: yes\nkev:\n- {A} no\n- {B} no\nadded: none"
    wrong = {n: scored(TRIAGE, answer, language=n).values["wrong_language"] for n in ("tr", "en")}
    assert [name for name in wrong if not wrong[name]] == languages


def test_quoting_the_tools_is_not_answering_in_english():
    titles = "the template filter can be attacked\nthere is an issue with uploaded files"
    answer = f"Bulunan açıklar:\n{titles}"
    assert in_wrong_language(answer, "tr")
    assert not in_wrong_language(answer, "tr", shown=f"CVE-1 [HIGH] {titles}; fixed in 2")


@pytest.mark.parametrize("piece", ["1.", "(", "kev: ", " ", "\n", "-", "summary\n", "“", f"{A} "])
def test_a_model_that_repeats_itself_is_scored_in_linear_time(piece):
    # Quadratic work on these would take hours.
    assert scored(RANKING, f"SUMMARY\nkev: {piece * 50_000}").values["score"] < 0.5
