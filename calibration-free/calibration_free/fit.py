"""Finds the camera that explains a set of strides, and how sure that is.

Three things about people stand in for marks on the ground. They are about 1.7 m tall, which gives the horizon and the
height. Each keeps their stature, which sharpens the horizon and shows the lens's distortion. They walk about as fast
toward the camera as across its view, which gives the field of view.

However long someone stays, they have one stature and one pace. However many pass, they cross one site, whose detector
and habits bend them all alike. Both are in the model, so neither can make the posterior too sure.
"""

import math
from typing import NamedTuple

import numpy as np

from calibration_free.least_squares import Groups, Normal, grouped_normal
from calibration_free.plane import JITTER_M, STATURE_M, Camera, Floats, Plane, focal_of
from calibration_free.strides import Strides

# What is fitted: the camera, then the site. HASTE is how much faster people walk ahead than aside there.
PITCH, LOG_HEIGHT, LOG_FOCAL, ROLL, DISTORTION, THICKNESS, LOG_PACE, HASTE = range(8)
OF_CAMERA = 6

# People. A spread is the standard deviation of a logarithm.
STATURE_SPREAD, OWN_STATURE_SPREAD = 0.06, 0.035  # between people, and between the boxes of one
PACE_SPREAD, OWN_PACE_SPREAD = 0.2, 0.15
ASPECT_RATIO, ASPECT_RATIO_SPREAD = 0.42, 0.25  # a site's mean width over height, seen from the side
GAIT_SQUATNESS = 0.15  # by which a whole box may be wider for its height than the usual one
WALKING_SPEEDS = 0.55, 0.95  # m/s from which a stride counts, and in full: strollers only confirm their own choosing
MIN_WALK_SIGMAS = 4.0  # of a place's jitter

# Cameras and sites, in radians, metres, degrees and m/s.
PRIOR_PITCH, PRIOR_HEIGHT, PRIOR_FIELD_OF_VIEW, PRIOR_THICKNESS, PRIOR_PACE = 0.2, 2.5, 65.0, 0.12, 1.2
PRIOR_SPREAD = np.array([0.4, 0.8, 0.3, 0.03, 0.2, 0.1, 0.3, 0.1])
PINCUSHION_SPREAD = 0.03  # of a negative distortion, which few lenses have
MEASURED_SPREAD = 0.01  # of what the installer has given
OVERHEAD_ASPECT_RATIO = 0.7  # width over height, past which the camera may be looking down
CEILING_PITCH, CEILING_HEIGHT = 1.45, 4.0
LOWER_BOUNDS = np.array([-0.6, math.log(0.3), math.log(focal_of(150)), -0.4, -0.2, -0.3, -1.0, -1.0])
UPPER_BOUNDS = np.array([math.pi / 2, math.log(100), math.log(focal_of(5)), 0.4, 1.6, 0.6, 1.0, 1.0])

# The solver.
MAX_STEP, CONVERGED_STEP, MAX_ITERATIONS = 0.3, 0.03, 15
HOLD_LENS = np.diag([0, 0, 1e9, 1e9, 1e9, 1e9, 0, 1e9])
DELTA = 1e-5  # for derivatives, by finite differences
NUDGES = DELTA * np.eye(len(PRIOR_SPREAD))[:OF_CAMERA]


class Gaussian(NamedTuple):
    mean: Floats
    covariance: Floats
    cost: float = math.inf  # of the strides that it was fitted to

    def cameras(self) -> list[Camera]:
        """That of the mean, and one with each of its numbers nudged."""
        return [camera_of(mean) for mean in (self.mean, *(self.mean + NUDGES))]


def camera_of(mean: Floats) -> Camera:
    pitch, log_height, log_focal, *rest = mean[:OF_CAMERA].tolist()
    return Camera(pitch, math.exp(log_height), math.exp(log_focal), *rest)


def camera_prior(field_of_view: float | None, mounting_height: float | None) -> Gaussian:
    mean, spread = np.zeros_like(PRIOR_SPREAD), PRIOR_SPREAD.copy()
    height, focal = mounting_height or PRIOR_HEIGHT, focal_of(field_of_view or PRIOR_FIELD_OF_VIEW)
    mean[[PITCH, LOG_HEIGHT, LOG_FOCAL, LOG_PACE]] = PRIOR_PITCH, *np.log([height, focal, PRIOR_PACE])
    mean[THICKNESS] = PRIOR_THICKNESS
    if mounting_height:
        spread[LOG_HEIGHT] = MEASURED_SPREAD
    if field_of_view:
        spread[LOG_FOCAL] = MEASURED_SPREAD
    return Gaussian(mean, np.diag(spread**2))


def initial_guess(prior: Gaussian, strides: Strides) -> Floats:
    """A rough camera straight from the boxes, since no path of small steps may lead to it from the prior."""
    _, y, w, h = strides["boxes"].reshape(-1, 4).T
    guess = prior.mean.copy()
    if np.median(w / h) > OVERHEAD_ASPECT_RATIO:
        guess[:LOG_FOCAL] = CEILING_PITCH, max(guess[LOG_HEIGHT], math.log(CEILING_HEIGHT))
    else:  # heights grow about in step with the row of the feet, from nothing at the horizon
        feet, doubt = y + h / 2, (0.1 * h.mean()) ** 2
        usual = STATURE_M / math.exp(guess[LOG_HEIGHT])
        slope = np.clip((np.mean((feet - feet.mean()) * h) + usual * doubt) / (feet.var() + doubt), 0.05, 1.5)
        pitch = math.atan((h.mean() / slope - feet.mean()) / math.exp(guess[LOG_FOCAL]))
        guess[:LOG_FOCAL] = pitch, math.log(STATURE_M / slope)
    return np.clip(guess, LOWER_BOUNDS, UPPER_BOUNDS)


