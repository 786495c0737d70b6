"""Running llama-perplexity on a rig: once for the reference, then for each file against it."""

import re
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from bench.engines import llama_log
from bench.engines.embedded import Embedded
from bench.engines.programs import end_of_log
from bench.errors import BenchError, CouldNotFinish
from bench.records import Summary, new_id
from bench.suites.fidelity.output import summaries

CHUNK_TOKENS = 512  # llama-perplexity's default, which published figures use.
BYTES_PER_TOKEN = 3  # Of text. English has about four, so the estimate errs on the large side.
LARGEST_VOCABULARY = 262_144  # Taken where a file does not state its own.

# These have a meaning only for a server.
_SERVER_SETTINGS = ("context", "slots", "speculation", "draft_model", "draft_tokens")
# The reference takes only the settings that say where to run. The others are under test.
_REFERENCE_SETTINGS = ("threads", "batch_threads", "device", "numa")
# Files of one model agree in these, under the name of their architecture.
_SHAPE = ("block_count", "embedding_length", "vocab_size")


class Reference:
    """The reference file. Its logits are made when first needed, and removed by `close`."""

    def __init__(self, engine: Embedded, text: str) -> None:
        self.engine = engine
        self._text = text
        self._metadata = _metadata(engine)
        self._logits: str | None = None  # Their path on the rig.
        self._scratch = ExitStack()

    def close(self) -> None:
        self._scratch.close()

    def check_same_model(self, engine: Embedded) -> None:
        metadata = _metadata(engine)
        architecture = self._metadata.get("general.architecture")
        for key in ["general.architecture", *(f"{architecture}.{name}" for name in _SHAPE)]:
            ours = self._metadata.get(key)
            theirs = metadata.get(key)
            if ours is not None and theirs is not None and ours != theirs:
                raise BenchError(
                    f"{engine.model.name} and the reference {self.engine.model.name} are not files "
                    f"of one model: {key} is {theirs} and {ours}."
                )

    def compare(self, engine: Embedded) -> list[Summary]:
        """Have this engine's file read the text, with the engine's settings."""
        if self._logits is None:
            self._logits = self._write_logits()
        arguments = ["--kl-divergence-base", self._logits, "--kl-divergence"]
        log = _run(engine, [*_flags(engine, engine.settings), *arguments])
        output = end_of_log(log)
        if "inconsistent vocabulary" in output:
            raise BenchError(
                f"{engine.model.name} and the reference have different vocabularies, so they are "
                "not files of one model."
            )
        found = summaries(output)
        if found is None:
            raise _failure(engine, log)
        return found

    def _write_logits(self) -> str:
        engine = self.engine
        rig = engine.choice.rig
        self._scratch.close()  # That of an earlier try.
        folder, free_bytes = self._scratch.enter_context(rig.scratch({"text.txt": self._text}))
        needed_bytes = self._logits_bytes()
        if needed_bytes > free_bytes:
            raise CouldNotFinish(
                f"The reference's logits need up to {needed_bytes / 1e9:.1f} GB in {folder}, which "
                f"has {free_bytes / 1e9:.1f} GB free. Make room, or give --text a shorter file."
            )
        rig.say(f"Reading the text with the reference, {engine.model.name}.")
        logits = f"{folder}/logits"
        settings = {"kv_cache_type": "f16"}
        for name in _REFERENCE_SETTINGS:
            if name in engine.settings:
                settings[name] = engine.settings[name]
        arguments = ["--file", f"{folder}/text.txt", "--kl-divergence-base", logits]
        log = _run(engine, [*_flags(engine, settings), *arguments])

        output = end_of_log(log)
        too_short = re.search(r"tokenizes to only (\d+) tokens", output)
        if too_short:
            raise BenchError(
                f"The text has {too_short[1]} tokens, and at least {2 * CHUNK_TOKENS} are needed. "
                "Give --text a longer file."
            )
        if "Final estimate" not in output:
            raise _failure(engine, log)
        return logits

    def _logits_bytes(self) -> int:
        """Two bytes for each entry of the vocabulary, for the second half of each chunk."""
        architecture = self._metadata.get("general.architecture")
        vocabulary = self._metadata.get(f"{architecture}.vocab_size")
        if not isinstance(vocabulary, int):
            vocabulary = LARGEST_VOCABULARY
        tokens = len(self._text.encode()) // BYTES_PER_TOKEN
        return tokens // 2 * vocabulary * 2


def _metadata(engine: Embedded) -> dict[str, object]:
    metadata, _ = engine.choice.rig.gguf_headers(engine.weights.path)[0]
    return metadata


def _flags(engine: Embedded, settings: Mapping[str, str]) -> list[str]:
    usable = {name: value for name, value in settings.items() if name not in _SERVER_SETTINGS}
    flags = []
    if usable.get("cpu_moe_layers") == "all":
        del usable["cpu_moe_layers"]
        flags.append("--cpu-moe")
    if "adapter" in usable:
        flags += ["--lora", usable["adapter"]]
    return flags + engine.build.flags_for(usable)


def _run(engine: Embedded, arguments: list[str]) -> Path:
    """Run the program to its end, and give its log."""
    build = engine.build
    home = engine.choice.home
    argv = [*build.tool("perplexity"), *build.logging_flags(), *arguments]
    argv += ["--model", engine.weights.path, "--ctx-size", str(CHUNK_TOKENS)]
    log = home.make(home.logs) / f"llama-perplexity-{new_id()}.log"
    with ExitStack() as running:
        try:
            process = running.enter_context(engine.choice.rig.launch(argv, log))
        except CouldNotFinish:
            raise
        except BenchError as error:
            raise BenchError(
                f"Cannot start {argv[0]}. The fidelity suite needs llama-perplexity beside "
                "llama-server, so build or install it there."
            ) from error
        while process.alive():
            time.sleep(0.05)
    return log


def _failure(engine: Embedded, log: Path) -> CouldNotFinish:
    output = end_of_log(log)
    cause = llama_log.out_of_memory(output) or llama_log.cause_of_stop(output)
    if "failed reading log-probs" in output:
        cause = "the reference's logits are cut short, so the rig's disk may be full"
    elif "Mean    KLD" in output:
        cause = "its figures are not numbers, so the file may be damaged"
    return CouldNotFinish(f"llama-perplexity failed on {engine.model.name}: {cause}\nSee {log}.")
