import json

import numpy as np
import pytest
from scipy import optimize

import pstrain
from pstrain.errors import InputError
from pstrain.jobs.gop import gop
from pstrain.pronunciation import calibration, features, ratings
from pstrain.pronunciation.calibration import fitting
from pstrain.pronunciation.calibration.fitting import RatedSentence

HEADER = "id;word;phones;Score\n"
OTHERS = ["IY", "S", "AA", "M", "K", "L"]


def test_the_regression_minimises_the_penalised_cross_entropy():
    rng = np.random.default_rng(0)
    measures = rng.normal(3, [1, 5, 0.5], (400, 3))
    targets = calibration.logistic(measures @ [1, -0.2, 0] - 2 + rng.normal(size=400))
    standard = (measures - measures.mean(axis=0)) / measures.std(axis=0)

    def loss(weights):
        logits = standard @ weights[:3] + weights[3]
        penalty = [10, 10, 10, 0.1] @ weights**2 / 2
        return np.sum(np.logaddexp(0, logits) - targets * logits) + penalty

    best = optimize.minimize(loss, np.zeros(4)).x
    found = fitting.fit_regression(measures, targets).logits(measures)
    np.testing.assert_allclose(found, standard @ best[:3] + best[3], atol=1e-3)


def test_ones_own_ratings_are_fitted_kept_and_used_again(model, make_corpus, tmp_path, caplog):
    corpus = make_corpus(20)
    table = corpus.rate(model, tmp_path / "ratings.csv")
    assert "general calibration" in caplog.text
    caplog.clear()
    fitted = gop(model, **corpus.arguments, calibrate=table, output=tmp_path / "out.jsonl")
    known, kept = fitted.calibration.reliability, tmp_path / "out.calibration.json"
    assert known.correlation > 0.6 and known.bad_flagged > 0.8 and known.perfect_flagged < 0.12
    again = gop(model, **corpus.arguments, phones=table, calibration=kept)
    assert again.utterances == fitted.utterances and "general" not in caplog.text
    with pytest.raises(InputError, match="was fitted to another acoustic model"):
        gop("en-us", **corpus.arguments, calibration=kept)
    with pytest.raises(InputError, match="named twice"):
        gop(model, **corpus.arguments, calibrate=table, calibration=table)


def test_too_few_ratings_are_refused(model, corpus, tmp_path):
    with pytest.raises(InputError, match=r"few\.csv: a calibration needs 100 .* and 3$"):
        gop(model, **corpus.arguments, calibrate=corpus.rate(model, tmp_path / "few.csv"))


def test_ratings_may_be_by_word_with_decimal_commas_and_gaps(tmp_path):
    (tmp_path / "a.csv").write_text(f"{HEADER}a;go;G OW;2 1,5\na;on;AA N;\n")
    np.testing.assert_equal(ratings.read(tmp_path / "a.csv"), {"a": [[2, 1.5], [np.nan] * 2]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a go G OW\n", ": needs the columns"),
        (f"{HEADER}a;go;G OW;2\n", ":2: has 2 phones, but 1"),
        (f"{HEADER}a;go;G OW;2 10\n", ":2: a rating is a number from 0 to 2, not '10'"),
        (f"{HEADER}a;go;G OW;2 good\n", ":2: a rating is a number"),
    ],
)
def test_bad_ratings_are_refused(tmp_path, text, cause):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=rf"a\.csv{cause}"):
        ratings.read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cutoff": "low"}, "is not a calibration: cutoff"),
        ({"cutoff": np.nan}, "holds NaN"),
        ({"regression": {"weights": [1], "bias": 0}}, r"needs \d+ weights"),
        ({"regression": {"weights": {"pitch": 1}, "bias": 0}}, "unknown measures: pitch"),
        ({"regression": {"weights": {"doubt": 1}, "bias": 0}}, "no weight for probability"),
        ({"regression": None}, "needs either a regression or a network"),
        ({"format": 4}, "needs a later pstrain"),
    ],
)
def test_a_damaged_calibration_is_refused(tmp_path, change, cause):
    shipped = json.loads((calibration.SHIPPED / "general.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps(shipped | change))
    with pytest.raises(InputError, match=cause):
        calibration.load(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "the file is empty"), ('{"format": 2,\n oops}', r"a\.json:2: .* not valid JSON")],
)
def test_a_calibration_that_is_not_json_is_refused(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message):
        calibration.load(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weights": "AAAAAAAA"}, r"needs \d+ finite weights"),
        ({"weights": "A"}, "is not a calibration: network"),
        ({"n_member": 2}, r"needs \d+ finite weights"),
        ({"columns": []}, "is empty"),
    ],
)
def test_a_damaged_network_is_refused(tmp_path, change, cause):
    shipped = json.loads((calibration.SHIPPED / "en-us.json").read_text())
    (tmp_path / "a.json").write_text(json.dumps(shipped | {"network": shipped["network"] | change}))
    with pytest.raises(InputError, match=cause):
        calibration.load(tmp_path / "a.json")


@pytest.mark.parametrize("n_fold", [5, 1])
def test_a_network_is_fitted_if_many_ratings_need_one(tmp_path, n_fold):
    """A phone is bad if two measures differ in sign, which no regression can learn."""
    rng = np.random.default_rng(0)
    names = features.MODEL_COLUMNS
    sentences = []
    for number in range(300):
        table = np.zeros((20, len(names)))
        table[:, names.index("doubt_of_silence")] = 20  # so that the detectors find its sound
        table[:, :2] = rng.normal(0, 0.2, (len(table), 2))
        scores = np.where(table[:, 0] * table[:, 1] < 0, 0.0, 2.0)
        measures = features.Measures(names, table)
        sentences.append(RatedSentence(number % n_fold, ["A"] * len(table), measures, scores))
    fitted = fitting.fit(sentences, "0", None, tmp_path)
    assert fitted.reliability.n_phone == 6000
    assert fitted.reliability.correlation > 0.8
    fitted.save(tmp_path / "a.json")
    assert calibration.load(tmp_path / "a.json") == fitted


def test_the_shipped_calibration_agrees_with_experts_on_new_speakers(new_learners, caplog):
    found = new_learners(1, embedder=None)
    assert found.correlation > 0.55 and found.perfect_flagged < 0.1 and found.bad_flagged > 0.68
    assert "general" not in caplog.text


def test_a_fluent_speaker_is_not_forgiven_a_wrong_phone(corpora):
    """No calibration was fitted to slt. Each text has one word changed by one phone."""
    scorer = pstrain.PronunciationScorer("en-us", preload=False)
    text = corpora / "slt/etc/slt_test.transcription"
    wrong, right = [], []
    for number, utterance in enumerate(pstrain.Corpus.read(corpora / "slt", text)[:30]):
        samples = utterance.samples(16000)
        words = scorer.score(samples, 16000, utterance.text).words
        phones = [[phone.phone for phone in word.phones] for word in words]
        right += [phone.needs_work for word in words for phone in word.phones]
        place = max(range(len(words)), key=lambda index: len(phones[index]))
        phones[place][1] = next(x for x in OTHERS[number % 5 :] if x != phones[place][1])
        spoken = " ".join(word.word for word in words)
        result = scorer.score(samples, 16000, spoken, phones=list(map(" ".join, phones)))
        wrong.append(result.words[place].phones[1].needs_work)
    assert np.mean(wrong) >= 0.8 and np.mean(right) < 0.055
