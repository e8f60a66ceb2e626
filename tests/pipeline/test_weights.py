"""A project and its models stay with the pretrained weights that made their features."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

from kgcap import Captioner
from kgcap.errors import KgcapError
from kgcap.features import values
from kgcap.features.store import read_settings
from kgcap.pipeline.config import paths
from kgcap.pipeline.stages.shared.saved_features import saved_files
from kgcap.storage.files import read_json, write_json
from kgcap.vision.extraction import Extractor
from projects import set_params
from tiny_hub import NEW, OLD, FakeHub, save_encoder

ENCODER, PHOTO = "someone/encoder", Path("data/demo/images/test-0000.jpg")
GRID = {"backend": "grid", "detector": None, "encoder_size": 56, "regions": 4}


@pytest.fixture
def hub(project, tmp_path, monkeypatch):
    """Of a project whose features are a grid, from the hub's OLD encoder."""
    hub = FakeHub(tmp_path / "hub", monkeypatch)
    save_encoder(hub.publish(ENCODER, OLD))
    for folder in ("data/cache", "data/kgcap/features"):
        shutil.rmtree(folder)
    change(encoder=ENCODER, **GRID)
    set_params(Path(), {"lambda": 0, "xe.epochs": 1})
    return hub


@pytest.fixture
def extract(kgcap, hub):
    def run(*splits):
        options = [("--split", split) for split in splits] or [()]
        return "".join(kgcap("stage", "features", *option).stderr for option in options)

    run()
    return run


def change(**features):
    set_params(Path(), {f"features.{key}": value for key, value in features.items()})


def revisions():
    settings = (read_settings(paths.features(split)) for split in paths.SPLITS)
    return [own["weights"]["encoder"]["revision"] for own in settings]


def train(kgcap):
    for stage in ("knowledge", "train-xe"):
        kgcap("stage", stage)


def candidates():
    return next(Captioner.load(paths.model("xe")).results(PHOTO)).candidates


def test_a_model_captions_at_its_revision_after_the_hub_moves_on(kgcap, hub, extract):
    train(kgcap)
    before = candidates()
    save_encoder(hub.publish(ENCODER, NEW), seed=1)
    assert candidates() == before

    save_encoder(hub.publish(ENCODER, OLD), seed=1)
    with pytest.raises(KgcapError, match="Hugging Face cache were changed"):
        candidates()


def test_a_model_that_has_no_record_still_captions(kgcap, extract):
    train(kgcap)
    before, description = candidates(), read_json(paths.model("xe") / "model.json")
    del description["features"]["weights"]
    write_json(paths.model("xe") / "model.json", description)
    assert candidates() == before


@pytest.mark.parametrize("gone", ["data/cache", "data/kgcap/features"])
def test_one_split_is_extracted_again_at_the_projects_revision(hub, extract, gone):
    before = paths.features("test").read_bytes()
    save_encoder(hub.publish(ENCODER, NEW), seed=1)
    paths.features("test").unlink()
    shutil.rmtree(gone)
    extract("test")
    assert paths.features("test").read_bytes() == before


@pytest.mark.parametrize("revision", [NEW, "main"])
def test_a_named_revision_moves_the_project_on_and_it_stays_there(hub, extract, revision):
    save_encoder(hub.publish(ENCODER, NEW), seed=1)
    change(encoder=f"{ENCODER}@{revision}")
    assert "extracting 8 of 8" in extract(*paths.SPLITS)
    assert revisions() == [NEW] * 3

    save_encoder(hub.publish(ENCODER, "c" * 40), seed=2)
    for name in (f"{ENCODER}@{revision}", ENCODER):
        change(encoder=name)
        assert extract(*paths.SPLITS).count("extracting 0 of") == 3
        assert revisions() == [NEW] * 3


