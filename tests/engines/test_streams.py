"""The parsers, on what real engines sent and on bytes cut at random."""

import itertools
import json
import random
from pathlib import Path

import pytest

from bench.engines.answer import MAX_LINE_BYTES
from bench.engines.events import EventAnswer
from bench.engines.ollama_stream import OllamaAnswer

CAPTURES = Path(__file__).parent / "captures"
CLOCK = {"first_token_s", "first_answer_s", "last_token_s", "total_s"}
WEATHER = [("get_weather", {"city": "Ankara"})]

EXPECTED = {
    "ollama/chat_stream": {"outcome": "limit", "output_tokens": 24, "decode_s": 1.435659218},
    "ollama/chat_length": {"text": "The capital of", "prompt_tokens": 16, "cached_tokens": None},
    "ollama/chat_one_token": {"output_tokens": 1, "decode_s": None},
    "ollama/error_mid_stream": {"outcome": "failed", "output_tokens": None},
    "ollama/thinking_stream": {"thinking": "I add 2 and 2.", "text": "It is 4."},
    "ollama/thinking_cut_by_limit": {"outcome": "limit", "thinking": "I add ", "text": ""},
    "ollama/tool_call_stream": {"outcome": "stop", "tool_calls": WEATHER},
    "ollama/repeat_abort_stream": {"outcome": "loop", "error": None},
    "llama-server/chat_stream_usage": {"prompt_tokens": 37, "cached_tokens": 36, "chunks": 24},
    "llama-server/error_mid_stream": {"outcome": "failed", "text": "Once upon a time"},
    "llama-server/thinking_stream": {"outcome": "stop", "decode_s": pytest.approx(2.746716)},
    "llama-server/thinking_unparsed": {"thinking": "I add 1 and 2.", "text": "It is 3."},
    "llama-server/tool_call_stream": {"outcome": "stop", "tool_calls": WEATHER},
    "llama-server/speculative": {"draft_tokens": 36, "draft_accepted": 32},
    "llama-cpp-python/chat_stream_usage": {"outcome": "stop", "output_tokens": None},
}


def captured(name):
    body = json.loads((CAPTURES / f"{name}.json").read_text(encoding="utf-8"))["body"]
    if name == "ollama/repeat_abort_stream":  # Captured on /api/generate, which has no message.
        records = map(json.loads, body.splitlines())
        body = lines(*({"message": {"content": r["response"]}, "done": False} for r in records))
    return OllamaAnswer if name.startswith("ollama") else EventAnswer, body.encode()


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def events(*deltas, finish="stop", **totals):
    records = [{"choices": [{"delta": delta}]} for delta in deltas]
    records.append({"choices": [{"delta": {}, "finish_reason": finish}], **totals})
    return "".join(f"data: {lines(record)}\n" for record in records).encode()


def parse(kind, *chunks):
    answer = kind()
    answer.read_stream(chunks)
    return answer.exchange(answer.started + 1).model_dump(exclude=CLOCK)


def cut(data, generator):
    places = sorted(generator.sample(range(len(data)), generator.randint(1, min(len(data), 200))))
    return [data[start:end] for start, end in itertools.pairwise([0, *places, len(data)])]


@pytest.mark.parametrize("name", EXPECTED)
def test_a_capture_gives_its_values_however_its_bytes_are_cut(name):
    kind, body = captured(name)
    whole = parse(kind, body)
    calls = [(call["name"], json.loads(call["arguments"])) for call in whole["tool_calls"]]
    found = whole | {"tool_calls": calls}
    assert {field: found[field] for field in EXPECTED[name]} == EXPECTED[name]
    generator = random.Random(name)
    assert parse(kind, *(bytes([byte]) for byte in body)) == whole
    for _ in range(30):
        assert parse(kind, *cut(body, generator)) == whole
        assert parse(kind, *cut(body.replace(b"\n", b"\r\n"), generator)) == whole


@pytest.mark.parametrize("seed", range(25))
def test_any_text_survives_any_cutting_and_tags_split_over_tokens(seed):
    generator = random.Random(seed)
    alphabet = [
        "İ",
        "ğ",
        "🙂",
        "\u2028",
        "\x85",
        "\n",
        "\r",
        '"',
        "\\",
        "data: ",
        "[DONE]",
        "<",
        " ",
    ]
    thought, answer = ("a" + "".join(generator.choices(alphabet, k=30)) + "z" for _ in range(2))
    tokens = cut(f"<think>\n{thought}\n</think>\n\n{answer}", generator)
    native = lines(*({"message": {"content": token}} for token in tokens), {"done": True}).encode()
    compatible = events(*({"content": token} for token in tokens))
    for kind, body in ((OllamaAnswer, native), (EventAnswer, compatible)):
        found = parse(kind, *cut(body, generator))
        assert (found["outcome"], found["thinking"], found["text"]) == ("stop", thought, answer)


@pytest.mark.parametrize("name", ["ollama/chat_stream", "llama-server/tool_call_stream"])
def test_a_stream_cut_short_of_its_closing_record_is_never_a_success(name):
    kind, body = captured(name)
    closing = max(body.find(b'"done":true'), body.find(b'"finish_reason":"tool_calls"'))
    for length in random.Random(name).sample(range(closing), 150):
        assert parse(kind, body[:length])["outcome"] == "failed"


