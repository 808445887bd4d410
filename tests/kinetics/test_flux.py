import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from saddleway.kinetics import MarkovModel
from saddleway.kinetics.flux import flux_shares, forward_committor, reaction_rates, reactive_transitions


def chain(seed, n=6):
    joint = np.random.default_rng(seed).random((n, n)) ** 3
    return MarkovModel((joint + joint.T) / (2 * joint.sum()), np.zeros(n, int), 1)


@given(st.integers(0, 999))
def test_the_committor_is_where_an_absorbed_chain_ends_up(seed):
    model = chain(seed)
    absorbing = np.vstack([np.eye(6)[:2], model.transitions[2:]])
    committor = forward_committor(model.joint, 0, 1)
    np.testing.assert_allclose(committor, np.linalg.matrix_power(absorbing, 2**20)[:, 1], atol=1e-8)
    assert not reactive_transitions(model.joint, committor)[:, 0].any()


@given(st.integers(0, 999))
def test_a_rate_is_one_over_the_mean_first_passage_time(seed):
    model = chain(seed)

    def passage(source, target):
        others = np.arange(6) != target
        return np.linalg.solve(np.eye(5) - model.transitions[others][:, others], np.ones(5))[source - (source > target)]

    assert reaction_rates(model, 0, 1) == pytest.approx([1 / passage(0, 1), 1 / passage(1, 0)])


def test_flux_divides_as_current_does_and_misses_a_dead_end():
    joint = np.zeros((6, 6))
    joint[[0, 2, 0, 3, 2], [2, 1, 3, 1, 4]] = 3, 3, 1, 1, 9
    shares = flux_shares(joint + joint.T, forward_committor(joint + joint.T, 0, 1), 0)
    assert shares[2:] == pytest.approx([0.75, 0.25, 0, np.nan], nan_ok=True)
