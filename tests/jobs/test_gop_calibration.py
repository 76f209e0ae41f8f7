import json

import numpy as np
import pytest
from scipy import optimize

from pstrain.errors import InputError
from pstrain.jobs.gop import gop
from pstrain.pronunciation import calibration, ratings

HEADER = "id;word;phones;Score\n"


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
    found = calibration.fit_regression(measures, targets).logits(measures)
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
        ({"format": 3}, "needs a later pstrain"),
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


def test_the_shipped_calibration_still_fits_the_measures(learners, caplog):
    """It was fitted to these learners among others, so this shows only that it is fresh."""
    corpus, table, experts = learners(5)
    result = gop("en-us", corpus=corpus, phones=table)
    phones = [phone for each in result.utterances for phone in each.phones]
    assert np.corrcoef([phone.score for phone in phones], experts)[0, 1] > 0.46
    assert np.mean([phone.needs_work for phone in phones], where=experts == 2) < 0.15
    assert result.calibration.phones and "general" not in caplog.text
