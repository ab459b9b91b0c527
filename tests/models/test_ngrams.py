import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from evosent.errors import InputError
from evosent.models import WordTfidf
from evosent.models.ngrams import WordCharNgrams, _words_of_each, words_and_marks
from evosent.text.cleansing import any_language_cleanser, as_texts, cnn_lstm_cleanser
from evosent.text.tokens import split_at_spaces, tokenise


def random_texts(n, words, seed):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(words.split(), rng.integers(0, 12))) for _ in range(n)]


TRAINING = random_texts(60, "good bad not film Very very, جميل رائع", seed=0)
NEW = random_texts(20, "good bad not film unseen goodish جميل", seed=1)


@given(st.lists(st.text(st.sampled_from("aB' \n\u00a0\u200f,!أاكتبفيـً")) | st.text(), max_size=4))
def test_tokenising_piece_by_piece_gives_the_cleansers_words(texts):
    for cleanser in any_language_cleanser(), cnn_lstm_cleanser():
        assert spelled_out(*tokenise(texts, cleanser)) == list(map(cleanser, texts))


@pytest.mark.parametrize(("ngram", "up_to", "min_df"), [(1, True, 1), (2, True, 1), (3, True, 2), (3, False, 1)])
def test_tfidf_equals_scikit_learns(ngram, up_to, min_df):
    ours = WordTfidf(ngram=ngram, up_to=up_to, min_df=min_df)
    sizes = (1 if up_to else ngram, ngram)
    reference = TfidfVectorizer(
        tokenizer=any_language_cleanser(), token_pattern=None, ngram_range=sizes, min_df=min_df, sublinear_tf=True
    )
    fitted, expected = ours.fit_transform(TRAINING), reference.fit_transform(TRAINING)
    order = np.argsort(ours.get_feature_names_out())
    assert list(ours.get_feature_names_out()[order]) == list(reference.get_feature_names_out())
    np.testing.assert_allclose(fitted.toarray()[:, order], expected.toarray(), atol=1e-6)
    np.testing.assert_allclose(ours.transform(NEW).toarray()[:, order], reference.transform(NEW).toarray(), atol=1e-6)


def test_character_ngrams_match_scikit_learns_even_in_unseen_words():
    ngrams = WordCharNgrams(2, 3)
    fitted, new = ngrams.count(TRAINING, learn=True)[1], ngrams.count(NEW)[1]
    reference = CountVectorizer(
        analyzer="char_wb", ngram_range=(2, 3), preprocessor=lambda text: " ".join(words_and_marks(text))
    )
    expected = reference.fit_transform(TRAINING)
    np.testing.assert_array_equal((new @ fitted.T).toarray(), (reference.transform(NEW) @ expected.T).toarray())


def spelled_out(words, tokens):
    return [[words[number] for number in tokens.take([row]).ids] for row in range(len(tokens.lengths))]


def test_every_character_splits_as_python_splits_it():
    texts = ["", " ", " a  b ", "x".join(map(chr, range(sys.maxunicode + 1)))]
    assert spelled_out(*split_at_spaces(texts)) == [text.split() for text in texts]


AWKWARD = [*"#_:)'’ooooAΣ́ـًﷺ\u200d\ud800!", "ما", "ماعجبني", "لا", "عجبني", "ش", "goooood", "#NotGood", " ", "\n"]


@given(st.lists(st.sampled_from(AWKWARD)).map("".join) | st.text())
def test_a_piece_is_read_the_same_whatever_is_read_with_it(text):
    assert spelled_out(*_words_of_each(text.split())) == list(map(words_and_marks, text.split()))


@pytest.mark.parametrize("room", [0, 1000, 10**6])
def test_remembering_pieces_changes_no_count_and_takes_no_more_than_its_room(room, monkeypatch):
    monkeypatch.setattr("evosent.fast.pieces.MOST_BYTES", room)
    ngrams = WordCharNgrams(2, 5)
    ngrams.count(NEW, learn=True)
    ngrams.count(TRAINING)  # what it remembers now must not outlive the next fit
    expected = ngrams.count(TRAINING, learn=True)
    for rows in (slice(5), slice(None), slice(None)):
        for counts, whole in zip(ngrams.count(TRAINING[rows]), expected, strict=True):
            assert (counts != whole[rows]).nnz == 0
    assert ngrams._known.size <= room


def test_marks_are_words_too():
    assert words_and_marks("Don’t BUY:( جمييييل😍!") == ["don't", "buy", ":(", "جميل", "😍", "!"]


def test_one_column_is_texts_and_anything_else_is_refused():
    assert list(as_texts(pd.DataFrame({"text": ["a", "b"]}))) == ["a", "b"]
    for wrong in "one text", [["a", "b"]], ["a", None], [1.0]:
        with pytest.raises(InputError, match="texts"):
            as_texts(wrong)
