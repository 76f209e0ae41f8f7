"""Fill a project's audio folder with one file for each utterance.

The file is a link to the recording, or a copy of it. It is a new WAV file if the utterance is only
a time span or one channel of its recording, or if the recordings differ in format.
"""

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
from pstrain.storage import changes, drafts, files, ownership, same_files

RATES_SAMPLED = 200  # recordings whose headers are read to find the commonest sample rate
_FILES_AT_ONCE = 1000  # in one batch; a run that is killed loses only its last batch

# Where a file in the audio folder came from: the recording's path, size and modification time,
# followed by the utterance's span and channel if it has them. It is empty for an unfinished file.
_Origin = list[str | float]


def common_format(corpus: Sequence[Utterance]) -> str:
    """Return the file extension that all the recordings share, or "wav" if they differ.

    An utterance that must be cut from its recording counts as "wav".
    """
    formats = {
        "wav" if _is_part(utterance) else utterance.audio.suffix[1:].lower()
        for utterance in corpus
        if utterance.audio
    }
    return formats.pop() if len(formats) == 1 and "" not in formats else "wav"


def _is_part(utterance: Utterance) -> bool:
    """Return whether an utterance is only a time span or one channel of its recording."""
    return utterance.span is not None or utterance.channel is not None


def commonest_rate(corpus: Sequence[Utterance]) -> float | None:
    """Return the commonest sample rate in a sample of the corpus's recordings.

    Return None if none of those recordings can be read.
    """
    step = len(corpus) // RATES_SAMPLED + 1
    paths = [utterance.audio for utterance in corpus[::step] if utterance.audio]
    rates = Counter(header.rate for header in map(audio_file.readable_info, paths) if header)
    return max(rates, key=rates.__getitem__, default=None)


