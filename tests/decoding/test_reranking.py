import pytest
import torch
import transformers
from PIL import Image

from kgcap.decoding.beam import Hypothesis
from kgcap.decoding.reranking import Reranker
from kgcap.decoding.settings import Decoding
from kgcap.errors import KgcapError
from kgcap.models.tokenizer import WordTokenizer
from kgcap.text.vocabulary import END, Vocabulary
from kgcap.vision import matching
from tiny_vlm import save_siglip

CPU = torch.device("cpu")
VOCABULARY = Vocabulary(["a", "dog", "cat", "car", "and", "runs"])
TEXTS = ["a dog", "a cat and a car", "car", "a dog runs"]


@pytest.fixture(scope="module")
def siglip(tmp_path_factory):
    return save_siglip(tmp_path_factory.mktemp("siglip"))


def reranked(decoding, photo, scores, cut_off=()):
    tokenizer = WordTokenizer(VOCABULARY)
    found = [
        Hypothesis([*map(VOCABULARY.id_of, text.split()), *[END] * (text not in cut_off)], score)
        for text, score in scores.items()
    ]
    (ranked,) = Reranker(decoding, CPU)([photo], [found], tokenizer)
    return [tokenizer.text(hypothesis.ids) for hypothesis in ranked]


def test_an_unfinished_caption_comes_last(siglip, photo_paths):
    scores, decoding = {"a cat and a": -0.1, "a dog": -99.0}, Decoding(2, reranker=siglip)
    assert reranked(decoding, photo_paths[0], scores, cut_off=["a cat and a"])[0] == "a dog"


@torch.no_grad()
def test_the_match_is_siglips_own_cosine(siglip, photo_paths, monkeypatch):
    monkeypatch.setattr(matching, "can_run_bfloat16", lambda *_: False)
    photos = list(map(Image.open, photo_paths[:2]))
    pixels = transformers.AutoImageProcessor.from_pretrained(siglip, backend="pil")(photos)
    tokenizer = transformers.AutoTokenizer.from_pretrained(siglip)
    ids = tokenizer(TEXTS, padding="max_length", max_length=16, return_tensors="pt").input_ids
    values = torch.stack(list(map(torch.as_tensor, pixels.pixel_values)))
    theirs = transformers.AutoModel.from_pretrained(siglip)(ids, values)
    expected = theirs.image_embeds @ theirs.text_embeds.T
    ours = matching.Matcher(siglip, CPU).cosines(photo_paths[:2], [TEXTS, ["Car.", "A dog"]])
    assert ours[0] == pytest.approx(expected[0].tolist(), abs=1e-5)
    assert ours[1] == pytest.approx(expected[1, [2, 0]].tolist(), abs=1e-5)

    scores = {text: -1.0 - number for number, text in enumerate(TEXTS)}
    by_match = [TEXTS[n] for n in expected[0].argsort(descending=True)]
    assert by_match != TEXTS
    for weight, order in [(0, TEXTS), (1e9, by_match)]:
        decoding = Decoding(4, reranker=siglip, reranker_weight=weight)
        assert reranked(decoding, photo_paths[0], scores) == order


def test_another_reranker_than_was_scored_is_refused(siglip):
    decoding = Decoding(3, reranker=siglip, reranker_files={"revision": None, "digest": "0"})
    with pytest.raises(KgcapError, match="is not the one"):
        Reranker(decoding, CPU)
