"""Rare intermediates, routes and substates in molecular dynamics trajectories.

Names are imported on first use, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from saddleway.errors import SaddlewayError
from saddleway.version import __version__

if TYPE_CHECKING:
    from saddleway import export, figures, mapper
    from saddleway.features import array_features
    from saddleway.folder import load, save
    from saddleway.io import Parts
    from saddleway.kinetics import KineticModel, MarkovStateModel
    from saddleway.mapper import Mapper
    from saddleway.modes import QAA
    from saddleway.parallel import using
    from saddleway.report import write_report
    from saddleway.results import Landscape, Pathways
    from saddleway.substates import MarkovDiffusion
    from saddleway.workflows import (
        PaperRecipe,
        assign,
        binding,
        embed,
        example,
        kmeans_split,
        kmeans_sweep,
        kmeans_within_levels,
        landscape,
        pathways,
        project,
        restarts,
        synthesize,
    )

__all__ = [
    "QAA",
    "KineticModel",
    "Landscape",
    "Mapper",
    "MarkovDiffusion",
    "MarkovStateModel",
    "PaperRecipe",
    "Parts",
    "Pathways",
    "SaddlewayError",
    "__version__",
    "array_features",
    "assign",
    "binding",
    "embed",
    "example",
    "export",
    "figures",
    "kmeans_split",
    "kmeans_sweep",
    "kmeans_within_levels",
    "landscape",
    "load",
    "mapper",
    "pathways",
    "project",
    "restarts",
    "save",
    "synthesize",
    "using",
    "write_report",
]

_HOMES = {
    "load": "folder",
    "save": "folder",
    "Parts": "io",
    "array_features": "features",
    "KineticModel": "kinetics",
    "MarkovStateModel": "kinetics",
    "Mapper": "mapper",
    "QAA": "modes",
    "using": "parallel",
    "write_report": "report",
    "Landscape": "results",
    "Pathways": "results",
    "MarkovDiffusion": "substates",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'saddleway' has no attribute {name!r}")
    if name in ("export", "figures", "mapper"):
        return import_module(f"saddleway.{name}")
    return getattr(import_module(f"saddleway.{_HOMES.get(name, 'workflows')}"), name)


def __dir__() -> list[str]:
    return __all__
