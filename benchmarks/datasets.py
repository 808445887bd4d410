"""Large inputs, grown from the bundled examples and kept in benchmarks/data or in $BENCHMARK_DATA."""

from functools import cache, partial
from string import ascii_uppercase

import numpy as np
from MDAnalysis.lib.formats.libmdaxdr import XTCFile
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


def _grow(name, n_runs, make_run, molecule, dt):
    """The topology and the runs of a data set, made on first use."""
    _MAKERS[name] = make_run
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    runs = [folder / f"run{k:04}.xtc" for k in range(n_runs)]
    missing = [k for k, path in enumerate(runs) if not path.exists()]
    if missing:
        io.write_pdb(folder / "topology.pdb", molecule(), make_run(0, np.random.default_rng(0))[:1])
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

    return _grow("hairpin", n_frames // 10_000, run, lambda: _hairpin()[0], 6.0)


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
        lambda: _ubiquitin().reading.molecule,
        1.0,
    )


def _protein(n_chains, n_waters):
    """Copies of ubiquitin with eight atoms a residue, then waters."""
    names, n = np.array(["N", "CA", "C", "O", "CB", "CG", "CD", "CE"]), 76 * n_chains
    sizes = np.r_[np.full(n, 8), np.full(n_waters, 3)]
    atoms = np.r_[np.tile(names, n), np.tile(["OW", "HW1", "HW2"], n_waters)]
    chains = np.r_[np.repeat(list(ascii_uppercase[:n_chains]), 76), np.full(n_waters, "W")]
    residues = np.r_[np.tile(_ubiquitin().reading.molecule.names, n_chains), np.full(n_waters, "SOL")]
    index = np.arange(len(sizes))
    return io.Molecule(
        atoms,
        atoms.astype("U1"),
        np.repeat(index, sizes),
        residues,
        index % 9999 + 1,
        np.full(len(sizes), ""),
        chains,
        index,
        np.cumsum(sizes) - sizes,
    )


def protein(n_frames, n_chains=4, n_waters=0):
    """A model protein of 76 residues a chain, in runs of 2,500 frames. It swells and shrinks, as if it unfolded."""

    def run(k, rng):
        side = 1.1 * np.random.default_rng(0).standard_normal((76, 8, 3), np.float32) * (np.arange(8) != 1)[:, None]
        swelling = 1.25 + 0.25 * np.tanh(4 * np.sin(np.arange(2500) / 60 + k))[:, None, None]
        chains = [swelling * _moving_chain(2500, max(n_chains, 4) * k + c, rng) + [30 * c, 0, 0] for c in range(n_chains)]
        xyz = np.hstack([(chain[:, :, None] + side).reshape(2500, -1, 3) for chain in chains], dtype=np.float32)
        oxygens = 70 * rng.random((2500, n_waters, 1, 3), np.float32) - 35
        return np.hstack([xyz, (oxygens + np.float32([[0, 0, 0], [1, 0, 0], [0, 1, 0]])).reshape(2500, -1, 3)])

    return _grow(f"protein-{n_chains}-{n_waters}", n_frames // 2500, run, lambda: _protein(n_chains, n_waters), 1.0)


def _memory(rng, n_frames, times):
    """Gaussian series of unit variance with these correlation times in frames, of shape (frames, len(times))."""
    kept = np.exp(-1 / np.asarray(times))
    return np.column_stack([lfilter([np.sqrt(1 - a * a)], [1, -a], rng.standard_normal(n_frames)) for a in kept])


def solvated_kinase(n_frames):
    """Adenylate kinase in water, 47,681 atoms, in runs of 2,500 frames.

    The atoms are the first frame of MDAnalysisTests' GROMACS run. The protein bends in smooth waves, of which one
    switches between two states. The water stands still, which makes it no quicker to decode.
    """
    from MDAnalysisTests.datafiles import GRO, XTC

    (folder := FOLDER / "kinase").mkdir(parents=True, exist_ok=True)
    runs = [folder / f"run{k:04}.xtc" for k in range(n_frames // 2500)]
    for k, path in enumerate(runs):
        if path.exists():
            continue
        dataset, rng = io.open_runs(XTC, "all", topology=GRO), np.random.default_rng(k)
        (frame,), (box,) = dataset.sources[0].take(np.arange(1)).read(np.arange(len(dataset.universe.atoms)))
        whole, shapes = dataset.take(np.arange(1))[0], np.random.default_rng(0).normal(size=(3, 40, 3))
        waves = np.sin(shapes[0] @ whole.T / 14 + 3 * shapes[1, :, :1])[:, :, None] * shapes[2][:, None]
        amplitudes = 0.1 * _memory(rng, 2500, np.geomspace(30, 1, 40))
        amplitudes[:, 0] += lfilter([0.2], [1, -0.8], np.cumsum(rng.random(2500) < 1 / 150) % 2 - 0.5)
        with XTCFile(str(draft := folder / "draft"), "w") as file:
            for step, own in enumerate(amplitudes):
                frame[: len(whole)] = whole + np.tensordot(own, waves, 1) + rng.normal(0, 0.05, whole.shape)
                file.write(frame / 10, box / 10, step, 10.0 * step)
        draft.rename(path)
    return GRO, runs


def _rewritten(name, data, suffix, length=None, change=lambda xyz, _: (xyz, np.zeros((3, 3)))):
    """The same frames, after `change`, in another format and in files of `length` frames."""
    (topology, runs), folder = data, FOLDER / name
    if not folder.exists():
        (draft := FOLDER / "draft").mkdir(exist_ok=True)
        for k, run in enumerate(runs):
            dataset = io.open_runs(run, "all", topology=topology)
            xyz, box = change(dataset.sources[0].read(np.arange(len(dataset.universe.atoms)))[0], k)
            for part, own in enumerate(np.split(xyz, len(xyz) // (length or len(xyz)))):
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
        side = 70 + 45 * n_chains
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
