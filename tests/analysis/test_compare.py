import pytest

from bench.records import Sampling
from tests.support.runs import figure, scored_run, setup, speed_run

OTHER_CARD = "AMD Radeon RX 7900 XTX"


def decode(result):
    return figure(result.data, "decode_tokens_per_s", "1000")


def test_two_cards_with_one_model_file_are_compared(bench, home):
    first, second = speed_run(home, 50), speed_run(home, 75, on=setup(gpu=OTHER_CARD))
    result = bench("compare", first, second, "--json")
    assert (result.data["varies"], result.data["unverified"]) == ("gpu", [])
    assert (decode(result)["ratios"], decode(result)["ahead"]) == ({second: 1.5}, second)
    assert "RX 7900 XTX is ahead" in bench("compare", first, second).stdout


def test_a_gap_under_five_percent_is_not_separated_however_tight_the_samples(bench, home):
    first, second = speed_run(home, 100), speed_run(home, 104, on=setup(gpu=OTHER_CARD))
    assert decode(bench("compare", first, second, "--json"))["ahead"] is None


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"sha256": "f" * 64}, "f" * 64),
        ({"version": "0.25.0"}, "engine_version differs: 0.24.0 and 0.25.0"),
        ({"settings": {"flash_attention": "off"}}, "flash_attention differs: on and off"),
        ({"labels": {"fan": "max"}}, "label.fan differs: (none) and max"),
        ({"sampling": Sampling(temperature=0.5)}, "temperature=0.5"),
        ({"imported_from": "llama-bench"}, "bench and llama-bench"),
    ],
)
def test_a_second_difference_is_refused_and_named(bench, home, change, named):
    settings = {"settings": {"flash_attention": "on"}}
    first = speed_run(home, on=setup(**settings))
    second = speed_run(home, on=setup(gpu=OTHER_CARD, **settings | change))
    assert named in bench("compare", first, second, status=1).stderr


def test_an_unknown_hash_is_not_verified_and_an_unknown_setting_is_listed(bench, home):
    first = speed_run(home, on=setup(settings={"flash_attention": "on"}))
    second = speed_run(home, on=setup(gpu=OTHER_CARD, sha256=None))
    found = bench("compare", first, second, "--json").data
    assert found["unverified"] == ["model_sha256"]
    assert found["held_equal"]["setting.flash_attention"] is None


def test_unknown_hashes_do_not_make_two_models_one(bench, home):
    first = speed_run(home, on=setup("a", sha256=None))
    second = speed_run(home, on=setup("b", gpu=OTHER_CARD, sha256=None))
    assert "model differs: a and b" in bench("compare", first, second, status=1).stderr


@pytest.mark.parametrize(
    ("other", "varies"),
    [
        (setup("gemma3:12b"), "model"),
        (setup("qwen3:8b-q8_0", quantisation="Q8_0"), "quantisation"),
        (setup(version="0.25.0"), "engine"),
        (setup(labels={"chunk": "800"}), "chunk"),
        (setup(), None),
    ],
)
def test_the_variable_is_inferred(bench, home, other, varies):
    runs = speed_run(home), speed_run(home, on=other)
    assert bench("compare", *runs, "--json").data["varies"] == varies


def test_one_card_name_with_two_sizes_of_memory_is_two_cards(bench, home):
    large = setup(gpu="RTX 4060 Ti")
    card = large.hardware.used[0].model_copy(update={"memory_bytes": 8188 * 2**20})
    small = setup(hardware=large.hardware.model_copy(update={"used": [card]}))
    runs = speed_run(home, on=large), speed_run(home, on=small)
    assert bench("compare", *runs, "--json").data["varies"] == "gpu"
    assert "24 GiB and 8 GiB" in bench("compare", *runs, "--varies", "model", status=1).stderr


def test_two_models_do_not_pass_for_two_quantisations(bench, home):
    runs = speed_run(home), speed_run(home, on=setup("gemma3:12b", quantisation="Q8_0"))
    assert "model_sha256" in bench("compare", *runs, "--varies", "quantisation", status=1).stderr


@pytest.mark.parametrize(
    ("varies", "other", "labels"),
    [
        ("Quantization", setup(quantisation="Q8_0", sha256="f" * 64), ["Q4_K_M", "Q8_0"]),
        ("fan-speed", setup(labels={"fan_speed": "max"}), ["unknown", "max"]),
    ],
)
def test_a_variable_labels_its_runs_however_it_is_spelled(bench, home, varies, other, labels):
    runs = speed_run(home), speed_run(home, on=other)
    found = bench("compare", *runs, "--varies", varies, "--json").data
    assert [run["label"] for run in found["runs"]] == labels


def test_of_three_runs_the_two_that_lead_are_named(bench, home):
    rates = {"RTX 3060": 40, "RTX 3090": 100, "RTX 4080": 102}
    runs = [speed_run(home, rate, on=setup(gpu=name)) for name, rate in rates.items()]
    assert "RTX 4080 and RTX 3090: not separated" in bench("compare", *runs).stdout


def test_a_variable_that_the_runs_lack_gets_a_suggestion(bench, home):
    runs = speed_run(home), speed_run(home, on=setup(labels={"chunk": "800"}))
    assert "'chunk'?" in bench("compare", *runs, "--varies", "chunks", status=2).stderr


def test_recommended_sampling_is_one_policy(bench, home):
    runs = [
        scored_run(
            home, [1], on=setup(m, sampling=Sampling(top_p=p), sampling_policy="recommended")
        )
        for m, p in (("a", 0.8), ("b", 0.9))
    ]
    assert bench("compare", *runs, "--json").data["varies"] == "model"


@pytest.mark.parametrize(("differing", "wins"), [(5, False), (6, True)])
def test_a_winner_takes_six_questions_that_differ(bench, home, differing, wins):
    better = scored_run(home, [1] * 10)
    worse = scored_run(home, [0] * differing + [1] * (10 - differing), on=setup("other"))
    score = figure(bench("compare", worse, better, "--json").data, "score")
    assert score["ahead"] == (better if wins else None)


def test_an_incomplete_run_is_not_compared(bench, home):
    runs = speed_run(home), speed_run(home, complete=False)
    assert "bench resume" in bench("compare", *runs, status=1).stderr
