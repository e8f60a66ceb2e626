import random

import pytest

from kgcap.data.formats import read_captions
from kgcap.text.english import tokenize
from kgcap.text.sentences import as_sentences
from support import awkward_text, real_data


@pytest.mark.parametrize(
    ("tokenised", "written"),
    [
        ("A dog 's bone , which it ca n't find .", "A dog's bone, which it can't find."),
        ('A sign says " Stop ! " in red .', 'A sign says "Stop!" in red.'),
        ("A man -LRB- on the left -RRB- pays $ 5 .", "A man (on the left) pays $5."),
        (
            "The dogs ' bowls are 50 % full . One is n't .",
            "The dogs' bowls are 50% full. One isn't.",
        ),
        ("A .22 rifle .", "A .22 rifle."),
    ],
)
def test_tokenised_text_is_joined(tokenised, written):
    assert as_sentences([tokenised]) == [written]


def test_written_text_keeps_its_own_spacing():
    written = ["Zoë's dog.", "Il court : vite !", "Two dogs. One cat , asleep.", "#1 ( of 3 )"]
    assert as_sentences(written) == written


def test_a_caption_stays_one_line_and_loses_only_spaces():
    rng = random.Random(0)
    captions = [f"{awkward_text(rng)} a ." for _ in range(500)]
    lines = as_sentences(captions)
    assert "\n".join(lines).splitlines() == lines
    assert ["".join(s.split()) for s in lines] == ["".join(s.split()) for s in captions]


def test_joining_flickr8k_hardly_changes_the_words_that_are_scored():
    photos = read_captions(real_data("flickr8k/Flickr8k.token.txt"))[::10]
    captions = [text for photo in photos for text in photo.captions]
    lines = as_sentences(captions)
    assert not [line for line in lines if line.endswith(" .")]
    changed = sum(a != b for a, b in zip(tokenize(captions), tokenize(lines), strict=True))
    assert changed < 0.002 * len(captions)
