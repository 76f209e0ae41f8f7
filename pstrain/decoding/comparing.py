"""Count the errors in a file of hypotheses, against a file of references."""

from dataclasses import dataclass
from pathlib import Path

from pstrain.calls import public
from pstrain.corpus.corpus import Tiers, tier_names
from pstrain.corpus.layouts import words
from pstrain.decoding import pairing
from pstrain.decoding.evaluation import spoken
from pstrain.decoding.scoring import EditAlignment, ErrorRates, Rate, ScoringStyle
from pstrain.errors import InputError
from pstrain.files import Place
from pstrain.formats.transcript import split_words
from pstrain.text.dictionaries import language_of
from pstrain.text.lexicon import Lexicon


@dataclass(frozen=True)
class Comparison:
    """The error rates of some hypotheses, and how each pairs with its reference."""

    words: Rate  # or characters, if those were counted
    sentences: Rate
    alignments: list[EditAlignment]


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
    """Compare two files of utterances, in any layout, by their ids or else line by line.

    Fillers, the numbers of pronunciations and punctuation do not count, nor does letter case
    unless `cased` is set. With a `language`, numbers are read out. A reference with no hypothesis
    counts as deleted. `ids` says where both files' lines have their ids: first, last or none.
    """
    said, heard = words.read([Path(reference), Path(hypotheses)], ids, tier_names(tier))
    if not said.lines:
        raise InputError("holds no utterances", said.path)
    style = ScoringStyle(cased, characters)
    lexicon = Lexicon((), language=language_of(language, ()))
    alignments = []
    for each in pairing.pair(said, heard, may_reread=ids is None):
        recognised = spoken(split_words(each.heard), lexicon)
        expected = spoken(split_words(each.said), lexicon, [word.lower() for word in recognised])
        alignments.append(
            EditAlignment.of(each.name, style.units(expected), style.units(recognised))
        )
    # The bootstrap draws utterances by their places, which must not depend on the file's order.
    rates = ErrorRates.of(sorted(alignments, key=lambda each: each.id), [], 0)
    return Comparison(rates.words, rates.sentences, alignments)
