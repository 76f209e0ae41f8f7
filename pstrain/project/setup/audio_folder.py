"""Bring recordings into a project: as links or copies, or as WAV files cut or made from them."""

import io
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pstrain import parallel
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, some_of
from pstrain.formats.audio import audio_file
from pstrain.reporting import once
from pstrain.storage import changes, drafts, files, ownership

RATES_SAMPLED = 200
_FILES_AT_ONCE = 1000  # a kill loses the work of one such batch


def common_format(corpus: Sequence[Utterance]) -> str:
    """Return the extension with which all can be linked, or else wav."""
    formats = {"wav" if _is_part(u) else u.audio.suffix[1:].lower() for u in corpus if u.audio}
    return formats.pop() if len(formats) == 1 and "" not in formats else "wav"


def _is_part(utterance: Utterance) -> bool:
    """Return whether an utterance is only a span or a channel of its file, so no link will do."""
    return utterance.span is not None or utterance.channel is not None


def commonest_rate(corpus: Sequence[Utterance]) -> float | None:
    paths = [u.audio for u in corpus[:: len(corpus) // RATES_SAMPLED + 1] if u.audio]
    rates = Counter(header.rate for header in map(audio_file.readable_info, paths) if header)
    return max(rates, key=rates.__getitem__, default=None)


class AudioFolder:
    """A checked plan for a project's audio folder, which `fill` carries out."""

    def __init__(
        self, folder: Path, extension: str, corpus: Sequence[Utterance], root: Path, *, copy: bool
    ) -> None:
        self._folder, self._extension, self._root, self._copy = folder, extension, root, copy
        self._record = folder / ".sources.json"  # where each file that we made came from
        self._made: dict[str, list[object]] = files.read_json(self._record)
        self._ledger = ownership.Ledger(folder / ownership.RECORD)
        if not self._ledger.paths():  # the first release kept no digests, but a link is its own
            links = (path for path in map(folder.joinpath, self._made) if path.is_symlink())
            self._ledger.claim({link: ownership.digest(link) for link in links})
        self._wanted: dict[str, tuple[Utterance, Path]] = {}
        self._in_place: set[str] = set()
        self._listed = {f"{utterance.id}.{extension}" for utterance in corpus}
        real_folder = folder.resolve()
        for utterance in corpus:
            if utterance.audio is None:
                continue
            source = utterance.audio.parent.resolve() / utterance.audio.name
            if source.is_relative_to(real_folder):
                self._in_place.add(str(source.relative_to(real_folder)))
                if not _is_part(utterance):
                    continue
            self._wanted[f"{utterance.id}.{extension}"] = utterance, source.resolve()
        self._check()
        self._origins = {name: self._origin(name) for name in self._wanted}
        self._due = [
            n for n, x in self._origins.items() if self._made.get(n) != x or not self._has(n)
        ]
        unlisted = self._made.keys() - self._listed - self._in_place if corpus else ()
        self._obsolete = [folder / name for name in unlisted if self._is_spare(name)]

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
        utterance = self._wanted[name][0]
        return common_format([utterance]) != self._extension or _is_part(utterance)

    def has_work(self) -> bool:
        return bool(self._due or self._obsolete)

    @once.gathering()
    def fill(self) -> None:
        if not self.has_work():
            return
        self._made |= {name: [] for name in self._due}  # they are ours, even if we are killed
        files.write_json(self._record, self._made)
        self._ledger.publish({}, self._obsolete)
        self._made = {n: x for n, x in self._made.items() if x == [] or self._exists(n)}
        # Segments of one recording stay together, since they share its decoding.
        due = sorted(self._due, key=lambda n: (self._wanted[n][1], self._wanted[n][0].span or ()))
        for first in range(0, len(due), _FILES_AT_ONCE):
            self._place(due[first : first + _FILES_AT_ONCE])
        files.write_json(self._record, self._made)

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self._folder / name)

    def _is_spare(self, name: str) -> bool:
        """Return whether a file may be removed. A copy whose source is gone may be the last."""
        path, origin = self._folder / name, self._made[name]
        has_source = bool(origin) and (self._root / str(origin[0])).exists()
        is_replaceable = path.is_symlink() or has_source
        return self._exists(name) and is_replaceable and not self._ledger.is_users(path)

    def _has(self, name: str) -> bool:
        target = self._folder / name
        is_our_link = self._copy and target.is_symlink() and not self._ledger.is_users(target)
        return target.exists() and not is_our_link

    def _origin(self, name: str) -> list[object]:
        utterance, source = self._wanted[name]
        size_and_time = (changes.signature(source) or ())[:2]  # the rest changes in a copy
        place = source.relative_to(self._root) if source.is_relative_to(self._root) else source
        channel = () if utterance.channel is None else (utterance.channel,)
        return [str(place), *size_and_time, *(utterance.span or ()), *channel]

    def _place(self, names: list[str]) -> None:
        with drafts.folder_in(self._folder) as scratch:
            made = {self._folder / name: scratch / str(n) for n, name in enumerate(names)}

            def draft(name: str) -> None:
                target = self._folder / name
                with files.blaming(target, made[target]):
                    self._write(name, made[target])

            list(parallel.ordered_map(draft, names, parallel.usable_cores()))
            self._ledger.publish(made)
        self._made |= {name: self._origins[name] for name in names}
        files.write_json(self._record, self._made)

    def _write(self, name: str, draft: Path) -> None:
        utterance, source = self._wanted[name]
        if self._needs_decoding(name):
            draft.write_bytes(_as_wav(utterance, audio_file.info(source).rate))
        elif self._copy or not self._link(source, self._folder / name, draft):
            shutil.copyfile(source, draft)

    def _link(self, source: Path, place: Path, draft: Path) -> bool:
        """Make a link if the system can: a relative one, if the source moves with the project."""
        inside = source.is_relative_to(self._root)
        try:
            draft.symlink_to(os.path.relpath(source, place.parent.resolve()) if inside else source)
        except OSError:
            return False
        return True


def _as_wav(utterance: Utterance, rate: float) -> bytes:
    """Return a WAV file with the source's rate and precision, and so with its features."""
    from scipy.io import wavfile  # libsndfile stamps a file of floats with the time

    samples = utterance.samples(rate)
    data = samples if samples.itemsize == 2 else samples / audio_file.FULL_SCALE
    wavfile.write(encoded := io.BytesIO(), round(rate), data)
    return encoded.getvalue()
