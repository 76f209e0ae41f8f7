"""commands.sh needs nothing but the user's own files."""

import shutil
import subprocess

import pytest
from classic_projects import SCRIPTS_ONLY, contents
from projects import Project, edit


@pytest.mark.parametrize("lda_dimension", [0, pytest.param(30, marks=pytest.mark.slow)])
def test_the_script_trains_again_from_the_users_files_alone(project, tmp_path, lda_dimension):
    edit(project / "etc/config.yaml", "  lda_dimension: 0\n", f"  lda_dimension: {lda_dimension}\n")
    edit(project / "etc/config.yaml", "  copies: 0\n", f"  copies: {lda_dimension // 30}\n")
    edit(
        project / "etc/config.yaml",
        "ci: {n_iterations: 8}",
        "whole_phone_passes: 2\n  ci: {n_iterations: 3}",
    )
    project.run("build", "cd-2g")
    made = shutil.ignore_patterns("work", "models", "logs", "features")
    bare = Project(shutil.copytree(project.folder, tmp_path / "bare", True, made))
    subprocess.run([bare / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert contents(bare.model("cd-2g")) == contents(project.model("cd-2g")) != {}
