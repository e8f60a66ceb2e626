import unicodedata

import pytest

from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.text.identifying import check_language, identify
from kgcap.text.joining import join_tokens
from kgcap.text.languages import tokenize, units_of

SAMPLES = {
    "de": ("Zwei Enten laufen am Schild „Süd“ vorbei.", "zwei enten laufen am schild süd vorbei"),
    "fr": ("L'homme boit un cafe\u0301 à 3,50 € !", "l'homme boit un café à 3,50"),
    "hi": ("काली बिल्ली सीढ़ी पर सोती है।", "काली बिल्ली सीढ़ी पर सोती है"),
    "ar": ("قِطَّةٌ سَوْدَاءُ تنام على السلم، في الحديقة\u200f", "قِطَّةٌ سَوْدَاءُ تنام على السلم في الحديقة"),
    "ko": ("검은 고양이가 사다리에서 잔다.", "검은 고양이가 사다리에서 잔다"),
    "ru": ("Чёрная кошка спит на лестнице.", "чёрная кошка спит на лестнице"),
    "th": ("แมวดำนั่งอยู่", "แ ม ว ดำ นั่ ง อ ยู่"),
    "ja": ("赤いﾊﾞｽがNBAの前に20台。", "赤 い バ ス が nba の 前 に 20 台"),
}


@pytest.mark.parametrize("language", SAMPLES)
def test_a_language_is_identified_and_its_words_stay_whole(language):
    caption, expected = SAMPLES[language]
    assert identify([caption]) == language
    (tokens,) = tokenize([caption], language, unit := units_of(language)[0])
    assert tokens == unicodedata.normalize("NFC", expected).split()
    assert tokenize([join_tokens(tokens, language)], language, unit) == [tokens]


def test_english_keeps_quoted_words_of_other_scripts_whole():
    assert tokenize(["A sign says बिल्ली."], "en", "word") == [["a", "sign", "says", "बिल्ली"]]


@pytest.mark.parametrize(
    "captions",
    [
        ["A dog.", "A cat."],
        ["A scene."] * 60,
        ["1girl, solo, blue eyes, smile", "red shoe, blue hat"],
        ["Canon EOS 5D", "Nikon D850", "Leica M6"],
    ],
)
def test_terse_english_is_not_taken_for_another_language(captions):
    assert identify(captions) == "en"


@pytest.mark.parametrize(
    ("caption", "given", "advised"),
    [
        (SAMPLES["de"][0], "en", "de"),
        (SAMPLES["ja"][0], "zh", "ja"),
        ("赤いやかんがあります", "en", "ja"),
        (SAMPLES["th"][0], "de", "th"),
        ("The dog runs.", "de", "en"),
    ],
)
def test_captions_under_the_wrong_language_are_refused(caption, given, advised):
    with pytest.raises(KgcapError, match=f"Set it to {advised}"):
        check_language([Photo("a.jpg", 0, [caption])], given, "c.txt", "it")
