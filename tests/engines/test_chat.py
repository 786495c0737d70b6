"""Asking, on every protocol."""

import json
import time

import pytest

from bench.errors import BenchError
from bench.records import Message, Sampling, ToolCall, ToolSpec
from bench.suites.rates import decode_rate, prefill_rate
from tests.engines.helpers import opened, request
from tests.support.scripted import Model, Reply, ScriptedEngine, words
from tests.support.scripted_dialects import PROTOCOLS

pytestmark = pytest.mark.usefixtures("home")

both = pytest.mark.parametrize("protocol", ["ollama", "llama.cpp"])
every = pytest.mark.parametrize("protocol", PROTOCOLS)


def ask(protocol, reply, asked=None, **options):
    silence = {"silence_s": options.pop("silence_s", None)}
    with (
        ScriptedEngine(protocol, reply, **options) as server,
        opened(server.url, **silence) as engine,
    ):
        engine.load(4096)
        return engine.chat(asked or request())


@every
def test_thinking_is_kept_apart_and_counted_where_the_engine_can(protocol):
    exchange = ask(protocol, Reply("Süre 30 gün.", thinking="Belki 14 gün?"))
    assert (exchange.outcome, exchange.output_tokens) == ("stop", 8)
    assert (exchange.thinking, exchange.text) == ("Belki 14 gün?", "Süre 30 gün.")
    cannot_count = protocol in ("ollama", "openai", "lm-studio")
    assert exchange.thinking_tokens == (None if cannot_count else 4)


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp", "vllm", "llama-swap"])
def test_rates_are_exact_despite_a_cache_a_slow_load_and_a_queue(protocol):
    speeds = {"prefill_rate": 20_000, "decode_rate": 1000, "load_s": 0.1, "queue_s": 0.15}
    with ScriptedEngine(protocol, **speeds) as server, opened(server.url) as engine:
        engine.load(4096)
        for _ in range(2):
            exchange = engine.chat(request(words(1000), timed=True, max_tokens=64))
            assert prefill_rate(exchange).per_second == pytest.approx(20_000)
            assert decode_rate(exchange).per_second == pytest.approx(1000)
            assert exchange.first_token_s >= 0.2


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp", "tabbyapi"])
def test_cache_hits_are_reported_where_the_engine_tells(protocol):
    options = {"reports_cache": True, "prefill_rate": 10_000}
    with ScriptedEngine(protocol, "Hi", **options) as server, opened(server.url) as engine:
        first, second = (engine.chat(request(words(count))) for count in (500, 1000))
    assert first.cached_tokens == 0
    assert second.cached_tokens == 507  # The words, and the template before them.


@both
@pytest.mark.parametrize(
    "reply",
    [Reply("Yes", thinking=words(20)), f"<think>{words(17)}</think>Yes"],
    ids=["own", "tags"],
)
def test_the_first_token_is_not_the_role_chunk_nor_the_first_of_the_answer(protocol, reply):
    exchange = ask(protocol, reply, queue_s=0.2, decode_rate=50)
    assert 0.2 <= exchange.first_token_s < exchange.first_answer_s
    assert 0.6 <= exchange.first_answer_s <= exchange.last_token_s <= exchange.total_s


@both
@pytest.mark.parametrize(
    ("reply", "outcome", "fault"),
    [
        (Reply(fault="error", after=64), "failed", None),
        (Reply(fault="bare_end", after=64), "failed", None),
        (Reply(fault="drop", after=64), "failed", "passing"),
        (Reply(status=503), "failed", "passing"),
        (Reply(status=400), "failed", None),
        (Reply(status=500, error="cudaMalloc failed: out of memory"), "out_of_memory", None),
    ],
)
def test_a_fault_is_an_outcome_with_no_speed(protocol, reply, outcome, fault):
    exchange = ask(protocol, reply)
    assert (exchange.outcome, exchange.fault) == (outcome, fault)
    assert exchange.error
    assert decode_rate(exchange) is None


@pytest.mark.parametrize(("header", "wait"), [("7", 7), ("Fri, 1 Jan 2027", None), ("nan", None)])
def test_a_rate_limit_says_how_long_to_wait(header, wait):
    exchange = ask("openai", Reply(status=429, headers={"Retry-After": header}))
    assert (exchange.fault, exchange.retry_after_s) == ("passing", wait)


@every
def test_a_prompt_beyond_the_context_is_never_cut_silently(protocol):
    exchange = ask(protocol, "Hi", request(words(5000)), context_tokens=4096)
    assert exchange.outcome == "beyond_context"


