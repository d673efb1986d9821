"""What the fit's uncertainty means on the ground."""

import math

import numpy as np

from calibration_free.fit import LOG_FOCAL, Gaussian, camera_of, derivatives
from calibration_free.plane import JITTER_M, Floats, Plane

PROBE = 0.3  # box heights, about a step
GUESS_SPREAD, SETTLED_SPREAD = 0.24, 0.125  # of a distance, at which `settled` is 0 and 1


def plane_of(posterior: Gaussian, box: Floats, wobble: float) -> Plane:
    """The plane, with the error of its horizon made linear around a typical `box`."""
    probes = _probes(posterior, box)
    slopes = derivatives(np.array([camera.compare(probes)[2] for camera in posterior.cameras()]))
    terms = np.linalg.solve(np.c_[np.ones(3), probes[:, :2]], slopes)
    depth_spread = math.sqrt(posterior.covariance[LOG_FOCAL, LOG_FOCAL])
    return Plane(camera_of(posterior.mean), wobble, terms @ posterior.covariance @ terms.T, depth_spread)


def settledness(posterior: Gaussian, plane: Plane, box: Floats) -> float:
    """From 0 to 1, by the spread of a step aside or ahead from a typical `box`, whichever is less sure."""
    probes = _probes(posterior, box)
    places = np.array([plane._replace(camera=camera).locate(probes)[0] for camera in posterior.cameras()])
    slopes = derivatives(np.log(np.linalg.norm(places[:, 1:] - places[:, :1], axis=2) + 1e-9))
    variance = (slopes @ posterior.covariance * slopes).sum(axis=1).max()
    jitter = plane.locate(probes)[1][0, JITTER_M] / (np.linalg.norm(places[0, 0]) + plane.camera.height)
    spread = math.sqrt(variance + (2 * jitter) ** 2)
    return min(max(math.log(GUESS_SPREAD / spread) / math.log(GUESS_SPREAD / SETTLED_SPREAD), 0.0), 1.0)


def _probes(posterior: Gaussian, box: Floats) -> Floats:
    """The box, and the same person a step to the right and a step down the picture."""
    probes, camera = box + PROBE * box[3] * np.eye(3, 4, -1), camera_of(posterior.mean)
    errors = camera.compare(probes)[0]
    taller = camera.compare(probes * (1, 1, 1, 1.01))[0]
    probes[:, 3] *= np.exp(np.clip((errors[0] - errors) * 0.01 / np.maximum(taller - errors, 0.003), -0.5, 0.5))
    return np.asarray(probes)
