"""Read the corpus that a project is set up from, and make the project's text files about it.

Those files are the transcription, the list of speakers, the ids of a separate test corpus, and any
times of words and phones that are kept.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.corpus import kept_times, marks_table
from pstrain.corpus.corpus import Corpus, read_with, untranscribed_in
from pstrain.corpus.layouts.listing import walk
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.audio.audio_file import has_audio_suffix
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.setup.sources import Sources

log = logging.getLogger(__name__)

# The metadata of every utterance from a separate test corpus. Its segments inherit it.
_TEST_METADATA = {"pstrain part": "test"}


def read(
    record: ProjectRecord, given: Sources, earlier: Sources, settings: Settings
) -> tuple[Sources, Corpus]:
    """Read the training corpus and any test corpus, and return them as one corpus.

    `given` has the paths and options of this setup command, and `earlier` has those saved by
    earlier ones. The first result is the two merged, with the audio folder and the transcription
    that were really used. The second result is the corpus.
    """
    root = record.root
    sources = given.over(earlier)
    if sources.audio and sources.audio.resolve() == root:
        cause = "holds the recordings, so give the project a folder of its own"
        raise InputError(cause, sources.audio)
    text = sources.transcription
    project_text = root / settings.corpus.transcription_file
    if not text and project_text.exists() and not record.text_is_with_audio:
        text = project_text
    record.text_is_with_audio = text is None
    tiers = TierChoice(sources.tiers)
    folders = _possible_audio_folders(given, earlier, root / settings.audio_folder)
    audio, corpus = _read_with_best_audio(tiers, folders, text)
    corpus = kept_times.chosen(corpus, sources.keep_times)
    if sources.test_audio or sources.test_transcription:
        if is_own_text(corpus, root, settings):
            raise UsageError("a test corpus needs a --transcription that is not the project's own")
        folders = [sources.test_audio] if sources.test_audio else [None, audio]
        _, tests = _read_with_best_audio(tiers, folders, sources.test_transcription)
        corpus = _with_tests(corpus, tests)
    if not given.tiers and not tiers.has_met_tiers:
        sources = replace(sources, tiers=())  # any remembered tiers belonged to an earlier corpus
    else:
        tiers.check(text or audio)
        tiers.report()
    for problem in corpus.faults().summary():
        log.warning("%s", problem)
    corpus.report_untranscribed()
    return replace(sources, audio=audio, transcription=text), corpus


def _possible_audio_folders(
    given: Sources, earlier: Sources, project_audio: Path
) -> list[Path | None]:
    """Return the folders that may hold the corpus's recordings, the likeliest first.

    None in the list means that the recordings are looked for beside the transcription.
    """
    if given.audio or not given.transcription:
        return [given.audio or earlier.audio]
    folders: list[Path | None] = []
    if earlier.audio or earlier.transcription:
        folders.append(earlier.audio)
    if project_audio.is_dir() and any(map(has_audio_suffix, walk(project_audio))):
        folders.append(project_audio)
    return [*folders, None]


def _read_with_best_audio(
    tiers: TierChoice, folders: Sequence[Path | None], text: Path | None
) -> tuple[Path | None, Corpus]:
    """Read the transcription `text` with each of the audio `folders`, and choose the best.

    Return the folder that has recordings for the most utterances, and the corpus read with it.
    """
    corpora = {}
    for folder in dict.fromkeys(folders):
        corpus = read_with(tiers, folder, text)
        corpora[folder] = corpus
        if _count_with_audio(corpus) == len(corpus):
            break
    best = max(corpora, key=lambda folder: _count_with_audio(corpora[folder]))
    return best, corpora[best]


def _count_with_audio(corpus: Corpus) -> int:
    return sum(utterance.audio is not None for utterance in corpus)


def _with_tests(training: Corpus, tests: Corpus) -> Corpus:
    """Join a training corpus and a test corpus, and mark the test utterances.

    Audio that is in both is used only for testing. If any id is in both, every test id gets the
    prefix "test-".
    """
    tested = set(map(Utterance.sound_key, tests))
    kept = []
    shared_ids = []
    for utterance in training:
        if utterance.audio and utterance.sound_key() in tested:
            shared_ids.append(utterance.id)
        else:
            kept.append(utterance)
    if shared_ids:
        log.warning("in the test corpus too, and so not trained on: %s", some_of(shared_ids, 3))
    names = {Path(utterance.id).name.lower() for utterance in kept}
    ids_clash = any(Path(utterance.id).name.lower() in names for utterance in tests)
    for utterance in tests:
        name = f"test-{utterance.id.replace('/', '-')}" if ids_clash else utterance.id
        kept.append(replace(utterance, id=name, metadata=_TEST_METADATA))
    return Corpus(kept, untranscribed_in(training, tests), training.folder)


def is_own_text(corpus: Corpus, root: Path, settings: Settings) -> bool:
    """Return whether a corpus was read from the transcription file of the project at `root`."""
    source = corpus[0].source
    project_text = root / settings.corpus.transcription_file
    return bool(source and source.resolve() == project_text.resolve())


def planned_texts(corpus: Corpus, root: Path, settings: Settings) -> dict[Path, str]:
    """Return {path: text} for the project's transcription, test ids, speakers and kept times.

    Nothing is written yet. A file that is not needed is left out.
    """
    texts = {}
    if not is_own_text(corpus, root, settings):
        # Keep the order of the user's file, so that line numbers in messages suit both files.
        ordered = sorted(corpus, key=lambda utterance: (utterance.source, utterance.line))
        transcripts = map(Utterance.transcript_line, ordered)
        texts[root / settings.corpus.transcription_file] = _as_lines(transcripts)
    test_ids = [utterance.id for utterance in corpus if utterance.metadata == _TEST_METADATA]
    if test_ids:
        texts[root / layout.TEST_IDS] = _as_lines(test_ids)
    speakers = [
        f"{utterance.id} {' '.join(utterance.speaker.split())}"
        for utterance in corpus
        if utterance.speaker
    ]
    if speakers:
        texts[root / layout.SPEAKERS] = _as_lines(speakers)
    times = marks_table.as_text(corpus)
    if times:
        texts[root / layout.TIMES] = times
    return texts


def _as_lines(items: Iterable[object]) -> str:
    return "".join(f"{item}\n" for item in items)
