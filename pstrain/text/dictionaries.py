"""Read a dictionary in Sphinx's form, Kaldi's, MFA's or CMUdict's, or PocketSphinx's own."""

import contextlib
import logging
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from pstrain.errors import InputError, UsageError, some_of
from pstrain.formats.model.mdef_table import SILENCE
from pstrain.formats.text import dictionary
from pstrain.formats.text.dictionary import Entry, base_word, free_variant
from pstrain.formats.text.transcript import END, START
from pstrain.storage import files
from pstrain.storage.files import Place
from pstrain.text import probability_columns, rules
from pstrain.text.lexicon import GARBAGE, Lexicon, unknown_phone
from pstrain.text.numbers import numerals
from pstrain.text.spelling import loose

log = logging.getLogger(__name__)

Dictionaries = Place | Sequence[Place]  # files, en-us, letters or espeak:LANGUAGE

BUILT_IN = "en-us"
_HEADER = re.compile(r"words? (phones|phonemes|pronunciations?)", re.IGNORECASE)
_STRAY_SEPARATOR = re.compile(r'\S+[,;|]\S+ |\S+[,;:] |\S+ "\w')
# Kaldi's and MFA's phones for spoken noise, other noise and silence. Our silence is SIL.
_NOISE_PHONES = frozenset(("spn", "SPN", "nsn", "NSN", "sil"))
_EPSILON = "<eps>"  # their word for no word
_STRESSES = ("0", "1", "2")
_VOWELS = frozenset("AA AE AH AO AW AX AXR AY EH ER EY IH IX IY OW OY UH UW UX".split())  # noqa: SIM905
_ARPABET = _VOWELS | set("B CH D DH DX F G HH JH K L M N NG P R S SH T TH V W Y Z ZH".split())  # noqa: SIM905


def dictionary_path(spec: str | Path) -> Path:
    if str(spec) != BUILT_IN or Path(spec).is_file():
        return Path(spec)
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/cmudict-en-us.dict"))


def dictionary_entries(spec: str | Path, phones: Collection[str] | None = None) -> list[Entry]:
    """Read a dictionary into Sphinx's form: numbered alternatives, and no probabilities.

    Stress digits are removed unless the phone set, if given, has them. <s> and </s> are left to the
    filler dictionary, since PocketSphinx refuses them in a main one. An entry whose only phone is
    a noise such as spn gets the phone GARBAGE, unless the phone set has that noise.
    """
    path = dictionary_path(spec)
    entries = dictionary.read(path, hash_is_phone=any(p.startswith("#") for p in phones or ()))
    if entries and _HEADER.fullmatch(" ".join((entries[0].word, *entries[0].phones))):
        del entries[0]
    entries = [entry for entry in entries if base_word(entry.word) not in (START, END, _EPSILON)]
    if not entries:
        raise InputError("the dictionary has no words", path)
    bare = probability_columns.has_bare_probabilities(entries, phones)
    entries = probability_columns.dropped(entries, bare=bare)
    if phones is None:
        _check_separators(entries)
    return _numbered(_with_garbage(_without_stress(entries, phones), phones))


def _with_garbage(entries: list[Entry], phones: Collection[str] | None) -> list[Entry]:
    """Mark the words that are only a noise. A word that has real phones too keeps just those."""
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
            result.append(entry._replace(word=word))  # it is numbered afresh
    return result


def names_of(dictionaries: Dictionaries | None) -> list[str]:
    """Return what a caller gave for --dictionary, once or several times, as a list."""
    given = [dictionaries] if isinstance(dictionaries, str | os.PathLike) else dictionaries or ()
    if not all(isinstance(name, str | os.PathLike) for name in given):
        raise UsageError("dictionary takes a path, or a list of paths")
    return [os.fspath(name) for name in given]


def is_rule(name: str | Path) -> bool:
    return rules.is_rule(str(name)) and not Path(name).is_file()


def rules_of(names: Iterable[str | Path]) -> str | None:
    """Return the rules among some names of dictionaries, if there are any."""
    if len(named := list(dict.fromkeys(map(str, filter(is_rule, names))))) > 1:
        raise UsageError(f"give only one of {' and '.join(named)}")
    return named[0] if named else None


