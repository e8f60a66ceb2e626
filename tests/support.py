"""What tests in several folders share."""

import os
import shutil
import tempfile
import unicodedata
from pathlib import Path

import pytest
import torch

from kgcap.models.architectures import BUILT_IN
from kgcap.models.batches import Batch
from kgcap.models.registry import build_model, find_architecture
from kgcap.text.corpus import Corpus
from kgcap.text.vocabulary import END, PAD, SPECIALS, UNK, Vocabulary
from kgcap.training.examples import Examples, TrainingBatch
from kgcap.training.loop import Training
from kgcap.training.updates import Speedups

CHECKOUT = Path(__file__).parent.parent
FIRST_WORD = len(SPECIALS)

needs_java = pytest.mark.skipif(not shutil.which("java"), reason="Java is not installed")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
# The pretrained one has tokens of its own, and its laws are in models/test_vlm.py.
FROM_SCRATCH = [name for name in BUILT_IN if name != "vlm"]
architectures = pytest.mark.parametrize("architecture", FROM_SCRATCH)


def real_data(name):
    folder = os.environ.get("KGCAP_TEST_DATA")
    if not folder:
        pytest.skip("KGCAP_TEST_DATA does not name a folder of real data")
    return Path(folder, name).resolve()


def tiny_model(seed=0, architecture="lstm", words="abcdefgh", options=None, **changes):
    """Its weights are large, so that its words depend on all that it is given."""
    torch.manual_seed(seed)
    settings = {"feature_width": 6, "width": 8, "dropout": 0.0, "max_length": 6} | changes
    model = build_model(find_architecture(architecture), Vocabulary(list(words)), settings, options)
    for parameter in model.double().eval().parameters():
        torch.nn.init.normal_(parameter, std=0.8)
    if architecture == "lstm":
        model.word_weights.uniform_()
    return model


def random_photos(model, count):
    features = torch.randn(count, 5, model.config.feature_width, dtype=torch.double)
    prior = torch.rand(count, len(model.tokenizer), dtype=torch.double)
    like = next(model.parameters())
    return Batch(features.to(like), (prior * (prior > 0.5)).to(like))


def random_captions(model, rows):
    """Of mixed lengths, so that some are cut off before their end token."""
    length = model.max_length
    captions = torch.randint(FIRST_WORD, len(model.tokenizer), (rows, length))
    ends, positions = torch.randint(1, length + 1, (rows, 1)), torch.arange(length)
    return captions.masked_fill(positions == ends, END).masked_fill(positions > ends, PAD)


def training_batch(photos, references):
    """An id of 99 is a word outside the vocabulary."""
    references = references.to(photos.features.device)
    return TrainingBatch(photos, references.masked_fill(references == 99, UNK), references)


def assert_same_logits_and_gradients(model, captions, ours, plain):
    def gradients(logits):
        loss = torch.nn.functional.cross_entropy(logits, captions[captions != PAD])
        return torch.autograd.grad(loss, list(model.parameters()), retain_graph=True)

    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(gradients(ours), gradients(plain))


class RandomSplit:
    def __init__(self, model, count):
        self.features, self.prior = random_photos(model, count)
        self.device = self.features.device

    def __len__(self):
        return len(self.features)

    def batches(self, batches):
        return (Batch(self.features[list(rows)], self.prior[list(rows)]) for rows in batches)


def examples_for(model):
    photos = [[list("abcd")], [list("efgh"), list("efgh")], [list("hdba")], [list("cgea")]]
    words = Corpus.encode(photos, Vocabulary(list("abcdefgh")))
    return Examples(RandomSplit(model, 4), words, model.tokenizer)


def history_of(model, phase, examples, schedule, speedups=None):
    """Train, keep the last epoch, and return each epoch's figures."""
    history = []
    with tempfile.TemporaryDirectory() as folder:
        training = Training(model, phase, schedule, speedups or Speedups(), Path(folder, "c.pt"))
        training.run(examples, lambda: {"CIDEr": len(history)}, lambda _, f: history.append(f))
    return history


def assertion(start, relation, end, weight=1.0):
    """A line of ConceptNet's dump. Concepts are English unless given as whole URIs."""
    start, end = (c if c.startswith(("/c/", "http")) else f"/c/en/{c}" for c in (start, end))
    return f'/a/[]\t/r/{relation}\t{start}\t{end}\t{{"sources": [], "weight": {weight}}}\n'


def awkward_text(rng, without=""):
    """What has broken other toolkits, among plain words."""
    pieces = [*'\n\r\t\u2028\x0b\x85\u00d7,;|"#.()\\ ', "|||", "dog", "ice-cream", "'s", "狗", "12"]
    return "".join(rng.choices([p for p in pieces if p not in without], k=rng.randint(0, 8)))


def any_script(rng):
    """A few letters, marks, digits and symbols from one part of Unicode."""
    start = rng.choice([rng.randrange(0xA0, 0x3200), rng.randrange(0x3200, 0x1F900)])
    drawn = (chr(start + rng.randrange(80)) for _ in range(6))
    return "".join(c for c in drawn if unicodedata.category(c)[0] in "LMNPS")
