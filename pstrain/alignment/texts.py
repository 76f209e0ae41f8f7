"""Read a corpus's text for a search, with guesses for the words that the dictionary lacks."""

import logging
from collections import Counter
from collections.abc import Sequence

from pstrain.alignment.checked_texts import checked_text
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError, UsageError, some_of
from pstrain.reporting.faults import Skip
from pstrain.text import oov
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)

Texts = dict[str, SearchText | Skip]  # by id


def read(corpus: Sequence[Utterance], lexicon: Lexicon, unknown_words: str) -> Texts:
    """Return each utterance's text, or why it has none. The lexicon gains the guesses."""
    if unknown_words not in oov.CHOICES:
        raise UsageError(f"unknown_words takes {' or '.join(oov.CHOICES)}")
    guess, texts = unknown_words == oov.GUESS, Texts()
    oov.complete(lexicon, (utterance.text for utterance in corpus), guess=guess)
    for utterance in corpus:
        try:
            texts[utterance.id] = checked_text(utterance, lexicon, allows_garbage=guess)
        except InputError as error:
            texts[utterance.id] = Skip.of(utterance.id, error)
    usable = (text for text in texts.values() if isinstance(text, SearchText))
    if unknown := Counter(word for text in usable for word in text.unknown):
        names = [word for word, _ in unknown.most_common()]
        advice = oov.advice(names, lexicon)
        log.warning("%s", f"matched as any speech, with no pronunciation: {some_of(names)}{advice}")
    return texts
