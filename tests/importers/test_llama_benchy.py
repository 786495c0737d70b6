"""The captures are the output of llama-benchy 0.4.0, run against the scripted engine."""

import json
from pathlib import Path

import pytest

from tests.support.publishing import approve, pages, published, write

CAPTURES = Path(__file__).with_name("captures")
DECODE, PREFILL = "decode_tokens_per_s", "prefill_tokens_per_s"
DATE = ("--date", "2026-08-14")


def test_its_json_gives_samples_a_date_and_the_credit(bench, home, imported):
    report = json.loads((CAPTURES / "benchy.json").read_text(encoding="utf-8"))
    shallow, deep = report["benchmarks"]
    write(home.root / "bench.toml", '[rigs.big]\ngpus = ["RTX 3090"]')
    write(home.root / "a.txt", f"Printing results:\n{json.dumps(report, indent=2)}\nllama-benchy")
    [run] = imported("a.txt", "--rig", "big")
    assert run["values"] == pytest.approx(
        {
            (DECODE, "128"): shallow["tg_throughput"]["mean"],
            (DECODE, "384"): deep["tg_throughput"]["mean"],
            (PREFILL, "128"): shallow["pp_throughput"]["mean"],
            (PREFILL, "pp128 @ d256"): deep["pp_throughput"]["mean"],
            ("first_token_s", "128"): shallow["e2e_ttft"]["mean"] / 1000,
            ("first_token_s", "pp128 @ d256"): deep["e2e_ttft"]["mean"] / 1000,
        }
    )
    assert {figure["n"] for figure in run["figures"]} == {3}
    assert (run["imported_from"], run["hardware_name"]) == ("llama-benchy", "RTX 3090")
    assert run["started_at"].replace("T", " ") == report["timestamp"]
    [page] = pages(bench)
    approve(bench, page, "--unverified")
    public = published(home, page).series[0].setup
    assert (public.imported_from, public.settings["benchy_version"]) == ("llama-benchy", "0.4.0")


def test_its_table_is_one_run_and_not_llama_benchs(imported):
    [run] = imported(Path(__file__).with_name("pasted") / "benchy-as-llama-bench", *DATE)
    assert (run["imported_from"], run["model"]["name"]) == ("llama-benchy", "otter-12b")
    assert run["values"] == {
        (DECODE, "2048"): 61,
        (DECODE, "6144"): 58,
        (PREFILL, "2048"): 2100,
        ("first_token_s", "2048"): 0.991,
    }


def test_its_csv_gives_means_without_intervals(imported):
    [run] = imported(CAPTURES / "benchy.csv", *DATE)
    assert run["values"][DECODE, "384"] == pytest.approx(399.5494156891334)
    assert {figure["low"] for figure in run["figures"]} == {None}


def test_the_total_of_several_users_is_never_one_users_speed(home, imported):
    table = (CAPTURES / "benchy.md").read_text(encoding="utf-8")
    footer = "llama-benchy (0.4.0)\ndate: 2026-05-02 17:06:17 | latency mode: api\n"
    write(home.root / "a.md", f"{table}\n\n{footer}")
    [run] = imported("a.md")
    assert run["values"][DECODE, "384"] == 401.26
    assert run["values"][DECODE, "pp256+tg32 @ d256 (c2)"] == 401.36
    assert run["values"]["throughput_tokens_per_s", "pp256+tg32 @ d256 (c2)"] == 620.98
    assert run["values"][PREFILL, "ctx_pp @ d256 #2"] == 4027.07
    assert run["started_at"].startswith("2026-05-02")
    assert run["settings"]["prefix_caching"] == "on"


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("benchy.json", '"mean": 4100', '"mean": 410', "does not fit its values"),
        ("benchy.json", '"prompt_size": 128', '"prompt_size": "x"', "benchmarks.0.prompt_size"),
        ("benchy.json", "]\n}", "", "Expecting"),
        ("benchy.csv", "tg32,401.", "tg32,x401.", "line 3: a value is not a plain number"),
        ("benchy.md", "pp128 @", "zz128 @", "line 5: expected a model and a test"),
    ],
)
def test_a_damaged_file_is_refused(bench, home, name, old, new, message):
    write(home.root / name, (CAPTURES / name).read_text(encoding="utf-8").replace(old, new))
    assert message in bench("import", name, *DATE, status=2).stderr
    assert not list(home.runs.glob("*"))
