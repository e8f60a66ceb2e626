"""These download facebook/detr-resnet-50, facebook/dinov2-small and timm/resnet18.a1_in1k."""

import pytest
import timm
import torch
import transformers
from PIL import Image
from torch.testing import assert_close

from kgcap.errors import KgcapError
from kgcap.runtime.devices import uses_bfloat16
from kgcap.vision.detectors.classifier import Classifier
from kgcap.vision.detectors.detr import Detr
from kgcap.vision.encoder import Encoder
from kgcap.vision.extraction import Extractor, extract_regions
from kgcap.vision.regions import pool_boxes
from kgcap.vision.squares import Square, load_batches

CPU = torch.device("cpu")
DETR, DINO, RESNET = "facebook/detr-resnet-50", "facebook/dinov2-small", "timm/resnet18.a1_in1k"


@pytest.fixture(scope="module")
def detector():
    return Detr(DETR, 224, 36, CPU)


@pytest.fixture(scope="module")
def encoder():
    return Encoder(DINO, 224, CPU)


def test_pooling_is_the_mean_over_a_boxs_pixels():
    torch.manual_seed(0)
    grid = torch.randn(1, 3, 4, 5)
    pixels = grid[0].repeat_interleave(25, 1).repeat_interleave(20, 2)
    for _ in range(50):
        (left, right), (top, bottom) = (sorted(torch.randperm(101)[:2].tolist()) for _ in "xy")
        pooled = pool_boxes(grid, torch.tensor([[[left, top, right, bottom]]]) / 100)
        assert_close(pooled[0, 0], pixels[:, top:bottom, left:right].mean((1, 2)))
    assert_close(pool_boxes(grid, torch.ones(1, 1, 4))[0, 0], grid[0, :, -1, -1])


@torch.no_grad()
def test_detections_are_the_librarys_own(detector, photo_paths):
    (ours,) = extract_regions(photo_paths[:1], Extractor(detector, None), 1)
    processor = transformers.AutoImageProcessor.from_pretrained(DETR)
    model = transformers.AutoModelForObjectDetection.from_pretrained(DETR)
    output = model(**processor(Image.open(photo_paths[0]), do_resize=False, return_tensors="pt"))
    (theirs,) = processor.post_process_object_detection(output, threshold=0)
    best = theirs["scores"].topk(36).indices
    assert torch.equal(ours.classes[0], theirs["labels"][best])
    assert_close(ours.scores[0], theirs["scores"][best], rtol=0, atol=1e-3)
    assert_close(ours.boxes[0], theirs["boxes"][best].clamp(0, 1), rtol=0, atol=1e-3)
    assert ours.features.shape == (1, 36, 2048)


