"""A trained model's batch, from the regions of new photos and the knowledge of their objects."""

from collections.abc import Sequence

from kgcap.errors import KgcapError, some
from kgcap.models.batches import Batch, BatchBuilder
from kgcap.models.folder import TrainedModel
from kgcap.vision.regions import Regions


class ModelInputs:
    def __init__(self, model: TrainedModel, class_names: Sequence[str]) -> None:
        if other := sorted(set(class_names) ^ model.knowledge.words.keys()):
            raise KgcapError(
                f"{model.features['detector']} is not the detector that the model was trained "
                f"with: only one of them has {some(other, 5)}. Put that one back."
            )
        self._model, self._class_names = model, class_names
        self._build = BatchBuilder(model.knowledge, model.network.tokenizer)

    def batch(self, regions: Regions) -> Batch:
        return self._build(regions.features, self.objects(regions))

    def objects(self, regions: Regions) -> list[list[str]]:
        """There are none if tags take their place."""
        if self._model.tag_set:
            return [[] for _ in regions.classes]
        return [
            self._model.knowledge.top_objects([self._class_names[c] for c in classes], scores)
            for classes, scores in zip(regions.classes, regions.scores.tolist(), strict=True)
        ]