def test_ollamas_repetition_abort_is_the_models_own_outcome():
    exchange = ask("ollama", Reply(fault="loop", after=5))
    assert (exchange.outcome, exchange.fault, exchange.chunks) == ("loop", None, 36)


@both
@pytest.mark.parametrize("timed", [False, True])
def test_a_stopped_engine_is_down_and_can_come_back(protocol, timed):
    with ScriptedEngine(protocol, "Hi") as server, opened(server.url) as engine:
        engine.load(4096)
        server.stop()
        engine.chat(request())  # May find its connection broken rather than refused.
        assert engine.chat(request(timed=timed)).fault == "down"
        with server:
            assert engine.chat(request()).text == "Hi"


def test_a_slow_start_and_a_long_answer_do_not_time_out():
    slow = ask("ollama", Reply(words(35), delay_s=3.4), decode_rate=10, silence_s=3)
    assert (slow.outcome, slow.output_tokens) == ("stop", 35)


@both
def test_silence_times_out(protocol):
    started = time.monotonic()
    # The allowance for so long a prompt is minutes, but it ends with the first token.
    stalled = ask(
        protocol, Reply(fault="silence", after=3), request("abcdefgh " * 1500), silence_s=2
    )
    assert time.monotonic() - started < 20
    assert (stalled.outcome, stalled.fault, stalled.chunks) == ("failed", None, 3)
    assert "silence_s" in stalled.error
    assert "silent" in ask(protocol, Reply(fault="silence"), silence_s=0.5).error


@every
def test_an_answer_from_another_model_is_refused(protocol):
    with pytest.raises(BenchError, match="answered with the model 'other', not 'tiny'"):
        ask(protocol, Reply("Hi", model="other"))


@both
def test_tool_calls_come_whole_and_go_back_in_the_engines_form(protocol):
    calls = [("weather", {"city": "İzmir"}), ("time", {})]
    asked = request(tools=[ToolSpec(name="weather", parameters={"type": "object"})])
    with ScriptedEngine(protocol, Reply(tool_calls=calls)) as server, opened(server.url) as engine:
        made = engine.chat(asked).tool_calls
        history = [
            Message(role="assistant", tool_calls=[made[0], ToolCall(name="x", arguments="{oops")]),
            Message(role="tool", content="21", tool_calls=made[:1]),
        ]
        engine.chat(asked.model_copy(update={"messages": asked.messages + history}))
    assert [(call.name, json.loads(call.arguments)) for call in made] == calls
    body = server.requests[1]
    sent = [call["function"]["arguments"] for call in body["messages"][2]["tool_calls"]]
    assert (sent if protocol == "ollama" else list(map(json.loads, sent))) == [calls[0][1], {}]
    assert body["messages"][3]["tool_call_id"] == made[0].id == "call_0"
    assert body["tools"][0]["function"]["name"] == "weather"


def test_a_call_that_ollama_cannot_parse_is_the_models_fault():
    error = "error parsing tool call: raw='{\"city\": ', err=unexpected end of JSON input"
    exchange = ask("ollama", Reply(status=500, error=error))
    assert (exchange.outcome, exchange.tool_calls[0].arguments) == ("stop", '{"city": ')


@pytest.mark.parametrize(
    ("protocol", "sent", "not_applied"),
    [
        ("llama.cpp", {"repeat_penalty": 1.1, "cache_prompt": False, "ignore_eos": True}, []),
        ("vllm", {"repetition_penalty": 1.1, "top_k": -1, "ignore_eos": True}, []),
        ("sglang", {"repetition_penalty": 1.1, "top_k": -1, "ignore_eos": True}, []),
        ("tabbyapi", {"repetition_penalty": 1.1, "top_k": 0, "min_tokens": 9}, []),
        ("lm-studio", {"repeat_penalty": 1.1}, ["min_p", "think"]),
        ("openai", {"min_p": 0}, ["top_k", "min_p", "repeat_penalty", "think"]),
    ],
)
def test_sampling_is_sent_in_each_engines_words(protocol, sent, not_applied):
    with ScriptedEngine(protocol) as server, opened(server.url) as engine:
        engine.chat(request(timed=True, repeat_penalty=1.1, top_k=0, max_tokens=9, think=False))
    assert server.requests[0].items() >= (sent | {"temperature": 1, "top_p": 0.95}).items()
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert engine.ignores(Sampling()) == not_applied


@both
def test_a_model_that_cannot_think_is_asked_all_the_same(protocol):
    models = [Model(can_think=False)]
    with ScriptedEngine(protocol, "Hi", models) as server, opened(server.url) as engine:
        exchange = engine.chat(request(think=True))
    assert (exchange.text, exchange.thinking_tokens) == ("Hi", 0)
    assert (engine.ignores(Sampling()), engine.model.can_think) == (["think"], False)


