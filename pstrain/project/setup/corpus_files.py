"""Read the corpus that a project is set up from, and make the project's own lists of it."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pstrain.corpus.corpus import Corpus, read_with
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.corpus.layouts.tier_choice import TierChoice
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup import separate_test
from pstrain.project.setup.sources import Sources
from pstrain.storage.ownership import Ledger

log = logging.getLogger(__name__)


def read(
    root: Path, given: Sources, earlier: Sources, settings: Settings, ledger: Ledger
) -> tuple[Sources, Corpus]:
    """Return the sources, with the corpus's places as they turned out, and the corpus."""
    sources = given.over(earlier)
    audio, text = sources.audio, sources.transcription
    own_audio, own_text = root / settings.audio_folder, root / settings.corpus.transcription_file
    if audio and audio.resolve() == root:
        raise InputError("holds the recordings, so give the project a folder of its own", audio)
    if not text and own_text.exists() and not ledger.notes.get("text is with the audio"):
        text = own_text
    ledger.notes["text is with the audio"] = text is None
    places = [audio]
    if given.transcription and not given.audio:
        has_audio = own_audio.is_dir() and any(map(is_audio, walk(own_audio)))
        places = [audio] * bool(earlier.audio or earlier.transcription)
        places += [own_audio] * has_audio + [None]  # the last is near the text
    choice = TierChoice(sources.tiers)
    tried = {}
    for place in dict.fromkeys(places):
        tried[place] = corpus = read_with(choice, place, text)
        if _n_found(corpus) == len(corpus):
            break
    audio = max(tried, key=lambda place: _n_found(tried[place]))
    corpus = tried[audio]
    if sources.test_audio or sources.test_transcription:
        if is_own_text(corpus, root, settings):
            raise UsageError("a test corpus needs a --transcription that is not the project's own")
        tests = read_with(choice, sources.test_audio, sources.test_transcription)
        if not sources.test_audio and audio and _n_found(tests) < len(tests):
            tests = max(tests, read_with(choice, audio, sources.test_transcription), key=_n_found)
        corpus = separate_test.joined(corpus, tests)
    if not given.tiers and not choice.has_met_tiers:
        sources = replace(sources, tiers=())  # they were those of a corpus that has been replaced
    else:
        choice.check(text or audio)
        choice.report()
    for problem in corpus.faults().summary():
        log.warning("%s", problem)
    corpus.report_untranscribed()
    return replace(sources, audio=audio, transcription=text), corpus


def _n_found(corpus: Corpus) -> int:
    return sum(utterance.audio is not None for utterance in corpus)


def is_own_text(corpus: Corpus, root: Path, settings: Settings) -> bool:
    source = corpus[0].source
    return bool(
        source and source.resolve() == (root / settings.corpus.transcription_file).resolve()
    )


def planned_texts(corpus: Corpus, root: Path, settings: Settings) -> dict[Path, str]:
    """Return the transcription and speakers. Line numbers stay those of the user's file."""
    ordered = sorted(corpus, key=lambda utterance: (utterance.source, utterance.line))
    own_text = root / settings.corpus.transcription_file
    texts = {own_text: _lines(map(Utterance.transcript_line, ordered))}
    if is_own_text(corpus, root, settings):
        texts = {}
    if tested := separate_test.ids(corpus):
        texts[root / layout.TEST_IDS] = _lines(tested)
    if speakers := [f"{u.id} {' '.join(u.speaker.split())}" for u in corpus if u.speaker]:
        texts[root / layout.SPEAKERS] = _lines(speakers)
    return texts


def _lines(items: Iterable[object]) -> str:
    return "".join(f"{item}\n" for item in items)
