"""Whole replies against a question's checks. The scores are model-labelled."""

import pytest

from bench.records import Case, Exchange, Sample, now
from bench.suites.checks import score
from bench.suites.choices import chosen_letter
from bench.suites.questions import token_counts


def scored(reply, question="?", **checks):
    exchanges = [Exchange(outcome="stop", text=reply)]
    sample = Sample(case="1", status="ok", started_at=now(), ended_at=now(), exchanges=exchanges)
    return score(Case(id="1", question=question, expected=checks), sample).values["score"]


@pytest.mark.parametrize(
    ("phrase", "reply"),
    [
        ("B", "Probably the last one, D."),
        ("no", "I don't know."),
        ("no", "Nothing is noted about that node now."),
        ("yes", "Close your eyes."),
        ("TR", "I cannot name the country. Try again."),
        ("ANSWER: A", "Answer: After some thought, C."),
        ("ANSWER: A", "Answer: a bit unclear."),
        ("B", "Vitamin B12"),
        ("geçerli", "Bu belge gayrigeçerlidir."),
        ("нет", "интернет"),
        *((letter, "As a language model, I'd decline because I can't tell.") for letter in "ABCD"),
    ],
)
def test_a_phrase_does_not_match_inside_a_word(phrase, reply):
    assert scored(reply, must_contain=[[phrase]]) == 0
    assert scored(reply, must_not_contain=[phrase]) == 1


@pytest.mark.parametrize(
    ("phrase", "reply"),
    [
        ("no", "No, it is not."),
        ("A", "A is right."),
        ("ANSWER: D", "ANSWER: $D$"),
        ("ANSWER: D", "ANSWER: (D)"),
        ("ANSWER: D", r"ANSWER: $\boxed{\text{D}}$"),
        ("(D)", "It is (D)."),
        ("6 ay", "Süre 6 aydır."),
        ("6 ay", "6 aylık garanti"),
        ("ev", "Evdeki cihaz"),
        ("su", "Suya dayanıklı"),
        ("500 TL", "500 TL'dir."),
        ("GB", "It has 24GB."),
        ("iade", "İadeler kabul edilir."),
        ("北京", "首都是北京市。"),
        ("B", "答案是B。"),
        ("서울", "수도는 서울입니다."),
        ("กรุงเทพ", "เมืองหลวงคือกรุงเทพมหานคร"),
    ],
)
def test_suffixes_and_scripts_without_spaces_still_match(phrase, reply):
    assert scored(reply, must_contain=[[phrase]]) == 1


@pytest.mark.parametrize(
    "reply",
    [
        *(
            f"She pays **{amount}** for 3 shirts."
            for amount in ("$45", r"\$45", "€45", "45 €", "45₺", "US$45", "45 TL'dir", "USD 45")
        ),
        *(f"About **{share}** of the 3 classes." for share in ("45%", "%45", "45 percent")),
        "It weighs **45kg**, in 3 bags.",
        "It covers **45 square metres.** That is 3 rooms.",
        "The answer is £45, for 3 shirts.",
        "Cevap: yüzde 45 (3 sınıfta).",
        r"\boxed{€45}",
        "It is <|begin_of_box|>45<|end_of_box|>, from 15 rows of 3.",
        "答案是45。",
        "答案是45，共3步。",
        "一共**45个**，分3组。",
        "答えは45です（3回）。",
        "정답은 45입니다. 3단계.",
        "Die Antwort ist 45, nach 3 Schritten.",
        "La respuesta es 45, en 3 pasos.",
        "Ответ: 45, за 3 шага.",
        "উত্তর ৪৫",
        "الجواب ٤٥",
        "analysisMultiply 15 by 3.assistantfinal45",
    ],
)
def test_an_integer_is_read_with_its_unit_and_in_other_languages(reply):
    assert (scored(reply, answer=45), scored(reply, answer=3)) == (1, 0)


@pytest.mark.parametrize(
    ("question", "reply", "wanted", "right"),
    [
        ("?", "Sales were $2,340 million.", 2340, 1),
        ("?", "Sales were $2,340 million.", 2_340_000_000, 1),
        ("?", "Toplam 2,5 milyon.", 2_500_000, 1),
        ("?", "答案是5万。", 50_000, 1),
        ("How many million?", "70 million", 70, 1),
        ("How many?", "70 million", 70, 0),
        ("Kaç bina var?", "70 bin", 70, 0),
    ],
)
def test_millions_are_a_factor_or_a_unit(question, reply, wanted, right):
    assert scored(reply, question, answer=wanted) == right


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Oslo?</think>\nBergen.",
        "Oslo?</think>Bergen.",
        "<thinking>Oslo?</thinking>Bergen",
        "[THINK]Oslo?[/THINK]Bergen",
        "<|channel|>analysis<|message|>Oslo?<|end|><|channel|>final<|message|>Bergen",
        "<|channel|>analysis<|message|>Could it be Oslo?<|end|>Bergen.",
        "<|channel>thought\nCould it be Oslo?<channel|>Bergen.",
        "<think>Oslo</think>Bergen. The tag `</thought>` ends a block.",
        "Some put `<think>` first. Bergen.",
    ],
)
def test_raw_thinking_is_no_part_of_the_answer(reply):
    assert scored(reply, must_contain=[["Bergen"]], must_not_contain=["Oslo"]) == 1


def test_thinking_that_never_ends_leaves_no_answer():
    assert scored(r"<think>maybe \boxed{70}, but wait", answer=70) == 0


def test_raw_thinking_is_counted_by_its_share_of_the_text():
    text = f"[THINK]{'x' * 300}[/THINK]{'y' * 100}"
    turn = Exchange(outcome="stop", text=text, output_tokens=100, thinking_tokens=0)
    assert list(token_counts([turn]))[-1] == ("thinking_tokens", 75, "estimated")


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b)",
        "(B) Paris",
        "B. Paris is the capital, unlike A.",
        "ANSWER: $B$",
        "answer: b",
        r"A is tempting, but \boxed{\text{B}}",
        "<|begin_of_box|>B<|end_of_box|>",
        '{"answer": "B", "not": "C"}',
        "A) Lyon is small.\nB) Paris is large.\n\nThe correct answer is **B) Paris**.",
        "The answer is A. Wait, no: the answer is B.",
        "The answer is B, A is too small.",
        "A good question. I think it's B.",
        "Answer: After some thought, B.",
        "It is not A, and C is wrong too. That leaves B.",
        "Of A, B and C, only **B** fits.",
        "Option B is correct, unlike C.",
        "Answer: B\n\nExplanation: answer A is incorrect, since Lyon is smaller.",
        "Doğru cevap B'dir.",
        "A değil, B şıkkı.",
        "答案是B。",
        "It is Paris.",
    ],
)
def test_the_chosen_option_is_read(reply):
    assert chosen_letter(reply, ["Lyon", "Paris", "Nice"]) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "As a language model, I can't decide. A person could.",
        "Answer: I don't know.",
        "The answer is A or B.",
        "It could be B, or perhaps C.",
        "The answer is not B.",
        "A) Lyon\nB) Paris\nC) Nice",
        "Lyon or Paris.",
        "Written in C++, with vitamin B12.",
        pytest.param("A, " * 30_000 + "B", id="long"),
        pytest.param("answer " * 30_000, id="looping"),
    ],
)
def test_a_refusal_or_a_hedge_chooses_nothing(reply):
    assert chosen_letter(reply, ["Lyon", "Paris", "Nice"]) is None
    assert scored(reply, choice="B") == 0
