"""Distances between frames: Hamming on packed maps, Euclidean on features, and exact nearest neighbours."""

from saddleway.metrics.axes import leading_axes, leading_span
from saddleway.metrics.columns import autocorrelation, column_moments, excess_kurtosis
from saddleway.metrics.hamming import distinct, hamming_to, is_packed, keep_bits, pack, unpack
from saddleway.metrics.neighbours import nearest
from saddleway.metrics.points import as_points, as_tiles, distances_to_columns, take_columns, tile_distances
from saddleway.metrics.sums import contingency, group_means, group_sums, size_ranks

__all__ = [
    "as_points",
    "as_tiles",
    "autocorrelation",
    "column_moments",
    "contingency",
    "distances_to_columns",
    "distinct",
    "excess_kurtosis",
    "group_means",
    "group_sums",
    "hamming_to",
    "is_packed",
    "keep_bits",
    "leading_axes",
    "leading_span",
    "nearest",
    "pack",
    "size_ranks",
    "take_columns",
    "tile_distances",
    "unpack",
]
