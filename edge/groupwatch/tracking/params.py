"""The tracker's tuned numbers. Kernels read them at run time, so other values need no compiling.

"Heights" and "widths" are those of the person's box, so that near and far people are treated alike. A spread is a
standard deviation. Weights, biases and penalties are in log-odds. A review is the step that runs five times a second.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

PerAxis = tuple[float, float, float, float]  # x, y, width, height
PackedParams = NDArray[Any]  # of length one; a kernel begins with `params: TrackerParams = packed[0]`


@dataclass(frozen=True)
class TrackerParams:
    # The Kalman filter (kalman.py)
    initial_rate_spread: PerAxis = (1.1, 0.55, 0.1, 0.1)  # heights a second
    box_noise: PerAxis = (0.03, 0.016, 0.04, 0.04)  # process noise: heights per root second
    rate_noise: PerAxis = (0.2, 0.15, 0.02, 0.03)  # process noise: heights a second per root second
    rate_noise_at_eye_level: float = 0.14  # the share of it that is left in y where the ground is seen edge on
    rate_decay_s: PerAxis = (10.0, 10.0, 2.5, 0.75)  # time constants of a missed track's rates
    outlier_sigmas: float = 3.0  # spreads past which an innovation counts for less

    # Its measurement noise, which is learnt for the camera
    initial_measurement_noise: PerAxis = (0.015, 0.012, 0.025, 0.022)  # heights
    min_measurement_noise: float = 0.005  # heights
    max_measurement_noise: float = 0.1  # heights
    measurement_noise_rate: float = 0.01  # step in its logarithm, for each match
    measurement_noise_max_step_s: float = 0.4  # between frames; after a longer one, an innovation is mostly motion
    full_score: float = 0.9  # a score from which a box has no extra noise
    weak_score_noise: float = 5.0  # extra noise, as a share, for each unit of score below that
    overlap_noise: float = 1.0  # extra noise, as a share, for lying wholly on another box
    overlap_min_score: float = 0.4  # the score that the other box needs

    # The factor on its process noise, which is learnt for each track and is 1 for a walker
    min_noise_scale: float = 0.3
    max_noise_scale: float = 80.0
    noise_scale_rate: float = 0.12  # step in its logarithm, for each match
    noise_scale_excess_weight: float = 0.3  # how much an innovation's size counts, beside its correlation with the last
    expected_innovation_square: float = 0.9  # variances
    expected_innovation_product: float = 0.2  # variances, of two in a row

    # Camera motion from the boxes (stabilise.py)
    shake_memory_s: float = 1.5
    shake_outlier_sigmas: float = 2.0  # spreads at which an innovation counts half
    pan_memory_s: float = 2.0  # a pan is expected to go on for about this long
    pan_gain: float = 0.25  # the share of a shift that is put down to a change of pan
    jerk_max_iou: float = 0.35  # the tracks' mean with their best boxes, under which the camera may have jerked
    jerk_min_gain: float = 0.3  # what a shift must add to that
    jerk_height_error: float = 0.2  # share by which a box may differ from a track, and still suggest a shift
    jerk_max_s: float = 0.25  # between frames; in a longer time a group may have walked as far

    # Which pairs of a track and a detection are scored, and their features (pair_features.py)
    gate_sigmas: float = 4.0  # spreads of the prediction
    max_gate: float = 1.5  # heights
    jump_spread: PerAxis = (0.06, 0.025, 0.12, 0.05)  # heights by which even a well-known box may jump
    sharp_spread: float = 0.03  # heights: a prediction vaguer than this counts for less

    # Their scores (association.py)
    match_bias: float = 1.2
    iou_weight: float = 6.5
    centre_weight: float = 0.55  # for each unit of negative log-likelihood, as are the next two
    size_weight: float = 0.4
    edge_weight: float = 0.42
    uncertainty_weight: float = 0.3  # a factor on the centre's and the size's weights, for a vague prediction
    vertical_weight: float = 1.2  # a factor on all those in y, which tells who is in front
    score_weight: float = 12.0  # for each unit of score
    confident_score: float = 0.6  # the score that counts neither for nor against a match
    score_change_weight: float = 2.5  # for each unit by which the score differs from the track's mean
    appearance_weight: float = 20.0  # for each unit of cosine
    neutral_similarity: float = 0.74  # the cosine that counts neither way, in linking too
    facing_weight: float = 1.0  # for each unit of cosine
    tentative_penalty: float = 4.5  # for a track that is not confirmed
    tentative_relief: float = 4.5  # what it gets back for a detection that no other track wants
    faint_relief: float = 2.6  # likewise, for a track that has been less than confident for a while
    legs_change_penalty: float = 4.0  # for legs that have just gone out of sight, or come into it
    missed_penalty: float = 0.8
    stale_penalty: float = 2.2  # for each second past the next, up to one: linking does better, seeing the person move
    stale_after_s: float = 0.4

    # The group term (association.py)
    group_position_weight: float = 4.0
    group_facing_weight: float = 0.6
    group_neutral_likelihood: float = 0.12  # the share of the peak that counts neither way
    group_half_spread: float = 0.25  # heights: the spread of the track's own prediction at which the term counts half
    group_spread: float = 0.09  # heights
    group_spread_growth: float = 0.1  # heights for each second unseen
    group_vertical_ratio: float = 0.55  # the spread in y over that in x

    # The social graph (neighbours.py)
    neighbour_distance_m: float = 2.2  # where affinity has fallen to a half
    max_neighbour_distance_m: float = 4.0
    neighbour_velocity_spread: float = 0.4  # m/s
    neighbour_rate_doubt: float = 1.0  # more m/s, for each height a second in the spread of the track's rate
    gaze_distance_m: float = 1.8  # how far ahead a person looks
    gaze_share: float = 0.35  # how much the distance between two gazes counts, against that between the people
    min_affinity: float = 0.3  # from 0 to 1
    offset_memory_s: float = 0.2
    rate_coupling: PerAxis = (0.6, 1.5, 0.0, 3.0)  # per second: the pull toward a neighbour's rates

    # Birth and death (lifecycle.py). Evidence for a person sums scores, as log-odds would, over fresh answers.
    min_spawn_score: float = 0.3
    faint_score: float = 0.55  # under this, a box must lie clear of the tracks to begin one
    faint_max_nested: float = 0.5  # the share of the smaller box that may then lie in the larger
    neutral_score: float = 0.5  # above which a single answer is evidence
    steady_score: float = 0.25  # above which an answer that bears out the last is evidence too
    steady_evidence: float = 0.55  # for each unit of score above that
    score_memory_s: float = 0.5  # answers this far apart count in full for steadiness and as misses, closer ones less
    slow_evidence: float = 1.0  # likewise for a first answer that is not faint, if the next will be that long in coming
    miss_evidence: float = 0.3  # what a miss costs a tentative track
    faint_miss_evidence: float = 0.12  # or a faint one, which is expected to flicker
    prune_evidence: float = 0.15  # how far below nothing it may fall
    tentative_wait_s: float = 0.9  # and how long it may be missed
    evidence_memory_s: float = 1.5  # of a walker who is missed; less for one who changes shape abruptly
    confirm_evidence: float = 0.28
    max_evidence: float = 10.0
    duplicate_evidence: float = 0.7  # what more it takes for each unit of IoU with a confirmed track
    duplicate_iou: float = 0.3  # past this, each detection also counts for less
    explained_cover: float = 0.87  # the share of a box that must be hidden to explain a miss fully
    prune_exposed_s: float = 2.0  # missed in plain view for longer, a track is not waited for
    prune_inside: float = 0.33  # nor with less than this share of it in the picture

    # What a track remembers (lifecycle.py). A rate is the share that each detection has in a running mean.
    score_rate: float = 0.65
    facing_rate: float = 0.25
    facing_memory_s: float = 5.0
    appearance_rate: float = 0.1
    appearance_max_cover: float = 0.3  # the share of a box that may be hidden while appearance is learnt

    # Hidden legs (legs.py)
    legs_hidden_share: float = 0.72  # of the whole height, under which the legs may be hidden
    legs_shown_share: float = 0.87  # and over which they show
    legs_head_shift: float = 0.12  # heights by which the head may have moved meanwhile
    legs_min_width: float = 0.78  # the narrower box over the wider
    legs_min_aspect: float = 0.47  # width over height, under which a box looks whole
    legs_known_after_s: float = 0.4  # a younger track's shape is not known
    legs_max_wobble: float = 0.13  # whoever changes their width more, such as a dancer, changes shape anyway
    shape_memory_s: float = 1.5
    width_memory_s: float = 0.5
    approach_squat: float = 1.85  # width over height, against their usual, that only hidden legs explain
    approach_min_growth: float = 1.1  # of the width meanwhile
    approach_max_noise_scale: float = 3.0
    torso_aspect: float = 0.68  # width over height past which a newcomer may show only from the waist up
    torso_max_share: float = 0.55  # of an adult's height, likewise
    adult_min_aspect: float = 0.26  # an adult's width over their height

    # Linking (linking.py)
    link_window_s: float = 2.2  # a track is young for this long
    link_wait_s: float = 0.25  # and its id is held back for this long while a link is likely but not sure
    link_min_evidence: float = 0.04
    link_gate: float = 4.0  # heights in x, and half as many in y
    link_position_spread: float = 0.15  # heights
    link_position_growth: float = 0.08  # heights for each second of the gap
    link_coasting_growth: float = 0.12  # the share of the way that the lost track is thought to have come
    link_height_spread: float = 0.09  # of the logarithm
    link_height_growth: float = 0.02  # for each second of the gap
    link_rate_spread: float = 0.23  # heights a second
    link_spread_at_eye_level: float = 0.25  # the share of them that is left in y where the ground is seen edge on
    link_bias: float = 4.8
    link_exposed_penalty: float = 0.5  # for each second missed in plain view
    link_max_exposed_s: float = 2.0  # past which that grows no more
    link_appearance_weight: float = 25.0  # for each unit of cosine
    link_facing_weight: float = 1.3  # for each unit of cosine
    link_candidate_odds: float = -3.5  # the log-odds that it takes to enter the hypergraph
    link_likely_odds: float = -0.35  # to hold an id back
    link_sure_odds: float = 2.5  # to link without waiting
    link_rename_penalty: float = 2.0  # for changing an id that has been published

    # Hypotheses for hidden people (hypotheses.py)
    hypothesis_max_exposed_s: float = 1.2
    hypothesis_step_sigmas: float = 0.7  # spreads of the prediction between two hypotheses
    hypothesis_min_step: float = 0.015  # heights
    hypothesis_group_step: float = 0.6  # the share of the way to the group prior that a step is at least
    hypothesis_step_penalty: float = 0.3
    hypothesis_cover_weight: float = 10.0  # for each share of the box that is behind somebody
    hypothesis_min_cover: float = 0.45  # the shares between which that counts
    hypothesis_full_cover: float = 0.83
    hypothesis_box_gain: float = 0.5  # the share of the chosen step that a review takes
    hypothesis_rate_gain: float = 0.3
    hypothesis_spread: float = 0.25  # heights: how well a hypothesis that is fully borne out tells the place
    hypothesis_half_odds: float = 0.25  # the log-odds at which it is half borne out

    # The hypergraph that chooses links and hypotheses (hypergraph.py)
    formation_weight: float = 0.55  # for each unit of affinity and of negative log-likelihood
    formation_neutral_cost: float = 0.6  # the negative log-likelihood that counts neither way
    formation_spread: float = 0.06  # heights
    formation_spread_growth: float = 0.05  # heights for each second unseen
    formation_vertical_ratio: float = 0.3  # the spread in y over that in x
    neighbour_unary_share: float = 0.4  # how much a neighbour's own log-odds count on an edge

    # Holding people behind their occluders (occlusion.py). A gain is the share of the way that one review takes.
    hold_after_s: float = 1.0  # someone who only passes behind is out again sooner
    hold_max_exposed_s: float = 0.3
    hold_min_cover: float = 0.6  # share of the box
    distinct_iou: float = 0.4  # under this, two tracks cannot be one person seen double
    occluder_max_height: float = 1.4  # heights
    occluder_passing_rate: float = 0.4  # heights a second between the two
    occluder_walking_rate: float = 0.15  # heights a second
    occluder_max_walk_s: float = 5.0  # nobody stays behind a walker for long
    hold_margin: float = 0.1  # widths that may stick out unseen
    hold_box_gain: float = 0.7  # back into cover
    hold_rate_gain: float = 0.2  # to the occluder's rate
    hold_exposed_gain: float = 0.2  # to no time missed in plain view
    hold_evidence_gain: float = 0.2  # to the most evidence
    hold_spread: float = 1.2  # of their place, as a share of the room that they have
    reappearance_reach: float = 3.0  # heights within which a new track may be the hidden person
    reappearance_height_error: float = 0.25  # in the logarithm
    reappearance_lead_s: float = 0.5  # by which it may have begun before they were last seen

    # What is published (readout.py). A hidden person is shown while all of the four after the first hold.
    publish_min_score: float = 0.2  # the track's mean
    publish_max_spread: float = 0.22  # widths
    publish_max_exposed_s: float = 0.15
    publish_min_evidence: float = 1.2
    publish_min_inside: float = 0.8  # share of the person in the picture
    publish_min_facing: float = 0.2  # the length of the mean unit vector
    heading_min_speed: float = 0.6  # m/s from which someone whose facing is unknown faces the way they walk

    def packed(self) -> PackedParams:
        """As an array, since Numba takes thirty times as long to accept a lone record at each call."""
        return np.array([tuple(asdict(self).values())], PACKED)


DEFAULT_PARAMS = TrackerParams()
PACKED = np.dtype((np.record, [(name, "f8", np.shape(value)) for name, value in asdict(DEFAULT_PARAMS).items()]))
