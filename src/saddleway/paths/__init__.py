"""Transition paths between two end states, the routes that they take, and the states on and off those routes."""

from saddleway.paths.channels import ChannelSearch
from saddleway.paths.committor import Committor, CommittorModel
from saddleway.paths.ends import EndStates
from saddleway.paths.events import BETWEEN, DIRECTIONS, END, START, TransitionPaths, find_transition_paths
from saddleway.paths.intermediates import IntermediateSearch, Roles
from saddleway.paths.routes import Routes, RouteSearch
from saddleway.paths.valleys import find_clusters

__all__ = [
    "BETWEEN",
    "DIRECTIONS",
    "END",
    "START",
    "ChannelSearch",
    "Committor",
    "CommittorModel",
    "EndStates",
    "IntermediateSearch",
    "Roles",
    "RouteSearch",
    "Routes",
    "TransitionPaths",
    "find_clusters",
    "find_transition_paths",
]
