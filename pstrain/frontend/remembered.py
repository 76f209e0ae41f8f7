"""Keep an encoder's frames, for a job that needs the same audio several times.

An encoder is about a hundred times slower than the front end that computes cepstra.
"""

import hashlib
import tempfile
import threading
import weakref
from dataclasses import dataclass, field

from pstrain.arrays import Float32, Samples
from pstrain.formats.audio.audio_file import as_int16
from pstrain.frontend.encoder import EncoderFrontEnd
from pstrain.frontend.feature_store import CepstrumSpool


@dataclass(frozen=True)
class _RememberingEncoder(EncoderFrontEnd):
    spool: CepstrumSpool = field(compare=False)  # has the frames under the digest of their samples
    adding: threading.Lock = field(compare=False, default_factory=threading.Lock)

    def frames(self, samples: Samples) -> Float32:
        samples = as_int16(samples)  # as the decoder does, so that other callers find its frames
        digest = hashlib.sha256(samples.tobytes()).hexdigest()
        with self.adding:
            if digest in self.spool:
                return self.spool.read(digest, self.n_out).copy()
        frames = super().frames(samples)
        with self.adding:
            self.spool.add(digest, frames)
        return frames


def remembering(encoder: EncoderFrontEnd) -> EncoderFrontEnd:
    """Return a copy of `encoder` that runs only once on the same samples. Threads may share it.

    Its frames are kept in a temporary file until the copy is garbage-collected.
    """
    if isinstance(encoder, _RememberingEncoder):
        return encoder
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    spool = CepstrumSpool(file)
    weakref.finalize(spool, file.close)
    return _RememberingEncoder(**vars(encoder), spool=spool)
