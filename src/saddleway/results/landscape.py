"""The result of `landscape`."""

from functools import cached_property
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.sparse import csr_array

from saddleway.errors import require
from saddleway.io import Reading
from saddleway.modes import Modes
from saddleway.modes.qaa import time_lagged
from saddleway.notices import Notice
from saddleway.results.base import Result, with_rows
from saddleway.results.space import Space
from saddleway.results.states import States
from saddleway.runs import sampled, spaced
from saddleway.store import Array, Record
from saddleway.substates import Hierarchy
from saddleway.synthesis import Autoregression, Generator, GeneratorFit
from saddleway.synthesis.fidelity import Fidelity
from saddleway.synthesis.generator import SubstateGenerator
from saddleway.table import records

KINETIC_TABLES = ("states", "passages", "timescales", "chapman_kolmogorov", "conditions")


class Dynamics(Record):
    """Everything that needs frames in order of time."""

    generator: Generator | SubstateGenerator
    """As it was saved. `Landscape.generator` is the one that makes runs."""
    autoregression: Autoregression
    """The published model."""
    check: Fidelity
    transitions: DataFrame
    """Rates between substates, per `reading.time_unit`."""
    first_passage: Array
    """Mean first-passage times from each substate to each other; NaN where the runs do not determine them."""


class Binding(Record):
    """Contacts that conformers would make with a partner (Savol et al., section 7.3)."""

    description: Notice
    """Which chains of the complex are the molecule and its partner."""
    conformers: DataFrame
    """For each real frame, then each synthetic one: its state, substate, contacts, clashes and score."""
    synthetic: Array
    """The mode coordinates of the synthetic ones."""
    ranking: DataFrame
    """Substates, best first. From Saddleway 0.1, `score` is their mean contacts and has no interval."""
    best: DataFrame
    """The best real conformers, then the best synthetic ones."""
    best_structures: Array
    """The best conformers, in the frame of the complex."""
    native_contacts: int
    states: DataFrame | None = None
    """Metastable states, best first, each with its likeliest path to the best."""


