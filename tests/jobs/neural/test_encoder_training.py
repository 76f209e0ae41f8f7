"""Training with --encoder. The encoder is tiny and random, so these tests judge no accuracy."""

import shutil
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from classic_projects import SCRIPTS_ONLY, contents
from encoders import tiny_whisper
from projects import Project, Source, edit, refusal, succeed, trained_stages, work_done

import pstrain
from pstrain import extras
from pstrain.formats.features import mfc
from pstrain.frontend.encoder import EncoderFrontEnd

N_DIMENSION = 16
SETTINGS = f"""\
encoder:
  dimension: {N_DIMENSION}
training:
  senones: 110
  densities: 1
  copies: 1
  whole_phone_passes: 2
  screen_transcripts: false
  ci: {{n_iterations: 3}}
  untied: {{n_iterations: 1}}
  tied: {{n_iterations: 1}}
"""
PROJECTING = "project the encoder's states"


def options_in(folder, demo_corpus):
    """Write a small corpus, an encoder and settings, and return the options that name them."""
    source = Source.cut(demo_corpus, folder / "source", 40)
    settings = folder / "small.yaml"
    settings.write_text(SETTINGS)
    return *source.options, "--config", settings, "--encoder", tiny_whisper(folder / "whisper")


@pytest.fixture(scope="session")
def reference(demo_corpus, once):
    def train(folder):
        outcome = succeed("train", folder / "project", *options_in(folder, demo_corpus))
        (folder / "output.txt").write_text(outcome.out)

    return Project(once("tiny-encoder-project", train) / "project")


@pytest.fixture
def project(reference, tmp_path):
    return Project(shutil.copytree(reference.folder, tmp_path / "project", symlinks=True))


def titles(outcome):
    return [title for _stage, title in work_done(outcome)]


def test_training_read_the_frames_that_the_packaged_file_gives(reference):
    name = reference.ids("train")[0]
    samples, _ = soundfile.read(reference / f"audio/{name}.wav", dtype="int16")
    frames = EncoderFrontEnd.read(reference / "model/encoder.onnx").frames(samples)
    stored = reference / f"experiments/default/work/default/encoder/features/{name}.mfc"
    np.testing.assert_array_equal(mfc.read(stored, N_DIMENSION), frames)


def test_the_printed_example_decodes_as_pstrain_does(reference, tmp_path, monkeypatch, capsys):
    printed = (reference.folder.parent / "output.txt").read_text()
    assert "--encoder" not in printed
    shutil.copyfile(reference / f"audio/{reference.ids('train')[0]}.wav", tmp_path / "speech.wav")
    monkeypatch.chdir(tmp_path)
    exec(printed.partition("To decode with it:")[2])
    (heard,) = pstrain.transcribe(reference / "model", "speech.wav", jobs=1).transcripts
    assert capsys.readouterr().out.strip() == heard.text != ""


def test_a_moved_project_does_not_train_again(project):
    outcome = project.run("build")
    assert PROJECTING not in titles(outcome) and not trained_stages(outcome)


def test_a_new_setting_repeats_only_the_work_that_it_affects(project):
    edit(project / "etc/config.yaml", "senones: 110", "senones: 115")
    outcome = project.run("build")
    assert PROJECTING not in titles(outcome) and trained_stages(outcome) == ["cd-1g"]
    edit(project / "etc/config.yaml", f"dimension: {N_DIMENSION}", "dimension: 12")
    assert f"{PROJECTING}: to do" in project.run("build", "--dry-run").out


@pytest.mark.slow
def test_the_script_makes_the_same_bytes_with_other_threads(reference, tmp_path):
    made = shutil.ignore_patterns("work", "models", "logs", "features")
    bare = Project(shutil.copytree(reference.folder, tmp_path / "bare", True, made))
    edit(bare / "commands.sh", "\nmk_encoder ", "\nmk_encoder -nthreads 3 ")
    subprocess.run([bare / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert "encoder.onnx" in map(str, contents(bare.model("cd-1g")))
    assert contents(bare.model("cd-1g")) == contents(reference.model("cd-1g"))


def test_features_and_reports_work(project):
    assert (
        pstrain.features(project.folder)
        == project / "experiments/default/work/default/encoder/features"
    )
    assert "16 values from the encoder whisper" in pstrain.report(project.folder).read_text()


def test_the_encoder_stays_when_the_file_of_settings_changes(project, tmp_path):
    (tmp_path / "new.yaml").write_text("training: {senones: 120}\n")
    succeed("setup", project.folder, "--config", tmp_path / "new.yaml")
    text = (project / "etc/config.yaml").read_text()
    assert "senones: 120" in text and "whisper" in text


def test_the_file_of_settings_says_once_where_the_encoder_came_from(project, tmp_path):
    succeed("setup", project.folder, "--encoder", tiny_whisper(tmp_path / "other"))
    text = (project / "etc/config.yaml").read_text()
    assert text.count("# Set by --encoder") == 1 and "to suit the recordings" not in text
    assert text.count("name:") == 1 and str(tmp_path / "other") in text


@pytest.mark.parametrize("name", ["", "whisper-tny"])
def test_an_empty_or_mistyped_name_is_refused_with_the_right_ones(project, name):
    message = refusal("train", project.folder, "--encoder", name)
    assert f"no encoder named '{name}'; give whisper-tiny" in message


def test_a_project_can_go_back_to_cepstra(project):
    ordinary = SETTINGS.partition(f"{N_DIMENSION}\n")[2] + "  lda_dimension: 0\n"
    (project / "etc/config.yaml").write_text(ordinary)
    succeed("train", project.folder)
    assert not list(project.folder.glob("model/*coder*"))
    assert pstrain.AcousticModel.load(project / "model").encoder is None


def test_telephone_speech_gives_a_model_at_its_own_rate(demo_corpus, tmp_path):
    options = options_in(tmp_path, demo_corpus)
    for path in tmp_path.glob("source/wav/*/*.wav"):
        soundfile.write(path, soxr.resample(soundfile.read(path)[0], 16000, 8000), 8000)
    succeed("setup", tmp_path / "p", *options)
    project = Project(tmp_path / "p")
    assert f"{PROJECTING}: to do" in project.run("build", "--dry-run").out
    project.run("build", "ci-1g")
    assert pstrain.AcousticModel.load(project.model("ci-1g")).sample_rate == 8000


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("dimension: 16", "layers: [3]", "has the layers 1 to 2, not 3"),
        ("dimension: 16", "dimension: 39", "must not be 39"),
        ("training:", "audio: {sample_rate: 11025}\ntraining:", "audio.sample_rate"),
        ("training:", "features: {num_ceps: 20}\ntraining:", "features.num_ceps is for cepstra"),
        ("senones: 110", "model_type: ptm", "must be continuous"),
        ("senones: 110", "lda_dimension: 10", "set encoder.dimension"),
        ("dimension: 16", "name: whisper-tiny", "sets another encoder"),
    ],
)
def test_unusable_settings_are_refused_before_any_training(demo_corpus, tmp_path, old, new, cause):
    options = options_in(tmp_path, demo_corpus)
    edit(tmp_path / "small.yaml", old, new)
    assert cause in refusal("train", tmp_path / "p", *options)
    assert not list(tmp_path.rglob("*.mfc"))


def test_without_the_extra_the_option_says_how_to_install_it(demo_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(extras._LIBRARIES, "encoder", ("a_library_that_is_missing",))
    assert "pip install" in refusal("train", tmp_path / "p", *options_in(tmp_path, demo_corpus))
    assert not (tmp_path / "p").exists()
