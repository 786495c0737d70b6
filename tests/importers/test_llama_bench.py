import csv
import hashlib
import json
import re
from pathlib import Path

import pytest

from bench.store.journal import journal_path, read_journal
from tests.support.publishing import approve, pages, published, write

CAPTURES = Path(__file__).with_name("captures")
DECODE, PREFILL = "decode_tokens_per_s", "prefill_tokens_per_s"
DATE = ("--date", "2026-08-14")
BASE = json.loads((CAPTURES / "bench.jsonl").read_text(encoding="utf-8").splitlines()[0])
TWO_BACKENDS = {"backends": "CUDA,Vulkan", "gpu_info": "RTX 3090, RX 6800, RTX 3090"}
TABLE = (CAPTURES / "bench.md").read_text(encoding="utf-8")


def row(rate=100.0, **changes):
    tokens = changes.get("n_prompt", 512) + changes.get("n_gen", 0)
    made = BASE | {"n_prompt": 512, "gpu_info": "NVIDIA GeForce RTX 3090", "backends": "CUDA"}
    measured = {"avg_ts": rate, "samples_ts": [rate - 1, rate, rate + 1], "samples_ns": []}
    return made | measured | {"avg_ns": round(tokens * 1e9 / rate)} | changes


def save(home, *rows, name="rows.jsonl"):
    write(home.root / name, "".join(f"{json.dumps(each)}\n" for each in rows))
    return name


def ids(bench, *arguments):
    return [run["id"] for run in bench("import", *arguments, "--json").data]


def figures(bench, run):
    return {(f["metric"], f["case"]): f for f in bench("show", run, "--json").data["figures"]}


def means(bench, run):
    return {key: figure["value"] for key, figure in figures(bench, run).items()}


def setup(home, run):
    return read_journal(journal_path(home, run)).header.setup


def stored(home):
    return {path: path.read_bytes() for path in home.results.rglob("*.jsonl")}


def test_samples_are_kept_and_give_an_interval(bench, home):
    [run] = ids(bench, CAPTURES / "bench.jsonl")
    prefill = figures(bench, run)[PREFILL, "16"]
    assert prefill["value"] == pytest.approx(7.776555, rel=1e-5)
    assert (prefill["n"], prefill["source"]) == (2, "imported")
    assert prefill["high"] - prefill["value"] == pytest.approx(12.706 * 0.04114 / 2**0.5, rel=0.01)
    made = setup(home, run)
    assert (made.imported_from, made.engine.version) == ("llama-bench", "b1-3c585b3")
    assert (made.model.name, made.model.quantisation) == ("smollm2-135m-q8_0", "Q8_0")
    assert (made.hardware.cpu, made.hardware.placement) == ("AMD EPYC", "cpu")
    wanted = {"flash_attention": "off", "kv_cache_type": "f16", "threads": "1", "batch": "2048"}
    assert wanted.items() <= made.settings.items()


@pytest.mark.parametrize(
    ("name", "mean", "deviation"), [("bench.csv", 6.648921, 1.3444), ("bench.md", 8.98, 1.63)]
)
def test_a_mean_without_samples_stays_one_summary(bench, home, name, mean, deviation):
    [run] = ids(bench, CAPTURES / name, *DATE)
    samples = list(read_journal(journal_path(home, run)).samples.values())
    assert [sample.values for sample in samples] == [{}] * 4
    assert (samples[0].summary.deviation, samples[0].summary.count) == (deviation, None)
    figure = figures(bench, run)[PREFILL, "16"]
    assert (figure["value"], figure["n"], figure["low"]) == (mean, None, None)


def test_each_test_has_its_own_case_in_one_run(bench, home):
    tests = [(512, 0, 0), (0, 128, 0), (0, 128, 512), (0, 256, 0), (512, 0, 4096), (512, 128, 0)]
    rows = [row(10.0 * n, n_prompt=p, n_gen=g, n_depth=d) for n, (p, g, d) in enumerate(tests, 1)]
    [run] = ids(bench, save(home, *rows))
    assert means(bench, run) == {
        (PREFILL, "512"): 10,
        (DECODE, "0"): 20,
        (DECODE, "512"): 30,
        (DECODE, "tg256"): 40,
        (PREFILL, "pp512 @ d4096"): 50,
        ("total_tokens_per_s", "pp512+tg128"): 60,
    }


