import random

import pytest
from click.testing import CliRunner
from PIL import Image

from kgcap.demo.scenes import Scene
from kgcap.pipeline.cli import main


@pytest.fixture(scope="session")
def kgcap():
    """Run the command in this process, and check how it exits."""

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def photo_paths(tmp_path_factory):
    """Three scenes of different shapes, then a blank photo."""
    folder = tmp_path_factory.mktemp("photos")
    for number, size in enumerate([(224, 224), (400, 180), (150, 300)]):
        Scene.at_random(random.Random(number)).draw().resize(size).save(folder / f"{number}.png")
    Image.new("RGB", (64, 64), "white").save(folder / "blank.png")
    return sorted(folder.iterdir())
