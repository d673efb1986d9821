import resource

import numpy as np
import pytest

from groupwatch.errors import GroupwatchError
from groupwatch.records import Detections
from groupwatch.replay.recording import FIRST_LINE, Seen, Start, pack
from groupwatch_training.clips import read_clip
from groupwatch_training.drafts import DraftWriter
from tests.rig.scenes import NOBODY, people_at


@pytest.fixture
def recording(tmp_path):
    """A camera of 20 fps, of which every second frame was taken. It is away for 10 s, and comes back at half size."""
    random, entries = np.random.default_rng(0), [Start(None)]
    for number in range(2, 242, 2):
        late, scale = (10, 0.5) if number > 160 else (0, 1)
        box = scale * np.array([[100 + 2.0 * number, 300, 60, 160]])
        seen = Detections((int(1280 * scale), int(720 * scale)), box, np.array([0.9]), np.array([np.nan]))
        entries.append(Seen.of(number, number / 20 + late + random.uniform(0, 0.02), None, seen))
    (tmp_path / "a.gwrec").write_bytes(FIRST_LINE + b"".join(map(pack, entries)))
    return "a.gwrec"


@pytest.mark.parametrize("flags", [[], ["--fps", "21", "--size", "1280x720"]])
def test_a_recording_brings_its_own_rate_and_size(groupwatch, recording, tmp_path, flags):
    groupwatch("replay", recording, "--draft-labels", "clip", *flags)
    clip = read_clip(tmp_path / "clip")
    assert (clip.fps, clip.size, clip.frames) == (pytest.approx(20, abs=0.1), (1280, 720), pytest.approx(440, abs=2))
    assert set(range(20, 161)) <= set(clip.rows.frame) and not set(range(165, 355)) & set(clip.rows.frame)
    assert clip.rows.boxes[-1] == pytest.approx([580, 300, 60, 160], abs=5)
    settled = (clip.rows.frame > 20) & ((clip.rows.frame < 161) | (clip.rows.frame > 380))  # a new track has no action
    assert not clip.rows.action[settled].all(axis=1).any()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--fps", "10"], "has 20 fps, not 10"),
        (["--fps", "25", "--size", "1280x720", "--draft-labels", "clip"], "has 20 fps, not 25"),
        (["--size", "1920x1080", "--draft-labels", "clip"], "a size of 1280x720, not 1920x1080"),
        (["--draft-labels", "clip", "--mot", "clip/people.csv"], "different files"),
    ],
)
def test_flags_that_disagree_are_refused(groupwatch, recording, tmp_path, flags, cause):
    assert cause in groupwatch("replay", recording, *flags, status=2).stderr
    assert not (tmp_path / "clip").exists()


def test_what_training_would_refuse_is_not_drafted(tmp_path):
    with pytest.raises(GroupwatchError, match=r"cannot be a clip.*frames"):
        DraftWriter(tmp_path, 30, (640, 480), 2_000_000)


@pytest.mark.parametrize("frames", [20, 2000])
def test_a_full_disk_leaves_no_half_clip(tmp_path, frames):
    writer, limits = DraftWriter(tmp_path, 10, (640, 480), frames), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        with pytest.raises(GroupwatchError, match="cannot write"):
            for frame in range(1, frames):
                writer.add(frame, frame / 10, people_at({1: (500, 500)}), NOBODY)
            writer.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())
