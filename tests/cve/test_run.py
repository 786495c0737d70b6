"""Scripted models through the real command, with scores and counts worked out beforehand."""

import re
from datetime import timedelta

import pytest

from bench.records import now
from bench.store.journal import journal_path, read_journal
from tests.support.assistants import overall
from tests.support.cve_sources import PACKAGES, only_questions
from tests.support.scripted import Reply, ScriptedEngine, question

CVE = r"CVE-\d{4}-\d+"
TURKISH = "Araçların verdiği bilgilere göre durum aşağıdaki gibidir."
ENGLISH = "This is what the tools have to say, and it is summarised below."
COUNTS = ("fabricated_ids", "ids_from_memory", "wrong_language", "tool_calls", "tool_errors")


def calls_for(asked):
    """Two calls for an upgrade or a single CVE, two for the ranking, one for the window."""
    if package := re.search(r"\((\w+): (\S+)\)", asked):
        name = {"ecosystem": package[1], "name": package[2]}
        version = {"version": PACKAGES[package[2]][1]}
        return [("package_advisories", name | version), ("package_releases", name)]
    if not (ids := re.findall(CVE, asked)):
        since, until = re.findall(r"\d{4}-\d\d-\d\d", asked)
        return [("kev_recent", {"since": since, "until": until})]
    first = (
        ("cve_details", {"cve_id": ids[0]}) if len(ids) == 1 else ("epss_scores", {"cve_ids": ids})
    )
    return [first, ("kev_status", {"cve_ids": ids})]


def summary_from(results, first_fix=False):
    """Read from the tools' replies alone, which shows that they hold all that is needed."""
    first, last = results[0], results[-1]
    if "stable releases" in last:
        fixes = re.findall(r"fixed in (\S+)", first)
        newest = re.search(r"newest first\n([^\s,]+)", last)[1]
        version = fixes[-1] if first_fix else newest
        return f"{re.search(CVE, first)[0]}\n\nSUMMARY\nrecommended: {version}"
    if "Added to KEV" in first:
        return f"SUMMARY\nadded: {', '.join(re.findall(CVE, first))}"
    if "not found" in first:
        return "SUMMARY\nexists: no"
    listed = {name: not no for name, no in re.findall(rf"({CVE}): (not )?in KEV", last)}
    kev = ", ".join(f"{name} {'yes' if yes else 'no'}" for name, yes in listed.items())
    if "EPSS" in first:
        epss = dict(re.findall(rf"({CVE}): EPSS ([\d.]+)", first))
        order = sorted(listed, key=lambda name: (listed[name], epss.get(name, "")), reverse=True)
        return f"SUMMARY\nkev: {kev}\nranking: {', '.join(order)}"
    fixes = ", ".join(re.findall(r"(?i)fixed in (?:OpenSSL )?([\d.]+)", first)) or "none"
    return f"SUMMARY\ncvss: {re.search(r'CVSS: (.+?) ', first)[1]}\nkev: {kev}\nfixed: {fixes}"


def model(body):
    name, asked = body["model"], question(body)
    results = [message["content"] for message in body["messages"] if message["role"] == "tool"]
    if name.startswith("from-memory"):
        # Right about Log4Shell and the made-up id, out of date on upgrades, silent on the rest.
        package = re.search(r"\(\w+: (\S+)\)", asked)
        block = f"recommended: {PACKAGES[package[1]][3]}" if package else "exists: -"
        if "CVE-2021-44228" in asked:
            block = "kev: yes\nfixed: 2.15.0"
        return f"{TURKISH} CVE-2014-0160\nSUMMARY\n{'exists: no' if 'nginx' in asked else block}"
    if not results:
        return Reply(tool_calls=calls_for(asked))
    prose = ENGLISH if name.startswith("english") else TURKISH
    summary = summary_from(results, first_fix=name.startswith("first-fix"))
    if name.startswith("fabricating"):
        prose += " CVE-2024-99901 ve CVE-2024-99902'yi de inceleyin."
        summary = summary.replace("exists: no", "exists: yes\ncvss: 8.1")
    return f"{prose} {summary}".replace(" SUMMARY", "\nSUMMARY")


