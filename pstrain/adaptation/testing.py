"""Decode one test set with several versions of a model."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pstrain.alignment import speech
from pstrain.corpus import utterance
from pstrain.corpus.utterance import Utterance
from pstrain.decoding import recognizer, scoring
from pstrain.errors import InputError, describe, some_of
from pstrain.files import Place
from pstrain.frontend.settings import FrontEnd
from pstrain.hmm.search import Skip
from pstrain.text.lexicon import Lexicon

log = logging.getLogger(__name__)


class AdaptationTest:
    def __init__(
        self,
        tests: Sequence[Utterance],
        trained_on: Sequence[Utterance],
        front_end: FrontEnd,
        lexicon: Lexicon,
        lm: Place | None,
        n_worker: int,
    ) -> None:
        self._search = recognizer.DecoderSearch("lm", Path(lm) if lm else _general_lm())
        self._lexicon, self._n_worker = lexicon, n_worker
        self._audio = _readable(tests, front_end)
        self._references = [
            scoring.spoken(utterance.words(each, lexicon).spelt, lexicon)
            for each in tests
            if each.id in self._audio
        ]
        self._unknown: set[str] | None = None
        seen = {(each.audio, each.seconds) for each in trained_on if each.audio}
        if shared := [each.id for each in tests if (each.audio, each.seconds) in seen]:
            log.warning("the test set holds adaptation speech: %s", some_of(shared, 3))

    def errors(self, model: Path) -> scoring.ErrorCounts:
        with recognizer.Recognizer(model, self._lexicon, self._search, self._n_worker) as decoders:
            if self._unknown is None:
                self._unknown = decoders.report_unknown(w for s in self._references for w in s)
            found = decoders.decode(self._audio.values())
            heard = [scoring.spoken(each.words, self._lexicon) for each in found]
        return scoring.score(list(self._audio), self._references, heard, scoring.Style()).totals


def _general_lm() -> Path:
    import pocketsphinx

    return Path(pocketsphinx.get_model_path("en-us/en-us.lm.bin"))


def _readable(tests: Sequence[Utterance], front_end: FrontEnd) -> dict[str, recognizer.Excerpt]:
    readable, skipped = {}, []
    for each in tests:
        try:
            utterance.samples(each, front_end.samprate)
        except (InputError, OSError) as error:
            skipped.append(Skip(each.id, describe(error)))
            continue
        assert each.audio
        whole = recognizer.Excerpt(each.audio)
        if each.channel is not None:
            whole = whole._replace(reading=replace(whole.reading, channel=each.channel + 1))
        readable[each.id] = whole
        if each.seconds:
            first, end = (round(t * front_end.samprate / front_end.shift) for t in each.seconds)
            readable[each.id] = whole._replace(first=first, last=end - 1)
    speech.report(skipped, len(readable), "test utterance")
    return readable
