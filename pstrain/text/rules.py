"""Pronounce words by rule, for languages that have no dictionary.

There are two sets of rules. `letters` takes the letters of a word as its phones. `espeak:LANGUAGE`
asks the speech synthesiser eSpeak NG.
"""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from pstrain import extras
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Phones
from pstrain.text import spelling
from pstrain.text.phones import ipa

LETTERS = "letters"
ESPEAK = "espeak:"
_MIN_USES = 5  # words; a rarer accented letter has too little speech to be trained as a phone
_ACCENTS = "\u0300-\u036f"  # other marks, such as the vowels of Indic scripts, are phones
# The IPA's signs for length, aspiration, secondary articulations and the like.
_MODIFIERS = (
    "\u02b0-\u02b8\u02c0\u02c1\u02d0\u02d1\u02de\u02e0-\u02e4\u1d2c-\u1d6a\u1d9b-\u1dff\u207f"
)
_MODIFIER = re.compile(f"[{_MODIFIERS}\u02bc]")
_PROSODY = re.compile("[\u02c8\u02cc\ua717-\ua71f]")  # stress, downstep and upstep
_TIE_BARS = "\u035c\u0361"
_LETTER = re.compile(
    rf"""
    (?: ^[{_MODIFIERS}] | [{ipa.NASAL_ONSETS}] )?  # a modifier that comes before its letter
    .
    (?: [{_TIE_BARS}] .                            # the second half of an affricate
      | (?! [{ipa.NASAL_ONSETS}] [^{ipa.VOWELS}] ) [{_ACCENTS}{_MODIFIERS}]
      | (?<= [{ipa.VOICELESS}] ) \u02bc            # an ejective; elsewhere it is a glottal stop
    )*
    """,
    re.VERBOSE,
)
_OTHER_LANGUAGE = re.compile(r"\([a-z]{2,3}(-[\w-]+)?\)")  # eSpeak's flag, such as (en)
# eSpeak's cmn turns characters into pinyin, and then reads that as English.
_BETTER_VOICES = {"cmn": "cmn-latn-pinyin"}
_VOICE_OF_CODE = {"fr": "fr-fr", "zh": "cmn"}  # eSpeak takes these codes, but does not list them
_CHINESE_VOICES = ("cmn", "yue", "hak")
_HANGUL = re.compile("[\uac00-\ud7a3]")


def is_rule(name: str) -> bool:
    """Return whether a value of --dictionary is `letters` or `espeak:LANGUAGE`.

    These name letter-to-sound rules, and not a file.
    """
    return name == LETTERS or name.startswith(ESPEAK)


def pronounce(rules: str, words: Sequence[str], phones: Collection[str] | None) -> list[Phones]:
    """Return one pronunciation for each word. The words must be in lower case.

    A pronunciation is empty if the rules cannot give one, or if it has a phone that is not in the
    phone set `phones`. If `phones` is None, any phone is allowed.
    """
    if rules == LETTERS:
        found = _spelt(words, phones)
    else:
        found = _espeak(rules.removeprefix(ESPEAK), words)
    result = []
    for word, pronunciation in zip(words, found, strict=True):
        fits = phones is None or all(phone in phones for phone in pronunciation)
        result.append(pronunciation if fits and spelling.is_utf8(word) else ())
    return result


def unrestricted(rules: str, words: Iterable[str]) -> list[Phones]:
    """Return the words' pronunciations if every phone is allowed, and no accent is dropped."""
    lower = sorted({spelling.lower(word) for word in words if spelling.is_utf8(word)})
    return list(map(letters, lower)) if rules == LETTERS else pronounce(rules, lower, None)


def is_spelling(phones: Phones, word: str) -> bool:
    """Return whether a word's phones are its letters, whether or not modifiers stand alone."""
    return "".join(phones) == "".join(letters(word))


