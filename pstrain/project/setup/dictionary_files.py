"""Make a project's dictionary, filler dictionary and phone set from what the user gave to setup."""

from collections.abc import Collection
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary, phone_list, transcript
from pstrain.formats.text.dictionary import Entry
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup.record import ProjectRecord
from pstrain.project.setup.sources import Sources
from pstrain.storage import files
from pstrain.text import oov
from pstrain.text.dictionaries import (
    all_entries,
    dictionary_entries,
    patched,
    phones_of,
    rules_of,
)
from pstrain.text.lexicon import Lexicon

_USUAL_FILLERS = "".join(f"{marker} {SILENCE}\n" for marker in transcript.MARKERS)


def planned_entries(
    root: Path, sources: Sources, settings: Settings, corpus: Corpus
) -> list[Entry]:
    """Return the entries that the project's dictionary will have after setup.

    They include the user's corrections from shared/patch.dict.
    """
    main = root / settings.dictionary.main_dict
    dictionaries = sources.dictionaries
    if not dictionaries and main.exists():
        dictionaries = (main,)
    entries = all_entries(dictionaries)
    if rules_of(sources.dictionaries):
        entries += _entries_by_rules(entries, None, sources, corpus, root, settings)
    return patched(entries, root / layout.PATCH)


def planned_texts(
    record: ProjectRecord, sources: Sources, settings: Settings, corpus: Corpus
) -> dict[Path, str]:
    """Return {path: text} for the dictionary, filler dictionary and phone set that need writing."""
    root = record.root
    main_path = root / settings.dictionary.main_dict
    filler_path = root / settings.dictionary.filler_dict
    phones_path = root / settings.dictionary.phoneset
    texts = {}
    phones = None  # the user's phone set, against which the dictionaries are checked
    if sources.phoneset:
        record.phones_are_derived = False
        texts[phones_path] = files.read_text(sources.phoneset)
        phones = phone_list.read(sources.phoneset)
    elif phones_path.exists() and not record.phones_are_derived:
        phones = phone_list.read(phones_path)
    if sources.dictionaries:
        entries = all_entries(sources.dictionaries, phones)
        if rules_of(sources.dictionaries):
            entries += _entries_by_rules(entries, phones, sources, corpus, root, settings)
        if entries:
            texts[main_path] = dictionary.as_text(entries)
    if sources.filler_dict:
        texts[filler_path] = dictionary.as_text(dictionary.read(sources.filler_dict))
    elif not filler_path.exists():
        texts[filler_path] = _USUAL_FILLERS
    dictionaries = {path.resolve() for path in sources.dictionaries}
    if len(sources.dictionaries) > 1 and main_path.resolve() in dictionaries:
        cause = f"is the project's own; to add words to it, write {layout.PATCH}"
        raise InputError(cause, main_path.resolve())
    # A source may be the project's own file. Never write over a source.
    other_sources = {path.resolve() for path in (sources.phoneset, sources.filler_dict) if path}
    source_paths = dictionaries | other_sources
    return {path: text for path, text in texts.items() if path.resolve() not in source_paths}


def _entries_by_rules(
    entries: list[Entry],
    phones: Collection[str] | None,
    sources: Sources,
    corpus: Corpus,
    root: Path,
    settings: Settings,
) -> list[Entry]:
    """Generate pronunciations for the words of the corpus that are not in `entries`.

    They come from the letter-to-sound rules that --dictionary names, such as eSpeak.
    """
    texts = [utterance.text for utterance in corpus]
    project_text = root / settings.corpus.transcription_file
    if not texts and project_text.exists():
        texts = [" ".join(line.words) for line in transcript.read(project_text)]
    filler_path = sources.filler_dict or root / settings.dictionary.filler_dict
    fillers = dictionary.read(filler_path) if filler_path.exists() else []
    rules = rules_of(sources.dictionaries)
    lexicon = Lexicon(entries, fillers, phones, sources.number_language, rules)
    oov.complete(lexicon, texts)
    # An entry that a rule made comes from no file, so it has no line number.
    return [entry for entry in lexicon.entries.values() if not entry.line]


def derive_phones(record: ProjectRecord, settings: Settings) -> None:
    """Write the phone set from the dictionaries, unless the user has given or edited one."""
    main_path = record.root / settings.dictionary.main_dict
    filler_path = record.root / settings.dictionary.filler_dict
    phones_path = record.root / settings.dictionary.phoneset
    is_ours = record.phones_are_derived and not record.ledger.is_users(phones_path)
    if main_path.exists() and (is_ours or not phones_path.exists()):
        entries = [*dictionary_entries(main_path), *dictionary.read(filler_path)]
        record.phones_are_derived = True
        record.update_ledger()
        record.ledger.write({phones_path: "".join(f"{phone}\n" for phone in phones_of(entries))})
