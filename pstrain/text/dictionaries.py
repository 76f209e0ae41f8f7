"""Read pronunciation dictionaries, and convert them to the form that Sphinx uses.

A dictionary may be in the format of Sphinx, Kaldi, Montreal Forced Aligner (MFA) or CMUdict. The
name `en-us` stands for the dictionary that comes with PocketSphinx.
"""

import contextlib
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pstrain.errors import InputError, Kind, UsageError, some_of
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word, free_variant
from pstrain.formats.text.transcript import END, START
from pstrain.storage import files
from pstrain.storage.files import Place
from pstrain.text import probability_columns, rules
from pstrain.text.lexicon import GARBAGE, Lexicon, unknown_phone
from pstrain.text.numbers import numerals
from pstrain.text.phones import word_lists
from pstrain.text.spelling import loose

log = logging.getLogger(__name__)

Dictionaries = Place | Sequence[Place]  # files, en-us, letters or espeak:LANGUAGE

BUILT_IN = "en-us"
_LIKE_BUILT_IN = (BUILT_IN, "en", "english", "cmudict")  # what users may type for it
_HEADER = re.compile(r"words? (phones|phonemes|pronunciations?|ipa)", re.IGNORECASE)
_STRAY_SEPARATOR = re.compile(r'\S+[,;|]\S+ |\S+[,;:] |\S+ "\w')
# Kaldi's and MFA's phones for spoken noise, other noise and silence. Our silence is SIL.
_NOISE_PHONES = frozenset(("spn", "SPN", "nsn", "NSN", "sil"))
_EPSILON = "<eps>"  # Kaldi's and MFA's symbol for the empty word
_STRESSES = ("0", "1", "2")  # ARPAbet's stress marks; higher digits are tones
_SAMPLE_ENTRIES = 100  # lines that are checked for stray separators
_ARPABET_SHARE = (
    0.95  # of all phones in an ARPAbet dictionary; the rest are noises or typing errors
)
_VOWELS = frozenset("AA AE AH AO AW AX AXR AY EH ER EY IH IX IY OW OY UH UW UX".split())  # noqa: SIM905
_ARPABET = _VOWELS | set("B CH D DH DX F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split())  # noqa: SIM905


def dictionary_path(spec: str | Path) -> Path:
    """Return the path of a dictionary's file. `spec` is that path, or the name `en-us`."""
    if str(spec) != BUILT_IN or Path(spec).is_file():
        return Path(spec)
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))


def dictionary_entries(spec: str | Path, phones: Collection[str] | None = None) -> list[Entry]:
    """Read one dictionary into Sphinx's form, with numbered variants and no probabilities.

    `phones` is the phone set of the model, if it is known. Stress digits are removed unless that
    set has them. An entry whose only phone is a noise, such as spn, gets the garbage model's phone,
    unless the set has that noise. <s> and </s> are dropped, because PocketSphinx accepts them only
    in the filler dictionary.
    """
    path = dictionary_path(spec)
    if str(spec).lower().replace("_", "-") in _LIKE_BUILT_IN and not path.exists():
        cause = f"there is no such file; the built-in English dictionary is called {BUILT_IN}"
        raise InputError(cause, path, kind=Kind.MISSING_FILE)
    hash_is_phone = any(phone.startswith("#") for phone in phones or ())
    entries = dictionary.read(path, hash_is_phone=hash_is_phone)
    if entries and _HEADER.fullmatch(" ".join((entries[0].word, *entries[0].phones))):
        del entries[0]
    entries = [entry for entry in entries if entry.word[0] != "<" or not _is_marker(entry)]
    if not entries:
        raise InputError("the dictionary has no words", path)
    # Most dictionaries have only letters as phones, and so no probabilities or stress digits.
    is_plain = all(map(str.isalpha, dictionary.used_phones(entries)))
    if not is_plain:
        bare = probability_columns.has_bare_probabilities(entries, phones)
        entries = probability_columns.dropped(entries, bare=bare)
    if phones is None:
        _check_separators(entries)
    word_lists.check_columns(entries, phones)
    entries = word_lists.with_separate_phones(entries, phones)
    if not is_plain:
        entries = _without_stress(entries, phones)
    return _numbered(_with_garbage(entries, phones))


def _is_marker(entry: Entry) -> bool:
    return base_word(entry.word) in (START, END, _EPSILON)