@pytest.mark.parametrize("name", EXPECTED)
def test_values_of_the_wrong_type_never_raise(name):
    kind, body = captured(name)
    generator = random.Random(name)
    odd = [None, -1, 1e999, 10**400, True, "x", "\ud83d", [], [1], {}, {"a": 1}, 2.5]

    def spoil(value):
        if generator.random() < 0.03:
            return generator.choice(odd)
        if isinstance(value, dict):
            return {key: spoil(inner) for key, inner in value.items()}
        return [spoil(inner) for inner in value] if isinstance(value, list) else value

    records = [json.loads(line[line.find(b"{") :]) for line in body.splitlines() if b"{" in line]
    for _ in range(150):
        spoiled = "".join(json.dumps(spoil(record)) + "\n" for record in records[-4:])
        json.dumps(parse(kind, spoiled.encode()), allow_nan=False, ensure_ascii=False).encode()


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        ("<think>maybe \\boxed{70}, but wait", "maybe \\boxed{70}, but wait", ""),
        ("Belki 14 gün?\n</think>\nSüre 30 gün.", "Belki 14 gün?", "Süre 30 gün."),
        ("\n<think>\n\n</think>\n\nYes", "", "Yes"),
        ("<think>a</think><think>b</think>c", "ab", "c"),
        ("Wrap it in <think> and </think>.", "", "Wrap it in <think> and </think>."),
        ("    indented", "", "    indented"),
    ],
)
def test_inline_thinking_is_kept_apart(text, thinking, answer):
    found = parse(EventAnswer, events({"content": text}))
    assert (found["thinking"], found["text"]) == (thinking, answer)


def test_a_character_split_between_two_escapes_is_joined():
    body = b'{"message":{"content":"\\ud83d"}}\n{"message":{"content":"\\ude42"},"done":true}\n'
    assert parse(OllamaAnswer, body)["text"] == "🙂"


@pytest.mark.parametrize(
    "tail",
    [
        b'error: {"message": "boom"}\n',
        b'event: error\ndata: {"error": {"message": "boom"}}\n',
        b'data: {"object": "error", "message": "boom"}\n',
    ],
)
def test_an_error_event_fails_the_answer_even_after_its_closing_record(tail):
    found = parse(EventAnswer, b": keep-alive\n\n", events({"content": "Hi"}), tail)
    assert (found["outcome"], found["error"]) == ("failed", "boom")


@pytest.mark.parametrize(("reason", "outcome"), [("abort", "failed"), ("repetition", "loop")])
def test_not_every_finish_is_a_success(reason, outcome):
    assert parse(EventAnswer, events({"content": "Hi"}, finish=reason))["outcome"] == outcome


def test_a_reply_in_one_piece_has_no_token_times():
    answer = EventAnswer()
    answer.read_stream([captured("llama-server/thinking_unparsed")[1]])
    exchange = answer.exchange(answer.started + 1)
    assert (exchange.first_token_s, exchange.total_s) == (None, pytest.approx(1))


@pytest.mark.parametrize("generation_time", [2.0, 2.5])
def test_lm_studios_decode_time_never_includes_the_wait_for_the_first_token(generation_time):
    stats = {
        "generation_time": generation_time,
        "time_to_first_token": 0.5,
        "tokens_per_second": 50,
    }
    body = events({"content": "Hi"}, stats=stats, usage={"completion_tokens": 100})
    assert parse(EventAnswer, body)["decode_s"] == 2.0


@pytest.mark.parametrize(
    ("endless", "limit"),
    [
        (b"x" * 65536, "a line is over the limit"),
        (b"\n" * 65536, "lines"),
        (lines({"message": {"content": "x" * 60000}}).encode(), "characters"),
        (lines({"message": {"tool_calls": [{"function": {"name": "f"}}]}}).encode(), "tool calls"),
        (b"[" * 60000 + b"\n", "cannot be read"),
    ],
    ids=["line", "lines", "text", "calls", "nesting"],
)
def test_an_endless_reply_is_refused_at_a_limit(endless, limit):
    answer = OllamaAnswer()
    supply = itertools.repeat(endless, 4 * MAX_LINE_BYTES // len(endless))
    answer.read_stream(supply)
    assert answer.outcome == "failed"
    assert limit in answer.error
    assert next(supply) == endless


def test_content_may_be_a_list_of_parts():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "2 and 2"}]}
    parts = [{"type": "text", "text": "It is "}, {"type": "text", "text": "4."}]
    found = parse(EventAnswer, events({"content": [thinking]}, {"content": parts}))
    assert (found["outcome"], found["thinking"], found["text"]) == ("stop", "2 and 2", "It is 4.")


@pytest.mark.parametrize("index", [{"index": 0}, {}])
def test_parallel_calls_are_kept_apart_whatever_their_index(index):
    fragments = [
        {"id": "a", "function": {"name": "f", "arguments": '{"x":'}},
        {"function": {"arguments": "1}"}},
        {"id": "b", "function": {"name": "f", "arguments": '{"x":'}},
        {"id": "b", "function": {"arguments": "2}"}},
    ]
    body = events(*({"tool_calls": [fragment | index]} for fragment in fragments))
    calls = parse(EventAnswer, body)["tool_calls"]
    assert [(call["id"], call["arguments"]) for call in calls] == [
        ("a", '{"x":1}'),
        ("b", '{"x":2}'),
    ]


@pytest.mark.parametrize(("tokens", "outcome"), [(4095, "stop"), (4096, "limit")])
def test_an_answer_that_stops_at_exactly_the_limit_was_cut_off(tokens, outcome):
    body = events({"content": "Hi"}, usage={"completion_tokens": tokens})
    assert parse(EventAnswer, body)["outcome"] == outcome
