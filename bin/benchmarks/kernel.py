"""How near the scoring kernel comes to one core's peak rate of multiply-adds."""

import timeit

import numpy as np

from pstrain.kernels import search

N_SENONE, N_DENSITY, N_DIM, N_FRAME = 300, 8, 39, 4096


def describe() -> str:
    rng = np.random.default_rng(0)
    size = N_SENONE, N_DENSITY
    senones = np.arange(N_SENONE, dtype=np.int32)
    scorer = search.Scorer(
        [N_DIM],
        rng.random((*size, 2 * N_DIM), np.float32),
        np.zeros((N_SENONE, 1, N_DENSITY), np.float32),
        np.zeros((*size, N_DIM + -N_DIM % search.PADDING), np.float32),
        np.full((N_SENONE, 1, N_DENSITY), 1 / N_DENSITY, np.float32),
        np.full(N_SENONE, N_DENSITY, np.int32),
        senones,
        N_DENSITY,
        False,
        False,
    )
    frames, live = rng.random((N_FRAME, N_DIM), np.float32), senones[:16]  # about a search's share
    seconds = min(timeit.repeat(lambda: scorer.score(frames, live), number=1, repeat=200))
    rate = 2 * N_DIM * N_DENSITY * len(live) * N_FRAME / seconds
    n_round = 1_000_000
    seconds = min(timeit.repeat(lambda: search.multiply_adds(n_round), number=1, repeat=20))
    peak = search.multiply_adds(n_round) / seconds
    return (
        f"Scoring {N_DENSITY} Gaussians of {N_DIM} dimensions ({search.vector_path_name()}, with "
        f"its exponentials and logarithms) does {rate / 1e9:.0f} billion multiply-adds a second: "
        f"{rate / peak:.0%} of the {peak / 1e9:.0f} billion that one core was measured to reach."
    )
