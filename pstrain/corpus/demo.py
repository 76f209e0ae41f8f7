"""The small synthetic corpus that ships in the package."""

import io
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path

from pstrain import files, parallel

NAME = "demo"


def unpack(folder: Path) -> None:
    """Lay the corpus out as a classic project: text in etc/, and 16-bit WAV files in wav/."""
    corpus = resources.files("pstrain.etc") / NAME
    (folder / "etc").mkdir(parents=True, exist_ok=True)
    for text in (corpus / "etc").iterdir():
        files.write_bytes(folder / "etc" / text.name, text.read_bytes())
    voices = list((corpus / "wav").iterdir())
    n_threads = parallel.usable_cores()
    list(parallel.ordered_map(lambda voice: _decode(voice, folder / "wav"), voices, n_threads))


def _decode(voice: Traversable, folder: Path) -> None:
    import soundfile

    (folder / voice.name).mkdir(parents=True, exist_ok=True)
    for recording in voice.iterdir():
        target = (folder / voice.name / recording.name).with_suffix(".wav")
        with resources.as_file(recording) as source:
            samples, rate = soundfile.read(source, dtype="int16")
            soundfile.write(encoded := io.BytesIO(), samples, rate, "PCM_16", format="WAV")
        files.write_bytes(target, encoded.getvalue())
