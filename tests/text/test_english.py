from textblob.en.taggers import PatternTagger

from evosent.text.english import tagged_words


def test_tags_are_those_of_the_pattern_tagger():
    text = "the flimsy blender barely worked and its glorbful over-priced lid cracks in 2 days"
    assert tagged_words(text) == PatternTagger().tag(text)


def test_case_contractions_and_punctuation():
    assert tagged_words("I DON’T love it!") == [
        ("i", "PRP"),
        ("do", "VBP"),
        ("n't", "RB"),
        ("love", "NN"),
        ("it", "PRP"),
        ("!", "."),
    ]
    assert tagged_words(" \n") == []
