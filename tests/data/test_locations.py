from kgcap.data.locations import with_file_names
from kgcap.data.photo import Photo


def test_a_name_leads_to_the_one_file_that_fits(tmp_path):
    for name in ("x/a.jpg", "x/b.jpg", "y/b.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = with_file_names([Photo(name, 0) for name in ("a", "y\\b.jpg", "b.jpg")], tmp_path)
    assert [photo.name for photo in found] == ["x/a.jpg", "y/b.jpg", "b.jpg"]
