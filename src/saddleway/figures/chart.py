"""What a figure shows, apart from how it is drawn. Matplotlib and the report both draw these."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Generic, ParamSpec

import numpy as np
from numpy.typing import ArrayLike

from saddleway.store import Array

P = ParamSpec("P")

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288")
"""Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness."""
GREY = "#8a8f98"


def colour_of(category: int) -> str:
    """Colours repeat after the eighth; −1 is grey."""
    return GREY if category < 0 else PALETTE[category % len(PALETTE)]


@dataclass(frozen=True)
class Line:
    """A curve, broken at NaN. `band` is a lower and an upper curve around it."""

    xy: Sequence[ArrayLike]
    label: str = ""
    colour: str = PALETTE[0]
    width: float = 2
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Points:
    """Markers. With a `scale`, which names it, `colour` is a number for each; otherwise a colour or one for each."""

    xy: Sequence[ArrayLike]
    label: str = ""
    colour: Any = PALETTE[0]
    size: Any = 7
    scale: str = ""
    hollow: bool = False
    tags: Sequence[str] = ()
    """Short text drawn on each marker."""
    notes: Sequence[Any] = ()
    """Shown on hovering."""
    keys: Sequence[int] = ()
    """What a click on each marker selects."""


@dataclass(frozen=True)
class Bars:
    """Bars at `x`, with error bars from `interval`'s lower to its upper values."""

    x: ArrayLike
    heights: ArrayLike
    label: str = ""
    colour: Any = PALETTE[0]
    width: float = 0.8
    interval: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Grid:
    """A matrix with row 0 at the bottom, on a colour `scale` between `limits`; diverging if the lower is negative."""

    values: Array
    scale: str
    limits: tuple[float, float]


@dataclass(frozen=True)
class Arrow:
    start: tuple[float, float]
    end: tuple[float, float]
    text: str = ""
    width: float = 1.2

    @property
    def text_place(self) -> Array:
        """Nearer the start, so that it misses the text of an arrow back."""
        return 0.64 * np.array(self.start) + 0.36 * np.array(self.end)


Mark = Line | Points | Bars | Grid | Arrow


@dataclass(frozen=True)
class Chart:
    """Marks on two or three axes. An axis whose label is None is not drawn."""

    title: str
    axes: Sequence[str | None]
    marks: Sequence[Mark]
    ticks: Mapping[str, tuple[Any, Sequence[str]]] = field(default_factory=dict)
    """Positions and words for the axis "x" or "y"."""
    log: str = ""
    """The axes that are logarithmic."""
    equal: bool = False
    least_width: int = 0
    """In pixels; on a narrower screen the chart scrolls."""


class Figure(Generic[P]):
    """A function that makes a `Chart`, as one that draws it on `ax` (or on new axes) and returns the axes."""

    def __init__(self, chart: Callable[P, Chart]) -> None:
        self.chart = chart
        update_wrapper(self, chart)
        parameters = inspect.signature(chart).parameters.values()
        ax = inspect.Parameter("ax", inspect.Parameter.KEYWORD_ONLY, default=None)
        self.__signature__ = inspect.Signature([*parameters, ax])

    def __call__(self, *arguments: Any, ax: Any = None, **options: Any) -> Any:
        from saddleway.figures.drawing import draw

        return draw(self.chart(*arguments, **options), ax)


def broken(*pieces: Array) -> list[Array]:
    """Paths, each of shape (n, points, dimensions), as the coordinates of one `Line` with gaps between them."""
    padded = [np.pad(piece.astype(float), ((0, 0), (0, 1), (0, 0)), constant_values=np.nan) for piece in pieces]
    return list(np.concatenate([piece.reshape(-1, piece.shape[2]) for piece in padded]).T)


def some_ticks(words: Sequence[str], at_most: int = 12) -> tuple[list[float], list[str]]:
    """Evenly spaced ticks for an axis with a word at each integer."""
    every = -(-len(words) // at_most)
    return list(range(0, len(words), every)), list(words[::every])
