"""Console output as people paste it, and results that the first release imported."""

import shutil
from pathlib import Path

import pytest

from tests.support.publishing import approve, pages, published, write

HERE = Path(__file__).parent
PASTED = HERE / "pasted"
DATE = ("--date", "2026-08-14")
DECODE = "decode_tokens_per_s"
SMALL = (PASTED / "same-file-name-other-model" / "small.md").read_text(encoding="utf-8")
COMMAND = SMALL.splitlines()[0]
# The first release made format-1/ from these.
FIRST_FILES = (
    HERE / "captures" / "bench.jsonl",
    PASTED / "card-counted-twice" / "console.txt",
    PASTED / "same-file-name-other-model" / "small.md",
)


def test_two_models_with_one_file_name_are_never_compared(bench, imported):
    runs = imported(PASTED / "same-file-name-other-model", *DATE)
    models = {run["model"]["name"]: run["model"]["parameters"] for run in runs}
    assert models == {
        "ggml-model-Q4_K_M (llama 8B)": 8_030_000_000,
        "ggml-model-Q4_K_M (llama 34B)": 33_740_000_000,
    }
    assert not [page for page in pages(bench) if "-vs-" in page]


@pytest.mark.parametrize(
    ("old", "new", "is_compared"),
    [
        ("", "", True),
        ("4.58 GiB | 8.03 B", "4.07 GiB | 7.24 B", False),
        (".gguf", ".gguf -fa 1", False),
        (".gguf", ".gguf --numa distribute", False),
        ("./llama", "GGML_CUDA_FORCE_MMQ=1 ./llama", False),
        (".gguf", ".gguf -p 512 -n 128 -o md | tee -a log", True),
    ],
)
def test_cards_are_compared_only_on_one_model_and_one_command(bench, home, old, new, is_compared):
    first = SMALL.replace("ggml-model", "otter")
    write(home.root / "a.md", first)
    write(home.root / "b.md", first.replace("3060", "4090").replace(old, new))
    bench("import", "a.md", "b.md", *DATE)
    assert any("-vs-" in page for page in pages(bench)) == is_compared


@pytest.mark.parametrize("joint", [" ", " \\\n  ", " ^\n", " `\n>> "])
def test_flags_become_settings_and_a_token_does_not(home, imported, joint):
    flags = ["-fa on", "-ctk q8_0", "-t 4,8", "-hft hf_secret", "--key /home/ayse/k", "-r 3"]
    write(home.root / "a.md", SMALL.replace(COMMAND, joint.join([COMMAND, *flags])))
    [run] = imported("a.md", *DATE)
    wanted = {"flash_attention": "on", "kv_cache_type": "q8_0/f16", "key": "set"}
    assert wanted.items() <= run["settings"].items()
    assert run["figures"][0]["n"] == 3
    [journal] = home.runs.iterdir()
    assert "secret" not in journal.read_text(encoding="utf-8")


def test_output_that_powershell_redirected_is_the_same_run(home, imported):
    write(home.root / "a.md", SMALL)
    (home.root / "b.txt").write_text(SMALL.replace("±", "┬▒"), "utf-16", newline="\r\n")
    assert imported("b.txt", *DATE)[0]["id"] == imported("a.md", *DATE)[0]["id"]


@pytest.mark.parametrize(
    ("name", "hardware"),
    [
        ("card-counted-twice/console.txt", "RTX 3070"),
        ("mac-named-mtl0/bare.md", "Unknown hardware"),
        ("mac-named-mtl0/named.md", "Apple M2"),
    ],
)
def test_the_card_is_the_one_that_ran_it(imported, name, hardware):
    [run] = imported(PASTED / name, *DATE)
    assert run["hardware_name"] == hardware


def test_a_card_is_counted_once_without_the_commands_too(home, imported):
    text = (PASTED / "card-counted-twice" / "console.txt").read_text(encoding="utf-8")
    write(home.root / "a.txt", text.replace("./llama-bench", "./run.sh"))
    assert imported("a.txt", *DATE)[0]["hardware_name"] == "RTX 3070"


def test_unknown_machines_are_not_ranked(bench, home):
    bench("import", PASTED / "unknown-hardware-ranked", *DATE)
    bench("approve", "--all", "--yes", "--unverified")
    for page in pages(bench):
        assert "ahead" not in [finding.key for finding in published(home, page).findings]


def test_decoding_after_a_prompt_is_decoding_at_that_depth(imported):
    [run] = imported(PASTED / "ik-generation-after-prompt", *DATE)
    assert run["values"] == {("prefill_tokens_per_s", "512"): 110, (DECODE, "tg64 @ d512"): 9.5}


def test_a_folder_of_logs_gives_the_good_one_and_names_the_other(bench):
    done = bench("import", PASTED / "log-folder", *DATE, "--json")
    assert len(done.data) == 1
    assert "crashed.log: it holds no results" in done.stderr


def test_a_table_that_is_passed_over_is_named(bench, home):
    write(home.root / "a.md", f"{SMALL}\n| Modell | Tempo |\n|---|---|\n| otter | 5 ± 1 |\n")
    assert "a.md, line 10 (Modell, Tempo)" in bench("import", "a.md", *DATE).stderr


def counting(bench):
    return {run["id"] for run in bench("list", "--json").data if run["excluded"] is None}


def test_files_that_the_first_release_imported_add_nothing(bench, home, imported):
    shutil.copytree(HERE / "format-1", home.results)
    before = counting(bench)
    runs = imported(*FIRST_FILES, *DATE) + imported(HERE / "format-1")
    assert [run["outcome"] for run in runs] == ["unchanged"] * 6
    assert counting(bench) == before

    [twice] = [run["id"] for run in runs[:3] if run["hardware_name"] == "2x RTX 3070"]
    assert f"with their ids: {twice}" in bench("import", FIRST_FILES[1], *DATE).stderr
    [mended] = imported(FIRST_FILES[1], twice)
    assert mended["hardware_name"] == "RTX 3070"
    assert counting(bench) == before - {twice} | {mended["id"]}
    bench("import", *FIRST_FILES, HERE / "format-1", *DATE)
    assert len(counting(bench)) == 3


def test_a_backup_of_the_first_release_does_not_double_what_was_imported_today(bench, home):
    bench("import", *FIRST_FILES, *DATE)
    bench("import", HERE / "format-1")
    assert counting(bench) == {path.stem for path in (HERE / "format-1" / "runs").iterdir()}
    approve(bench, "speed-rtx-3060-imported", "--unverified")
