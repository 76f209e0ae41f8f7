"""Every job with a model that has a real encoder."""

import io
import shutil
import sys
from dataclasses import replace

import chapters
import numpy as np
import pytest
from chapters import RATE, quiet, words_of
from scipy.special import logsumexp
from scipy.stats import norm

import pstrain
from pstrain.errors import InputError
from pstrain.frontend.onnx_network import OnnxNetwork
from pstrain.hmm.garbage import BaseScores
from pstrain.pronunciation import calibration


@pytest.fixture
def folder(encoder_project):
    return encoder_project / "my-model/model"


@pytest.fixture
def said(demo_corpus):
    return chapters.sentences(demo_corpus)[:8]


@pytest.fixture
def encoded(monkeypatch):
    """The number of samples in each run of the encoder."""
    lengths = []
    run = OnnxNetwork.run

    def counted(network, samples):
        lengths.append(len(samples))
        return run(network, samples)

    monkeypatch.setattr(OnnxNetwork, "run", counted)
    return lengths


def n_sample(utterances):
    return sum(len(each.samples(RATE)) for each in utterances)


def hiss(seconds):
    return 200 * quiet(seconds)


def test_a_long_file_and_a_stream_give_only_the_spoken_words(folder, said, tmp_path, monkeypatch):
    pauses = quiet(2), np.zeros(RATE), hiss(3), quiet(1)
    parts = [part for pair in zip(said, 2 * pauses, strict=True) for part in pair]
    spans = chapters.record(path := tmp_path / "a.wav", parts)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    for audio in path, "-":
        (heard,) = pstrain.transcribe(folder, audio, jobs=1).transcripts
        assert heard.text == " ".join(map(words_of, said))
        start, end = spans[-2]
        assert start < heard.words[-1].start_ms / 1000 < heard.words[-1].end_ms / 1000 < end + 0.1


def test_a_grammar_and_keywords(folder, encoder_project, tmp_path):
    speech = encoder_project / "speech.wav"
    grammar = tmp_path / "a.gram"
    grammar.write_text(
        "#JSGF V1.0; grammar g; public <g> = DIAL (ZERO | ONE | TWO | FIVE)+ PLEASE;"
    )
    heard = pstrain.transcribe(folder, speech, grammar=grammar)
    assert str(heard) == "DIAL ZERO ZERO ONE FIVE PLEASE\n"
    (keywords := tmp_path / "keywords.txt").write_text("ONE FIVE\nMOVE NORTH\n")
    assert str(pstrain.transcribe(folder, speech, keywords=keywords)) == "ONE FIVE\n"


def test_the_decoder_takes_the_models_settings_unless_the_caller_gives_others(
    folder, said, tmp_path
):
    model = shutil.copytree(folder, tmp_path / "model")
    settings = model / "decoder.params"
    original = settings.read_text()

    def heard(**options):
        with pstrain.Recognizer(model, options=options) as recognizer:
            assert recognizer.transcribe(np.zeros(RATE, np.int16), RATE).words == ()
            return recognizer.transcribe(said[0].samples(RATE), RATE).text

    settings.write_text(f"{original}-beam 1\n")
    assert heard() != words_of(said[0]) == heard(beam=1e-200)
    for line, cause in ("-beam wide", "takes a number"), (f"-logfn {tmp_path}/log", "cannot set"):
        settings.write_text(f"{original}{line}\n")
        with pytest.raises(InputError, match=rf"decoder\.params: .*{cause}"):
            heard()


def test_transcribing_with_adaptation_runs_the_encoder_once(folder, said, tmp_path, encoded):
    for number, each in enumerate(said[:4]):
        chapters.record(tmp_path / f"{number}.wav", [each.samples(RATE) | 1])  # with no zeros
    heard = pstrain.transcribe(folder, tmp_path, adapt=True, jobs=1).transcripts
    assert [each.text for each in heard] == list(map(words_of, said[:4]))
    assert sum(encoded) == n_sample(said[:4])


