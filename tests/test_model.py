import os
import shutil
import subprocess
import sys

import classic_projects
import numpy as np
import pytest
import soundfile
import toy
from pocketsphinx import Decoder

from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.formats.model import parameters
from pstrain.formats.text import transcript
from pstrain.hmm.model import PARAMETERS
from pstrain.jobs.adapt import adapt
from pstrain.jobs.align import align
from pstrain.jobs.gop import gop
from pstrain.model import AcousticModel
from pstrain.storage import files

TOYS = {
    "continuous": {},
    "full": {"full": True},
    "streams": {"kind": ".ptm.", "lengths": (1, 2)},
    "full streams": {"kind": ".semi.", "lengths": (1, 2), "full": True},
}


def toy_model(folder, **options):
    """Write a small model, and return it as loaded and as the textbook sees it."""
    folder.mkdir()
    hmm = toy.model(**options)
    toy.project(folder, [])
    parameters.write_gaussians(folder / "means", hmm.means)
    parameters.write_gaussians(folder / "variances", hmm.variances)
    parameters.write_mixw(folder / "mixture_weights", hmm.mixw)
    parameters.write_tmat(folder / "transition_matrices", hmm.tmat)
    if len(hmm.lengths) > 1:
        with (folder / "feat.params").open("a") as stream:
            stream.write("-svspec 0/1-2\n")
    return AcousticModel.load(folder), hmm


@pytest.fixture
def small(tmp_path):
    return toy_model(tmp_path / "small")[0]


@pytest.fixture
def en_us():
    return AcousticModel.load("en-us")


@pytest.fixture
def speech(once, tmp_path):
    """Three test sentences of the demo corpus."""
    demo = classic_projects.demo_corpus(once)
    lines = transcript.read(demo / "etc/demo_test.transcription")[:3]
    (tmp_path / "wav").mkdir()
    for line in lines:
        shutil.copy(next((demo / "wav").rglob(f"{line.id}.wav")), tmp_path / "wav")
    transcript.write(tmp_path / "text.txt", lines)
    return Corpus.read(tmp_path / "wav", tmp_path / "text.txt")


def assert_same_parameters(one, other):
    for name in PARAMETERS:
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name))


@pytest.mark.parametrize("kind", TOYS)
def test_log_likelihoods_are_the_textbooks_and_follow_changes(tmp_path, kind):
    model, hmm = toy_model(tmp_path / "toy", **TOYS[kind])
    frames = np.random.default_rng(0).normal(size=(37, 3))
    expected = toy.senone_scores(hmm, frames)
    np.testing.assert_allclose(model.log_likelihoods(frames), expected, atol=1e-4)
    model.means += [1, 2, 3]
    np.testing.assert_allclose(model.log_likelihoods(frames + np.r_[1:4]), expected, atol=1e-4)
    model.means, model.variances = 2 * np.concatenate(hmm.means, axis=2), 4 * model.variances
    scaled = model.log_likelihoods(2 * frames)
    np.testing.assert_allclose(scaled, expected - 3 * np.log(2), atol=1e-4)
    assert model.log_likelihoods(frames[:0]).shape == (0, hmm.mdef.n_senone)


@pytest.mark.parametrize("kind", TOYS)
def test_changed_parameters_survive_a_round_trip(tmp_path, kind):
    model, _ = toy_model(tmp_path / "toy", **TOYS[kind])
    for name in PARAMETERS:
        getattr(model, name)[0] *= 1.5
    shutil.rmtree(model.path)
    model.save(tmp_path / "new/copy")
    loaded = AcousticModel.load(tmp_path / "new/copy")
    assert_same_parameters(loaded, model)
    assert loaded.config == model.config


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("means", lambda values: values[1:], r"means must have the shape \(42, 3, 3\)"),
        ("means", lambda values: values * np.nan, "means holds NaN"),
        ("variances", lambda values: -values, "variances holds a negative"),
        ("mixture_weights", lambda values: "many", "must be an array of numbers"),
        ("transition_matrices", lambda values: values + 1, "leads backward"),
    ],
)
def test_impossible_parameters_are_neither_used_nor_saved(small, tmp_path, name, spoil, cause):
    setattr(small, name, spoil(getattr(small, name)))
    with pytest.raises(InputError, match=cause):
        small.log_likelihoods(np.zeros((1, 3)))
    with pytest.raises(InputError, match=cause):
        small.save(tmp_path / "new")
    assert not (tmp_path / "new").exists()


def test_a_save_backs_up_only_what_no_save_wrote(small, tmp_path):
    folder, original = small.path, (small.path / "means").read_bytes()
    (folder / "sendump").write_text("of other weights")
    for _ in range(2):
        small.means += 1
        small.save(folder)
    assert sorted(path.name for path in folder.glob("*.bak")) == ["means.bak", "sendump.bak"]
    assert (folder / "means.bak").read_bytes() == original
    (folder / "sendump").write_text("again")
    small.save(folder)  # which has nothing new to write
    assert not (folder / "sendump").exists() and (folder / "toy.dic").exists()
    assert_same_parameters(AcousticModel.load(folder), small)


def test_a_save_that_fails_changes_nothing(small, monkeypatch):
    def fail(path, data):
        raise OSError(28, "No space left on device")

    before = classic_projects.contents(small.path)
    small.means += 1
    monkeypatch.setattr(files, "write_text", fail)
    with pytest.raises(InputError, match="No space left"):
        small.save(small.path)
    assert classic_projects.contents(small.path) == before


