import pytest

from pstrain.decoding.recognizer import Hypothesis
from pstrain.timings.timed_text import HeardWord
from pstrain.transcription.sentences import DecodedSegment, Joiner


def joined(spans, results):
    """`results` has the text and the confidence for each span that holds a sentence."""

    def decode(samples, pauses=()):
        text, confidence = results.get((samples.start, samples.stop), ("", 0))
        words = tuple(text.split())
        return Hypothesis(words, 0, tuple(HeardWord(word, 0, 1, confidence) for word in words))

    joiner = Joiner(decode, rate=1)
    final = []
    for span in spans:
        final += joiner.add(DecodedSegment(range(*span), decode(range(*span))))
    final += joiner.release()
    return [(samples.start, samples.stop, hypothesis.text) for samples, hypothesis, _ in final]


def test_parts_that_are_no_sentences_are_joined():
    spans = [(0, 1), (2, 3), (4, 5), (6, 7)]
    assert joined(spans, {(2, 7): ("a b c", 0.9)}) == [(0, 1, ""), (2, 7, "a b c")]


def test_two_sentences_stay_apart():
    results = {(0, 1): ("a", 0.6), (2, 3): ("b", 0.6), (0, 3): ("c", 1)}
    assert joined([(0, 1), (2, 3)], results) == [(0, 1, "a"), (2, 3, "b")]


def test_a_very_long_pause_is_not_bridged():
    assert joined([(0, 1), (9, 10)], {(0, 10): ("a", 1)}) == [(0, 1, ""), (9, 10, "")]


@pytest.mark.parametrize(("confidence", "text"), [(0.9, "a b"), (0.6, "a")])
def test_a_sentence_grows_only_if_the_rest_fits_it(confidence, text):
    results = {(0, 1): ("a", 0.99), (0, 3): ("a b", confidence)}
    assert joined([(0, 1), (2, 3)], results)[0][2] == text


def test_long_speech_outside_the_grammar_is_not_decoded_again():
    assert joined([(0, 20), (21, 40)], {(0, 40): ("a", 1)}) == [(0, 20, ""), (21, 40, "")]


def test_the_pauses_of_a_sentence_are_left_out_however_often_it_grows():
    def decode(samples, pauses):
        return Hypothesis(("a",) * len(samples), 0)

    joiner = Joiner(decode, rate=1)
    for start in 0, 3, 6:
        joiner.add(DecodedSegment(range(start, start + 1), Hypothesis((), 0)))
    assert joiner.release()[0].pauses == (range(1, 3), range(4, 6))
