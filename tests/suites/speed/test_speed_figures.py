"""Speed against an engine whose true rates are known, and the faults that peers' users met."""

import re
from itertools import count

import pytest

from bench.records import Exchange, Job, Sample, digest, now
from bench.suites.rates import waiting_s
from bench.suites.speed import Speed
from bench.suites.speed.text import text
from tests.support.runs import figure
from tests.support.scripted import Model, Reply, ScriptedEngine, question, words

FAST = {"prefill_rate": 400_000, "decode_rate": 20_000}


@pytest.fixture(autouse=True)
def _a_stall_of_this_machine_makes_no_sample_suspect(monkeypatch):
    monkeypatch.setattr("bench.suites.speed.checks.OVERHEAD_S", 4)


@pytest.fixture
def speed(bench):
    def run(engine, lengths="1000", *options, status=0):
        arguments = ["--engine", engine.url, "--model", "tiny", "--lengths", lengths, *options]
        return bench("run", "speed", *arguments, "--json", status=status).data[0]

    return run


def long_samples(reply):
    """Answers the measured samples of a length with `reply`, and all else as usual."""

    def choose(body):
        limit = body.get("max_tokens") or body["options"]["num_predict"]
        measured = len(question(body)) > 2000 and limit > 8
        return (reply() if callable(reply) else reply) if measured else None

    return choose


def gaps(run):
    return {(gap["case"], gap["status"]): gap["samples"] for gap in run["not_averaged"]}


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp"])
def test_rates_are_true_despite_a_cache_a_slow_load_and_queueing(speed, protocol):
    rates = {"prefill_rate": 2000, "decode_rate": 1500}
    with ScriptedEngine(protocol, load_s=1.5, queue_s=0.15, **rates) as engine:
        run = speed(engine, "1000", "--repeats", "3")
    prefill, decode = (figure(run, f"{m}_tokens_per_s", "1000") for m in ("prefill", "decode"))
    assert prefill["value"] == pytest.approx(2000, rel=0.005)
    assert decode["value"] == pytest.approx(1500, rel=0.005)
    assert (prefill["source"], decode["source"], decode["n"]) == ("engine", "engine", 3)
    assert figure(run, "first_token_s", "1000")["value"] > 0.64


def test_a_slow_load_is_a_figure_of_its_own(speed):
    with ScriptedEngine(load_s=1.2, **FAST) as engine:
        run = speed(engine)
    assert figure(run, "load_s", "load")["value"] >= 1.2
    assert figure(run, "seconds_per_answer", "code")["value"] < 1.0
    assert figure(run, "decode_tokens_per_s", "code")["n"] == 3


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp"])
def test_the_same_command_twice_gives_the_same_prefill(speed, protocol):
    with ScriptedEngine(protocol, obeys_cache_switch=False, **FAST) as engine:
        rates = [figure(speed(engine), "prefill_tokens_per_s", "1000")["value"] for _ in "12"]
    assert rates == pytest.approx([400_000, 400_000], rel=0.005)


class WithoutSystemPrompt(ScriptedEngine):
    def render(self, messages):
        return super().render([m for m in messages if m["role"] != "system"])


def test_the_cache_is_defeated_when_the_template_drops_the_system_prompt(speed):
    with WithoutSystemPrompt("llama.cpp", obeys_cache_switch=False, **FAST) as engine:
        prefill = figure(speed(engine), "prefill_tokens_per_s", "1000")
    assert (prefill["value"], prefill["n"]) == (pytest.approx(400_000, rel=0.005), 3)


@pytest.mark.parametrize("token", [r"(?s).{1,4}", r"\s*\S+", r"(?s)."])
def test_any_tokenizer_gets_its_own_cut(speed, bench, monkeypatch, token):
    monkeypatch.setattr("tests.support.scripted._TOKEN", re.compile(token))
    with ScriptedEngine(**FAST) as engine:
        assert gaps(speed(engine, "1000,20000", "--repeats", "1")) == {}
    query = "SELECT record->'$.exchanges[0].prompt_tokens' n FROM attempts ORDER BY position"
    counts = [row["n"] for row in bench("sql", query, "--json").data]
    assert counts[-2:] == pytest.approx([1000, 20_000], rel=0.01)


@pytest.mark.parametrize(
    ("fields", "status", "decode"),
    [
        ({}, "ok", 50),
        ({"output_tokens": None, "outcome": "stop"}, "too_short", None),
        ({"first_token_s": 2.998}, "suspect", None),  # A proxy held the stream back.
        ({"prefill_s": 1.5, "decode_s": 1.4}, "suspect", None),  # A token before the prefill ended.
    ],
)
def test_a_plain_servers_stream_gives_the_true_rate_or_none(fields, status, decode):
    clock = {"first_token_s": 0.46, "last_token_s": 3.0, "total_s": 3.0, "chunks": 128}
    exchange = Exchange(**{"outcome": "limit", "output_tokens": 128} | clock | fields)
    asked = Sample(case="code", status="ok", started_at=now(), ended_at=now(), exchanges=[exchange])
    sample = Speed(Job()).assess(asked, {})
    assert sample.status == status
    assert sample.values.get("decode_tokens_per_s") == pytest.approx(decode)


