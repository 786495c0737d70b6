"""llama-bench's Markdown tables, as people paste them: among prose and console output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench.errors import BenchError
from bench.importers.llama_bench import commands
from bench.importers.llama_bench.rows import AFTER_PROMPT, read_test
from bench.importers.markdown import cells_of
from bench.importers.numbers import split_deviation
from bench.importers.results import LlamaBenchTest

MAX_LINE_CHARACTERS = 20_000

# The table's short headings, and the names that the other formats give them.
_FIELDS = {
    "model": "model_type", "backend": "backends", "ngl": "n_gpu_layers", "threads": "n_threads",
    "fa": "flash_attn", "sm": "split_mode", "mg": "main_gpu", "nkvo": "no_kv_offload",
    "ts": "tensor_split", "mmap": "use_mmap", "embd": "embeddings", "ot": "tensor_buft_overrides",
    "nopo": "no_op_offload", "dev": "devices", "dio": "use_direct_io", "noh": "no_host",
    "ncmoe": "n_cpu_moe", "mmq": "mul_mat_q",
}  # fmt: skip
_TEST = re.compile(
    r"(?=[pt])(?:pp ?(?P<n_prompt>\d+))?(?: ?\+ ?)?(?:tg ?(?P<n_gen>\d+))?"
    r"(?: ?@ ?d ?(?P<n_depth>\d+))?",
    re.IGNORECASE,
)
# How Vulkan, CUDA or ROCm, and Metal announce a card.
_CARDS = {
    "vulkan": re.compile(r"ggml_vulkan: (?P<number>\d+) = (?P<name>[^|]+?) \|"),
    "cuda": re.compile(r"Device (?P<number>\d+): (?P<name>[^,]+),"),
    "metal": re.compile(r"GPU name: +(?P<number>)(?P<name>.+)"),
}
_BUILD = re.compile(r"build: (?P<build_commit>\w+) \((?P<build_number>\d+)\)")


@dataclass
class _Output:
    """What one start of llama-bench printed: its cards, then a table, then its build."""

    facts: dict[str, str] = field(default_factory=dict)
    cards: list[tuple[str, str]] = field(default_factory=list)  # Each one's backend and name.
    header: list[str] = field(default_factory=list)
    rows: list[tuple[str, dict[str, str]]] = field(default_factory=list)  # Where, and the fields.

    def add_card(self, backend: str, number: str, name: str) -> None:
        # A backend that counts from the start again belongs to another start of a program.
        if number in ("0", ""):
            self.cards = [card for card in self.cards if card[0] != backend]
        self.cards.append((backend, name))

    def tests(self) -> Iterator[LlamaBenchTest]:
        facts = self.facts | {"gpu_info": ", ".join(name for _, name in self.cards)}
        models = {(row.get("model_type"), row.get("size")) for _, row in self.rows}
        if len(models) > 1:  # The command's one file cannot be all of them.
            facts.pop("model_filename", None)
            facts.pop("hf_repo", None)
        for where, row in self.rows:
            yield read_test(facts | row, where)


def is_header(cells: list[str]) -> bool:
    names = {cell.lower() for cell in cells}
    # llama-benchy's table has these two columns as well.
    return {"test", "t/s"} <= names and not any(name.startswith("ttfr") for name in names)


def read_tests(text: str, path: Path) -> Iterator[LlamaBenchTest]:
    output = _Output()
    for number, line in _lines(text):
        cells, card, build = cells_of(line), _card(line), _BUILD.search(line)
        is_command = commands.is_command(line)
        if is_command or (output.rows and (card or is_header(cells))):
            yield from output.tests()
            output = _Output()
        if is_command:
            output.facts = commands.command_facts(line)
        elif is_header(cells):
            output.header = [_FIELDS.get(cell.lower(), cell.lower()) for cell in cells]
        elif card:
            output.add_card(*card)
        elif build:
            output.facts |= build.groupdict()
            if output.rows:
                yield from output.tests()
                output = _Output()
        elif line.startswith("```") and not output.rows:
            output = _Output()  # A command that gave no table says nothing about the next one.
        elif _is_result(cells, output.header):
            where = f"{path}, line {number}"
            output.rows.append((where, _row_fields(cells, output.header, where)))
    yield from output.tests()


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line with its number and single spaces. A command over several lines becomes one."""
    command = ""
    for number, raw in enumerate(text.split("\n"), start=1):
        line = " ".join(raw[:MAX_LINE_CHARACTERS].split()).lstrip("> ")
        if command and line.startswith("|"):  # The rest of the command was not pasted.
            yield number - 1, f"{command}..."
        else:
            line = (command + line)[:MAX_LINE_CHARACTERS]
        command = ""
        if "llama-bench" in line and commands.goes_on(line):
            command = f"{line[:-1].rstrip()} "
        else:
            yield number, line


def _card(line: str) -> tuple[str, str, str] | None:
    """The backend, number and name of the card that a line announces."""
    for backend, pattern in _CARDS.items():
        found = pattern.search(line)
        if found:
            return backend, found["number"], found["name"]
    return None


def _is_test(cell: str) -> bool:
    return bool(_TEST.fullmatch(cell) or AFTER_PROMPT.fullmatch(cell))


def _is_result(cells: list[str], header: list[str]) -> bool:
    if len(cells) < 4:
        return False
    if header:
        # A damaged row must be refused, not passed over. A row that has no test is a crash's.
        return any(_is_test(cell) or "±" in cell for cell in cells)
    return len(cells) > 5 and _is_test(cells[-2]) and cells[1].endswith(("GiB", "MiB"))


def _assumed_header(cells: list[str]) -> list[str]:
    """With -v the header scrolls away. Only the first five and last two columns can be named."""
    header = ["model_type", "size", "params", "backends"]
    if len(cells) > 6:
        header.append("n_threads" if cells[3] in ("CPU", "BLAS") else "n_gpu_layers")
    header += [f"unnamed_column_{number}" for number in range(6, len(cells) - 1)]
    return [*header, "test", "t/s"]


def _row_fields(cells: list[str], header: list[str], where: str) -> dict[str, str]:
    header = header or _assumed_header(cells)
    if len(cells) != len(header):
        raise BenchError(
            f"{where}: the row has {len(cells)} cells and its table's header has {len(header)}. "
            "Paste the row again, under its own header."
        )
    row = dict(zip(header, cells, strict=True))
    rate, deviation = split_deviation(row.pop("t/s"))
    if not (_is_test(row["test"]) and rate):
        raise BenchError(
            f"{where}: expected a test such as pp512 and a rate such as 404.67 ± 3.65. "
            "Paste the row again as llama-bench printed it."
        )
    test = _TEST.fullmatch(row["test"])
    if test:
        row |= test.groupdict("0")
    return row | {"avg_ts": rate, "stddev_ts": deviation}
