import pytest
import torch

from kgcap.decoding.explanation import explain_words
from kgcap.decoding.settings import Decoding
from kgcap.knowledge.prior import Knowledge, RelatedWord
from kgcap.models.architectures import lstm
from kgcap.models.batches import BatchBuilder
from kgcap.models.folder import TrainedModel
from kgcap.models.kernels import weighted_sum
from kgcap.text.vocabulary import END, START, Vocabulary
from support import architectures, random_photos, tiny_model

VOCABULARY = Vocabulary(list("abcdefgh"))
WEAK, STRONG = RelatedWord("b", "IsA", 0.25), RelatedWord("b", "UsedFor", 0.5)
KNOWLEDGE = Knowledge({"cat": [WEAK], "dog": [STRONG], "cow": [RelatedWord("c", "IsA", 1)]}, 3, 0.5)
OBJECTS, CAPTION, PHOTO = ["cat", "dog"], [4, 5, 6, END], torch.tensor([0])


def explained(network, weight=0.7):
    prior = BatchBuilder(KNOWLEDGE, network.tokenizer)(torch.zeros(0), [OBJECTS]).prior
    batch = random_photos(network, 1)._replace(prior=prior.double())
    model = TrainedModel("", network, VOCABULARY, KNOWLEDGE, weight, {}, {}, Decoding(3))
    return batch, list(explain_words(model, batch, OBJECTS, CAPTION))


@architectures
def test_probabilities_are_the_models_with_and_without_knowledge(architecture):
    network = tiny_model(architecture=architecture)
    batch, words = explained(network)
    logits = network(network.encode(batch), PHOTO, torch.tensor([CAPTION]))
    for weight, key in ((0.7, "probability"), (0, "without_knowledge")):
        p = (logits + weight * batch.prior).softmax(1)
        assert [getattr(w, key) for w in words] == pytest.approx(p[range(3), CAPTION[:3]].tolist())
    assert [word.source for word in words] == [None, ("dog", STRONG), None]
    assert (words[0].region_weights is None) == (architecture != "lstm")


def test_the_weights_are_those_that_the_model_used(monkeypatch):
    network, used = tiny_model(), []
    batch, words = explained(network)
    monkeypatch.setattr(lstm, "weighted_sum", lambda *a: used.append(a[0]) or weighted_sum(*a))
    network(network.encode(batch), PHOTO, torch.tensor([CAPTION]))
    for position, word in enumerate(words):
        assert word.region_weights == pytest.approx(used[position][0].tolist())
        beta = network.word_weights[[START, *CAPTION[:position]]].softmax(0)
        assert word.context_weights == pytest.approx(beta.tolist())


def test_what_is_switched_off_explains_nothing():
    _, words = explained(tiny_model(word_attention="none"), weight=0.0)
    assert [(word.source, word.context_weights) for word in words] == [(None, None)] * 3
