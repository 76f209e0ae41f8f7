import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from projects import Project, refusal, succeed

from pstrain.formats import yaml_file
from pstrain.project import config_text, configuration, layout
from pstrain.project.settings import Settings


@pytest.fixture
def empty(tmp_path):
    succeed("setup", tmp_path / "empty")
    return Project(tmp_path / "empty")


def test_the_reference_page_is_fresh():
    root = Path(__file__).parents[2]
    fresh = runpy.run_path(root / "bin/make-docs")["settings_page"]()
    assert (root / "docs/settings.md").read_text() == fresh, "run bin/make-docs"


def test_pydantic_is_not_imported_until_a_file_is_checked():
    script = (
        "import sys; from pstrain.commands import main, sphinxtrain; import pstrain.project.api;"
        "main.parser(); sphinxtrain.parser(); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pstrain.project.settings" in modules and "pydantic" not in modules


def test_a_new_project_pins_only_its_name(empty):
    assert layout.Project.open(empty.folder).pinned == {"project.name"}


def test_the_templates_comments_are_the_defaults(tmp_path):
    path = tmp_path / "config.yaml"
    path.write_text(re.sub(r"(?m)^( +)# ", r"\1", config_text.config_template({})))
    settings, pinned = configuration.load(yaml_file.load(path))
    assert settings == Settings()
    assert {"training.tied.abeam", "audio.sample_rate"} <= pinned


def test_a_value_that_equals_the_default_is_still_pinned(empty):
    empty.set("training: {senones: 200, tied: {abeam: 1e-100}, retry_beam_factor: [1e5, 1e20]}")
    opened = layout.Project.open(empty.set("training:").folder)
    assert {"training.senones", "training.tied.abeam"} <= opened.pinned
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
        ("project: {name: other}", r"config.yaml:\d+: name has another value on line 5"),
        ("training: {densities: 6}", "one of 1, 2, 4, 8, 16, 32"),
        ("audio: {sample_rate: 8000}", "features.upper_freq 6800 is above half"),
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
