"""The tracker's memory: one row per track, in a table that kernels change in place.

Inside the tracker a box is centre x, centre y, width and height in pixels.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_TRACKS = 1500
MAX_NEIGHBOURS = 3
HISTORY_SLOTS = 64

TRACK = np.dtype(
    [
        ("id", "i8"),  # 0 while tentative; never reused
        ("published_id", "i8"),  # the same, or else the one from the user's tracker
        ("first_seen", "f8"),
        ("last_seen", "f8"),
        ("gap", "f8", 2),  # the times between which its history is a guess that can now be interpolated
        ("missed", "?"),  # the detector's last answer did not hold it
        ("ended", "?"),
        ("lifeless", "?"),
        ("distinct", "?"),  # it has been seen apart from all others, so it is nobody's duplicate
        ("legs_hidden", "?"),  # its boxes are completed from the head down
        ("evidence", "f8"),  # that it is a person
        ("exposed_s", "f8"),  # for how long it has been missed with nobody in front of it
        ("score", "f8"),  # a running mean
        ("max_iou", "f8"),  # while tentative, with a confirmed track of which it may be a duplicate
        # The Kalman filter, per axis of the box
        ("box", "f8", 4),
        ("rate", "f8", 4),
        ("box_variance", "f8", 4),
        ("covariance", "f8", 4),
        ("rate_variance", "f8", 4),
        ("innovation", "f8", 4),  # the last one, in standard deviations
        ("noise_scale", "f8", 4),  # on the process noise: how much more abruptly than a walker it moves
        ("last_box", "f8", 4),  # its last detection
        ("whole_box", "f8", 4),  # a slow mean of those that showed all of the person
        ("width", "f8"),  # a quick mean of its detections' widths
        ("wobble", "f8"),  # by how much they differ from that, in the logarithm
        ("facing", "f8", 2),  # a fading mean of unit vectors in the picture's sense
        # On the ground
        ("position", "f8", 2),
        ("velocity", "f8", 2),
        ("sin_depression", "f8"),  # of the line of sight: 0 at eye level, 1 from straight above
        ("standing_height", "f8"),  # pixels, of an adult under this head; NaN unless the legs are hidden
        # The social graph
        ("neighbours", "i8", MAX_NEIGHBOURS),  # rows, or -1
        ("affinities", "f8", MAX_NEIGHBOURS),  # from 0 to 1
        ("offsets", "f8", (MAX_NEIGHBOURS, 2)),  # from each of them when last seen, in their heights
        ("prior_centre", "f8", 2),  # the group prior: where it is if it has kept its place among them
        ("prior_facing", "f8", 2),  # toward where they look, in the picture's sense
        ("prior_weight", "f8"),  # how far they can be trusted to tell, from 0 to 1
        # A box and a summed facing for each of the history's times
        ("history", "f4", (HISTORY_SLOTS, 6)),
    ],
    align=True,
)

BLANK = np.zeros(1, TRACK)  # what a new track begins as
BLANK["neighbours"], BLANK["standing_height"] = -1, np.nan

# What holds for all tracks at once.
STATE = np.dtype(
    [
        ("time", "f8"),
        ("seconds", "f8"),  # since the last frame
        ("detected_at", "f8"),  # the time of the detector's last fresh answer
        ("picture_height", "i8"),
        ("surplus", "i8"),  # detections that found the table full
        ("measurement_noise", "f8", 4),  # of a clear and confident box, in its heights
        # The camera's motion
        ("shake", "f8", 2),  # variance of its unforeseen shift in a frame, in x and y
        ("pan", "f8", 2),  # pixels a second
        ("tilt", "f8"),  # pixels by which the view has lately moved up or down
        ("tilt_square", "f8"),  # a running mean
        # What the match draws on
        ("external_ids", "?"),
        ("group_prior", "?"),
        ("stabilisation", "?"),
    ],
    align=True,
)

State = NDArray[Any]  # of length one
Tracks = NDArray[Any]
Track = Any  # one row
Embeddings = NDArray[np.float32]  # (MAX_TRACKS, D) appearance by row; apart, since D is the detector's to choose