def letters(word: str) -> Phones:
    """Return a word's letters as phones, or nothing if the word has digits.

    A letter keeps its accents, and its modifiers such as those of length and aspiration. Letters
    under a tie bar are one phone. Stress marks and tone letters belong to a whole syllable, and are
    dropped. A syllable of Hangul is split into its consonants and vowels.
    """
    if any(map(str.isdecimal, word)):
        return ()
    text = _HANGUL.sub(lambda match: unicodedata.normalize("NFD", match[0]), spelling.lower(word))
    found = _LETTER.findall(_PROSODY.sub("", text))
    return tuple(letter for letter in found if unicodedata.category(letter[0])[0] in "LM")


def _spelt(words: Sequence[str], phones: Collection[str] | None) -> list[Phones]:
    """Return a graphemic pronunciation for each word, in which each letter is a phone.

    A letter that is not in the phone set `phones` loses its accents and modifiers.
    """
    spellings = [letters(word) for word in words]
    if phones is None:
        phones = _letters_to_keep(spellings)
    return [
        tuple(phone for letter in word_letters for phone in _phones_for(letter, phones))
        for word_letters in spellings
    ]


def _phones_for(letter: str, phones: Collection[str]) -> Sequence[str]:
    """Return the phones for one letter, with as many of its marks as the phone set allows."""
    apart = re.findall(f".[{_ACCENTS}]*", letter)  # some models have modifiers as phones
    for choice in [letter], apart, [_MODIFIER.sub("", letter)]:
        if all(phone in phones for phone in choice):
            return choice
    return _unmarked(letter) or [letter]


def _unmarked(letter: str) -> str:
    return spelling.within(_MODIFIER.sub("", letter) or letter, ())


def _letters_to_keep(spellings: Sequence[Phones]) -> set[str]:
    """Return the letters that become phones as they are, without losing their marks.

    These are the letters that occur in enough words, and those that never occur without marks.
    """
    uses = Counter(letter for word_letters in spellings for letter in set(word_letters))
    return {
        letter
        for letter, n_word in uses.items()
        if n_word >= _MIN_USES or _unmarked(letter) not in uses
    }


def _espeak(language: str, words: Sequence[str]) -> list[Phones]:
    """Return eSpeak NG's phones for each word, or no phones where it cannot read the word."""
    extras.require("espeak", f"{ESPEAK}{language}")
    from phonemizer.backend import EspeakBackend
    from phonemizer.separator import Separator

    if not EspeakBackend.is_available():
        raise InputError(f"{ESPEAK}{language} needs eSpeak NG, such as Debian's package espeak-ng")
    voice = _VOICE_OF_CODE.get(language.lower(), language.lower())
    if not EspeakBackend.is_supported_language(voice):
        advice = "espeak-ng --voices lists them, such as en-us, de and fr-fr"
        raise InputError(f"eSpeak NG has no language '{language}'; {advice}")
    quiet = logging.getLogger(f"{__name__}.espeak")
    quiet.setLevel(logging.ERROR)
    if EspeakBackend.is_supported_language(_BETTER_VOICES.get(voice, voice)):
        voice = _BETTER_VOICES.get(voice, voice)
    backend = EspeakBackend(voice, language_switch="keep-flags", logger=quiet)
    readable = [word for word in words if _can_read(voice, word)]
    lines = backend.phonemize(readable, separator=Separator(phone=" ", word="\t"), strip=True)
    # Where its rules fail, eSpeak switches to English, and may just say "Chinese letter".
    found = {
        word: tuple(line.split())
        for word, line in zip(readable, lines, strict=True)
        if not _OTHER_LANGUAGE.search(line)
    }
    return [found.get(word, ()) for word in words]


def _can_read(voice: str, word: str) -> bool:
    """Return whether a word is in a script that an eSpeak voice can read.

    Given another script, eSpeak says the names of the letters or drops them, and gives no warning.
    """
    from babel.core import get_global

    if not word or not spelling.is_utf8(word):
        return False
    if word.isascii():
        return True
    language = voice.partition("-")[0]
    scripts = {
        unicodedata.name(letter, "").partition(" ")[0] for letter in word if letter.isalpha()
    }
    if language in _CHINESE_VOICES:
        return True
    if "_Latn_" in get_global("likely_subtags").get(language, ""):
        return scripts <= {"LATIN", "MODIFIER", "FEMININE", "MASCULINE"}
    return "CJK" not in scripts
