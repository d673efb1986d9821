"""HOTA as TrackEval defines it, fast enough to search with."""

from typing import NamedTuple

import numpy as np

from groupwatch.perception.geometry import iou
from groupwatch.tracking.assignment import best_match

THRESHOLDS = np.arange(1, 20) / 20


class Counts(NamedTuple):
    """For each threshold. Clips add up."""

    hits: np.ndarray
    boxes: np.ndarray  # hits, misses and false ones
    association: np.ndarray  # summed over the hits


def hota(counts):
    _, boxes, association = np.sum(counts, axis=0)
    return 100 * np.sqrt(association / boxes).mean()


def count(labels, published):
    """`published` maps each frame that was played to its People."""
    persons, frames = np.unique(labels.person, return_inverse=True)[1], []
    for frame, people in published.items():
        rows = labels.rows_in(frame)
        overlap, real, kept = (
            iou(labels.boxes[rows], people.boxes),
            ~labels.ignored[rows],
            np.ones(len(people.ids), bool),
        )
        if not real.all():  # a track on a box that is to be ignored is taken out with it
            match = best_match(overlap * (overlap >= 0.5))
            kept[match[~real & (match >= 0)]] = False
        frames.append((persons[rows[real]], people.ids[kept], overlap[real][:, kept]))
    true_ids, track_ids, _ = zip(*frames, strict=True)
    true_lengths, track_lengths = np.bincount(np.concatenate(true_ids)), np.bincount(np.concatenate(track_ids))
    lengths = np.add.outer(true_lengths, track_lengths)
    shared = np.zeros(lengths.shape)
    for true, tracks, overlap in frames:
        shared[true[:, None], tracks] += overlap / (overlap.sum(0) + overlap.sum(1)[:, None] - overlap + 1e-12)
    alignment, pairs, overlaps = shared / (lengths - shared + 1e-12), [], []
    for true, tracks, overlap in frames:
        match = best_match(np.ascontiguousarray(alignment[true[:, None], tracks] * overlap))
        rows = np.flatnonzero(match >= 0)
        pairs.append(true[rows] * len(track_lengths) + tracks[match[rows]])
        overlaps.append(overlap[rows, match[rows]])
    pairs, pair = np.unique(np.concatenate(pairs), return_inverse=True)
    hits = np.array([np.bincount(pair, np.concatenate(overlaps) >= least - 1e-9) for least in THRESHOLDS])
    association = (hits**2 / (lengths.flat[pairs] - hits)).sum(1)
    return Counts(hits.sum(1), true_lengths.sum() + track_lengths.sum() - hits.sum(1), association)
