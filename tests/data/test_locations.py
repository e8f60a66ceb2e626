import pytest

from kgcap.data.locations import with_file_names
from kgcap.data.photo import Photo


def test_a_name_leads_to_the_one_file_that_fits(tmp_path):
    for name in ("x/a.jpg", "x/b.jpg", "y/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = with_file_names([Photo(name, 0) for name in ("a", "y\\b.jpg", "b.jpg")], tmp_path)
    assert [photo.name for photo in found] == ["x/a.jpg", "y/b.jpg", "b.jpg"]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("X/A.jpg", "x/a.JPG"),
        ("photos/x/a.JPG", "x/a.JPG"),
        ("C:\\Users\\me\\x\\a.JPG", "x/a.JPG"),
        ("caf\u00e9 1.jpg", "cafe\u0301 1.jpg"),
        ("https://example.org/caf%C3%A9%201.jpg", "cafe\u0301 1.jpg"),
        ("/data/upload/1/ab12cd34-a.JPG", "x/a.JPG"),
        ("b", "linked/b.jpg"),
        ("y/a.JPG", None),
        ("x/a.png", None),
    ],
)
def test_a_name_may_be_spelled_in_other_ways(tmp_path, written, found):
    for name in ("photos/x/a.JPG", "photos/cafe\u0301 1.jpg", "elsewhere/b.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "photos/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/x/loop").symlink_to(tmp_path / "photos")
    (photo,) = with_file_names([Photo(written, 0)], tmp_path / "photos")
    assert photo.name == (found or written)
