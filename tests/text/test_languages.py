"""Laws of every tokeniser, on seeded random captions."""

import random
import unicodedata

import pytest

from kgcap.text.joining import join_tokens
from kgcap.text.languages import tokenize
from kgcap.text.vocabulary import SPECIALS
from support import any_script, awkward_text

pytestmark = pytest.mark.parametrize(
    ("language", "unit"),
    [
        ("en", "word"),
        ("zh", "word"),
        ("zh", "char"),
        ("hi", "word"),
        ("ja", "char"),
        ("th", "char"),
    ],
)
RNG = random.Random(0)
AWKWARD = [awkward_text(RNG) for _ in range(1000)]
ANY_UNICODE = [
    "".join(chr(RNG.randrange(0xD800 >> RNG.randrange(10))) for _ in "abcdef") for _ in AWKWARD
]


def test_each_caption_gets_its_own_tokens_and_none_is_blank_or_special(language, unit):
    captions = [*AWKWARD, *ANY_UNICODE, *SPECIALS]
    together = tokenize(captions, language, unit)
    assert together == [tokenize([caption], language, unit)[0] for caption in captions]
    assert [t for tokens in together for t in tokens if t.split() != [t] or t in SPECIALS] == []


def test_composed_and_decomposed_text_give_the_same_tokens(language, unit):
    rng = random.Random(0)
    captions = ["Un café à Noël", *(any_script(rng) for _ in range(2000))]
    composed, decomposed = ([unicodedata.normalize(f, c) for c in captions] for f in ("NFC", "NFD"))
    assert tokenize(composed, language, unit) == tokenize(decomposed, language, unit)


def test_any_white_space_is_a_space(language, unit):
    plain = [" ".join(caption.split()) for caption in AWKWARD]
    assert tokenize(AWKWARD, language, unit) == tokenize(plain, language, unit)


def test_a_written_caption_is_read_as_the_same_tokens(language, unit):
    tokens = tokenize(AWKWARD, language, unit)
    assert (
        tokenize([join_tokens(caption, language) for caption in tokens], language, unit) == tokens
    )
