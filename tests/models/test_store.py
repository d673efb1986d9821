import hashlib
import os
import subprocess
import sys

import msgspec
import pytest

from groupwatch_models import store
from tests.rig import free_port


@pytest.fixture
def downloads(monkeypatch):
    """What each download of the sample will bring. The true sample is b"video"."""
    coming = []
    sample = msgspec.structs.replace(store.ORIGINALS["sample"], sha256=hashlib.sha256(b"video").hexdigest())
    monkeypatch.setitem(store.ORIGINALS, "sample", sample)
    monkeypatch.setattr(store, "download", lambda original, scratch: coming.pop(0))
    return coming


def test_a_file_is_fetched_once_and_again_if_it_is_damaged(downloads, tmp_path):
    downloads += [b"video", b"video"]
    path = store.sample_video(tmp_path)
    store.sample_video(tmp_path)
    assert len(downloads) == 1

    path.write_bytes(b"vid")

    assert store.sample_video(tmp_path).read_bytes() == b"video"
    assert list(tmp_path.iterdir()) == [path]


def test_a_tampered_download_is_thrown_away(downloads, tmp_path):
    downloads.append(b"something else")
    with pytest.raises(store.StoreError, match="SHA-256"):
        store.sample_video(tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_network_is_made_once_serves_from_a_copied_folder_and_is_made_again_if_damaged(tmp_path):
    made = [b"graph", b"graph"]
    store.network(tmp_path / "here", "net", made.pop)
    (tmp_path / "here").rename(tmp_path / "there")
    path = store.network(tmp_path / "there", "net", made.pop)
    assert len(made) == 1

    path.write_bytes(b"gra")

    assert store.network(tmp_path / "there", "net", made.pop).read_bytes() == b"graph"


def test_a_folder_that_cannot_be_written_is_named_before_anything_is_fetched(downloads, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(store.StoreError, match=f"cannot use {tmp_path}/file/networks as the folder of networks"):
        store.sample_video(tmp_path / "file" / "networks")


@pytest.mark.parametrize("key", ["detr", "blazepose"])
def test_without_internet_the_error_is_one_line_with_the_remedy(key, tmp_path):
    dead_proxy = dict.fromkeys(("https_proxy", "HTTPS_PROXY"), f"http://127.0.0.1:{free_port()}")
    script = f"""
import pathlib, sys, time
time.sleep = lambda seconds: None  # between the clients' retries
from groupwatch_models import store
try:
    store.original(pathlib.Path(sys.argv[1]), {key!r})
except store.StoreError as error:
    sys.exit(str(error))
"""
    environment = os.environ | dead_proxy | {"no_proxy": "", "NO_PROXY": ""}
    done = subprocess.run([sys.executable, "-c", script, tmp_path], env=environment, capture_output=True, text=True)

    [line] = done.stderr.splitlines()
    assert line.startswith(f"cannot fetch {store.ORIGINALS[key].title}: ")
    assert f"copy {tmp_path}" in line
    assert not list(tmp_path.iterdir())
