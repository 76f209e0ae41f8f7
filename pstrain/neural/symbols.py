"""The sample rate, output symbols and other constants of the neural phoneme embedder.

Importing this module does not load torch. An embedder's output symbols are <blank> and <unk>,
followed by its phones.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pstrain.arrays import Floats
from pstrain.errors import InputError

RATE = 16_000  # samples per second, as the pretrained encoders need
FRAME_MS = 20  # the encoders' frame step
FRAME_SAMPLES = RATE * FRAME_MS // 1000
WINDOW_SAMPLES = 400  # from which both kinds of encoder compute a frame of their input

# The blank symbol of CTC (connectionist temporal classification) also labels silence and noise.
# No training frame is labelled <unk>, so an embedder that outputs it has failed.
SPECIAL = ("<blank>", "<unk>")
BLANK, UNKNOWN = range(len(SPECIAL))
UNLABELLED = -100  # the label of a frame that the frame loss ignores

DEFAULT_ENCODER = "openai/whisper-small"
WARM_UP_EPOCHS = 2  # these first epochs use only the frame loss, without CTC
HEAD_SCALE = 16  # multiplies the cosines, which alone are too close together for sharp posteriors


def count_frames(n_sample: int) -> int:
    """Return the number of frames that an embedder gives for so many samples."""
    return max(1, n_sample // FRAME_SAMPLES)


def check_head(tensors: Mapping[str, Floats], width: int, n_phone: int, path: Path) -> None:
    """Raise InputError unless the tensors from the file `path` are a head that fits its embedder.

    `width` is the length of one hidden state of the encoder.
    """
    n_dimension = np.size(tensors.get("bias", 0))
    shapes = {
        "centres": (width,),
        "spreads": (width,),
        "bias": (n_dimension,),
        "projection": (n_dimension, width),
        "embeddings": (len(SPECIAL) + n_phone, n_dimension),
    }
    for name, shape in shapes.items():
        values = tensors.get(name)
        if values is None or values.shape != shape or not np.isfinite(values).all():
            raise InputError(f"needs {name} of the shape {shape}, with finite values", path)
