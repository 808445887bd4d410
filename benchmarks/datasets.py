"""Large inputs, grown from the bundled examples and kept in benchmarks/data or in $BENCHMARK_DATA."""

import sys
import warnings
from functools import cache, partial
from string import ascii_uppercase

import MDAnalysis as mda
import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
from MDAnalysisTests.datafiles import GRO, XTC
from scipy.signal import lfilter
from timing import FOLDER

import saddleway as sw
from saddleway import io
from saddleway.metrics import distinct
from saddleway.parallel import spread

PAIRS = "1-12,2-11,3-10,4-9"
FOLDING = ("--native-pairs", PAIRS, "--cutoff", 4)


_MAKERS = {}  # forked writers inherit it


def _write_run(name, dt, k):
    io.write_xtc(draft := FOLDER / name / f"draft{k}.xtc", [_MAKERS[name](k, np.random.default_rng(k))], dt)
    draft.rename(FOLDER / name / f"run{k:04}.xtc")


def _grow(name, n_runs, make_run, write_topology, dt):
    """The topology and the runs of a data set, made on first use."""
    _MAKERS[name] = make_run
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    runs = [folder / f"run{k:04}.xtc" for k in range(n_runs)]
    missing = [k for k, path in enumerate(runs) if not path.exists()]
    if missing:
        write_topology(folder / "topology.pdb")
        make_run(0, np.random.default_rng(0))  # fills the caches that the writers inherit
        list(spread(partial(_write_run, name, dt), missing, isolate=True))
    return folder / "topology.pdb", runs


@cache
def _hairpin():
    result, example = sw.pathways(**sw.example("hairpin")), sw.example("hairpin")
    xyz = io.open_runs(example["runs"], "heavy", topology=example["topology"]).take(np.arange(result.reading.n_frames))
    return result.reading.molecule, xyz, distinct(result.frames.points)[1]


def hairpin(n_frames):
    """Runs of 10,000 frames that replay the example, now and then going on from another frame with the same map."""

    def run(_, rng):
        _, xyz, kind = _hairpin()
        rows, row = [], rng.integers(len(xyz))
        for splice in rng.random(10_000) < 0.2:
            rows.append(row := ((rng.choice(np.flatnonzero(kind == kind[row])) if splice else row) + 1) % len(xyz))
        return xyz[rows] + 0.05 * rng.standard_normal((len(rows), *xyz.shape[1:]), np.float32)

    return _grow(
        "hairpin", n_frames // 10_000, run, lambda path: io.write_pdb(path, _hairpin()[0], _hairpin()[1][:1]), 6.0
    )


@cache
def _ubiquitin():
    return sw.landscape(**sw.example("ubiquitin"))


def _moving_chain(n_frames, seed, rng):
    xyz = sw.synthesize(_ubiquitin(), n_frames, seed=seed).coordinates()
    return xyz + 0.15 * rng.standard_normal(xyz.shape, np.float32)


def ubiquitin(n_frames):
    """Synthetic Cα runs of 50,000 frames, with noise in place of the directions that the modes leave out."""
    return _grow(
        "ubiquitin",
        n_frames // 50_000,
        lambda k, rng: _moving_chain(50_000, k, rng),
        lambda path: io.write_pdb(path, _ubiquitin().reading.molecule, _ubiquitin().space.mean_structure[None]),
        1.0,
    )


def _memory(rng, n_frames, times):
    """Gaussian series of unit variance with these correlation times in frames, of shape (frames, len(times))."""
    kept = np.exp(-1 / np.asarray(times))
    return np.column_stack([lfilter([np.sqrt(1 - a * a)], [1, -a], rng.standard_normal(n_frames)) for a in kept])


@cache
def _kinase():
    """The first frame of MDAnalysisTests' GROMACS run of adenylate kinase in water, with the protein made whole."""
    dataset = io.open_runs(XTC, "all", topology=GRO)
    whole, universe = dataset.take(np.arange(1))[0], dataset.universe
    (frame,), (box,) = dataset.sources[0].take(np.arange(1)).read(np.arange(len(universe.atoms)))
    frame[: len(whole)] = whole
    return universe.load_new(frame[None]), box


