import mdtraj
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from MDAnalysis.lib.distances import calc_dihedrals
from molecules import residues, tumble, universe, wobble
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import saddleway as sw
from saddleway.features import (
    ContactMaps,
    backbone_torsions,
    contact_pairs,
    count_contacts,
    mean_structure,
    superpose,
    torsion_features,
)
from saddleway.metrics import unpack

seeds = st.integers(0, 999)


@given(seed=seeds, n=st.integers(3, 40), largest=st.sampled_from([1, 9, 40]))
def test_contacts_equal_a_direct_calculation(seed, n, largest):
    rng = np.random.default_rng(seed)
    residue_of, sequence = (
        np.repeat(np.arange(n), rng.integers(1, largest + 1, n)),
        np.cumsum(rng.choice([1, 1, 1, 5], n)),
    )
    xyz = (rng.normal(0, 6, (2, n, 3))[:, residue_of] + rng.normal(0, 1.5, (2, len(residue_of), 3))).astype("f4")
    pairs = contact_pairs(sequence)
    expected = [[cdist(x[residue_of == a], x[residue_of == b]).min() < 4.5 for a, b in pairs] for x in xyz]
    np.testing.assert_array_equal(unpack(ContactMaps(residue_of, sequence, 4.5)(xyz), len(pairs)), expected)


def test_the_hairpins_contacts_equal_mdtrajs(hairpin):
    example = sw.example("hairpin")
    frames = mdtraj.load(example["runs"], top=example["topology"])
    pairs = np.transpose(np.triu_indices(12, 2))
    distances = mdtraj.compute_contacts(frames, pairs, ignore_nonprotein=False, periodic=False)[0]
    np.testing.assert_array_equal(hairpin.frames.values(), distances < 0.4)


@given(seed=seeds, n=st.integers(3, 30), flat=st.booleans())
def test_superposition_equals_scipys(seed, n, flat):
    rng = np.random.default_rng(seed)
    reference = rng.normal(0, 5, (n, 3)) * [1, 1, 1 - flat]
    xyz = tumble(reference + rng.normal(0, 1, (4, n, 3)), seed)
    for frame, fitted in zip(xyz, superpose(xyz, reference), strict=True):
        centred = frame - frame.mean(axis=0)
        rotation = Rotation.align_vectors(reference - reference.mean(axis=0), centred)[0]
        np.testing.assert_allclose(fitted, rotation.apply(centred) + reference.mean(axis=0), atol=1e-3)


def test_the_mean_structure_is_the_mean_of_the_frames_fitted_on_it():
    xyz = tumble(wobble(universe(residues()), size=1.5))
    mean = mean_structure(xyz)
    np.testing.assert_allclose(superpose(xyz, mean).mean(axis=0), mean, atol=1e-3)


def test_torsions_equal_mdanalysiss():
    u = universe(residues(4))
    quadruples, residue, names = backbone_torsions(u.atoms.names.astype(str), u.atoms.resindices, np.arange(4))
    assert list(zip(residue, names, strict=True)) == [(0, "ψ"), (1, "φ"), (1, "ψ"), (2, "φ"), (2, "ψ"), (3, "φ")]
    xyz = wobble(u, 1)
    cosines, sines = torsion_features(xyz, quadruples).reshape(-1, 2).T
    assert np.arctan2(sines, cosines) == pytest.approx(calc_dihedrals(*xyz[0, quadruples.T]), abs=1e-4)


def test_interface_counts_keep_clashes_apart():
    xyz, partner = np.random.default_rng(0).normal(0, 6, (5, 20, 3)), np.random.default_rng(1).normal(0, 6, (30, 3))
    distances = np.array([cdist(frame, partner) for frame in xyz])
    expected = ((distances >= 4) & (distances < 7.3)).sum(axis=(1, 2)), (distances < 4).sum(axis=(1, 2))
    np.testing.assert_array_equal(count_contacts(xyz, partner, 7.3, 4), expected)
