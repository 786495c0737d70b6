"""`bench run fidelity`, with a stand-in for llama.cpp and with the real one."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from bench.suites.fidelity import DEFAULT_TEXT, perplexity
from tests.support import real
from tests.support.scripted import COMMAND, write_gguf
from tests.support.sshd import SSHD, sshd

CAPTURE = Path(__file__).with_name("q4_0-against-q8_0.txt")
QUICK = ("--anyway", "--repeats", "2", "--max-tokens", "8")
PERPLEXITY = f"""
echo "$@" >> calls
case "$*" in
  *broken*"--ctx-size"*) [ -e mended ] || {{ echo "error: bad tensor"; exit 1; }} ;;
esac
case "$*" in
  *--file*) echo "Final estimate: PPL = 19.2" ;;
  *) cat {shlex.quote(str(CAPTURE))} ;;
esac
"""


@pytest.fixture
def scratch(home, tmp_path, monkeypatch):
    """A build made of scripts, three files, and the folder where the logits go."""
    scripts = {"llama-server": f'exec {shlex.join(COMMAND)} "$@"', "llama-perplexity": PERPLEXITY}
    for name, script in scripts.items():
        (home.root / name).write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
        (home.root / name).chmod(0o755)
    table = f"[engines.own]\ncommand = [{json.dumps(str(home.root / 'llama-server'))}]\n"
    (home.root / "bench.toml").write_text(table, encoding="utf-8")
    for name in ("reference", "small", "broken"):
        write_gguf(home.root / f"{name}.gguf")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "homelab-bench" / "scratch"


def run(bench, *more, **options):
    return bench("run", "fidelity", "--reference", "reference.gguf", *QUICK, *more, **options)


def overall(shown):
    return {figure["metric"]: figure for figure in shown["figures"] if figure["case"] is None}


def test_the_reference_is_read_once_at_full_precision_and_its_logits_are_removed(
    bench, home, scratch
):
    models = ("--model", "small.gguf", "--model", "reference.gguf")
    runs = run(bench, *models, "--set", "kv_cache_type=q8_0", "--json").data
    calls = (home.root / "calls").read_text(encoding="utf-8").splitlines()
    assert [re.search(r"--cache-type-v (\w+)", call)[1] for call in calls] == [
        "f16",
        "q8_0",
        "q8_0",
    ]
    assert list(scratch.iterdir()) == []

    figures = overall(runs[0])
    divergence = figures["kl_divergence"]
    assert (divergence["value"], divergence["n"]) == (0.264922, 9)
    assert divergence["high"] - divergence["value"] == pytest.approx(0.0365, abs=1e-4)
    assert figures["file_gib"]["value"] == (home.root / "small.gguf").stat().st_size / 2**30
    assert figures["short_decode_tokens_per_s"]["n"] == 2


def test_a_failed_program_is_quoted_and_resume_finishes_the_run(bench, home, scratch):
    assert "bad tensor" in run(bench, "--model", "broken.gguf", status=3).stderr
    assert list(scratch.iterdir()) == []
    (home.root / "mended").touch()
    (resumed,) = bench("resume", "last", "--json").data
    assert overall(resumed)["kl_divergence"]["value"] == 0.264922


def test_a_disk_without_room_is_refused_before_the_program_runs(bench, home, scratch, monkeypatch):
    monkeypatch.setattr(perplexity, "LARGEST_VOCABULARY", 10**15)
    assert "give --text a shorter file" in run(bench, "--model", "small.gguf", status=3).stderr
    assert not (home.root / "calls").exists()


def test_another_text_is_not_compared_with_the_default_one(bench, home, scratch):
    (home.root / "own.txt").write_text("Başka bir metin.", encoding="utf-8")
    texts = ([], ["--text", "own.txt"])
    ids = [run(bench, "--model", "small.gguf", *text, "--json").data[0]["id"] for text in texts]
    assert "suite_sha256" in bench("compare", *ids, status=1).output


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--model", "small.gguf"], "--reference FILE.gguf"),
        (["--model", "small.gguf", "--reference", "refrence.gguf"], "Did you mean"),
        (["--model", "m", "--reference", "reference.gguf", "--engine", ":1"], "on GGUF files"),
        (["--model", "small.gguf", "--reference", "small.gguf", "--text", "no.txt"], "Cannot read"),
        (["--model", "deep.gguf", "--reference", "reference.gguf"], "not files of one model"),
    ],
)
def test_bad_input_gets_the_fix(bench, home, scratch, arguments, said):
    write_gguf(home.root / "deep.gguf", architecture="qwen3")
    assert said in bench("run", "fidelity", *arguments, status=2).stderr


@pytest.mark.real
def test_over_ssh_the_figures_are_those_of_the_program_run_by_hand(bench, home, tmp_path, need):
    need(SSHD, "needs sshd")
    reference, small = real.models()
    text = home.root / "short.txt"
    text.write_text(DEFAULT_TEXT.read_text(encoding="utf-8")[:4800], encoding="utf-8")
    program = [real.llama_server().with_name("llama-perplexity"), "-t", "1"]
    program += ["--kl-divergence-base", tmp_path / "logits"]
    subprocess.run([*program, "-m", reference, "-f", text], check=True, capture_output=True)
    quantised_cache = ["-m", small, "-ctk", "q8_0", "-ctv", "q8_0", "--kl-divergence"]
    by_hand = subprocess.run([*program, *quantised_cache], check=True, capture_output=True).stdout

    with sshd(tmp_path / "ssh") as ssh:
        (home.root / "bench.toml").write_text(
            f"[rigs.far]\nssh = {json.dumps(ssh)}\n"
            f'[engines.own]\nrig = "far"\ncommand = ["{real.llama_server()}"]\n',
            encoding="utf-8",
        )
        files = ("--reference", reference, "--model", small, "--text", text)
        settings = ("--set", "threads=1", "--set", "kv_cache_type=q8_0")
        (shown,) = bench("run", "fidelity", *files, *settings, *QUICK, "--json").data
    for metric, line, scale in [
        ("kl_divergence", rb"Mean +KLD: +(\S+)", 1),
        ("perplexity_ratio", rb"Mean PPL\(Q\)/PPL\(base\) +: +(\S+)", 1),
        ("top_token_agreement", rb"Same top p: +(\S+)", 100),
    ]:
        theirs = float(re.search(line, by_hand)[1]) / scale
        assert overall(shown)[metric]["value"] == pytest.approx(theirs, rel=1e-4)
