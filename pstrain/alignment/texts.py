"""Check the texts of utterances, and look up their words' pronunciations for alignment."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, Kind, UsageError, some_of
from pstrain.hmm import untrained
from pstrain.reporting.faults import Skip
from pstrain.text import oov, rules
from pstrain.text.alternatives import SearchText, fatal_words, search_text
from pstrain.text.lexicon import Lexicon
from pstrain.text.phones import typed_ipa

log = logging.getLogger(__name__)

Texts = dict[str, SearchText | Skip]  # by the utterance's id


def read(corpus: Sequence[Utterance], lexicon: Lexicon, unknown_words: str) -> Texts:
    """Return, by utterance id, each text with its pronunciations, or the reason to skip it.

    `unknown_words` says whether to guess the pronunciations of out-of-vocabulary words, and is one
    of `oov.CHOICES`. Any guessed pronunciations are added to the lexicon.
    """
    if unknown_words not in oov.CHOICES:
        raise UsageError(f"unknown_words takes {' or '.join(oov.CHOICES)}")
    guess = unknown_words == oov.GUESS
    oov.complete(lexicon, (utterance.text for utterance in corpus), guess=guess)
    texts = Texts()
    unknown = Counter[str]()
    for utterance in corpus:
        try:
            text = checked_text(utterance, lexicon, allows_garbage=guess)
        except InputError as error:
            texts[utterance.id] = Skip.of(utterance.id, error)
        else:
            texts[utterance.id] = text
            unknown.update(text.unknown)
    if unknown:
        names = [word for word, _ in unknown.most_common()]
        advice = oov.advice(names, lexicon)
        log.warning("%s", f"matched as any speech, with no pronunciation: {some_of(names)}{advice}")
    report_untrained((text for text in texts.values() if not isinstance(text, Skip)), lexicon)
    if lexicon.rules == rules.LETTERS:
        typed_ipa.report_doubtful([utterance.text for utterance in corpus])
    return texts


def report_untrained(texts: Iterable[SearchText], lexicon: Lexicon) -> None:
    """Warn of the words in `texts` whose phones the acoustic model was never trained on."""
    ways = (way for text in texts for word in text.words for way in word.pronunciations)
    untrained.report((entry for way in ways for entry in way.entries), lexicon.untrained_phones)


def checked_text(utterance: Utterance, lexicon: Lexicon, *, allows_garbage: bool) -> SearchText:
    """Return an utterance's text with its pronunciations, ready to be aligned.

    An error is raised if the text has no words, or has words that cannot be pronounced. With
    `allows_garbage`, the garbage model may stand for some out-of-vocabulary words.
    """
    text = search_text(utterance.text, lexicon)
    lexicon.respelt.clear()  # capitals and punctuation are expected here, and need no warning
    if unknown := fatal_words(text.unknown, len(text.words), allows_garbage):
        cause = some_of(list(map(lexicon.explain_unknown, unknown)), 3)
        raise utterance.error(cause, Kind.UNKNOWN_WORD, tuple(unknown))
    if text.has_only_remarks:
        raise utterance.error("the text has no words", Kind.NO_WORDS)
    if lexicon.unusable:
        for word in text.words:
            lexicon.check_usable(entry for way in word.pronunciations for entry in way.entries)
    return text
