"""What a detectron2 model is built from: its config, checkpoint and class names."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kgcap.errors import KgcapError
from kgcap.runtime.model_names import Locate, as_given
from kgcap.storage.digests import digest, path_digest
from kgcap.storage.files import read_lines
from kgcap.vision.detectors.detectron2_files import is_url, without_options

# Its model zoo imports pkg_resources, which later releases of setuptools lack.
INSTALL_COMMAND = (
    'pip install --no-build-isolation "setuptools<81" '
    "git+https://github.com/facebookresearch/detectron2.git"
)


@dataclass(frozen=True)
class Detectron2Setup:
    name: str
    cfg: Any
    written: dict[str, Any]
    """The config merged with its bases, without the defaults, which vary with the library."""
    checkpoint: str
    """A local file, perhaps followed by detectron2's options."""
    class_names: list[str]
    revision = None

    @classmethod
    def find(
        cls, name: str, weights: Path | None, classes: Path | None, locate: Locate = as_given
    ) -> Self:
        if importlib.util.find_spec("detectron2") is None:
            raise KgcapError(f"detectron2 is not installed. Install it with:\n  {INSTALL_COMMAND}")
        cfg, written = _read_config(name, locate(Path(name)))
        class_names = _class_names(cfg, name, classes and locate(classes))
        checkpoint = _local_checkpoint(str(weights or cfg.MODEL.WEIGHTS), name, locate)
        return cls(name, cfg, written, checkpoint, class_names)

    def digest(self) -> str:
        """Of all that decides the model's outputs. Models store it: it must not change."""
        model = self.written.get("MODEL", {})
        return digest(
            {
                "weights": path_digest(Path(without_options(self.checkpoint))),
                "config": {k: v for k, v in model.items() if k not in ("WEIGHTS", "DEVICE")},
                "pixels": self.cfg.INPUT.FORMAT,
                "classes": self.class_names,
            }
        )


def _read_config(config: str, file: Path) -> tuple[Any, dict[str, Any]]:
    from detectron2 import model_zoo
    from detectron2.config import get_cfg

    if file.is_file():
        cfg = get_cfg()
        cfg.set_new_allowed(True)  # Visual Genome configs add keys for their attribute heads.
        try:
            cfg.merge_from_file(str(file))
        except Exception as error:  # It has no error of its own for a bad config.
            raise KgcapError(
                f"{config} cannot be read as a detectron2 config ({error}). Fix it and its _BASE_."
            ) from error
    else:
        in_zoo = config.removesuffix(".yaml") + ".yaml"
        try:
            cfg = model_zoo.get_config(in_zoo, trained=True)
        except RuntimeError as error:
            raise KgcapError(
                f"{config} is neither a file nor in detectron2's model zoo. "
                "A model-zoo name looks like COCO-Detection/faster_rcnn_R_101_C4_3x."
            ) from error
        file = Path(model_zoo.get_config_file(in_zoo))
    architecture = (cfg.MODEL.META_ARCHITECTURE, cfg.MODEL.ROI_HEADS.NAME)
    if architecture not in {("GeneralizedRCNN", h) for h in ("Res5ROIHeads", "StandardROIHeads")}:
        raise KgcapError(
            f"{config} builds {' with '.join(architecture)}. "
            "Use a GeneralizedRCNN with Res5ROIHeads or StandardROIHeads."
        )
    return cfg, cfg.load_yaml_with_base(str(file), allow_unsafe=True)  # As merge_from_file does.


def _local_checkpoint(weights: str, config: str, locate: Locate) -> str:
    from detectron2.utils.file_io import PathManager

    if not weights:
        raise KgcapError(f"{config} names no weights. Give the detector's trained weights.")
    source = without_options(weights)
    try:
        file = Path(PathManager.get_local_path(source)) if is_url(source) else locate(Path(source))
        file.open("rb").close()
    except OSError as error:
        raise KgcapError(
            f"The weights {weights} cannot be read ({error}). Download them, and name the file."
        ) from error
    return f"{file}{weights.removeprefix(source)}"


def _class_names(cfg: Any, config: str, classes: Path | None) -> list[str]:
    from detectron2.data import MetadataCatalog

    if classes:
        names = [name for _, name in read_lines(classes)]
    elif cfg.DATASETS.TRAIN:
        names = MetadataCatalog.get(cfg.DATASETS.TRAIN[0]).get("thing_classes", [])
    else:
        names = []
    if len(names) != cfg.MODEL.ROI_HEADS.NUM_CLASSES:
        raise KgcapError(
            f"{config} has {cfg.MODEL.ROI_HEADS.NUM_CLASSES} classes, but "
            f"{classes or 'its data set'} names {len(names)}. "
            "Give a class list with one name per line, leaving out the background."
        )
    return list(names)
