"""Convert one file: read it, compute its frames, and write them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pstrain import files
from pstrain.arrays import Float32
from pstrain.corpus import recordings
from pstrain.corpus.recordings import Notice, Reading
from pstrain.formats import htk, mfc
from pstrain.formats.audio import Samples
from pstrain.frontend import cepstra
from pstrain.frontend.settings import FrontEnd

LEAST_USEFUL_FRAMES = 10
MOST_SILENT_FRAMES = 25  # editing and padding leave shorter runs of zeros, which do no harm


@dataclass(frozen=True)
class Conversion:
    front_end: FrontEnd
    reading: Reading
    source: str = "audio"  # or spectra, or cepstra: each of these two becomes the other
    output_format: str = "sphinx"  # or text, or htk
    zeros: str = "keep"  # or skip, or trim

    @property
    def n_out(self) -> int:
        if self.source == "audio":
            return self.front_end.n_out
        return self.front_end.ncep if self.source == "spectra" else self.front_end.nfilt

    def read(self, path: str) -> tuple[Samples, list[Notice]]:
        front_end = self.front_end
        if self.source == "audio":
            return recordings.load(path, front_end.samprate, self.reading)
        return mfc.read(path, front_end.nfilt if self.source == "spectra" else front_end.ncep), []

    def compute(self, values: Samples) -> tuple[Float32, list[Notice]]:
        front_end, notices = self.front_end, []
        if self.source != "audio":
            turn = cepstra.from_log_spectra if self.source == "spectra" else cepstra.to_log_spectra
            return turn(np.asarray(values, np.float32), front_end), []
        frames, n_silent = cepstra.analyse(values, front_end, self.zeros)
        if len(frames) < LEAST_USEFUL_FRAMES:
            notices.append(Notice.TOO_SHORT)
        if self.zeros == "keep" and n_silent > min(MOST_SILENT_FRAMES, len(frames) / 2):
            notices.append(Notice.DIGITAL_SILENCE)
        return frames, notices

    def write(self, path: Path, frames: Float32) -> None:
        if self.output_format == "sphinx":
            mfc.write(path, frames)
        elif self.output_format == "text":
            lines = (" ".join(f"{value:.5g}" for value in frame) for frame in frames.tolist())
            files.write_text(path, "".join(f"{line}\n" for line in lines))
        else:
            front_end = self.front_end
            asked_for_spectra = front_end.logspec or front_end.smoothspec
            is_spectral = asked_for_spectra if self.source == "audio" else self.source == "cepstra"
            kind = htk.FBANK if is_spectral else htk.MFCC_WITH_C0
            seconds = front_end.shift / front_end.samprate
            files.write_bytes(path, htk.as_bytes(frames, seconds, kind))
