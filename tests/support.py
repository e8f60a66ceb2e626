"""What tests in several folders share."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
import torch

from kgcap.models.interface import ModelConfig
from kgcap.models.registry import build_model
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, SPECIALS, Vocabulary
from kgcap.training.examples import Examples
from kgcap.training.loop import Training
from kgcap.training.updates import Speedups

CHECKOUT = Path(__file__).parent.parent
FIRST_WORD = len(SPECIALS)

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
architectures = pytest.mark.parametrize("architecture", ["lstm", "rnn"])


def real_data(name):
    folder = os.environ.get("KGCAP_TEST_DATA")
    if not folder:
        pytest.skip("KGCAP_TEST_DATA does not name a folder of real data")
    return Path(folder, name).resolve()


def tiny_model(seed=0, **changes):
    """Its weights are large, so that its words depend on all that it is given."""
    torch.manual_seed(seed)
    settings = {
        "architecture": "lstm",
        "vocabulary_size": 12,
        "feature_width": 6,
        "width": 8,
        "dropout": 0.0,
        "word_attention": "prefix",
        "knowledge_weight": 0.7,
        "max_length": 6,
    }
    model = build_model(ModelConfig(**settings | changes)).double().eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.8)
    if model.config.architecture == "lstm":
        model.word_weights.uniform_()
    return model


def random_photos(model, count):
    """Features and p_k."""
    features = torch.randn(count, 5, model.config.feature_width, dtype=torch.double)
    prior = torch.rand(count, model.vocabulary_size, dtype=torch.double)
    return features, prior * (prior > 0.5)


def random_captions(model, rows):
    """Of mixed lengths, so that some are cut off before their end token."""
    length = model.max_length
    captions = torch.randint(FIRST_WORD, model.vocabulary_size, (rows, length))
    ends, positions = torch.randint(1, length + 1, (rows, 1)), torch.arange(length)
    return captions.masked_fill(positions == ends, END).masked_fill(positions > ends, PAD)


def assert_same_logits_and_gradients(model, captions, ours, plain):
    def gradients(logits):
        loss = torch.nn.functional.cross_entropy(logits, captions[captions != PAD])
        return torch.autograd.grad(loss, list(model.parameters()))

    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(gradients(ours), gradients(plain))


class RandomInputs:
    def __init__(self, model, count):
        self.features, self.prior = (p.to(model.output.bias) for p in random_photos(model, count))
        self.device = self.features.device

    def __len__(self):
        return len(self.features)

    def batches(self, batches):
        return ((self.features[list(photos)], self.prior[list(photos)]) for photos in batches)


def examples_for(model):
    photos = [[list("abcd")], [list("efgh"), list("efgh")], [list("hdba")], [list("cgea")]]
    return Examples(RandomInputs(model, 4), Corpus.encode(photos, Vocabulary(list("abcdefgh"))))


def history_of(model, phase, examples, schedule, speedups=None):
    """Train, keep the last epoch, and return each epoch's figures."""
    history = []
    with tempfile.TemporaryDirectory() as folder:
        training = Training(model, phase, schedule, speedups or Speedups(), Path(folder, "c.pt"))
        training.run(examples, lambda _: {"CIDEr": len(history)}, lambda _, f: history.append(f))
    return history


def assertion(start, relation, end, weight=1.0):
    """A line of ConceptNet's dump. Concepts are English unless given as whole URIs."""
    start, end = (c if c.startswith(("/c/", "http")) else f"/c/en/{c}" for c in (start, end))
    return f'/a/[]\t/r/{relation}\t{start}\t{end}\t{{"sources": [], "weight": {weight}}}\n'


def awkward_text(rng, without=""):
    """What has broken other toolkits, among plain words."""
    pieces = [*'\n\r\t\u2028\x0b\x85\u00d7,;|"#.()\\ ', "|||", "dog", "ice-cream", "'s", "狗", "12"]
    return "".join(rng.choices([p for p in pieces if p not in without], k=rng.randint(0, 8)))
