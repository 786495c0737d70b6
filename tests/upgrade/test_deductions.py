import re

import pytest

from bench.catalog.deductions import SENTENCES, deduction, sentence
from bench.upgrade.descriptions import coded_deduction


@pytest.mark.parametrize("code", sorted(SENTENCES.keys() - {"other", "missing"}))
def test_a_stored_sentence_gets_its_code_and_arguments_back(code):
    names = re.findall(r"%\((\w+)\)s", SENTENCES[code].en)
    reason = deduction(code, **{name: f"{name}-1.2" for name in names})
    assert coded_deduction(sentence(reason)) == reason
    assert sentence(reason, "tr") != sentence(reason)


def test_alternative_phrases_are_translated():
    reason = coded_deduction('Missing "iade" or "geri. The end".')
    assert sentence(reason, "tr") == 'Yanıtta "iade" ya da "geri. The end" geçmiyor.'


def test_the_truth_that_follows_a_fault_is_coded_too():
    reason = coded_deduction("It recommends no version. The newest clean release is 2.1.0.")
    assert reason.code == "no_recommendation"
    assert reason.truth == deduction("newest_clean", version="2.1.0")


@pytest.mark.parametrize("text", ["It is 100% wrong.", "The answer is empty. No idea why."])
def test_any_other_sentence_is_kept_whole(text):
    assert sentence(coded_deduction(text), "tr") == text
