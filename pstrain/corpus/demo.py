"""The small demo corpus of synthetic speech that is included in the pstrain package."""

from importlib import resources
from pathlib import Path

from pstrain import parallel
from pstrain.formats.audio import audio_file
from pstrain.storage import files

NAME = "demo"


def unpack(folder: Path) -> None:
    """Write the demo corpus to `folder` as SphinxTrain expects: text in etc/, audio in wav/."""
    import soundfile

    corpus = Path(str(resources.files("pstrain.etc") / NAME))

    def decode(source: Path) -> None:
        target = (folder / source.relative_to(corpus)).with_suffix(".wav")
        target.parent.mkdir(parents=True, exist_ok=True)
        samples, rate = soundfile.read(source, dtype="int16")
        files.write_bytes(target, audio_file.encoded(samples, rate, "WAV"))

    (folder / "etc").mkdir(parents=True, exist_ok=True)
    for text in corpus.glob("etc/*"):
        files.write_bytes(folder / "etc" / text.name, text.read_bytes())
    list(parallel.ordered_map(decode, corpus.glob("wav/*/*"), parallel.usable_cores()))
