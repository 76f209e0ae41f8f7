import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from classic_projects import SCRIPTS_ONLY, contents
from projects import Project, Source, succeed, work_done

from pstrain.formats import arg_file, mdef, parameters
from pstrain.project import cepstra, tuning
from pstrain.project.candidates import Candidate, SearchSpace
from pstrain.project.settings import AudioSettings, FeatureSettings, Settings, TrainingSettings

QUICK = "training: {densities: 2, tied: {n_iterations: 2}}"
WIDE, NARROW = Candidate(True, True), Candidate(False, False)


def create(folder, source, settings=QUICK):
    succeed("setup", folder, *source.options)
    return Project(folder).set(settings)


@pytest.fixture(scope="session")
def tuned_once(demo_corpus, once):
    def train(folder):
        project = create(folder / "project", Source.cut(demo_corpus, folder / "source", 150))
        (folder / "said").write_text(succeed("train", project.folder).out)

    return once("tuned-project", train)


@pytest.fixture
def tuned(tuned_once, tmp_path):
    project = Project(shutil.copytree(tuned_once / "project", tmp_path / "tuned"))
    project.run("build")
    return project


def test_the_choice_is_explained_and_is_the_model_that_is_trained_on_everything(tuned_once):
    said, model = (tuned_once / "said").read_text(), tuned_once / "project/model"
    tried = [line for line in said.splitlines() if " senones; " in line]
    (chosen,) = (line for line in tried if line.endswith("(chosen)"))
    assert len(tried) >= 4 and chosen.strip() in (model / "README.md").read_text()
    assert ("spliced" in chosen) == (arg_file.read(model / "feat.params")["-feat"] == "1s_4c")
    assert len(parameters.read_transform(model / "feature_transform")) == 45
    project = Project(tuned_once / "project")
    n_speed = 1 if "no speed perturbation" in chosen else 3
    assert project.passes()[-1]["utterances"] == n_speed * len(project.ids("train"))
    assert project.data("test")["words"]["rate"] < 0.1


def test_the_gain_is_not_from_decoder_settings(tuned_once):
    flags = arg_file.read(tuned_once / "project/model/feat.params")
    assert not [flag for flag in flags if flag.endswith(("beam", "lw", "wip", "pip", "aw"))]


def test_the_test_set_has_no_say_and_nothing_is_done_twice(tuned):
    assert work_done(tuned.run("build")) == []
    made, name = contents(tuned.model("tuned")), tuned.ids("test")[0]
    text = tuned / "etc/all.transcription"
    text.write_text(text.read_text().replace(f"</s> ({name})", f"BLUE BLUE </s> ({name})"))
    soundfile.write(tuned / f"audio/{name}.wav", np.ones(8000) / 9, 16000)
    titles = [title for _, title in work_done(tuned.run("build"))]
    assert not [title for title in titles if title.startswith(("try ", "train "))]
    assert contents(tuned.model("tuned")) == made


def test_the_noted_choice_can_be_pinned(tuned):
    made = contents(tuned.model("tuned"))
    tuned.set((tuned.model("tuned").parents[1] / "chosen.yaml").read_text())
    assert "choose" not in tuned.run("build").err
    assert contents(tuned.model("cd-2g")) == made


def test_the_script_makes_the_same_model_without_the_trials(tuned):
    made = contents(tuned.model("tuned"))
    assert "trial" not in (tuned / "commands.sh").read_text()
    shutil.rmtree(tuned / "experiments/default/models")
    subprocess.run([tuned / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert contents(tuned.model("tuned")) == made


def test_a_few_utterances_at_8_khz_give_a_model_without_trials(demo_corpus, tmp_path):
    source = Source.cut(demo_corpus, tmp_path / "source", 36)
    for _, path, _ in source.utterances():
        soundfile.write(path, soxr.resample(soundfile.read(path)[0], 16000, 8000), 8000)
    project = create(tmp_path / "project", source)
    assert "to do" in project.run("build", "--dry-run").out
    assert "this is a guess" in succeed("train", project.folder).out
    assert arg_file.read(project / "model/feat.params")["-samprate"] == "8000"
    assert mdef.read(project / "model/mdef").n_senone < 300
    assert "is for the cd targets" in project.refusal("build", "--from-ci-config", "telephone")


def test_pinned_settings_are_kept_by_every_candidate():
    settings = Settings(
        features=FeatureSettings(num_ceps=13, upper_freq=3400),
        training=TrainingSettings(senones=77, speeds=(1,)),
    )
    options = SearchSpace(settings, frozenset({"features.num_ceps", "features.upper_freq"}), 400)
    for candidate in WIDE, NARROW, replace(WIDE, senone_factor=2):
        made = options.settings_of(candidate)
        assert (made.training.senones, made.training.speeds) == (77, (1,))
        assert (made.features.num_ceps, made.features.upper_freq) == (13, 3400)
        assert made.training.lda_dimension == (45 if candidate.wide else 39)
    plain = replace(settings, training=TrainingSettings(lda_dimension=0))
    assert SearchSpace(plain, frozenset(), 400).settings_of(WIDE).features == plain.features


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100])
def test_every_candidate_has_a_usable_front_end(rate):
    features = FeatureSettings(num_filters=15, lower_freq=200, upper_freq=3500)
    options = SearchSpace(Settings(audio=AudioSettings(rate), features=features), frozenset(), 400)
    for candidate in WIDE, NARROW:
        assert cepstra.config(options.settings_of(candidate)).front_end.samprate == rate


def test_a_challenger_must_win_by_more_than_chance():
    holder = np.array([3, 0, 2, 1] * 25)
    assert tuning.is_clearly_better(holder - (holder > 2), holder)
    assert not tuning.is_clearly_better(holder, holder)
    lucky = np.roll(holder, 1) - np.eye(100, dtype=int)[1]
    assert lucky.sum() < holder.sum() and not tuning.is_clearly_better(lucky, holder)