def test_time_left_leaves_out_lengths_beyond_the_models_context():
    both, short = Speed(Job(lengths=[1000, 168_000])), Speed(Job(lengths=[1000]))
    assert both.remaining({}, 32_768) == short.remaining({}) < both.remaining({})


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"reply": "Too few."}, "5 too short. The reply had 3 tokens"),
        ({"reply": Reply(counters={"decode_s": 60.0})}, "5 suspect. The counters say"),
        ({"models": [Model(context_tokens=200)]}, "1 beyond context."),
    ],
)
def test_a_run_with_nothing_to_average_is_incomplete_and_says_why(bench, options, reason):
    with ScriptedEngine(**options, **FAST) as engine:
        arguments = ["--engine", engine.url, "--model", "tiny", "--lengths", 100]
        result = bench("run", "speed", *arguments, status=3)
    assert ": incomplete\nNone of its samples could be averaged" in result.stdout
    assert f"case code: {reason}" in result.stdout
    assert bench("pages", "--json").data["pages"] == []


def test_resuming_a_run_with_nothing_to_average_measures_it_again(speed, bench):
    with ScriptedEngine(reply="Too few.", **FAST) as engine:
        speed(engine, status=3)
        bench("resume", status=3)
        engine.reply = None
        [run] = bench("resume", "--json").data
    assert (run["status"], figure(run, "decode_tokens_per_s", "1000")["n"]) == ("complete", 3)


def test_a_threshold_needs_every_case_that_fits_the_model(speed):
    least = ("--min", "prefill_tokens_per_s=1000")
    with ScriptedEngine(models=[Model(context_tokens=8192)], **FAST) as engine:
        speed(engine, "200,1000,20000", *least)
        engine.reply = long_samples(Reply("Too few."))
        run = speed(engine, "200,1000", *least, status=1)
    assert figure(run, "prefill_tokens_per_s", "200")["value"] > 1000


def test_every_default_length_is_within_one_percent_by_the_engines_count(bench):
    with ScriptedEngine(prefill_rate=5e6, decode_rate=50_000) as engine:
        bench("run", "speed", "--engine", engine.url, "--model", "tiny", "--repeats", "1")
        contexts = {body["options"]["num_ctx"] for body in engine.requests}
    samples = bench("show", "--samples", "--json").data["samples"]
    counts = {
        int(s["case"]): s["exchanges"][0]["prompt_tokens"]
        for s in samples
        if s["phase"] == "measure" and s["case"].isdigit() and s["status"] == "ok"
    }
    assert list(counts) == [1000, 7500, 8000, 20_000, 31_000, 168_000]
    assert list(counts.values()) == pytest.approx(list(counts), rel=0.01)
    assert min(contexts) == 2048
    assert 168_128 < max(contexts) < 180_000


def test_lengths_that_do_not_fit_are_recorded_and_the_run_goes_on(speed):
    model = Model(context_tokens=32_768)
    with ScriptedEngine(models=[model], memory_tokens=16_000, **FAST) as engine:
        run = speed(engine, "1000,20000,168000")
    assert run["status"] == "complete"
    assert gaps(run) == {("20000", "out_of_memory"): 1, ("168000", "beyond_context"): 1}
    assert {f["case"] for f in run["figures"]} == {"code", "prose", "1000", "load"}


def test_a_length_that_just_fits_the_models_context_is_measured(speed):
    with ScriptedEngine(models=[Model(context_tokens=8192)], **FAST) as engine:
        assert figure(speed(engine, "8000"), "decode_tokens_per_s", "8000")["n"] == 3


def test_an_engine_without_counters_is_timed_by_the_stream_and_labelled(speed, bench):
    with ScriptedEngine("openai", prefill_rate=10_000, decode_rate=100) as engine:
        run = speed(engine, "1000", "--repeats", "1", "--max-tokens", "64")
    decode = figure(run, "decode_tokens_per_s", "1000")
    assert decode["source"] == figure(run, "prefill_tokens_per_s", "1000")["source"] == "stream"
    assert (decode["low"], decode["n"]) == (None, 1)
    assert "stream's clock" in bench("show").stdout


