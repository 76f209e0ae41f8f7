"""Seeded signals for tests of the front end."""

import numpy as np
import soundfile

RECIPE = {"nfilt": 25, "lowerf": 130, "upperf": 6800, "transform": "dct", "lifter": 22}


def bursts(n_sample=8000, seed=0):
    """Noise whose level swings widely, so that noise removal takes all of its branches."""
    level = 30 + 5000 * np.sin(np.arange(n_sample) / 900) ** 8
    return (np.random.default_rng(seed).normal(size=n_sample) * level).astype(np.int16)


def save(path, samples=None, rate=16000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, bursts() if samples is None else samples, rate, **options)
    return path
