"""What else would it do? New runs from a landscape's model (Savol et al., section 7.2)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from pandas import DataFrame

from saddleway import io
from saddleway.atomic import PathLike, new_folder
from saddleway.errors import require
from saddleway.notices import wording
from saddleway.parallel import check_memory, current, progress, spread, thread_map, using
from saddleway.results import Landscape, Space
from saddleway.store import Array
from saddleway.synthesis import Autoregression, Generator
from saddleway.table import write_csv

FOLDER_KIND = "set of synthetic runs"


@dataclass(frozen=True, repr=False)
class Synthesis:
    """Synthetic runs. They are generated on demand, the same every time, so they can be of any length."""

    model: Generator | Autoregression
    space: Space
    molecule: io.Molecule | None
    dt: float
    """The time between frames in ps, or in frames of the input if that is unknown."""
    n_frames: int
    """The length of each run."""
    seed: int
    starts: DataFrame
    """For each run, the real run and frame that it begins from, and the substate of that frame."""
    first_frames: Array
    """The mode coordinates of those frames, of shape (runs, modes)."""
    inputs: tuple[io.InputFile, ...]
    """The landscape's input files, which `save` never replaces."""
    first_states: Array
    """The generator's state in each of those frames."""

    def __len__(self) -> int:
        return len(self.first_frames)

    def __repr__(self) -> str:
        return f"<Synthesis: {wording('synthesis').headline(len(self), self.n_frames)}>"

    def stream(self, run: int = 0) -> Iterator[Array]:
        """The mode coordinates of one run, in blocks of shape (frames, modes)."""
        rng = np.random.default_rng([self.seed, run])
        if isinstance(self.model, Autoregression):
            return self.model.stream(self.first_frames[run], self.n_frames, rng)
        return self.model.stream(self.first_frames[run], self.first_states[run], self.n_frames, rng)

    def modes(self) -> Array:
        """All runs in the modes, of shape (runs, frames, n_modes)."""
        shape = (len(self), self.n_frames, self.space.modes.n_modes)
        check_memory(4 * np.prod(shape, dtype=float), "These runs", "Use stream() or save().")
        frames = np.empty(shape, np.float32)

        def fill(run: int) -> None:
            done = 0
            for block in self.stream(run):
                frames[run, done : done + len(block)] = block
                done += len(block)

        thread_map(fill, range(len(self)))
        return frames

    def coordinates(self, run: int = 0) -> Array:
        """One run, of shape (frames, atoms, 3) in Å, with its bond lengths restored.

        If the modes are of dihedrals or of features, the run is in those, with shape (frames, features).
        """
        check_memory(4.0 * self.n_frames * len(self.space.modes.mean), "This run", "Use save().")
        return io.join(self._rebuilt(run), self.n_frames)

    def geometry(self) -> dict[str, float] | None:
        """What restoring bond lengths does to a sample of frames; None if there are no bonds.

        `before` and `after` are the worst bond errors in Å, and `shift` is the mean change of a mode coordinate in σ.
        """
        if not (self.space.is_cartesian and self.space.bonds and len(self.space.bonds.pairs)):
            return None
        short = replace(self, n_frames=min(self.n_frames, 200))
        w = np.concatenate([next(short.stream(run)) for run in range(min(len(self), 10))])
        raw, repaired = (self.space.structures(w, repair=repair) for repair in (False, True))
        before, after = (float(abs(self.space.bonds.errors(xyz)).max()) for xyz in (raw, repaired))
        return {"before": before, "after": after, "shift": float(abs(self.space.project(repaired) - w).mean())}

    def _rebuilt(self, run: int) -> Iterator[Array]:
        return map(self.space.structures if self.space.is_cartesian else self.space.modes.reconstruct, self.stream(run))

    def save(self, folder: PathLike, *, force: bool = False, threads: int | None = None) -> None:
        """Write `topology.pdb`, `run*.xtc` and `starts.csv`. Dihedrals and other features go to `run*.npy`."""
        with using(threads=threads), new_folder(folder, FOLDER_KIND, force=force, inputs=self.inputs) as draft:
            first = next(replace(self, n_frames=1)._rebuilt(0))
            if self.molecule and self.space.is_cartesian:
                io.write_pdb(draft / "topology.pdb", self.molecule, first)
            write_csv(self.starts, draft / "starts.csv")
            if len(self) == 1 or current().client:
                for run in range(len(self)):
                    self._write(draft, run)
            else:  # the XTC encoder holds the GIL
                list(spread(partial(self._write, draft), range(len(self)), "Synthesising", isolate=True))

    def _write(self, folder: Path, run: int) -> None:
        path = folder / f"run{run:0{len(str(len(self) - 1))}}"
        blocks = progress(self._rebuilt(run), -(-self.n_frames // 4096), "Synthesising")
        if self.space.is_cartesian:
            io.write_xtc(path.with_suffix(".xtc"), blocks, self.dt)
            return
        with path.with_suffix(".npy").open("wb") as file:
            shape = (self.n_frames, len(self.space.modes.mean))
            np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": shape})
            file.writelines(block.astype("<f4").tobytes() for block in blocks)


def synthesize(
    landscape: Landscape,
    n_frames: int,
    *,
    runs: int = 1,
    seed: int = 0,
    substate: int | None = None,
    frame: tuple[int, int] | None = None,
    recipe: str = "default",
) -> Synthesis:
    """New runs of `n_frames` each, at the real runs' time step.

    Parameters
    ----------
    runs
        How many. They start from real frames spread across the data, since one run stays near where it began if the
        real runs seldom exchange substates.
    substate, frame
        Start in this substate instead, or from this (run, frame).
    recipe
        "default" is bounded by construction. "paper" follows the AR(2) model of the nearest centre, and raises an
        error if that diverges.

    Examples
    --------
    >>> from saddleway import example, landscape
    >>> synthesize(landscape(**example("ubiquitin")), 500, runs=2).coordinates(run=1).shape
    (500, 76, 3)
    """
    require(isinstance(landscape, Landscape), "Synthesis needs the result of landscape, not of pathways.")
    require(
        landscape.reading.ordered,
        "This landscape's frames have no time order, so it has no model of their dynamics. If they do follow one "
        "another, run landscape again with --ordered.",
    )
    require(landscape.dynamics, "No run of this landscape has three frames, which a model of its dynamics needs.")
    assert landscape.dynamics
    require(n_frames >= 1 and runs >= 1, f"-n and --runs must be at least 1, not {n_frames} and {runs}.")
    require(recipe in ("default", "paper"), f"--recipe is 'default' or 'paper', not {recipe!r}.")
    require(substate is None or frame is None, "Start from a substate or from a frame, not both.")
    generator, reading, rng = landscape.dynamics.generator, landscape.reading, np.random.default_rng(seed)
    if frame is not None:
        rows = np.full(runs, reading.row_of(*frame))
    elif substate is not None:
        rows = landscape.substate_rows(substate)
        settled = rows[generator.substates[generator.labels[rows]] == substate]
        rows = rng.choice(settled if len(settled) else rows, runs)
    else:
        rows = generator.spread_starts(runs, rng)
    real_run, real_frame = reading.run_frames(rows)
    starts = {
        "run": np.arange(runs),
        "from_run": real_run,
        "from_frame": real_frame,
        "substate": landscape.labels[rows],
    }
    return Synthesis(
        landscape.dynamics.autoregression if recipe == "paper" else generator.replace(labels=rows[:0]),
        landscape.space,
        reading.molecule,
        reading.time_step,
        n_frames,
        seed,
        DataFrame(starts),
        landscape.coordinates[rows],
        landscape.inputs,
        generator.labels[rows],
    )
