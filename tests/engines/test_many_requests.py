"""Several requests at once, ours and other people's."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.engines.helpers import opened, request
from tests.support.scripted import COMMAND, Reply, ScriptedEngine, question, words, write_gguf

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp", "vllm"])
def test_each_of_64_threads_gets_its_own_answer(protocol):
    all_arrived = threading.Barrier(64)

    def echo(body):
        all_arrived.wait(60)
        return question(body)

    questions = [f"Question {number}" for number in range(128)]
    with ScriptedEngine(protocol, echo) as server, opened(server.url) as engine:
        engine.load(4096)
        with ThreadPoolExecutor(64) as pool:
            answers = list(pool.map(lambda text: engine.chat(request(text)).text, questions))
    assert answers == questions


def test_each_request_has_its_own_deadline():
    def reply(body):
        return Reply(fault="silence", after=2) if question(body) == "hang" else words(80)

    with (
        ScriptedEngine("llama.cpp", reply, decode_rate=20) as server,
        opened(server.url, silence_s=3) as engine,
        ThreadPoolExecutor(3) as pool,
    ):
        exchanges = list(pool.map(engine.chat, map(request, ["hang", "talk", "hang"])))
    assert [exchange.outcome for exchange in exchanges] == ["failed", "stop", "failed"]
    assert "silent" in exchanges[0].error


def test_a_server_that_we_start_gets_the_slots_unless_the_owner_fixed_them(home):
    weights = write_gguf(home.root / "tiny.gguf")
    with opened(model=weights, command=COMMAND) as engine:
        one = engine.load(2048)
        four = engine.load(2048, slots=4)
    assert (one.slots, four.slots, four.context_tokens) == (1, 4, 2048)
    assert one.settings == four.settings
    with opened(model=weights, command=COMMAND, settings={"slots": "2"}) as engine:
        assert (engine.sets_slots, engine.load(2048, slots=4).slots) == (False, 2)


@pytest.mark.parametrize("protocol", ["ollama", "llama.cpp", "vllm", "sglang", "llama-swap"])
def test_another_client_is_noticed_and_our_own_requests_are_not(protocol):
    def reply(body):
        return Reply(words(2), delay_s=3600 if question(body) == "long" else 0)

    with (
        ThreadPoolExecutor(1) as pool,
        ScriptedEngine(protocol, reply) as server,
        opened(server.url) as engine,
        opened(server.url) as other,
    ):
        other.load(4096)
        engine.load(4096)
        assert engine.other_clients() is False
        engine.chat(request(timed=True))
        assert engine.other_clients() is False

        pool.submit(other.chat, request("long"))
        while not server.busy_slots:
            time.sleep(0.01)
        engine.chat(request())
        if protocol == "sglang":  # It tells only of requests that have finished.
            other.chat(request())
        assert engine.other_clients() is True
        server.stop()


def test_a_server_that_does_not_tell_of_its_clients_gives_unknown():
    with ScriptedEngine("openai") as server, opened(server.url) as engine:
        assert engine.other_clients() is None


def test_a_timed_request_keeps_each_chunks_time():
    with ScriptedEngine("openai", words(10), tokens_per_chunk=4) as server, opened(server.url) as e:
        exchange = e.chat(request(timed=True))
    assert (exchange.chunks, sum(exchange.chunk_characters)) == (3, len(words(10)))
    assert exchange.chunk_times_s[::2] == pytest.approx(
        [exchange.first_token_s, exchange.last_token_s], abs=1e-6
    )