def _with_garbage(entries: list[Entry], phones: Collection[str] | None) -> list[Entry]:
    """Give the garbage model's phone to each word that is pronounced only as a noise.

    If a word also has a pronunciation with real phones, its noise entries are dropped.
    """
    noises = {(phone,) for phone in _NOISE_PHONES.difference(phones or ())}
    affected = {base_word(entry.word) for entry in entries if entry.phones in noises}
    if not affected:
        return entries
    spoken = {base_word(entry.word) for entry in entries if entry.phones not in noises}
    result = []
    for entry in entries:
        word = base_word(entry.word)
        if word not in affected:
            result.append(entry)
        elif word not in spoken:
            result.append(entry._replace(word=word, phones=(GARBAGE,)))
        elif entry.phones not in noises:
            result.append(entry._replace(word=word))  # `_numbered` gives it a new number
    return result


def names_of(dictionaries: Dictionaries | None) -> list[str]:
    """Return what a caller gave for --dictionary, once or several times, as a list."""
    given = [dictionaries] if isinstance(dictionaries, str | os.PathLike) else dictionaries or ()
    if not all(isinstance(name, str | os.PathLike) for name in given):
        raise UsageError("dictionary takes a path, or a list of paths")
    return [os.fspath(name) for name in given]


def is_rule(name: str | Path) -> bool:
    """Return whether a value of --dictionary is `letters` or `espeak:LANGUAGE`.

    These two values stand for letter-to-sound rules. But if a file of that name exists, the value
    means the file.
    """
    return rules.is_rule(str(name)) and not Path(name).is_file()


def rules_of(names: Iterable[str | Path]) -> str | None:
    """Return the letter-to-sound rules that the user gave with --dictionary, or None.

    `names` holds all the values of that option. The values `letters` and `espeak:LANGUAGE` stand
    for rules. It is an error to give two different ones.
    """
    named = list(dict.fromkeys(str(name) for name in names if is_rule(name)))
    if len(named) > 1:
        raise UsageError(f"give only one of {' and '.join(named)}")
    return named[0] if named else None


def language_of(named: str | None, dictionaries: Iterable[str | Path]) -> str | None:
    """Return the code of the language in which to read out numbers, or None.

    It is the language that the user `named`. Failing that, it is the language of an
    `espeak:LANGUAGE` among the `dictionaries`, if numbers can be read in that language.
    """
    if named:
        return numerals.language_code(named)
    voice = rules_of(dictionaries) or ""
    if voice.startswith(rules.ESPEAK):
        with contextlib.suppress(UsageError):
            return numerals.language_code(voice.removeprefix(rules.ESPEAK))
    return None


def all_entries(names: Iterable[str | Path], phones: Collection[str] | None = None) -> list[Entry]:
    """Read and merge several dictionaries. Later ones add words and variants to the first."""
    dictionaries = [dictionary_entries(name, phones) for name in names if not is_rule(name)]
    if not dictionaries:
        return []
    main, *additions = dictionaries
    if not additions:
        return main
    # An added word takes the main dictionary's spelling, if they differ only in letter case.
    main_words = {entry.word for entry in main}
    main_spellings = {loose(entry.word): entry.word for entry in reversed(main)}
    added = []
    for entries in additions:
        for entry in entries:
            word = base_word(entry.word)
            if word not in main_words:
                word = main_spellings.get(loose(word), word)
            added.append(entry._replace(word=word))
    return _numbered(main + added)


def read_lexicon(
    dictionaries: Dictionaries, filler_path: Path | None = None, language: str | None = None
) -> Lexicon:
    """Read and merge pronunciation dictionaries, and an optional filler dictionary.

    `dictionaries` are the values of --dictionary. `language` says how numbers are spoken.
    """
    names = names_of(dictionaries)
    fillers = dictionary.read(filler_path) if filler_path else ()
    return Lexicon(all_entries(names), fillers, None, language_of(language, names), rules_of(names))


