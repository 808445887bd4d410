"""Quasi-anharmonic analysis (Savol et al., section 5): whitening, JADE, and which modes can be trusted."""

from saddleway.modes.cumulants import cumulant_matrices
from saddleway.modes.jade import jade, joint_diagonaliser
from saddleway.modes.moments import Moments
from saddleway.modes.qaa import QAA, Modes

__all__ = ["QAA", "Modes", "Moments", "cumulant_matrices", "jade", "joint_diagonaliser"]
