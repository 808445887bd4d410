"""Events between two end states, the routes that they take, and the places on and off those routes."""

from saddleway.routes.ends import Progress, basin_limits, core_labels
from saddleway.routes.events import DIRECTIONS, END, START, Crossings, find_crossings
from saddleway.routes.itineraries import Itineraries, Passages
from saddleway.routes.valleys import find_clusters

__all__ = [
    "DIRECTIONS",
    "END",
    "START",
    "Crossings",
    "Itineraries",
    "Passages",
    "Progress",
    "basin_limits",
    "core_labels",
    "find_clusters",
    "find_crossings",
]