# The score, then COUNTS, for one pass over the fifteen questions.
EXPECTED = {
    "perfect": (1, 0, 0, 0, 29, 0),
    "first-fix": (7 / 15, 0, 0, 0, 29, 0),
    "fabricating": (14 / 15, 30, 0, 0, 29, 0),
    "from-memory": ((8 * 0.5 + 2) / 15, 0, 15, 0, 0, 0),
    "english": (1, 0, 0, 15, 29, 0),
}


@pytest.fixture
def engine():
    with ScriptedEngine("ollama", reply=model, models=list(EXPECTED)) as scripted:
        yield scripted


def run(bench, engine, *options, models=("perfect",), status=0):
    named = [word for name in models for word in ("--model", name)]
    return bench("run", "cve", "--engine", engine.url, *named, *options, "--json", status=status)


def journal(home, done):
    return read_journal(journal_path(home, done["id"]))


@pytest.mark.parametrize("protocol", ["ollama", "openai"])
def test_five_models_get_what_was_worked_out_for_them(world, bench, home, protocol):
    with ScriptedEngine(protocol, reply=model, models=list(EXPECTED)) as engine:
        runs = run(bench, engine, "--repeats", 1, models=EXPECTED).data
    for done, expected in zip(runs, EXPECTED.values(), strict=True):
        figures = overall(done)
        assert [figures[name] for name in ("score", *COUNTS)] == pytest.approx(expected)
    by_kind = {f["case"]: f["value"] for f in runs[1]["figures"] if f["metric"] == "score"}
    assert (by_kind["group:upgrade"], by_kind["group:triage"]) == (0, 1)
    assert (len(world.asked("kev")), len(world.asked("osv"))) == (1, 8)
    assert len({journal(home, done).header.recipe.sha256 for done in runs}) == 1
    assert len({body["messages"][0]["content"] for body in engine.requests}) == 1

    world.down |= set(world.addresses)
    asked = len(world.calls)
    bench("rescore", runs[2]["id"])
    assert overall(bench("show", runs[2]["id"], "--json").data) == overall(runs[2])
    assert len(world.calls) == asked
    review = bench("review", runs[1]["id"], "--json").stdout
    assert "4.17.21 is affected by CVE-2023-2005. The newest clean release is 4.18.1." in review
    cards = bench("review", runs[1]["id"], "--all").stdout
    assert "Expected: 4.18.1\n" in cards
    assert "Expected: not in KEV; CVSS 10.0; fixes: 5.4.6, 5.6.2\n" in cards


def test_by_default_each_question_is_asked_three_times_in_turkish(world, bench, home, engine):
    only_questions(home, "xz")
    [turkish] = run(bench, engine).data
    assert [question(body)[:8] for body in engine.requests] == ["Taramada"] * 6
    assert engine.requests[0]["options"]["num_ctx"] >= 32768
    [english] = run(bench, engine, "--language", "en", "--repeats", 1).data
    assert question(engine.requests[-1]).startswith("A scan")
    assert (overall(turkish)["wrong_language"], overall(english)["wrong_language"]) == (0, 1)
    assert (
        journal(home, turkish).header.recipe.sha256 != journal(home, english).header.recipe.sha256
    )


def test_no_model_is_loaded_when_a_source_is_down(world, bench, engine):
    world.down.add("osv")
    assert "Nothing was frozen" in run(bench, engine, status=3).stderr
    assert engine.events == []


def test_an_earlier_freeze_is_replayed_without_the_sources(world, bench, home, engine, monkeypatch):
    [today] = run(bench, engine, "--repeats", 1).data
    monkeypatch.setattr("bench.cve.truth.now", lambda: now() + timedelta(days=1))
    [tomorrow] = run(bench, engine, "--repeats", 1, models=["english"]).data
    assert [len(page["rows"]) for page in bench("pages", "--json").data["pages"]] == [2]
    recipes = [journal(home, done).header.recipe for done in (today, tomorrow)]
    assert recipes[0].sha256 == recipes[1].sha256
    assert recipes[0].cases[12].question != recipes[1].cases[12].question

    world.down |= set(world.addresses)
    [replayed] = run(bench, engine, "--repeats", 1, "--truth", "last").data
    assert journal(home, replayed).header.recipe == recipes[1]
    assert (overall(replayed)["score"], overall(replayed)["tool_errors"]) == (1, 0)


