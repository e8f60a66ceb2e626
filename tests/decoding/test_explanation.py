import pytest
import torch

from kgcap.decoding.explanation import explain_words
from kgcap.knowledge.prior import Knowledge, RelatedWord, WordPrior
from kgcap.models.folder import TrainedModel
from kgcap.text.vocabulary import END, START, Vocabulary
from support import architectures, random_photos, tiny_model

VOCABULARY = Vocabulary(list("abcdefgh"))
WEAK, STRONG = RelatedWord("b", "IsA", 0.25), RelatedWord("b", "UsedFor", 0.5)
KNOWLEDGE = Knowledge({"cat": [WEAK], "dog": [STRONG], "cow": [RelatedWord("c", "IsA", 1)]}, 3, 0.5)
OBJECTS, CAPTION, PHOTO = ["cat", "dog"], [4, 5, 6, END], torch.tensor([0])
PRIOR = torch.from_numpy(WordPrior(KNOWLEDGE, VOCABULARY)(OBJECTS))[None].double()


def explained(network):
    features, _ = random_photos(network, 1)
    model = TrainedModel(network, VOCABULARY, KNOWLEDGE, {}, {}, 3)
    weight = network.config.knowledge_weight
    return features, list(explain_words(model, features, PRIOR, OBJECTS, CAPTION, weight))


@architectures
def test_probabilities_are_the_models_with_and_without_knowledge(architecture):
    network = tiny_model(architecture=architecture)
    features, words = explained(network)
    for prior, key in ((PRIOR, "probability"), (0 * PRIOR, "without_knowledge")):
        p = network(network.encode(features, prior), PHOTO, torch.tensor([CAPTION])).softmax(1)
        assert [getattr(w, key) for w in words] == pytest.approx(p[range(3), CAPTION[:3]].tolist())
    assert [word.source for word in words] == [None, ("dog", STRONG), None]
    assert (words[0].region_weights is None) == (architecture == "rnn")


def test_the_weights_are_those_that_the_model_used(monkeypatch):
    network, used = tiny_model(), []
    features, words = explained(network)
    attend = network._visual_context
    monkeypatch.setattr(network, "_visual_context", lambda *a: used.append(a[-1]) or attend(*a))
    network(network.encode(features, PRIOR), PHOTO, torch.tensor([CAPTION]))
    for position, word in enumerate(words):
        assert word.region_weights == pytest.approx(used[position][0].tolist())
        beta = network.word_weights[[START, *CAPTION[:position]]].softmax(0)
        assert word.context_weights == pytest.approx(beta.tolist())


def test_what_is_switched_off_explains_nothing():
    _, words = explained(tiny_model(word_attention="none", knowledge_weight=0.0))
    assert [(word.source, word.context_weights) for word in words] == [(None, None)] * 3
