"""Each suite once on a real engine, shortened. The model is tiny, so its score is not checked."""

import pytest

from tests.support.assistants import overall, write_set
from tests.support.real import OLLAMA_MODELS, models, real_ollama

pytestmark = pytest.mark.real

SHORT = ("--repeats", 1, "--max-tokens", 24, "--json")
CAPITALS = [
    {"question": "What is the capital of France? Answer in one word.", "must_contain": ["Paris"]},
    {"question": "What is the capital of France? Answer in one word.", "must_contain": ["Ankara"]},
]


def test_every_suite_runs_on_real_llama_cpp(bench):
    suites = ("thinkbench", "hardbench", write_set(*CAPITALS))
    runs = bench("run", *suites, "--model", models()[0], "--set", "threads=1", *SHORT).data
    assert [run["status"] for run in runs] == ["complete"] * 3
    think, hard, own = map(overall, runs)

    assert 0 < think["output_tokens"] <= 24
    assert think["decode_tokens_per_s"] > 0
    assert think["thinking_tokens"] == 0
    assert hard["hit_limit"] > 0
    assert hard["right"] + hard["wrong"] + hard["hit_limit"] == 10
    assert (own["right"], own["wrong"]) == (1, 1)


def test_a_set_is_scored_and_judged_on_real_ollama(bench, tmp_path):
    tested, judge = OLLAMA_MODELS[1], OLLAMA_MODELS[0]
    with real_ollama(tmp_path) as url:
        arguments = ("--engine", url, "--model", tested, "--judge", judge, *SHORT)
        [run] = bench("run", write_set(CAPITALS[1]), *arguments).data
    assert (run["status"], overall(run)["score"]) == ("complete", 0)

    # So small a judge may not keep to the form. Then its figure must be absent, and not zero.
    [answer] = bench("review", "--json").data
    assert answer["judge"]["by"].startswith(judge)
    assert ("judge_score" in overall(run)) == ("reason" in answer["judge"])
