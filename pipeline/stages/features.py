"""Extract the photos' regions, to one HDF5 file a split."""

from collections.abc import Sequence

from kgcap import ranks
from kgcap.devices import pick_device, uses_bfloat16
from kgcap.files import read_json
from kgcap.vision.extraction import Extractor, extract_regions
from kgcap.vision.store import write_regions

from .. import paths
from ..params import Params


def run(params: Params, splits: Sequence[str]) -> None:
    settings, device = params.features, pick_device()
    names = {split: list(read_json(paths.photos(split))) for split in splits}
    # detectron2's trained weights have not been tried in bfloat16, so it must be asked for.
    is_untried = settings.precision == "auto" and settings.backend == "detectron2"
    bfloat16 = uses_bfloat16(settings.precision, device) and not is_untried
    stored = settings.model_dump(mode="json", exclude={"batch_size"})
    stored["precision"] = "bfloat16" if bfloat16 else "float32"
    extractor = Extractor.from_settings(stored, device)
    class_names = extractor.detector.class_names
    for split in splits:
        photos = [params.data.images / name for name in names[split]]
        regions = extract_regions(photos, extractor, settings.batch_size)
        if ranks.rank():
            list(regions)  # They go to the first rank.
        else:
            write_regions(paths.features(split), names[split], class_names, stored, regions)
