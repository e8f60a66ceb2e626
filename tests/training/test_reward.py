import math
import random

import pytest
import torch
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.cider.cider_scorer import CiderScorer

from kgcap.storage.files import read_json
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, Vocabulary
from kgcap.training.reward import CiderReward
from support import real_data


def as_text(rows):
    texts = (" ".join(str(index) for index in row if index != PAD) for row in rows.tolist())
    return [text for text in texts if text]


def random_corpus(rng, photos, counts, vocabulary):
    def caption():
        return rng.choices("abcdefgh", range(1, 9), k=rng.randint(0, 12))

    captions = [[caption() for _ in range(rng.choice(counts))] for _ in range(photos)]
    return Corpus.encode(captions, vocabulary)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("unused_words", [0, 70_000])
def test_the_reward_equals_pycocoevalcaps_cider_d(seed, unused_words):
    rng, vocabulary = random.Random(seed), Vocabulary([*map(str, range(unused_words)), *"abcdefgh"])
    corpus = random_corpus(rng, 30, [1, 2, 5], vocabulary)
    references = torch.from_numpy(corpus.padded(range(30)))
    # Some are cut off, with no end token.
    candidates = torch.from_numpy(random_corpus(rng, 30, [3], vocabulary).padded(range(30)))[
        ..., :9
    ]
    rewards = CiderReward.from_corpus(corpus)(candidates, references)
    for k in range(3):
        _, expected = Cider().compute_score(
            {photo: as_text(rows) for photo, rows in enumerate(references)},
            {photo: as_text(rows[k : k + 1]) for photo, rows in enumerate(candidates)},
        )
        assert rewards[:, k].tolist() == pytest.approx(expected, abs=1e-5)


def test_frequencies_are_the_whole_splits_whatever_the_batch(tmp_path):
    corpus = random_corpus(random.Random(0), 2100, [1, 2], Vocabulary(list("abcdef")))
    CiderReward.from_corpus(corpus).save(tmp_path / "reward", {})
    reward = CiderReward.load(tmp_path / "reward", {})
    references = torch.from_numpy(corpus.padded(range(len(corpus))))
    scorer = CiderScorer()
    for rows in references:
        scorer += (as_text(rows)[0], as_text(rows))
    expected = scorer.compute_score()[1][5:9]
    assert reward(references[5:9, :1], references[5:9])[:, 0].tolist() == pytest.approx(
        expected, abs=1e-5
    )
    assert reward.unseen_idf == pytest.approx(math.log(2100))


def test_a_caption_that_stops_on_a_fragment_earns_less():
    vocabulary = Vocabulary(["dog", "with", "a", "ball", "cat"])
    corpus = Corpus.encode([[["dog", "with", "a", "ball"]], [["cat"]]], vocabulary)
    candidates = torch.tensor([[[4, 5, 6, END], [4, 5, 6, 7]]])
    fragment, unfinished = CiderReward.from_corpus(corpus)(
        candidates, torch.from_numpy(corpus.padded([0]))
    )[0]
    assert fragment < unfinished < 10


def test_real_captions():
    truths, results = (read_json(real_data(f"coco-fakecap/{n}.json")) for n in ("gts", "res"))
    words = {w for texts in (*truths.values(), *results.values()) for t in texts for w in t.split()}
    vocabulary = Vocabulary(sorted(words))
    corpus, candidates = (
        Corpus.encode([[text.split() for text in texts[key]] for key in truths], vocabulary)
        for texts in (truths, results)
    )
    blocks = (torch.from_numpy(c.padded(range(len(corpus)))) for c in (candidates, corpus))
    _, expected = Cider().compute_score(
        *(
            {key: [f"{t} <end>" for t in texts[key]] for key in truths}
            for texts in (truths, results)
        )
    )
    assert CiderReward.from_corpus(corpus)(*blocks)[:, 0].tolist() == pytest.approx(
        expected, abs=1e-5
    )