def test_on_disk_always_has_the_present_parameters(small):
    with small.on_disk() as folder:
        assert folder == small.path
    other = AcousticModel.load(small.path)
    other.variances *= 2
    with other.on_disk() as folder:
        assert_same_parameters(AcousticModel.load(folder), other)
    assert not folder.exists()
    other.save(small.path)
    with small.on_disk() as folder:
        assert_same_parameters(AcousticModel.load(folder), small)


def test_pocketsphinx_uses_the_saved_weights(en_us, speech, tmp_path):
    def decoded(folder):
        en_us.save(folder)
        decoder = Decoder(hmm=str(folder), dict=str(folder / "dictionary.dict"), loglevel="FATAL")
        decoder.start_utt()
        decoder.process_raw(
            soundfile.read(speech[0].audio, dtype="int16")[0].tobytes(), False, True
        )
        decoder.end_utt()
        return set(decoder.hyp().hypstr.upper().split()) if decoder.hyp() else set()

    words = set(speech[0].text.split()) - set(transcript.MARKERS)
    assert len(decoded(tmp_path / "new") & words) > len(words) / 2
    en_us.mixture_weights = en_us.mixture_weights[::-1]
    assert not decoded(tmp_path / "new") & words


@pytest.mark.slow
def test_one_utterance_is_aligned_as_in_a_corpus(en_us, speech, tmp_path):
    expected = align("en-us", audio=tmp_path / "wav", transcription=tmp_path / "text.txt")
    assert align(en_us, corpus=speech) == expected and len(expected.utterances) == 3
    for utterance in speech:
        (times,) = align(en_us, corpus=Corpus([utterance])).utterances
        own = en_us.align(*soundfile.read(utterance.audio), f"{utterance.text.title()}.")
        assert (own.words, own.fit, own.duration_ms) == (times.words, times.fit, times.duration_ms)


def test_features_are_those_that_the_aligned_senones_fit(en_us, speech):
    samples, rate = soundfile.read(speech[0].audio, dtype="int16")
    frames = en_us.features(samples, rate)
    assert frames.shape[1] == 39 and abs(len(frames) - 100 * len(samples) / rate) < 3
    np.testing.assert_array_equal(en_us.features(np.c_[samples, samples] / 32768, rate), frames)
    scores, ranks = en_us.log_likelihoods(frames), []
    for phone in en_us.align(samples, rate, speech[0].text).phones:
        middle = scores[(phone.start_ms + phone.end_ms) // 20]
        own = middle[en_us.mdef.senone_phone == en_us.phones.index(phone.phone)].max()
        ranks.append(len(set(en_us.mdef.senone_phone[middle > own])))
    assert np.median(ranks) < 4  # of 42 phones
    assert "5126 senones" in repr(en_us) and en_us.sample_rate == 16000


@pytest.mark.slow
def test_the_jobs_use_a_models_changes_and_make_none(en_us, speech, tmp_path):
    unchanged = gop(en_us, corpus=speech)
    en_us.variances *= 3
    en_us.save(tmp_path / "wide")
    assert unchanged != gop(en_us, corpus=speech) == gop(tmp_path / "wide", corpus=speech)
    adapt(en_us, corpus=speech, output=tmp_path / "adapted", method="mllr")
    assert_same_parameters(en_us, AcousticModel.load(tmp_path / "wide"))
    adapted = AcousticModel.load(tmp_path / "adapted")
    assert (adapted.variances == en_us.variances).all() and (adapted.means != en_us.means).any()


def test_bad_arguments_are_named(en_us, speech, tmp_path):
    samples, rate = soundfile.read(speech[0].audio)
    calls = {
        "\u0434\u0430 is not in the dictionary": lambda: en_us.align(samples, rate, "\u0434\u0430"),
        "no words": lambda: en_us.align(samples, rate, "..."),
        "must be a string": lambda: en_us.align(samples, rate, None),
        "too short: 0 frames": lambda: en_us.align(samples[:0], rate, "go"),
        "too short for its text": lambda: en_us.align(samples[:4000], rate, "go " * 20),
        "absent.dict": lambda: en_us.align(samples, rate, "go", tmp_path / "absent.dict"),
        "not numbers": lambda: en_us.features(samples * np.nan, rate),
        "positive number": lambda: en_us.features(samples, 0),
        r"shape \(n, 39\), not \(39,\)": lambda: en_us.log_likelihoods(np.zeros(39)),
        "frames holds NaN": lambda: en_us.log_likelihoods(np.full((2, 39), np.inf)),
        "folder takes text or a path": lambda: AcousticModel.load(samples),
        "is a file": lambda: en_us.save(tmp_path / "text.txt"),
        "audio takes text or a path": lambda: align(en_us, audio=samples),
        "in place of audio": lambda: align(en_us, corpus=speech, audio=tmp_path),
        "ids must be unique": lambda: align(en_us, corpus=Corpus([speech[0]] * 2)),
        "jobs takes": lambda: adapt(en_us, corpus=speech, output=tmp_path / "new", jobs=0),
        "absent.txt": lambda: gop(en_us, corpus=speech, phones=tmp_path / "absent.txt"),
    }
    for cause, call in calls.items():
        with pytest.raises(InputError, match=cause):
            call()


def test_reading_a_model_needs_no_program(small):
    script = (
        "import sys; from pstrain.model import AcousticModel; AcousticModel.load(sys.argv[1]); "
        "assert 'pstrain.programs' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script, os.fspath(small.path)]).returncode == 0
