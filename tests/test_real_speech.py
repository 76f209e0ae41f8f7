"""The headline commands, on parts of real corpora."""

import csv
import json

import decoded
import jiwer
import numpy as np
import pytest
from projects import succeed

import pstrain


@pytest.mark.slow
def test_train_makes_a_good_model_from_a_sixth_of_an4(an4, tmp_path):
    """It makes 18% word errors. SphinxTrain's method makes 26% from a quarter of the corpus."""
    etc, text = an4 / "etc", tmp_path / "text.txt"
    text.write_text("".join((etc / "an4_train.transcription").read_text().splitlines(True)[::6]))
    sources = "--audio", an4 / "wav", "--transcription", text, "--dictionary", etc / "an4.dic"
    succeed("train", tmp_path / "project", *sources, "--test-fraction", 0)

    recordings = [
        an4 / f"wav/{name}.wav" for name in (etc / "an4_test.fileids").read_text().split()
    ]
    lines = (etc / "an4_test.transcription").read_text().splitlines()
    hypotheses = decoded.hypotheses(
        tmp_path / "project/model", recordings, dict=etc / "an4.dic", lm=etc / "an4.lm"
    )
    assert jiwer.wer([line.rpartition(" (")[0] for line in lines], hypotheses) < 0.22


@pytest.mark.slow
def test_gop_correlates_with_experts_on_a_third_of_the_learners(corpora, tmp_path):
    """The correlation is 0.39 on these sentences, and 0.35 on all."""
    learners, text, output = corpora / "learners", tmp_path / "text.tsv", tmp_path / "gop.jsonl"
    header, *rows = (learners / "etc/utterances.tsv").read_text().splitlines(True)
    text.write_text("".join([header, *rows[::3]]))
    phones = learners / "etc/phone_scores.tsv"
    sources = "--audio", learners / "flac", "--transcription", text, "--phones", phones
    succeed("gop", "en-us", *sources, "--output", output)

    experts = {}
    for row in csv.DictReader(phones.read_text().splitlines(), delimiter="\t"):
        experts.setdefault(row["utterance"], []).append(float(row["score"]))
    utterances = [json.loads(line) for line in output.read_text().splitlines()]
    assert len(utterances) == len(rows[::3])
    pairs = []
    for utterance in utterances:
        scores = [phone["gop"] for word in utterance["words"] for phone in word["phones"]]
        pairs += zip(scores, experts[utterance["id"]], strict=True)
    assert np.corrcoef(np.transpose(pairs))[0, 1] > 0.35


@pytest.mark.slow
def test_training_keeps_to_the_boundaries_that_people_marked(corpora, tmp_path):
    etc, text = corpora / "czech/etc", tmp_path / "text.txt"
    text.write_text("".join((etc / "text.txt").read_text().splitlines(True)[::4]))
    speech = {
        "audio": corpora / "czech/opus",
        "transcription": text,
        "dictionary": etc / "czech.dic",
    }
    pstrain.setup(tmp_path / "p", **speech)
    model, marked = pstrain.build(tmp_path / "p", "ci-1g").model, {}
    for row in csv.DictReader((etc / "phone_times.tsv").read_text().splitlines(), delimiter="\t"):
        marked.setdefault(row["utterance"], []).append(float(row["start_ms"]))
    errors = [
        phone.start_ms - start
        for each in pstrain.align(model, **speech).utterances
        for phone, start in zip(each.phones[1:], marked[each.id][1:], strict=True)
    ]
    assert np.mean(np.abs(errors) <= 25) > 0.83 and abs(np.mean(errors)) < 6
