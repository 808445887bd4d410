import molecules
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from saddleway.synthesis.geometry import Bonds
from saddleway.synthesis.internal import ZMatrix


@given(st.integers(0, 2**16), st.integers(1, 40), st.integers(1, 3))
def test_any_branched_molecule_is_rebuilt_from_its_internal_coordinates(seed, n_atoms, n_fragments):
    rng = np.random.default_rng(seed)
    xyz, pairs = rng.normal(0, 30, (5, n_atoms + n_fragments, 3)), []
    for atom in range(n_fragments, xyz.shape[1]):
        pairs.append((rng.integers(max(atom - 4, 0), atom), atom))
        step = rng.normal(size=(5, 3))
        xyz[:, atom] = xyz[:, pairs[-1][0]] + 1.5 * step / np.linalg.norm(step, axis=1, keepdims=True)
    xyz = xyz.astype(np.float32)
    bonds = Bonds(np.array(pairs), np.full(n_atoms, 1.5), np.full(n_atoms, 0.25))
    zmatrix = ZMatrix.of(bonds, np.arange(xyz.shape[1]) // 2)
    np.testing.assert_allclose(zmatrix.build(zmatrix.measure(xyz), xyz), xyz, atol=0.02)


def test_a_short_chain_takes_its_shape_from_its_torsions_and_not_from_the_outline():
    xyz = molecules.wobble(molecules.universe(molecules.residues(6, atoms={"CA": (0, 0, 0)})), 4, size=0.1)
    zmatrix = ZMatrix.of(Bonds.measure(xyz, np.c_[:5, 1:6]), np.arange(6))
    built = zmatrix.build(zmatrix.measure(xyz), 0.3 * molecules.tumble(xyz))
    np.testing.assert_allclose(molecules.shape_of(built), molecules.shape_of(xyz), atol=0.1)
