"""Check that an utterance's ordinary text can be searched for."""

from pstrain.corpus.utterance import Utterance
from pstrain.errors import Kind, some_of
from pstrain.text.alternatives import SearchText, fatal_words, search_text
from pstrain.text.lexicon import Lexicon


def checked_text(utterance: Utterance, lexicon: Lexicon, *, allows_garbage: bool) -> SearchText:
    """Return an utterance's text for a search. Without `allows_garbage`, an unknown word fails."""
    text = search_text(utterance.text, lexicon)
    lexicon.respelt.clear()  # capitals and punctuation are expected here, and need no warning
    if unknown := fatal_words(text.unknown, len(text.words), allows_garbage):
        cause = some_of(list(map(lexicon.explain_unknown, unknown)), 3)
        raise utterance.error(cause, Kind.UNKNOWN_WORD, tuple(unknown))
    if text.has_only_remarks:
        raise utterance.error("its text has no words", Kind.NO_WORDS)
    if lexicon.unusable:
        for word in text.words:
            lexicon.check_usable(entry for way in word.pronunciations for entry in way.entries)
    return text
