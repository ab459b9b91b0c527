import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from evosent import ArabicFeatures, InputError
from evosent.text.cleansing import ga_dnn_cleanser
from evosent.text.wordlists import polar_terms


def features(text, **settings):
    transformer = ArabicFeatures(**settings)
    return dict(zip(transformer.get_feature_names_out(), transformer.transform([text])[0], strict=True))


def test_all_twenty_features_match_values_worked_out_on_paper():
    # الاكل زاكي كتير بس الخدمه مش حلوه | هل السعر سيء جدا | ما قصروا
    # topic  +    mod  but topic  not  +    | stop topic  -  mod | + phrase
    found = features("الأكل زاكي كتييير بس الخدمة مش حلوة! هل السعر سيء جداً؟ ما قصّروا :)")
    worked_out = [
        3 / 13,
        2 / 3,
        1 / 3,
        3 / 13,
        1,
        0,
        1,
        1,
        0,
        1 / 13,
        1 / 2,
        0,
        1 / 13,
        1 / 2,
        1,
        1 / 13,
        1 / 3,
        1 / 3,
        13,
        3,
    ]
    assert list(found) == [f"F{n}" for n in range(1, 21)]
    assert list(found.values()) == pytest.approx(worked_out)


@pytest.mark.parametrize("text", ["", "   ", "123 hello"])
def test_a_review_without_arabic_words_is_all_zeros(text):
    assert set(features(text).values()) == {0}


@pytest.mark.parametrize(
    ("text", "window", "negated"),
    [("مش الأكل حلو", 2, 1), ("مش الأكل حلو", 1, 0), ("مش الأكل. حلو", 3, 0), ("مش الأكل لكن حلو", 3, 0)],
)
def test_negation_ends_with_its_window_its_sentence_or_a_shifter(text, window, negated):
    found = features(text, negation_window=window)
    assert (found["F11"], found["F7"]) == (negated, -1 if negated else 1)


@pytest.mark.parametrize(
    "text",
    [
        "الأكل ماعجبني",
        "لاأنصح به",
        "الأكل ما عجبنيش",
        "معجبنيش",
        "ما يشتغلش",
        "مش حلو وغالي",
        "ما أسوأها",
        "ما أنصح به",
    ],
)
def test_a_last_sentence_is_negative(text):
    assert features(text)["F7"] == -1


@pytest.mark.parametrize(
    "text",
    [
        *("مش غالي، لذيذ", "مش غالي ولذيذ", "لا, ممتاز", "مش وسخة", "ما وجدت مشكلة", "ممممتاز مؤخرا"),
        *("الفندق بدون شك ممتاز", "لا شك أنه رائع", "ما زال ممتازا", "مش بس حلو", "أكثر ما أعجبني"),
        *("ما ألذ الأكل", "ما أحلاها", "ماأطيبه"),
    ],
)
def test_a_last_sentence_is_positive(text):
    assert features(text)["F7"] == 1


@pytest.mark.parametrize(("typed", "plain"), [("ممتاز‼️", "ممتاز!!"), ("حلو⁉️ سيء… ：）", "حلو!? سيء... :)")])
def test_other_forms_of_punctuation_count_as_the_usual_ones(typed, plain):
    assert features(typed) == features(plain)
    assert features(typed)["F18"] > 0


@pytest.mark.parametrize("word", ["ممتاز", "وممتازة", "الممتازين", "بالممتاز", "للممتاز", "فممتازات"])
def test_look_ups_see_through_clitics_and_suffixes(word):
    assert features(word)["F2"] == 1


def test_the_longest_phrase_wins_and_uses_up_its_words():
    lexicon = {"زرزور فرفور": 1, "زرزور فرفور طرطور": -1, "طرطور": 1}
    found = features("وزرزور الفرفور طرطور", lexicon=lexicon)
    assert (found["F5"], found["F6"], found["F1"]) == (0, 1, 0)


def test_a_users_lexicon_is_spelled_like_the_text_and_overrules_ours():
    assert features("زرزوره ممتاز", lexicon={"زَرزورة": -1, "ممتاز": -1})["F3"] == 1


@pytest.mark.parametrize(
    ("text", "faces"), [("حلو😍", (1, 0)), ("حلو :(", (0, 1)), ("حلو http://a.b/?x :Data", (0, 0))]
)
def test_emoticons_are_read_before_cleansing_but_not_in_addresses(text, faces):
    found = features(text)
    assert (found["F8"], found["F9"], found["F17"]) == (*faces, 0)


def test_a_decimal_point_ends_no_sentence():
    assert features("السعر 3.5 دينار")["F20"] == 1


def test_explain_names_the_words_behind_each_value():
    table = ArabicFeatures().explain("الخدمة مش حلوة")
    assert table.loc[["F10", "F11", "F3"], "fired by"].tolist() == ["مش", "حلوه", ""]
    assert table["value"].tolist() == list(features("الخدمة مش حلوة").values())


def test_groups_select_columns_and_survive_a_clone():
    assert clone(ArabicFeatures(groups=("structural",))).fit_transform(["حلو. حلو حلو"]).tolist() == [[3, 2]]
    with pytest.raises(InputError, match="Did you mean 'structural'"):
        ArabicFeatures(groups=("structure",)).transform(["حلو"])


def test_a_table_of_one_column_is_a_column_of_texts():
    table = pd.DataFrame({"text": ["حلو", "مش حلو"]})
    np.testing.assert_array_equal(ArabicFeatures().transform(table), ArabicFeatures().transform(table["text"]))


@pytest.mark.parametrize("X", ["حلو", pd.DataFrame({"text": ["حلو"], "title": ["حلو"]}), [None]])
def test_anything_but_a_column_of_texts_is_refused(X):
    with pytest.raises(InputError):
        ArabicFeatures().transform(X)


@given(
    st.lists(st.sampled_from(["مش", "حلو", "سيء", "جدا", "بس", "ما", "قصروا", "!", ".", "😍"]) | st.text(max_size=5))
)
def test_shares_of_words_stay_between_zero_and_one(words):
    found = features(" ".join(words))
    assert np.isfinite(list(found.values())).all()
    assert all(0 <= found[f"F{n}"] <= 1 for n in (1, 2, 3, 4, 10, 11, 12, 13, 16))
    assert found["F2"] + found["F3"] == pytest.approx(1 if found["F1"] else 0)


def test_the_polar_lists_are_large_and_disjoint():
    positive, negative = (
        {tuple(ga_dnn_cleanser()(term)) for term in polar_terms(name)} for name in ("positive", "negative")
    )
    assert not positive & negative
    assert len(positive | negative) >= 1500
