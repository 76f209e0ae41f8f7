"""Bring recordings into a project: as links or copies, or as WAV files cut or made from them."""

import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pstrain import files, parallel
from pstrain.corpus import recording as recordings
from pstrain.corpus.recording import Recording
from pstrain.errors import InputError, some_of
from pstrain.formats import audio
from pstrain.recipe.fingerprints import read_json, write_json

RATES_SAMPLED = 200


def common_format(corpus: Sequence[Recording]) -> str:
    """Return the extension with which all can be linked, or else wav."""
    found = {
        "wav" if each.seconds else each.audio.suffix[1:].lower() for each in corpus if each.audio
    }
    return found.pop() if len(found) == 1 and "" not in found else "wav"


def commonest_rate(corpus: Sequence[Recording]) -> float | None:
    rates: Counter[float] = Counter()
    for each in corpus[:: len(corpus) // RATES_SAMPLED + 1]:
        try:
            rates.update([audio.info(each.audio).rate] if each.audio else [])
        except (InputError, OSError):
            continue  # validation reports it
    return max(rates, key=rates.__getitem__, default=None)


class AudioFolder:
    """The plan is checked when this is made, and carried out by `fill`. Sources are only read."""

    def __init__(
        self, folder: Path, extension: str, corpus: Sequence[Recording], root: Path, *, copy: bool
    ) -> None:
        self._folder, self._extension, self._root, self._copy = folder, extension, root, copy
        self._record = folder / ".sources.json"  # where each file that we made came from
        self._made: dict[str, list[object]] = read_json(self._record)
        self._wanted: dict[str, tuple[Recording, Path]] = {}
        self._in_place: set[str] = set()
        self._listed = {f"{each.id}.{extension}" for each in corpus}
        real_folder = folder.resolve()
        for each in corpus:
            if each.audio is None:
                continue
            source = each.audio.parent.resolve() / each.audio.name
            if source.is_relative_to(real_folder):
                self._in_place.add(str(source.relative_to(real_folder)))
                if not each.seconds:
                    continue
            self._wanted[f"{each.id}.{extension}"] = each, source.resolve()
        self._check()

    def _check(self) -> None:
        taken = [
            name
            for name in self._wanted
            if name in self._in_place or (name not in self._made and self._differs(name))
        ]
        if taken:
            cause = (
                f"already has {some_of(taken, 3)}, which setup did not put there; move them away"
            )
            raise InputError(cause, self._folder)
        if self._extension != "wav" and (odd := [*filter(self._needs_decoding, self._wanted)]):
            cause = f"{some_of(odd, 3)} must be cut or converted, so set audio.format to wav"
            raise InputError(cause)

    def _differs(self, name: str) -> bool:
        target = self._folder / name
        return target.exists() and target.read_bytes() != self._wanted[name][1].read_bytes()

    def _needs_decoding(self, name: str) -> bool:
        each = self._wanted[name][0]
        return common_format([each]) != self._extension or each.seconds is not None

    def fill(self) -> None:
        origins = {name: self._origin(name) for name in self._wanted}
        due = [n for n in origins if self._made.get(n) != origins[n] or not self._has(n)]
        for name in self._made.keys() - self._listed - self._in_place:
            if (self._folder / name).is_symlink():  # a copy may be the only one left
                (self._folder / name).unlink()
                del self._made[name]
        try:
            placed = parallel.ordered_map(self._place, due, parallel.usable_cores())
            self._made.update({name: [] for name in due})  # ours, even if this is cut short
            for name, _ in zip(due, placed, strict=True):
                self._made[name] = origins[name]
        finally:
            if self._made != read_json(self._record):
                write_json(self._record, self._made)

    def _has(self, name: str) -> bool:
        target = self._folder / name
        return target.exists() and not (self._copy and target.is_symlink())

    def _origin(self, name: str) -> list[object]:
        each, source = self._wanted[name]
        status = source.stat()
        place = source.relative_to(self._root) if source.is_relative_to(self._root) else source
        return [str(place), status.st_size, status.st_mtime_ns, *(each.seconds or ())]

    def _place(self, name: str) -> None:
        (each, source), target = self._wanted[name], self._folder / name
        target.parent.mkdir(parents=True, exist_ok=True)
        with files.writing(target) as draft:
            if self._needs_decoding(name):
                _write_wav(each, audio.info(source).rate, draft)
            elif self._copy or not self._link(source, draft):
                shutil.copyfile(source, draft)

    def _link(self, source: Path, link: Path) -> bool:
        """A source inside the project moves with it, so its link is relative."""
        inside = source.is_relative_to(self._root)
        try:
            link.symlink_to(os.path.relpath(source, link.parent.resolve()) if inside else source)
        except OSError:
            return False
        return True


def _write_wav(recording: Recording, rate: float, path: Path) -> None:
    """Keep the rate and the precision, so that the features are those of the source."""
    import soundfile

    samples = recordings.samples(recording, rate)
    data, kind = (
        (samples, "PCM_16") if samples.itemsize == 2 else (samples / audio.FULL_SCALE, "FLOAT")
    )
    with path.open("wb") as stream:
        soundfile.write(stream, data, round(rate), kind, format="WAV")
