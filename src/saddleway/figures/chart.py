"""What a figure shows, apart from how it is drawn. Matplotlib and the report both draw these."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from colorsys import hls_to_rgb
from dataclasses import dataclass, field
from functools import update_wrapper
from typing import Any, Generic, ParamSpec

import numpy as np
from numpy.typing import ArrayLike

from saddleway.store import Array

P = ParamSpec("P")

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#44AA99")
"""From Okabe and Ito's and from Tol's colours, which stay distinct under the common kinds of colour blindness."""
GREY = "#8a8f98"
INK = "#222222"
ENERGY_COLOURS = ("#2f4b7c", "#6f9cc4", "#b7d6e0", "#f3efd9")
"""From the lowest free energy to the highest."""
MOST_LEGEND_ENTRIES = 16

Words = str | Sequence[str]
"""One text for a whole mark, or one for each of its points."""


def colour_of(category: int) -> str:
    """A different colour for each number; −1 is grey. After the palette, hues advance by the golden angle."""
    if category < len(PALETTE):
        return GREY if category < 0 else PALETTE[category]
    return _hex(hls_to_rgb(category * 0.381966 % 1, (0.35, 0.5, 0.65)[category % 3], 0.6))


def tint(colour: str) -> str:
    """A pale version of a colour "#rrggbb", on which black text can be read."""
    return _hex([1 - 0.3 * (1 - channel / 255) for channel in bytes.fromhex(colour[1:])])


def tag_size(tag: str) -> int:
    """The least diameter, in pixels, of a marker that holds a tag."""
    return max(24, 6 * len(tag) + 10)


def _hex(channels: Sequence[float]) -> str:
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


@dataclass(frozen=True, kw_only=True)
class Linked:
    """What the report adds to a mark."""

    notes: Words = ""
    """Shown on hovering."""
    keys: Words = ""
    """The name of the state, route or other thing that a click shows."""


@dataclass(frozen=True)
class Line(Linked):
    """A curve, broken at NaN. `band` is a lower and an upper curve around it."""

    xy: Sequence[ArrayLike]
    label: str = ""
    colour: str = PALETTE[0]
    width: float = 2
    dashed: bool = False
    band: tuple[ArrayLike, ArrayLike] | None = None


@dataclass(frozen=True)
class Points(Linked):
    """Markers. With a `scale`, which names it, `colour` is a number for each; otherwise a colour or one for each."""

    xy: Sequence[ArrayLike]
    label: str = ""
    colour: Any = PALETTE[0]
    size: Any = 7
    """The diameter in pixels, or one for each."""
    scale: str = ""
    hollow: bool = False
    tags: Sequence[str] = ()
    """Short text drawn on each marker, which is then pale with a coloured rim."""

    @property
    def fill(self) -> Any:
        """The colour inside the markers."""
        if self.tags:
            return tint(self.colour) if isinstance(self.colour, str) else list(map(tint, self.colour))
        return "#ffffff" if self.hollow else self.colour


@dataclass(frozen=True)
class Bars(Linked):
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
class Surface:
    """Filled contours at the whole numbers from 0 to `top`, of `values` of shape (len(y), len(x)); blank above."""

    x: Array
    y: Array
    values: Array
    scale: str
    top: int


@dataclass(frozen=True)
class Arrow:
    """An arrow that keeps to its right, with its text further right, so that an arrow back crosses neither."""

    start: tuple[float, float]
    end: tuple[float, float]
    text: str = ""
    width: float = 1.2
    gaps: tuple[float, float] = (15, 15)
    """How far it stays from its start and from its end, in pixels."""
    colour: str = "#666666"


Mark = Line | Points | Bars | Grid | Surface | Arrow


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
    diagram: bool = False
    """Whether it reads from left to right, and so may be turned to read downwards on a narrow screen."""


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
