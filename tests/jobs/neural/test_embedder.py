import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import pstrain
from pstrain.errors import InputError
from pstrain.neural import embedder, trainer
from pstrain.neural.encoder import ExportedEncoder
from pstrain.neural.head import Head

TINY = "openai/whisper-tiny"
RELEASED = Path(__file__).parents[2] / "pronunciation/released"
# What the release that wrote released/embedder gave the first learner's phones.
RELEASED_SCORES = [
    1.937, 1.851, 1.761, 1.955, 1.893, 1.957, 1.813, 1.94, 1.991, 1.974, 1.985, 1.915, 1.943,
]  # fmt: skip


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
    monkeypatch.delattr(ExportedEncoder, "states")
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
    folder, lengths, run = train().folder, [], embedder.Embedder.log_posteriors
    speech.record("long", np.concatenate(list(map(speech.samples, speech.texts))))
    speech.text.write_text(f"long {' 東京 '.join(speech.texts.values())}\n")
    monkeypatch.setattr(
        embedder.Embedder, "log_posteriors", lambda *a: lengths.append(len(a[1])) or run(*a)
    )
    (neural,), (plain,) = (
        pstrain.gop(model, **speech.arguments, embedder=x).utterances for x in (folder, None)
    )
    assert len(lengths) > 3 and max(lengths) <= 20 * 16000
    pairs = zip(neural.phones, plain.phones, strict=True)
    assert np.mean([abs(a.start_ms - b.start_ms) <= 40 for a, b in pairs]) > 0.9


def test_the_shipped_embedder_agrees_with_experts_on_new_speakers(new_learners, caplog):
    found = new_learners(2, embedder="en-us")
    assert found.correlation > 0.68 and found.perfect_flagged < 0.1 and found.bad_flagged > 0.85
    assert "general" not in caplog.text


def test_the_shipped_embedder_is_made_without_torch_and_then_needs_only_onnx_runtime(tmp_path):
    def load_without(*libraries):
        code = f"""
import sys
sys.modules.update(dict.fromkeys({libraries}))
import numpy, pstrain
scorer = pstrain.PronunciationScorer("en-us", "en-us", preload=False)
print(scorer.measurer.embedder.log_posteriors(numpy.zeros(3300, "float32")).shape)
"""
        env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
        done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
        return done.stdout + done.stderr

    exporting = "onnx", "safetensors", "huggingface_hub", "ml_dtypes"
    assert "(10, 41)" in load_without("torch", "transformers")
    assert "(10, 41)" in load_without("torch", "transformers", *exporting)
    (cached,) = tmp_path.rglob("*.onnx")
    cached.write_bytes(cached.read_bytes()[:-9] + bytes(9))  # a damaged file must be made again
    assert "first use of an embedder needs the extra encoder" in load_without(*exporting)


def test_the_onnx_file_gives_the_posteriors_of_the_trained_head_and_is_checked(whisper, tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 8100).astype(np.float32)
    encoder = ExportedEncoder(str(whisper))
    states = encoder.states(samples)
    head = Head.initial(states, 3)
    fingerprint = embedder.save(tmp_path, encoder, head, ["A", "B", "C"])
    loaded = embedder.load(tmp_path)
    assert loaded.fingerprint == fingerprint
    np.testing.assert_allclose(
        loaded.log_posteriors(samples), head.log_posteriors(states), atol=0.01
    )

    def refusal(change):
        (tmp_path / "embedder.json").write_text(json.dumps(description | change))
        with pytest.raises(InputError) as caught:
            embedder.load(tmp_path)
        return str(caught.value)

    description = json.loads((tmp_path / "embedder.json").read_text())
    assert "embedder.onnx: is damaged" in refusal({"checksum": "0"})
    assert "does not have the phones" in refusal({"phones": ["A"]})
    assert "trained with other weights" in refusal({"checksum": None, "encoder_fingerprint": "0"})
    assert "needs embeddings of the shape" in refusal({"checksum": None, "phones": ["A"]})


@pytest.mark.parametrize("file", [None, RELEASED / "format-2/embedder-calibration.json"])
def test_an_earlier_embedder_scores_as_it_always_did(learners, caplog, file):
    corpus, table, _ = learners(375)
    result = pstrain.gop(
        "en-us", corpus=corpus, phones=table, embedder=RELEASED / "embedder", calibration=file
    )
    assert [phone.score for phone in phones_of(result)] == pytest.approx(RELEASED_SCORES, abs=0.003)
    assert "general" not in caplog.text
