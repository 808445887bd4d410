"""What the workflows return, and what a result folder holds."""

from saddleway.results.base import Result
from saddleway.results.landscape import Binding, Dynamics, Landscape
from saddleway.results.pathways import Frames, Kinetics, Network, Pathways, TransitionStates
from saddleway.results.space import Space
from saddleway.results.states import States

__all__ = [
    "Binding",
    "Dynamics",
    "Frames",
    "Kinetics",
    "Landscape",
    "Network",
    "Pathways",
    "Result",
    "Space",
    "States",
    "TransitionStates",
]
