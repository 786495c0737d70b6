import itertools
import random
from fractions import Fraction

import pytest

from bench.analysis.intervals import deviation, holm, mean_interval, sign_flip_p, t_interval, wilson
from bench.analysis.naming import short_name
from bench.catalog.metrics import DECODE
from bench.catalog.model_names import model_family
from tests.support.runs import figure, scored_run


def test_t_interval_of_five_samples():
    assert t_interval(12, deviation([10, 11, 12, 13, 14]), 5) == pytest.approx(
        (10.037, 13.963), abs=1e-3
    )
    assert mean_interval(DECODE, 12, deviation([12]), 1) == (None, None)


def test_a_perfect_score_on_ten_questions_is_72_to_100(bench, home):
    scored_run(home, [[1, 1]] * 10)
    score = figure(bench("show", "--json").data, "score")
    assert (score["value"], round(score["low"], 2), score["high"], score["n"]) == (1, 0.72, 1, 10)


def test_repeats_are_averaged_before_questions(bench, home):
    scored_run(home, [[1, 1, 1], [0]])
    assert figure(bench("show", "--json").data, "score")["value"] == 0.5


@pytest.mark.parametrize("questions", range(1, 60))
def test_a_score_lies_in_its_own_interval(questions):
    assert wilson(0, questions)[0] == 0
    assert wilson(1, questions)[1] == 1


@pytest.mark.parametrize("seed", range(20))
def test_sign_flip_equals_trying_every_flip(seed):
    chance = random.Random(seed)
    differences = [Fraction(chance.randint(-6, 6), 6) for _ in range(9)]
    sums = [
        abs(sum(sign * d for sign, d in zip(signs, differences, strict=True)))
        for signs in itertools.product((1, -1), repeat=9)
    ]
    expected = sum(total >= abs(sum(differences)) for total in sums) / len(sums)
    assert sign_flip_p(differences) == pytest.approx(expected)


def test_sign_flip_copes_with_ten_thousand_questions():
    assert sign_flip_p([Fraction(1)] * 2570 + [Fraction(-1)] * 2430 + [Fraction(0)] * 5000) == (
        pytest.approx(0.0493, abs=0.001)
    )


def test_holm_stops_at_the_first_test_that_fails():
    assert holm([0.04, 0.01, 0.03]) == [False, True, False]


@pytest.mark.parametrize(
    ("product", "short"),
    [
        ("NVIDIA GeForce RTX 3090", "RTX 3090"),
        ("AMD Radeon RX 7900 XTX (RADV NAVI31)", "RX 7900 XTX"),
        ("Radeon 8060S Graphics (RADV GFX1151)", "Radeon 8060S Graphics"),
        ("AMD Ryzen 9 7950X 16-Core Processor", "Ryzen 9 7950X"),
        ("Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz", "Core i7-8700K"),
        ("AMD EPYC", "AMD EPYC"),
    ],
)
def test_hardware_names_are_short(product, short):
    assert short_name(product) == short


@pytest.mark.parametrize(
    "name", ["Qwen3-8B-Q4_K_M.gguf", "Qwen3-8B.IQ4_XS.gguf", "Qwen3-8B-UD-Q2_K_XL", "Qwen3-8B:bf16"]
)
def test_quantisations_of_one_model_share_a_family(name):
    assert model_family(name) == "Qwen3-8B"
