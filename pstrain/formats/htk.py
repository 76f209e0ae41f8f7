"""HTK parameter files, which are written for other toolkits and never read."""

import struct

import numpy as np

from pstrain.arrays import Float32

MFCC_WITH_C0 = 6 | 0o20000
FBANK = 7
TICKS_PER_SECOND = 10_000_000


def as_bytes(frames: Float32, frame_seconds: float, kind: int) -> bytes:
    if kind == MFCC_WITH_C0:
        frames = np.roll(frames, -1, axis=1)  # HTK keeps c0 last
    period = round(frame_seconds * TICKS_PER_SECOND)
    header = struct.pack(">iihh", len(frames), period, 4 * frames.shape[1], kind)
    return header + frames.astype(">f4").tobytes()
