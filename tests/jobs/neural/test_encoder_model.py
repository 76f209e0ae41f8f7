"""A model with a real encoder: the examples of docs/encoder.md, and the classic programs."""

import shutil
import subprocess
import sys

import jiwer
import numpy as np
import pytest
import soundfile
from classic_projects import SCRIPTS_ONLY
from pocketsphinx import Decoder
from support import model_flags, ours

import pstrain
from pstrain.errors import InputError
from pstrain.formats.config import arg_file
from pstrain.formats.model import parameters

WORDS = "DIAL ZERO ZERO ONE FIVE PLEASE"
TRAINING_LIBRARIES = ("huggingface_hub", "onnx", "safetensors", "torch", "transformers")


@pytest.fixture
def folder(encoder_project):
    return encoder_project / "my-model/model"


def printed(code, folder, *, without, **variables):
    """Run Python code in a process that cannot import the modules `without`."""
    script = f"import sys\nsys.modules.update(dict.fromkeys({without!r}))\n{code}"
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=SCRIPTS_ONLY | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout


def test_the_pages_commands_train_a_small_and_accurate_model(encoder_project, folder):
    output = (encoder_project / "output.txt").read_text()
    assert float(output.partition("Word error rate: ")[2].partition("%")[0]) < 3
    assert output.splitlines()[-1] == WORDS
    assert sum(path.stat().st_size for path in folder.iterdir()) < 18e6
    notice = (folder / "encoder-licence.txt").read_text()
    assert "openai/whisper-tiny" in notice and "Apache License" in notice


def test_the_pages_application_needs_no_pstrain(encoder_project, encoder_page):
    without = ("pstrain", *TRAINING_LIBRARIES)
    code = encoder_page("python")
    output = printed(code, encoder_project, without=without, ORT_DISABLE_TELEMETRY="1")
    assert output == f"{WORDS}\n"


def test_pstrain_needs_only_onnx_runtime_to_use_it(encoder_project):
    code = "import pstrain\nprint(pstrain.transcribe('my-model/model', 'speech.wav'), end='')"
    assert printed(code, encoder_project, without=TRAINING_LIBRARIES) == f"{WORDS}\n"


