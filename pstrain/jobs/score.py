"""The function behind `pstrain score`, which measures a recogniser's or an aligner's errors."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pstrain.calls import public
from pstrain.corpus.corpus import Tiers, tier_names
from pstrain.corpus.layouts import words
from pstrain.decoding import pairing
from pstrain.decoding.scoring import EditAlignment, ErrorRates, Rate, ScoringStyle, spoken
from pstrain.errors import InputError
from pstrain.formats.text.transcript import split_words
from pstrain.storage.files import Place
from pstrain.text.dictionaries import language_of
from pstrain.text.lexicon import Lexicon
from pstrain.text.spelling import is_utf8
from pstrain.timings import boundary_errors
from pstrain.timings.boundary_errors import Boundaries

log = logging.getLogger(__name__)

# A run of 5 characters of Chinese or Japanese, or of 20 in Thai, Lao, Burmese or Khmer. Few words
# are this long, but most clauses are.
_LONG_RUN = re.compile("[\u3040-\u9fff]{5}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20}")
_PLAIN_WORDS = re.compile("[A-Za-z]+(?:[ '][A-Za-z]+)*")  # a text with nothing to normalise


@dataclass(frozen=True)
class Comparison:
    """The result of `score`: error rates, and each hypothesis aligned with its reference."""

    # The rates are None only if there are times to compare, but the files give no text.
    words: Rate | None  # or characters, if those were counted
    sentences: Rate | None
    alignments: list[EditAlignment]
    boundaries: Boundaries | None = None  # if both sides have the times of words or of phones


@public
def score(
    reference: Place,
    hypotheses: Place,
    *,
    language: str | None = None,
    characters: bool = False,
    cased: bool = False,
    ids: str | None = None,
    tier: Tiers | None = None,
) -> Comparison:
    """Compare a file of hypotheses with a file of references, and return the error rates.

    The files may be in any transcript format that pstrain reads. Utterances are paired by id, or
    line by line if they have no ids. `ids` says where the lines of both files have their ids:
    "first", "last" or "none". The words of a reference that has no hypothesis count as deletions.

    Fillers, punctuation and variant numbers such as (2) are ignored. So is letter case, unless
    `cased` is set. With a `language`, numbers are converted to the words of that language. With
    `characters`, errors are counted in characters instead of words.

    If both are TextGrids or ELAN files with tiers of words or phones, or folders of them, the
    errors of their boundaries are measured too.
    """
    paths = Path(reference), Path(hypotheses)
    boundaries = boundary_errors.compare(*paths)
    style = ScoringStyle(cased, characters)
    try:
        comparison = _compare_words(paths, style, language, ids, tier_names(tier))
    except InputError as error:
        # An option that concerns only the words shows that the user wants them compared.
        if boundaries is None or any((language, characters, cased, ids, tier)):
            raise
        log.info("Only the times are compared, and not the words: %s", error)
        return Comparison(None, None, [], boundaries)
    return replace(comparison, boundaries=boundaries)


def _compare_words(
    paths: Sequence[Path],
    style: ScoringStyle,
    language: str | None,
    ids: str | None,
    tiers: Sequence[str],
) -> Comparison:
    said, heard = words.read(paths, ids, tiers)
    if not said.lines:
        raise InputError("holds no utterances", said.path)
    _check_encoding(said, heard)
    _check_encoding(heard, said)
    lexicon = Lexicon((), language=language_of(language, ()))
    alignments = []
    for texts in pairing.pair(said, heard.as_hypotheses(), may_reread=ids is None):
        recognised = _words(texts.heard, lexicon)
        expected = _words(texts.said, lexicon, recognised)
        alignments.append(
            EditAlignment.of(texts.name, style.units(expected), style.units(recognised))
        )
    if not style.characters and (_lacks_spaces(said.lines) or _lacks_spaces(heard.lines)):
        log.warning(
            "the text seems to have no spaces between its words, so a whole clause counts as one "
            "word; give --characters"
        )
    # Sort by id, so that the bootstrap's interval does not depend on the order of the lines.
    rates = ErrorRates.of(sorted(alignments, key=lambda alignment: alignment.id), [], 0)
    return Comparison(rates.words, rates.sentences, alignments)


def _check_encoding(text: words.TextReading, other: words.TextReading) -> None:
    """Report a text that is not UTF-8 while the other is, since equal words would then differ.

    If the other text is only ASCII, both may be in one legacy encoding, so that is only a warning.
    """
    legacy = next((line for line in text.lines if not is_utf8(line.text)), None)
    if legacy is None or not all(is_utf8(line.text) for line in other.lines):
        return
    cause = f"is not UTF-8, so some words cannot match those of {other.path}; save it as UTF-8"
    error = InputError(cause, text.path, legacy.number)
    if not all(line.text.isascii() for line in other.lines):
        raise error
    log.warning("%s", error)


def _words(text: str, lexicon: Lexicon, heard: Sequence[str] = ()) -> list[str]:
    """Return the spoken words of a text. `lexicon` is empty, and only gives the language."""
    if _PLAIN_WORDS.fullmatch(text):  # the usual case, which must be fast
        return text.split()
    return spoken(split_words(text), lexicon, [word.lower() for word in heard])


def _lacks_spaces(lines: Sequence[words.TextLine]) -> bool:
    """Return whether a text seems to have no spaces between its words, as Chinese has none.

    That is so if most of the text is in long unbroken strings of a script such as Chinese or Thai.
    """
    if all(line.text.isascii() for line in lines):
        return False
    pieces = [piece for line in lines for piece in line.text.split()]
    runs = [piece for piece in pieces if _LONG_RUN.search(piece)]
    return 2 * sum(map(len, runs)) > sum(map(len, pieces))
