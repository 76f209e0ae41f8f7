"""During setup, cut the recordings that are too long to train on into segments.

Cutting needs an acoustic model. That is the model given with --segment-with, or else PocketSphinx's
English model if it suits the dictionary. If neither is available, a small first model is trained on
the corpus's short utterances. If those are too few, the dictionary's phones are mapped to the
English model's, and that model is adapted to the long recordings.
"""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from pstrain import __version__, limits, parallel
from pstrain.adaptation import foreign_phones, self_adaptation
from pstrain.alignment import cutting, texts
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.annotations.intervals import Interval
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry
from pstrain.model import AcousticModel
from pstrain.project.config.settings import Settings
from pstrain.project.experiment import opened
from pstrain.project.layout import Project
from pstrain.project.setup import project_files
from pstrain.project.setup.cut_record import CutRecord
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.setup.sources import Sources
from pstrain.runner import digest_of
from pstrain.storage import changes, files, ownership
from pstrain.text.dictionaries import BUILT_IN
from pstrain.text.lexicon import Lexicon
from pstrain.text.oov import GUESS

log = logging.getLogger(__name__)

FIRST_MODEL_SECONDS = 120, 3600  # the least and the most speech to train a first model on
_FIRST_TARGET = "cd-2g"  # the first model is small and plain, so that it trains quickly
_FIRST_SETTINGS = "training: {lda_dimension: 0, copies: 0, compound_questions: false}"
_CUE_MARGIN_SECONDS = 0.3  # added before and after a subtitle, whose times may cut off a word


