"""Turn ordinary text into words with alternative pronunciations, for forced alignment.

The search, which aligns the text with audio, chooses among the pronunciations of each word. A
written token such as 1905 can be spoken as several different word sequences, called readings. It
becomes a phrase: one word for the search, with a pronunciation for each reading. An
out-of-vocabulary word, or a transcriber's remark such as [laughs], becomes a word of one phone.
That phone is the garbage model, which matches any speech.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pstrain.formats.text.dictionary import Entry, Phones
from pstrain.formats.text.transcript import PAUSE
from pstrain.text.lexicon import GARBAGE, REMARK, Lexicon
from pstrain.text.search_words import Pronunciation, SearchWord, WordKind, look_up, silent_word
from pstrain.text.spelling import is_utf8
from pstrain.text.tokens import Reading, Token, tokens

# The most pronunciations that one reading of a phrase gets. The variants of its words multiply.
_MAX_VARIANTS_OF_READING = 4
# The probability that a remark stands for no sound at all.
_REMARK_ABSENCE = 0.5


class SearchText(NamedTuple):
    """A text that is ready for forced alignment: its words, and its tokens as written.

    Each word carries its own pronunciations. One token, such as $5, may give several words.
    """

    words: tuple[SearchWord, ...]
    tokens: Sequence[Token]
    token_indices: Sequence[int]  # for each word, the index of its token

    @property
    def unknown(self) -> list[str]:
        """The out-of-vocabulary words, in order and with any repeats."""
        return [word.usual.label for word in self.words if word.kind is WordKind.UNKNOWN]

    @property
    def has_only_remarks(self) -> bool:
        """Whether the text is empty, or holds only transcriber's remarks such as [laughs]."""
        return all(word.kind is WordKind.REMARK for word in self.words)


def search_text(text: str, lexicon: Lexicon) -> SearchText:
    """Split ordinary text into words, each with its pronunciations, for forced alignment."""
    text_tokens = tokens(text, lexicon)
    words: list[SearchWord] = []
    token_indices: list[int] = []
    for index, token in enumerate(text_tokens):
        readings = tuple(token.readings)
        if readings not in lexicon.search_words:
            lexicon.search_words[readings] = _words_of_token(readings, lexicon)
        token_words = lexicon.search_words[readings]
        words += token_words
        token_indices += [index] * len(token_words)
    return SearchText(tuple(words), text_tokens, token_indices)


def of_words(names: Iterable[str], lexicon: Lexicon) -> SearchText:
    """Return a text for forced alignment, made of words that the lexicon already spells so.

    Each of the `names` is looked up exactly as it is. It is not split or normalised.
    """
    return _one_word_per_token([_single_word(name, lexicon) for name in names])


def of_entries(entries: Iterable[Entry]) -> SearchText:
    """Return a text for forced alignment, with one word for each dictionary entry given.

    Each word has only the pronunciation of its entry, so no lexicon is needed.
    """
    # Words with the same spelling and phones are equal, on whichever lines they were listed.
    pronunciations = (Pronunciation.of_phones(entry.word, entry.phones) for entry in entries)
    return _one_word_per_token([SearchWord((pronunciation,)) for pronunciation in pronunciations])


def fatal_words(unknown: Sequence[str], n_word: int, allows_garbage: bool) -> list[str]:
    """Return the out-of-vocabulary words because of which an utterance must be skipped.

    `n_word` counts all the words of the utterance. If `allows_garbage` is set, the garbage model
    may stand for up to half of them: it needs known words around it, to hold it in place. A word
    that is not UTF-8 is always fatal, because the user should correct the file.
    """
    has_anchors = allows_garbage and 2 * len(unknown) <= n_word
    return [word for word in dict.fromkeys(unknown) if not (has_anchors and is_utf8(word))]


def _one_word_per_token(words: Sequence[SearchWord]) -> SearchText:
    labels = [word.usual.label for word in words]
    word_tokens = [Token(label, ((label,),)) for label in labels]
    return SearchText(tuple(words), word_tokens, range(len(words)))


def _words_of_token(readings: Sequence[Reading], lexicon: Lexicon) -> list[SearchWord]:
    """Return the words to align for one written token, such as 1905.

    Each of the `readings` is a word sequence that may be spoken for the token, the usual one first.
    The part in which the readings differ becomes a single word with several pronunciations.
    """
    usual = readings[0]
    others = [reading for reading in readings[1:] if reading and _is_known(reading, lexicon)]
    if not others:
        return [_single_word(name, lexicon) for name in usual]
    # The lexicon has the usual reading too, since `tokens` puts the known readings first.
    readings = [usual, *others]
    # No pause is allowed inside a phrase, so it takes only the words in which the readings differ.
    n_spare = min(map(len, readings)) - 1  # each reading must leave a word in the phrase
    n_before = min(n_spare, _n_shared(readings))
    n_after = min(n_spare - n_before, _n_shared([reading[::-1] for reading in readings]))
    middles = [reading[n_before : len(reading) - n_after] for reading in readings]
    before = [_single_word(name, lexicon) for name in usual[:n_before]]
    after = [_single_word(name, lexicon) for name in usual[len(usual) - n_after :]]
    return [*before, _phrase(middles, lexicon), *after]


def _single_word(name: str, lexicon: Lexicon) -> SearchWord:
    if name in lexicon.entries:
        word = look_up(name, lexicon)
        return word._replace(kind=WordKind.FILLER) if name == PAUSE else word
    if name == PAUSE:
        return silent_word(name)
    any_speech = (Pronunciation.of_phones(name, (GARBAGE,)),)
    if name == REMARK:
        return SearchWord(any_speech, WordKind.REMARK).optional(_REMARK_ABSENCE)
    return SearchWord(any_speech, WordKind.UNKNOWN, guessed=frozenset([name]))


def _is_known(reading: Reading, lexicon: Lexicon) -> bool:
    return all(word in lexicon.entries and word not in lexicon.unusable for word in reading)


def _n_shared(readings: Sequence[Reading]) -> int:
    """Return the length, in words, of the common prefix of several word sequences."""
    columns = zip(*readings, strict=False)
    return len(list(itertools.takewhile(lambda words: len(set(words)) == 1, columns)))


def _phrase(readings: Sequence[Reading], lexicon: Lexicon) -> SearchWord:
    """Merge alternative word sequences into one word that has all their pronunciations.

    If two of the sequences have the same phones, only the first is kept.
    """
    by_sound: dict[Phones, Pronunciation] = {}
    for reading in readings:
        for pronunciation in _pronunciations(reading, lexicon):
            by_sound.setdefault(pronunciation.phones, pronunciation)
    pronunciations = tuple(by_sound.values())
    names = (entry.word for pronunciation in pronunciations for entry in pronunciation.entries)
    guessed = frozenset(lexicon.guessed.intersection(names))
    return SearchWord(pronunciations, WordKind.PHRASE, guessed)


def _pronunciations(reading: Reading, lexicon: Lexicon) -> Iterator[Pronunciation]:
    choices = [lexicon.pronunciations(word, every=True) for word in reading]
    combinations = itertools.islice(itertools.product(*choices), _MAX_VARIANTS_OF_READING)
    return map(Pronunciation, combinations)
