"""Mapper (Yao et al., section 2): a filter, a cover of its range, clusters in each level, and their graph."""

from saddleway.mapper.cover import equal_size_levels, equal_width_edges, equal_width_levels
from saddleway.mapper.density import conditional_density, resample
from saddleway.mapper.graph import Mapper, MapperGraph, link_clusters
from saddleway.mapper.linkage import SingleLinkage
from saddleway.mapper.trees import spanning_tree

__all__ = [
    "Mapper",
    "MapperGraph",
    "SingleLinkage",
    "conditional_density",
    "equal_size_levels",
    "equal_width_edges",
    "equal_width_levels",
    "link_clusters",
    "resample",
    "spanning_tree",
]
