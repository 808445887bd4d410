"""Rules that pick frames: conditions on features, contacts, table columns and molecular quantities, or a ball."""

import operator
import re

import numpy as np

from saddleway import io
from saddleway.errors import SaddlewayError, require
from saddleway.metrics import take_columns
from saddleway.results import Frames
from saddleway.store import Array
from saddleway.table import listed
from saddleway.workflows.quantities import TORSION_SYMBOLS, Quantities

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_SIGN = r"\s*(<=|>=|<|>|=)=?\s*"
_CONDITION = re.compile(rf"(?:({_NUMBER}){_SIGN})?(.+?){_SIGN}({_NUMBER})")
_WORDS = {symbol: word for word, symbol in TORSION_SYMBOLS.items()}


def frames_by_rule(frames: Frames, quantities: Quantities, rule: str, flag: str) -> Array:
    """The mask of the rows that meet a rule, of which there must be some.

    A rule is a ball in the first features, `ball(-1,0;0.3)`, or conditions that must all hold, joined by commas or
    `and`: `x0<-0.7, x1>0`, `4-9=1`, `-90<phi(12)<-30`, `rmsd(open.pdb)<2 and distance(resid 5; resid 60)>12`.
    """
    if ball := re.fullmatch(rf"ball\(({_NUMBER}(?:,{_NUMBER})*);({_NUMBER})\)", rule.replace(" ", "")):
        centre = np.array(ball[1].split(","), float)
        require(frames.pairs is None and len(centre) <= frames.n_columns, f"{flag} {rule} has too many coordinates.")
        members = np.square(frames.points[:, : len(centre)] - centre).sum(axis=1) <= float(ball[2]) ** 2
        require(members.any(), f"No frame is in the state {rule}. Widen it.")
        return members
    members, ranges = np.ones(len(frames.points), bool), {}
    for condition in _split(rule, r",|\sand\s"):
        match = _CONDITION.fullmatch(condition)
        if not match or (values := _values(frames, quantities, match[3], flag)) is None:
            raise _not_a_rule(frames, rule, flag)
        members &= _COMPARISONS[match[4]](values, float(match[5]))
        if match[1]:
            members &= _COMPARISONS[match[2]](float(match[1]), values)
        ranges[match[3]] = f"{match[3]} runs from {values.min():.3g} to {values.max():.3g}"
    require(members.any(), f"No frame is in the state {rule}: {'; '.join(ranges.values())}. Widen it.")
    return members


def _split(text: str, separator: str) -> list[str]:
    """Split at a pattern, except within brackets."""
    pieces, start = [], 0
    for match in re.finditer(separator, text):
        if text.count("(", 0, match.start()) == text.count(")", 0, match.start()):
            pieces.append(text[start : match.start()].strip())
            start = match.end()
    return [*pieces, text[start:].strip()]


def _values(frames: Frames, quantities: Quantities, name: str, flag: str) -> Array | None:
    """The value in every row of a feature, a quantity or a table's column; None if `name` is none of these."""
    key = name.replace(" ", "")
    for column in range(frames.n_columns):
        if frames.name(column).replace(" ", "") == key:
            return take_columns(frames.points, np.array([column]))[:, 0]
    if name not in quantities.measured:
        values = _measure(quantities, name)
        columns = [] if values is not None else io.column_names(frames.reading)
        if found := [column for column in columns if column.replace(" ", "") == key]:
            values = io.read_columns(frames.reading, found[:1], flag)[0][:, 0]
        if values is None:
            return None
        quantities.measured[name] = values
    return quantities.measured[name]


def _measure(quantities: Quantities, text: str) -> Array | None:
    call = re.fullmatch(r"(\w+)\s*\((.*)\)", text)
    if not call:
        return None
    function, arguments = _WORDS.get(call[1], call[1].lower()), _split(call[2], ";")
    if function == "rmsd":
        require(len(arguments) <= 2 and all(arguments), f"Write rmsd(FILE) or rmsd(FILE; SELECTION), not {text}.")
        return quantities.references(arguments[:1], *arguments[1:])[1][:, 0]
    if function == "distance":
        require(
            len(arguments) == 2 and all(arguments),
            f"Write two selections with a semicolon between, as in distance(resid 5; resid 60), not {text}.",
        )
        return quantities.distance(*arguments)
    return quantities.torsion(function, call[2]) if function in TORSION_SYMBOLS else None


def _not_a_rule(frames: Frames, rule: str, flag: str) -> SaddlewayError:
    columns = io.column_names(frames.reading)
    names = listed(columns, 8) if columns else listed(list(map(frames.name, range(frames.n_columns))), 3)
    if frames.reading.kind == "coordinates":
        names += ", rmsd(FILE), distance(SELECTION; SELECTION) or a torsion such as phi(12)"
    return SaddlewayError(
        f"{flag} {rule!r} is neither conditions like '{frames.name(0)}<0.5' on {names}, nor 'ball(x0,x1;radius)', nor "
        "a file that exists (a structure, or a .npy of truth values)."
    )
