import itertools

import pytest

from edge.camera.source import open_source
from edge.settings.video import Video
from groupwatch_models import store


@pytest.fixture(scope="session")
def sample_frames():
    """The first four seconds of the sample video, in which people cross a square."""
    source = open_source(str(store.sample_video()), "all", Video())
    frames = list(itertools.islice(filter(None, (source.read(5) for _ in itertools.count())), 40))
    source.close()
    return frames


@pytest.fixture
def folder(tmp_path):
    """A folder of networks for one test, which begins with the makers' files so that nothing is fetched again."""
    folder = tmp_path / "networks"
    folder.mkdir()
    for key, original in store.ORIGINALS.items():
        if not (store.default_folder() / original.name).exists():
            store.original(None, key)
        (folder / original.name).symlink_to(store.default_folder() / original.name)
    return folder