def refine(mean: Floats, prior: Gaussian, strides: Strides, plane: Plane, *, paced: bool) -> Gaussian:
    """Gauss-Newton steps to the posterior. `plane` lends its doubts, and `paced` says that speeds can be trusted.

    The boxes hardly tell the lens, so it would soak up the error of a wrong pitch or height. It is held while those
    still move.
    """
    person = np.unique(strides["person"], return_inverse=True)[1]
    boxes, seconds = np.ascontiguousarray(strides["boxes"]).reshape(-1, 4), strides["seconds"]
    for _ in range(MAX_ITERATIONS):
        precision = np.diag(1 / prior.covariance.diagonal())
        if mean[DISTORTION] < 0:
            precision[DISTORTION, DISTORTION] = PINCUSHION_SPREAD**-2
        cameras, offset = Gaussian(mean, precision).cameras(), mean - prior.mean
        errors = cameras[0].compare(boxes)[0]
        adults = _as_adults(boxes, errors)
        compared = np.array([camera.compare(adults) for camera in cameras])
        shapes = np.log(compared[:, 1] * boxes[:, 2] / (boxes[:, 3] * ASPECT_RATIO))
        variance = _stature_variance(cameras[0], adults, shapes[0], plane.wobble)
        terms = [
            Normal(precision, precision @ offset, float(offset @ precision @ offset)),
            grouped_normal(errors, derivatives(compared[:, 0]), 1 / variance, person.repeat(2), STATURE_SPREAD),
            _shape(shapes),
        ]
        cost = sum(term.cost for term in terms)
        if paced:
            terms.append(_paces(plane._replace(camera=cameras[0]), mean, prior, boxes, seconds, person))
        hessian, gradient = np.sum([term.hessian for term in terms], 0), np.sum([term.gradient for term in terms], 0)
        step = np.linalg.solve(hessian + HOLD_LENS, gradient)
        if np.abs(step).max() < CONVERGED_STEP:
            step = np.linalg.solve(hessian, gradient)
        before, mean = mean, np.clip(mean - step / max(1, np.abs(step).max() / MAX_STEP), LOWER_BOUNDS, UPPER_BOUNDS)
        if np.abs(mean - before).max() < CONVERGED_STEP:
            break
    # A site that is far from the usual one shows that the clues disagree, and so are less sure than they seem.
    discord = np.mean(((mean - prior.mean) / PRIOR_SPREAD)[[THICKNESS, HASTE]] ** 2)
    return Gaussian(mean, np.linalg.inv(hessian) * max(discord, 1.0), cost)


def derivatives(values: Floats) -> Floats:
    """The Jacobian (N, all that is fitted), from N values for each of `Gaussian.cameras`."""
    jacobian = np.zeros((values.shape[1], len(PRIOR_SPREAD)))
    jacobian[:, :OF_CAMERA] = (values[1:] - values[0]).T / DELTA
    return jacobian


def _as_adults(boxes: Floats, errors: Floats) -> Floats:
    """Derivatives are taken at these, or a fit to many would prefer the camera that makes least of the noise."""
    adults = boxes.copy()
    adults[:, 3] *= np.exp(-np.clip(errors, -MAX_STEP, MAX_STEP))
    return adults


def _stature_variance(camera: Camera, boxes: Floats, shapes: Floats, wobble: float) -> Floats:
    """A squat box may hold only a part of someone: what shows below a caption, or above a counter."""
    below_horizon = boxes[:, 3] / camera.focal * camera.height / STATURE_M
    squatness = np.maximum(shapes - np.median(shapes) - GAIT_SQUATNESS, 0)
    return np.asarray(OWN_STATURE_SPREAD**2 + (wobble / below_horizon) ** 2 + squatness**2)


def _shape(shapes: Floats) -> Normal:
    """People look squat from above. That is one clue for the whole site, since each detector draws its own boxes."""
    errors = shapes.mean(1, keepdims=True) / ASPECT_RATIO_SPREAD
    slope, error = derivatives(errors)[0], float(errors[0, 0])
    return Normal(np.outer(slope, slope), slope * error, error**2)


def _paces(plane: Plane, mean: Floats, prior: Gaussian, boxes: Floats, seconds: Floats, person: Groups) -> Normal:
    """Speaks only of the focal length, which stretches the ground ahead and leaves statures as they are.

    Walkers are picked at the prior's focal length: a longer one turns the jitter of those who stand into walking.
    """
    places, doubts = plane.locate(boxes)
    aside, ahead = (places[1::2] - places[::2]).T ** 2
    square, jitter = aside + ahead + 1e-9, doubts[:, JITTER_M].reshape(-1, 2).mean(axis=1)
    stretch = math.cos(mean[PITCH]) ** 2
    usual = aside + ahead * math.exp(2 * stretch * (prior.mean[LOG_FOCAL] - mean[LOG_FOCAL]))
    walking = np.interp(np.sqrt(usual) / seconds, WALKING_SPEEDS, (0, 1)) * (square > (MIN_WALK_SIGMAS * jitter) ** 2)
    jacobian = np.zeros((len(square), len(mean)))
    jacobian[:, LOG_FOCAL] = stretch * ahead / square
    jacobian[:, LOG_PACE], jacobian[:, HASTE] = -1, 0.5 - ahead / square
    residuals = np.log(square / seconds**2) / 2 + jacobian[:, LOG_PACE:] @ mean[LOG_PACE:]
    variance = OWN_PACE_SPREAD**2 + 2 * jitter**2 / square
    return grouped_normal(residuals, jacobian, walking / variance, person, PACE_SPREAD)
