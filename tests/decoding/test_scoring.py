import json
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import jiwer
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pstrain.corpus.utterance import Utterance
from pstrain.decoding.evaluation import evaluate
from pstrain.decoding.recognizer import Hypothesis
from pstrain.decoding.scoring import EditAlignment, ErrorRates, Rate, ScoringStyle, report, spoken
from pstrain.formats.text.dictionary import Entry
from pstrain.text.lexicon import Lexicon


def lexicon_of(pronunciations, fillers=()):
    entries = (Entry(word, tuple(text.split()), Path(), 1) for word, text in pronunciations.items())
    return Lexicon(entries, [Entry(word, ("SIL",), Path(), 1) for word in fillers])


def scored(references, hypotheses, style=None, words=None):
    """Score with a recogniser that gives these hypotheses."""
    recognizer = SimpleNamespace(
        lexicon=lexicon_of(words or {}),
        transcribe_all=lambda *_: [Hypothesis(tuple(text.split()), 0) for text in hypotheses],
        not_in_lm=lambda _: set(),
        lm=Path("lm"),
    )
    utterances = [Utterance(f"u{n}", None, text) for n, text in enumerate(references)]
    return evaluate(recognizer, utterances, style or ScoringStyle())


def test_errors_are_counted_by_kind():
    words = dict.fromkeys("acdefxyz", "P")
    result = scored(["a b c", "d e", "", "f"], ["a x c y", "", "z", "F"], words=words)
    assert report(result.words).endswith("Insertions: 2 Deletions: 2 Substitutions: 1\n")
    assert str(result.rates) == "83.3% (5/6); sentences wrong: 75.0%; out of vocabulary: 16.7%"
    assert result.rates.commonest_errors[:3] == [("B", "X", 1), ("", "Y", 1), ("D", "", 1)]
    assert ErrorRates.from_json(json.loads(json.dumps(asdict(result.rates)))) == result.rates


def test_the_report_shows_alignments_and_totals():
    text = report(scored(["go left now"], ["go lift"]).words)
    assert "(u0) Words: 3 Errors: 2\nREF: go left now\nHYP: go lift ***\n        ^^^^ ^^^\n" in text
    assert "TOTAL Words: 3 Correct: 1 Errors: 2\n" in text
    assert "Error = 66.67%" in text


def test_the_report_keeps_letter_case_and_marks_only_real_errors():
    result = scored(["the Straße to Paris"], ["The STRASSE to pairs"])
    rows = "REF: the Straße  to Paris\nHYP: The STRASSE to pairs\n                    ^^^^^\n"
    assert f"Errors: 1\n{rows}" in report(result.words)
    assert "REF: THE STRASSE TO PARIS\n" in report(result.words, keep_case=False)
    saved = ErrorRates.from_json(json.loads(json.dumps(result.rates.to_json())))
    assert saved.commonest_as_written() == [("Paris", "pairs", 1)]
    letters = scored(["Ab ß"], ["ac SS"], ScoringStyle(characters=True))
    assert "REF: A b s s\nHYP: a c S S\n       ^\n" in report(letters.words)


def test_styles():
    assert scored(["new_york a.m."], ["New York A M"]).rates.words.errors == 0
    assert scored(["a"], ["A"], ScoringStyle(cased=True)).rates.words.errors == 1
    characters = scored(["你好 吗"], ["你 好马"], ScoringStyle(characters=True)).rates.words
    assert (characters.errors, characters.total) == (1, 3)


def test_only_spoken_words_count_and_in_the_dictionarys_spelling():
    lexicon = lexicon_of({"GO": "X", "ON": "Y"}, ["[cough]"])
    tokens = ["<s>", "go,", "[cough]", "GO(2)", "++UM++", "go-on", "stop", "</s>"]
    assert spoken(tokens, lexicon) == ["GO", "GO", "GO", "ON", "stop"]


def test_the_interval_is_that_of_the_binomial_for_one_word_utterances():
    rate = Rate.of([(1, 1)] * 100 + [(0, 1)] * 300)
    margin = 1.96 * (0.25 * 0.75 / 400) ** 0.5
    assert (rate.errors, rate.total, rate.rate) == (100, 400, 0.25)
    assert (rate.low, rate.high) == pytest.approx((0.25 - margin, 0.25 + margin), abs=0.006)
    assert Rate.of([(0, 1)] * 21).high == pytest.approx(0.161, abs=0.001)


def test_phones_that_differ_only_in_case_or_marks_are_told_apart():
    rate = scored(["x", "unknown"], ["y", "x"], words={"x": "a t_h", "y": "A t_h"}).rates.phones
    assert (rate.errors, rate.total) == (1, 2)


WORDS = st.lists(st.sampled_from(["a", "b", "an", "ban"]), min_size=1, max_size=80)


@given(WORDS, WORDS)
def test_the_errors_are_those_that_jiwer_counts(reference, hypothesis):
    pairs = EditAlignment.of("u", reference, hypothesis).pairs
    assert [said for said, _ in pairs if said] == reference
    assert [heard for _, heard in pairs if heard] == hypothesis
    expected = jiwer.process_words(" ".join(reference), " ".join(hypothesis))
    assert sum(said == heard for said, heard in pairs) == expected.hits
    assert sum(said is None for said, _ in pairs) == expected.insertions
    assert sum(heard is None for _, heard in pairs) == expected.deletions


def test_a_large_test_set_has_the_interval_of_the_normal_approximation():
    generator = np.random.default_rng(0)
    lengths = generator.integers(1, 30, 20_000)
    errors = generator.binomial(lengths, generator.choice([0.05, 0.5], len(lengths)))
    rate = Rate.of(list(zip(errors.tolist(), lengths.tolist(), strict=True)))
    margin = 1.96 * np.linalg.norm(errors - rate.rate * lengths) / lengths.sum()
    assert (rate.rate - rate.low, rate.high - rate.rate) == pytest.approx((margin, margin), rel=0.1)
