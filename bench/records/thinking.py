"""A model's thinking: telling it from the answer, and checking it against what was asked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from bench.records.exchange import Exchange
from bench.records.setup import Think

# As the chat templates of each family write them. Most use <think>, some with a prefix.
_TAG_NAME = r"(?:seed:|mm:|ifm\|)?(?:think|thinking|thought|think_fast|think_faster)"
_OPENS = (
    rf"<{_TAG_NAME}>",
    r"\[THINK\]",  # Mistral
    r"◁think▷",  # Kimi VL
    r"<\|channel\|>analysis(?:<\|message\|>)?",  # gpt-oss
    r"<\|channel>thought",  # Gemma 4
    r"<\|START_THINKING\|>",  # Cohere
    r"<\|open\|>think<\|sep\|>",  # Kimi K3
    r"<\|content_thinking\|>",  # Inkling
    r"<\|think\|>",  # Solar
    r"<\|inner_prefix\|>",  # Apertus
)
# Whatever stands before one of these is thinking, since the template may have opened the block.
_CLOSES = (
    rf"</{_TAG_NAME}>",
    r"\[/THINK\]",
    r"◁/think▷",
    r"<\|channel\|>final<\|message\|>",
    r"<channel\|>",
    r"<\|END_THINKING\|>",
    r"<\|close\|>think<\|sep\|>",
    r"<\|content_text\|>",
    r"<\|begin\|>assistant<\|content\|>",
    r"<\|inner_suffix\|>",
    r"\[BEGIN FINAL RESPONSE\]",  # Apriel
)
# These end a message of any kind, so they close only a block that is open.
_MESSAGE_ENDS = (r"<\|end\|>", r"<\|end_message\|>")
# What some families wrap around an answer that follows thinking.
_WRAPPING = re.compile(
    r"<\|start\|>assistant|<\|begin\|>assistant|<\|message_model\|>|<\|return\|>|<\|end\|>"
    r"|<\|end_message\|>|<\|(?:START|END)_(?:RESPONSE|TEXT)\|>|\[END FINAL RESPONSE\]"
    r"|<\|(?:open|close)\|>(?:response|message)<\|sep\|>"
)

_TAG = re.compile(
    f"(?P<open>{'|'.join(_OPENS)})|(?P<close>{'|'.join(_CLOSES)})|{'|'.join(_MESSAGE_ENDS)}"
)
_CODE_OR_TAG = re.compile(rf"(?P<code>```(?s:.*?)```|`[^`\n]{{1,200}}`)|{_TAG.pattern}")
# gpt-oss, from a server that drops special tokens. The names of its channels are left over.
_HARMONY_WITHOUT_TAGS = re.compile(
    r"\s*analysis(?=[A-Z]|.*assistantfinal)(?P<thinking>.*?)(?:assistantfinal(?P<answer>.*))?",
    re.DOTALL,
)
_QUOTATION_MARKS = ("``", '""', "''", "“”", "\u2018\u2019", "«»", "()")


class SplitReply(NamedTuple):
    thinking: str
    answer: str


def split_thinking(text: str) -> SplitReply:
    """Separate raw thinking from the answer. A block that never closes is all thinking.

    A tag that the reply only quotes is left alone, and a reply with no thinking is not changed.
    """
    untagged = _HARMONY_WITHOUT_TAGS.fullmatch(text)
    if untagged:
        return SplitReply(untagged["thinking"].strip(), (untagged["answer"] or "").strip())

    thoughts: list[str] = []
    answer = ""
    start = 0  # Of the stretch that is being read.
    searched_to = 0
    in_block = False
    while True:
        # Thinking often leaves a code fence open, so fences count only outside a block.
        tag = (_TAG if in_block else _CODE_OR_TAG).search(text, searched_to)
        if tag is None:
            break
        searched_to = tag.end()
        # A tag cannot be a mere quotation if nothing else would close the block.
        is_last_close = in_block and tag.lastgroup == "close" and text.find(tag[0], tag.end()) < 0
        if tag.lastgroup == "code" or (_is_quoted(tag) and not is_last_close):
            continue
        stretch = text[start : tag.start()]
        if tag.lastgroup == "open":
            if in_block:
                continue
            answer = _unwrapped(stretch) or answer
            in_block = True
        elif tag.lastgroup == "close" or in_block:
            thoughts.append(_WRAPPING.sub("", stretch))
            in_block = False
        else:
            continue
        start = tag.end()

    if start == 0:
        return SplitReply("", text)
    if in_block:
        thoughts.append(text[start:])
    else:
        answer = _unwrapped(text[start:]) or answer
    return SplitReply("".join(thoughts).strip(), answer)


def _unwrapped(answer: str) -> str:
    return _WRAPPING.sub("", answer).strip()


def _is_quoted(tag: re.Match[str]) -> bool:
    """Whether the tag stands in quotation marks, or in the middle of a sentence."""
    before = tag.string[max(tag.start() - 2, 0) : tag.start()]
    after = tag.string[tag.end() : tag.end() + 2]
    if before[-1:] + after[:1] in _QUOTATION_MARKS:
        return True
    follows_a_word = re.fullmatch(r"[\w:,>] ", before) is not None
    is_followed_by_a_word = after.startswith(" ") and after[1:].islower()
    is_followed_by_punctuation = after.startswith((".", ",", ";", ":", ")", "'"))
    return follows_a_word and (is_followed_by_a_word or is_followed_by_punctuation)


def thinking_mismatch(asked: Think, exchanges: Iterable[Exchange]) -> str | None:
    """Say how a run's replies contradict the thinking that was asked for, if they do.

    A model may skip thinking on an easy question, so one reply with thinking is enough.
    """
    replies = [exchange for exchange in exchanges if exchange.error is None]
    with_thinking = sum(exchange.thought for exchange in replies)
    if not asked and with_thinking:
        return (
            f"Thinking was off, but the model thought in {with_thinking} of {len(replies)} replies."
        )
    if asked and replies and not with_thinking:
        return "Thinking was on, but the model did not think in any reply."
    return None
