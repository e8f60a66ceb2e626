"""Published features, in files laid out as their makers' scripts write them."""

import base64
import csv
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose

from kgcap.errors import KgcapError
from kgcap.features.importing import Importer
from kgcap.features.store import RegionFile
from kgcap.pipeline.config import paths
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")
CLASSES = ["horse", "cow,cattle", "kite"]
SIZES = {"bottom-up.tsv": (640, 480), "lxmert.tsv": (640, 480), "meshed.hdf5": (224, 224)}


@pytest.fixture
def photos(project):
    """Each photo's features, boxes as fractions, and probabilities with the background's first."""
    rng, stems = np.random.default_rng(0), sorted(p.stem for p in project.glob("data/demo/im*/*"))
    counts = [10, 100, *rng.integers(10, 101, len(stems) - 2)]
    return {
        stem: [rng.random((count, width), np.float32) for width in (24, 4, 1 + len(CLASSES))]
        for stem, count in zip(stems, counts, strict=True)
    }


def write(name, photos):
    width, height = SIZES[name]
    in_pixels = np.float32([width, height, width, height])
    if name == "meshed.hdf5":
        with h5py.File(name, "w") as file:
            for key, (features, boxes, chances) in photos.items():
                file[f"{key}_features"], file[f"{key}_cls_prob"] = features, chances
                file[f"{key}_boxes"] = boxes * in_pixels
        return
    with Path(name).open("w", newline="") as file:
        for key, (features, boxes, chances) in reversed(photos.items()):
            classes = [base64.b64encode(f(chances[:, 1:], 1)) for f in (np.argmax, np.max)]
            first = [height, width, *classes * 2] if name == "lxmert.tsv" else [width, height]
            last = [base64.b64encode(array).decode() for array in (boxes * in_pixels, features)]
            csv.writer(file, delimiter="\t").writerow([key, *first, len(boxes), *last])


def use(name, regions=100):
    Path("classes.txt").write_text("\n".join(CLASSES))
    imported = {"files": [name], "classes": None if name == "bottom-up.tsv" else "classes.txt"}
    set_params(Path(), {"features.imported": imported, "features.regions": regions})


@pytest.mark.parametrize("name", SIZES)
def test_each_layout_is_read_whole(kgcap, photos, name):
    write(name, photos)
    with RegionFile(paths.features("test")) as file:
        detected = file.class_names, file.detections()[0]
    use(name)
    kgcap("stage", "features", "--split", "test")
    with RegionFile(paths.features("test")) as file:
        for row, photo in enumerate(file.names):
            features, boxes, chances = photos[Path(photo).stem]
            stored, count = [part[0].numpy() for part in file.regions([row])], len(boxes)
            order = np.argsort(-chances[:, 1:].max(1))
            if name == "bottom-up.tsv":
                order = np.arange(count)
                assert (file.class_names, stored[2][0]) == (detected[0], detected[1][row, 0])
            else:
                assert file.class_names == CLASSES
                assert_allclose(stored[2][:count], chances[order, 1:].argmax(1))
                assert_allclose(stored[3][:count], chances[order, 1:].max(1))
            assert_allclose(stored[0][:count], features[order], atol=1e-3)
            assert_allclose(stored[1][:count], boxes[order], atol=1e-6)
            assert len(stored[0]) == 100 and not stored[0][count:].any()


def test_imported_features_train_to_a_report_but_caption_no_new_photo(kgcap, photos, monkeypatch):
    monkeypatch.setenv("PATH", "")  # METEOR takes ten seconds to load.
    write("lxmert.tsv", photos)
    use("lxmert.tsv", regions=50)
    assert "more than the 50 regions" in kgcap("stage", "features").stderr
    for stage in ("check", "knowledge", "train-xe", "train-scst", "evaluate", "report"):
        kgcap("stage", stage)
    assert "lxmert.tsv" in paths.REPORT.read_text()
    assert "cannot make for new photos" in kgcap("caption", "data", exit_code=1).stderr


def test_cocos_names_and_numbers_are_one_photo(photos):
    write(
        "lxmert.tsv", dict(zip(["7", "COCO_val2014_000000000042"], photos.values(), strict=False))
    )
    names = ["val2017/000000000042.jpg", "train2014/COCO_train2014_000000000007.jpg"]
    (batch,) = Importer([Path("lxmert.tsv")], Path(), names).batches(100, len(CLASSES))
    assert batch.features.any(-1).sum(1).tolist() == [100, 10]
    with pytest.raises(KgcapError, match=r"could belong to a/7\.jpg, b/7\.jpg"):
        Importer([Path("lxmert.tsv")], Path(), ["a/7.jpg", "b/7.jpg"])


@pytest.mark.parametrize("name", ["lxmert.tsv", "meshed.hdf5"])
def test_every_fault_is_named_and_nothing_is_made_up(kgcap, photos, name):
    def refusal():
        return kgcap("stage", "features", "--split", "val", exit_code=1).stderr

    before = paths.features("val").read_bytes()
    use(name)
    write(name, {key: photos[key] for key in photos if key not in ("val-0000", "val-0002")})
    assert "no features for 2 of 3 photos: val-0000.jpg, val-0002.jpg" in refusal()
    photos["val-0001"][0][3, 3] = np.nan
    write(name, photos)
    assert "val-0001.jpg, holds NaN" in refusal()
    Path("classes.txt").write_text("horse")
    assert "not among the 1 named" in refusal()
    set_params(Path(), {"features.imported.classes": None})
    assert "Give their names as features.imported.classes" in refusal()
    write(name, {"val-0000": photos["val-0000"], "val-0002": photos["val-0002"]} | photos)
    Path(name).write_bytes(Path(name).read_bytes()[:-99])
    assert "Download" in refusal()
    assert paths.features("val").read_bytes() == before
