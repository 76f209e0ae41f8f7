"""Give recordings that have no text the words that a model hears, so that it can adapt to them.

A whole segment is kept or left out. Leaving out single unsure words gains less, because those are
the words that the model has most to learn from.

A segment is sure if it passes two tests. The decoder's confidence shows whether other words of the
language model fit as well. It cannot show that the right words are missing from that model, so the
words are also compared with a free loop of phones.
"""

from collections.abc import Sequence
from typing import NamedTuple, TextIO

from pstrain import parallel
from pstrain.alignment.texts import Texts
from pstrain.corpus.corpus import Corpus
from pstrain.corpus.utterance import Utterance
from pstrain.decoding.confidence import Verifier
from pstrain.decoding.recognizer import Hypothesis, Recognizer
from pstrain.errors import InputError, Kind
from pstrain.model import AcousticModel
from pstrain.reporting import progress_bar
from pstrain.reporting.faults import Skip
from pstrain.storage.files import Place
from pstrain.text import alternatives
from pstrain.text.alternatives import SearchText
from pstrain.text.lexicon import Lexicon
from pstrain.timings.timed_text import HeardWord
from pstrain.transcription import recordings

# Nine in ten sentences that en-us hears mostly right reach this confidence. Of those in another
# language, one in seven does.
_MIN_CONFIDENCE = 0.5
# The least gain of the words over the phone loop; see `WordFit`. Right words seldom lose this much,
# even in noise or a new room. Speech that a small language model does not cover loses 0.1 to 0.25.
_MIN_GAIN = -0.1
# If less of the speech than this is sure, then what seems sure is probably wrong too.
_MIN_SURE_SHARE = 0.25


class SureSpeech(NamedTuple):
    segments: Corpus
    texts: Texts  # the words that were heard in each of the `segments`
    skipped: list[Skip]  # the recordings that cannot be read, and the other segments


def transcribed(
    utterances: Sequence[Utterance],
    model: AcousticModel,
    lexicon: Lexicon,
    lm: Place | None,
    n_threads: int,
    progress: TextIO | None,
    *,
    screen: bool,
) -> SureSpeech:
    """Cut recordings at their pauses, decode them, and return the segments whose words are sure.

    Raise InputError if too few are. Without `screen`, every segment that has words is returned.
    """
    divided, skipped = recordings.divide_all(
        utterances, model.front_end, n_threads, has_grammar=False
    )
    segments = [segment for recording in divided for segment in recording.segments]
    with (
        Recognizer(model, lexicon, lm, jobs=max(1, min(n_threads, len(segments)))) as recognizer,
        progress_bar.shown(progress) as advance,
    ):
        hypotheses = recognizer.transcribe_all(
            segments, progress=lambda _: advance(1 / len(segments))
        )

    scorer = model.scorer()

    def judge(heard: tuple[Utterance, Hypothesis]) -> SearchText | Skip:
        segment, hypothesis = heard
        if not hypothesis.words:
            return Skip(segment.id, "no words were recognised", Kind.NO_WORDS)
        text = alternatives.of_words(hypothesis.words, lexicon)
        if not screen:
            return text
        confidence = _confidence(hypothesis)
        if confidence < _MIN_CONFIDENCE:
            reason = f"its words have a confidence of only {confidence:.2f}"
            return Skip(segment.id, reason, Kind.UNSURE)
        features = model.config.compute(segment.samples(model.sample_rate))
        fit = Verifier(scorer, 1, lambda: features).fit(text.words)
        if fit is None or fit.gain < _MIN_GAIN:
            return Skip(segment.id, "the words that were recognised fit it badly", Kind.UNSURE)
        return text

    texts = Texts()
    sure_ms = 0
    heard = list(zip(segments, hypotheses, strict=True))
    outcomes = parallel.ordered_map(judge, heard, n_threads)
    for (segment, hypothesis), outcome in zip(heard, outcomes, strict=True):
        if isinstance(outcome, Skip):
            skipped.append(outcome)
        else:
            texts[segment.id] = outcome
            sure_ms += _spoken_ms(hypothesis)
    _check_enough(sure_ms, sum(map(_spoken_ms, hypotheses)))
    kept = Corpus(segment for segment in segments if segment.id in texts)
    return SureSpeech(kept, texts, skipped)


def _spoken_ms(hypothesis: Hypothesis) -> int:
    return sum(map(_length_ms, hypothesis.times))


def _length_ms(word: HeardWord) -> int:
    assert word.start_ms is not None and word.end_ms is not None
    return word.end_ms - word.start_ms


def _confidence(hypothesis: Hypothesis) -> float:
    """Return the mean confidence of the words, in which a longer word counts more."""
    total = sum(word.confidence * _length_ms(word) for word in hypothesis.times)
    return total / max(1, _spoken_ms(hypothesis))


def _check_enough(sure_ms: int, spoken_ms: int) -> None:
    if not spoken_ms:
        raise InputError("the recordings have no text, and no words were recognised in them")
    if sure_ms < _MIN_SURE_SHARE * spoken_ms:
        raise InputError(
            f"the recordings have no text, and the model is sure of only {sure_ms / spoken_ms:.0%} "
            "of their speech. Give their text, or an --lm that suits them. To adapt in any case, "
            "give --no-screen"
        )
