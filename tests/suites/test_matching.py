import json
import unicodedata

import pytest

from bench.suites.integers import final_number
from bench.suites.matching import contains, source_rank


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        ("İADE YAPILMAMAKTADIR", "yapılmamaktadır"),
        ("iade yapılmamaktadır", "YAPILMAMAKTADIR"),
        ("İade mümkündür", "iade"),
        ("iade mümkündür", "İade"),
        ("İade".lower(), "iade"),
        ("LINUX IS FINE", "linux is"),
        ("STRASSE", "Straße"),
        (unicodedata.normalize("NFD", "İade süresi 14 gün"), "iade süresi 14 gün"),
        ("14 gün", unicodedata.normalize("NFD", "14 gün")),
        ("14\u00a0gün", "14 gün"),
        ("14\u202f gün", "14 gün"),
        ("14\r\n\tgün", "14 gün"),
        ("garan\u00adti\u200b", "garanti"),
        ("**14** gün", "14 gün"),
        ("14 *gün*", "14 gün"),
        ("Süre __14__ _gün_.", "süre 14 gün"),
        ("***14*** `gün`", "14 gün"),
        ("**14 gün**dür", "14 gündür"),
        ("**2**-**3** gün", "2-3 gün"),
        ("%**18** KDV", "%18"),
        ("14 gün", "**14 gün**"),
        ("Süre 14 gündür.", "14 gün"),
        ("Önce 114 gün, sonra 14 gün", "14 gün"),
        ("1, 2 yıl", "2 yıl"),
        ("Süre 14.", "14"),
        ("14'ü geçmez", "14"),
        ("İzmir’de", "İzmir'de"),
        ("09:00–18:00", "09:00-18:00"),
        ("set max_tokens", "max_tokens"),
        ("delete *.log files", "*.log"),
        ("so **bold**", "**"),
        ("2*3*4", "2*3*4"),
        (r"set max\_tokens", "max_tokens"),
        (r"\(14\) gün or $2$ yıl", "14 gün or 2 yıl"),
        ("$14$", "$14"),
        ("**14 ** gün", "14 gün"),
        ("Süre 14.¹", "14"),
        ("7-14 gün", "14 gün"),
        ("- 14 gün", "14 gün"),
        ("7/24 destek", "24"),
        ("1\u202f500 TL", "1 500 TL"),
        ("1\n500 TL", "1 500 TL"),
        ("1 500 TL değil, 500 TL", "500 TL"),
        ("in 2024 500 TL", "500 TL"),
        ("in 2024 500 TL", "2024"),
        ("at 10:30 500 TL", "500 TL"),
        ("A4 500 sayfa", "500 sayfa"),
        ("Madde 1\n500 TL", "500 TL"),
        ("1\t500 TL", "500 TL"),
        ("1 14 gün", "14 gün"),
        ("+90 212 555 12 34", "212 555 12 34"),
        ("0 212 555 12 34", "555 12 34"),
    ],
)
def test_a_phrase_is_found_however_it_is_written(answer, phrase):
    assert contains(answer, phrase)


@pytest.mark.parametrize(
    ("answer", "phrase"),
    [
        ("114 gün", "14 gün"),
        ("**114** gün", "14 gün"),
        ("2,14 gün", "14 gün"),
        ("1.500 TL", "500 TL"),
        *((f"1{gap}500 TL", "500 TL") for gap in (*" \u00a0\u2009\u202f'’", r"\,", "{,}")),
        ("**12 500** TL", "500 TL"),
        ("in 2024 1 500 TL", "500 TL"),
        ("1 000-1 500 TL", "500 TL"),
        ("2 001 500 TL", "001 500 TL"),
        ("Ücret 500 000 TL", "ücret 500"),
        ("1 500 000", "1 500"),
        ("1 500,50 TL", "500,50 TL"),
        ("140", "14"),
        ("En az -5 derece", "5 derece"),
        ("1/2 saat", "2 saat"),
        ("10:30", "30"),
        (".5 hours", "5 hours"),
        ("14,5", "14"),
        ("2.17.1", "2.17"),
        ("2*3", "23"),
        ("2**3", "23"),
        ("2⁵", "25"),
        ("14 g&#252;n", "14 gün"),
        ("14 gun", "14 gün"),
        ("sınır", "sinir"),
        ("SİNİR", "sınır"),
        ("maxtokens", "max_tokens"),
        ("the .log file", "*.log"),
    ],
)
def test_a_phrase_is_not_found_in_something_else(answer, phrase):
    assert not contains(answer, phrase)


