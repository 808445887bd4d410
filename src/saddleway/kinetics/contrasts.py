"""What tells each state from the others: folded stretches, contacts between them, or single features."""

from dataclasses import dataclass

import numpy as np

from saddleway.features import ContactMaps, contact_pairs
from saddleway.features.base import Featurizer
from saddleway.io import Molecule
from saddleway.metrics import group_means
from saddleway.notices import Notice
from saddleway.store import Array

Trait = tuple[Notice, Array, int]
"""A statement that holds for a state, a mask of the states that it tells that one from, and its contacts."""


@dataclass(frozen=True, kw_only=True)
class Contrasts:
    """Describes states. Nothing that it finds changes a state or a number.

    Parameters
    ----------
    contact_reach
        Residues touch within this many times the distance between neighbours in the chain: 8.4 Å for Cα atoms.
    least_separation
        Of a contact's residues along the chain. Nearer ones are described better by torsions.
    formed, broken
        A contact is a state's if it has over the first share of its frames, and is not if it has under the second.
    fewest_contacts
        Fewer contacts that change together are no structural element.
    large_element
        A change of fewer contacts than this, with only one or two torsions, is a hinge and goes by those torsions.
    unfolded
        A stretch of residues unfolds if it keeps under this share of its contacts. If it keeps more, two parts of it
        come apart.
    apart
        A feature tells two states apart if their means differ by this many times the sum of their spreads.
    most_traits
        For each state.
    most_residues
        Contacts are not looked at in larger molecules.
    """

    contact_reach: float = 2.2
    least_separation: int = 4
    formed: float = 0.6
    broken: float = 0.25
    fewest_contacts: int = 6
    large_element: int = 15
    unfolded: float = 0.75
    apart: float = 1.2
    most_traits: int = 4
    most_residues: int = 3000

    def describe(
        self, frames: Array, states: Array, featurizer: Featurizer, molecule: Molecule | None
    ) -> tuple[tuple[Notice, ...], ...]:
        """A few statements on each state, from a sample of `frames` and the state of each.

        States are numbered by falling population, and each is told from the more populated ones first.
        """
        n = states.max() + 1
        elements = self._elements(frames, states, molecule) if molecule and n > 1 else [[] for _ in range(n)]
        values = featurizer(frames)
        means, spreads = np.transpose(
            [_mean_and_spread(values[states == k], featurizer.periods) for k in range(n)], (1, 0, 2)
        )
        names, units, periods = featurizer.names, featurizer.units, featurizer.periods
        described = []
        for state in range(n):
            traits, alike = [], np.arange(n) != state
            gaps = abs(_wrapped(means - means[state], periods)) / (spreads + spreads[state] + 1e-30)
            hinged = np.isin(np.sum((periods > 0) & (gaps >= self.apart), axis=1), (1, 2))
            for notice, told, size in elements[state][: self.most_traits]:
                if size < self.large_element and hinged[told].all():
                    continue
                traits += [notice] * bool(told.sum() >= n / 4)  # what nearly all states have says little
                alike &= ~told
            while (alike.any() or (n > 1 and not traits)) and len(traits) < self.most_traits:
                rival = alike.argmax() if alike.any() else int(state == 0)
                # A torsion says more than a distance does, so it is preferred where it is enough.
                clear_angles = (periods > 0) & (gaps[rival] >= self.apart)
                column = int(np.argmax(gaps[rival] * clear_angles if clear_angles.any() else gaps[rival]))
                facts = {"name": names[column], "unit": units[column], "mean": float(means[state, column])}
                traits.append(Notice("states.feature", facts | {"other": float(means[rival, column])}))
                alike &= gaps[:, column] < min(self.apart, gaps[rival, column])
                alike[rival] = False
            described.append(tuple({(t.code, str(t.values)): t for t in traits}.values()))
        return tuple(described)

    def _elements(self, xyz: Array, states: Array, molecule: Molecule) -> list[list[Trait]]:
        """For each state, the groups of contacts that form together: largest first, each as formed or not."""
        n, neighbours = states.max() + 1, molecule.neighbours()
        traits: list[list[Trait]] = [[] for _ in range(n)]
        if not len(neighbours) or molecule.n_residues > self.most_residues:
            return traits
        bond = float(np.median(np.linalg.norm(xyz[0, neighbours[:, 0]] - xyz[0, neighbours[:, 1]], axis=1)))
        residues, pairs = np.arange(molecule.n_residues), contact_pairs(molecule.sequence, molecule.rings)
        maps = ContactMaps(residues, molecule.sequence, self.contact_reach * bond, molecule.rings)(
            xyz[:, molecule.representatives]
        )
        shares = group_means(maps, states, n)[:, : len(pairs)]
        far = molecule.separations(pairs) >= self.least_separation
        pairs, shares = pairs[far], shares[:, far]
        changing = np.flatnonzero((shares.max(axis=0) > self.formed) & (shares.min(axis=0) < self.broken))
        held = shares[:, changing] > (shares[:, changing].max(axis=0) + shares[:, changing].min(axis=0)) / 2
        patterns, group, sizes = np.unique(held.T, axis=0, return_inverse=True, return_counts=True)
        for index in np.argsort(-sizes, kind="stable")[: np.sum(sizes >= self.fewest_contacts)]:
            own, pattern = pairs[changing[group == index]], patterns[index]
            first, last = own.min(), own.max()
            within = shares[:, (pairs[:, 0] >= first) & (pairs[:, 1] <= last)].sum(axis=1)
            if within[~pattern].mean() < self.unfolded * within[pattern].mean():
                code, spans = "states.folded", [first, last]
            else:
                code, spans = (
                    "states.touching",
                    np.quantile(own, [0.1, 0.9], axis=0, method="nearest").T.ravel().tolist(),
                )
            for state in range(n):
                facts = {"residues": [molecule.tags[k] for k in spans], "formed": bool(pattern[state])}
                traits[state].append((Notice(code, facts), pattern != pattern[state], len(own)))
        return traits


def _wrapped(differences: Array, periods: Array) -> Array:
    """Differences of angles, taken the short way round."""
    return differences - periods * np.round(differences / np.where(periods > 0, periods, np.inf))


def _mean_and_spread(values: Array, periods: Array) -> tuple[Array, Array]:
    """Of each column. An angle's are taken about its circular mean, and its mean lies among its values."""
    turns = 2 * np.pi / np.where(periods > 0, periods, np.inf)
    offsets = np.angle(np.exp(1j * turns * (values - values[0])).mean(axis=0)) / np.where(periods > 0, turns, 1)
    centres = np.where(periods > 0, values[0] + offsets, values.mean(axis=0, dtype=float))
    deviations = _wrapped(values - centres, periods)
    closest = abs(deviations).argmin(axis=0), np.arange(values.shape[1])
    return values[closest] - deviations[closest], np.sqrt(np.mean(deviations**2, axis=0))
