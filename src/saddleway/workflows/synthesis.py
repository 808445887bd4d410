"""What else would it do? New runs from a landscape's model (Savol et al., section 7.2), and transition paths."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import Input, PathLike, new_folder
from saddleway.errors import require
from saddleway.notices import wording
from saddleway.parallel import check_memory, current, join, progress, spread, thread_map, using
from saddleway.results import Landscape
from saddleway.runs import sampled
from saddleway.store import Array
from saddleway.synthesis import Autoregression, Generator
from saddleway.synthesis.generator import BLOCK
from saddleway.table import write_csv
from saddleway.workflows.bridges import TransitionPaths
from saddleway.workflows.synthetic_frames import SyntheticFrames
from saddleway.workflows.whole_molecules import with_all_atoms

FOLDER_KIND = "set of synthetic runs"
MOST_TASKS = 64
"""Runs are written in at most so many batches, since each takes a copy of the model to its worker."""
ALL_ATOM_BLOCK = 256
"""All-atom frames are made so many at a time, to bound their memory."""
GEOMETRY_SAMPLE = (10, 200)
"""The runs, and the frames of each, on which the repair of bonds is measured."""


@dataclass(frozen=True, repr=False)
class Synthesis:
    """Synthetic runs. They are generated on demand, the same every time, so they can be of any length."""

    model: Generator | Autoregression
    frames: SyntheticFrames
    dt: float
    """The time between frames in ps, or in frames of the input if that is unknown."""
    lengths: Array
    """The number of frames in each run."""
    seed: int
    starts: DataFrame
    """For each run, the real run and frame that it begins from, the substate of that frame, and its own length."""
    first_frames: Array
    """The generator's coordinates of those frames, of shape (runs, d)."""
    first_cells: Array
    inputs: tuple[Input, ...]
    """The landscape's input files, which `save` never replaces."""
    paths: TransitionPaths | None = None
    """If the runs are transition paths: their states, and the real passages that they rest on."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        return f"<Synthesis: {wording('synthesis').headline(len(self), self.n_frames, self.paths is not None)}>"

    @property
    def n_frames(self) -> int:
        """The length of each run; of transition paths, the longest."""
        return int(self.lengths.max())

    @property
    def molecule(self) -> io.Molecule | None:
        """The atoms of `structures`."""
        return self.frames.molecule

    def cells(self, run: int = 0) -> Array:
        """The cell of the landscape's kinetic model that each frame of one run is drawn from."""
        require(isinstance(self.model, Generator), "The paper's recipe does not switch by the kinetic model.")
        assert isinstance(self.model, Generator)
        return self.model.switching.parents[np.concatenate(list(self._cells(self.model, run)))]

    def stream(self, run: int = 0) -> Iterator[Array]:
        """The mode coordinates of one run, in blocks of shape (frames, modes)."""
        return (block[:, : self.frames.space.modes.n_modes] for block in self._points(run))

    def modes(self) -> Any:
        """All runs in the modes, of shape (runs, frames, n_modes). Transition paths differ in length: a list."""
        n_modes = self.frames.space.modes.n_modes
        check_memory(4.0 * n_modes * self.lengths.sum(), "These runs", "Use stream() or save().")
        frames = np.empty((self.lengths.sum(), n_modes), np.float32)
        runs = np.split(frames, np.cumsum(self.lengths)[:-1])

        def fill(run: int) -> None:
            done = 0
            for block in self.stream(run):
                runs[run][done : done + len(block)] = block
                done += len(block)

        thread_map(fill, range(len(self)))
        return runs if self.paths else frames.reshape(len(self), -1, n_modes)

    def coordinates(self, run: int = 0) -> Array:
        """One run as `structures`. If the modes are of dihedrals or of features, in those: (frames, features)."""
        return self._joined(self.frames.features if self.frames.has_features else self.frames.structures, run)

    def structures(self, run: int = 0) -> Array:
        """One run of `molecule`, of shape (frames, atoms, 3) in Å, with its bond lengths restored."""
        return self._joined(self.frames.structures, run)

    def geometry(self) -> dict[str, float] | None:
        """What restoring bond lengths does to a sample of frames; None unless they come from a linear map.

        `before` and `after` are the worst bond errors in Å, and `shift` is the mean change of a mode coordinate in σ.
        """
        space, readout = self.frames.space, self.frames.readout
        if not (space.is_cartesian and space.bonds and len(space.bonds.pairs)) or (readout and readout.zmatrix):
            return None
        n_runs, n_frames = GEOMETRY_SAMPLE
        y = np.concatenate([next(self._points(run))[:n_frames] for run in range(min(len(self), n_runs))])
        raw, repaired = (self.frames.guides(y, repair=repair) for repair in (False, True))
        before, after = (float(abs(space.bonds.errors(xyz)).max()) for xyz in (raw, repaired))
        shift = abs(space.project(repaired) - y[:, : space.modes.n_modes]).mean()
        return {"before": before, "after": after, "shift": float(shift)}

    def all_atom_geometry(self) -> dict[str, float] | None:
        """Of a sample of all-atom frames; None unless `atoms="all"` added any.

        `bonds` is the worst bond error, and `shift` the root mean square move of the generator's own atoms, both in Å.
        """
        backmapping = self.frames.backmapping
        if backmapping is None:
            return None
        y = np.concatenate([sampled(next(self._points(run)), 5) for run in range(min(len(self), GEOMETRY_SAMPLE[0]))])
        whole = self.frames.structures(y)
        moves = np.square(whole[:, backmapping.guides] - self.frames.guides(y)).sum(axis=2)
        return {
            "bonds": float(abs(backmapping.bonds.errors(whole)).max(initial=0)),
            "shift": float(moves.mean() ** 0.5),
        }

    def save(self, folder: PathLike, *, force: bool = False, threads: int | None = None) -> None:
        """Write `starts.csv`; `topology.pdb` and `run*.xtc` for a molecule; `run*.npy` for dihedrals and features."""
        with using(threads=threads), new_folder(folder, FOLDER_KIND, force=force, inputs=self.inputs) as draft:
            if self.molecule:
                io.write_pdb(draft / "topology.pdb", self.molecule, self.frames.structures(self.first_frames[:1]))
            write_csv(self.starts, draft / "starts.csv")
            if self.paths:  # the end states, as `pathways` takes them
                firsts = self.paths.paths.begins()
                np.save(draft / "from.npy", firsts)
                np.save(draft / "to.npy", np.roll(firsts, -1))
            if len(self) == 1 or current().client or self.frames.backmapping:  # too large to send to each worker
                self._write(draft, range(len(self)))
            else:  # the XTC encoder holds the GIL
                batches = np.array_split(np.arange(len(self)), min(len(self), MOST_TASKS))
                list(spread(partial(self._write, draft), batches, "Synthesising", isolate=True))

    def _write(self, folder: Path, runs: Any) -> None:
        for run in runs:
            path, n_frames = folder / f"run{run:0{len(str(len(self) - 1))}}", int(self.lengths[run])
            if self.frames.has_features:
                blocks = progress(self._points(run), -(-n_frames // BLOCK), "Synthesising")
                _write_npy(path.with_suffix(".npy"), map(self.frames.features, blocks), n_frames)
            if self.molecule:
                size = ALL_ATOM_BLOCK if self.frames.backmapping else BLOCK
                parts = (part for y in self._points(run) for part in np.split(y, range(size, len(y), size)))
                blocks = progress(parts, -(-n_frames // size), "Synthesising")
                io.write_xtc(path.with_suffix(".xtc"), map(self.frames.structures, blocks), self.dt)

    def _joined(self, finish: Callable[[Array], Array], run: int) -> Array:
        if self.lengths[run] > BLOCK:  # asking the system takes longer than making a short path
            check_memory(float(self.lengths[run]) * finish(self.first_frames[:1]).nbytes, "This run", "Use save().")
        return join(map(finish, self._points(run)), int(self.lengths[run]))

    def _cells(self, generator: Generator, run: int) -> Iterator[Array]:
        if self.paths:
            cells = self.paths.cells[slice(*self.paths.paths.bounds[run : run + 2])]
            return iter(np.split(cells, range(BLOCK, len(cells), BLOCK)))
        return generator.cells(
            self.first_cells[run], int(self.lengths[run]), np.random.default_rng([self.seed, run, 1])
        )

    def _points(self, run: int) -> Iterator[Array]:
        """One run in the generator's coordinates, in blocks."""
        rng = np.random.default_rng([self.seed, run])
        if isinstance(self.model, Autoregression):
            return self.model.stream(self.first_frames[run], int(self.lengths[run]), rng)
        return self.model.emit(self.first_frames[run], self._cells(self.model, run), rng)


def _write_npy(path: Path, blocks: Iterator[Array], n_frames: int) -> None:
    with path.open("wb") as file:
        for block in blocks:
            if not file.tell():
                header = {"descr": "<f4", "fortran_order": False, "shape": (n_frames, block.shape[1])}
                np.lib.format.write_array_header_1_0(file, header)
            file.write(block.astype("<f4").tobytes())


def synthesize(
    landscape: Landscape,
    n_frames: int | None = None,
    *,
    runs: int = 1,
    seed: int = 0,
    substate: int | None = None,
    frame: tuple[int, int] | None = None,
    source: str | None = None,
    target: str | None = None,
    recipe: str = "default",
    atoms: str = "analysed",
    inputs: Any = None,
) -> Synthesis:
    """New runs of `n_frames` each, or transition paths between two states, at the real runs' time step.

    Parameters
    ----------
    runs
        How many. They start from real frames spread across the data, since one run stays near where it began if the
        real runs seldom exchange states.
    substate, frame, source
        Start in this substate instead, from this (run, frame), or in a metastable state such as "S1".
    target
        With `source`, and without `n_frames`: each run is one transition path, from its last frame in the middle of
        `source` to its first in that of `target`.
    recipe
        "default" switches by the kinetic model, and is bounded by construction. "paper" follows the AR(2) model of
        the nearest centre, and raises an error if that diverges.
    atoms, inputs
        With "all", the frames have every atom of the polymer and its ligands. That reads the real runs again; `inputs`
        is as in `binding`.

    Examples
    --------
    >>> from saddleway import example, landscape
    >>> synthesize(landscape(**example("ubiquitin")), 500, runs=2).coordinates(run=1).shape
    (500, 76, 3)
    """
    require(isinstance(landscape, Landscape), "Synthesis needs the result of landscape, not of pathways.")
    require(
        landscape.metastable is None or landscape.metastable.model.has_times,
        "This landscape is of biased or reweighted runs. Their dynamics are not physical, so it has no model of them.",
    )
    require(
        landscape.reading.ordered,
        "This landscape's frames have no time order, so it has no model of their dynamics. If they do follow one "
        "another, run landscape again with --ordered.",
    )
    require(landscape.dynamics, "No run of this landscape has three frames, which a model of its dynamics needs.")
    assert landscape.dynamics
    require(recipe in ("default", "paper"), f"--recipe is 'default' or 'paper', not {recipe!r}.")
    require(atoms in ("analysed", "all"), f"--atoms is 'analysed' or 'all', not {atoms!r}.")
    require(inputs is None or atoms == "all", "--inputs goes with --atoms all.")
    require(runs >= 1, f"--runs must be at least 1, not {runs}.")
    require([substate, frame, source].count(None) >= 2, "Give only one of --substate, --frame and --from.")
    generator, reading, rng = landscape.generator, landscape.reading, np.random.default_rng(seed)
    paths = None
    if target is not None:
        require(source is not None, "--to needs --from: a transition path goes from one state to another.")
        require(n_frames is None, "Leave out -n with --to: a transition path ends when it arrives.")
        require(recipe == "default", "The paper's recipe has no transition paths. Leave out --recipe paper.")
        assert source is not None
        paths = TransitionPaths.draw(landscape, source, target, runs, seed)
        rows, lengths = paths.first_rows, paths.paths.lengths
    else:
        require(
            n_frames is not None,
            "Give the length of the runs with -n, or ask for transition paths with --from and --to.",
        )
        assert n_frames is not None
        require(n_frames >= 1, f"-n must be at least 1, not {n_frames}.")
        rows, lengths = _start_rows(landscape, runs, substate, frame, source, rng), np.full(runs, n_frames)
    real_run, real_frame = reading.run_frames(rows)
    starts = {
        "run": np.arange(runs),
        "from_run": real_run,
        "from_frame": real_frame,
        "substate": landscape.labels[rows],
        "frames": lengths,
    }
    paper = recipe == "paper"
    frames = SyntheticFrames.of(landscape, None if paper else generator.readout)
    return Synthesis(
        landscape.dynamics.autoregression if paper else generator.ready(),
        with_all_atoms(frames, landscape, inputs) if atoms == "all" else frames,
        reading.time_step,
        lengths,
        seed,
        DataFrame(starts),
        landscape.coordinates[rows] if paper else generator.points(landscape.coordinates, rows),
        generator.labels[rows],
        (*landscape.inputs, *io.named_files(inputs)),
        paths,
    )


def _start_rows(
    landscape: Landscape,
    n: int,
    substate: int | None,
    frame: tuple[int, int] | None,
    state: str | None,
    rng: np.random.Generator,
) -> Array:
    if frame is not None:
        return np.full(n, landscape.reading.row_of(*frame))
    if substate is not None:
        return rng.choice(landscape.substate_rows(substate), n)
    if state is not None:
        states = landscape.required_states()
        return rng.choice(np.flatnonzero(states.model.cores == states.index(state)), n)
    return landscape.generator.spread_starts(n, rng)
