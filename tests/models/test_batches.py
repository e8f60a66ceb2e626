import pytest
import torch
from torch.testing import assert_close

from kgcap.features.store import RegionFile, write_regions
from kgcap.knowledge.prior import Knowledge, RelatedWord, WordPrior
from kgcap.models.batches import PhotoInputs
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
        prior = WordPrior(knowledge, Vocabulary(["dog"]))
        inputs = PhotoInputs(file, objects, prior, torch.device(device))
        assert inputs.fits_on_gpu() == (device == "cuda")
        if resident:
            inputs.make_resident()
        for photos, (read, p_k) in zip(batches, inputs.batches(batches), strict=True):
            assert_close(read, features[photos].to(device))
            assert p_k[:, -1].tolist() == [photo % 2 for photo in photos]