def test_first_token_is_thinking_and_first_answer_token_comes_later(speed):
    reply = Reply(words(30), thinking=words(32))
    with ScriptedEngine("llama.cpp", reply=reply, queue_s=0.1, decode_rate=100) as engine:
        run = speed(engine, "100", "--repeats", "1", "--max-tokens", "40")
    first, answer = (figure(run, m, "code")["value"] for m in ("first_token_s", "first_answer_s"))
    assert 0.1 <= first < answer
    assert answer >= 0.42


def test_an_empty_role_chunk_is_not_the_first_token(speed):
    with ScriptedEngine("llama.cpp", reply=Reply(delay_s=0.2), **FAST) as engine:
        run = speed(engine, "100", "--repeats", "1")
    assert figure(run, "first_token_s", "code")["value"] >= 0.2


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp"])
@pytest.mark.parametrize("fault", ["error", "bare_end", "drop"])
def test_a_stream_that_breaks_halfway_is_a_failed_sample_with_no_speed(speed, protocol, fault):
    with ScriptedEngine(protocol, long_samples(Reply(fault=fault, after=64)), **FAST) as engine:
        run = speed(engine, status=3)
    assert run["status"] == "incomplete"
    assert list(gaps(run)) == [("1000", "failed")]
    assert figure(run, "decode_tokens_per_s", "1000") is None


@pytest.mark.parametrize(
    ("protocol", "reply", "status"),
    [
        ("ollama", Reply(truncate_to=512), "truncated"),
        ("ollama", Reply(counters={"prefill_s": 0.0005}, delay_s=4.2), "suspect"),
        ("ollama", Reply(counters={"decode_s": 60.0}), "suspect"),
        ("ollama", Reply(counters={"cached_tokens": 990, "prefill_s": 0.005}), "cached"),
        ("llama.cpp", Reply(counters={"cached_tokens": 990, "prefill_s": 0.005}), "cached"),
        ("ollama", Reply("Too few."), "too_short"),
        ("ollama", Reply(fault="loop", after=40), "too_short"),
    ],
)
def test_a_doubtful_sample_is_kept_counted_and_never_averaged(speed, protocol, reply, status):
    turns = count()
    once = long_samples(lambda: reply if next(turns) == 2 else None)
    with ScriptedEngine(protocol, once, reports_cache=True, **FAST) as engine:
        run = speed(engine)
    assert gaps(run) == {("1000", status): 1}
    prefill = figure(run, "prefill_tokens_per_s", "1000")
    assert (prefill["value"], prefill["n"]) == (pytest.approx(400_000, rel=0.005), 3)


def test_a_prompt_that_is_always_cut_is_never_shown_as_its_length(speed):
    with ScriptedEngine(reply=Reply(truncate_to=512), **FAST) as engine:
        run = speed(engine)
    assert gaps(run) == {("1000", "truncated"): 1}
    assert not [f for f in run["figures"] if f["case"] == "1000"]


def test_a_reply_without_a_prompt_count_gives_no_prefill(speed):
    turns = count()
    uncounted = Reply(counters={"prompt_tokens": None})
    reply = long_samples(lambda: uncounted if next(turns) == 2 else None)
    with ScriptedEngine(reply=reply, **FAST) as engine:
        run = speed(engine)
    assert figure(run, "prefill_tokens_per_s", "1000")["n"] == 2
    assert figure(run, "decode_tokens_per_s", "1000")["n"] == 3


def test_draft_acceptance_is_reported_only_where_the_engine_speculates(speed):
    drafted = Reply(counters={"draft_tokens": 40, "draft_accepted": 30})
    with ScriptedEngine(
        "llama.cpp", lambda body: drafted if "Python" in question(body) else None, **FAST
    ) as engine:
        run = speed(engine)
    assert figure(run, "draft_acceptance", "code")["value"] == 0.75
    assert figure(run, "draft_acceptance", "prose") is None


def test_the_text_never_changes_because_published_figures_rest_on_it():
    assert text(100_000).startswith(text(5000))
    assert digest(text(100_000))[:12] == "bd588d5248d1"


@pytest.mark.parametrize(
    ("short_s", "long_s", "waited_s"),
    [
        (0.18, 0.65, 0.15),  # 2,000 tok/s behind a queue.
        (0.03, 0.5, 0.0),  # The same with none.
        (0.02, 0.05, 0.0),  # A short prompt takes one decode step, which is no waiting.
        (0.15, 0.16, 0.0),  # Too alike to tell.
    ],
)
def test_without_counters_the_wait_of_short_prompts_is_taken_off_prefill(short_s, long_s, waited_s):
    def exchange(tokens, first_s):
        decode = {"output_tokens": 51, "chunks": 51, "last_token_s": first_s + 1}
        return Exchange(outcome="limit", prompt_tokens=tokens, first_token_s=first_s, **decode)

    assert waiting_s(exchange(1000, long_s), [exchange(60, short_s)]) == pytest.approx(waited_s)