@pytest.mark.parametrize(
    "returned",
    [
        "garanti.md",
        "GARANTİ.MD",
        "docs/garanti.md",
        "./garanti.md",
        r"C:\Belgeler\Garanti.md",
        "file:///srv/el%20kitab%C4%B1/garanti.md",
        "https://wiki.example/docs/garanti.md?rev=3#kapsam",
        "garanti.md#chunk-2",
        "garanti.md:12-20",
        "garanti.md (s. 3)",
        "garanti.md, s. 3",
        "garanti.md > Kapsam",
        "C#/garanti.md#2",
        " garanti.md\n",
    ],
)
def test_a_source_matches_as_assistants_return_it(returned):
    assert source_rank(["iade.md", returned, "garanti.md"], ["garanti.md"]) == 2


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("eski-garanti.md", "garanti.md"),
        ("eski garanti.md", "garanti.md"),
        ("garanti.md.bak", "garanti.md"),
        ("garanti (1).md", "garanti.md"),
        ("garanti.md/ek.md", "garanti.md"),
        ("2023/garanti.md", "2024/garanti.md"),
        ("garanti.md#iade", "garanti.md#kapsam"),
        ("doc-112", "12"),
        ("", "garanti.md"),
    ],
)
def test_another_source_never_matches(returned, expected):
    assert source_rank([returned], [expected]) is None


@pytest.mark.parametrize(
    ("answer", "number"),
    [
        ("The answer is **70**.", "70"),
        (r"\boxed{070}", "70"),
        (r"$\boxed{\textbf{70}}$", "70"),
        (r"\boxed{m + n = 70}", "70"),
        (r"\boxed{70^\circ}", "70"),
        (r"\boxed{70 \text{ apples}}", "70"),
        (r"\boxed{1{,}070}", "1070"),
        (r"\boxed{-5}", "-5"),
        (r"\boxed{0}", "0"),
        (r"First \boxed{12}, but really \boxed{70}. Checked in 3 ways.", "70"),
        (r"\boxed{70}, which I put in \boxed{}", "70"),
        ("Final answer: $70$, after 3 steps", "70"),
        ("Cevap: 70'tir (3 adımda).", "70"),
        ("35 + 35 = 70\n#### 70\n\nThat took 2 steps.", "70"),
        ("#### 1. Add them\nThey come to 70.", "70"),
        ("The answer is about 70, over 2 months.", "70"),
        ("Odpowiedź: 70 zł za 3 koszule", "70"),
        (r"\boxed{70\,\mathrm{m}^2}", "70"),
        ("₹1,25,000", "125000"),
        ("There are **70** apples in 3 baskets.", "70"),
        ("The answer is 35 + 35 = 70", "70"),
        ("Toplam 1.070 adet.", "1070"),
        ("70.0", "70"),
        ("It is −5.", "-5"),
        ("from 60-70", "70"),
        ("Kredi kartına 6 taksit yapılır [1][2].", "6"),
        ("6 taksit yapılır.【4:0†odeme.md】", "6"),
        ("6 taksit yapılır. (Kaynak: odeme.md, s. 3)", "6"),
        ("6 taksit yapılır.\n\n**Kaynaklar:**\n1. odeme-2024.md\n2. iade.md", "6"),
        ("It is [70].", "70"),
        ("Toplamda **70 adet** elma vardır (7 sepet × 10).", "70"),
        ("So the remainder is 70 when N is divided by 1000.", "70"),
        (r"\boxed{N \equiv 70 \pmod{1000}}", "70"),
        (r"\boxed{\text{Answer: } \color{red}{70}}", "70"),
        (r"\boxed{70\text{ cm}^2}", "70"),
        ("Toplam 1 070 TL", "1070"),
        ('{"answer": 70, "confidence": 0.9}', "70"),
        ("<answer>70</answer> (3 steps)", "70"),
        (r"Answer: $7 \times 10 = 70$", "70"),
        ("Cevap:\n1) 7 ile 10 çarpılır\n2) 70 bulunur", "70"),
        ("So...70", "70"),
        ("In 2024 500", "500"),
        ("At 10:30 500", "500"),
        (r"\boxed{1\,070}", "1070"),
        ("It is 70, not 71.", "70"),
        ("Cevap 71 değil, 70.", "70"),
        ("The answer is not 70.", None),
        ("I cannot tell.", None),
    ],
)
def test_the_final_integer_is_read(answer, number):
    assert final_number(answer) == number


