"""Against a server on loopback."""

import hashlib
import io
import shutil
import threading
import zipfile
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from kgcap.errors import KgcapError
from kgcap.pipeline.config import datasets
from kgcap.pipeline.config.project import starting_params
from kgcap.storage.download import Download
from projects import write_collection


def archive(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
        for name, text in files.items():
            file.writestr(name, text)
    return content.getvalue()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Gives a Download of some bytes. `served.fault` spoils the server's answers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = contents[self.path]
            self.send_response(404 if serve.fault == "gone" else 200)
            if serve.fault != "cut short, of no stated length":
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) // 2] if serve.fault else body)

    def serve(content, like):
        contents[name := f"/{len(contents)}"] = content
        checksum = f"sha256:{hashlib.sha256(content).hexdigest()}"
        return replace(like, url=f"http://127.0.0.1:{server.server_port}{name}", checksum=checksum)

    contents, serve.fault = {}, None
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield serve
        server.shutdown()


def files_here():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize("fault", ["gone", "cut short", "cut short, of no stated length"])
def test_a_broken_download_leaves_nothing_and_the_next_try_works(served, fault):
    download = served(b"edges" * 999, Download("", "", "", "", {"": Path("data/dump.gz")}))
    served.fault = fault
    with pytest.raises(KgcapError, match=r"could not be downloaded.*data/dump\.gz"):
        download.fetch()
    assert files_here() == []
    served.fault = None
    download.fetch()
    assert files_here() == ["data/dump.gz"] and Path("data/dump.gz").read_text() == "edges" * 999


def test_an_archive_writes_only_in_its_own_folder(served, tmp_path):
    names = ["in/a.jpg", "in/../../../../../up", f"{tmp_path}/absolute", "../up", "other/b.jpg"]
    like = Download("", "", "", "", {"in": Path("a/b/c/photos")})
    served(archive(dict.fromkeys(names, "x")), like).fetch()
    assert files_here() == ["a/b/c/photos/a.jpg", "a/b/c/photos/up"]


@pytest.mark.parametrize(
    ("preset", "sizes"),
    [
        ("demo", []),
        ("flickr8k", ["2 MB", "1.1 GB", "498 MB"]),
        ("flickr30k", ["37 MB", "498 MB"]),
        ("coco", ["37 MB", "13 GB", "6 GB", "498 MB"]),
    ],
)
def test_a_preset_says_the_sizes_and_terms_and_then_gets_its_data_once(
    kgcap, served, monkeypatch, preset, sizes
):
    def stand_in(download):
        members = [name if Path(name).suffix else f"{name}/a.jpg" for name in download.targets]
        return served(archive(dict.fromkeys(members, "x")), download)

    monkeypatch.setattr(datasets, "DOWNLOADS", list(map(stand_in, datasets.DOWNLOADS)))
    monkeypatch.setattr("kgcap.pipeline.stages.check.input_record", lambda *_: {})  # All is "x".
    params = starting_params(Path(), preset)
    wanted = datasets.lacking(params)
    assert [download.size for download in wanted] == sizes
    for command in (("init", ".", "--preset", preset), ("stage", "check")):
        printed = kgcap(*command).stderr.partition("%")[0]  # Before any progress.
        assert all(download.size in printed and download.terms in printed for download in wanted)
        assert bool(datasets.lacking(params)) == (command[0] == "init" and bool(sizes))
    assert Path("data/flickr8k/images/a.jpg").exists() == (preset == "flickr8k")
    assert Path("data/coco").exists() == (preset == "coco")


def test_ones_own_files_in_a_presets_folder_start_no_download(tmp_path):
    own = (tmp_path / "data/coco/mine.json", tmp_path / "data/coco", tmp_path / "dump")
    assert datasets.lacking(starting_params(tmp_path, "coco", *own), tmp_path) == []


def test_a_temporary_experiment_downloads_into_the_project_and_only_once(
    kgcap, served, monkeypatch
):
    dump = served(b"edges", datasets.DOWNLOADS[-1])
    monkeypatch.setattr(datasets, "DOWNLOADS", [dump])
    write_collection(project := Path.cwd())
    kgcap("init", ".", "--preset", "coco", "--captions", "captions.csv", "--images", "photos")
    for name in ("first", "second"):
        (copy := project / ".dvc/tmp/exps" / name).mkdir(parents=True)
        monkeypatch.chdir(shutil.copy(project / "params.yaml", copy).removesuffix("params.yaml"))
        assert ("downloads" in kgcap("stage", "check").stderr) == (name == "first")
    assert (project / dump.targets[""]).read_bytes() == b"edges"