def test_a_strict_server_is_asked_again_in_plain_openai():
    def reply(body):
        return Reply(status=400, error="Unknown parameter: top_k") if "top_k" in body else "Hi"

    assert ask("openai", reply).text == "Hi"


@pytest.mark.parametrize("protocol", ["llama.cpp", "vllm", "sglang"])
def test_draft_acceptance_is_read(protocol):
    exchange = ask(protocol, Reply("Hi", counters={"draft_tokens": 40, "draft_accepted": 31}))
    assert (exchange.draft_tokens, exchange.draft_accepted) == (40, 31)


@pytest.mark.parametrize(
    ("protocol", "source"),
    [("openai", "stream"), ("sglang", "stream"), ("tabbyapi", "engine"), ("lm-studio", "engine")],
)
def test_decode_comes_from_the_stream_only_where_the_engine_has_no_timer(protocol, source):
    rate = decode_rate(ask(protocol, words(21), decode_rate=20))
    assert (rate.source, rate.tokens) == (source, 20)
    assert source == "stream" or rate.per_second == pytest.approx(20)


@pytest.mark.parametrize("how", [{"status": 500}, {"fault": "error", "after": 3}])
@pytest.mark.parametrize(
    ("protocol", "error"),
    [
        ("ollama", "failed to parse JSON: unexpected end of JSON input"),
        ("ollama", "empty function name"),
        ("ollama", "invalid character '}' looking for beginning of value"),
        ("ollama", "XML syntax error on line 1: unexpected EOF"),
        (
            "llama.cpp",
            "The model produced output that does not match the expected peg format",
        ),
        ("llama.cpp", "Failed to parse input at pos 12: <tool_call>{"),
    ],
)
def test_every_kind_of_call_that_the_engine_cannot_parse_is_the_models_fault(protocol, error, how):
    reply = Reply(error=error, **how)
    with ScriptedEngine(protocol, reply) as server, opened(server.url) as engine:
        exchange = engine.chat(request(tools=[ToolSpec(name="weather")]))
        without_tools = engine.chat(request())
    assert (exchange.outcome, [call.name for call in exchange.tool_calls]) == ("stop", [""])
    assert without_tools.outcome == "failed"


def test_a_request_that_ollama_cannot_parse_is_not_the_models_fault():
    reply = Reply(status=400, error="json: cannot unmarshal array into Go struct field")
    assert ask("ollama", reply, request(tools=[ToolSpec(name="weather")])).outcome == "failed"


def test_gpt_oss_takes_a_level_and_cannot_be_switched_off():
    models = [Model("oss", architecture="gptoss"), Model("qwen")]
    with ScriptedEngine(models=models, reply="Hi", version="0.33.0") as server:
        ignored = {}
        for model in models:
            with opened(server.url, model.name) as engine:
                engine.chat(request(think="high"))
                asked = (False, True, "high")
                ignored[model.name] = [t for t in asked if engine.ignores(Sampling(think=t))]
    assert ignored == {"oss": [False], "qwen": ["high"]}
    assert [body["think"] for body in server.requests] == ["high", True]


def test_a_level_goes_to_a_compatible_server_in_both_forms():
    with ScriptedEngine("llama.cpp", "Hi") as server, opened(server.url) as engine:
        engine.chat(request(think="low"))
    (body,) = server.requests
    assert body["reasoning_effort"] == "low"
    assert body["chat_template_kwargs"] == {"enable_thinking": True, "reasoning_effort": "low"}
    assert engine.ignores(Sampling(think="low")) == ["think"]  # Its template has no levels.


def test_a_schema_is_sent_and_a_server_that_refuses_it_is_asked_without():
    def reply(body):
        refuses = body["model"] == "old" and "response_format" in body
        return Reply(status=400, error="response_format is not supported") if refuses else "{}"

    schema = {"type": "object"}
    asked = request().model_copy(update={"json_schema": schema})
    with ScriptedEngine("ollama", reply) as server, opened(server.url) as engine:
        engine.chat(asked)
    assert server.requests[0]["format"] == schema
    with ScriptedEngine("vllm", reply, ["old"]) as server, opened(server.url, "old") as engine:
        assert engine.chat(asked).text == "{}"
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == schema


def test_the_first_token_is_taken_out_of_mlxs_decode_time():
    reply = Reply(words(10), counters={"decode_s": 1.0})
    assert ask("ollama", reply, models=[Model(format="safetensors")]).decode_s == pytest.approx(0.9)