@torch.no_grad()
def test_a_region_is_its_mean_patch_then_the_class_token(encoder, photo_paths):
    (pixels,) = load_batches([photo_paths[:1]], [Square(224)])
    ours = encoder(pixels[Square(224)], torch.tensor([[[0.5, 0.0, 1.0, 0.25]]]))[0, 0]
    processor = transformers.AutoImageProcessor.from_pretrained(DINO)
    inputs = processor(
        Image.open(photo_paths[0]), do_resize=False, do_center_crop=False, return_tensors="pt"
    )
    tokens = transformers.AutoModel.from_pretrained(DINO)(**inputs).last_hidden_state[0]
    expected = torch.cat([tokens[1:].view(16, 16, -1)[:4, 8:].mean((0, 1)), tokens[0]])
    assert_close(ours, expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("pooled", [False, True])
def test_batches_change_nothing_and_a_blank_photo_has_regions(
    detector, encoder, photo_paths, pooled
):
    encoder = encoder if pooled else None
    (together,) = extract_regions(photo_paths, Extractor(detector, encoder), 4)
    for index, alone in enumerate(extract_regions(photo_paths, Extractor(detector, encoder), 1)):
        assert_close([p[0] for p in alone], [p[index] for p in together], rtol=1e-3, atol=1e-3)
    assert together.features[-1].shape == (36, 768 if pooled else 2048)
    assert together.features[-1].isfinite().all() and together.features[-1].any(1).all()


@pytest.mark.skipif(not uses_bfloat16("auto", CPU), reason="This CPU is not built for bfloat16")
def test_bfloat16_is_close_to_float32_and_batches_change_no_bit(detector, encoder, photo_paths):
    rounding = Detr(DETR, 224, 36, CPU, bfloat16=True), Encoder(DINO, 224, CPU, bfloat16=True)
    (together,) = extract_regions(photo_paths, Extractor(*rounding), 4)
    for index, alone in enumerate(extract_regions(photo_paths, Extractor(*rounding), 1)):
        assert_close([p[0] for p in alone], [p[index] for p in together], rtol=0, atol=0)

    (exact,) = extract_regions(photo_paths[:1], Extractor(detector, encoder), 1)
    sure = exact.scores[0] > 0.9
    same = torch.cdist(exact.boxes[0, sure], together.boxes[0]).argmin(1)
    assert sure.any() and torch.equal(together.classes[0, same], exact.classes[0, sure])
    assert_close(together.boxes[0, same], exact.boxes[0, sure], rtol=0, atol=0.01)
    assert torch.cosine_similarity(together.features[0, same], exact.features[0, sure]).min() > 0.99


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Detr(DETR, 224, 101, CPU), "100 regions at most"),
        (lambda: Detr(DINO, 224, 36, CPU), "not a DETR"),
        (lambda: Detr(RESNET, 224, 36, CPU), "not a DETR"),
        (lambda: Encoder(RESNET, 224, CPU), "not a vision transformer"),
        (lambda: Classifier(DINO, 224, CPU), "not an image classifier"),
        (lambda: Encoder(DETR, 224, CPU), "not a vision transformer"),
        (lambda: Encoder(DINO, 256, CPU), "multiple of 14"),
        (lambda: Classifier(RESNET, 256, CPU), "sees 224 pixels"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(build, message):
    with pytest.raises(KgcapError, match=message):
        build()


@torch.no_grad()
def test_a_grids_regions_are_siglips_patches_then_its_pooled_vector(
    detector, photo_paths, tmp_path
):
    sizes = {
        "hidden_size": 16,
        "intermediate_size": 8,
        "num_attention_heads": 2,
        "num_hidden_layers": 1,
    }
    config = transformers.SiglipConfig(text_config=sizes, vision_config=sizes)
    (model := transformers.SiglipModel(config).eval()).save_pretrained(tmp_path)
    (processor := transformers.SiglipImageProcessor()).save_pretrained(tmp_path)
    output = model.vision_model(**processor(Image.open(photo_paths[0]), return_tensors="pt"))
    top_right = output.last_hidden_state.view(14, 14, -1)[:7, 7:].mean((0, 1))
    parts = (top_right, output.pooler_output[0])
    expected = torch.cat([(part - part.mean()) / part.std(correction=0) for part in parts])

    encoder = Encoder(str(tmp_path), 224, CPU)
    (ours,) = extract_regions(photo_paths[:1], Extractor(None, encoder, 4), 1)
    assert ours.boxes[0, 1].tolist() == [0.5, 0, 1, 0.5] and not ours.scores.any()
    assert_close(ours.features[0, 1], expected, rtol=0, atol=1e-3)
    with pytest.raises(KgcapError, match="takes 224-pixel squares"):
        Encoder(str(tmp_path), 256, CPU)

    alone, with_objects, detected = (
        next(extract_regions(photo_paths[:1], Extractor(objects, encoder, grid), 1))
        for objects, grid in ((None, 36), (detector, 36), (detector, None))
    )
    assert_close(with_objects, (*alone[:2], *detected[2:]))


@torch.no_grad()
def test_a_classifier_gives_timms_own_vector_and_class(photo_paths):
    classifier = Classifier(RESNET, 224, CPU)
    (ours,) = extract_regions(photo_paths[:1], Extractor(classifier, None), 1)
    model = timm.create_model(f"hf-hub:{RESNET}", pretrained=True).eval()
    settings = timm.data.resolve_model_data_config(model) | {"crop_pct": 1.0}
    pixels = timm.data.create_transform(**settings)(Image.open(photo_paths[0]))[None]
    vector = model.forward_head(model.forward_features(pixels), pre_logits=True)
    assert_close(ours.features[:, 0], vector, rtol=0, atol=1e-3)
    assert ours.classes.item() == model(pixels).argmax()
    assert classifier.class_names[1] == "goldfish, Carassius auratus"


def test_a_grid_that_is_not_the_feature_map_is_refused(detector, photo_paths, monkeypatch):
    class Positions(torch.nn.Module):
        """As the backbone of transformers 5.0, whose last output is the position embeddings."""

        def forward(self):
            return [[torch.zeros(1, 256, 7, 7)]]

    monkeypatch.setattr(detector, "_backbone", positions := Positions())
    with (
        detector.network.register_forward_pre_hook(lambda *_: positions() and None),
        pytest.raises(KgcapError, match="does not give its feature map"),
    ):
        next(extract_regions(photo_paths[:1], Extractor(detector, None), 1))
