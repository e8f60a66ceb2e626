"""Running a detector, and perhaps an encoder, over many photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch

from kgcap import ranks
from kgcap.progress import progress_bar
from kgcap.vision.encoder import Encoder
from kgcap.vision.photos import load_batches
from kgcap.vision.regions import Detector, Regions


@torch.inference_mode()
def extract_regions(
    paths: Sequence[Path], detector: Detector, encoder: Encoder | None, batch_size: int
) -> Iterator[Regions]:
    """Yield the photos' regions in order, a batch at a time. Only the first rank gets them."""
    sizes = [detector.size, encoder.size] if encoder else [detector.size]

    def extract(batches: Sequence[Sequence[Path]]) -> Iterator[Regions]:
        for pixels in load_batches(batches, sizes):
            regions = detector(pixels[detector.size])
            if encoder:
                regions = regions._replace(features=encoder(pixels[encoder.size], regions.boxes))
            yield Regions(*(part.cpu() for part in regions))

    batches = [paths[start : start + batch_size] for start in range(0, len(paths), batch_size)]
    with progress_bar("regions", len(paths), "photo") as progress:
        for regions in ranks.map_in_turns(extract, batches):
            yield regions
            progress.update(len(regions.boxes))
