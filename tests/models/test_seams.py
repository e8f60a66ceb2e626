"""A model that is unlike kgcap's own: it spells, has other special ids, and has a frozen part."""

from itertools import takewhile

import numpy as np
import pytest
import torch
from torch import nn

from kgcap.decoding.beam import search_all
from kgcap.decoding.settings import Decoding
from kgcap.knowledge.prior import Knowledge, RelatedWord
from kgcap.models.batches import BatchBuilder
from kgcap.models.interface import CaptionModel, ModelConfig
from kgcap.models.tokenizer import Tokenizer
from kgcap.models.with_knowledge import with_knowledge
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, UNK, Vocabulary
from kgcap.training.examples import Examples
from kgcap.training.loop import Training
from kgcap.training.reward import CiderReward
from kgcap.training.schedule import Schedule
from kgcap.training.scst import scst_phase
from kgcap.training.updates import Speedups
from kgcap.training.validation import validation_scores
from kgcap.training.xe import xe_phase
from support import RandomSplit, history_of

SENTENCES = ["Ab c d e.", "Ba e c d.", "C ab e ba.", "D d ba c."]
VOCABULARY = Vocabulary(["ab", "ba", "c", "d", "e"])
LETTERS = "abcdeABCDE ."


class Spelling(Tokenizer):
    end, start, pad = range(len(LETTERS), len(LETTERS) + 3)
    unknown = pad

    def __len__(self):
        return len(LETTERS) + 3

    def encode(self, words):
        texts = [" ".join(VOCABULARY.decode(ids)).capitalize() + "." for ids in words.sentences()]
        ids = [[*map(LETTERS.index, text), self.end] for text in texts]
        return Corpus(np.concatenate(ids), np.cumsum([0, *map(len, ids)]), words.photo_starts)

    def text(self, ids):
        return "".join(LETTERS[token] for token in takewhile(lambda t: t < self.end, ids))

    def word_ids(self, captions):
        found = torch.full((*captions.shape[:-1], captions.shape[-1] + 1), PAD)
        for row, ids in zip(found.flatten(0, -2), captions.flatten(0, -2).tolist(), strict=True):
            words = [VOCABULARY.ids.get(w, UNK) for w in self.text(ids).lower().rstrip(".").split()]
            row[: len(words) + 1] = torch.tensor([*words, END])
        return found

    def token_of(self, word):
        return LETTERS.index(word[0])


class Speller(CaptionModel):
    def __init__(self):
        super().__init__(
            ModelConfig(feature_width=6, max_length=12, width=32, dropout=0), VOCABULARY
        )
        torch.manual_seed(0)
        self.tokenizer = Spelling()
        self.base = nn.Embedding(len(self.tokenizer), 32).requires_grad_(False)
        self.photo, self.cell = nn.Linear(6, 32), nn.GRUCell(64, 32)
        self.letters = nn.Linear(32, len(LETTERS) + 1)

    def encode(self, batch):
        return {"photo": self.photo(batch.features.mean(1))}

    def start(self, memory, photos):
        return {"h": memory["photo"][photos]}

    def step(self, memory, photos, state, tokens):
        h = self.cell(torch.cat([self.base(tokens), memory["photo"][photos]], 1), state["h"])
        return nn.functional.pad(self.letters(h), (0, 2), value=-torch.inf), {"h": h}

    def reorder(self, state, rows):
        return {"h": state["h"][rows]}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    model, checkpoint = Speller(), tmp_path_factory.mktemp("speller") / "c.pt"
    words = Corpus.encode([[text.lower()[:-1].split()] for text in SENTENCES], VOCABULARY)
    examples, epochs = Examples(RandomSplit(model, 4), words, model.tokenizer), iter(range(99))
    schedule = Schedule(80, 4, 0.03, averaging=1)
    training = Training(model, xe_phase(model), schedule, Speedups(), checkpoint)
    training.run(examples, lambda: {"CIDEr": next(epochs)}, lambda *_: None)
    return model, examples, checkpoint


def test_it_writes_its_own_sentences_and_is_scored_on_words(trained):
    model, examples, _ = trained
    found = search_all(model, examples.photos, Decoding(3))
    assert [model.tokenizer.text(best.ids) for (best,) in found] == SENTENCES
    scores = validation_scores(model, examples, Decoding(3))
    assert scores == pytest.approx({"Bleu_4": 1, "CIDEr": 10})


def test_its_reward_is_that_of_its_words(trained):
    model, examples, _ = trained
    phase = scst_phase(model, CiderReward.from_corpus(examples.references), 4)
    (figures,) = history_of(model, phase, examples, Schedule(1, 4, 1e-9))
    assert figures["greedy_reward"] == pytest.approx(10)


def test_knowledge_raises_the_token_that_starts_a_word(trained):
    model, examples, _ = trained
    knowledge = Knowledge({"x": [RelatedWord("ba", "Self", 1.0)]}, 1, 0)
    batch = BatchBuilder(knowledge, model.tokenizer)(examples.photos.features[:1], [["x"]])
    guided, photo = with_knowledge(model, 99), torch.tensor([0])
    memory = guided.encode(batch._replace(features=batch.features.float()))
    start = torch.tensor([model.tokenizer.start])
    logits, _ = guided.step(memory, photo, guided.start(memory, photo), start)
    assert model.tokenizer.text([logits.argmax()]) == "b"


def test_a_checkpoint_holds_no_frozen_weight(trained):
    saved = torch.load(trained[2], weights_only=True)
    progress = saved["progress"]
    for weights in (saved["updater"]["weights"], progress["average"], progress["best_weights"]):
        assert "cell.weight_hh" in weights and "base.weight" not in weights
