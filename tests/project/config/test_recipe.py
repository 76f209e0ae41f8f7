"""The default recipe: its rules, and the model that they make."""

import shutil

import decoded
import jiwer
import numpy as np
import pytest
import soundfile
import soxr
from classic_projects import contents
from projects import Project, Source, succeed, work_done

from pstrain.formats.config import arg_file
from pstrain.formats.model import mdef, mdef_table, parameters
from pstrain.hmm.model import ModelPaths, read_as_stored
from pstrain.project import cepstra
from pstrain.project.config import configuration
from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe
from pstrain.project.config.settings import (
    AudioSettings,
    FeatureSettings,
    Settings,
    TrainingSettings,
)

QUICK = "training: {densities: 8, copies: 3, tied: {n_iterations: 2}}"
COMMANDS, DICTATION = CorpusTraits(1, 50, 100), CorpusTraits(1, 50, 5000)


def create(folder, source, settings=QUICK):
    succeed("setup", folder, *source.options)
    return Project(folder).set(settings)


@pytest.fixture(scope="session")
def tuned_once(demo_corpus, once):
    def train(folder):
        project = create(folder / "project", Source.cut(demo_corpus, folder / "source", 150))
        outcome = succeed("train", project.folder)
        (folder / "said").write_text(outcome.out + outcome.err)

    return once("tuned-project", train)


@pytest.fixture
def tuned(tuned_once, tmp_path):
    project = Project(shutil.copytree(tuned_once / "project", tmp_path / "tuned"))
    project.run("build")
    return project


def test_the_choices_are_explained_and_made(tuned_once):
    said, project = (tuned_once / "said").read_text(), Project(tuned_once / "project")
    (features,) = (line.strip() for line in said.splitlines() if line.startswith("  Features: "))
    assert features in (project / "model/README.md").read_text() and "Warning" not in said
    flags = arg_file.read(project / "model/feat.params")
    assert "spliced" in features and flags["-feat"] == "1s_4c"
    assert not [flag for flag in flags if flag.endswith(("beam", "lw", "wip", "pip", "aw"))]
    assert len(parameters.read_transform(project / "model/feature_transform")) == 45
    assert project.passes()[-1]["utterances"] == 4 * len(project.ids("train"))
    assert project.data("test")["words"]["rate"] < 0.1


@pytest.mark.parametrize("gain, noise", [(0.1, 0), (8, 0), (1, 0.15)])
def test_the_model_holds_up_live_at_other_levels_and_in_noise(tuned_once, demo_corpus, gain, noise):
    texts, rng, heard = decoded.new_sentences(demo_corpus), np.random.default_rng(0), []
    for path in texts:
        samples = gain * soundfile.read(path, dtype="int16")[0].astype(float)
        samples += rng.normal(0, noise * samples.std(), len(samples))
        heard.append(decoded.live(tuned_once / "project/model", samples))
    assert jiwer.wer(list(texts.values()), heard) < 0.12


def test_a_words_first_phone_is_the_same_after_any_word(tuned_once):
    model, senones = mdef.read(tuned_once / "project/model/mdef"), {}
    for (base, _, right, position), row in zip(
        model.triphones.tolist(), model.senones, strict=True
    ):
        senones.setdefault((base, right, mdef_table.POSITIONS[position]), set()).add(tuple(row))
    assert {key[2] for key, rows in senones.items() if len(rows) > 1} == {"e", "i"}


def test_the_test_set_has_no_say_and_nothing_is_done_twice(tuned):
    assert work_done(tuned.run("build")) == work_done(tuned.run("build", "cd-8g")) == []
    made, name = contents(tuned.model("tuned")), tuned.ids("test")[0]
    text = tuned / "etc/all.transcription"
    text.write_text(text.read_text().replace(f"</s> ({name})", f"BLUE BLUE </s> ({name})"))
    soundfile.write(tuned / f"audio/{name}.wav", np.ones(8000) / 9, 16000)
    titles = [title for _, title in work_done(tuned.run("build"))]
    assert not [title for title in titles if title.startswith("train ")]
    tuned.set((tuned.model("tuned").parents[1] / "chosen.yaml").read_text()).run("build")
    assert contents(tuned.model("cd-8g")) == made


