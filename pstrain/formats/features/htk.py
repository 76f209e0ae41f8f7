"""Encode features as HTK parameter files, for use in other toolkits."""

import struct

import numpy as np

from pstrain.arrays import Float32

MFCC_WITH_C0 = 6 | 0o20000  # HTK's parameter kind MFCC_0
FBANK = 7  # HTK's parameter kind for log mel filter bank energies
USER = 9  # HTK's parameter kind for any other features
TICKS_PER_SECOND = 10_000_000  # HTK measures time in units of 100 ns


def as_bytes(frames: Float32, frame_seconds: float, kind: int) -> bytes:
    """Return the contents of an HTK file that holds `frames`, (n_frame, n_dim).

    `frame_seconds` is the time from one frame to the next. `kind` is one of the kinds above.
    """
    if kind == MFCC_WITH_C0:
        frames = np.roll(frames, -1, axis=1)  # HTK keeps c0 last
    period = round(frame_seconds * TICKS_PER_SECOND)
    header = struct.pack(">iihh", len(frames), period, 4 * frames.shape[1], kind)
    return header + frames.astype(">f4").tobytes()
