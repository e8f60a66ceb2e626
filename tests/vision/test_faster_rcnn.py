"""The real detectron2, with seeded weights, against its own predictor: `make test-detectron2`."""

import sys

import numpy as np
import pytest
import torch
from PIL import Image
from torch.testing import assert_close

from kgcap.errors import KgcapError
from kgcap.features.store import RegionFile
from kgcap.storage.digests import path_digest
from kgcap.storage.files import write_json
from kgcap.vision.detectors.detectron2_setup import INSTALL_COMMAND, Detectron2Setup
from kgcap.vision.detectors.faster_rcnn import FasterRcnn
from kgcap.vision.extraction import Extractor, extract_regions

CPU = torch.device("cpu")
C4, FPN = "COCO-Detection/faster_rcnn_R_50_C4_1x", "COCO-Detection/faster_rcnn_R_50_FPN_1x"
SIZE, PROPOSALS = 224, 40


def seeded_config(name, folder, classes=80):
    """A model-zoo config, whose weights are a seeded checkpoint."""
    pytest.importorskip("detectron2", reason="`make test-detectron2` runs this")
    from detectron2 import model_zoo
    from detectron2.modeling import build_model

    cfg = model_zoo.get_config(f"{name}.yaml")
    cfg.merge_from_list(["MODEL.DEVICE", "cpu", "MODEL.ROI_HEADS.NUM_CLASSES", classes])
    torch.manual_seed(0)
    weights = build_model(cfg).state_dict()
    # Untrained batch norms do not tame the activations, so they are scaled by hand.
    for key, value in weights.items():
        if key.endswith("stem.conv1.norm.weight"):
            value.fill_(0.02)
        elif key.endswith("conv3.norm.weight"):
            value.fill_(0.3)
        elif key.endswith(("cls_score.weight", "bbox_pred.weight")):
            value.mul_(10)
    cfg.MODEL.WEIGHTS = str(folder / "seeded.pth")
    torch.save({"model": weights}, cfg.MODEL.WEIGHTS)
    return cfg


@pytest.fixture(scope="module", params=[C4, FPN])
def zoo(request, tmp_path_factory):
    return request.param, seeded_config(request.param, tmp_path_factory.mktemp("weights"))


def detector_for(zoo, regions=36, bfloat16=False):
    name, cfg = zoo
    return FasterRcnn(
        Detectron2Setup.find(name, cfg.MODEL.WEIGHTS, None), SIZE, regions, PROPOSALS, CPU, bfloat16
    )


def test_regions_are_the_predictors_own(zoo, photo_paths):
    from detectron2.engine import DefaultPredictor

    name, cfg = zoo[0], zoo[1].clone()
    cfg.merge_from_list(["INPUT.MIN_SIZE_TEST", SIZE, "MODEL.RPN.POST_NMS_TOPK_TEST", PROPOSALS])
    cfg.merge_from_list(["MODEL.ROI_HEADS.SCORE_THRESH_TEST", 0.0, "TEST.DETECTIONS_PER_IMAGE", -1])
    predictor, seen = DefaultPredictor(cfg), {}
    predictor.model.roi_heads.box_predictor.register_forward_hook(
        lambda _, inputs, outputs: seen.update(features=inputs[0], scores=outputs[0].softmax(1))
    )
    theirs = predictor(np.asarray(Image.open(photo_paths[0]))[..., ::-1])["instances"]
    first_of_proposal = {}
    for rank, (score, label) in enumerate(zip(theirs.scores, theirs.pred_classes, strict=True)):
        first_of_proposal.setdefault((seen["scores"][:, label] - score).abs().argmin().item(), rank)
    proposals, ranks = map(list, zip(*list(first_of_proposal.items())[:20], strict=True))

    detector = detector_for(zoo, regions=20)
    (ours,) = extract_regions(photo_paths[:1], Extractor(detector, None), 1)
    assert ours.features.shape == (1, 20, 2048 if name == C4 else 1024)
    assert torch.equal(ours.classes[0], theirs.pred_classes[ranks])
    assert_close(ours.scores[0], theirs.scores[ranks], rtol=1e-3, atol=1e-5)
    assert_close(ours.boxes[0] * SIZE, theirs.pred_boxes.tensor[ranks], rtol=0, atol=0.01)
    assert_close(ours.features[0], seen["features"][proposals], rtol=1e-3, atol=1e-4)
    assert len(ours.features[0].unique(dim=0)) == 20
    assert detector.class_names[:2] == ["person", "bicycle"]


