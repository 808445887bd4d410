"""Files for other programs, made from saved results: trajectories, structures, graphs and tables."""

from saddleway.export.data import frame_table, graphml, labels, save_labels
from saddleway.export.starts import restarts
from saddleway.export.structures import mode_movie, nmd, representatives, trajectory
from saddleway.export.transition_states import transition_states
from saddleway.table import write_csv

__all__ = [
    "frame_table",
    "graphml",
    "labels",
    "mode_movie",
    "nmd",
    "representatives",
    "restarts",
    "save_labels",
    "trajectory",
    "transition_states",
    "write_csv",
]
