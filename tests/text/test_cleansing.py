import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosent.models.ngrams import words_and_marks
from evosent.text.cleansing import any_language_cleanser, cnn_lstm_cleanser, ga_dnn_cleanser
from evosent.text.english import tagged_words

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


@pytest.mark.parametrize("words", [any_language_cleanser(), words_and_marks, tagged_words])
@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("I wouldn’t, can´t, don`t, wonʼt, isn＇t", "I wouldn't, can't, don't, won't, isn't"),
        ("را\ufe7aئع جد\ufe70ا مم\ufc60ل", "رائع جدا ممل"),
        ("ter\u00adri\u2060ble ｆｉｌｍ ﬁne ❤\ufe0f", "terrible film fine ❤"),
        (unicodedata.normalize("NFD", "café رائع"), "café رائع"),
        ("goooood GOOOooDDD coooool sooooo baaaad", "good good cool so bad"),
        ("toooo smallll butttt reeeallllyyyy crapppy", "too small but really crappy"),
        ("ممممتاز ممتااااز والممممتازة ممممقرف جميلةةةة جداااا مممململ", "ممتاز ممتاز والممتازة مقرف جميلة جدا ململ"),
        ("#not_good #NotGood رائع#لا_أنصح", "not good not good رائع لا أنصح"),
        ("ممتاز‼️ why⁉️ no！ yes❗", "ممتاز!! why!? no! yes!"),
        ("ماعجبني ولاأنصح لايوجد مشحلو غيرجيد", "ما عجبني ولا أنصح لا يوجد مش حلو غير جيد"),
        ("معجبنيش وماحبيتهاش بنصحش", "ما عجبني وما حبيتها ما بنصح"),
    ],
)
def test_every_reader_of_words_sees_through_how_they_were_typed(words, typed, plain):
    assert words(typed) == words(plain)


@pytest.mark.parametrize("words", [any_language_cleanser(), words_and_marks])
@pytest.mark.parametrize("text", ["खाना बहुत अच्छा था", "உணவு நன்றாக இருந்தது", "อร่อย ดี", "טוֹב מְאֹד", "good god 1000"])
def test_a_word_of_any_script_keeps_its_marks(words, text):
    assert words(text) == text.split()


def test_a_word_that_only_looks_negated_stays_whole():
    text = "مؤخرا موخرا مشروعه مالح لأفضل لافضل لنجاح لمتعة موظفين مدهش ببلاش انتعاش مانجو"
    assert cnn_lstm_cleanser(keep_negators=True).spell(text) == text


def test_a_joined_negator_is_not_detached_only_to_be_dropped():
    assert cnn_lstm_cleanser()("ماعجبني") == ["ماعجبني"]
    assert cnn_lstm_cleanser(keep_negators=True)("ماعجبني") == ["ما", "عجبني"]


def test_a_word_of_very_many_runs_is_not_tried_in_every_spelling():
    assert any_language_cleanser()("aaabbb" * 500) == ["ab" * 500]


@given(st.one_of(ARABIC, st.text(max_size=40)))
def test_cleansing_twice_changes_nothing_and_leaves_plain_arabic_letters(text):
    words = ga_dnn_cleanser()(text)
    assert ga_dnn_cleanser()(" ".join(words)) == words
    assert all(re.fullmatch("[ء-ي]+", word) and not set(word) & set("أإآىئةؤـ") for word in words)


@given(ARABIC, st.integers(0, 40), st.sampled_from("ـَِّ\u200f"))
def test_a_diacritic_or_an_elongation_never_changes_the_words(text, at, mark):
    assert ga_dnn_cleanser()(text[:at] + mark + text[at:]) == ga_dnn_cleanser()(text)
