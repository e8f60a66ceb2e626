"""Running a detector, and perhaps an encoder, over many photos."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import torch
from tqdm import tqdm

from kgcap.vision.encoder import Encoder
from kgcap.vision.photos import load_batches
from kgcap.vision.regions import Detector, Regions


@torch.inference_mode()
def extract_regions(
    paths: Sequence[Path], detector: Detector, encoder: Encoder | None, batch_size: int
) -> Iterator[Regions]:
    """Yield the photos' regions in order, a batch at a time."""
    sizes = [detector.size, encoder.size] if encoder else [detector.size]
    with tqdm(total=len(paths), desc="regions", unit="photo") as progress:
        for pixels in load_batches(paths, sizes, batch_size):
            regions = detector(pixels[detector.size])
            if encoder:
                regions = regions._replace(features=encoder(pixels[encoder.size], regions.boxes))
            yield regions
            progress.update(len(regions.boxes))
