"""The kinetic model: slow coordinates, cells, a reversible Markov model, and its metastable states."""

from saddleway.kinetics.cells import assign_cells, kmeans
from saddleway.kinetics.markov import Counts, MarkovModel, implied_timescales
from saddleway.kinetics.resampling import Resampling

__all__ = ["Counts", "MarkovModel", "Resampling", "assign_cells", "implied_timescales", "kmeans"]
