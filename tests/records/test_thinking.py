"""Telling raw thinking from the answer, in the formats of each family's chat template."""

import pytest

from bench.records import Exchange
from bench.records.thinking import split_thinking, thinking_mismatch

FORMATS = [
    "<think>\n{}\n</think>\n\n{}",
    "{}</think>{}",
    "{} </think> {}",
    "<thinking>{}</thinking>{}",
    "<thought>{}</thought>{}",
    "<seed:think>{}</seed:think>{}",
    "<mm:think>{}</mm:think>{}",
    "<ifm|think_fast>{}</ifm|think_fast>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|channel|>analysis<|message|>{}<|end|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "analysis{}assistantfinal{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|open|>think<|sep|>{}<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|>",
    "<|content_thinking|>{}<|end_message|><|message_model|><|content_text|>{}<|end_message|>",
    "<|think|>{}<|end|><|begin|>assistant<|content|>{}",
    "<|inner_prefix|>{}<|inner_suffix|>{}",
    "{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
]


@pytest.mark.parametrize("form", FORMATS)
def test_each_familys_thinking_is_set_apart(form):
    assert split_thinking(form.format("Could it be Oslo?", "Bergen.")) == (
        "Could it be Oslo?",
        "Bergen.",
    )


@pytest.mark.parametrize("form", [form for form in FORMATS if not form.startswith("{}")])
def test_thinking_that_was_cut_off_leaves_no_answer(form):
    assert split_thinking(form.partition("{}")[0] + "It is Oslo") == ("It is Oslo", "")


@pytest.mark.parametrize(
    "answer",
    [
        "It is a closing tag: `</thought>` ends a block.",
        "Some models put `<think>` before their reasoning.",
        'Split the reply at "</think>" first.',
        "The </think> tag ends it, and <think> begins it.",
        "Write `<think>plan</think>` first.",
        "Like this:\n```xml\n<think>\nplan\n</think>\n```\nThat is all.",
        "analysis of variance",
        "Phi ends a turn with <|end|>",
    ],
)
def test_a_quoted_tag_is_part_of_the_answer(answer):
    assert split_thinking(answer) == ("", answer)
    if "<|end|>" not in answer:
        assert split_thinking(f"<think>easy</think>{answer}") == ("easy", answer)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>I could write `</think>` here.</think>30", "30"),
        ("<think>so it is 5 </think> the answer is 6", "the answer is 6"),
        ("<think>```py\nopen fence</think>\n```\n30\n```", "```\n30\n```"),
        ("Let me see.\n<think>14?</think>\n30", "30"),
        ("30\n<think>or was it", "30"),
    ],
)
def test_a_block_is_found_wherever_it_stands(text, answer):
    assert split_thinking(text).answer == answer
    assert split_thinking(answer) == ("", answer)


def test_thinking_is_checked_against_what_was_asked():
    plain = Exchange(outcome="stop", text="4", thinking_tokens=0)
    hidden = Exchange(outcome="stop", text="4", thinking_tokens=90)
    failed = Exchange(outcome="failed", error="reset")
    assert "thought in 1 of 2" in thinking_mismatch(False, [plain, hidden, failed])
    assert "did not think" in thinking_mismatch("high", [plain])
    assert thinking_mismatch(True, [plain, hidden]) is None
    assert thinking_mismatch(False, [plain]) is None
    assert thinking_mismatch(True, [failed]) is None
