import tracemalloc

import numpy as np

from saddleway.modes import Modes, Moments


def test_few_frames_of_many_features_take_memory_in_proportion_to_the_data():
    x = np.random.default_rng(0).normal(size=(100, 30_000)).astype(np.float32)
    x[:, :5000] += 3 * (np.arange(100) // 25 % 2)[:, None]
    tracemalloc.start()
    modes = Modes.principal(Moments.of(*Moments.plan(x, 30), x), 30)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 * x.nbytes
    centred = x - x.mean(axis=0, dtype=float)
    np.testing.assert_allclose(modes.amplitudes**2, np.linalg.eigvalsh(centred @ centred.T)[:-31:-1] / 100, rtol=1e-3)
