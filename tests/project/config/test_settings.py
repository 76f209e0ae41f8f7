import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from classic_projects import contents
from projects import Project, Source, refusal, succeed, work_done

from pstrain.formats.config import setting_types, yaml_tree
from pstrain.project import cepstra, layout
from pstrain.project.config import config_text, configuration
from pstrain.project.config.recipe import CorpusTraits, TrainingRecipe
from pstrain.project.config.settings import Settings


@pytest.fixture
def empty(tmp_path):
    succeed("setup", tmp_path / "empty")
    return Project(tmp_path / "empty")


def test_the_reference_page_is_fresh():
    root = Path(__file__).parents[3]
    fresh = runpy.run_path(root / "bin/make-docs")["settings_page"]()
    assert (root / "docs/settings.md").read_text() == fresh, "run bin/make-docs"


def test_pydantic_is_loaded_neither_by_parsers_nor_by_jobs_without_settings():
    script = (
        "import sys; from pstrain.commands import main, sphinxtrain;"
        "from pstrain import adapt, align, fetch, g2p, gop, lm, score, segment, transcribe;"
        "main.parser(); sphinxtrain.parser(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pstrain.project.targets" in modules and "pydantic" not in modules


def uncommented(template):
    return re.sub(r"(?m)^( +)# ", r"\1", template)


def test_a_new_project_sets_only_its_name(empty):
    assert list(configuration.written(yaml_tree.load(empty / "etc/config.yaml"))) == [
        "project.name"
    ]


def test_the_templates_comments_are_the_defaults(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(uncommented(config_text.config_template({})))
    assert configuration.load(node := yaml_tree.load(path)) == Settings()
    assert {"training.tied.abeam", "audio.sample_rate"} <= configuration.written(node).keys()


def test_uncommenting_the_template_does_not_change_the_model(demo_corpus, tmp_path):
    source = Source.cut(demo_corpus, tmp_path / "source", 36)
    succeed("setup", tmp_path / "p", *source.options)
    project = Project(tmp_path / "p")
    assert work_done(project.run("build", "cd-1g"))
    model, config = contents(project.model("cd-1g")), project / "etc/config.yaml"
    config.write_text(uncommented(config.read_text()))
    project.run("build", "cd-1g")
    assert contents(project.model("cd-1g")) == model


@pytest.mark.parametrize("hours, n_speaker, n_word", [(1, 50, 99), (9, 50, 5000), (0.4, 1, 1100)])
@pytest.mark.parametrize("name", ["default", "studio"])
def test_what_the_rules_choose_is_stated(name, hours, n_speaker, n_word):
    declared = {each.name: each for each in setting_types.settings(Settings)}
    settings = configuration.load(configuration.named(name))
    recipe = TrainingRecipe(settings, CorpusTraits(hours, n_speaker, n_word))
    assert "features.num_ceps" in recipe.values
    filled = vars(recipe.settings.filled_features()).items()
    features = {f"features.{key}": x for key, x in filled if declared[f"features.{key}"].unset}
    by_formula = "training.senones", "training.frames_per_density", "training.speeds"
    for setting, value in (features | recipe.values).items():
        assert declared[setting].default is None and declared[setting].unset
        if setting not in by_formula:
            assert config_text.as_yaml(value) in re.split(r"[ ,;()]", declared[setting].unset)


def test_a_value_that_a_rule_would_replace_is_kept_if_it_is_written(empty):
    empty.set("features: {num_ceps: 13, lifter: 22}\ntraining: {tied: {n_iterations: 10}}")
    made = TrainingRecipe(layout.Project.open(empty.folder).settings, CorpusTraits()).settings
    assert (made.features.num_ceps, made.features.lifter) == (13, 22)
    assert (made.training.tied.max_passes, made.features.num_filters) == (10, 40)


@pytest.mark.parametrize(
    "text",
    ["audio: {sample_rate: 8000}", "features: {num_ceps: 30}", "features: {num_filters: 12}"],
)
def test_unset_features_suit_those_that_are_set(empty, text):
    settings = layout.Project.open(empty.set(text).folder).settings
    for each in settings, TrainingRecipe(settings, CorpusTraits()).settings:
        front_end = cepstra.config(each).front_end
        assert front_end.upperf < front_end.samprate / 2 and front_end.ncep <= front_end.nfilt


def test_a_section_may_be_repeated_and_keeps_its_other_defaults(empty):
    empty.set("training: {senones: 200, tied: {abeam: 1e-100}, retry_beam_factor: [1e5, 1e20]}")
    opened = layout.Project.open(empty.set("training:").folder)
    assert opened.settings.training.tied.abeam == 1e-100
    assert opened.settings.training.tied.mixw_floor == 1e-5
    assert opened.settings.training.retry_beam_factor == (1e5, 1e20)


def test_named_configurations_override_the_project_and_can_be_changed(empty):
    empty.set("training: {senones: 900, ci: {topn: 2}}\nsplit: {seed: 1}")
    (empty / "etc/configs.yaml").write_text("sphinxtrain: {training: {states: 5}}\n")
    settings = layout.Project.open(empty.folder, "sphinxtrain").settings
    assert (settings.training.senones, settings.training.states, settings.split.seed) == (200, 5, 1)
    assert (settings.training.ci.topn, settings.training.untied.topn) == (None, 1)
    assert settings.training.convergence == "absolute"


def test_a_bad_value_is_refused_even_if_a_named_configuration_overrides_it(empty):
    empty.set("training: {senones: many}")
    assert "senones takes a whole number" in empty.refusal("validate", "--config", "sphinxtrain")


@pytest.mark.parametrize(
    "text, message",
    [
        ("training: {senons: 5}", r"config.yaml:\d+: training.senons .* nearest is senones"),
        ("project: {name: other}", r"config.yaml:\d+: name has another value on line 11"),
        ("training: {densities: 6}", "one of 1, 2, 4, 8, 16, 32"),
        ("features: {upper_freq: 8100}", "features.upper_freq 8100 is above half"),
        ("features: {feature_type: s2_4x}", "several streams"),
        ("features: {feature_type: nonsense}", "nonsense"),
        ("training: {lda_dimension: 40}", "over the 39 values"),
        ("audio: {directory: a}\ncorpus: {audio_dir: b}", "keep one"),
        ("experiments: {default_name: ../up}", "takes letters"),
    ],
)
def test_bad_settings_are_explained(empty, text, message):
    assert re.search(message, empty.set(text).refusal("validate"))


@pytest.mark.parametrize(
    "words, message",
    [
        (["--config", "phone"], "there are default, wideband, telephone, studio, sphinxtrain"),
        (["--experiment", "../x"], "takes letters"),
        (["cd-3g"], "there is no target cd-3g"),
        ([], "supply it with --transcription"),
    ],
)
def test_bad_options_are_explained(empty, words, message):
    assert message in empty.refusal("build", *words)


def test_a_folder_that_is_no_project_is_left_empty(tmp_path):
    assert "pstrain setup" in refusal("build", "-C", tmp_path)
    assert not list(tmp_path.iterdir())
