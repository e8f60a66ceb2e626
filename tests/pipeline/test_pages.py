"""The report and an explanation, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json, write_json

pytestmark = [
    pytest.mark.usefixtures("project"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed"),
]
SCRIPT = """"><script>document.title='ran'</script><img src=x>"""
NAME = """"><script>document.title='ran'.jpg"""


def text_of(path, files=0, alt=None):
    """The page's text, once it has loaded offline and asked only for so many files."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, requests, messages = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.resolve().as_uri(), wait_until="networkidle")
        asked = [url for url in requests if not url.startswith("data:")]
        assert len(asked) == 1 + files and all(url.startswith("file:") for url in asked)
        assert not alt or page.get_by_alt_text(alt, exact=True).count()
        assert not messages and page.title().endswith("kgcap")
        assert page.locator("script, img[src=x]").count() == 0
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page.inner_text("body")


def teach_the_model_a_script():
    vocabulary = read_json(paths.BEST_MODEL / "vocabulary.json")
    knowledge = read_json(paths.BEST_MODEL / "knowledge.json")
    vocabulary["words"] = [SCRIPT + word for word in vocabulary["words"]]
    for entries in knowledge["words"].values():
        entries[:] = [(SCRIPT + word, SCRIPT, p) for word, _, p in entries]
    write_json(paths.BEST_MODEL / "vocabulary.json", vocabulary)
    write_json(paths.BEST_MODEL / "knowledge.json", knowledge)
    description = read_json(paths.BEST_MODEL / "model.json")
    write_json(paths.BEST_MODEL / "model.json", description | {"digests": {}})


def test_the_report_shows_the_run_and_users_text_stays_text(kgcap):
    references, predictions = read_json(paths.captions("test")), read_json(paths.COCO_RESULTS)
    Path("data/demo/images/test-0000.jpg").rename(f"data/demo/images/{NAME}")
    references["images"][0]["file_name"] = NAME
    references["annotations"][0]["caption"] = f"参考 {SCRIPT}"
    predictions[0]["caption"] = f"caption {SCRIPT}"
    write_json(paths.captions("test"), references)
    write_json(paths.test_captions(read_json(paths.METRICS)["model"]), predictions)
    kgcap("stage", "report")
    text = text_of(paths.REPORT)
    assert all(shown in text for shown in (NAME, f"参考 {SCRIPT}", f"caption {SCRIPT}"))
    low, high = read_json(paths.STATISTICS)["intervals"]["scst"]["CIDEr"]
    assert f"{read_json(paths.test_scores('scst'))['CIDEr']:.3f} {low:.3f} to {high:.3f}" in text


def test_an_explanation_keeps_names_words_and_edges_as_text(kgcap):
    teach_the_model_a_script()
    shutil.copy("data/demo/images/test-0000.jpg", NAME)
    printed = kgcap("caption", NAME, "--lambda", "30", "--explain", "why.html").stdout
    text = text_of(Path("why.html"))
    assert SCRIPT in printed and printed.split("\t")[1].strip() in text
    assert NAME in text and f", {SCRIPT}, {SCRIPT}" in text


def test_a_gallery_shows_its_photos_with_their_captions_as_alt_text(kgcap):
    teach_the_model_a_script()
    shutil.copy("data/demo/images/test-0000.jpg", NAME)
    Image.open(NAME).save("50% #1?.tif")
    caption = kgcap("caption", NAME).stdout.split("\t")[1].strip()
    kgcap("caption", NAME, "50% #1?.tif", "--output", "pages/all.html")
    text = text_of(Path("pages/all.html"), files=1, alt=caption)
    assert all(shown in text for shown in (NAME, "50% #1?.tif", caption))
