"""One test set, kept in every form that people keep one in."""

import json
from datetime import date
from pathlib import Path

import pytest
from openpyxl import Workbook

from bench.errors import BenchError
from bench.suites.set_file import read_cases
from tests.support.assistants import http_assistant, overall, write_set
from tests.support.scripted import ScriptedEngine, question

OBJECTS = [
    {
        "soru": "İade süresi, kaç gün?",
        "kaynak": "iade.md",
        "gecmeli": [["14 gün", "iki hafta"], "fiş"],
    },
    {"soru": 'Şu "café" € mu?\nEvet mi?', "gecmeli": ["1,5 €"]},
    {"soru": "6 × 7?", "cevap": 42},
]
LINES = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in OBJECTS)
ROWS = [
    ["Destek soruları, 2026"],
    [],
    ["No", "Soru", "Kaynak", "Geçmeli", "Beklenen Cevap"],
    [1, "İade süresi, kaç gün?", "iade.md", "14 gün | iki hafta; fiş"],
    [None, None, None, None, None],
    [2, 'Şu "café" € mu?\nEvet mi?', None, "1,5 €"],
    [3, "6 × 7?", None, None, 42.0],
    [4],
    [None, "Toplam", None, None, 42],
]


def table(separator):
    def cell(value):
        text = "" if value is None else str(value)
        needs_quotes = any(mark in text for mark in (separator, '"', "\n"))
        return '"' + text.replace('"', '""') + '"' if needs_quotes else text

    return "".join(separator.join(map(cell, row)) + "\r\n" for row in ROWS)


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def workbook(rows, name="set.xlsx"):
    book = Workbook()
    book.active.append(["How to fill this in"])
    sheet = book.create_sheet("Sorular")
    for row in rows:
        sheet.append(row)
    book.save(name)
    return Path(name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.jsonl.txt", LINES.replace("\n", "\r\n").encode("cp1254")),
        ("set.jsonl.txt", LINES.encode("utf-16")),
        ("set.json", LINES),
        ("set.json", json.dumps(OBJECTS)),
        ("set.json", json.dumps({"name": "x", "questions": OBJECTS}, indent=2)),
        ("set.csv", table(",")),
        ("set.csv", table(",").encode("utf-8-sig")),
        ("SET.CSV", table(";").encode("cp1254")),
        ("set.csv", "sep=;\r\n" + table(";")),
        ("set.txt", table("\t").encode("utf-16")),
    ],
    ids=range(10),
)
def test_every_form_gives_the_same_questions(home, name, content):
    assert read_cases(saved(name, content)) == read_cases(saved("clean.jsonl", LINES))


def test_a_workbook_gives_the_same_questions_and_names_the_sheet_passed_over(home):
    said = []
    assert read_cases(workbook(ROWS), said.append) == read_cases(saved("clean.jsonl", LINES))
    assert said == ["set.xlsx, sheet 'Sheet' has no column of questions, and is passed over."]


def test_western_windows_text_is_read(home):
    [case] = read_cases(saved("set.csv", "question\nL’été à Köln, 5 €?\n".encode("cp1252")))
    assert case.question == "L’été à Köln, 5 €?"


def test_a_check_may_have_several_columns(home):
    text = "question,must_contain 1,must_contain 2\nQ?,a|b,\"['c', 'd; e']\"\n"
    [case] = read_cases(saved("set.csv", text))
    assert case.expected == {"must_contain": [["a", "b"], ["c"], ["d; e"]]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("problem,answer\nQ?,1\n", "--field set.question=NAME"),
        ("question,answer\nOne, two?,1\n", "line 2: '1' is in a column with no heading"),
        ('question,answer\n"Q?,1\nR?,2\n', "line 2: a cell begins with a quote"),
        ("question;answer\nQ?;1.234\n", "line 2: the answer 1.234 may be 1234 or a fraction"),
        ("question,answer\nQ?,Paris\n", "--field set.must_contain=KEY"),
        ("question,A,B,answer\nQ?,2,1,1\n", "cannot tell which option '1' is"),
        ("", "no questions"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "Save it as UTF-8"),
    ],
)
def test_a_table_that_could_be_misread_is_refused_with_its_cause(home, text, cause):
    with pytest.raises(BenchError) as refusal:
        read_cases(saved("set.csv", text))
    assert cause in str(refusal.value)


