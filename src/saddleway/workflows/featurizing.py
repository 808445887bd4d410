"""From `--features`, `--columns` and the kind of the runs to the features that are analysed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from saddleway import io
from saddleway.errors import require
from saddleway.features import (
    Columns,
    Contacts,
    Coordinates,
    Distances,
    Features,
    Featurizer,
    InMemory,
    Joined,
    Torsions,
    column_features,
    kinetic_featurizer,
)
from saddleway.features.own import Function, evaluate, load_function
from saddleway.notices import Notice
from saddleway.runs import sampled, spaced
from saddleway.store import Array
from saddleway.table import listed
from saddleway.workflows.contact_frames import contact_maps, default_cutoff

KINDS = ("contacts", "distances", "dihedrals", "sidechains", "torsions", "coordinates")
"""The backbone's torsions are "dihedrals", and "torsions" are those together with the side chains'."""
_NEEDED = {
    "contacts": "contact that changes",
    "distances": "pair of atoms",
    "dihedrals": "complete backbone dihedral",
    "sidechains": "complete side-chain torsion",
    "coordinates": "atom",
}
MOST_SITES = 32
"""`distances` are between at most so many atoms, evenly spread: 496 pairs."""
SAMPLED_VALUES = 2**24
"""The coordinates that are looked at to find a mean structure or the contacts that change."""

Wanted = str | Function | Sequence[str] | None


@dataclass(frozen=True)
class FeatureChoice:
    """What the user asked for with `features`: some of the `KINDS`, a function, or nothing."""

    kinds: tuple[str, ...] = ()
    function: Function | None = None

    @classmethod
    def of(cls, features: Wanted) -> Self:
        """From a kind, several kinds, a function, or `FILE.py:FUNCTION`."""
        items: list[Any] = list(features) if isinstance(features, list | tuple) else [features] * (features is not None)
        if len(items) == 1 and (callable(items[0]) or ".py:" in str(items[0])):
            return cls(function=items[0] if callable(items[0]) else load_function(str(items[0])))
        for item in items:
            require(
                item in KINDS,
                f"--features is one or more of {', '.join(KINDS)}; or FILE.py:FUNCTION alone; not {item!r}. "
                "For the columns of a table, add it to -f and give --columns.",
            )
        kinds = [kind for item in items for kind in (("dihedrals", "sidechains") if item == "torsions" else [item])]
        return cls(tuple(dict.fromkeys(kinds)))

    def __bool__(self) -> bool:
        return bool(self.kinds or self.function)

    def __str__(self) -> str:
        return f"function {getattr(self.function, '__name__', '')}".strip() if self.function else " ".join(self.kinds)

    @property
    def detail(self) -> io.Detail:
        """The atoms that the features need, beside the representative ones."""
        if self.function:
            return "kinetic all"
        return "kinetic heavy" if {"contacts", "sidechains"} & set(self.kinds) else "kinetic"

    def check(self, reading: io.Reading) -> None:
        """Refuse features that these runs cannot give, before their frames are read."""
        has_atoms = reading.kind == "coordinates"
        require(
            has_atoms or not self.kinds or self.kinds == (reading.kind,),
            f"--features {self} needs coordinates, and these runs are bare {reading.kind}.",
        )
        require(not (self and has_atoms and reading.headings), "Give either --features or --columns.")

    def apply(self, dataset: io.Dataset, cutoff: float | None = None) -> tuple[Features, io.Dataset]:
        """The features of surveyed runs, and the runs with a note of what these are. `cutoff` is for contacts."""
        reading = dataset.reading
        notes: tuple[Notice, ...] = ()
        if self.function:
            values, headings = evaluate(self.function, dataset.map(np.asarray, "Features"), reading.molecule)
            features = column_features(InMemory(values), reading.runs, values.shape[1], headings)
        elif reading.kind != "coordinates":
            return column_features(dataset, reading.runs, dataset.shape[0], reading.headings), dataset
        elif reading.headings:
            values, notes = io.read_columns(reading, reading.headings.names.tolist())
            features = column_features(
                InMemory(values.astype(np.float32)), reading.runs, values.shape[1], reading.headings
            )
        else:
            assert reading.molecule
            found = (_featurizer(kind, dataset, cutoff) for kind in self.kinds)
            parts = tuple(part for part in found if len(part.periods))
            lacking = " and no ".join(_NEEDED[kind] for kind in self.kinds)
            require(parts or not self.kinds, f"The selected atoms hold no {lacking}.")
            features = Features(Joined(parts) if parts else kinetic_featurizer(reading.molecule), dataset, reading.runs)
        if self:
            names = features.featurizer.names
            notes = (Notice("features.chosen", {"choice": str(self), "first": names[:3], "count": len(names)}),)
        reading = reading.replace(notes=(*reading.notes, *io.announced(*notes)))
        return features, replace(dataset, reading=reading)


def outside_values(
    settings: dict[str, Any], old: io.Reading, features: Wanted, dataset: io.Dataset, saved: Featurizer
) -> Array | None:
    """For new runs, the features that a result cannot compute itself: a function's, or those of tables beside runs."""
    choice, earlier = FeatureChoice.of(features), str(settings.get("features", ""))
    if earlier.startswith("function"):
        require(
            choice.function,
            f"The result's features come from your {earlier}, and a saved result holds no code. "
            "Give it again with --features.",
        )
        assert choice.function
        values, headings = evaluate(choice.function, dataset.map(np.asarray, "Features"), dataset.reading.molecule)
        assert isinstance(saved, Columns)
        names = headings.names.tolist()
        require(
            saved.columns.max() < len(names) and headings.names[saved.columns].tolist() == saved.names,
            f"The result has the features {listed(saved.names)}, and this function gives {listed(names)}.",
        )
        return values
    require(not choice or str(choice) == earlier, "The result has its own features. Leave out --features.")
    if old.kind != "coordinates" or not old.headings:
        return None
    names = (dataset.reading.headings or old.headings).names.tolist()
    return io.read_columns(dataset.reading, names, "The result's --columns")[0].astype(np.float32)


def _featurizer(kind: str, dataset: io.Dataset, cutoff: float | None) -> Featurizer:
    molecule, selection = dataset.reading.molecule, dataset.selection
    assert molecule and selection
    sites = selection.representative_part[1] if selection.representative_part else np.arange(molecule.n_atoms)

    def sample() -> Array:
        return dataset.take(spaced(dataset.reading.n_frames, max(SAMPLED_VALUES // (3 * molecule.n_atoms), 500)))

    featurizer: Featurizer
    if kind == "contacts":
        featurizer = Contacts.varying(molecule, contact_maps(molecule, cutoff or default_cutoff(molecule)), sample())
    elif kind == "coordinates":
        require(len(sites) >= 3, f"Superposition needs three atoms, and {len(sites)} are selected.")
        featurizer = Coordinates.of(molecule, sites, sampled(sample(), 2000))
    elif kind == "distances":
        featurizer = Distances.between(molecule, sites, MOST_SITES)
    else:
        featurizer = Torsions.of_backbone(molecule) if kind == "dihedrals" else Torsions.of_side_chains(molecule)
    return featurizer
