"""Decode one test set with a model before and after adaptation."""

import logging
from collections.abc import Sequence

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.evaluation import evaluate
from pstrain.decoding.recognizer import Recognizer
from pstrain.decoding.scoring import Rate
from pstrain.errors import InputError, some_of
from pstrain.frontend.settings import FrontEnd
from pstrain.model import AcousticModel
from pstrain.reporting.faults import Skip, report_skips
from pstrain.storage.files import Place
from pstrain.text.dictionaries import BUILT_IN
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class AdaptationTest:
    """The readable utterances of a test set. `lm` defaults to the general English model."""

    def __init__(
        self,
        tests: Sequence[Utterance],
        trained_on: Sequence[Utterance],
        front_end: FrontEnd,
        lexicon: Lexicon,
        lm: Place | None,
        n_worker: int,
    ) -> None:
        self._utterances, skipped = [], []
        for utterance in tests:
            try:
                utterance.samples(front_end.samprate)
                self._utterances.append(utterance)
            except (InputError, OSError) as error:
                skipped.append(Skip.of(utterance.id, error))
        report_skips(skipped, len(self._utterances), "test utterance")
        self._lexicon, self._lm, self._is_first = lexicon, lm or BUILT_IN, True
        self._jobs = min(n_worker, len(self._utterances))
        seen = {each.sound_key() for each in trained_on if each.audio}
        if shared := [each.id for each in tests if each.sound_key() in seen]:
            log.warning("the test set holds adaptation speech: %s", some_of(shared, 3))

    def errors(self, model: AcousticModel | Place) -> Rate:
        """Return a model's word error rate. Only the first call warns of unknown words."""
        warn, self._is_first = self._is_first, False
        with Recognizer(model, self._lexicon, self._lm, jobs=self._jobs) as recognizer:
            return evaluate(recognizer, self._utterances, warn=warn).rates.words
