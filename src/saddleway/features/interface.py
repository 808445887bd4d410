"""Contacts and clashes between conformers and a fixed binding partner."""

import numpy as np

from saddleway.parallel import for_blocks, kernel
from saddleway.store import Array, read_only


def count_contacts(xyz: Array, partner: Array, cutoff: float, clash: float) -> tuple[Array, Array]:
    """For each frame, the atom pairs with `partner` from `clash` up to `cutoff` Å apart, and those nearer still."""
    xyz, columns = read_only(np.ascontiguousarray(xyz, np.float32)), np.array(partner.T, np.float32, order="C")
    counts = np.zeros((len(xyz), 2), np.int32)
    limits = np.float32(cutoff**2), np.float32(clash**2)
    for_blocks(lambda rows: _count_within(xyz[rows], columns, *limits, counts[rows]), len(xyz), 1024)
    return counts[:, 0] - counts[:, 1], counts[:, 1]


@kernel
def _count_within(xyz: Array, partner: Array, outer: float, inner: float, counts: Array) -> None:
    for frame in range(len(xyz)):
        near = overlapping = 0
        for atom in range(xyz.shape[1]):
            x, y, z = xyz[frame, atom, 0], xyz[frame, atom, 1], xyz[frame, atom, 2]
            for j in range(partner.shape[1]):
                squared = (partner[0, j] - x) ** 2 + (partner[1, j] - y) ** 2 + (partner[2, j] - z) ** 2
                near += squared < outer
                overlapping += squared < inner
        counts[frame, 0], counts[frame, 1] = near, overlapping
