"""Make a project, or bring one up to date with its sources. Nothing of the user's is lost."""

import contextlib
import functools
import logging
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from pstrain import files, locks
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts.listing import is_audio, walk
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError
from pstrain.formats import dictionary, phone_list, transcript
from pstrain.formats.dictionary import Entry
from pstrain.formats.mdef_table import SILENCE
from pstrain.ownership import Ledger
from pstrain.project import layout, separate_test
from pstrain.project.audio_folder import AudioFolder
from pstrain.project.config_file import ConfigFile
from pstrain.project.settings import Settings
from pstrain.project.sources import LEDGER, Sources
from pstrain.text import guessing, rules
from pstrain.text.dictionaries import (
    all_entries,
    dictionary_entries,
    patched,
    phones_of,
    rules_of,
)
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

CutRecordings = Callable[[Corpus, Sources, Settings, Callable[[], list[Entry]]], Corpus]

_USUAL_FILLERS = "".join(f"{marker} {SILENCE}\n" for marker in transcript.MARKERS)
_LOCK = Path("etc/.lock")
_WAIT_SECONDS = 10  # for the setup of another experiment that was started along with this one


def has_been_set_up(folder: Path) -> bool:
    return (folder / layout.CONFIG).exists() or (folder / LEDGER).exists()


@contextlib.contextmanager
def turn(folder: Path) -> Iterator[None]:
    """Keep other setups out of a project. A failure that writes nothing leaves no folder."""
    if folder.is_file():
        raise InputError("is a file; name a folder for the project", folder)
    new = [path for path in (folder / "etc", folder) if not path.exists()]
    try:
        with locks.held(folder / _LOCK, folder, wait_seconds=_WAIT_SECONDS):
            yield
    except BaseException:
        if new and {*folder.glob("etc/*")} <= {folder / _LOCK}:
            shutil.rmtree(folder / "etc", ignore_errors=True)
            if folder in new and folder.exists() and not any(folder.iterdir()):
                folder.rmdir()
        raise


def set_up(
    folder: Path,
    given: Sources,
    *,
    force: bool,
    or_letters: bool = False,
    cut: CutRecordings | None = None,
) -> None:
    """Read and check everything, and only then write. The caller must have its `turn`.

    With `or_letters`, a project that has no dictionary spells its words by their letters.
    `cut` replaces long recordings by their segments.
    """
    root = folder.resolve()
    ledger = Ledger(root / LEDGER, root)
    remembered = Sources.remembered(root)
    earlier = remembered.present(given)
    sources = given.over(earlier)
    config = ConfigFile(root, sources.config, ledger, force)
    corpus = Corpus([])
    if sources.audio or sources.transcription:
        sources, corpus = _read_corpus(root, given, earlier, config.settings, ledger)
        remembered = replace(remembered, audio=None, transcription=None)
    elif given.test_audio or given.test_transcription:
        raise UsageError("a test corpus needs --audio or --transcription for the training speech")
    elif ledger.paths() and "sources" not in ledger.notes:
        log.warning(
            "this project has no record of its sources; name them once, and it follows them"
        )
    has_dictionary = sources.dictionaries or (root / config.settings.dictionary.main_dict).exists()
    if or_letters and not has_dictionary:
        log.warning(
            "no --dictionary was given, so each word's letters stand for its phones. A "
            "pronouncing dictionary, such as en-us, or espeak:LANGUAGE, makes a better model"
        )
        sources = replace(sources, dictionaries=(Path(rules.LETTERS),))
    if corpus:
        # The project's own transcription is never rewritten, so its recordings cannot be cut.
        if cut and not _is_own_text(corpus, root, config.settings):
            words = functools.partial(_words, root, sources, config.settings, corpus)
            corpus = cut(corpus, sources, config.settings, words)
        config.suit(corpus)
    note = sources.over(remembered).as_note(root)
    if note != Sources().as_note(root) or not ledger.paths():
        ledger.notes["sources"] = note
    settings = config.settings
    texts = _dictionary_texts(root, sources, settings, ledger, corpus)
    texts |= config.texts() | (_corpus_texts(corpus, root, settings) if corpus else {})
    optional = filter(Path.exists, (root / layout.SPEAKERS, root / layout.TEST_IDS))
    obsolete = [path for path in optional if corpus and not ledger.is_users(path)]
    audio_folder = root / settings.audio_folder
    audio = AudioFolder(audio_folder, settings.audio.format, corpus, root, copy=sources.copy_audio)
    has_work = (
        ledger.changes(texts, force=force)
        or not ledger.is_saved()
        or set(obsolete) - texts.keys()
        or config.needs_revising
        or audio.has_work()
    )
    experiments = root / settings.experiments.directory
    with contextlib.ExitStack() as stack:
        for lock in sorted(experiments.glob(f"*/{layout.EXPERIMENT_LOCK}")) if has_work else ():
            stack.enter_context(locks.held(lock, root))
        ledger.write(texts, obsolete, force=force)
        config.revise()
        own = experiments / settings.experiments.default_name
        subfolders = (own / name for name in layout.EXPERIMENT_FOLDERS)
        for path in audio_folder, root / layout.FEATURES, *subfolders:
            path.mkdir(parents=True, exist_ok=True)
        _derive_phones(root, settings, ledger)
        ledger.save()
        audio.fill()


