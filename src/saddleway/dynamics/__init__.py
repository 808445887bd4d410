"""Models that generate new trajectories (Savol et al., section 7), and checks on what they make."""

from saddleway.dynamics.autoregression import Autoregression
from saddleway.dynamics.generator import Generator

__all__ = ["Autoregression", "Generator"]