def test_a_folders_replaced_weights_are_refused_until_all_is_remade(kgcap, extract):
    save_encoder("encoder")
    change(encoder="encoder")
    extract()
    train(kgcap)
    assert revisions() == [None] * 3

    save_encoder("encoder", seed=1)
    with pytest.raises(KgcapError, match=r"encoder is not the one .* Put the original files back"):
        candidates()
    assert "extracting 3 of 3" in extract("val")
    for stage in ("knowledge", "train-xe"):
        assert "val.h5 was made with another encoder" in kgcap("stage", stage, exit_code=1).stderr
    shutil.rmtree("encoder")
    with pytest.raises(KgcapError, match="folder encoder, which is not here"):
        candidates()


def test_saved_features_outlive_all_but_a_change_to_their_values(extract, monkeypatch):
    save_encoder("copy")
    shutil.move("data/demo/images", "moved")
    set_params(Path(), {"data.images": "moved"})
    change(encoder="copy", batch_size=3, detector_size=64)
    assert "extracting 0 of 8" in extract("train")
    assert read_settings(paths.features("train"))["encoder"] == "copy"
    change(encoder_size=42)
    assert "extracting 8 of 8" in extract("train")
    monkeypatch.setattr(values, "EXTRACTION_VERSION", values.EXTRACTION_VERSION + 1)
    assert "extracting 8 of 8" in extract("train")


def forget_the_weights():
    """As 0.2.0 saved features."""
    shutil.rmtree("data/kgcap/features")
    for saved in saved_files():
        with h5py.File(saved, "r+") as file:
            settings = json.loads(file.attrs["settings"])
            del settings["weights"]
            file.attrs["settings"] = json.dumps(settings)
        split, _, contents = saved.stem.split("-")
        for file in (saved, saved.with_suffix(".journal")):
            file.rename(file.with_stem(f"{split}-{'0' * 16}-{contents}"))


@pytest.mark.parametrize(("seed", "extracted"), [(0, 0), (1, 8)])
def test_features_saved_by_0_2_0_are_reused_if_probes_agree(hub, extract, seed, extracted):
    forget_the_weights()
    save_encoder(hub.publish(ENCODER, NEW), seed)
    assert f"extracting {extracted} of 8" in extract("train")


def test_files_with_other_names_are_neither_read_nor_deleted(extract):
    key = saved_files()[0].stem.split("-")[1]
    own = [paths.SAVED_FEATURES / f"train-{name}.h5" for name in ("mine", "too", f"{key}-x")]
    for file in own:
        file.write_text("mine")
    assert "cannot be read" not in extract("train")
    assert all(file.read_text() == "mine" for file in own)


def test_a_photo_that_changed_since_prepare_is_refused(kgcap, hub):
    original = PHOTO.read_bytes()
    shutil.copy(PHOTO.with_stem("test-0001"), PHOTO)
    printed = kgcap("stage", "features", "--split", "test", exit_code=1).stderr
    assert "test-0000.jpg has changed since" in printed
    PHOTO.write_bytes(original)
    assert "extracting 3 of 3" in kgcap("stage", "features", "--split", "test").stderr


def test_paths_are_opened_where_they_lie_and_stored_as_written(extract, tmp_path, monkeypatch):
    save_encoder(tmp_path / "real/encoder", seed=1)
    shutil.move("data/demo", tmp_path / "real/data/demo")
    monkeypatch.setattr(paths, "located", lambda path: tmp_path / "real" / path)
    change(encoder="encoder")
    assert "extracting 3 of 3" in extract("val")
    assert read_settings(paths.features("val"))["encoder"] == "encoder"


def test_old_features_are_probed_in_a_full_batch_as_they_were_made(hub, extract, monkeypatch):
    """In bfloat16, SigLIP rounds a photo that is alone differently, by more than a probe allows."""
    forget_the_weights()
    sizes, call = [], Extractor.__call__
    monkeypatch.setattr(
        Extractor, "__call__", lambda s, p: sizes.append(len(p[min(p)])) or call(s, p)
    )
    assert "extracting 0 of 3" in extract("val") and sizes == [8]
