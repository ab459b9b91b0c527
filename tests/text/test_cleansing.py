import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosent.text.cleansing import any_language_cleanser, cnn_lstm_cleanser, ga_dnn_cleanser

ARABIC = st.text(st.sampled_from("أإآابتةجىئؤولمنهي ـَُّ.!؟a1\u200f"), max_size=40)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("أحلى إضاءة", ["احلي", "اضاءه"]),
        ("مسؤول بائع", ["مسوول", "بايع"]),
        ("جمييييل جـــداً", ["جميل", "جدا"]),
        ("ممتاز", ["ممتاز"]),  # a doubled letter is legitimate
        ("حُلْوٌ 100% nice!!", ["حلو"]),
        ("ﺟﻤﻴﻞ", ["جميل"]),  # presentation forms, as pasted from a PDF
    ],
)
def test_the_ga_dnn_paper_normalises_letters_and_keeps_only_arabic(text, words):
    assert ga_dnn_cleanser()(text) == words


def test_the_cnn_lstm_paper_drops_stop_words_and_single_letters_but_keeps_spelling():
    text = "لا أنصح بالغرفة و في ب"
    assert cnn_lstm_cleanser()(text) == ["أنصح", "بالغرفة"]
    assert cnn_lstm_cleanser(keep_negators=True)(text) == ["لا", "أنصح", "بالغرفة"]


def test_any_language_keeps_latin_words_and_numbers():
    assert any_language_cleanser()("Didn't pay 1000, SOOO رائعة") == ["didn't", "pay", "1000", "so", "رايعه"]


@given(st.one_of(ARABIC, st.text(max_size=40)))
def test_cleansing_twice_changes_nothing_and_leaves_plain_arabic_letters(text):
    words = ga_dnn_cleanser()(text)
    assert ga_dnn_cleanser()(" ".join(words)) == words
    assert all(re.fullmatch("[ء-ي]+", word) and not set(word) & set("أإآىئةؤـ") for word in words)


@given(ARABIC, st.integers(0, 40), st.sampled_from("ـَِّ\u200f"))
def test_a_diacritic_or_an_elongation_never_changes_the_words(text, at, mark):
    assert ga_dnn_cleanser()(text[:at] + mark + text[at:]) == ga_dnn_cleanser()(text)
