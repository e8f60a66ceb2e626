from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, Vocabulary, commonest


def test_the_vocabulary_keeps_the_commonest_words():
    captions = [["c", "b", "a", "rare"], ["c", "b", "a"], ["c"]]
    assert commonest(captions, most=9, min_count=2) == ["c", "a", "b"]
    assert commonest(captions, most=2, min_count=1) == ["c", "a"]


def test_unknown_words_keep_ids_of_their_own(tmp_path):
    photos = [[["a", "yak"], ["gnu"]], [["yak", "a", "a"]]]
    Corpus.encode(photos, Vocabulary(["a"])).save(tmp_path / "ids", {})
    a, yak, gnu = map(Vocabulary(["a"]).id_of, ["a", "yak", "gnu"])
    assert yak != gnu and min(yak, gnu) > a
    assert Corpus.load(tmp_path / "ids", {}).padded([1, 0]).tolist() == [
        [[yak, a, a, END], [PAD] * 4],
        [[a, yak, END, PAD], [gnu, END, PAD, PAD]],
    ]
