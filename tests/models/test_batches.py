import pytest
import torch
from torch.testing import assert_close

from kgcap.features.store import RegionFile, write_regions
from kgcap.knowledge.prior import Knowledge, RelatedWord
from kgcap.models.batches import BatchBuilder
from kgcap.models.split_reader import SplitReader
from kgcap.models.tokenizer import WordTokenizer
from kgcap.text.vocabulary import Vocabulary
from kgcap.vision.regions import Regions
from support import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("resident", [False, True])
def test_batches_hold_their_own_photos_in_order(tmp_path, device, resident):
    torch.manual_seed(0)
    features, zeros = torch.randn(300, 2, 3).half(), torch.zeros(300, 2)
    objects = {f"{photo}.jpg": ["dog"] * (photo % 2) for photo in range(300)}
    regions = Regions(features, torch.zeros(300, 2, 4), zeros, zeros)
    write_regions(tmp_path / "f.h5", list(objects), ["dog"], {}, [regions])
    knowledge = Knowledge({"dog": [RelatedWord("dog", "Self", 1.0)]}, 3, 0.5)
    batches = [batch.tolist() for batch in torch.randperm(300).split(7)]
    with RegionFile(tmp_path / "f.h5") as file:
        build = BatchBuilder(knowledge, WordTokenizer(Vocabulary(["dog"])))
        inputs = SplitReader(file, objects, build, torch.device(device))
        assert inputs.fits_on_gpu() == (device == "cuda")
        if resident:
            inputs.make_resident()
        for photos, (read, p_k) in zip(batches, inputs.batches(batches), strict=True):
            assert_close(read, features[photos].to(device))
            assert p_k[:, -1].tolist() == [photo % 2 for photo in photos]


def test_a_word_takes_its_highest_p_over_the_objects():
    words = {
        "dog": [RelatedWord("run", "CapableOf", 0.25), RelatedWord("dog", "Self", 1)],
        "horse": [RelatedWord("run", "CapableOf", 0.5)],
        "kite": [],
    }
    build = BatchBuilder(Knowledge(words, 3, 0.5), WordTokenizer(Vocabulary(["dog", "run", "sky"])))
    prior = build(torch.zeros(2, 1, 1), [["dog", "horse", "kite"], []]).prior
    assert prior.tolist() == [[0, 0, 0, 0, 1, 0.5, 0], [0] * 7]
