"""The files in released/ were written in format 1, and those in released/format-2 in format 2."""

import json
from pathlib import Path

import numpy as np
import pytest

import pstrain
from pstrain.pronunciation import calibration, features

RELEASED = Path(__file__).parent / "released"
# What that release gave the first learner's phones, with released/calibration.json.
RELEASED_SCORES = [
    1.784, 1.783, 1.938, 1.934, 1.805, 1.904, 1.944, 1.873, 1.988, 1.942, 1.983, 1.961, 1.976,
]  # fmt: skip
FORMAT_2_SCORES = [
    1.809, 1.647, 1.921, 1.949, 1.847, 1.919, 1.84, 1.919, 1.988, 1.944, 1.979, 1.931, 1.949,
]  # fmt: skip


@pytest.mark.parametrize(
    ("file", "expected"),
    [("calibration.json", RELEASED_SCORES), ("format-2/calibration.json", FORMAT_2_SCORES)],
)
def test_an_earlier_file_gives_the_scores_that_it_always_gave(corpora, file, expected):
    folder = corpora / "learners"
    corpus = pstrain.Corpus.read(folder / "flac", folder / "etc/utterances.tsv")[:1]
    table = folder / "etc/phone_scores.tsv"
    result = pstrain.gop("en-us", corpus=corpus, phones=table, calibration=RELEASED / file)
    scores = [phone.score for phone in result.utterances[0].phones]
    assert scores == pytest.approx(expected, abs=0.002)


def test_an_embedders_file_with_no_names_has_its_weights_in_the_released_order(tmp_path):
    old = RELEASED / "embedder/calibration.json"
    calibration.load(old).save(tmp_path / "new.json")
    listed = json.loads(old.read_text())["regression"]["weights"]
    named = json.loads((tmp_path / "new.json").read_text())["regression"]["weights"]
    places = {"pause_sentence_mean": 37, "embedder_doubt": 39, "embedder_duration": 49}
    assert all(named[name] == listed[place] for name, place in places.items())


def test_a_file_names_each_weight_and_their_order_does_not_matter(tmp_path):
    original = calibration.load(RELEASED / "calibration.json")
    original.save(tmp_path / "a.json")
    saved = json.loads((tmp_path / "a.json").read_text())
    weights = saved["regression"]["weights"]
    assert saved["format"] == 3 and tuple(weights) == features.MODEL_COLUMNS
    saved["regression"]["weights"] = dict(sorted(weights.items()))
    (tmp_path / "a.json").write_text(json.dumps(saved))
    assert calibration.load(tmp_path / "a.json") == original


def test_with_an_encoder_only_a_phone_that_is_noisier_than_its_sentence_is_flagged():
    """In a small model, every phone is nearer to silence than in the one that was fitted."""
    general = calibration.load(calibration.SHIPPED / "encoder-general.json")
    columns = features.MODEL_COLUMNS
    table = np.zeros((9, len(columns)))
    table[:, columns.index("probability")] = 1
    table[:, columns.index("doubt_of_silence")] = [2, 2, 2, 2, 1.3, 2, 2, 2, 2]
    scores = general.scores(features.Measures(columns, table), 9 * ["AA"])
    assert np.flatnonzero(scores < general.cutoff).tolist() == [4]