def test_batches_change_nothing_and_a_blank_photo_has_regions(zoo, photo_paths):
    detector = detector_for(zoo)
    (together,) = extract_regions(photo_paths, Extractor(detector, None), 4)
    for index, alone in enumerate(extract_regions(photo_paths[:3], Extractor(detector, None), 1)):
        assert_close([p[0] for p in alone], [p[index] for p in together], rtol=1e-3, atol=1e-3)
    assert len(together.features[-1]) == 36
    assert together.features[-1].isfinite().all() and together.features[-1].any(1).all()


@pytest.mark.parametrize(
    "changes",
    [
        [],
        ["MODEL.RESNETS.STRIDE_IN_1X1", False],
        ["MODEL.ROI_BOX_HEAD.POOLER_SAMPLING_RATIO", 2],
        ["MODEL.ROI_BOX_HEAD.POOLER_TYPE", "ROIPool"],
    ],
    ids=str,
)
@torch.no_grad()
def test_c4_features_are_the_librarys_for_any_box_and_pooling(tmp_path, changes):
    cfg = seeded_config(C4, tmp_path)
    from detectron2.engine import DefaultPredictor
    from detectron2.structures import Boxes

    cfg.merge_from_list(changes)
    (tmp_path / "own.yaml").write_text(cfg.dump())
    edges = torch.tensor([[0, 0, SIZE, SIZE], [SIZE - 1, SIZE - 1, SIZE, SIZE], [0, 0, 0.5, 0.5]])
    boxes = Boxes(torch.cat([edges, (SIZE * torch.rand(9, 2, 2)).sort(1).values.flatten(1)]))
    grid, heads = torch.rand(1, 1024, 14, 14), DefaultPredictor(cfg).model.roi_heads
    detector = FasterRcnn(
        Detectron2Setup.find(str(tmp_path / "own.yaml"), None, None), SIZE, 36, PROPOSALS, CPU
    )
    theirs = heads.res5(heads.pooler([grid], [boxes])).mean((2, 3))
    assert_close(detector._box_features({"res4": grid}, boxes), theirs, rtol=1e-3, atol=1e-4)


CAFFE_PORT = """
MODEL:
  CAFFE_MAXPOOL: True
  PIXEL_MEAN: [102.9801, 115.9465, 122.7717]
  PROPOSAL_GENERATOR: {HID_CHANNELS: 512}
  ANCHOR_GENERATOR: {SIZES: [[64, 128, 256, 512]]}
  ROI_HEADS: {NAME: Res5ROIHeads, NUM_CLASSES: 3}
  ROI_BOX_HEAD: {RES5HALVE: False, POOLER_TYPE: ROIPool, ATTR: True, NUM_ATTRS: 4}
"""


def test_the_visual_genome_port_gives_what_its_own_fork_gives(tmp_path):
    """The values are from py-bottom-up-attention's own model at 85ec9b7, with these weights."""
    weights = torch.load(seeded_config(C4, tmp_path, classes=3).MODEL.WEIGHTS)["model"]
    head = {"conv": (512, 1024, 3, 3), "objectness_logits": (12, 512, 1, 1)}
    for name, shape in (head | {"anchor_deltas": (48, 512, 1, 1)}).items():
        weights[f"proposal_generator.rpn_head.{name}.weight"] = torch.empty(shape)
        weights[f"proposal_generator.rpn_head.{name}.bias"] = torch.zeros(shape[0])
    random = np.random.RandomState(0)  # Its numbers are the same in every release.
    for _, value in sorted(weights.items()):
        if value.ndim > 1:
            value[:] = torch.tensor(random.normal(size=value.shape)) / value[0].numel() ** 0.5
    weights["roi_heads.box_predictor.attr_score.bias"] = torch.zeros(5)
    torch.save({"model": weights}, tmp_path / "port.pth")
    (tmp_path / "port.yaml").write_text(CAFFE_PORT)
    (tmp_path / "classes.txt").write_text("yolk\ngoal\nbathroom")
    files = (str(tmp_path / "port.yaml"), tmp_path / "port.pth", tmp_path / "classes.txt")
    detector = FasterRcnn(Detectron2Setup.find(*files), SIZE, 3, 10, CPU)
    pixels = np.kron(random.randint(256, size=(3, 7, 7)), np.ones((32, 32))).astype(np.uint8)
    with torch.no_grad():
        ours = detector(torch.tensor(pixels)[None])
    assert ours.scores[0].tolist() == pytest.approx([0.34969, 0.33785, 0.33427], abs=1e-4)
    assert (SIZE * ours.boxes[0, 2]).tolist() == pytest.approx([22, 14.6, 224, 175.36], abs=0.05)
    projected = ours.features[0] @ torch.arange(2048.0).sin()
    assert projected.tolist() == pytest.approx([-5.1063, -8.4651, -7.2536], abs=0.01)


