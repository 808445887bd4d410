"""What the workflows return, and what a result folder holds."""

from saddleway.results.landscape import Landscape, Space
from saddleway.results.pathways import Frames, Kinetics, Network, Pathways

__all__ = ["Frames", "Kinetics", "Landscape", "Network", "Pathways", "Space"]
