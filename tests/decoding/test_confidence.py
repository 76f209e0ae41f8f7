"""Rejecting speech that is no command, and the confidence of commands and keywords."""

import numpy as np
import pytest

import pstrain
from pstrain.decoding.confidence import Verifier
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import UsageError
from pstrain.hmm.scorer import Scorer, Scoring
from pstrain.model import AcousticModel
from pstrain.text.search_words import look_up

SAID = "DIAL ZERO ZERO ONE FIVE PLEASE"


def grammar_of(rule, folder):
    path = folder / "commands.gram"
    path.write_text(f"#JSGF V1.0; grammar g; public <g> = {rule};")
    return path


@pytest.fixture(params=["trained", "en-us"])
def any_model(request, package):
    return AcousticModel.load(package if request.param == "trained" else "en-us")


def test_only_a_command_gives_words(any_model, package, speech, utterances, tmp_path):
    grammar = grammar_of(f"{SAID} | ONE | NINE | DIAL TWO", tmp_path)
    with Recognizer(any_model, package / "dictionary.dict", grammar=grammar) as recognizer:
        command, *others = recognizer.transcribe_all(utterances[:8])
        assert command.text == SAID
        assert {word.confidence for word in command.times} == {command.confidence}
        assert [other.text for other in others] == [""] * 7
        for loudness in 0, 3, 3000:
            noise = np.random.default_rng(0).normal(0, loudness, 16000).astype(np.int16)
            assert recognizer.transcribe(noise, 16000).text == ""


def test_a_command_inside_a_longer_sentence_is_rejected(package, speech, tmp_path):
    grammar = grammar_of("ONE FIVE", tmp_path)
    options = {"beam": 1e-200, "wbeam": 1e-200, "pbeam": 1e-200}
    with Recognizer(package, grammar=grammar, options=options, min_confidence=0) as recognizer:
        heard = recognizer.transcribe(*speech)
    assert heard.text == "ONE FIVE" and heard.confidence < 0.05


def test_the_minimum_confidence_decides(package, utterances, tmp_path):
    grammar = grammar_of(SAID, tmp_path)

    def words(minimum):
        options = {"grammar": grammar, "min_confidence": minimum, "jobs": 1}
        return pstrain.transcribe(package, utterances[0].audio, **options).transcripts[0].words

    confidence = words(0)[0].confidence
    assert words(confidence) and not words(confidence + 0.001)


@pytest.mark.parametrize("minimum", [-0.1, 50, float("nan"), "high"])
def test_a_minimum_that_is_no_probability_is_refused(package, tmp_path, minimum):
    with pytest.raises(UsageError, match="confidence"):
        Recognizer(package, grammar=grammar_of(SAID, tmp_path), min_confidence=minimum)


def test_a_minimum_is_not_ignored_with_a_language_model(package):
    with pytest.raises(UsageError, match="needs a grammar or keywords"):
        Recognizer(package, min_confidence=0.5)


def test_the_fit_does_not_depend_on_the_scale_of_the_likelihoods(package, speech):
    model = AcousticModel.load(package)
    words = [look_up(word, model.lexicon()) for word in SAID.split()]
    fits = []
    for temperature in 1, 2:
        scorer = Scorer(model.hmm(), Scoring(temperature=temperature))
        verifier = Verifier(scorer, temperature, lambda: model.features(*speech))
        fits.append(verifier.fit(words, threshold=1e10))
    np.testing.assert_allclose(*fits, atol=0.05)


def test_words_that_cannot_be_aligned_have_no_fit(package, speech):
    model = AcousticModel.load(package)
    verifier = Verifier(model.scorer(), 1, lambda: model.features(*speech))
    assert verifier.fit([look_up("ZERO", model.lexicon())], slice(5)) is None


def test_a_keyword_with_a_threshold_is_not_rejected_by_default(package, speech, tmp_path):
    def heard(text, **options):
        (tmp_path / "keywords").write_text(text)
        with Recognizer(
            "en-us", package / "dictionary.dict", keywords=tmp_path / "keywords", **options
        ) as spotter:
            return spotter.transcribe(*speech).times

    lenient = heard("zero /1e-40/\nnine /1e-40/\n")
    assert {found.word for found in lenient} == {"ZERO", "NINE"}
    sure = heard("zero /1e-40/\nnine /1e-40/\n", min_confidence=0.5)
    assert {found.word for found in sure} == {"ZERO"}
    assert heard("zero\nnine\n") == sure


def test_a_keyword_is_found_up_to_the_threshold_that_it_reports(package, speech, tmp_path):
    def heard(threshold):
        (tmp_path / "keywords").write_text(f"please /{threshold}/\n")
        with Recognizer(package, keywords=tmp_path / "keywords") as spotter:
            return spotter.transcribe(*speech).times

    highest = max(found.threshold for found in heard(1e-20))
    assert heard(highest) and not heard(1.3 * highest)
