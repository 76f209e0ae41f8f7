"""Compute cepstra from audio files when they are needed, without writing cepstrum files."""

from dataclasses import dataclass
from pathlib import Path

from pstrain.arrays import Float32
from pstrain.errors import InputError
from pstrain.formats.audio import audio_file
from pstrain.frontend.cepstra import analyse
from pstrain.frontend.feature_store import CepstrumFiles
from pstrain.frontend.settings import AnyFrontEnd


@dataclass(frozen=True)
class AudioFiles:
    """Provides the cepstra of utterances by computing them from audio files on demand.

    It is a `CepstrumSource`. The audio must be mono, at the front end's sample rate. `files` gives
    the folder and the suffix of the audio files. The two `raw_` fields describe files that have no
    known header.
    """

    files: CepstrumFiles
    front_end: AnyFrontEnd
    raw_endian: str = "little"
    raw_header_bytes: int = 0

    def place(self, name: str) -> str:
        return self.files.place(name)

    def count_frames(self, name: str, n_cep: int) -> int:
        return len(self.read(name, n_cep))  # with silence removal, the length is not enough

    def read(self, name: str, n_cep: int) -> Float32:
        path = Path(self.place(name))
        rate = self.front_end.samprate
        if audio_file.has_audio_suffix(path) or audio_file.signature(path):
            sound = audio_file.read(path)
        else:
            sound = audio_file.read_raw(path, rate, 1, self.raw_endian, self.raw_header_bytes)
        if (sound.rate, sound.samples.shape[1]) != (rate, 1):
            found = f"{sound.samples.shape[1]} channels at {sound.rate:g} Hz"
            raise InputError(f"has {found}, not one at the {rate:g} Hz of -samprate", path)
        result = analyse(sound.samples[:, 0], self.front_end).cepstra
        if result.shape[1] != n_cep:
            raise InputError(
                f"the front end gives {result.shape[1]} values, but -ceplen is {n_cep}"
            )
        return result
