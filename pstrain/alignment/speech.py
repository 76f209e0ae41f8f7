"""Recordings made ready for a model's search. A bad one is set aside, with its reason."""

import logging
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np

from pstrain import files, parallel
from pstrain.arrays import Float32
from pstrain.corpus import causes, layouts
from pstrain.corpus import utterance as recording
from pstrain.corpus.file_lists import ListedUtterance
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, describe, some_of
from pstrain.formats.control import ControlEntry
from pstrain.formats.transcript import END, START
from pstrain.frontend.cepstra import cepstra
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm.batches import Batch, batches
from pstrain.hmm.search import Skip
from pstrain.hmm.sentences import GraphOptions
from pstrain.model import AcousticModel, Place
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

_FREEDOM = GraphOptions(pronunciations=True, pauses=True, bare_ends=True)
_MOST_KINDS = 10
_UNKNOWN_WORD = re.compile(rf"(\S+) is {causes.UNKNOWN_WORD}")
_REMEDIES = {
    causes.UNKNOWN_WORD: "correct the text, or give a --dictionary that has every word",
    causes.UNKNOWN_PHONE: "pronunciations must use the model's phones",
    causes.NO_AUDIO: "an id must be the name of a recording in the folder of audio",
    causes.PRUNED: "check that the text is what was said",
    causes.TOO_SHORT: "check that the recording is whole, and that the text is its own",
}


def read_recordings(audio: Place | None, transcription: Place | None) -> list[Utterance]:
    """Read a corpus, and say which of its recordings have no text."""
    corpus = _read(audio, transcription)
    corpus.report_untranscribed()
    return corpus.recordings


def read_with_test_set(
    audio: Place | None,
    transcription: Place | None,
    test_audio: Place | None,
    test_transcription: Place | None,
) -> tuple[list[Utterance], list[Utterance]]:
    """Read a corpus and its test set, if any. A recording that either uses is not left out."""
    if not (test_audio or test_transcription):
        return read_recordings(audio, transcription), []
    own, test = _read(audio, transcription), _read(test_audio or audio, test_transcription)
    left = {path.resolve(): path for path in own.untranscribed + test.untranscribed}
    for each in own.recordings + test.recordings if left else ():
        if each.audio:
            left.pop(each.audio.resolve(), None)
    replace(own, untranscribed=list(left.values())).report_untranscribed()
    return own.recordings, test.recordings


def _read(audio: Place | None, transcription: Place | None) -> layouts.Corpus:
    return layouts.read(*(Path(place) if place else None for place in (audio, transcription)))


def report(skipped: Sequence[Skip], n_used: int, noun: str = "utterance") -> None:
    """Warn once of each cause for which utterances were skipped, and fail if no other is left."""
    groups = causes.grouped(skipped, lambda skip: skip.reason)
    lines = [_account_of(group, noun) for group in groups[:_MOST_KINDS]]
    if others := [skip.id for group in groups[_MOST_KINDS:] for skip in group]:
        lines.append(f"{len(others)} more were skipped for other causes: {some_of(others, 3)}")
    if not n_used:
        raise InputError("\n  ".join([f"no {noun} could be used:", *lines]))
    for line in lines:
        log.warning("%s", line)


def _account_of(group: Sequence[Skip], noun: str) -> str:
    """Describe skips of one kind: their count, some ids, the first one's reason, and a remedy."""
    first, kind = group[0], causes.kind(group[0].reason)
    if len(group) == 1:
        parts = [f"the {noun} {first.id} was skipped: {first.reason}"]
    else:
        names = some_of([skip.id for skip in group], 3)
        parts = [f"{len(group)} {noun}s were skipped ({names}); the first: {first.reason}"]
        words = Counter(word for skip in group for word in _UNKNOWN_WORD.findall(skip.reason))
        if len(words) > 1:
            parts.append(f"the words are {some_of([word for word, _ in words.most_common()], 8)}")
    return "; ".join([*parts, _REMEDIES[kind]] if kind in _REMEDIES else parts)


