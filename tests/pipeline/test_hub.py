"""Models by their hub names, from a server on loopback."""

import hashlib
import os
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import pytest
from huggingface_hub import ModelCard

from kgcap.models.hub import model_folder
from kgcap.pipeline.config import paths
from kgcap.storage.files import read_json

COMMIT = "a" * 40


@pytest.fixture
def hub(tiny_run):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            place, _, name = self.path.rpartition("/")
            if place not in ("/me/model/resolve/v1", f"/me/model/resolve/{COMMIT}"):
                return self.send_error(404)
            content = (tiny_run / paths.BEST_MODEL / name).read_bytes()
            self.send_response(200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            return self.wfile.write(content * (self.command == "GET"))

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_model_comes_whole_from_the_hub(hub, tiny_run, tmp_path):
    code = (
        "from kgcap.models.hub import model_folder as f; print(f('me/model@v1')); f('me/missing')"
    )
    settings = {"HF_ENDPOINT": hub, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True
    )
    assert "The model me/missing cannot be loaded" in done.stderr
    own = shutil.copytree(tiny_run / paths.BEST_MODEL, tmp_path / "own")
    (own / "README.md").unlink()
    fetched = Path(done.stdout.strip())
    assert {f.name: f.read_bytes() for f in fetched.iterdir()} == {
        f.name: f.read_bytes() for f in own.iterdir()
    }


@pytest.mark.parametrize("name", ["results/model", "mine/typo", "model", "./a/b", "/a/b", "a/b/c"])
def test_a_path_is_never_looked_for_on_the_hub(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    assert model_folder(name) == Path(name)


def test_the_card_is_one_that_the_hub_reads(tiny_run):
    card = ModelCard.load(tiny_run / paths.BEST_MODEL / "README.md")
    assert (card.data.language, card.data.pipeline_tag) == ("en", "image-to-text")
    assert f"| Bleu_1 | {read_json(tiny_run / paths.METRICS)['Bleu_1']:.3f} |" in card.text
    assert "on 8 photos" in card.text and "`facebook/dinov2-small`" in card.text