class Landscape(Result):
    """Metastable states, anharmonic modes, substates and a generative model. Times are in `reading.time_unit`."""

    analysis = "landscape"

    reading: Reading
    space: Space
    coordinates: Array
    """w: every frame in the modes, of shape (frames, n_modes)."""
    modes: DataFrame
    variance_covered: float
    residues: DataFrame | None
    rmsd: Array | None
    """Of each frame from the mean structure, in Å."""
    hierarchy: Hierarchy
    landmarks: Array
    """The rows that the hierarchy was built on."""
    nearest: Array
    """For each row, its place in `landmarks`."""
    levels: DataFrame
    level: int
    labels: Array
    """The substate of each row at `level`."""
    substates: DataFrame
    dynamics: Dynamics | None = None
    energy: Array | None = None
    """In kJ/mol; NaN for frames that have none."""
    coherence: DataFrame | None = None
    binding: Binding | None = None
    projected: DataFrame | None = None
    """Experimental structures, with their first mode coordinates."""
    metastable: States | None = None
    """The kinetic model and its states. Absent without a time order, and with the paper's recipe."""

    @property
    def states(self) -> DataFrame | None:
        """Each metastable state's population, lifetime and description."""
        return self.metastable.table(self.reading) if self.metastable else None

    @property
    def passages(self) -> DataFrame | None:
        """The mean first-passage times between the states."""
        return self.metastable.passages(self.reading) if self.metastable else None

    @property
    def timescales(self) -> DataFrame | None:
        """The implied timescales at each lag that was tested."""
        return self.metastable.timescales(self.reading) if self.metastable else None

    @property
    def chapman_kolmogorov(self) -> DataFrame | None:
        """The chance of being in the same state a time later, as predicted and as observed."""
        return self.metastable.chapman_kolmogorov(self.reading) if self.metastable else None

    @property
    def conditions(self) -> DataFrame | None:
        """With `groups`: each state's population in each group, and its change from the first."""
        return self.metastable.conditions if self.metastable else None

    @property
    def state_labels(self) -> Array:
        """The state of each row: 0 for S1, 1 for S2, and so on."""
        return self.required_states().model.labels

    def state_rows(self, state: str) -> Array:
        """The rows in a metastable state, such as "S2"."""
        return np.flatnonzero(self.state_labels == self.required_states().index(state))

    def required_states(self) -> States:
        """`metastable`, or an error that says why there is none."""
        require(self.reading.ordered, "These frames have no time order, so there are no metastable states.")
        require(
            self.metastable,
            "This landscape has no metastable states: its runs are too short, or it is from --recipe paper or from "
            "Saddleway 0.1. Run landscape on the runs again.",
        )
        assert self.metastable
        return self.metastable

    @cached_property
    def generator(self) -> Generator:
        """The generator of synthetic runs. If none was saved, as by release 0.1, it is fitted on the modes."""
        if self.dynamics and isinstance(self.dynamics.generator, Generator):
            return self.dynamics.generator
        return GeneratorFit(seed=self.settings["seed"]).fit(self.coordinates, self.reading.runs)

    @property
    def synthetic_kinetics(self) -> DataFrame | None:
        """The states' populations, timescales and passage times, as counted in real and in synthetic runs."""
        check = self.dynamics.check.kinetics if self.dynamics else None
        return check.table(self.reading.time_step) if check else None

    def labels_at(self, level: int) -> Array:
        """The substate of each row at any level of the hierarchy."""
        return self.labels if level == self.level else self.hierarchy.labels(level)[self.nearest]

    def ownership(self, level: int | None = None) -> csr_array:
        """The probability that each row belongs to each substate, as a sparse array."""
        return self.hierarchy.ownership(self.level if level is None else level)[self.nearest]

    def substate_rows(self, substate: int) -> Array:
        """The rows in a substate."""
        n = len(self.substates)
        require(0 <= substate < n, f"There is no substate {substate}: level {self.level} has 0 to {n - 1}.")
        return np.flatnonzero(self.labels == substate)

    def rarity(self) -> Array:
        """Each frame's mean of w⁴: what it adds to the modes' kurtosis. Gaussian frames average 3."""
        return np.concatenate([np.square(np.square(w)).mean(axis=1) for w in np.array_split(self.coordinates, 64)])

    def rare_rows(self, n: int = 100) -> Array:
        """The rows of the `n` frames of highest `rarity`, in order of time."""
        require(n >= 1, f"Ask for at least one rare frame, not {n}.")
        return np.sort(np.argsort(-self.rarity(), kind="stable")[:n])

    def time_lagged_modes(self, lagtime: int, order: int = 2) -> tuple[Modes, Array]:
        """Modes that are uncoupled across `lagtime` frames, slowest first, and their autocorrelations."""
        require(self.reading.ordered, "Time-lagged modes need frames in order of time.")
        return time_lagged(self.space.modes, self.coordinates, self.reading.runs, lagtime, order)

    def shown_rows(self, at_most: int = 6000) -> Array:
        """Evenly spaced rows to draw; those with an energy, if enough have one."""
        known = np.zeros(0, int) if self.energy is None else np.flatnonzero(np.isfinite(self.energy))
        return sampled(known, at_most) if len(known) > 500 else spaced(len(self.labels), at_most)

    def synthetic_rmsf(self) -> Array | None:
        """Each residue's RMSF within the modes, for the real and the synthetic runs; shape (2, residues)."""
        molecule, motions = self.reading.molecule, self.space.motions
        if self.dynamics is None or molecule is None or motions is None:
            return None
        variances = np.sum(motions @ self.dynamics.check.covariance * motions, axis=2).reshape(2, -1, 3).sum(axis=2)
        return np.sqrt([np.bincount(molecule.residue_of, own) / np.bincount(molecule.residue_of) for own in variances])

    def tables(self) -> dict[str, DataFrame]:
        kinetic = {name: getattr(self, name) for name in KINETIC_TABLES if getattr(self, name) is not None}
        return kinetic | with_rows(
            substates=self.substates,
            modes=self.modes,
            residues=self.residues,
            levels=self.levels,
            transitions=self.dynamics.transitions if self.dynamics else None,
            synthetic_kinetics=self.synthetic_kinetics,
            coherence=self.coherence,
            binding_states=self.binding.states if self.binding else None,
            binding=self.binding.ranking if self.binding else None,
            best_conformers=self.binding.best if self.binding else None,
            projected=self.projected,
        )

    def details(self) -> dict[str, Any]:
        check = self.dynamics.check.errors() if self.dynamics else None
        if check and (rmsf := self.synthetic_rmsf()) is not None:
            check["rmsf"] = float(abs(rmsf[1] - rmsf[0]).mean())
        return {
            **self.reading.summary(),
            "n_states": self.metastable.model.n_states if self.metastable else None,
            "states": records(self.states),
            "passages": records(self.passages),
            "conditions": records(self.conditions),
            "kinetic_model": self.metastable.checks(self.reading) if self.metastable else None,
            "n_modes": len(self.modes),
            "variance_covered": self.variance_covered,
            "jade_converged": self.space.modes.converged,
            "modes": records(self.modes),
            "level": self.level,
            "levels": records(self.levels),
            "n_substates": len(self.substates),
            "substates": records(self.substates),
            "synthetic_check": check,
            "synthetic_kinetics": records(self.synthetic_kinetics),
            "energy_coherence": records(self.coherence),
            "binding": records(self.binding.ranking) if self.binding else [],
            "binding_states": records(self.binding.states) if self.binding else [],
        }
