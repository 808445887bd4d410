"""Forks within the basin of an end state, where the committor hardly changes."""

import numpy as np
import pytest

from saddleway.paths.channels import ChannelSearch, PathProfiles

N_PATHS = 200
SIDE = np.arange(N_PATHS) % 4 == 0


def forked_in_a_basin(late, gap, step):
    """Paths along x that are `gap` apart in y only at their first or last point, and move by `step` in a frame."""
    heights = np.r_[0.03, np.linspace(0.12, 0.88, 12), 0.97]
    xy = np.random.default_rng(0).normal(0, 0.2, (N_PATHS, len(heights), 2))
    xy[..., 0] += 2 * np.arange(len(heights))
    xy[:, -1 if late else 0, 1] += gap * (SIDE - 0.5)
    return PathProfiles(
        np.repeat(np.arange(N_PATHS), len(heights)),
        np.tile(heights, N_PATHS),
        xy.reshape(-1, 2).astype(np.float32),
        np.eye(2) * step**2 / 2,
        np.zeros((N_PATHS, 0), bool),
        np.zeros(0),
    )


@pytest.mark.parametrize("contacts", [True, False])
@pytest.mark.parametrize("late", [True, False])
def test_routes_that_differ_only_in_a_basin_are_told_apart(late, contacts):
    profiles = forked_in_a_basin(late, gap=3, step=0.5)
    found = ChannelSearch().fit(profiles, contacts=contacts)
    assert found.assign(profiles).tolist() == SIDE.tolist()
    assert found.edges[found.routes[0] != found.routes[1]].tolist() == [[0.9, 1] if late else [0, 0.1]]


@pytest.mark.parametrize("late", [True, False])
def test_two_sides_of_an_end_state_within_a_leap_of_each_other_are_one_route(late):
    found = ChannelSearch().fit(forked_in_a_basin(late, gap=3, step=1.5))
    assert found.routes.shape == (1, ChannelSearch.n_levels)
