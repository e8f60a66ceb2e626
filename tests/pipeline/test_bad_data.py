"""Photos and captions that are missing, broken, copied or huge."""

import io
import json
import resource
import shutil
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from PIL import Image

from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json
from projects import set_params

pytestmark = pytest.mark.usefixtures("project")
IMAGES = Path("data/demo/images")


def listed():
    return [name for split in paths.SPLITS for name in read_json(paths.photos(split))]


def prepare_in_2_gb():
    done = subprocess.run(
        [sys.executable, "-m", "kgcap.pipeline", "stage", "prepare"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "Traceback" not in done.stderr
    return done.stderr


def test_all_bad_photos_are_named_at_once_or_skipped_and_counted(kgcap):
    whole, bad = listed(), ["train-0001.jpg", "val-0000.jpg", "test-0002.jpg"]
    (IMAGES / bad[0]).unlink()
    (IMAGES / bad[1]).write_bytes(b"")
    (IMAGES / bad[2]).write_bytes((IMAGES / bad[2]).read_bytes()[:-500])
    printed = kgcap("stage", "prepare", exit_code=1).stderr
    assert all(text in printed for text in (*bad, "3 of 14", "data.skip_bad_photos"))
    assert listed() == whole

    set_params(Path(), {"data.skip_bad_photos": True})
    assert "Skipped 3 of 14 photos" in kgcap("stage", "prepare").stderr
    assert listed() == [name for name in whole if name not in bad]
    assert bad[2] not in paths.captions("test").read_text()


def test_a_training_copy_of_a_test_photo_is_reported_and_left_out(kgcap):
    shutil.copyfile(IMAGES / "test-0001.jpg", IMAGES / "train-0003.jpg")
    printed = kgcap("stage", "prepare").stderr
    assert "train-0003.jpg out of train: it is a copy of test-0001.jpg in test" in printed
    assert "train-0003.jpg" not in listed() and "test-0001.jpg" in listed()


def test_a_photo_of_500_megapixels_is_refused_at_the_limit():
    Image.new("RGBA", (1, 1)).save(png := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 25_000, 20_000) + png.getvalue()[24:29]
    huge = png.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header))
    (IMAGES / "val-0001.jpg").write_bytes(huge + png.getvalue()[33:])
    assert "val-0001.jpg is over the limit of 178 megapixels" in prepare_in_2_gb()


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("c.csv", "image,caption\na.jpg,%s"),
        ("c.txt", "a.jpg#0\t%s"),
        ("c.jsonl", json.dumps({"image": "a.jpg", "caption": "%s"})),
    ],
)
def test_a_caption_of_a_megabyte_is_refused_at_the_limit(name, layout):
    Path(name).write_text(layout % ("狗:n" * 2**18), "utf-8")
    set_params(Path(), {"data.captions": name})
    printed = prepare_in_2_gb()
    assert name in printed and "2,000" in printed and len(printed) < 500