def language_of(named: str | None, dictionaries: Iterable[str | Path]) -> str | None:
    """Return the code of the language that was named, or else of eSpeak's, if it has numbers."""
    if named:
        return numerals.language_code(named)
    if (voice := rules_of(dictionaries) or "").startswith(rules.ESPEAK):
        with contextlib.suppress(UsageError):
            return numerals.language_code(voice.removeprefix(rules.ESPEAK))
    return None


def all_entries(names: Iterable[str | Path], phones: Collection[str] | None = None) -> list[Entry]:
    """Read several dictionaries. A later one adds words, and alternatives to earlier words."""
    each = [dictionary_entries(name, phones) for name in names if not is_rule(name)]
    if len(each) < 2:
        return each[0] if each else []
    # An addition may be typed in another case than the main dictionary's.
    spelt = {loose(entry.word): entry.word for entry in reversed(each[0])}
    exact = {entry.word for entry in each[0]}
    words = ((base_word(entry.word), entry) for entries in each[1:] for entry in entries)
    added = [e._replace(word=w if w in exact else spelt.get(loose(w), w)) for w, e in words]
    return _numbered(each[0] + added)


def read_lexicon(
    dictionaries: Dictionaries, filler_path: Path | None = None, language: str | None = None
) -> Lexicon:
    """Read dictionaries as `all_entries` does, with any filler dictionary."""
    names, fillers = names_of(dictionaries), dictionary.read(filler_path) if filler_path else ()
    return Lexicon(all_entries(names), fillers, None, language_of(language, names), rules_of(names))


def phones_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Return the phones that the entries use, and silence, in SphinxTrain's order."""
    phones = {SILENCE, *(phone for entry in entries for phone in entry.phones)}
    return tuple(sorted(phones - {GARBAGE}, key=files.encode))


def patched(entries: Sequence[Entry], patch: Path) -> list[Entry]:
    """Add the filled-in lines of `patch`, if it exists. They replace entries of the same name."""
    if not patch.exists():
        return list(entries)
    phones = frozenset(phone for entry in entries for phone in entry.phones)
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
    """Make a repeated word an alternative with an unused number, unless it is a duplicate."""
    first = {entry.word: entry for entry in reversed(entries)}
    if len(first) == len(entries):
        return entries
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
    new = {phone: entry for entry in added for phone in entry.phones if phone not in phones}
    lower_case = {phone.lower() for phone in phones}
    for phone, entry in new.items():
        if phone.lower() in lower_case:
            raise unknown_phone(entry, phones)
    if new:
        places = [f"{phone} ({entry.path}:{entry.line})" for phone, entry in new.items()]
        log.warning("phones that the main dictionary never uses: %s", some_of(places))


def _check_separators(entries: list[Entry]) -> None:
    """Refuse stray separators, which would become part of the phones if no phone set is given."""
    odd = [e for e in entries[:100] if _STRAY_SEPARATOR.match(f"{e.word} {e.phones[0]}")]
    if 2 * len(odd) > len(entries[:100]):
        advice = "remove the commas, semicolons or quotes"
        cause = f"expected a word and its phones with spaces between; {advice}"
        raise InputError(cause, odd[0].path, odd[0].line)


def _without_stress(entries: list[Entry], phones: Collection[str] | None) -> list[Entry]:
    uses = Counter(phone for entry in entries for phone in entry.phones)
    for phone in _NOISE_PHONES:
        del uses[phone]
    plain = {phone: phone[:-1] for phone in uses if phone[-1].isdecimal()}
    if not plain or not all(phone.endswith(_STRESSES) for phone in plain):  # 3 and up are tones
        return entries
    if phones is None:
        n_arpabet = sum(n for p, n in uses.items() if plain.get(p, p).upper() in _ARPABET)
        are_vowels = all(vowel.upper() in _VOWELS for vowel in plain.values())
        is_stress = are_vowels and n_arpabet > 0.95 * uses.total()  # the rest are noises, or slips
    else:
        is_stress = not any(p in phones for p in plain) and any(p in phones for p in plain.values())
    if not is_stress:
        return entries
    distinct: dict[tuple[str, tuple[str, ...]], Entry] = {}
    for entry in entries:
        pronunciation = tuple([plain.get(phone, phone) for phone in entry.phones])
        key = base_word(entry.word), pronunciation
        if key not in distinct or entry.word == key[0]:
            distinct[key] = Entry(entry.word, pronunciation, entry.path, entry.line)
    return list(distinct.values())
