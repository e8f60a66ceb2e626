import random

import pytest
from PIL import Image

from kgcap.demo.scenes import Scene


@pytest.fixture(scope="session")
def photo_paths(tmp_path_factory):
    """Three scenes of different shapes, then a blank photo."""
    folder = tmp_path_factory.mktemp("photos")
    for number, size in enumerate([(224, 224), (400, 180), (150, 300)]):
        Scene.at_random(random.Random(number)).draw().resize(size).save(folder / f"{number}.png")
    Image.new("RGB", (64, 64), "white").save(folder / "blank.png")
    return sorted(folder.iterdir())