def _bending(xyz, rng, n_frames=2500):
    """Frames of a structure that bends in smooth waves, of which one switches between two states."""
    directions, phases, motions = np.random.default_rng(0).normal(size=(3, 40, 3))
    waves = np.sin(directions @ xyz.T / 14 + 3 * phases[:, :1])[:, :, None] * motions[:, None]
    amplitudes = 0.1 * _memory(rng, n_frames, np.geomspace(30, 1, 40))
    amplitudes[:, 0] += lfilter([0.2], [1, -0.8], np.cumsum(rng.random(n_frames) < 1 / 150) % 2 - 0.5)
    frames = np.tensordot(amplitudes.astype(np.float32), waves.astype(np.float32), 1) + xyz
    return frames + 0.05 * rng.standard_normal(frames.shape, np.float32)


def solvated_kinase(n_frames):
    """47,681 atoms, in runs of 2,500 frames. The water stands still, which makes it no quicker to decode."""
    (folder := FOLDER / "kinase").mkdir(parents=True, exist_ok=True)
    runs = [folder / f"run{k:04}.xtc" for k in range(n_frames // 2500)]
    for k, path in enumerate(runs):
        if not path.exists():
            universe, box = _kinase()
            frame, protein = universe.atoms.positions, universe.select_atoms("protein")
            with XTCFile(str(draft := folder / "draft"), "w") as file:
                for step, xyz in enumerate(_bending(protein.positions, np.random.default_rng(k))):
                    frame[protein.ix] = xyz
                    file.write(frame / 10, box / 10, step, 10.0 * step)
            draft.rename(path)
    return GRO, runs


def _write_copies(path, atoms, n_chains, apart):
    """A structure file with copies of some atoms in a row, `apart` Å from one to the next."""
    copies = mda.Merge(*[atoms] * n_chains)
    copies.add_TopologyAttr("chainIDs", np.repeat(list(ascii_uppercase[:n_chains]), len(atoms)))
    copies.atoms.positions += np.repeat(np.arange(n_chains), len(atoms))[:, None] * [apart, 0, 0]
    copies.atoms.write(path)


def protein(n_frames, n_chains=1):
    """The heavy atoms of copies of the kinase, 214 residues each, in runs of 2,500 frames."""

    @cache
    def chain():
        return _kinase()[0].select_atoms("protein and not name H*")

    def run(_, rng):
        return np.hstack([_bending(chain().positions + np.float32([55 * k, 0, 0]), rng) for k in range(n_chains)])

    return _grow(
        f"protein-{n_chains}", n_frames // 2500, run, lambda path: _write_copies(path, chain(), n_chains, 55), 1.0
    )


def ubiquitin_dimer():
    """A complex for `binding`."""
    if not (path := FOLDER / "dimer.pdb").exists():
        _write_copies(path, mda.Universe(ubiquitin(50_000)[0]).atoms, 2, 22)
    return path


def _rewritten(name, data, suffix, length=None, change=lambda xyz, _: (xyz, np.zeros((3, 3)))):
    """The same frames, after `change`, in another format and in files of `length` frames."""
    (topology, runs), folder = data, FOLDER / name
    if not folder.exists():
        (draft := FOLDER / "draft").mkdir(exist_ok=True)
        for k, run in enumerate(runs):
            dataset = io.open_runs(run, "all", topology=topology)
            xyz, box = change(dataset.sources[0].read(np.arange(len(dataset.universe.atoms)))[0], k)
            for part, own in enumerate(np.array_split(xyz, -(-len(xyz) // (length or len(xyz))))):
                block = own, np.broadcast_to(box, (len(own), 3, 3)), np.arange(len(own))
                io.write_atoms(draft / f"run{k:04}-{part:04}{suffix}", dataset.universe, [block])
        draft.rename(folder)
    return topology, sorted(folder.glob(f"run*{suffix}"))


def hairpin_as(suffix, n_frames, length=None):
    """`hairpin` in another format, or cut into short files."""
    return _rewritten(f"hairpin-{n_frames}-{length}{suffix}", hairpin(n_frames), suffix, length)


def wrapped_protein(n_frames, n_chains):
    """`protein` as GROMACS leaves it: drifting, with each atom put back into a periodic box."""

    def wrap(xyz, k):
        side = 50 + 55 * n_chains
        drift = np.random.default_rng(k).normal(0, 0.5, (len(xyz), 1, 3)).cumsum(axis=0)
        return (xyz + drift) % side, side * np.eye(3)

    return _rewritten(f"wrapped-{n_frames}-{n_chains}", protein(n_frames, n_chains), ".xtc", change=wrap)


def energy_tables(n_frames):
    """A GROMACS table of four energy terms for each run of `ubiquitin`."""
    legends = [
        f'@ s{k} legend "{name}"' for k, name in enumerate(("Potential", "Kinetic En.", "Temperature", "Pressure"))
    ]
    header = "\n".join(['@ xaxis label "Time (ps)"', '@ yaxis label "(kJ/mol)"', *legends])
    paths = [run.with_suffix(".xvg") for run in ubiquitin(n_frames)[1]]
    for k, path in enumerate(paths):
        if not path.exists():
            terms = np.random.default_rng(k).normal(-9000, 100, (50_000, 4))
            np.savetxt(path, np.column_stack([np.arange(50_000), terms]), "%12.6f", header=header, comments="")
    return paths


def wells(n_frames):
    """Runs of 10,000 frames of ten features: diffusion between two wells, around either side of a hill, and noise."""
    return _diffuse(np.tile([1.0, 0.0], (n_frames // 10_000, 1)), 10_000, np.random.default_rng(0))


def _diffuse(place, n_frames, rng):
    runs = rng.standard_normal((n_frames, len(place), 10), np.float32)
    for frame in runs:
        force = -40 * (np.square(place).sum(axis=1, keepdims=True) - 1) * place - [0, 6] * place
        frame[:, :2] = place = place + 0.008 * force + np.sqrt(0.016) * frame[:, :2]
    return list(runs.transpose(1, 0, 2).copy())


def hidden_states(n_frames, n_features):
    """Runs of 20,000 frames that hop among four states about every 500, mixed with fast noise into the features."""
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(n_features, n_features)).astype(np.float32)
    runs = []
    for _ in range(n_frames // 20_000):
        state = np.cumsum(rng.choice([0, 1, -1], 20_000, p=[0.998, 0.001, 0.001])) % 4
        sources = rng.standard_normal((20_000, n_features), np.float32)
        sources[:, :4] = _memory(rng, 20_000, [5] * 4) + 6 * np.eye(4)[state]
        runs.append(sources @ mixing)
    return runs


def short_runs(n_runs, n_frames=200):
    """Runs as in `wells`, which start all around the hill and are too short to cross it often."""
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, n_runs)
    return _diffuse(np.column_stack([np.cos(angles), np.sin(angles)]), n_frames, rng)


def rare_state():
    """Runs of diffusion in a tilted double well, whose barrier is crossed about once in 10,000 frames, and noise."""
    rng = np.random.default_rng(0)
    runs, x = rng.standard_normal((20_000, 50, 10), np.float32), np.full(50, -1.0)
    for frame in runs:
        frame[:, 0] = x = x + 0.004 * (-24 * x * (x * x - 1) - 1) + np.sqrt(0.008) * frame[:, 0]
    return list(runs.transpose(1, 0, 2).copy())


if __name__ == "__main__":  # make the files ahead of a timed run; with `large`, those of the largest runs too
    warnings.simplefilter("ignore")
    solvated_kinase(10_000), hairpin(300_000), ubiquitin(500_000), ubiquitin_dimer(), protein(10_000, 5)
    wrapped_protein(10_000, 1), hairpin_as(".xtc", 300_000, 30)
    [hairpin_as(suffix, 100_000) for suffix in (".dcd", ".trr", ".nc")]
    hairpin(1_000_000), energy_tables(1_000_000)
    if "large" in sys.argv:
        ubiquitin(2_000_000), hairpin(10_000_000)
