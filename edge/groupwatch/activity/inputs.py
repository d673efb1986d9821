"""What each network takes and gives, by name.

With so few clips, each network is kept from the features by which it would tell the clips apart.
"""

import numpy as np

from groupwatch.activity.features import EDGE_FEATURES, GAZING, MOTION, NODE_FEATURES, PAIR_MOTION
from groupwatch.activity.formation import FORMATION_FEATURES
from groupwatch.activity.gnn import FeatureGraph, Signature, concat_features
from groupwatch.activity.names import Names, indices, matching
from groupwatch.activity.pairs import PAIR_GAZE_FEATURES
from groupwatch.groups.group_tracker import Partition
from groupwatch.labels import ACTIONS, ACTIVITIES, EXERCISE_ACTIVITIES, INTERACTIONS, SOCIAL_ACTIVITIES
from groupwatch.records import Floats


class FeatureSelection:
    """Some of the columns of an observation's graph."""

    def __init__(self, nodes: Names, edges: Names) -> None:
        self.nodes, self.edges = nodes, edges
        self._node_columns, self._edge_columns = indices(NODE_FEATURES, nodes), indices(EDGE_FEATURES, edges)

    def select(self, graph: FeatureGraph) -> FeatureGraph:
        nodes, edges = graph.nodes.take(self._node_columns, 1), graph.edges.take(self._edge_columns, 1)
        return FeatureGraph(nodes, edges, graph.pairs, graph.attention)


# No fine texture of motion, and no head count.
_COARSE_NODES = matching(
    NODE_FEATURES, "*speed", "trail_length", "freshness", "eye_level", *GAZING, *FORMATION_FEATURES
)
_COARSE_EDGES = matching(
    EDGE_FEATURES,
    *("*distance", "sideways_gap", "*velocity_gap", "*speed", "*closing", "*_nearest", "paths_cross"),
    *("*heading*", "in_file", "abreast", "*lingering", "parting", "off_course", "o_space_gap", *PAIR_GAZE_FEATURES),
)

# No facing, which the clips of jogging and dancing lack.
MOVEMENT = FeatureSelection((*MOTION, "neighbour_share"), PAIR_MOTION)
SOCIAL = FeatureSelection(_COARSE_NODES, _COARSE_EDGES)
BOND = FeatureSelection(_COARSE_NODES, EDGE_FEATURES)

SIGNATURES = {
    "bond": Signature(BOND.nodes, BOND.edges, ("apart", "together"), depth=4),
    "action": Signature(MOVEMENT.nodes, MOVEMENT.edges, ACTIONS, depth=3),
    "exercise": Signature(MOVEMENT.nodes, MOVEMENT.edges, (*EXERCISE_ACTIVITIES, "other"), depth=3),
    "social": Signature(SOCIAL.nodes, SOCIAL.edges, SOCIAL_ACTIVITIES, depth=3),
    "interaction": Signature(
        (*SOCIAL.nodes, *(f"action:{name}" for name in ACTIONS), *(f"activity:{name}" for name in ACTIVITIES)),
        (*SOCIAL.edges, "affinity", "same_group"),
        INTERACTIONS,
        depth=4,
    ),
}


def interaction_graph(social: FeatureGraph, actions: Floats, activities: Floats, partition: Partition) -> FeatureGraph:
    """The social network's graph, with what each person seems to do and whether each pair is together."""
    a, b = partition.cluster_of[social.pairs].T
    edges = concat_features(social.edges, np.column_stack((partition.affinity, a == b)))
    return FeatureGraph(concat_features(social.nodes, actions, activities), edges, social.pairs, social.attention)
