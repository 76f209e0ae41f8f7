"""Decode one test set with a model before and after adaptation."""

import logging
from collections.abc import Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.evaluation import evaluate
from pstrain.decoding.recognizer import Recognizer
from pstrain.decoding.scoring import Rate
from pstrain.errors import InputError, some_of
from pstrain.frontend.settings import AnyFrontEnd
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip, report_skips
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class AdaptationTest:
    """A test set on which to measure the word error rate of several models.

    Utterances that cannot be read are reported and left out. `trained_on` is the adaptation speech:
    there is a warning if the test set shares any of it. `lm` defaults to the general English model.
    """

    def __init__(
        self,
        tests: Sequence[Utterance],
        trained_on: Sequence[Utterance],
        front_end: AnyFrontEnd,
        lexicon: Lexicon,
        lm: Place | None,
        n_worker: int,
    ) -> None:
        self._utterances = []
        skipped = []
        for utterance in tests:
            try:
                utterance.samples(front_end.samprate)
                self._utterances.append(utterance)
            except (InputError, OSError) as error:
                skipped.append(Skip.of(utterance.id, error))
        report_skips(skipped, len(self._utterances), "test utterance")
        self._lexicon = lexicon
        self._lm = lm or BUILT_IN
        self._is_first_call = True
        self._jobs = min(n_worker, len(self._utterances))
        seen = {utterance.sound_key() for utterance in trained_on if utterance.audio}
        shared = [utterance.id for utterance in tests if utterance.sound_key() in seen]
        if shared:
            log.warning("the test set holds adaptation speech: %s", some_of(shared, 3))

    def errors(self, model: AcousticModel | Place) -> Rate:
        """Return a model's word error rate. Only the first call warns of unknown words."""
        warn = self._is_first_call
        self._is_first_call = False
        with Recognizer(model, self._lexicon, self._lm, jobs=self._jobs) as recognizer:
            return evaluate(recognizer, self._utterances, warn=warn).rates.words