def test_bfloat16_gives_a_box_nearly_the_same_features(zoo, photo_paths):
    (exact,) = extract_regions(photo_paths[:1], Extractor(detector_for(zoo, PROPOSALS), None), 1)
    (rounded,) = extract_regions(
        photo_paths[:1], Extractor(detector_for(zoo, 10, bfloat16=True), None), 1
    )
    gaps = torch.cdist(rounded.features[0], exact.features[0]).amin(1)
    assert 0 < (gaps / rounded.features[0].norm(dim=1)).median() < 0.03


def test_a_photo_with_no_proposal_is_one_region_repeated(tmp_path, photo_paths):
    cfg = seeded_config(C4, tmp_path)
    cfg.MODEL.PROPOSAL_GENERATOR.MIN_SIZE = 10 * SIZE
    (tmp_path / "own.yaml").write_text(cfg.dump())
    detector = FasterRcnn(
        Detectron2Setup.find(str(tmp_path / "own.yaml"), None, None), SIZE, 36, PROPOSALS, CPU
    )
    (regions,) = extract_regions(photo_paths[-1:], Extractor(detector, None), 1)
    assert regions.features.shape == (1, 36, 2048)
    assert len(regions.features[0].unique(dim=0)) == 1


@pytest.mark.parametrize(("encoder", "width"), [(None, 2048), ("facebook/dinov2-small", 768)])
def test_the_stage_takes_any_config_weights_and_classes(
    kgcap, tmp_path, monkeypatch, photo_paths, encoder, width
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own.yaml").write_text(seeded_config(C4, tmp_path, classes=2).dump())
    (tmp_path / "classes.txt").write_text("yolk\nstop sign,stopsign")
    own = {"weights": "seeded.pth", "classes": "classes.txt", "proposals": 10}
    features = {"backend": "detectron2", "detector": "own.yaml", "detectron2": own}
    data = {"captions": "unread", "images": str(photo_paths[0].parent)}
    params = {"lambda": 0, "data": data, "features": features | {"encoder": encoder}}
    write_json(tmp_path / "params.yaml", params)
    write_json(
        tmp_path / "data/kgcap/photos/val.json", {photo_paths[1].name: path_digest(photo_paths[1])}
    )
    kgcap("stage", "features", "--split", "val")
    with RegionFile(tmp_path / "data/kgcap/features/val.h5") as file:
        assert file.features([0]).shape == (1, 36, width)
        assert file.class_names == ["yolk", "stop sign,stopsign"]


def test_settings_that_do_not_fit_are_refused(tmp_path):
    weights = seeded_config(C4, tmp_path, classes=2).MODEL.WEIGHTS
    (tmp_path / "classes.txt").write_text("dog\ncat\n")
    for config, checkpoint, classes, message in [
        (C4, weights, None, "does not fit .* roi_heads.box_predictor"),
        (C4, tmp_path / "absent.pth", None, "absent.pth cannot be read"),
        (C4, tmp_path / "classes.txt", None, "classes.txt cannot be read"),
        (str(tmp_path / "classes.txt"), weights, None, "cannot be read as a detectron2 config"),
        (C4, weights, tmp_path / "classes.txt", "80 classes, but .* names 2"),
        ("COCO-Detection/absent", weights, None, "neither a file nor in"),
        ("COCO-Detection/retinanet_R_50_FPN_1x", weights, None, "builds RetinaNet"),
    ]:
        with pytest.raises(KgcapError, match=message):
            FasterRcnn(Detectron2Setup.find(config, checkpoint, classes), SIZE, 36, PROPOSALS, CPU)


def test_without_detectron2_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "detectron2", None)
    with pytest.raises(KgcapError) as error:
        FasterRcnn(Detectron2Setup.find(C4, None, None), SIZE, 36, PROPOSALS, CPU)
    assert INSTALL_COMMAND in str(error.value)


def test_the_digest_follows_the_base_and_the_weights_but_not_their_paths(tmp_path):
    cfg = seeded_config(C4, tmp_path)
    (tmp_path / "own.yaml").write_text("_BASE_: base.yaml")

    def digest(weights=None):
        (tmp_path / "base.yaml").write_text(cfg.dump())
        return Detectron2Setup.find(str(tmp_path / "own.yaml"), weights, None).digest()

    first, moved = digest(), (tmp_path / "seeded.pth").rename(tmp_path / "moved.pth")
    assert digest(moved) == first
    cfg.MODEL.RPN.NMS_THRESH = 0.5
    assert (second := digest(moved)) != first
    moved.write_bytes(b"other")
    assert digest(moved) not in (first, second)