def _read_corpus(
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
    tried = {}
    for place in dict.fromkeys(places):
        tried[place] = corpus = Corpus.read(place, text)
        if _n_found(corpus) == len(corpus):
            break
    audio = max(tried, key=lambda place: _n_found(tried[place]))
    corpus = tried[audio]
    if sources.test_audio or sources.test_transcription:
        if _is_own_text(corpus, root, settings):
            raise UsageError("a test corpus needs a --transcription that is not the project's own")
        tests = Corpus.read(sources.test_audio, sources.test_transcription)
        if not sources.test_audio and audio and _n_found(tests) < len(tests):
            tests = max(tests, Corpus.read(audio, sources.test_transcription), key=_n_found)
        corpus = separate_test.joined(corpus, tests)
    for problem in corpus.faults().summary():
        log.warning("%s", problem)
    corpus.report_untranscribed()
    return replace(sources, audio=audio, transcription=text), corpus


def _n_found(corpus: Corpus) -> int:
    return sum(utterance.audio is not None for utterance in corpus)


def _is_own_text(corpus: Corpus, root: Path, settings: Settings) -> bool:
    source = corpus[0].source
    return bool(
        source and source.resolve() == (root / settings.corpus.transcription_file).resolve()
    )


def _words(root: Path, sources: Sources, settings: Settings, corpus: Corpus) -> list[Entry]:
    """Return the entries that the project's dictionary is about to have."""
    main = root / settings.dictionary.main_dict
    entries = all_entries(sources.dictionaries or [main] * main.exists())
    if rules_of(sources.dictionaries):
        entries += _by_rules(entries, None, sources, corpus, root, settings)
    return patched(entries, root / layout.PATCH)


def _corpus_texts(corpus: Corpus, root: Path, settings: Settings) -> dict[Path, str]:
    """Return the transcription and speakers. Line numbers stay those of the user's file."""
    ordered = sorted(corpus, key=lambda utterance: (utterance.source, utterance.line))
    own_text = root / settings.corpus.transcription_file
    texts = {own_text: _lines(map(Utterance.transcript_line, ordered))}
    if _is_own_text(corpus, root, settings):
        texts = {}
    if tested := separate_test.ids(corpus):
        texts[root / layout.TEST_IDS] = _lines(tested)
    if speakers := [f"{u.id} {' '.join(u.speaker.split())}" for u in corpus if u.speaker]:
        texts[root / layout.SPEAKERS] = _lines(speakers)
    return texts


def _dictionary_texts(
    root: Path, sources: Sources, settings: Settings, ledger: Ledger, corpus: Corpus
) -> dict[Path, str]:
    paths, texts = settings.dictionary, {}
    phoneset = sources.phoneset
    if phoneset:
        ledger.notes["phones are derived"] = False
        texts[paths.phoneset] = files.read_text(phoneset)
    elif (root / paths.phoneset).exists() and not ledger.notes.get("phones are derived"):
        phoneset = root / paths.phoneset
    phones = phone_list.read(phoneset) if phoneset else None
    if sources.dictionaries:
        entries = all_entries(sources.dictionaries, phones)
        if rules_of(sources.dictionaries):
            entries += _by_rules(entries, phones, sources, corpus, root, settings)
        if entries:
            texts[paths.main_dict] = dictionary.as_text(entries)
    if sources.filler_dict:
        texts[paths.filler_dict] = dictionary.as_text(dictionary.read(sources.filler_dict))
    elif not (root / paths.filler_dict).exists():
        texts[paths.filler_dict] = _USUAL_FILLERS
    given = sources.phoneset, sources.filler_dict, *sources.dictionaries
    main = (root / paths.main_dict).resolve()
    if sources.dictionaries[1:] and main in (path.resolve() for path in sources.dictionaries):
        raise InputError(f"is the project's own; to add words to it, write {layout.PATCH}", main)
    in_place = {path.resolve() for path in given if path}
    return {root / p: text for p, text in texts.items() if (root / p).resolve() not in in_place}


def _by_rules(
    entries: list[Entry],
    phones: Collection[str] | None,
    sources: Sources,
    corpus: Corpus,
    root: Path,
    settings: Settings,
) -> list[Entry]:
    """Return entries for the words of the corpus that `entries` lack."""
    texts, own_text = [u.text for u in corpus], root / settings.corpus.transcription_file
    if not texts and own_text.exists():
        texts += [" ".join(line.words) for line in transcript.read(own_text)]
    path = sources.filler_dict or root / settings.dictionary.filler_dict
    fillers, names = dictionary.read(path) if path.exists() else [], sources.dictionaries
    lexicon = Lexicon(entries, fillers, phones, sources.number_language, rules_of(names))
    guessing.complete(lexicon, texts)
    return [entry for entry in lexicon.entries.values() if not entry.line]


def _derive_phones(root: Path, settings: Settings, ledger: Ledger) -> None:
    """Write the phone set from the dictionaries, unless the user has given or edited one."""
    paths = settings.dictionary
    words, fillers, phones = root / paths.main_dict, root / paths.filler_dict, root / paths.phoneset
    is_ours = ledger.notes.get("phones are derived") and not ledger.is_users(phones)
    if words.exists() and (is_ours or not phones.exists()):
        entries = [*dictionary_entries(words), *dictionary.read(fillers)]
        ledger.notes["phones are derived"] = True
        ledger.write({phones: _lines(phones_of(entries))})


def _lines(items: Iterable[object]) -> str:
    return "".join(f"{item}\n" for item in items)