def test_another_setting_is_another_run_even_one_we_do_not_know(bench, home):
    rows = [row(), row(flash_attn=True), row(type_k="q8_0"), row(new_knob=3)]
    imported = bench("import", save(home, *rows), "--json").data
    settings = [setup(home, run["id"]).settings for run in imported]
    assert [run["twins"] for run in imported] == [[]] * 4
    assert settings[1]["flash_attention"] == "on"
    assert (settings[2]["kv_cache_type"], settings[3]["new_knob"]) == ("q8_0/f16", "3")


@pytest.mark.parametrize(
    ("changes", "used", "placement"),
    [
        ({"gpu_info": "RX 6800 (RADV NAVI21), AMD Radeon Graphics"}, ["RX 6800"], "declared"),
        ({"gpu_info": "RTX 3090/RTX 4090"}, ["RTX 3090", "RTX 4090"], "declared"),
        ({"gpu_info": "RTX 3090, RTX 4090", "devices": "CUDA1"}, ["RTX 4090"], "declared"),
        ({"gpu_info": "RTX 3090, RTX 4090", "split_mode": "none"}, ["RTX 3090"], "declared"),
        ({"gpu_info": "RTX 3090, RTX 4090", "tensor_split": "0.00/1.00"}, ["RTX 4090"], "declared"),
        ({"gpu_info": "RTX 3090", "n_cpu_moe": 12}, ["RTX 3090"], "partial"),
        ({"gpu_info": "RTX 3090", "rpc_servers": "10.0.0.2:50052"}, ["RTX 3090"], "partial"),
        (TWO_BACKENDS, ["RTX 3090", "RX 6800"], "declared"),
        (TWO_BACKENDS | {"devices": "Vulkan0"}, ["RX 6800"], "declared"),
        (TWO_BACKENDS | {"gpu_info": "RTX 3090, RTX 3090"}, ["RTX 3090"], "declared"),
        ({"gpu_info": "RTX 3090, RTX 3090"}, ["RTX 3090", "RTX 3090"], "declared"),
        ({"devices": "none"}, [], "cpu"),
        ({"gpu_info": ""}, [], "unknown"),
    ],
)  # fmt: skip
def test_only_the_cards_that_ran_it_are_credited(bench, home, changes, used, placement):
    hardware = setup(home, *ids(bench, save(home, row(**changes)))).hardware
    assert ([gpu.name for gpu in hardware.used], hardware.placement) == (used, placement)


def test_a_folder_of_results_may_hold_a_readme(bench, home):
    write(home.root / "old" / "README.md", "# My results")
    assert "holds no llama-bench results" in bench("import", "old", status=2).stderr
    write(home.root / "old" / "console.txt", TABLE)
    done = bench("import", "old", *DATE, "--json")
    assert [run["outcome"] for run in done.data] == ["new"]
    assert "README.md" in done.stderr
    bench("import", "old/README.md", "old/console.txt", status=2)


def test_a_rig_names_the_card_only_where_the_file_does_not(bench, home):
    write(home.root / "bench.toml", '[rigs.big]\ngpus = ["Radeon 8060S"]')
    rows = [row(), row(gpu_info="AMD Radeon Graphics")]
    runs = ids(bench, save(home, *rows), "--rig", "big")
    names = [setup(home, run).hardware.used[0].name for run in runs]
    assert names == ["NVIDIA GeForce RTX 3090", "Radeon 8060S"]
    assert "Did you mean 'big'" in bench("import", "rows.jsonl", "--rig", "bigg", status=2).stderr


