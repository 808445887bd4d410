"""How often the intervals of `pathways --ligand` hold the true values, on the bead model with two tunnels.

The true values are counted, by the model's own geometry, in a run that is far longer than those analysed.

    python benchmarks/ligand.py 3
"""

import sys
import tempfile
import warnings
from pathlib import Path

import MDAnalysis
import numpy as np

import saddleway as sw
from saddleway import io
from saddleway.workflows import model_systems as model

N_FRAMES, N_REFERENCE = 25_000, 600_000
CASES = [(42.0, 0.0), (42.0, 0.5), (50.0, 0.1)]
"""The box's edge in Å, and the receptor's turn per frame in radians."""
STANDARD_VOLUME = 1660.54
"""Of one molecule at 1 M, in Å³."""


def true_values(box: float) -> dict[str, float]:
    places = model.diffuse(np.tile(np.eye(3), (N_REFERENCE, 1, 1)), box, 40, np.random.default_rng(1000))[1]
    distances = np.linalg.norm(places, axis=1)
    marked = np.flatnonzero((distances < 1.5) | (distances > 23))
    bound = distances[marked] < 1.5
    crossings = np.flatnonzero(np.diff(bound))
    time_bound = np.diff(marked)[bound[:-1]].sum()
    along_x = []
    for start, stop in zip(marked[crossings], marked[crossings + 1], strict=True):
        inside = places[start:stop][distances[start:stop] < model.RADIUS]
        along_x.append(np.sum(inside[:, 0] - inside[:, 1]) > 0)
    odds = time_bound / (marked[-1] - time_bound)
    return {
        "share": np.mean(along_x),
        "k_off": np.sum(bound[crossings]) / time_bound * 1e12,
        "standard_free_energy": -np.log(odds * box**3 / STANDARD_VOLUME),
    }


def analyse(box: float, tumbling: float, seed: int) -> sw.Pathways:
    (molecule, xyz), _ = model.two_tunnels(N_FRAMES, seed, box, tumbling)
    with tempfile.TemporaryDirectory() as folder:
        io.write_pdb(Path(folder, "top.pdb"), molecule, xyz[:1])
        universe = MDAnalysis.Universe(Path(folder, "top.pdb"))
        universe.load_new(xyz.astype(np.float32), dimensions=[box] * 3 + [90] * 3)
        return sw.pathways(universe, ligand="resname LIG", dt=1)


def main(n_seeds: int) -> None:
    truths = {box: true_values(box) for box in dict(CASES)}
    print(truths, flush=True)
    for seed in range(n_seeds):
        for case, (box, tumbling) in enumerate(CASES):
            result = analyse(box, tumbling, seed * len(CASES) + case)
            rows = dict(result.affinity.set_index("quantity").iterrows())
            rows["share"] = result.routes.rename(columns={"share": "value"}).iloc[0]
            cells = [
                f"{name} {rows[name]['value']:.3g} {'in' if rows[name]['low'] <= true <= rows[name]['high'] else 'OUT'}"
                for name, true in truths[box].items()
            ]
            found = f"{len(result.events)} events, {result.routes['route'].nunique()} routes"
            print(f"box {box:g}, tumbling {tumbling:g}: {found}", *cells, sep="; ", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(int(sys.argv[1]))
