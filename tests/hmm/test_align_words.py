"""The search takes frames and words that carry their pronunciations, with no file list."""

import numpy as np
import toy

from pstrain.errors import Kind
from pstrain.hmm.batches import FramesAndWords
from pstrain.hmm.graph_compiler import NATURAL_SPEECH, Markers
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.hmm.viterbi import Aligner
from pstrain.text import alternatives
from pstrain.text.search_words import Pronunciation, SearchWord, WordKind, look_up

MARKERS = Markers.of(toy.LEXICON)


def frames(n_frame, seed=0):
    return np.random.default_rng(seed).normal(size=(n_frame, 3)).astype("f4")


def aligner():
    return Aligner(Scorer(toy.model(), Scoring()))


def chosen(features, words):
    """Return the pronunciation on the best path for each word, by the word's index."""
    (aligned,) = aligner().align_words([FramesAndWords(features, words)], MARKERS)
    path = aligned.alignment
    by_place = dict(zip(path.places, path.pronunciations, strict=True))
    for span, pronunciation in zip(path.words, path.pronunciations, strict=True):
        assert tuple(phone.name for phone in span.phones) == pronunciation.phones
    return {place - 1: way for place, way in by_place.items() if 0 < place <= len(words)}


def test_words_give_the_same_paths_as_a_file_list():
    texts = ["AB C BA", "C ++N++ C AB"]
    features = [frames(50), frames(70, seed=1)]
    batch = toy.batch([f"<s> {text} </s>" for text in texts], features, (3,), NATURAL_SPEECH)
    utterances = [
        FramesAndWords(values, [look_up(name, toy.LEXICON) for name in text.split()])
        for text, values in zip(texts, features, strict=True)
    ]
    direct = aligner().align_words(utterances, MARKERS)
    for listed, plain in zip(aligner().align(batch), direct, strict=True):
        assert plain.result.log_likelihood == listed.result.log_likelihood
        assert plain.alignment.words == listed.alignment.words
        assert plain.alignment.places == listed.alignment.places


def test_one_spelling_may_have_other_phones_at_each_place():
    entries = toy.entries({"W": "A B"}) + toy.entries({"W": "C"})
    found = chosen(frames(40), alternatives.of_entries(entries).words)
    assert [(way.label, way.phones) for way in found.values()] == [("W", ("A", "B")), ("W", ("C",))]


def test_the_path_says_which_reading_of_a_phrase_was_chosen():
    too_long = Pronunciation(tuple(toy.entries({"LONG": "A B C " * 5})))
    short = Pronunciation(tuple(toy.entries({"X": "A", "Y": "B"})))
    assert chosen(frames(20), [SearchWord((too_long, short), WordKind.PHRASE)]) == {0: short}


def test_only_a_word_with_a_skip_weight_may_be_left_out():
    (too_long,) = alternatives.of_entries(toy.entries({"LONG": "A B C " * 5})).words
    short = look_up("BA", toy.LEXICON)
    assert list(chosen(frames(20), [too_long.optional(0.1), short])) == [1]
    (aligned,) = aligner().align_words([FramesAndWords(frames(20), [too_long, short])], MARKERS)
    assert aligned.alignment is None
    assert aligned.result.problem.kind is Kind.TOO_SHORT
