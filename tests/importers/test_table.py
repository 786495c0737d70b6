from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

from tests.support.publishing import pages, published, write
from tests.support.runs import speed_run

OLD = Path(__file__).with_name("captures") / "old.csv"
DECODE = "decode_tokens_per_s"
HEADER = "date;model;gpu;engine;suite;metric;case;value"
VALUES = [
    {(DECODE, "1000"): 68.5, (DECODE, "8000"): 51.25, ("prefill_tokens_per_s", "1000"): 2140},
    {("score", None): 0.8},
]
TURKISH = """\
Eski ölçümler;;;;;;;
;;;;;;;
TARİH;Model;Ekran kartı;Motor;Takım;Ölçüt;Durum;Değer
25.03.2025;qwen3:8b;rtx3090;Ollama 0.5.7;Hız;Üretim hızı;1.000;68,5
25 Mart 2025;Qwen3:8B;RTX 3090;Ollama 0.5.7;hız;decode;8000;51,25 tok/s
25.3.25;qwen3:8b;**RTX 3090**;Ollama 0.5.7;speed;Prefill (t/s);1000;2.140
02.04.2025;gemma3:12b;RTX 3090;Ollama 0.6.2;Hardbench;Puan;;%80
Toplam;;;;;;;2.260
"""
MARKDOWN = """\
# Last spring

| Date | Model | GPU | Engine | Suite | Metric | Case | Value | Link |
|---|---|---|---|---|---|---|--:|---|
| 3/25/2025 |`qwen3:8b`|RTX 3090|ollama| speed | tg | 1,000 | **68.5** | [post](https://a.org/1) |
| Mar 25, 2025 | qwen3:8b | RTX 3090 | ollama | speed | tg | 8000 | 51.25 ± 2 | https://a.org/1 |
| 2025/03/25 | qwen3:8b | RTX 3090 | ollama | speed | pp | 1000 | 2,140 | <https://a.org/1> |
| 4/2/2025 | gemma3:12b | RTX 3090 | ollama | hardbench | Score | overall | 8/10 | |
"""


def table(home, *rows):
    """Each row is its date, metric, case and value."""
    lines = [f"{day};m;RTX 3090;ollama;speed;{';'.join(rest)}" for day, *rest in rows]
    write(home.root / "t.csv", "\n".join([HEADER, *lines]))
    return "t.csv"


def check(runs):
    assert [run["values"] for run in runs] == VALUES
    assert [run["started_at"][:10] for run in runs] == ["2025-03-25", "2025-04-02"]
    assert [run["suite"] for run in runs] == ["speed", "hardbench"]
    assert {(run["hardware_name"], run["engine"]["name"]) for run in runs} == {
        ("RTX 3090", "ollama")
    }


def test_a_table_gives_its_figures_as_transcribed(imported):
    speed, scored = runs = imported(OLD)
    check(runs)
    assert (speed["engine"]["version"], speed["model"]["quantisation"]) == ("0.5.7", "Q4_K_M")
    assert speed["source_link"] == "https://example.com/post"
    marks = {(f["source"], f["low"], f["n"]) for f in speed["figures"] + scored["figures"]}
    assert marks == {("transcribed", None, 5), ("transcribed", None, 10)}


def test_what_turkish_excel_saves_is_read(home, imported):
    (home.root / "eski.csv").write_text(TURKISH, "cp1254", newline="\r\n")
    check(imported("eski.csv"))


def test_a_markdown_table_among_prose_is_read(home, imported):
    write(home.root / "post.md", MARKDOWN)
    runs = imported("post.md")
    check(runs)
    assert runs[0]["source_link"] == "https://a.org/1"


def test_a_workbook_is_read_and_its_other_sheet_is_named(bench, home, imported):
    book = Workbook()
    book.active.append(HEADER.split(";"))
    book.active.append([date(2025, 3, 25), "m", "RTX 3090", "ollama", "speed", "ttft", 1000, 1.234])
    book.create_sheet("Prices").append(["card", "euros"])
    book.save(home.root / "old.xlsx")
    assert "sheet 'Prices' (card, euros)" in bench("import", "old.xlsx").stderr
    assert imported("old.xlsx")[0]["values"] == {("first_token_s", "1000"): 1.234}