def test_a_few_utterances_at_8_khz_give_a_model(demo_corpus, tmp_path):
    source = Source.cut(demo_corpus, tmp_path / "source", 36)
    for _, path, _ in source.utterances():
        soundfile.write(path, soxr.resample(soundfile.read(path)[0], 16000, 8000), 8000)
    project = create(tmp_path / "project", source, "training: {densities: 2}")
    assert "to do" in project.run("build", "--dry-run").out
    assert "en-us" not in succeed("train", project.folder).out
    assert arg_file.read(project / "model/feat.params")["-samprate"] == "8000"
    assert mdef.read(project / "model/mdef").n_senone < 300
    assert "is for the cd targets" in project.refusal("build", "--from-ci-config", "telephone")


def test_the_rules_follow_the_corpus():
    commands, dictation, long = (
        TrainingRecipe(Settings(), x).settings
        for x in (COMMANDS, DICTATION, CorpusTraits(500, 1, 9))
    )
    assert commands.training.for_grammars and not dictation.training.for_grammars
    assert commands.features.remove_noise and not dictation.features.remove_noise
    degraded = [
        [bool(x.seed) for x in y.training.augmented_copies()] for y in (commands, dictation, long)
    ]
    assert degraded == [[True] * 6, [False, True] * 3, [True] * 2]
    sparse = TrainingRecipe(Settings(), CorpusTraits(0.4, 1, 1100)).settings.training
    assert (sparse.degraded_share, len(sparse.augmented_copies())) == (0.5, 5)
    assert sparse.frames_per_density == 40 * (1 + 5)
    assert commands.training.senones < dictation.training.senones < long.training.senones == 5000


def test_only_a_deep_corpus_with_degraded_copies_gets_a_large_model():
    def size(settings, traits):
        chosen = TrainingRecipe(settings, traits).settings
        return chosen.features.num_ceps, chosen.training.lda_dimension, chosen.training.n_density

    deep = CorpusTraits(1, 1, 3000)
    studio = configuration.load(configuration.named("studio"))
    assert size(Settings(), deep) == (26, 60, 32)
    assert size(studio, deep) == (20, 45, 16)
    for other in COMMANDS, DICTATION, CorpusTraits(0.4, 1, 1100), CorpusTraits(1, 1, 100):
        assert size(Settings(), other) == (20, 45, 16)


def test_the_default_model_is_tempered(tuned_once):
    _, how = read_as_stored(ModelPaths.in_folder(tuned_once / "project/model"))
    assert how.temperature == 1.4


@pytest.mark.parametrize("name, n_copy", [("studio", 6), ("sphinxtrain", 0)])
def test_named_configurations_degrade_nothing(name, n_copy):
    recipe = TrainingRecipe(configuration.load(configuration.named(name)), COMMANDS)
    assert [copy.seed for copy in recipe.settings.training.augmented_copies()] == [0] * n_copy
    assert bool(recipe.choices) == (name == "studio")


def test_the_users_settings_are_kept():
    features = FeatureSettings(num_ceps=13, upper_freq=3400)
    settings = Settings(features=features, training=TrainingSettings(senones=77, speeds=(1,)))
    made = TrainingRecipe(settings, COMMANDS).settings
    assert (made.training.senones, made.training.speeds) == (77, (1,))
    assert (made.features.num_ceps, made.features.upper_freq) == (13, 3400)
    plain = Settings(training=TrainingSettings(lda_dimension=0))
    assert TrainingRecipe(plain, COMMANDS).settings.features == plain.features


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 22050, 44100])
def test_every_rate_gets_a_usable_front_end(rate):
    features = FeatureSettings(num_filters=15, lower_freq=200, upper_freq=3500)
    recipe = TrainingRecipe(Settings(audio=AudioSettings(rate), features=features), COMMANDS)
    assert cepstra.config(recipe.settings).front_end.samprate == rate


@pytest.mark.parametrize(("copies", "n_pass"), [(None, 3), (0, 10)])
def test_only_the_models_that_hear_augmented_copies_get_fewer_passes(copies, n_pass):
    settings = Settings(training=TrainingSettings(copies=copies))
    made = TrainingRecipe(settings, COMMANDS).settings.training
    assert made.tied.max_passes == n_pass
    assert made.ci.max_passes == made.untied.max_passes == 10