class _Spool:
    """A `CepstrumSource` in one temporary file, so that a corpus need not fit in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._extents: dict[str, tuple[int, int]] = {}  # first byte, and number of frames

    def add(self, name: str, frames: Float32) -> None:
        self._extents[name] = self._file.tell(), len(frames)
        with files.blaming(Path(tempfile.gettempdir())):
            data = frames.tobytes()
            while data:  # the file has no buffer, which would fail again as it was closed
                data = data[self._file.write(data) :]

    def place(self, name: str) -> str:
        return name

    def count_frames(self, name: str, n_cep: int) -> int:
        return self._extents[name][1]

    def read(self, name: str, n_cep: int) -> Float32:
        start, n_frame = self._extents[name]
        data = os.pread(self._file.fileno(), 4 * n_frame * n_cep, start)
        return np.frombuffer(data, np.float32).reshape(n_frame, n_cep)


class Speech:
    """The usable utterances of a corpus, with their cepstra from each front end."""

    def __init__(self, folder: AcousticModel, lexicon: Lexicon, spools: list[_Spool]) -> None:
        self.folder, self.lexicon, self._spools = folder, lexicon, spools
        self.utterances: list[ListedUtterance] = []
        self.seconds: dict[str, float] = {}
        self.skipped: list[Skip] = []

    def batches(self, utterances: Sequence[ListedUtterance]) -> Sequence[Batch]:
        if not utterances:
            return ()
        settings, phones = self.folder.vectors, self.folder.scorer().model.mdef.phones
        source = self._spools[0]
        return batches(tuple(utterances), source, settings, self.lexicon, phones, _FREEDOM)

    def versions(self, batch: Batch) -> Iterator[Float32]:
        """Yield a batch's features from each front end, the model's own first."""
        return (replace(batch.chunk, source=spool).features() for spool in self._spools)


@contextmanager
def prepared(
    folder: AcousticModel,
    recordings: Sequence[Utterance],
    lexicon: Lexicon,
    n_threads: int,
    spellings: Mapping[str, Sequence[str]] | None = None,
    other_front_ends: Sequence[FrontEnd] = (),
) -> Iterator[Speech]:
    """`spellings` has the lexicon's words for the utterances whose text is not to be looked up."""
    front_ends = folder.front_end, *other_front_ends

    def analyse(each: Utterance) -> tuple[ListedUtterance, list[Float32], float] | Skip:
        try:
            words = (spellings or {}).get(each.id) or _known_words(each, lexicon)
            samples = recording.samples(each, folder.front_end.samprate)
            versions = [cepstra(samples, front_end) for front_end in front_ends]
        except (InputError, OSError) as error:
            return Skip(each.id, describe(error))
        utterance = ListedUtterance(ControlEntry(each.id, each.id), (START, *words, END))
        return utterance, versions, len(samples) / folder.front_end.samprate

    with tempfile.TemporaryFile(buffering=0) as file:
        spools = [_Spool(file) for _ in front_ends]
        speech = Speech(folder, lexicon, spools)
        for analysed in parallel.ordered_map(analyse, recordings, n_threads):
            if isinstance(analysed, Skip):
                speech.skipped.append(analysed)
            else:
                utterance, versions, seconds = analysed
                speech.seconds[utterance.entry.id] = seconds
                speech.utterances.append(utterance)
                for spool, frames in zip(spools, versions, strict=True):
                    spool.add(utterance.entry.name, frames)
        lexicon.respelt.clear()  # capitals and punctuation are expected here, and need no warning
        yield speech


def _known_words(each: Utterance, lexicon: Lexicon) -> tuple[str, ...]:
    words, unknown = recording.words(each, lexicon)
    if unknown:
        cause = some_of([lexicon.explain_unknown(word) for word in dict.fromkeys(unknown)], 3)
        raise InputError(cause, each.source, each.line)
    if not words:
        raise InputError("its text has no words", each.source, each.line)
    for word in words:
        lexicon.pronunciations(word, every=True)  # fails for a phone that the model lacks
    return words