def phones_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Return the phones of dictionary entries, plus SIL, sorted as SphinxTrain sorts them."""
    phones = {SILENCE, *dictionary.used_phones(entries)}
    return tuple(sorted(phones - {GARBAGE}, key=files.encode))


def patched(entries: Sequence[Entry], patch: Path) -> list[Entry]:
    """Return `entries` with the user's corrections from the dictionary `patch`, if it exists.

    A correction replaces the entry of the same name. A line that has no phones yet is ignored.
    """
    if not patch.exists():
        return list(entries)
    phones = frozenset(dictionary.used_phones(entries))
    typed = dictionary.read(patch, skip_unfilled=True)
    bare = not any(phone.isdecimal() for phone in phones)
    added = _without_stress(probability_columns.dropped(typed, bare=bare), phones)
    added = _with_garbage(added, phones)
    _check_new_phones(added, phones | {GARBAGE})
    replaced = {entry.word: entry for entry in reversed(added)}
    # PocketSphinx wants each word before its alternatives, so a replacement keeps its place.
    result = [replaced.get(entry.word, entry) for entry in entries]
    placed = set(result)
    return _numbered(result + [entry for entry in added if entry not in placed])


def _numbered(entries: list[Entry]) -> list[Entry]:
    """Number the repeats of a word as variants, such as word(2), and drop exact duplicates."""
    if len({entry.word for entry in entries}) == len(entries):
        return entries
    first = {entry.word: entry for entry in reversed(entries)}
    known = {(base_word(word), entry.phones) for word, entry in first.items()}
    last_number: dict[str, int] = {}
    result = []
    for entry in entries:
        base = base_word(entry.word)
        if first[entry.word] is entry:
            result.append(entry)
        elif (base, entry.phones) not in known:
            known.add((base, entry.phones))
            last_number[base] = free_variant(base, first, after=last_number.get(base, 1))
            result.append(entry._replace(word=f"{base}({last_number[base]})"))
    return result


def _check_new_phones(added: list[Entry], phones: frozenset[str]) -> None:
    """Warn if the `added` dictionary entries use phones outside the phone set `phones`.

    Raise an error if such a phone differs from a known phone only in letter case.
    """
    new = {phone: entry for entry in added for phone in entry.phones if phone not in phones}
    lower_case = {phone.lower() for phone in phones}
    for phone, entry in new.items():
        if phone.lower() in lower_case:
            raise unknown_phone(entry, phones)
    if new:
        places = [f"{phone} ({entry.path}:{entry.line})" for phone, entry in new.items()]
        log.warning("phones that the main dictionary never uses: %s", some_of(places))


def _check_separators(entries: list[Entry]) -> None:
    """Refuse a file with commas or quotes between its fields. They would become part of phones."""
    sample = entries[:_SAMPLE_ENTRIES]
    odd = [entry for entry in sample if _STRAY_SEPARATOR.match(f"{entry.word} {entry.phones[0]}")]
    if 2 * len(odd) > len(sample):
        advice = "remove the commas, semicolons or quotes"
        cause = f"expected a word and its phones with spaces between; {advice}"
        raise InputError(cause, odd[0].path, odd[0].line)


def _without_stress(entries: list[Entry], phones: Collection[str] | None) -> list[Entry]:
    """Remove stress digits, so that AH0 becomes AH, and merge variants that become equal."""
    unstressed = _unstressed_phones(entries, phones)
    if not unstressed:
        return entries
    distinct: dict[tuple[str, tuple[str, ...]], Entry] = {}
    for entry in entries:
        word = base_word(entry.word)
        pronunciation = tuple([unstressed.get(phone, phone) for phone in entry.phones])
        if (word, pronunciation) not in distinct or entry.word == word:
            distinct[word, pronunciation] = Entry(entry.word, pronunciation, entry.path, entry.line)
    return list(distinct.values())


def _unstressed_phones(entries: list[Entry], phones: Collection[str] | None) -> dict[str, str]:
    """Map each phone that has a stress digit to the phone without it.

    The result is empty if the digits must stay: when they are tones, or when the phone set `phones`
    has them. Without a phone set, digits are taken for stress only in an ARPAbet dictionary.
    """
    uses = Counter(phone for entry in entries for phone in entry.phones)
    for phone in _NOISE_PHONES:
        del uses[phone]
    unstressed = {phone: phone[:-1] for phone in uses if phone[-1].isdecimal()}
    if not all(phone.endswith(_STRESSES) for phone in unstressed):
        return {}
    if phones is None:
        n_arpabet = sum(
            count
            for phone, count in uses.items()
            if unstressed.get(phone, phone).upper() in _ARPABET
        )
        are_vowels = all(vowel.upper() in _VOWELS for vowel in unstressed.values())
        is_stress = are_vowels and n_arpabet > _ARPABET_SHARE * uses.total()
    else:
        has_stressed = any(phone in phones for phone in unstressed)
        has_unstressed = any(phone in phones for phone in unstressed.values())
        is_stress = has_unstressed and not has_stressed
    return unstressed if is_stress else {}