def test_a_closely_cut_word_is_a_command_and_keeps_its_times(encoder_project, folder, tmp_path):
    samples, rate = soundfile.read(encoder_project / "speech.wav", dtype="int16")
    five = pstrain.AcousticModel.load(folder).align(samples, rate, WORDS).words[4]
    clip = samples[five.start_ms * rate // 1000 : five.end_ms * rate // 1000]
    (tmp_path / "g").write_text("#JSGF V1.0; grammar g; public <g> = five | nine;")
    with pstrain.Recognizer(folder, grammar=tmp_path / "g") as recognizer:
        (heard,) = recognizer.transcribe(clip, rate).times
        assert recognizer.transcribe(samples, rate).text == ""
    assert heard.word == "FIVE" and heard.end_ms <= five.end_ms - five.start_ms + 10


def test_pocketsphinx_refuses_it_as_an_ordinary_model(folder, tmp_path):
    pstrain.AcousticModel.load(folder).save(tmp_path / "saved")
    shutil.copytree(folder, tmp_path / "bare", ignore=shutil.ignore_patterns("feat.params"))
    for model in folder, tmp_path / "saved", tmp_path / "bare":
        with pytest.raises(RuntimeError):
            Decoder(hmm=str(model), dict=str(folder / "dictionary.dict"), lm=None, loglevel="FATAL")
    with pytest.raises(InputError):
        pstrain.AcousticModel.load(tmp_path / "bare")


def test_a_folder_without_the_decoders_settings_is_refused(folder, tmp_path):
    shutil.copytree(folder, tmp_path / "model", ignore=shutil.ignore_patterns("decoder.params"))
    with pytest.raises(InputError, match=r"decoder\.params: is missing"):
        pstrain.AcousticModel.load(tmp_path / "model")


def test_a_folder_with_emptied_or_lost_settings_is_refused(folder, tmp_path):
    model = shutil.copytree(folder, tmp_path / "model")
    (model / "decoder.params").write_text("\n")
    with pytest.raises(InputError, match=r"decoder\.params: is empty"):
        pstrain.AcousticModel.load(model)
    (model / "feat.params").unlink()
    with pytest.raises(InputError, match=r"feat\.params: is missing"):
        pstrain.AcousticModel.load(model)


def test_a_saved_copy_is_complete_and_replaces_an_ordinary_model(folder, tmp_path):
    ordinary = pstrain.AcousticModel.load("en-us")
    ordinary.save(tmp_path)
    pstrain.AcousticModel.load(folder).save(tmp_path)
    names = "encoder.onnx", "encoder-licence.txt", "decoder.params", "feat.params"
    assert all((tmp_path / name).read_bytes() == (folder / name).read_bytes() for name in names)
    ordinary.save(tmp_path)
    assert not (tmp_path / "encoder.onnx").exists()
    assert pstrain.AcousticModel.load(tmp_path).encoder is None


def test_long_speech_is_recognised_although_training_had_only_short_speech(folder, demo_corpus):
    names = (demo_corpus / "etc/demo_test.fileids").read_text().split()[:11]
    lines = (demo_corpus / "etc/demo_test.transcription").read_text().splitlines()[:11]
    speech = np.concatenate([soundfile.read(demo_corpus / f"wav/{name}.wav")[0] for name in names])
    assert len(speech) > 20 * 16000
    features = pstrain.AcousticModel.load(folder).features(speech, 16000)
    settings = {"dict": "dictionary.dict", "lm": "training.lm", "featparams": "decoder.params"}
    decoder = Decoder(hmm=str(folder), **{name: str(folder / x) for name, x in settings.items()})
    decoder.start_utt()
    decoder.process_cep(features.tobytes(), full_utt=True)
    decoder.end_utt()
    expected = " ".join(word for line in lines for word in line.split() if word.isalpha())
    assert jiwer.wer(expected, decoder.hyp().hypstr) < 0.04


def test_the_classic_programs_train_on_its_features(folder, demo_corpus, stock, tmp_path):
    fileids = demo_corpus / "etc/demo_test.fileids"
    text = demo_corpus / "etc/demo_test.transcription"
    audio = demo_corpus / "wav"
    feat_params = folder / "feat.params"
    ours("sphinx_fe", argfile=feat_params, c=fileids, di=audio, ei="wav", do=tmp_path, eo="mfc")
    common = {"ctlfn": fileids, "lsnfn": text, "cepdir": tmp_path, "ts2cbfn": ".cont."}
    common |= {"dictfn": folder / "dictionary.dict", "fdictfn": folder / "noisedict"}
    features = {"feat": "1s_c", "cmn": "none", "ceplen": arg_file.read(feat_params)["-ceplen"]}
    for name in "ours", "stock":
        (tmp_path / name).mkdir()
    ours("bw", **common, hmmdir=folder, accumdir=tmp_path / "ours")
    model = {"moddeffn": folder / "mdef", **model_flags(folder)}
    stock("bw", **common, **model, **features, accumdir=tmp_path / "stock")
    means = []
    for name in "ours", "stock":
        counts = tmp_path / name
        ours("norm", accumdir=counts, inmeanfn=folder / "means", meanfn=counts / "means")
        means.append(parameters.read_gaussians(counts / "means")[0])
    assert np.median(np.abs(means[0] - means[1])) < 1e-3
    assert np.abs(means[0] - parameters.read_gaussians(folder / "means")[0]).mean() > 0.1

    aligning = {"hmm": folder, "dict": common["dictfn"], "ctl": fileids, "insent": text}
    sources = {"cepdir": tmp_path}, {"cepdir": audio, "cepext": ".wav", "adcin": True}
    for number, source in enumerate(sources):
        ours("sphinx3_align", **aligning, **source, ctlcount=2, hypseg=tmp_path / f"{number}.seg")
    assert "PLEASE" in (tmp_path / "0.seg").read_text()
    assert (tmp_path / "0.seg").read_text() == (tmp_path / "1.seg").read_text()
