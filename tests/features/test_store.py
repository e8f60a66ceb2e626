import pytest
import torch

from kgcap.errors import KgcapError
from kgcap.features.store import RegionFile, write_regions
from kgcap.vision.regions import Regions

NAMES = ["a.jpg", "狗 1.jpg", "c.jpg"]


def batches(features):
    return [
        Regions(f, torch.zeros(len(f), 2, 4), torch.ones(len(f), 2), torch.full((len(f), 2), 0.5))
        for f in features.split(2)
    ]


def test_round_trip(tmp_path):
    features = torch.arange(30.0).view(3, 2, 5)
    write_regions(tmp_path / "f.h5", NAMES, ["cat", "dog"], {"regions": 2}, batches(features))
    with RegionFile(tmp_path / "f.h5") as file:
        assert (file.names, file.class_names, file.shape[-1]) == (NAMES, ["cat", "dog"], 5)
        assert file.settings == {"regions": 2}
        assert torch.equal(file.features([2, 0]).float(), features[[2, 0]])
        assert [part.tolist() for part in file.detections()] == [[[1, 1]] * 3, [[0.5, 0.5]] * 3]


@pytest.mark.parametrize("value", [torch.nan, 1e6])
def test_features_that_cannot_be_stored_name_their_photo(tmp_path, value):
    features = torch.zeros(3, 2, 5)
    features[2, 1, 3] = value
    with pytest.raises(KgcapError, match=r"features of c\.jpg"):
        write_regions(tmp_path / "f.h5", NAMES, ["cat"], {}, batches(features))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_a_loaders_workers_read_the_file(tmp_path, start_method):
    features = torch.arange(30.0).view(3, 2, 5)
    write_regions(tmp_path / "f.h5", NAMES, ["cat", "dog"], {}, batches(features))
    with RegionFile(tmp_path / "f.h5") as file:
        workers = {"num_workers": 1, "multiprocessing_context": start_method}
        loader = torch.utils.data.DataLoader(range(3), 2, collate_fn=file.features, **workers)
        assert torch.equal(torch.cat(list(loader)).float(), features)
