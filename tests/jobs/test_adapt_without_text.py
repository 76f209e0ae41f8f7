"""pstrain adapt on recordings alone."""

import shutil

import numpy as np
import pytest
from classic_projects import contents
from projects import as_typed

import pstrain
from pstrain.errors import InputError, Kind
from pstrain.text.language_model import LanguageModel


@pytest.fixture
def options(project, corpus):
    return {"dictionary": corpus.dictionary, "lm": project / "etc/demo.lm", "jobs": 1}


def in_another_room(corpus):
    corpus.reverberate(n_sample=600, decay=100)
    return corpus


def test_recordings_alone_remove_errors(model, make_corpus, options, tmp_path):
    corpus = in_another_room(make_corpus(30, "slt", "train"))
    test = in_another_room(make_corpus(10, "slt"))
    for name in test.texts:  # in the same folder, the test set must still be left out
        shutil.move(test.wav(name), corpus.audio)
    result = pstrain.adapt(
        model, audio=corpus.audio, test_transcription=test.text, output=tmp_path / "new", **options
    )
    assert not result.had_text
    assert result.n_utterance + len(result.skipped) == 30
    assert result.error_rate.after < result.error_rate.before


def test_a_long_recording_is_cut_and_the_command_says_what_it_did(
    model, make_corpus, options, tmp_path
):
    corpus = make_corpus(12, "slt", "train")
    pause = np.zeros(16000, np.int16)
    parts = [part for name in corpus.texts for part in (corpus.samples(name), pause)]
    corpus.record("talk", np.concatenate(parts))
    flags = [f"--{name}={value}" for name, value in options.items()]
    outcome = as_typed(
        "adapt", model, "--audio", corpus.wav("talk"), "--output", tmp_path / "new", *flags
    )
    assert "no text, so they were transcribed; only what was sure was kept" in outcome.out
    assert "Utterances: 1 " not in outcome.out


def test_unsure_speech_changes_nothing_and_is_refused_alone(make_corpus, tmp_path):
    corpus = make_corpus(1, "rms")
    pstrain.adapt("en-us", audio=corpus.audio, output=tmp_path / "clean", jobs=1)
    others = make_corpus(4, "awb")
    corpus.record("babble", np.mean([others.samples(x)[:24000] for x in others.texts], 0) / 2**15)
    corpus.wav("broken").write_text("not audio")
    result = pstrain.adapt("en-us", audio=corpus.audio, output=tmp_path / "mixed", jobs=1)
    assert [skip.kind for skip in result.skipped] == [Kind.UNSURE, Kind.NOT_AUDIO]
    assert contents(tmp_path / "mixed") == contents(tmp_path / "clean")

    with pytest.raises(InputError, match="sure of only 0%"):
        pstrain.adapt("en-us", audio=corpus.wav("babble"), output=tmp_path / "no", jobs=1)
    assert not (tmp_path / "no").exists()


def test_speech_that_the_language_model_lacks_is_refused(model, make_corpus, options, tmp_path):
    options["lm"] = tmp_path / "one.lm"
    LanguageModel([["SEVEN", "SEVEN"]], 1).write(options["lm"])  # no other word can compete
    audio = make_corpus(6, "slt").audio
    with pytest.raises(InputError, match="sure of only"):
        pstrain.adapt(model, audio=audio, output=tmp_path / "new", **options)
    forced = pstrain.adapt(model, audio=audio, output=tmp_path / "new", screen=False, **options)
    assert forced.n_utterance == 6


def test_silence_is_refused(model, corpus, options, tmp_path):
    corpus.record("silence", np.zeros(32000, np.int16))
    with pytest.raises(InputError, match="no words were recognised"):
        pstrain.adapt(model, audio=corpus.wav("silence"), output=tmp_path / "no", **options)


def test_text_that_was_asked_for_is_not_replaced_by_a_guess(model, corpus, options, tmp_path):
    (tmp_path / "empty").mkdir()
    for asked in {"transcription": tmp_path / "empty"}, {"tier": "words"}, {"segment_with": model}:
        with pytest.raises(InputError, match=r"no text|need the text"):
            pstrain.adapt(model, audio=corpus.audio, output=tmp_path / "no", **options, **asked)
