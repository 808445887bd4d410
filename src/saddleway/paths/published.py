"""The paper's own definitions of end states and merged states (Yao et al., sections 3 and 3.2)."""

import numpy as np

from saddleway.metrics import hamming_to
from saddleway.paths.events import BETWEEN, END, START
from saddleway.paths.progress import bit_mask
from saddleway.store import Array


def strict_cores(maps: Array, pairs: Array, native: Array) -> Array:
    """Folded: every `native` contact is formed. Unfolded: none joins a first residue of one to a second residue."""
    first, second = pairs[native].T
    joins = [np.isin(pairs[:, a], first) & np.isin(pairs[:, b], second) for a, b in ((0, 1), (1, 0))]
    across, wanted = bit_mask(np.flatnonzero(joins[0] | joins[1]), maps), bit_mask(native, maps)
    cores = np.full(len(maps), BETWEEN, np.int8)
    cores[hamming_to(maps, np.zeros_like(across), across) == 0] = START
    cores[hamming_to(maps, wanted, wanted) == 0] = END
    return cores


def merge_nodes(formed: Array) -> tuple[Array, Array]:
    """Merge nodes by the native contacts that most of their frames have; `formed` has shape (nodes, contacts).

    Nodes with under a fifth of them are U (state 0), those with over four fifths are F (state 1), and the rest are
    one intermediate for each distinct set. Returns each node's state, and each intermediate's set.
    """
    share = formed.mean(axis=1)
    states = (share > 0.8).astype(int)
    between = (share >= 0.2) & (share <= 0.8)
    sets, kind = np.unique(formed[between], axis=0, return_inverse=True)
    order = np.argsort(sets.sum(axis=1), kind="stable")
    states[between] = 2 + np.argsort(order)[kind]
    return states, sets[order]


def nested_chains(sets: Array) -> Array:
    """Intermediates whose contacts contain one another's lie on one route. Returns the route of each."""
    chains = np.zeros(len(sets), int)
    for new in range(1, len(sets)):
        contained = (sets[:new] <= sets[new]).all(axis=1)
        fitting = [chain for chain in np.unique(chains[:new]) if contained[chains[:new] == chain].all()]
        chains[new] = fitting[0] if fitting else chains[:new].max() + 1
    return chains
