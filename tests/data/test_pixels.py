import numpy as np
import pytest
from PIL import Image

from kgcap.data.listing import photos_in
from kgcap.data.pixels import load_photo
from kgcap.errors import KgcapError
from kgcap.vision.squares import Square, load_batches, load_squares


@pytest.mark.parametrize(
    ("name", "stored", "seen"),
    [
        ("grey.png", Image.new("L", (4, 4), 100), (100, 100, 100)),
        ("16-bit.png", Image.fromarray(np.full((4, 4), 100 << 8, np.uint16)), (100, 100, 100)),
        ("16-bit.tif", Image.fromarray(np.full((4, 4), 100 << 8, ">u2")), (100, 100, 100)),
        ("float.tif", Image.fromarray(np.full((4, 4), 0.4, np.float32)), (102, 102, 102)),
        ("transparent.png", Image.new("RGBA", (4, 4), (0, 0, 0, 0)), (255, 255, 255)),
        ("grey and alpha.png", Image.new("LA", (4, 4), (0, 0)), (255, 255, 255)),
        ("palette.gif", Image.new("RGB", (4, 4), "red").quantize(), (255, 0, 0)),
        ("cmyk.JPG", Image.new("CMYK", (4, 4), (0, 255, 255, 0)), (255, 0, 0)),
        ("红 色.WebP", Image.new("RGB", (4, 4), "red"), (255, 0, 0)),
        ("tiny.bmp", Image.new("1", (1, 1), 1), (255, 255, 255)),
        ("panorama.jpeg", Image.new("RGB", (20_000, 30), "red"), (255, 0, 0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_photos_look_as_in_a_viewer(tmp_path, name, stored, seen):
    stored.save(tmp_path / name)
    for source in (*photos_in(tmp_path), stored):
        (pixels,) = load_squares(source, [Square(8)]).values()
        assert pixels == pytest.approx(np.full((8, 8, 3), seen), abs=2)
    assert photos_in(tmp_path) == [tmp_path / name]


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "a.jpg", exif=exif)
    assert load_photo(tmp_path / "a.jpg", 20).size == (20, 40)
    assert load_photo(Image.open(tmp_path / "a.jpg"), 20).size == (20, 40)


@pytest.mark.parametrize("kept", [0, 0.5])
def test_an_empty_or_cut_short_photo_is_named(tmp_path, photo_paths, kept):
    content = photo_paths[0].read_bytes()
    (tmp_path / "cut.png").write_bytes(content[: int(kept * len(content))])
    with pytest.raises(KgcapError, match=r"cut\.png cannot be read"):
        list(load_batches([[tmp_path / "cut.png"]], [Square(32)]))


def test_batches_keep_the_order(tmp_path):
    paths = [tmp_path / f"{shade}.png" for shade in range(5)]
    for shade, path in enumerate(paths):
        Image.new("L", (9, 5), shade).save(path)
    batches = list(load_batches([paths[:2], paths[2:4], paths[4:]], [Square(4), Square(6)]))
    assert [batch[Square(4)][:, 0, 0, 0].tolist() for batch in batches] == [[0, 1], [2, 3], [4]]
    assert batches[0][Square(6)].shape == (2, 3, 6, 6)


@pytest.mark.parametrize(
    ("kind", "low", "high"),
    [
        (np.uint16, 0, 4095),
        (np.uint16, 0, 65535),
        (np.int32, 0, 2**31 - 1),
        (np.int32, -1000, 3000),
        (np.float32, 0, 1),
        (np.float32, 0, 255),
        (np.float32, 20, 4000),
    ],
)
def test_deep_data_runs_from_black_to_white(tmp_path, kind, low, high):
    Image.fromarray(np.linspace(low, high, 5)[None].astype(kind)).save(tmp_path / "scan.tiff")
    shown = np.asarray(load_photo(tmp_path / "scan.tiff", 5))[0, :, 0]
    assert shown == pytest.approx([0, 64, 128, 191, 255], abs=1)


def test_a_phones_photo_is_read_upright_and_other_files_are_counted(tmp_path, caplog):
    caplog.set_level("INFO", "kgcap")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (64, 32), (200, 30, 30)).save(tmp_path / "IMG_1.HEIC", exif=exif.tobytes())
    (tmp_path / "IMG_2.CR2").touch()
    (path,) = photos_in(tmp_path)
    assert np.asarray(load_photo(path, 32)) == pytest.approx(
        np.full((64, 32, 3), (200, 30, 30)), abs=4
    )
    assert "1 .cr2" in caplog.text
