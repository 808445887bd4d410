"""The analyses: the only place where steps are joined."""

from saddleway.workflows.assignment import assign
from saddleway.workflows.comparisons import embed, kmeans_split, kmeans_sweep, kmeans_within_levels
from saddleway.workflows.complexes import binding, project
from saddleway.workflows.examples import example
from saddleway.workflows.landscape_analysis import landscape
from saddleway.workflows.pathway_analysis import pathways
from saddleway.workflows.published import PaperRecipe
from saddleway.workflows.restarting import restarts
from saddleway.workflows.synthesis import Synthesis, synthesize

__all__ = [
    "PaperRecipe",
    "Synthesis",
    "assign",
    "binding",
    "embed",
    "example",
    "kmeans_split",
    "kmeans_sweep",
    "kmeans_within_levels",
    "landscape",
    "pathways",
    "project",
    "restarts",
    "synthesize",
]
