"""The whole photo as one region, from an ImageNet classifier: the second paper's VGG-16 vector."""

import torch
from PIL.Image import Resampling
from torch import Tensor

from kgcap.errors import KgcapError
from kgcap.runtime.pretrained import loading_model
from kgcap.vision.model_files import Kind, ModelFiles
from kgcap.vision.pixel_model import PixelModel
from kgcap.vision.regions import Regions
from kgcap.vision.squares import Square

CLASSIFIER = Kind(
    "an image classifier in timm's format",
    "timm/vgg16.tv_in1k",
    lambda config: "architecture" in config,
    has_processor=False,
)


class Classifier:
    """Its features are those before the last layer (VGG's fc7), and its class is the likeliest."""

    def __init__(
        self, model: str | ModelFiles, size: int, device: torch.device, bfloat16: bool = False
    ) -> None:
        import timm
        from timm.data import ImageNetInfo

        files = ModelFiles.of(model, CLASSIFIER)
        with loading_model(name := files.name):
            network = timm.create_model(f"local-dir:{files.folder}", pretrained=True).eval()
        trained, imagenet = network.pretrained_cfg, ImageNetInfo()
        if network.num_classes != imagenet.num_classes() or size != trained["input_size"][-1]:
            raise KgcapError(
                f"{name} has {network.num_classes} classes and sees {trained['input_size'][-1]} "
                f"pixels a side. Name an ImageNet-1k classifier, and give that size, not {size}."
            )
        self.class_names = [imagenet.index_to_description(n) for n in range(network.num_classes)]
        self.square = Square(size, Resampling[trained["interpolation"].upper()])
        self.network = network
        self._model = PixelModel(network, trained["mean"], trained["std"], device)
        if bfloat16:
            self._model.use_bfloat16()

    def __call__(self, pixels: Tensor) -> Regions:
        vectors: list[Tensor] = []
        last_layer = self.network.get_classifier()
        with last_layer.register_forward_pre_hook(lambda _, inputs: vectors.append(inputs[0])):
            scores, classes = self._model(pixels).float().softmax(1).max(1, keepdim=True)
        boxes = scores.new_tensor([0, 0, 1, 1]).expand(len(pixels), 1, 4)
        return Regions(vectors[0].flatten(1)[:, None].float(), boxes, classes, scores)
