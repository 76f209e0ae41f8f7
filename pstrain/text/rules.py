"""Pronunciations by rule, in place of a dictionary: a word's own letters, or eSpeak NG's phones."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from pstrain import extras
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Phones
from pstrain.text import spelling

LETTERS, ESPEAK = "letters", "espeak:"
_MIN_USES = 5  # an accented letter in fewer words would be a phone with no speech to learn from
_ACCENTS = "\u0300-\u036f"  # other marks, such as the vowels of Indic scripts, are phones
_LETTER = re.compile(f"[^{_ACCENTS}][{_ACCENTS}]*")
_OTHER_LANGUAGE = re.compile(r"\([a-z]{2,3}(-[\w-]+)?\)")  # eSpeak's flag, such as (en)
# eSpeak's cmn turns characters into pinyin, and then reads that as English.
_BETTER_VOICES = {"cmn": "cmn-latn-pinyin"}
_VOICE_OF_CODE = {"fr": "fr-fr", "zh": "cmn"}  # eSpeak takes these codes, but does not list them
_CHINESE_VOICES = ("cmn", "yue", "hak")
_HANGUL = re.compile("[\uac00-\ud7a3]")


def is_rule(name: str) -> bool:
    return name == LETTERS or name.startswith(ESPEAK)


def pronounce(rules: str, words: Sequence[str], phones: Collection[str] | None) -> list[Phones]:
    """Return each lower-case word's phones, or none if it has digits or needs other `phones`."""
    found = (
        _spelt(words, phones) if rules == LETTERS else _espeak(rules.removeprefix(ESPEAK), words)
    )
    return [
        own if (phones is None or all(p in phones for p in own)) and spelling.is_utf8(word) else ()
        for word, own in zip(words, found, strict=True)
    ]


def letters(word: str) -> Phones:
    """Return a word's letters, each with its accents. A syllable of Hangul is taken apart."""
    if any(map(str.isdecimal, word)):
        return ()
    text = _HANGUL.sub(lambda match: unicodedata.normalize("NFD", match[0]), spelling.lower(word))
    return tuple(x for x in _LETTER.findall(text) if unicodedata.category(x[0])[0] in "LM")


def _spelt(words: Sequence[str], phones: Collection[str] | None) -> list[Phones]:
    spellings = list(map(letters, words))
    if phones is None:
        uses = Counter(letter for each in spellings for letter in set(each))
        phones = {
            x for x, n in uses.items() if n >= _MIN_USES or spelling.within(x, ()) not in uses
        }
    return [
        tuple(y for x in each for y in ([x] if x in phones else spelling.within(x, ()) or [x]))
        for each in spellings
    ]


def _espeak(language: str, words: Sequence[str]) -> list[Phones]:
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
    """Return False for a script whose letters a voice would name or drop, with no flag."""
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