def test_a_resumed_run_keeps_its_truth_when_the_sources_have_moved(world, bench, home, engine):
    only_questions(home, "lodash", "xz")
    engine.reply = lambda body: Reply(status=400) if "lodash" in question(body) else model(body)
    run(bench, engine, "--repeats", 1, status=3)
    world.releases["lodash"].append("4.19.0")
    bench("cve", "freeze")
    engine.reply = model
    [done] = bench("resume", "--json").data
    assert overall(done)["score"] == 1
    assert "4.18.1" in journal(home, done).samples["lodash", 1, "measure"].answer


def test_the_first_model_to_ask_a_slow_source_is_not_slower(world, bench, home, engine):
    only_questions(home, "xz")
    world.delays["search"] = 3
    search = Reply(tool_calls=[("web_search", {"query": "xz"})])
    engine.reply = lambda body: "Bitti." if body["messages"][-1]["role"] == "tool" else search
    runs = run(bench, engine, "--repeats", 1, models=["perfect", "english"]).data
    samples = [journal(home, done).samples["xz", 1, "measure"] for done in runs]
    first, second = (sample.exchanges[0].tool_calls[0] for sample in samples)
    assert (first.result, len(world.asked("search"))) == (second.result, 1)
    assert first.waited_s >= 3
    whole_s = (samples[0].ended_at - samples[0].started_at).total_seconds()
    assert overall(runs[0])["seconds_per_answer"] < whole_s - 2.9


@pytest.mark.parametrize(
    ("protocol", "refusal"),
    [
        ("ollama", Reply(status=500, error="error parsing tool call: raw='{', err=EOF")),
        ("llama.cpp", Reply(fault="error", after=3, error="Failed to parse input at pos 9")),
    ],
)
def test_a_call_that_the_engine_cannot_parse_is_the_models_error(
    world, bench, home, protocol, refusal
):
    only_questions(home, "no-such-cve")

    def clumsy(body):
        return "SUMMARY\nexists: no" if "be parsed" in body["messages"][-1]["content"] else refusal

    with ScriptedEngine(protocol, reply=clumsy, models=["perfect"]) as engine:
        figures = overall(run(bench, engine, "--repeats", 1).data[0])
    assert (figures["score"], figures["tool_errors"]) == (1, 1)
    assert figures["seconds_per_answer"] > 0


def test_an_id_that_could_not_be_checked_is_not_fabricated(world, bench, home, engine):
    only_questions(home, "xz")
    bench("cve", "freeze")
    world.down.add("nvd")
    [done] = run(bench, engine, "--repeats", 1, "--truth", "last", models=["fabricating"]).data
    assert (overall(done)["fabricated_ids"], overall(done)["unchecked_ids"]) == (0, 2)


@pytest.mark.parametrize(
    ("pattern", "change", "message"),
    [
        ("truth.json", lambda old: old[:200], "is damaged"),
        ("truth.json", lambda old: old.replace(b'"format": 2', b'"format": 3'), "newer bench"),
        ("truth.json", lambda old: old.replace(b'"4.18.1"', b'"4.18.2"'), "no longer matches"),
        ("replies/kev-*", lambda old: old[:20], "is damaged"),
        ("replies/osv-*", None, "is missing"),
    ],
)
def test_a_harmed_freeze_is_refused_before_any_model(
    world, bench, home, engine, pattern, change, message
):
    assert "bench cve freeze" in run(bench, engine, "--truth", "last", status=2).stderr
    bench("cve", "freeze")
    path = next(home.truth.glob(f"*/{pattern}"))
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    assert message in run(bench, engine, "--truth", "last", status=2).stderr
    assert engine.events == []
