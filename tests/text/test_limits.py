from itertools import chain

import pytest

from kgcap.data.formats import read_captions
from kgcap.text.corpus import Corpus
from kgcap.text.coverage import choose_max_length, choose_min_count, cut_off_share, unknown_share
from kgcap.text.languages import tokenize
from kgcap.text.vocabulary import Vocabulary, commonest
from support import real_data


def of_lengths(lengths):
    return Corpus.encode([[["a"] * length] for length in lengths], Vocabulary(["a"]))


@pytest.mark.parametrize(
    ("lengths", "unit", "limit"),
    [
        ([54] * 20, "word", 55),
        ([54] * 20, "char", 55),
        ([5] * 20, "word", 20),
        ([5] * 20, "char", 32),
        ([10] * 90 + [60] * 10, "word", 61),
        ([30] * 14 + [1000], "word", 31),
        ([1000] * 20, "word", 256),
    ],
)
def test_the_limit_holds_the_usual_caption_and_its_end_but_no_outlier(lengths, unit, limit):
    assert choose_max_length(of_lengths(lengths), unit) == limit


@pytest.mark.parametrize(
    ("counts", "size", "min_count"),
    [
        ([50, 46, 4], 9, 5),
        ([92, 4, 3, 1], 9, 4),
        ([90, *[1] * 10], 99, 1),
        ([90, 6, 2, 2], 9, 5),
        ([90, 6, 2, 2], 1, 1),
    ],
)
def test_min_count_is_the_highest_that_leaves_few_words_unknown(counts, size, min_count):
    captions = [[str(word)] * count for word, count in enumerate(counts)]
    assert choose_min_count(captions, size) == min_count


def test_the_shares_count_words_and_not_end_tokens():
    captions = [list("aaab"), list("aaaabc")]
    vocabulary = Vocabulary(commonest(captions, most=2, min_count=1))
    corpus = Corpus.encode([captions], vocabulary)
    assert unknown_share(corpus, vocabulary) == 0.1
    assert [cut_off_share(corpus, limit) for limit in (3, 4, 6)] == [0.4, 0.2, 0]


@pytest.mark.parametrize(
    ("file", "language", "unit", "limit"),
    [
        ("flickr8k/Flickr8k.token.txt", "en", "word", 20),
        ("flickr8k-cn/flickr8kzhc.caption.txt", "zh", "word", 20),
        ("flickr8k-cn/flickr8kzhc.caption.txt", "zh", "char", 32),
    ],
)
def test_flickr8k_gets_the_values_that_its_scores_were_measured_with(file, language, unit, limit):
    train = set(real_data("flickr8k/Flickr_8k.trainImages.txt").read_text().split())
    photos = [photo.captions for photo in read_captions(real_data(file)) if photo.name in train]
    captions = tokenize(chain.from_iterable(photos), language, unit)
    assert choose_min_count(captions, 8000) == 5
    assert choose_max_length(Corpus.encode([captions], Vocabulary([])), unit) == limit
