"""A front end that is a pretrained speech encoder, in one ONNX file from samples to frames.

Its frames take the place of cepstra. `neural/export.py` writes the file. It takes audio of any
length, and divides it into windows itself.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from pstrain.arrays import Float32, Samples
from pstrain.cli.kinds import as_text
from pstrain.errors import InputError
from pstrain.frontend import onnx_network
from pstrain.frontend.onnx_network import OnnxNetwork

# The names of files in a model's folder.
FILE = "encoder.onnx"
NOTICE_FILE = "encoder-licence.txt"
DECODER_PARAMS = "decoder.params"  # the decoder's settings, which it reads in place of feat.params
FOLDER_FILES = (FILE, NOTICE_FILE, DECODER_PARAMS)

INPUT = "samples"  # the name of the graph's input
# The names of the file's metadata.
SAMPLE_RATE = "sample_rate"
FRAME_RATE = "frame_rate"
NOTICE = "notice"  # the encoder's credit and licence

# The value of -transform in feat.params. A decoder that would compute cepstra refuses to load it.
TRANSFORM = "encoder"

_FULL_SCALE = 32768


@dataclass(frozen=True)
class EncoderFrontEnd:
    """An encoder's ONNX file, with the attributes that it shares with `FrontEnd`.

    Frame t stands for the audio from t / frate to (t + 1) / frate seconds. Unlike in cepstra, the
    first value of a frame is not its level.
    """

    path: Path = field(compare=False, repr=False)  # moving the file changes no frame
    checksum: str  # of the file
    samprate: float  # Hz
    frate: int  # frames per second
    n_out: int  # values in a frame

    @classmethod
    def read(cls, path: Path, checksum: str | None = None) -> Self:
        """Load an encoder's file. If `checksum` is given, it must be the file's."""
        checksum = onnx_network.checksum(onnx_network.read(path, checksum))
        network = onnx_network.load(path, checksum)
        rates = [network.properties.get(name) for name in (SAMPLE_RATE, FRAME_RATE)]
        match rates, network.output_shape:
            case [("8000" | "16000") as samprate, ("50" | "100") as frate], [_, int(n_out)]:
                return cls(path.absolute(), checksum, int(samprate), int(frate), n_out)
        raise InputError("is an ONNX file, but not an encoder that pstrain exported", path)

    @property
    def shift(self) -> int:
        """The number of samples from the start of one frame to the start of the next."""
        return round(self.samprate / self.frate)

    @property
    def width(self) -> int:
        """The number of samples that a frame stands for."""
        return self.shift

    def count_frames(self, n_sample: int) -> int:
        """Return the number of frames in `n_sample` samples. The last frame may be partial."""
        return (n_sample + self.shift - 1) // self.shift

    def feat_params(self) -> dict[str, str]:
        """Return the flags and values for feat.params, which stop a plain decoder from loading."""
        return {
            "-transform": TRANSFORM,
            "-samprate": as_text(self.samprate),
            "-encoder": FILE,
            "-encoder_checksum": self.checksum,
        }

    def notice(self) -> str:
        """Return the encoder's credit and licence."""
        return self._network().properties.get(NOTICE, "")

    def frames(self, samples: Samples) -> Float32:
        """Return the frames, (n_frame, n_out), of mono samples on the 16-bit scale."""
        frames = self._network().run(np.divide(samples, _FULL_SCALE, dtype=np.float32))
        if frames.shape != (self.count_frames(len(samples)), self.n_out):
            raise InputError(f"does not give {self.frate} frames in a second", self.path)
        return frames

    def _network(self) -> OnnxNetwork:
        return onnx_network.load(self.path, self.checksum)
