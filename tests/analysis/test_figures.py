from bench.catalog.metrics import DECODE, OUTPUT_TOKENS, SCORE
from bench.records import Case, Metric, Recipe
from tests.support.runs import figure, setup, write_run


def shown(bench, home, metrics, cases, samples):
    recipe = Recipe(suite="made-up", scorer="made-up", sha256="0", cases=cases, metrics=metrics)
    return bench("show", write_run(home, recipe, samples, setup()), "--json").data


def ladder(bench, home, metrics, scores):
    """Two questions at difficulty 10, then two at 2. They take 100, 200, 300 and 400 tokens."""
    places = (10, 10, 2, 2)
    cases = [Case(id=str(n), axis="difficulty", place=place) for n, place in enumerate(places, 1)]
    samples = [
        {"case": str(n), "values": {"score": score, "output_tokens": 100 * n, "cost": 100 * n}}
        for n, score in enumerate(scores, 1)
    ]
    return shown(bench, home, metrics, cases, samples)


def test_questions_are_pooled_by_their_place_on_an_axis(bench, home):
    along_the_axis = OUTPUT_TOKENS.model_copy(update={"chart": "line"})
    run = ladder(bench, home, [SCORE, along_the_axis], [0, 1, 1, 1])
    pooled = [f for f in run["figures"] if (f["case"] or "").startswith("place:")]
    assert [(f["metric"], f["case"], f["value"]) for f in pooled] == [
        ("score", "place:difficulty=2", 1),
        ("score", "place:difficulty=10", 0.5),
        ("output_tokens", "place:difficulty=2", 350),
        ("output_tokens", "place:difficulty=10", 150),
    ]
    assert (pooled[0]["n"], round(pooled[0]["low"], 3)) == (2, 0.342)  # Wilson, for 2 of 2.


def test_a_ratio_of_totals_is_unknown_when_its_divisor_is_zero(bench, home):
    metrics = [SCORE, Metric(name="cost", unit="tokens", divided_by="score")]
    assert figure(ladder(bench, home, metrics, [0, 0, 1, 1]), "cost")["value"] == 500
    assert figure(ladder(bench, home, metrics, [0, 0, 0, 0]), "cost") is None


def test_a_disturbed_sample_is_counted_and_never_averaged(bench, home):
    taken = [("ok", 250, "quiet"), ("disturbed", 50, "busy"), ("ok", 252, "unwatched")]
    samples = [
        {
            "case": "1",
            "repeat": n,
            "status": status,
            "values": {DECODE.name: rate},
            "conditions": how,
        }
        for n, (status, rate, how) in enumerate(taken, 1)
    ]
    run = shown(bench, home, [DECODE], [Case(id="1")], samples)
    decode = figure(run, DECODE.name, "1")
    assert (decode["value"], decode["n"], decode["conditions"]) == (251, 2, "unwatched")
    assert [(gap["status"], gap["samples"]) for gap in run["not_averaged"]] == [("disturbed", 1)]