@pytest.mark.parametrize(
    ("metric", "value", "figure"),
    [
        ("TTFT (ms)", "350", ("first_token_s", 0.35)),
        ("ttft", "350 ± 20 ms", ("first_token_s", 0.35)),
        ("prefill", "1 234,5", ("prefill_tokens_per_s", 1234.5)),
        ("prefill", "1.234,5", ("prefill_tokens_per_s", 1234.5)),
        ("score", "0,857", ("score", 0.857)),
        ("Score (%)", "85", ("score", 0.85)),
        ("Fan noise", "41 dB", ("fan_noise", 41)),
    ],
)
def test_a_value_is_converted_to_our_unit(home, imported, metric, value, figure):
    [run] = imported(table(home, ("2025-03-25", metric, "", value)))
    assert run["values"] == {(figure[0], None): figure[1]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("01/02/2025", "decode", "", "68"), "--date-order dmy"),
        (("2025-02-30", "decode", "", "68"), "'2025-02-30' is not a date"),
        (("March 2025", "decode", "", "68"), "is not a date"),
        (("2099-01-01", "decode", "", "68"), "in the future"),
        (("", "decode", "", "68"), "the date is empty"),
        (("2025-03-25", "prefill", "", "1,234"), "may be 1234 or 1.2340"),
        (("2025-03-25", "score", "", "8"), "does not say what it is out of"),
        (("2025-03-25", "score (%)", "", "0.85"), "may be 0.85% or 85%"),
        (("2025-03-25", "decode", "", "68 W"), "not in the unit of decode"),
        (("2025-03-25", "decode", "", "60-70"), "is not one number"),
        (("2025-03-25", "decode", "", "68;5"), "more cells than the header"),
        (("2025-03-25", "", "", "68"), "the metric is empty"),
        (("2025-03-25", "decode", "1000", "51"), "gives 51 for what t.csv, line 2 gives as 50"),
    ],
)
def test_what_is_ambiguous_is_named_and_nothing_is_imported(bench, home, row, message):
    name = table(home, ("2025-03-25", "decode", "1000", "50"), row)
    refusal = bench("import", name, status=2).stderr
    assert "t.csv, line 3" in refusal
    assert message in refusal
    assert not list(home.runs.glob("*"))


@pytest.mark.parametrize(("order", "day"), [("dmy", "2025-02-01"), ("mdy", "2025-01-02")])
def test_the_owner_can_say_which_comes_first(home, imported, order, day):
    [run] = imported(table(home, ("01/02/2025", "decode", "", "68")), "--date-order", order)
    assert run["started_at"][:10] == day


def test_a_missing_column_an_unknown_one_and_a_row_without_a_value_are_named(bench, home):
    write(home.root / "t.csv", HEADER.replace("gpu", "box"))
    assert "has no column gpu" in bench("import", "t.csv", status=2).stderr
    rows = [f"2025-03-25;m;RTX 3090;ollama;speed;tg;{end}" for end in ("1000;68;hot", "8000;OOM")]
    write(home.root / "t.csv", "\n".join([f"{HEADER};notes", *rows]))
    said = bench("import", "t.csv").stderr
    assert "the column 'notes'" in said
    assert "t.csv, line 3: it has no value" in said


def test_a_table_that_was_corrected_and_has_grown_replaces_only_what_changed(bench, home, imported):
    kept = ("2025-03-25", "decode", "8000", "50")
    imported(table(home, kept, ("2025-03-25", "decode", "1000", "86")))
    name = table(home, kept, ("2025-03-25", "decode", "1000", "68"), ("2025-06-01", *kept[1:]))
    later, corrected = imported(name)
    assert (later["outcome"], corrected["outcome"]) == ("new", "declared")
    assert corrected["values"] == {(DECODE, "1000"): 68, (DECODE, "8000"): 50}
    again = bench("import", name, "--json").data
    assert [(run["outcome"], run["twins"]) for run in again] == [("unchanged", [])] * 2


def test_transcribed_figures_are_published_apart_and_name_no_winner(bench, home):
    speed_run(home)
    text = OLD.read_text(encoding="utf-8")
    slower = text.splitlines()[1].replace("qwen3:8b", "llama3:70b").replace("68.5", "4.5")
    write(home.root / "old.csv", f"{text}{slower}\n")
    bench("import", "old.csv")
    bench("approve", "--all", "--yes", "--unverified")
    editions = [published(home, page) for page in pages(bench)]
    sources = sorted(sorted({figure.source for figure in each.figures}) for each in editions)
    assert sources == [["engine"], ["transcribed"], ["transcribed"]]
    assert "ahead" not in [finding.key for each in editions for finding in each.findings]