@pytest.mark.parametrize("value", [date(2026, 3, 14), 2.5, True])
def test_a_phrase_that_a_spreadsheet_converted_is_refused(home, value):
    with pytest.raises(BenchError, match=r"row 2: .* Format the column as Text"):
        read_cases(workbook([["question", "must_contain"], ["Q?", value]]))


def test_a_damaged_workbook_is_named(home):
    with pytest.raises(BenchError, match="cannot be read as a workbook"):
        read_cases(saved("set.xlsx", workbook(ROWS).read_bytes()[:900]))


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("48 / 2 = <<48/2=24>>24\n#### 1,072", 1072),
        (r"So it is $\boxed{72}$.", 72),
        ("1.234.567", 1_234_567),
        ("1 234,00", 1234),
        ("−5", -5),
        ("1.250E+03", 1250),
    ],
)
def test_an_answer_may_be_a_worked_solution_or_a_formatted_number(home, written, answer):
    [case] = read_cases(Path(write_set({"question": "?", "answer": written})))
    assert case.expected == {"answer": answer}


@pytest.mark.parametrize(
    ("first", "columns"),
    [
        ({"options": ["Oslo", "Bergen"], "choice": "a"}, {}),
        ({"şıklar": ["A) Oslo", "B) Bergen"], "cevap": "Oslo"}, {}),
        ({"A": "Oslo", "B": "Bergen", "answer": "A"}, {}),
        ({"choices": ["Oslo", "Bergen"], "answer": 0, "subject": "geography"}, {}),
        (
            {"choices": {"text": ["Oslo", "Bergen"], "label": ["A", "B"]}, "answerKey": "A"},
            {"options": "choices.text", "choice": "answerKey"},
        ),
    ],
)
def test_options_are_lettered_and_put_to_the_model(home, first, columns):
    [case] = read_cases(Path(write_set({"question": "Capital?", **first})), columns=columns)
    assert case.question == "Capital?\n\nA) Oslo\nB) Bergen"
    assert case.expected == {"choice": "A", "options": ["Oslo", "Bergen"]}


def test_an_empty_option_between_others_is_refused(bench):
    saved("gap.csv", "Soru,A,B,C,D,Doğru cevap\nRenk?,mavi,,al,mor,C\n")
    error = bench("run", "gap.csv", "--model", "tiny", status=2).stderr
    assert "option B is empty, but C is not" in error


def test_field_names_a_public_sets_columns(bench):
    saved("gsm.jsonl.txt", '{"problem": "6 × 7?", "solution": "Multiply. #### 42", "answer": "x"}')
    with ScriptedEngine("ollama", reply="It is 42.") as engine:
        run = ("run", "gsm.jsonl.txt", "--engine", engine.url, "--model", "tiny")
        assert "--field set.question=problem" in bench(*run, status=2).stderr
        assert "'problem'?" in bench(*run, "--field", "question=problme", status=2).stderr
        fields = ("--field", "question=problem", "--field", "set.answer=solution")
        [result] = bench(*run, *fields, "--json").data
    assert question(engine.requests[-1]) == "6 × 7?"
    assert (result["suite"], overall(result)["score"]) == ("set-gsm", 1)


def test_on_a_target_the_sets_names_and_the_targets_are_kept_apart(bench):
    saved("set.csv", "Metin;Cevap\n6 × 7?;42\n")
    with http_assistant(lambda body: {"answer": f"{body['Soru']} 42"}) as assistant:
        fields = ("--field", "set.question=Metin", "--field", "question=Soru")
        [result] = bench("run", "set.csv", "--target", assistant.url, *fields, "--json").data
    assert overall(result)["score"] == 1
