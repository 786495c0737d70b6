"""llama-bench's Markdown tables, as people paste them: among prose and console output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from bench.errors import BenchError

MAX_LINE_CHARACTERS = 20_000
DEFAULT_REPETITIONS = "5"

# The table's short headings, and the names that the other formats give them.
_FIELDS = {
    "model": "model_type", "backend": "backends", "ngl": "n_gpu_layers", "threads": "n_threads",
    "fa": "flash_attn", "sm": "split_mode", "mg": "main_gpu", "nkvo": "no_kv_offload",
    "ts": "tensor_split", "mmap": "use_mmap", "embd": "embeddings", "ot": "tensor_buft_overrides",
    "nopo": "no_op_offload", "dev": "devices", "dio": "use_direct_io", "noh": "no_host",
    "ncmoe": "n_cpu_moe", "mmq": "mul_mat_q",
}  # fmt: skip
_TEST = re.compile(r"(?=[pt])(?:pp ?(\d+))?(?: ?\+ ?)?(?:tg ?(\d+))?(?: ?@ ?d ?(\d+))?", re.I)
_RATE = re.compile(r"([^\s±]+?)(?: ?(?:±|\+/?-|&plusmn;|Â±|┬▒) ?(\S+))?")
_CARD = re.compile(r"ggml_vulkan: \d+ = ([^|]+?) \||Device \d+: ([^,]+),|GPU name: +(.+)")
_BUILD = re.compile(r"build: (\w+) \((\d+)\)")


@dataclass
class _Output:
    """What one start of llama-bench printed. Its build comes last."""

    facts: dict[str, str] = field(default_factory=dict)
    cards: list[str] = field(default_factory=list)
    header: list[str] = field(default_factory=list)
    rows: list[tuple[int, dict[str, str]]] = field(default_factory=list)

    def tests(self) -> Iterator[tuple[int, dict[str, str]]]:
        facts = self.facts | {"gpu_info": ", ".join(self.cards)}
        if len({(row.get("model_type"), row.get("size")) for _, row in self.rows}) > 1:
            facts.pop("model_filename", None)
        return ((line, facts | row) for line, row in self.rows)


def pasted_tests(text: str, path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    output = _Output()
    for number, raw in enumerate(StringIO(text), start=1):
        line = " ".join(raw[:MAX_LINE_CHARACTERS].split()).lstrip("> ")
        cells = [cell.strip(" *`") for cell in line.removeprefix("|").removesuffix("|").split("|")]
        is_header = {"test", "t/s"} <= {cell.lower() for cell in cells}
        command, card = _command(line), _CARD.search(line)
        if command or (output.rows and (is_header or card)):
            yield from output.tests()
            output = _Output(facts=command)
        if is_header:
            output.header = [_FIELDS.get(cell.lower(), cell.lower()) for cell in cells]
        elif card:
            output.cards.append(card[1] or card[2] or card[3])
        elif build := _BUILD.search(line):
            output.facts |= {"build_commit": build[1], "build_number": build[2]}
            if output.rows:
                yield from output.tests()
                output = _Output()
        elif line.startswith("```") and not output.rows:
            output = _Output()  # A command that gave no table says nothing about the next one.
        elif _is_result(cells, output.header):
            output.rows.append((number, _row(cells, output.header, f"{path}, line {number}")))
    yield from output.tests()


def _command(line: str) -> dict[str, str]:
    """What a command line tells that the table does not. Empty for any other line."""
    if not re.search(r"llama-bench(?:\.exe)? (?:-.* )?(?:-m|--model) ", line):
        return {}
    models = re.findall(r" (?:-m|--model) (\"[^\"]+\"|'[^']+'|\S+)", line)
    repetitions = re.search(r" (?:-r|--repetitions) (\d+)", line)
    unstated = "0" if line.endswith(("\\", "^", "`")) else DEFAULT_REPETITIONS  # It goes on.
    facts = {"repetitions": repetitions[1] if repetitions else unstated}
    if len(models) == 1 and re.fullmatch(r"[^,]+\.gguf", name := models[0].strip("\"'")):
        facts["model_filename"] = name
    if servers := re.search(r" --?rpc (\S+)", line):
        facts["rpc_servers"] = servers[1]
    return facts


def _is_result(cells: list[str], header: list[str]) -> bool:
    if len(cells) > 3 and _TEST.fullmatch(cells[-2]):
        return bool(header) or (len(cells) > 5 and cells[1].endswith(("GiB", "MiB")))
    # A damaged row must be refused, not passed over. A last row that has no test is a crash's.
    has_test = any(_TEST.fullmatch(cell) or "±" in cell for cell in cells)
    return bool(header) and len(cells) > 3 and has_test


def _row(cells: list[str], header: list[str], where: str) -> dict[str, str]:
    if not header:
        # With -v, the header has scrolled away. The columns between these cannot be named.
        unnamed = [f"unnamed_column_{n}" for n in range(6, len(cells) - 1)]
        on_cpu = cells[3] in ("CPU", "BLAS")
        middle = ["n_threads" if on_cpu else "n_gpu_layers", *unnamed][: len(cells) - 6]
        header = ["model_type", "size", "params", "backends", *middle, "test", "t/s"]
    if len(cells) != len(header):
        raise BenchError(
            f"{where}: the row has {len(cells)} cells and its table's header has {len(header)}. "
            "Paste the row again, under its own header."
        )
    row = dict(zip(header, cells, strict=True))
    test, rate = _TEST.fullmatch(row["test"]), _RATE.fullmatch(row.pop("t/s"))
    if not (test and rate):
        raise BenchError(
            f"{where}: expected a test such as pp512 and a rate such as 404.67 ± 3.65. "
            "Paste the row again as llama-bench printed it."
        )
    lengths = {"n_prompt": test[1] or "0", "n_gen": test[2] or "0", "n_depth": test[3] or "0"}
    return row | lengths | {"avg_ts": rate[1], "stddev_ts": rate[2] or ""}
