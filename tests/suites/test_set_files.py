from pathlib import Path

import pytest

from bench.errors import BenchError
from bench.suites.json_files import MAX_LINE_CHARACTERS
from bench.suites.set_file import read_cases

GOOD = '{"soru":"Garanti kaç yıl sürer?","kaynak":"garanti.md","gecmeli":["2 yıl"]}'


def read(content):
    path = Path("küme.jsonl")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cases(path)


@pytest.mark.parametrize(
    "content",
    [
        GOOD,
        f"\ufeff{GOOD}\r\n",
        f"\n  \n\t{GOOD}  \r\r",
        '{"SORU":"Garanti kaç yıl sürer?","Kaynak":"garanti.md","GEÇMELİ":["2 yıl"]}',
        '{"QUESTION":"Garanti kaç yıl sürer?","Source":"garanti.md","MustContain":"2 yıl"}',
        '{"question ":" Garanti kaç yıl sürer? ","sources":["garanti.md"],"answer":null,'
        '"must-contain":[["2 yıl"]],"must_not_contain":[],"id":"x","note":"y","_mine":{}}',
    ],
)
def test_a_set_reads_the_same_however_it_was_saved(home, content):
    [case] = read(content)
    assert (case.id, case.question) == ("1", "Garanti kaç yıl sürer?")
    assert case.expected == {"sources": ["garanti.md"], "must_contain": [["2 yıl"]]}


def test_an_owners_other_keys_are_passed_over_and_named(home):
    extra = ',"soru_no":7,"zorluk":"kolay","kaynak_sayfa":3,"cevap":"Garanti 2 yıldır."}'
    Path("a.jsonl").write_text(GOOD[:-1] + extra, encoding="utf-8")
    said = []
    assert read_cases(Path("a.jsonl"), said.append) == read(GOOD)
    [notice] = said
    assert "cevap (where it is text), kaynak_sayfa, soru_no, zorluk" in notice


def test_a_line_separator_inside_a_question_does_not_end_the_line(home):
    assert read('{"question": "a\u2028b"}')[0].question == "a\u2028b"


@pytest.mark.parametrize("typed", ["70", '"070"', "70.0"])
def test_an_integer_answer_may_be_quoted_or_exported(home, typed):
    assert read(f'{{"question": "?", "answer": {typed}}}')[0].expected == {"answer": 70}


def test_zero_is_an_answer(home):
    assert read('{"question": "?", "answer": 0}')[0].expected == {"answer": 0}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"question": "?", "must_contian": ["x"]}', "Did you mean 'must_contain'?"),
        ('{"soru": "?", "kaynk": "a.md", "gecmeli": ["x"]}', "Did you mean 'kaynak'?"),
        ('{"question": "?", "source": "a.md", "wants": ["x"]}', "unknown key 'wants'"),
        ('{"soru": "?", "gecmeli": ["x"], "gecmemli": ["y"]}', "Did you mean 'gecmemeli'?"),
        ('{"question": "?", "answer": 1, "must_not_say": ["y"]}', "unknown key 'must_not_say'"),
        ('{"question": "?"}', "has no check"),
        ('{"question": "?", "source": null, "must_contain": []}', "has no check"),
        ('{"question": "?", "must_contain": [" "]}', "empty entry"),
        ('{"question": "?", "must_contain": [[]]}', "empty entry"),
        ('{"question": "?", "must_contain": [2.50]}', "text in quotes"),
        ('{"question": "?", "must_contain": [null]}', "text in quotes"),
        ('{"question": "?", "answer": "two"}', "answer takes an integer"),
        ('{"question": "?", "answer": 2.5}', "answer takes an integer"),
        ('{"question": "?", "answer": true}', "answer takes an integer"),
        ('{"question": "?", "answer": NaN}', "answer takes an integer"),
        ('{"question": "?", "answer": 1, "answer": 2}', "twice"),
        ('{"question": "?", "soru": "!", "answer": 1}', "mean the same"),
        ('{"question": " ", "answer": 1}', "no question"),
        ('{"question": "\\ud83d", "answer": 1}', "half of a character"),
        ('{"question": "?", "answer": 1,}', "not JSON"),
        ("{“question”: “?”}", "straight double quotes"),
        ('["question"]', "not an object"),
        pytest.param('{"_x": ' + "[" * 100_000, "nested deeper", id="deep"),
        pytest.param(f'{{"question": "{"x" * MAX_LINE_CHARACTERS}"}}', "over the limit", id="long"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(home, line, cause):
    with pytest.raises(BenchError, match=r"küme\.jsonl, line 3") as refusal:
        read(f"{GOOD}\n\n{line}\n")
    assert cause in str(refusal.value)


def test_brackets_inside_a_question_are_not_nesting(home):
    assert read('{"question": "' + "[" * 100 + '"}')[0].question == "[" * 100
