"""The kinetic model: slow coordinates, cells, a reversible Markov model, and its metastable states."""

from saddleway.kinetics.cells import Cells, assign_cells, kmeans
from saddleway.kinetics.coarse import RateModel
from saddleway.kinetics.estimator import MarkovStateModel, can_model
from saddleway.kinetics.lag import LagChoice
from saddleway.kinetics.markov import Counts, MarkovModel, implied_timescales
from saddleway.kinetics.metastable import BarrierSearch
from saddleway.kinetics.model import KineticModel
from saddleway.kinetics.resampling import Resampling
from saddleway.kinetics.reweighted import ReweightedBasins
from saddleway.kinetics.slow import TICA, SlowCoordinates
from saddleway.kinetics.times import Evidence, StateKinetics
from saddleway.kinetics.visits import Visits

__all__ = [
    "TICA",
    "BarrierSearch",
    "Cells",
    "Counts",
    "Evidence",
    "KineticModel",
    "LagChoice",
    "MarkovModel",
    "MarkovStateModel",
    "RateModel",
    "Resampling",
    "ReweightedBasins",
    "SlowCoordinates",
    "StateKinetics",
    "Visits",
    "assign_cells",
    "can_model",
    "implied_timescales",
    "kmeans",
]