class AudioFolder:
    """Brings a project's audio folder up to date, with one file for each utterance.

    The constructor only plans and checks the changes, and `fill` makes them. `extension` is the
    project's audio format, and `root` is the project's folder. With `copy`, recordings are copied
    and not linked. In this class, a file's `name` is its path relative to `folder`.
    """

    def __init__(
        self, folder: Path, extension: str, corpus: Sequence[Utterance], root: Path, *, copy: bool
    ) -> None:
        self._folder = folder
        self._extension = extension
        self._root = root
        self._copy = copy
        self._record = folder / ".sources.json"  # the origin of each file that setup has made
        self._made: dict[str, _Origin] = files.read_json(self._record)
        self._ledger = ownership.Ledger(folder / ownership.RECORD)
        if not self._ledger.paths():
            # Version 0.1 saved no digests. A link holds no data, so it is safe to take it for ours.
            links = (path for path in map(folder.joinpath, self._made) if path.is_symlink())
            self._ledger.claim({link: ownership.digest(link) for link in links})
        self._wanted: dict[str, tuple[Utterance, Path]] = {}  # with the path of each recording
        self._in_place: set[str] = set()  # recordings that the user keeps in this very folder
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
            name
            for name, origin in self._origins.items()
            if self._made.get(name) != origin or not self._has(name)
        ]
        unlisted = self._made.keys() - self._listed - self._in_place if corpus else ()
        self._obsolete = [folder / name for name in unlisted if self._is_spare(name)]

    def _check(self) -> None:
        """Raise `InputError` if filling the audio folder would replace a file of the user's.

        Also raise it if two utterances would share a file, or if recordings must be cut or
        converted but the project's audio format is not WAV.
        """
        ids = {utterance.id: name for name, (utterance, _) in self._wanted.items()}
        pair = same_files.collision(self._folder, ids)
        if pair:
            cause = f"this file system gives the ids {pair[0]} and {pair[1]} one file; rename one"
            raise InputError(cause, self._folder)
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
        if self._extension == "wav":
            return
        to_decode = list(filter(self._needs_decoding, self._wanted))
        if to_decode:
            cause = f"{some_of(to_decode, 3)} must be cut or converted, so set audio.format to wav"
            raise InputError(cause)

    def _differs(self, name: str) -> bool:
        """Return whether the audio file `name` exists and differs from its source recording."""
        target = self._folder / name
        return target.exists() and target.read_bytes() != self._wanted[name][1].read_bytes()

    def _needs_decoding(self, name: str) -> bool:
        """Return whether the audio file `name` must be cut or converted from its source.

        Such a file cannot be a link to the source recording, or a copy of it.
        """
        utterance = self._wanted[name][0]
        return common_format([utterance]) != self._extension or _is_part(utterance)

    def has_work(self) -> bool:
        return bool(self._due or self._obsolete)

    @once.gathering()
    def fill(self) -> None:
        """Remove unneeded files from the audio folder, and make the missing or outdated ones."""
        if not self.has_work():
            return
        # Record the names first, so that the files are known to be ours even if this run is killed.
        self._made |= {name: [] for name in self._due}
        files.write_json(self._record, self._made)
        self._ledger.publish({}, self._obsolete)
        self._made = {
            name: origin for name, origin in self._made.items() if not origin or self._exists(name)
        }
        # Keep the segments of a recording together, so that the recording is decoded only once.
        due = sorted(self._due, key=self._position)
        for first in range(0, len(due), _FILES_AT_ONCE):
            self._place(due[first : first + _FILES_AT_ONCE])
        files.write_json(self._record, self._made)

    def _position(self, name: str) -> tuple[Path, tuple[float, ...]]:
        utterance, source = self._wanted[name]
        return source, utterance.span or ()

    def _exists(self, name: str) -> bool:
        return os.path.lexists(self._folder / name)

    def _is_spare(self, name: str) -> bool:
        """Return whether the file `name` can be removed from the audio folder without loss.

        It cannot if the user has changed it, or if it is a copy of a recording that no longer
        exists.
        """
        path = self._folder / name
        origin = self._made[name]
        has_source = bool(origin) and (self._root / str(origin[0])).exists()
        is_replaceable = path.is_symlink() or has_source
        return self._exists(name) and is_replaceable and not self._ledger.is_users(path)

    def _has(self, name: str) -> bool:
        """Return whether the audio folder already has the file `name`.

        If the user asked for copies, a link that an earlier setup made does not count.
        """
        target = self._folder / name
        is_our_link = self._copy and target.is_symlink() and not self._ledger.is_users(target)
        return target.exists() and not is_our_link

    def _origin(self, name: str) -> _Origin:
        utterance, source = self._wanted[name]
        # The rest of the signature would change if the project were copied to another place.
        size_and_time = (changes.signature(source) or ())[:2]
        place = source.relative_to(self._root) if source.is_relative_to(self._root) else source
        channel = () if utterance.channel is None else (utterance.channel,)
        return [str(place), *size_and_time, *(utterance.span or ()), *channel]

    def _place(self, names: list[str]) -> None:
        """Link, copy or convert a batch of recordings into the project's audio folder.

        `names` are the files to create. They are written in parallel in a temporary folder, and
        then moved into place.
        """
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
        """Create a symbolic link to the recording `source`, and return whether that worked.

        The link is created at the temporary path `draft`, and will later be moved to `place`. It is
        relative if the recording is inside the project, so that the project can be moved.
        """
        inside = source.is_relative_to(self._root)
        try:
            draft.symlink_to(os.path.relpath(source, place.parent.resolve()) if inside else source)
        except OSError:
            return False
        return True


def _as_wav(utterance: Utterance, rate: float) -> bytes:
    """Return an utterance as the bytes of a WAV file.

    The samples keep the precision of the source recording, so that the WAV file gives the same
    features as the source.
    """
    from scipy.io import wavfile  # soundfile would write the current time in a file of floats

    samples = utterance.samples(rate)
    data = samples if samples.itemsize == 2 else samples / audio_file.FULL_SCALE
    encoded = io.BytesIO()
    wavfile.write(encoded, round(rate), data)
    return encoded.getvalue()
