import random
from itertools import product

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw

from kgcap.data import twins
from kgcap.data.inspection import inspect_photos
from kgcap.data.thumbnails import LENGTH, look_alike, read_thumbnail
from kgcap.data.twins import group_twins
from kgcap.demo.scenes import Scene
from support import real_data


def groups_in(*folders):
    files = {path.name: path for folder in folders for path in sorted(folder.iterdir())}
    return group_twins({name: read_thumbnail(path) for name, path in files.items()})


def scene(seed):
    return Scene.at_random(random.Random(seed)).draw()


def shape_on_white(shape, colour, side=90):
    image = Image.new("RGB", (200, 200), "white")
    getattr(ImageDraw.Draw(image), shape)((60, 60, 60 + side, 60 + side), colour)
    return image


def noise(seed, side=224):
    return Image.fromarray(
        np.random.default_rng(seed).integers(256, size=(side, side, 3), dtype="u1")
    )


def test_every_kind_of_copy_is_found(tmp_path):
    originals = [scene(0), scene(1), shape_on_white("ellipse", "red")]
    sideways = Image.Exif()
    sideways[ExifTags.Base.Orientation] = 6
    for number, image in enumerate(originals):
        image.save(tmp_path / f"{number}.png")
        image.resize((112, 112)).save(tmp_path / f"{number}-small.jpg", quality=90)
        image.resize((521, 393)).save(tmp_path / f"{number}-stretched.jpg")
        image.save(tmp_path / f"{number}-rough.jpg", quality=40)
        image.save(tmp_path / f"{number}.webp")
        turned = image.resize((393, 521)).transpose(Image.Transpose.ROTATE_90)
        turned.save(tmp_path / f"{number}-turned.jpg", exif=sideways)
    found = ["".join(name[0] for name in group) for group in groups_in(tmp_path)]
    assert found == [digit * 6 for digit in "012"]


def test_a_resized_copy_of_fine_grain_is_found(tmp_path):
    noise(0).save(tmp_path / "large.jpg")
    noise(0).resize((112, 112)).save(tmp_path / "small.jpg")
    assert groups_in(tmp_path) == [["large.jpg", "small.jpg"]]


SIMILAR = {
    "the demo": lambda: [
        scene(f"{split}-{number:04}.jpg")
        for split, count in (("train", 320), ("val", 40), ("test", 40))
        for number in range(count)
    ],
    "shapes on white": lambda: [
        shape_on_white(*choice)
        for choice in product(
            ("ellipse", "rectangle"),
            ("red", "crimson", "green", "blue", "navy", "black", "grey", "ivory", "azure"),
            (30, 40, 90),
        )
    ],
    "plain colours": lambda: [Image.new("RGB", (40, 40), (n, n, 90)) for n in range(0, 256, 4)],
    "noise": lambda: [noise(seed, side) for seed in range(20) for side in (32, 224)],
}


@pytest.mark.parametrize("kind", SIMILAR)
def test_similar_pictures_are_not_twins(tmp_path, kind):
    for number, image in enumerate(SIMILAR[kind]()):
        image.save(tmp_path / f"{number}.jpg", quality=90)
    assert [group for group in groups_in(tmp_path) if len(group) > 1] == []


def test_a_chain_of_twins_is_one_group():
    chain = np.random.default_rng(0).integers(200, size=LENGTH) + np.arange(0, 30, 3)[:, None]
    chain = chain.astype(np.uint8)
    assert not look_alike(chain[:1], chain[-1:])
    assert len(group_twins({str(n): row.tobytes() for n, row in enumerate(chain)})) == 1


@pytest.mark.parametrize(
    ("contrast", "spread", "groups"), [(1, 1, 1), (200, 3, 1), (200, 30, 2000)]
)
def test_a_crowd_of_like_pictures_takes_linear_work(monkeypatch, contrast, spread, groups):
    rng, compared = np.random.default_rng(0), []
    crowd = rng.integers(contrast, size=LENGTH) + rng.integers(spread, size=(2000, LENGTH))

    def counting(first, second):
        compared.append(len(first))
        return look_alike(first, second)

    monkeypatch.setattr(twins, "look_alike", counting)
    found = group_twins({str(n): row.tobytes() for n, row in enumerate(crowd.astype(np.uint8))})
    assert len(found) == groups and sum(compared) <= 32 * len(crowd)


def test_flickr8k_has_one_pair_of_twins_which_have_the_same_bytes():
    folder = real_data("flickr8k/images")
    found = inspect_photos(folder, [path.name for path in folder.iterdir()])
    [(first, second)] = [group for group in group_twins(found.thumbnails) if len(group) > 1]
    assert found.digests[first] == found.digests[second]


def test_a_small_copy_of_each_of_cocos_photos_is_found(tmp_path):
    folder = real_data("coco/images")
    for path in folder.iterdir():
        with Image.open(path) as image:
            image.thumbnail((200, 200))
            image.save(tmp_path / f"small-{path.name}", quality=60)
    expected = [[path.name, f"small-{path.name}"] for path in sorted(folder.iterdir())]
    assert groups_in(folder, tmp_path) == expected


def test_the_hash_that_models_store_never_changes():
    thumbnail = np.random.RandomState(0).randint(256, size=LENGTH).astype(np.uint8).tobytes()
    assert twins.perceptual_hashes([thumbnail]).tolist() == [
        [17641747847694717445, 6413001156786308816, 16901894608787657472, 1809987034539193073]
    ]
