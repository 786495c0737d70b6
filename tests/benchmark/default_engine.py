"""The engine that bench installs, beside Ollama, on one file and one thread."""

from contextlib import chdir
from statistics import median

from bench.engines import install
from bench.suites.rates import decode_rate, prefill_rate
from tests.benchmark.timing import Line, expect, say, verdict
from tests.engines.helpers import opened, request
from tests.support import real
from tests.support.scripted import words

OUTPUT_TOKENS = 64
AT_LEAST = 0.9


def default_engine(work, quick):
    """Medians of interleaved requests, by each engine's own counters."""
    prompt = f"{words(200)}\n\nWrite a long story about this river and its mill."
    asked = request(prompt, timed=True, max_tokens=OUTPUT_TOKENS, temperature=0)
    command = [str(install.llama_server(say))]
    with (
        chdir(work),
        real.real_ollama(work) as url,
        opened(url, real.OLLAMA_MODELS[1]) as ollama,
        opened(model=real.models()[1], command=command, settings={"threads": "1"}) as ours,
    ):
        exchanges = {ours: [], ollama: []}
        for engine in exchanges:
            engine.load(2048)
            engine.chat(asked)
        for _ in range(2 if quick else 9):
            for engine, timed in exchanges.items():
                timed.append(engine.chat(asked))
                expect(
                    f"Tokens from {engine.info.name}", timed[-1].output_tokens, 32, OUTPUT_TOKENS
                )

    for name, rate in (("decode", decode_rate), ("prefill", prefill_rate)):
        our_rate = median(rate(exchange).per_second for exchange in exchanges[ours])
        their_rate = median(rate(exchange).per_second for exchange in exchanges[ollama])
        ratio = our_rate / their_rate
        yield Line(
            f"The default engine, Q4_0 {name}",
            f"{our_rate:,.0f} tok/s",
            f"Ollama {ollama.info.version}: {their_rate:,.0f} tok/s",
            f"{ratio:.2f}x",
            f"≥ {AT_LEAST:g}x",
            verdict(ratio >= AT_LEAST),
        )
