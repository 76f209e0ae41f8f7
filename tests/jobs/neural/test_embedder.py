import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import pstrain
from pstrain.errors import InputError
from pstrain.neural import trainer
from pstrain.neural.encoder import Encoder
from pstrain.neural.head import Head
from pstrain.pronunciation.calibration import SHIPPED

TINY = "openai/whisper-tiny"


@pytest.fixture
def speech(make_corpus):
    return make_corpus(30, "slt", "train")


@pytest.fixture
def train(model, speech, tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "_MIN_WARM_UP_FRAMES", 15_000)

    def run(name="embedder", **options):
        usual = {"model": model, "encoder": TINY, "epochs": 3, "target_error_rate": 0, "jobs": 1}
        arguments = {} if "corpus" in options else speech.arguments
        return pstrain.train_embedder(tmp_path / name, **arguments | usual | options)

    return run


def phones_of(result):
    return [phone for each in result.utterances for phone in each.phones]


def test_a_stopped_run_resumes_to_the_same_head_without_encoding_again(train, monkeypatch):
    whole = train("whole")
    assert whole.epochs[-1].loss < whole.epochs[0].loss and whole.epochs[-1].diversity > 0.5
    first_two = trainer.Trainer.train

    def stop_in_the_third(self, epoch, advance):
        if epoch == 3:
            raise KeyboardInterrupt
        return first_two(self, epoch, advance)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer.Trainer, "train", stop_in_the_third)
        train()
    monkeypatch.delattr(Encoder, "states")
    monkeypatch.setattr(trainer, "_MIN_WARM_UP_FRAMES", None)  # so the warm-up cannot be repeated
    resumed = train()
    assert resumed.epochs == whole.epochs
    heads = {(each.folder / "head.safetensors").read_bytes() for each in (whole, resumed)}
    assert len(heads) == 1


def test_the_command_logs_each_source_and_stops_at_its_target(model, speech, tmp_path):
    rows = (f"{name},{text},{'ab'[n % 2]}" for n, (name, text) in enumerate(speech.texts.items()))
    speech.text.write_text("\n".join(["id,text,source", *rows]))
    words = f"--model={model}", f"--encoder={TINY}", "--target-error-rate=0.9", "-j1"
    threads, outcome = (
        torch.get_num_threads(),
        speech.command("train-embedder", tmp_path / "e", *words),
    )
    assert "after epoch 3, which meets the target of 90%" in outcome.out
    assert outcome.err.count("% (a ") == outcome.err.count("; diversity ") == 3
    assert (tmp_path / "e/epochs.csv").read_text().count("\n") == 4
    assert torch.get_num_threads() == threads
    assert "is neither empty nor" in speech.command("train-embedder", speech.audio, *words).err


def test_a_fault_stops_training_and_leaves_no_embedder(train, tmp_path, monkeypatch):
    monkeypatch.setattr(Head, "diversity", lambda self: 0.1)
    with pytest.raises(InputError, match="stopped in epoch 1: the embeddings' diversity"):
        train()
    assert not (tmp_path / "embedder/embedder.json").exists()


def test_ratings_calibrate_an_embedder_that_then_finds_wrong_phones(
    train, model, speech, tmp_path, caplog
):
    trained = train(scores=(table := speech.rate(model, tmp_path / "ratings.csv")))
    caplog.clear()
    result = pstrain.gop(model, **speech.arguments, phones=table, embedder=trained.folder)
    assert result.calibration == trained.calibration and "general" not in caplog.text
    is_wrong = np.array([row.endswith(",0") for row in table.read_text().splitlines()[1:]])
    flags = np.array([phone.needs_work for phone in phones_of(result)])
    assert flags[is_wrong].mean() > 0.8 and flags[~is_wrong].mean() < 0.12
    plain = pstrain.gop(model, **speech.arguments, phones=table)
    pairs = zip(phones_of(result), phones_of(plain), strict=True)
    assert np.mean([abs(a.start_ms - b.start_ms) <= 20 for a, b in pairs]) > 0.8
    assert {(phone.end_ms - phone.start_ms) % 20 for phone in phones_of(result)} == {0}


def test_fine_tuning_changes_the_encoder_and_damage_is_refused(train, model, corpus):
    def scores():
        return pstrain.gop(model, **corpus.arguments, embedder=folder).utterances

    folder = train(fine_tune=True).folder
    tuned, text = scores(), (folder / "embedder.json").read_text()
    for change, cause in [
        ({"is_fine_tuned": False}, None),
        ({"encoder_fingerprint": "0"}, "trained with other weights"),
        ({"phones": ["a", "b"]}, "lacks most of the model's phones"),
        ({"phones": json.loads(text)["phones"][1:]}, "needs embeddings of the shape"),
    ]:
        (folder / "embedder.json").write_text(json.dumps(json.loads(text) | change))
        if cause:
            with pytest.raises(InputError, match=cause):
                scores()
        else:
            assert scores() != tuned
    (folder / "embedder.json").write_text(text)
    train()
    assert not (folder / "encoder.safetensors").exists()
    assert len(list(folder.glob("cache/checkpoint-*"))) == 1


def test_a_long_recording_is_heard_in_short_sentences(train, model, speech, monkeypatch):
    folder, lengths, states = train().folder, [], Encoder.states
    speech.record("long", np.concatenate(list(map(speech.samples, speech.texts))))
    speech.text.write_text(f"long {' 東京 '.join(speech.texts.values())}\n")
    monkeypatch.setattr(Encoder, "states", lambda *a: lengths.append(len(a[1])) or states(*a))
    (neural,), (plain,) = (
        pstrain.gop(model, **speech.arguments, embedder=x).utterances for x in (folder, None)
    )
    assert len(lengths) > 3 and max(lengths) <= 20 * 16000
    pairs = zip(neural.phones, plain.phones, strict=True)
    assert np.mean([abs(a.start_ms - b.start_ms) <= 40 for a, b in pairs]) > 0.9


def test_the_shipped_embedder_agrees_with_experts(learners, caplog):
    """It was trained on these learners among others, so this shows only that it is fresh."""
    corpus, table, experts = learners(25)
    phones = phones_of(pstrain.gop("en-us", corpus=corpus, phones=table, embedder="en-us", jobs=1))
    assert np.corrcoef([phone.score for phone in phones], experts)[0, 1] > 0.6
    assert np.mean([phone.needs_work for phone in phones], where=experts == 2) < 0.12
    assert "general" not in caplog.text


def test_a_folder_whose_calibration_has_no_names_scores_as_before(learners, tmp_path, caplog):
    """The release that did not name the measures shipped these files, with today's head."""
    released = Path(__file__).parents[2] / "pronunciation/released/embedder"
    folder = shutil.copytree(released, tmp_path / "embedder")
    shutil.copy(SHIPPED / "embedder/head.safetensors", folder)
    corpus = learners(1)[0][:1]
    old, new = (pstrain.gop("en-us", corpus=corpus, embedder=x, jobs=1) for x in (folder, "en-us"))
    assert old == new and "general" not in caplog.text
