"""Cut the recordings of a corpus that are too long to train on, as a project is set up."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

from pstrain import __version__, limits
from pstrain.alignment import cutting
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

log = logging.getLogger(__name__)

FIRST_MODEL_SECONDS = 120, 3600  # the least and the most speech that it is trained on
_FIRST_TARGET = "cd-2g"
_FIRST_SETTINGS = "training: {lda_dimension: 0, copies: 0, compound_questions: false}"
_CUE_MARGIN_SECONDS = 0.3


@dataclass(frozen=True)
class Cutter:
    """Cuts once, and remembers the segments, so that later runs train on the same.

    A cut that failed is reported on every run, and is tried again if the tools have changed.
    """

    root: Path
    force: bool
    jobs: int | None
    progress: TextIO | None

    def __call__(
        self, corpus: Corpus, sources: Sources, settings: Settings, words: Callable[[], list[Entry]]
    ) -> Corpus:
        """Return the corpus with segments for long recordings, or as it is if no model can cut."""
        limit = settings.corpus.max_seconds
        long = {_key(each, sources): each for each in corpus if cutting.is_long(each, limit)}
        long_ids = {each.id for each in long.values()}
        short = Corpus(each for each in corpus if each.id not in long_ids)
        record = ProjectRecord(self.root).cuts
        if self.force or not all(record.is_success(key, each) for key, each in long.items()):
            has_model = not long or self._cut(record, long, short, sources, words())
            if not has_model:
                return corpus
        record.save(long)
        if not long:
            return corpus
        segments = [part for key, each in long.items() for part in record.segments(key, each)]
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
        """Cut the recordings that are new, and retry failures. Return False if no model can."""
        tools = _digest_of_tools(short, sources, entries)
        due = {
            key: each
            for key, each in long.items()
            if self.force
            or not (record.is_success(key, each) or record.has_failed_with(key, tools))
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
        for key, each in due.items():
            record.add(key, each, by_recording[each.id], tools)
        return True

    def _model(
        self, long: Sequence[Utterance], short: Corpus, sources: Sources, entries: Sequence[Entry]
    ) -> AcousticModel | None:
        if sources.segment_with:
            return AcousticModel.load(sources.segment_with)
        english = AcousticModel.load(BUILT_IN)
        if english.suits(entries):
            return english
        hinted = [part for each in long for part in _by_subtitles(each)]
        # Those that cannot be read are left for validation to report.
        speech = [each for each in (*short, *hinted) if each.text and cutting.is_long(each, 0)]
        least, most = FIRST_MODEL_SECONDS
        if not entries or (seconds := sum(each.duration() for each in speech)) < least:
            return None
        log.info("A first model is being trained on the short utterances, to cut the long ones")
        try:
            return self._first_model(speech[:: int(seconds // most) + 1], sources, entries)
        except InputError as error:
            advice = "Name a model that can cut the long recordings with --segment-with"
            raise InputError(f"a first model could not be trained: {error}\n{advice}") from error

    def _first_model(
        self, speech: Sequence[Utterance], sources: Sources, entries: Sequence[Entry]
    ) -> AcousticModel:
        with tempfile.TemporaryDirectory(prefix="pstrain-") as name:
            folder = Path(name, "project")
            tables.write(text := Path(name, "speech.csv"), speech)
            dictionary.write(words := Path(name, "words.dict"), entries)
            files.write_text(plain := Path(name, "config.yaml"), _FIRST_SETTINGS)
            own = Sources(
                config=plain,
                transcription=text,
                filler_dict=sources.filler_dict,
                dictionaries=(words,),
                language=sources.number_language,
            )
            project_files.set_up(folder, own, force=False)
            project = Project.open(folder, None, None)
            with opened(project, project.stages(_FIRST_TARGET), None, self.jobs) as work:
                trained = work.build(work.prepare({"test_fraction": 0}), _FIRST_TARGET, None)
            return AcousticModel.load(folder / trained.model.folder)


def _key(utterance: Utterance, sources: Sources) -> str:
    size_and_time = (changes.signature(Path(utterance.audio or "")) or ())[:2]
    model = sources.segment_with and sources.segment_with.name
    return digest_of([utterance.id, utterance.text, utterance.span, size_and_time, model])


def _digest_of_tools(short: Corpus, sources: Sources, entries: Sequence[Entry]) -> str:
    """Return a digest of all that decides how well a recording is cut, besides itself."""
    if folder := sources.segment_with:
        paths = sorted(folder.glob("[!.]*"))
        model = [folder.name, *(ownership.digest(path.resolve()) for path in paths)]
    else:  # a first model may be trained on these
        model = [f"{each.id} {each.text}" for each in short]
    words = [(entry.word, entry.phones) for entry in entries]
    return digest_of([__version__, model, words, sources.number_language])


def _by_subtitles(utterance: Utterance) -> Iterator[Utterance]:
    """Yield rough segments. Subtitles are joined, so that fewer of their times matter."""
    joined, end_of_audio = list[Interval](), utterance.duration()
    for cue in utterance.cues:
        if joined and 1000 * (cue.end - joined[-1].start) <= cutting.MAX_MS:
            joined[-1] = Interval(joined[-1].start, cue.end, f"{joined[-1].text} {cue.text}")
        else:
            joined.append(cue)
    for number, (start, end, text) in enumerate(joined):
        span = max(0, start - _CUE_MARGIN_SECONDS), min(end + _CUE_MARGIN_SECONDS, end_of_audio)
        if 0 < span[1] - span[0] <= limits.TRAINING_SECONDS:
            yield replace(utterance, id=f"{utterance.id}-cue{number}", span=span, text=text)
