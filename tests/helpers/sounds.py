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


def encode(path, samples, codec, rate=16000, *, video=False, start=0, **options):
    """Write mono 16-bit samples with PyAV, beginning `start` samples into the file's time."""
    import av

    with av.open(str(path), "w", options=options) as container:
        picture = container.add_stream("mpeg4", 5, width=32, height=32) if video else None
        sound = container.add_stream(codec, rate, layout="mono") if codec else None
        if picture:
            for _ in range(5 * (start + len(samples)) // rate):
                still = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                container.mux(picture.encode(still))
            container.mux(picture.encode(None))
        if sound:
            sound.codec_context.bit_rate = 48000
            frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
            frame.sample_rate, frame.pts = rate, start
            container.mux([*sound.encode(frame), *sound.encode(None)])
    return path