@pytest.mark.parametrize("first", ["The answer is 71.", r"$\boxed{71}$", "There are **71**."])
@pytest.mark.parametrize(
    "then",
    [
        "Wait, it's 70.",
        "Wait, it’s actually **70**, not 71.",
        "No, it's not 71, it's 70 apples. That took 3 steps.",
        "Actually, 70.",
        "Sorry, I meant 70",
        "Correction: 70",
        "That is wrong. It should be 70 because 7 × 10 = 70.",
        "Wait, let me redo it: 35 + 35. So it's 70.",
        "Wait, the correct answer is 70.",
        "Wait, it's 72. No, 70.",
        "Hayır, 70 olmalı.",
        "Pardon, cevap 70'tir.",
    ],
)
def test_a_correction_replaces_the_answer_before_it(first, then):
    assert final_number(f"{first}\n{then}") == "70"


@pytest.mark.parametrize("first", ["The answer is 70.", r"$\boxed{70}$", "There are **70**."])
@pytest.mark.parametrize(
    "then",
    [
        "Wait, is it 71? No.",
        "Wait, 71 is wrong.",
        "Wait, it's not 71.",
        "Wait, let me check the first term: it's 35. Good.",
        "Wait, let me check the first term. It's 35.",
        "Actually, there are 3 other ways.",
        "Wait, it's 2 × 35.",
        "The first term is 5. Wait, it's 6. That still gives 70.",
        "Please wait 5 minutes. See invoice no. 12.",
        "Half of it? It's 35.",
    ],
)
def test_second_thoughts_that_give_no_new_answer_change_nothing(first, then):
    assert final_number(f"{first}\n{then}") == "70"


@pytest.mark.parametrize(
    "answer",
    [
        r"\boxed{\frac{1}{70}}",
        r"\boxed{\frac{7}{0}}",
        r"\boxed{70\sqrt{2}}",
        r"\boxed{\sqrt{70}}",
        r"\boxed{70\pi}",
        r"\boxed{70, 71}",
        r"The answer is 70, or rather \boxed{71}",
        r"It comes to \frac{1}{70}",
        "The answer is 70.5",
        "The answer is 170",
        "The answer is -70",
        "The answer is 2^70",
        "0.070",
        "It is .70",
        "The answer is 70 million",
        r"The answer is 70\sqrt{2}",
        "The answer is √70",
        "The answer is 70π",
        "The answer is 70 or 71",
        r"\boxed{x >= 70}",
    ],
)
def test_a_part_of_another_number_is_not_the_answer(answer):
    assert final_number(answer) != "70"


@pytest.mark.parametrize(
    "filler",
    [*"*_9{I\n", "1,", "\\boxed{", "answer ", "14 ", "source:\n", "$1", "111 ", "answer 1 wait, "],
)
def test_a_long_degenerate_answer_is_still_scored(filler):
    answer = filler * 100_000
    assert not contains(answer, "14 gün")
    assert final_number(answer) != "70"


def test_the_integer_scorer_agrees_with_the_public_aime_labels(public_data):
    """The labels are those of SkyThought's automatic grader, on answers to AIME 2024."""
    text = (public_data / "aime" / "aime2024-answers.jsonl").read_text(encoding="utf-8")
    rows = [json.loads(line) for line in text.split("\n") if line]
    differing = [
        (row["model"], row["problem"])
        for row in rows
        if (final_number(row["answer_tail"]) == str(int(row["gold"]))) != row["source_correct"]
    ]
    assert len(rows) == 300
    # This answer boxes an unevaluated square root whose value is 540. That grader works
    # expressions out. Ours asks for the integer, as the contest does, and `review` can overrule.
    assert differing == [("google/gemma-2-27b-it", 12)]
