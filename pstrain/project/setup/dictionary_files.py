"""Make a project's dictionary, filler dictionary and phone set from its sources."""

from collections.abc import Collection
from pathlib import Path

from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary, phone_list, transcript
from pstrain.formats.text.dictionary import Entry
from pstrain.project import layout
from pstrain.project.config.settings import Settings
from pstrain.project.setup.sources import Sources
from pstrain.storage import files
from pstrain.storage.ownership import Ledger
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
    """Return the entries that the project's dictionary is about to have."""
    main = root / settings.dictionary.main_dict
    entries = all_entries(sources.dictionaries or [main] * main.exists())
    if rules_of(sources.dictionaries):
        entries += _by_rules(entries, None, sources, corpus, root, settings)
    return patched(entries, root / layout.PATCH)


def planned_texts(
    root: Path, sources: Sources, settings: Settings, ledger: Ledger, corpus: Corpus
) -> dict[Path, str]:
    """Return the text of each file that is to be written, by its path."""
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
    oov.complete(lexicon, texts)
    return [entry for entry in lexicon.entries.values() if not entry.line]


def derive_phones(root: Path, settings: Settings, ledger: Ledger) -> None:
    """Write the phone set from the dictionaries, unless the user has given or edited one."""
    paths = settings.dictionary
    words, fillers, phones = root / paths.main_dict, root / paths.filler_dict, root / paths.phoneset
    is_ours = ledger.notes.get("phones are derived") and not ledger.is_users(phones)
    if words.exists() and (is_ours or not phones.exists()):
        entries = [*dictionary_entries(words), *dictionary.read(fillers)]
        ledger.notes["phones are derived"] = True
        ledger.write({phones: "".join(f"{phone}\n" for phone in phones_of(entries))})
