"""Substates by Markov diffusion (Savol et al., section 6), the choice of a level, and their kinetics."""

from saddleway.substates.hierarchy import Hierarchy, MarkovDiffusion

__all__ = ["Hierarchy", "MarkovDiffusion"]
