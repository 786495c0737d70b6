"""An answer that ends before its token limit, because a context is full."""

import pytest

from tests.runner.helpers import on
from tests.support.runs import figure, write_set
from tests.support.scripted import Model, ScriptedEngine, words

LONG_AND_RIGHT = f"{words(3000)} yes"


@pytest.mark.parametrize("protocol", ["llama.cpp", "openai"])
@pytest.mark.parametrize("parallel", [1, 2])
def test_an_answer_that_the_servers_context_cuts_is_not_wrong(bench, home, protocol, parallel):
    command = ["run", write_set(home, 2), "--parallel", parallel, "--json"]
    with ScriptedEngine(protocol, LONG_AND_RIGHT, context_tokens=2048, slots=2) as engine:
        [cut] = bench(*command, *on(engine), status=3).data
        engine.context_tokens = 8192
        [resumed] = bench("resume", "--json").data
    assert figure(cut, "score") is None
    assert "Give it a larger context" in cut["detail"]
    assert (figure(resumed, "score")["value"], figure(resumed, "score")["n"]) == (1, 2)


def test_an_answer_cut_by_a_context_that_was_shrunk_to_fit_is_not_wrong(bench, home):
    with ScriptedEngine(reply=LONG_AND_RIGHT, memory_tokens=3000) as engine:
        [run] = bench("run", write_set(home, 1), *on(engine), "--json", status=3).data
    assert figure(run, "score") is None


@pytest.mark.parametrize(
    ("model", "options"),
    [(Model(context_tokens=2048), []), (Model(), ["--set", "num_ctx=2048"])],
    ids=["the model's own", "chosen by the owner"],
)
def test_filling_a_context_that_is_part_of_the_test_is_a_result(bench, home, model, options):
    with ScriptedEngine(reply=LONG_AND_RIGHT, models=[model]) as engine:
        [run] = bench("run", write_set(home, 1), *on(engine), *options, "--json").data
    assert [figure(run, name)["value"] for name in ("score", "hit_limit")] == [0, 1]