@dataclass(frozen=True)
class Cutter:
    """Cuts long recordings into segments, during the setup of the project in `root`.

    The segments are saved, so later runs train on the same ones. `force` cuts everything again. A
    recording that could not be cut is reported on every run. It is tried again when the model, the
    dictionary or the language changes.
    """

    root: Path
    force: bool
    jobs: int | None
    progress: TextIO | None

    def __call__(
        self, corpus: Corpus, sources: Sources, settings: Settings, words: Callable[[], list[Entry]]
    ) -> Corpus:
        """Return the corpus with each long recording replaced by its segments.

        The corpus is returned unchanged if there is no acoustic model with which to cut it. `words`
        is a function that loads the pronunciation dictionary.
        """
        limit = settings.corpus.max_seconds
        long = {
            _key(utterance, sources): utterance
            for utterance in corpus
            if cutting.is_long(utterance, limit)
        }
        long_ids = {utterance.id for utterance in long.values()}
        short = Corpus(utterance for utterance in corpus if utterance.id not in long_ids)
        record = ProjectRecord(self.root).cuts
        if self.force or not all(
            record.is_success(key, utterance) for key, utterance in long.items()
        ):
            has_model = not long or self._cut(record, long, short, sources, words())
            if not has_model:
                return corpus
        record.save(long)
        if not long:
            return corpus
        segments = [
            segment
            for key, utterance in long.items()
            for segment in record.segments(key, utterance)
        ]
        if not (segments or short):
            raise InputError("\n".join(record.warnings()))
        for warning in record.warnings():
            log.warning("%s", warning)
        return corpus.with_segments(long.values(), segments)

    def _cut(
        self,
        record: CutRecord,
        long: Mapping[str, Utterance],
        short: Corpus,
        sources: Sources,
        entries: Sequence[Entry],
    ) -> bool:
        """Cut long recordings into segments, and add the results to `record`.

        A recording is skipped if it was cut before, or if cutting it failed with the same model,
        dictionary and language. `long` maps the key of each long recording in `record` to the
        recording. `short` has the rest of the corpus. Return False if there is something to cut,
        but no model with which to cut it.
        """
        tools = _digest_of_tools(short, sources, entries)
        due = {
            key: utterance
            for key, utterance in long.items()
            if self.force
            or not (record.is_success(key, utterance) or record.has_failed_with(key, tools))
        }
        if not due:
            return True
        model = self._model(list(long.values()), short, sources, entries)
        if model is None:
            return False
        lexicon = cutting.lexicon_for(model, entries, sources.number_language)
        has_others = bool(short) or len(due) < len(long)
        cut = cutting.cut_for_training(
            model, list(due.values()), lexicon, self.jobs, self.progress, has_others=has_others
        )
        by_recording = defaultdict(list)
        for segment in cut.segments:
            by_recording[segment.id.rpartition("-")[0]].append(segment)
        for key, utterance in due.items():
            record.add(key, utterance, by_recording[utterance.id], tools)
        return True

    def _model(
        self, long: Sequence[Utterance], short: Corpus, sources: Sources, entries: Sequence[Entry]
    ) -> AcousticModel | None:
        """Return an acoustic model with which to cut the long recordings, or None.

        It is the model of --segment-with, or else en-us if that suits the dictionary. Otherwise a
        small model is trained on the short utterances and on subtitled speech, if there is enough
        of them. The last resort is en-us, with the dictionary's phones mapped to its own.
        """
        if sources.segment_with:
            return AcousticModel.load(sources.segment_with)
        english = AcousticModel.load(BUILT_IN)
        if english.suits(entries):
            return english
        subtitled = [segment for utterance in long for segment in _by_subtitles(utterance)]
        # is_long(..., 0) leaves out unreadable audio, which validation reports later.
        speech = [
            utterance
            for utterance in (*short, *subtitled)
            if utterance.text and cutting.is_long(utterance, 0)
        ]
        least, most = FIRST_MODEL_SECONDS
        if not entries:
            return None
        seconds = sum(utterance.duration() for utterance in speech)
        if seconds < least:
            return self._mapped_model(english, [*long, *short], entries, sources.number_language)
        log.info("A first model is being trained on the short utterances, to cut the long ones")
        try:
            return self._first_model(speech[:: int(seconds // most) + 1], sources, entries)
        except InputError as error:
            advice = "Name a model that can cut the long recordings with --segment-with"
            raise InputError(f"a first model could not be trained: {error}\n{advice}") from error

    def _mapped_model(
        self,
        english: AcousticModel,
        speech: Sequence[Utterance],
        entries: Sequence[Entry],
        language: str | None,
    ) -> AcousticModel | None:
        """Return a model of the dictionary's phones, made from `english` and adapted to `speech`.

        Return None if those phones are neither IPA nor letters.
        """
        foreign = foreign_phones.find(english, Lexicon(entries, (), english.phones), (), None)
        if not foreign:
            return None
        log.info("%s is being adapted to the dictionary's phones, to cut the recordings", BUILT_IN)
        model = foreign.model(foreign.nearest())
        lexicon = cutting.lexicon_for(model, entries, language)
        read = texts.read(speech, lexicon, GUESS)
        n_threads = self.jobs or parallel.usable_cores()
        adapted = self_adaptation.adapted(
            model, foreign, speech, lexicon, read, n_threads, self.progress
        )
        return adapted.model

    def _first_model(
        self, speech: Sequence[Utterance], sources: Sources, entries: Sequence[Entry]
    ) -> AcousticModel:
        """Train and return a small acoustic model, with which to cut the long recordings.

        It is trained on the utterances `speech`, in a temporary project.
        """
        with tempfile.TemporaryDirectory(prefix="pstrain-") as name:
            folder = Path(name, "project")
            text = Path(name, "speech.csv")
            words = Path(name, "words.dict")
            config = Path(name, "config.yaml")
            tables.write(text, speech)
            dictionary.write(words, entries)
            files.write_text(config, _FIRST_SETTINGS)
            first_sources = Sources(
                config=config,
                transcription=text,
                filler_dict=sources.filler_dict,
                dictionaries=(words,),
                language=sources.number_language,
            )
            project_files.set_up(folder, first_sources, force=False)
            project = Project.open(folder, None, None)
            with opened(project, project.stages(_FIRST_TARGET), None, self.jobs) as work:
                trained = work.build(work.prepare({"test_fraction": 0}), _FIRST_TARGET, None)
            return AcousticModel.load(folder / trained.model.folder)


def _key(utterance: Utterance, sources: Sources) -> str:
    """Return the digest that identifies a long recording among the saved results of cutting.

    It changes with the recording's audio file and text, and with the name given to --segment-with.
    """
    size_and_time = (changes.signature(Path(utterance.audio or "")) or ())[:2]
    model = sources.segment_with and sources.segment_with.name
    return digest_of([utterance.id, utterance.text, utterance.span, size_and_time, model])


def _digest_of_tools(short: Corpus, sources: Sources, entries: Sequence[Entry]) -> str:
    """Return a digest of the pstrain version, model, dictionary and language used for cutting.

    A long recording that could not be cut is tried again when this digest changes.
    """
    folder = sources.segment_with
    if folder:
        paths = sorted(folder.glob("[!.]*"))
        model = [folder.name, *(ownership.digest(path.resolve()) for path in paths)]
    else:  # a first model would be trained on the short utterances
        model = [f"{utterance.id} {utterance.text}" for utterance in short]
    words = [(entry.word, entry.phones) for entry in entries]
    return digest_of([__version__, model, words, sources.number_language])


def _by_subtitles(utterance: Utterance) -> Iterator[Utterance]:
    """Yield rough segments of a recording, from the times of its subtitles.

    Subtitle times are inexact. Neighbouring subtitles are therefore joined, which leaves fewer
    boundaries that can be wrong.
    """
    joined: list[Interval] = []
    end_of_audio = utterance.duration()
    for cue in utterance.cues:
        if joined and 1000 * (cue.end - joined[-1].start) <= cutting.MAX_MS:
            joined[-1] = Interval(joined[-1].start, cue.end, f"{joined[-1].text} {cue.text}")
        else:
            joined.append(cue)
    for number, (start, end, text) in enumerate(joined):
        span = max(0, start - _CUE_MARGIN_SECONDS), min(end + _CUE_MARGIN_SECONDS, end_of_audio)
        if 0 < span[1] - span[0] <= limits.TRAINING_SECONDS:
            yield replace(utterance, id=f"{utterance.id}-cue{number}", span=span, text=text)