def test_an_adapted_folder_is_whole(folder, said, tmp_path, encoded):
    original = shutil.copytree(folder, tmp_path / "original")
    output = tmp_path / "adapted"
    for each in said:  # the model has nothing to learn from its own training speech
        samples = each.samples(RATE)
        chapters.record(tmp_path / f"wav/{each.id}.wav", [samples + hiss(9)[: len(samples)]])
    noisy = pstrain.Corpus(replace(each, audio=tmp_path / f"wav/{each.id}.wav") for each in said)
    result = pstrain.adapt(original, corpus=noisy, output=output, jobs=1)
    assert result.log_likelihood.after > result.log_likelihood.before
    assert sum(encoded) == n_sample(said)
    shutil.rmtree(original)
    for name in "encoder.onnx", "encoder-licence.txt", "decoder.params", "feat.params":
        assert (output / name).read_bytes() == (folder / name).read_bytes()
    assert (output / "means").read_bytes() != (folder / "means").read_bytes()
    assert str(pstrain.transcribe(output, said[0].audio)) == f"{words_of(said[0])}\n"


def test_an_imperfect_text_is_aligned_and_cut(folder, said, tmp_path, encoded):
    path = tmp_path / "wav/a.wav"
    parts = [said[0], quiet(2), said[1], np.zeros(RATE), chapters.music(3), quiet(1), said[2]]
    spans = 1000 * np.array(chapters.record(path, parts))
    path.with_suffix(".txt").write_text(" ".join(map(words_of, said[:3])))
    (aligned,) = pstrain.align(folder, audio=path.parent).utterances
    assert len(encoded) == 1
    words = iter(aligned.words)
    for each, (start, end) in zip(said, spans[[0, 2, 6]], strict=False):
        for _ in words_of(each).split():
            word = next(words)
            assert start - 50 < word.start_ms < word.end_ms < end + 50 and word.confidence > 0.5
    # Only the level tells the music from the two kinds of silence.
    (music,) = aligned.untranscribed
    assert np.allclose([music.start_ms, music.end_ms], spans[4], atol=200)
    assert pstrain.segment(folder, audio=path.parent, output=tmp_path / "cut").n_segment >= 2
    assert len(encoded) == 2


def test_a_text_gets_no_times_in_other_sounds(folder, demo_corpus):
    model = pstrain.AcousticModel.load(folder)
    text = "DIAL SEVEN SIX THREE FOUR PLEASE"
    every = chapters.sentences(demo_corpus)
    others = [each for each in every if set(words_of(each).split()).isdisjoint(text.split())][:12]
    words = [word for each in others for word in model.align(each.samples(RATE), RATE, text).words]
    # With any model, about one wrong text in ten passes by chance if it is as short as this.
    assert len(others) == 12 and np.mean([bool(word.phones) for word in words]) < 0.2
    for sound in hiss(3), chapters.music(3):
        assert not any(word.phones for word in model.align(sound, RATE, text).words)
    with pytest.raises(InputError, match="digital silence"):
        model.align(np.zeros(3 * RATE), RATE, text)
    with pytest.raises(InputError, match="too short"):
        model.align(hiss(1)[:100], RATE, text)


def test_searches_get_tempered_likelihoods_and_callers_get_true_ones(folder, said):
    model = pstrain.AcousticModel.load(folder)
    frames = model.features(said[0].samples(RATE), RATE)
    assert 8 < np.median(BaseScores.of(model.scorer(), frames).spreads) < 20
    weights = model.mixture_weights[0, 0] / model.mixture_weights[0, 0].sum()
    deviations = np.sqrt(model.variances[0].clip(1e-4))
    densities = norm.logpdf(frames[:, None], model.means[0], deviations).sum(axis=2)
    expected = logsumexp(densities, axis=1, b=weights)
    np.testing.assert_allclose(model.log_likelihoods(frames)[:, 0], expected, rtol=1e-3, atol=0.01)


def test_pronunciation_is_scored_with_a_calibration_for_encoders(folder, said, encoded):
    corpus = pstrain.Corpus(said[:3])
    scores = pstrain.gop(folder, corpus=corpus)
    assert sum(encoded) == n_sample(corpus)
    assert scores.calibration.model == "encoder-any"
    assert all(each.score > 1.8 and not each.problem for each in scores.utterances)
    with pytest.raises(InputError, match="another acoustic model"):
        pstrain.gop(folder, corpus=corpus, calibration=calibration.SHIPPED / "general.json")
    with pytest.raises(InputError, match="another acoustic model"):
        pstrain.gop(
            "en-us", corpus=corpus, calibration=calibration.SHIPPED / "encoder-general.json"
        )
    with pytest.raises(InputError, match="no ratings were fitted to this embedder"):
        calibration.choose("encoder-0", "0", calibration.SHIPPED / "embedder/calibration.json")