def test_importing_again_changes_nothing_and_a_grown_file_adds_its_new_rows(bench, home):
    first = ids(bench, save(home, row()), "--label", "build=hip")
    before = stored(home)
    assert ids(bench, "rows.jsonl") == ids(bench, "rows.jsonl", "--label", "build=hip") == first
    assert stored(home) == before
    grown = bench("import", save(home, row(), row(50.0, n_prompt=1024)), "--json").data
    assert [(run["outcome"], run["twins"]) for run in grown] == [("new", []), ("unchanged", [])]
    assert means(bench, grown[0]["id"]) == {(PREFILL, "1024"): 50}


def test_a_repeated_test_reaches_a_page_only_with_labels(bench, home):
    imported = bench("import", save(home, row(180.0), row(944.0)), "--json")
    slow, fast = (run["id"] for run in imported.data)
    assert imported.data[0]["twins"] == [fast]
    assert "--label" in imported.stderr
    assert not [page for page in pages(bench).values() if not page["blockers"]]

    bench("import", slow, "--label", "blas=rocblas")
    bench("import", fast[:6], "--label", "blas=hipblaslt")
    before = stored(home)
    bench("import", "rows.jsonl")
    bench("import", slow, "--label", "blas=rocblas")
    assert stored(home) == before
    approve(bench, "speed-rtx-3090-imported")
    edition = published(home, "speed-rtx-3090-imported")
    labels = {series.key: series.setup.labels["blas"] for series in edition.series}
    assert {labels[f.series]: f.value for f in edition.figures} == {
        "rocblas": 180,
        "hipblaslt": 944,
    }


def test_a_run_that_was_excluded_stays_so_when_more_is_declared(bench, home):
    [run] = ids(bench, save(home, row()))
    bench("exclude", run, "--reason", "The fan was off.")
    assert ids(bench, "rows.jsonl", "--label", "a=b") != [run]
    assert not pages(bench)


def test_the_model_file_declares_the_hash_of_its_own_model(bench, home):
    write(home.root / "b.gguf", "weights")
    name = save(home, row(model_filename="x/a.gguf"), row(model_filename="C:\\x\\b.gguf"))
    models = [setup(home, run).model for run in ids(bench, name, "--model-file", "b.gguf")]
    assert [(model.sha256, model.sha256_origin) for model in models] == [
        (None, "unknown"),
        (hashlib.sha256(b"weights").hexdigest(), "declared"),
    ]
    write(home.root / "c.gguf", "other")
    assert "several models" in bench("import", name, "--model-file", "c.gguf", status=2).stderr
    assert "cannot read" in bench("import", name, "--model-file", "d.gguf", status=2).stderr
    assert "right file" in bench("import", name, "--model-file", "b.gguf").stderr


def test_a_missing_date_is_asked_for_and_a_recorded_one_is_kept(bench, home):
    assert "--date" in bench("import", CAPTURES / "bench.md", status=2).stderr
    runs = ids(
        bench, CAPTURES / "bench.md", save(home, row(test_time="2024-05-01T10:00:00Z")), *DATE
    )
    days = [str(read_journal(journal_path(home, run)).header.started_at.date()) for run in runs]
    assert days == ["2026-08-14", "2024-05-01"]


def test_a_pasted_console_gives_the_card_the_file_and_the_count(bench, home):
    write(
        home.root / "post.txt",
        "My numbers:\n```\n$ ./llama-bench -m ~/m/tiny-Q8_0.gguf -r 3\n"
        "  Device 0: NVIDIA GeForce RTX 4090, compute capability 8.9, VMM: yes\n"
        + TABLE.replace("BLAS", "CUDA").replace("pp16", "pp 16")
        + "```\n| card | price |\n|---|---|\n| 4090 | 1,600 |\n",
    )
    [run] = ids(bench, "post.txt", *DATE)
    made = setup(home, run)
    assert (made.model.name, made.engine.version) == ("tiny-Q8_0", "b1-3c585b3")
    assert made.hardware.used[0].name == "NVIDIA GeForce RTX 4090"
    assert made.settings["flash_attention"] == "default"
    assert figures(bench, run)[PREFILL, "16"]["n"] == 3


