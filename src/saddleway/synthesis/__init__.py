"""Models that generate new trajectories (Savol et al., section 7), and checks on what they make."""

from saddleway.synthesis.autoregression import Autoregression
from saddleway.synthesis.bridges import Bridges
from saddleway.synthesis.fitting import GeneratorFit
from saddleway.synthesis.generator import Generator

__all__ = ["Autoregression", "Bridges", "Generator", "GeneratorFit"]
