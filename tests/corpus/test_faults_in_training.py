"""Faulty recordings and texts, as both training commands meet them."""

import re

import classic_projects
import numpy as np
import projects
import pytest
import soundfile
from scipy.signal import resample_poly

N_UTTERANCE = 20


class Classic:
    def __init__(self, folder, demo):
        self.project = classic_projects.Project.create(folder, demo, N_UTTERANCE, 1)
        self.project.set(CFG_MAX_ITERATIONS=2).own_audio()
        names = self.project.lines("etc/demo_train.fileids")
        self.recordings = [self.project / f"wav/{name}.wav" for name in names]
        self.text = self.project / "etc/demo_train.transcription"
        self.means = self.project / "model_parameters/demo.ci_cont/means"

    def train(self):
        return self.project.attempt("run", "--until", "20")


class Native:
    def __init__(self, folder, demo):
        source = projects.Source.cut(demo, folder / "source", N_UTTERANCE)
        self.project = projects.Project.create(folder / "project", *source.options)
        self.project.set("split: {test_fraction: 0}")
        self.recordings = [path for _, path, _ in source.utterances()]
        self.text = self.project / "etc/all.transcription"
        self.means = self.project.model("ci-1g") / "means"

    def train(self):
        return projects.attempt("build", "ci-1g", "-C", self.project.folder)


@pytest.fixture(params=[Classic, Native])
def driver(request, once, tmp_path):
    return request.param(tmp_path / "p", classic_projects.demo_corpus(once))


def said(driver, status=0):
    outcome = driver.train()
    assert outcome.status == status, outcome.out + outcome.err
    return outcome.out + outcome.err


def rewrite(path, change=lambda samples: samples, rate=16000, subtype="PCM_16", **options):
    soundfile.write(path, change(soundfile.read(path)[0]), rate, subtype, **options)


def listed(driver, pattern):
    """Whether a list of skipped utterances has such a line."""
    lists = (path for path in driver.project.folder.rglob("*skipped*") if path.is_file())
    return any(re.search(pattern, path.read_text()) for path in lists)


def test_stereo_and_wider_samples_give_the_clean_model(driver):
    said(driver)
    clean, (a, b, c, d, e, f, *_) = driver.means.read_bytes(), driver.recordings
    for path in a, b:
        rewrite(path, lambda samples: np.column_stack([samples, samples]))
    rewrite(c, subtype="PCM_24")
    rewrite(d, subtype="FLOAT")
    rewrite(e, format="WAVEX")
    rewrite(f, lambda samples: 32768 * samples, subtype="FLOAT")
    assert said(driver).count("mixed down") == 1
    assert driver.means.read_bytes() == clean


def test_padding_with_zeros_gives_the_clean_model(driver):
    pause = np.random.default_rng(0).normal(size=4000) / 1000
    for path in driver.recordings:
        rewrite(path, lambda samples: np.r_[pause, samples, pause])
    said(driver)
    clean = driver.means.read_bytes()
    for path in driver.recordings:
        rewrite(path, lambda samples: np.pad(samples, 8000))
    assert "digital silence" not in said(driver)
    assert driver.means.read_bytes() == clean


def test_a_higher_rate_is_lowered_with_one_notice(driver):
    for path in driver.recordings[:3]:
        rewrite(path, lambda samples: 0.9 * resample_poly(samples, 441, 160), 44100)
    assert said(driver).count("resampled") == 1


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: rewrite(path, rate=8000), "8000 Hz"),
        (lambda path: path.write_bytes(b"ID3\3" + bytes(8000)), "MP3"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "cut"),
        (lambda path: path.write_bytes(b""), "empty"),
    ],
    ids=["low rate", "misnamed", "cut off", "empty"],
)
def test_a_recording_that_turns_bad_stops_the_next_run(driver, damage, cause):
    said(driver)
    damage(path := driver.recordings[1])
    assert re.search(f"{path.name}.*{cause}", said(driver, status=1))


def test_every_missing_recording_is_named(driver):
    for path in driver.recordings[:3]:
        path.unlink()
    message = said(driver, status=1)
    if "shared/faults.txt" in message:
        message = (driver.project / "shared/faults.txt").read_text()
    assert all(path.stem in message for path in driver.recordings[:3])


def test_recordings_that_hold_no_speech_are_skipped_and_listed(driver):
    empty, short, zeros = driver.recordings[:3]
    rewrite(empty, lambda samples: samples[:0])
    rewrite(short, lambda samples: samples[:100])
    rewrite(zeros, lambda samples: np.zeros(32000))
    assert "dither" not in said(driver)
    assert listed(driver, f"{zeros.stem}.*digital silence")
    assert all(listed(driver, f"{path.stem}.*too short") for path in (empty, short))


def test_a_text_too_long_for_its_audio_is_skipped_with_both_lengths(driver):
    projects.edit(driver.text, "KITCHEN", "KITCHEN " * 40)
    assert driver.recordings[0].stem in said(driver)
    assert listed(driver, rf"{driver.recordings[0].stem}.*\d+ frames needed, \d+ present")


def test_a_phone_that_is_never_spoken_is_named_once_with_its_words(driver):
    (dictionary,) = driver.project.folder.glob("[es]*/d*.dic*")
    (phones,) = driver.project.folder.glob("[es]*/*phone*")
    dictionary.write_text(f"{dictionary.read_text()}LOCH L AA KH\n")
    phones.write_text(f"{phones.read_text()}KH\n")
    message = said(driver)
    assert " KH" in message and len(re.findall("never spoken.* LOCH", message)) == 1
