# ruff: noqa: RUF001 (full-width forms are what is tested)
import random

import jieba
import pytest

from kgcap.data.formats import read_captions
from kgcap.data.photo import Photo
from kgcap.errors import KgcapError
from kgcap.text.chinese import characters, words
from kgcap.text.identifying import check_language
from kgcap.text.joining import join_tokens
from support import real_data

SENTENCE = "一个穿着红色T恤的男孩在23号NBA球场上打篮球"


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("两只狗在跑。", "两 只 狗 在 跑"),
        ("穿23号球衣的NBA球员", "穿 23 号 球 衣 的 nba 球 员"),
        ("穿２３号球衣的ＮＢＡ球员！", "穿 23 号 球 衣 的 nba 球 员"),
        ("高3.5米，重1,200斤", "高 3.5 米 重 1,200 斤"),
        ("写着“New York”的McDonald's", "写 着 new york 的 mcdonald's"),
        ("𠮷野家\u200b…", "𠮷 野 家"),
    ],
)
def test_characters_keep_digits_and_latin_words_whole(caption, expected):
    assert characters(caption) == expected.split()


def test_words_keep_digits_and_latin_words_whole():
    assert words("穿T恤的男孩在McDonald's吃了3.5个汉堡") == [
        *("穿", "t恤", "的", "男孩", "在", "mcdonald's", "吃", "了", "3.5", "个", "汉堡")
    ]


@pytest.mark.parametrize("split", [words, characters])
def test_spaces_and_punctuation_change_nothing(split):
    rng, noise = random.Random(0), ["", "", " ", "\u3000", "，", "。", "、", "\t", "《", "!"]
    assert split(" ".join(jieba.cut(SENTENCE))) == split(SENTENCE)
    for _ in range(100):
        noisy = "".join(piece + rng.choice(noise) for piece in characters(SENTENCE))
        assert split(noisy) == split(SENTENCE)


def test_traditional_text_is_cut_as_simplified_is_and_keeps_its_script():
    assert words("兩個小孩在遊樂場騎自行車") == ["兩個", "小孩", "在", "遊樂場", "騎", "自行車"]


@pytest.mark.parametrize("split", [words, characters])
def test_captions_are_joined_without_spaces(split):
    assert join_tokens(split("一只 狗 ， 在 New York 跑。"), "zh") == "一只狗在new york跑"


def test_words_are_jiebas_own_on_real_captions():
    photos = read_captions(real_data("flickr8k-cn/flickr8kzhc.caption.txt"))[:1000]
    plain = [text.rstrip("。") for photo in photos for text in photo.captions]
    plain = [text for text in plain if list(text) == characters(text) and not text.isascii()]
    assert len(plain) > 4000
    assert sum(words(text) == list(jieba.cut(text)) for text in plain) / len(plain) > 0.995


@pytest.mark.parametrize(
    ("captions", "language", "cure"),
    [
        (["A dog.", "A dog.", "一只狗。"], "en", "Set text.language to zh"),
        (["A dog.", "A dog.", "一只狗。"], "zh", "Set text.language to en"),
    ],
)
def test_the_other_language_is_refused(captions, language, cure):
    with pytest.raises(KgcapError, match=f"c.txt .* a.jpg.*{cure}"):
        check_language([Photo("a.jpg", 0, captions)], language, "c.txt", "text.language")


def test_a_quoted_sign_or_an_untranslated_caption_is_not_the_other_language():
    for language, captions in {"en": ["A sign reads 出口."], "zh": ["狗", "猫", "Dog"]}.items():
        assert check_language([Photo("a", 0, captions)], language, "c", "s") is None
