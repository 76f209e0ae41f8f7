"""The decoders of one transcription."""

import contextlib
from functools import cached_property

from pstrain.decoding.recognizer import Recognizer
from pstrain.storage.files import Place


class Recognizers:
    """The recogniser for every piece, and a slower one that is loaded only if it is needed."""

    def __init__(self, first: Recognizer, grammar: Place | None) -> None:
        self.first = first
        self.model = first.model
        self.has_grammar = grammar is not None
        self._grammar = grammar
        self._loaded = contextlib.ExitStack()

    @cached_property
    def comparing(self) -> Recognizer:
        """A recogniser for the grammar, whose scores can be compared between spans of speech.

        PocketSphinx gives scores relative to the best senone that it computed in each frame.
        """
        options = {"compallsen": True}
        lexicon = self.first.lexicon
        recognizer = Recognizer(self.model, lexicon, grammar=self._grammar, jobs=1, options=options)
        return self._loaded.enter_context(recognizer)

    def close(self) -> None:
        self._loaded.close()
        self.first.close()
