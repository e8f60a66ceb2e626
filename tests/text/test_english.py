import random

import pytest

from kgcap.data.formats import read_captions
from kgcap.metrics.java import ptb_tokenize
from kgcap.text.english import tokenize
from kgcap.text.joining import join_tokens
from support import needs_java, real_data

CASES = {
    "An ice-cream cone.": "an ice-cream cone",
    "The dog's ball isn't the dogs' ball!": "the dog 's ball is n't the dogs ball",
    'A "stop" sign (red), on Main St. at 3:30': "a stop sign -lrb- red -rrb- on main st. at 3:30",
    "A black/white photo; 1,000 U.S. flags...": "a black/white photo 1,000 u.s. flags",
    "He cannot, she can\u2019t": "he can not she ca n't",
    "salt & pepper -- $5 at 5 o'clock": "salt & pepper $ 5 at 5 o'clock",
    "one\ntwo\r\nthree\u2028four\x0bfive": "one two three four five",
    "red &amp; white": "red & white",
    "Café naïve": "café naïve",
    " ... ": "",
}


@pytest.mark.parametrize(("caption", "expected"), CASES.items())
def test_ptb_conventions(caption, expected):
    assert tokenize([caption]) == [expected.split()]


@needs_java
def test_those_are_the_ptb_tokenisers_own_answers():
    assert ptb_tokenize(list(CASES)) == [expected.split() for expected in CASES.values()]


@needs_java
@pytest.mark.parametrize(
    "name", ["coco/captions_val2017.json", "flickr30k-text/results_20130124.token.gz"]
)
def test_agreement_with_the_ptb_tokeniser(name):
    captions = [text for photo in read_captions(real_data(name)) for text in photo.captions]
    pairs = zip(tokenize(captions), ptb_tokenize(captions), strict=True)
    assert sum(ours == theirs for ours, theirs in pairs) / len(captions) >= 0.999


def test_a_written_caption_gives_back_its_tokens():
    rng, words = random.Random(0), " ".join(CASES.values()).split()
    for _ in range(2000):
        tokens = rng.choices(words, k=6)
        assert tokenize([join_tokens(tokens, "en")]) == [tokens]
    assert join_tokens(["a", "dog", "'s", "ball"], "en") == "a dog's ball"


def test_no_letter_or_digit_is_lost():
    rng = random.Random(0)
    for _ in range(2000):
        text = "".join(rng.choices("abnts1é狗 .,'-/!?\n", k=12))
        kept = "".join(tokenize([text])[0])
        assert list(filter(str.isalnum, kept)) == list(filter(str.isalnum, text))
