import pytest

from pstrain.decoding.recognizer import Hypothesis
from pstrain.transcription.sentences import DecodedSegment, Joiner


def joined(spans, results):
    """`results` has the text and the score for each span in which the decoder finds a sentence."""

    def decode(samples):
        text, score = results.get((samples.start, samples.stop), ("", 0))
        return Hypothesis(tuple(text.split()), score)

    joiner = Joiner(decode, rate=1)
    final = []
    for span in spans:
        final += joiner.add(DecodedSegment(range(*span), decode(range(*span))))
    final += joiner.release()
    return [(samples.start, samples.stop, hypothesis.text) for samples, hypothesis in final]


def test_parts_that_are_no_sentences_are_joined():
    spans = [(0, 1), (2, 3), (4, 5), (6, 7)]
    assert joined(spans, {(2, 7): ("a b c", -5)}) == [(0, 1, ""), (2, 7, "a b c")]


def test_two_sentences_stay_apart():
    results = {(0, 1): ("a", -9), (2, 3): ("b", -9), (0, 3): ("c", -1)}
    assert joined([(0, 1), (2, 3)], results) == [(0, 1, "a"), (2, 3, "b")]


def test_a_very_long_pause_is_not_bridged():
    assert joined([(0, 1), (9, 10)], {(0, 10): ("a", -1)}) == [(0, 1, ""), (9, 10, "")]


@pytest.mark.parametrize(("score", "text"), [(-30, "a b"), (-60, "a")])
def test_a_sentence_grows_only_if_the_rest_fits_it(score, text):
    results = {(0, 1): ("a", -10), (0, 3): ("a b", score)}
    assert joined([(0, 1), (2, 3)], results)[0][2] == text