def as_spreadsheet(text):
    rows = [
        [re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", c) for c in r] for r in csv.reader(text.splitlines())
    ]
    return "\ufeffResults\r\n\r\n" + "".join(";".join(cells) + ";\r\n" for cells in rows)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("bench.csv", as_spreadsheet),
        ("bench.csv", lambda text: f"ggml_cuda_init: found 1 CUDA devices:\n{text}\n{text}"),
        ("bench.json", lambda text: text.rstrip().removesuffix("]")),
        ("bench.json", lambda text: f"load_backend: loaded CPU backend\n{text}{text}"),
        ("bench.jsonl", lambda text: text.replace("\n", "\r\n\r\n")),
        ("bench.md", lambda text: re.sub(r"(?m)^", "> ", text.replace("±", "+/-"))),
        ("bench.md", lambda text: re.sub(r"(?m)^\||\|$", "", text)),
    ],
)
def test_a_file_as_people_save_it_is_the_same_run(bench, home, name, change):
    write(home.root / "saved.txt", change((CAPTURES / name).read_text(encoding="utf-8")))
    assert ids(bench, "saved.txt", *DATE) == ids(bench, CAPTURES / name, *DATE)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("bench.csv", "cpu_info,", "", "line 2: the row has 41 fields and the header has 40"),
        ("bench.csv", '"4.434683"', '"4434683"', "line 3: avg_ts (4.43468e+06) does not fit"),
        ("bench.csv", '"4.434683"', '"nan"', "line 3: avg_ts is 'nan'"),
        ("bench.csv", '"143025408"', '"1.43E+08"', "line 2: model_size"),
        ("bench.csv", "2027-01-02T07:13:43Z", "01/02/2027", "line 2: test_time"),
        ("bench.jsonl", "5.974599", "59.74599", "line 2: avg_ts is 59.746, but the samples'"),
        ("bench.jsonl", "6.8233 ]}", "6.8", "not JSON"),
        ("bench.jsonl", '"poll": 50', '"poll": ' + "[" * 50_000, "line 1: nested too deeply"),
        ("bench.md", "6.06 ±", "6,06 ±", "line 4: avg_ts is '6,06'"),
        ("bench.md", "       1 |             tg4 |", " tg4 |", "line 4: the row has 6 cells"),
        ("bench.md", TABLE, "Nothing here.", "holds no llama-bench results"),
        ("bench.sql", "", "", "-o json"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_is_refused_and_nothing_is_imported(bench, home, name, old, new, message):
    write(home.root / name, (CAPTURES / name).read_text(encoding="utf-8").replace(old, new))
    refusal = bench("import", CAPTURES / "bench.json", name, *DATE, status=2).stderr
    assert name in refusal
    assert message in refusal
    assert not stored(home)


def own_numbers(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return re.findall(r"([\d.]+) ± ", text)
    if path.suffix == ".csv":
        return [line["avg_ts"] for line in csv.DictReader(text.splitlines())]
    return re.findall(r'"avg_ts": ([\d.]+)', text)


def test_every_public_file_imports_with_its_own_numbers(bench, public_data):
    paths = sorted((public_data / "llama-bench").iterdir())
    assert len(paths) > 1
    for path in paths:
        if path.name.startswith("malformed"):
            assert "27 fields" in bench("import", path, status=2).stderr
            continue
        found = [mean for run in ids(bench, path, *DATE) for mean in means(bench, run).values()]
        assert sorted(found) == pytest.approx(sorted(map(float, own_numbers(path))), rel=1e-5)


def test_the_public_pair_of_cards_gives_a_comparison(bench, home, public_data):
    bench("import", *(public_data / "llama-bench").glob("*-radv-*.json"))
    [page] = [name for name in pages(bench) if "-vs-" in name]
    approve(bench, page, "--unverified")
    edition = published(home, page)
    cards = {series.key: series.setup.hardware.name for series in edition.series}
    at_128 = {cards[f.series]: round(f.value) for f in edition.figures if f.case == "128"}
    assert at_128 == {"RX 7900 XTX": 1935, "Radeon 8060S Graphics": 862}
    assert edition.unverified == ["model_sha256"]
