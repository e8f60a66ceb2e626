"""Saved features are reused while EXTRACTION_VERSION stays, so their values must stay too.

If a change is meant to move them, raise the version, and add its values to values.json.
"""

from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from kgcap.features.values import EXTRACTION_VERSION
from kgcap.storage.files import read_json
from kgcap.vision.extraction import Extractor, extract_regions
from kgcap.vision.squares import Square, load_squares
from tiny_hub import SIZES, seeded
from tiny_vlm import save_vlm

DETR = "facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"
DINO = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
RESNET = "timm/resnet18.a1_in1k@491b427b45c94c7fb0e78b5474cc919aff584bbf"
SETTINGS = {"detector": None, "detector_size": 224, "encoder": None, "encoder_size": 112}
SETTINGS |= {"regions": 4, "precision": "float32"}


def pattern(width=300, height=200):
    """Waves of colour, with fine stripes that show how it is resized."""
    down, across, colour = np.indices((height, width, 3))
    waves = np.sin(across / (9 + 7 * colour)) * np.cos(down * across / 4000 + colour)
    return Image.fromarray((110 + 90 * waves + 40 * (across // 2 % 2)).astype(np.uint8))


def summary(values):
    """The size, and three projections that any moved value changes."""
    flat = np.asarray(values, float).ravel()
    directions = np.random.RandomState(0).normal(size=(3, len(flat)))
    return [np.linalg.norm(flat), *(directions @ flat)]


def assert_unmoved(case, found, tolerance):
    expected = read_json(Path(__file__).with_name("values.json"))[str(EXTRACTION_VERSION)][case]
    assert found == pytest.approx(expected, abs=tolerance * expected[0]), __doc__


def assert_regions_unmoved(case, folder, **settings):
    pattern().save(folder / "photo.png")
    extractor = Extractor.from_settings(SETTINGS | settings, torch.device("cpu"))
    (regions,) = extract_regions([folder / "photo.png"], extractor, 1)
    for part, values in regions._asdict().items():
        assert_unmoved(f"{case} {part}", summary(values), 2e-3)
    return extractor


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


PHOTOS = {
    "plain.png": lambda path: pattern().save(path),
    "large.jpg": lambda path: pattern(1200, 800).save(path, quality=95),
    "turned.png": lambda path: pattern().save(path, exif=turned()),
    "cmyk.tiff": lambda path: pattern().convert("CMYK").save(path),
    "clear.png": lambda path: Image.merge("LA", pattern().split()[:2]).save(path),
    "deep.png": lambda path: Image.fromarray(np.uint16(pattern())[..., 0] * 257).save(path),
    "float.tiff": lambda path: Image.fromarray(np.float32(pattern())[..., 0] / 255).save(path),
}


@pytest.mark.parametrize("name", PHOTOS)
def test_decoding(tmp_path, name):
    PHOTOS[name](tmp_path / name)
    pixels = load_squares(tmp_path / name, [Square(64)])[Square(64)]
    assert_unmoved(name, summary(pixels - 128.0), 2e-2 if name.endswith("jpg") else 2e-3)


@pytest.mark.parametrize(
    ("case", "settings", "digests"),
    [
        ("detr", {"backend": "detr", "detector": DETR}, ["e255c34ee21eb233"]),
        (
            "pooled",
            {"backend": "detr", "detector": DETR, "encoder": DINO},
            ["e255c34ee21eb233", "cdbe7a15e38434f2"],
        ),
        ("grid", {"backend": "grid", "encoder": DINO}, ["cdbe7a15e38434f2"]),
        ("classifier", {"backend": "classifier", "detector": RESNET}, ["cd4b7318c079b2b6"]),
    ],
)
def test_hub_models_and_their_digests(tmp_path, case, settings, digests):
    extractor = assert_regions_unmoved(case, tmp_path, **settings)
    assert [weights["digest"] for weights in extractor.weights.values()] == digests


def test_siglip(tmp_path):
    config = transformers.SiglipVisionConfig(**SIZES, intermediate_size=8, image_size=112)
    seeded(transformers.SiglipVisionModel(config)).save_pretrained(tmp_path)
    transformers.SiglipImageProcessor().save_pretrained(tmp_path)
    assert_regions_unmoved("siglip", tmp_path, backend="grid", encoder=str(tmp_path))


def test_image_tokens(tmp_path):
    assert_regions_unmoved("vlm", tmp_path, backend="vlm", encoder=save_vlm(tmp_path))


@pytest.mark.parametrize("kind", ["C4", "FPN"])
def test_detectron2(tmp_path, kind):
    pytest.importorskip("detectron2", reason="`make test-detectron2` runs this")
    from detectron2 import model_zoo
    from detectron2.modeling import build_model

    name = f"COCO-Detection/faster_rcnn_R_50_{kind}_1x"
    cfg = model_zoo.get_config(f"{name}.yaml")
    cfg.MODEL.DEVICE = "cpu"
    network = seeded(build_model(cfg))
    for key, weight in network.named_parameters():  # So that activations stay near 1.
        scale = 0.1 if "stem" in key else 5
        weight.data *= scale / weight[0].numel() ** 0.5 if weight.ndim > 1 else 0.1
    torch.save({"model": network.state_dict()}, tmp_path / "seeded.pth")
    own = {"weights": str(tmp_path / "seeded.pth"), "classes": None, "proposals": 10}
    assert_regions_unmoved(kind, tmp_path, backend="detectron2", detector=name, detectron2=own)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [({}, Image.Resampling.BICUBIC), ({"resize": "own"}, Image.Resampling.BILINEAR)],
)
def test_a_model_keeps_the_filter_that_it_trained_with(tmp_path, stored, expected):
    config = transformers.SiglipVisionConfig(**SIZES, intermediate_size=8, image_size=112)
    transformers.SiglipVisionModel(config).save_pretrained(tmp_path)
    transformers.SiglipImageProcessor(resample=2).save_pretrained(tmp_path)
    models = {"backend": "grid", "detector": DETR, "encoder": str(tmp_path)}
    extractor = Extractor.from_settings(SETTINGS | models | stored, torch.device("cpu"))
    assert [square.filter for square in extractor.squares] == [expected] * 2
