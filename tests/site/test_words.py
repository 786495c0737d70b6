import re

import pytest
from babel.messages.pofile import read_po

from bench.analysis.guard import FOLLOWS
from bench.edition import Value
from bench.site.addresses import slug
from bench.site.text import labels
from bench.site.text.language import LOCALES
from bench.site.text.numbers import Numbers
from tests.support.editions import DECODE, LIMIT, SCORE
from tests.support.messages import messages


def test_every_message_is_translated_and_none_is_left_over():
    with (LOCALES / "tr.po").open("rb") as file:
        catalogue = {message.id: message.string for message in read_po(file) if message.id}
    assert set(catalogue) == set(messages())
    for english, turkish in catalogue.items():
        english, turkish = ("".join(text) for text in (english, turkish))
        assert turkish, english
        assert set(re.findall(r"%\(\w+\)s", turkish)) == set(re.findall(r"%\(\w+\)s", english))
        assert "%" not in re.sub(r"%\(\w+\)s|%%", "", turkish), turkish


def test_every_part_of_a_setup_that_may_differ_has_a_label():
    assert set().union(*FOLLOWS.values()) <= labels.SETUP.keys()


@pytest.mark.parametrize(
    ("metric", "value", "english", "turkish"),
    [
        (DECODE, Value(value=41.736, low=41.5, high=41.9), ("41.7", "41.5–41.9"), "41,7"),
        (DECODE, Value(value=41.736, low=35, high=48.4), ("42", "35–48"), "42"),
        (DECODE, Value(value=2001.3, low=1990.2, high=2012.4), ("2,001", "1,990–2,012"), "2.001"),
        (DECODE, Value(value=472.1, low=471.9, high=472.3), ("472", "±0.2"), "472"),
        (DECODE, Value(value=472, low=471.9999, high=472.0001), ("472", ""), "472"),
        (DECODE, Value(value=0.04217), ("0.0422", ""), "0,0422"),
        (SCORE, Value(value=0.4, low=0.17, high=0.69, n=10), ("40%", "17–69%"), "%40"),
        (SCORE, Value(value=0.9999, n=10_000), ("99.99%", ""), "%99,99"),
        (SCORE, Value(value=0.982, low=0.981, high=0.984), ("98.2%", "98.1–98.4%"), "%98,2"),
        (SCORE, Value(value=0.002, n=50), ("0.2%", ""), "%0,2"),
        (LIMIT, Value(value=0, low=0, high=0), ("0", ""), "0"),
        (LIMIT, Value(value=3), ("3", ""), "3"),
    ],
)
def test_numbers_have_the_precision_of_their_data(metric, value, english, turkish):
    assert Numbers("en").with_interval(value, metric) == english
    assert Numbers("tr").value(value, metric) == turkish


def test_addresses_are_plain_short_and_distinct():
    assert slug("Işık İzmir:8B") == "isik-izmir-8b"
    odd = [slug(name) for name in ("千问", "通义", "a" * 300, "a" * 301, "../..", "index")]
    assert len(set(odd)) == len(odd)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,79}", name) for name in odd)
