import shutil

import pytest
from projects import Project, Source, edit, succeed


@pytest.fixture
def source(demo_corpus, tmp_path):
    return Source.cut(demo_corpus, tmp_path / "source")


@pytest.fixture
def project(source, tmp_path):
    return Project.create(tmp_path / "project", *source.options)


@pytest.fixture(scope="session")
def reference(demo_corpus, once):
    """A project after pstrain train. Tests must not change it."""

    def train(folder):
        source = Source.cut(demo_corpus, folder / "source")
        project = Project.create(folder / "project", *source.options)
        succeed("train", project.folder, "--test-fraction", 0.1)

    return Project(once("trained-project", train) / "project")


@pytest.fixture
def trained(reference, tmp_path):
    """A copy of that project, brought up to date in its new place."""
    project = Project(shutil.copytree(reference.folder, tmp_path / "trained"))
    project.run("build")
    return project


@pytest.fixture
def well_trained(demo_corpus, once, tmp_path):
    """A copy of a project that was trained on enough speech to recognise new sentences."""

    def train(folder):
        source = Source.cut(demo_corpus, folder / "source", n_utterance=None)
        project = Project.create(folder / "project", *source.options)
        edit(project / "etc/config.yaml", "senones: 110", "senones: 200")
        succeed("train", project.folder)

    original = once("well-trained-project", train) / "project"
    project = Project(shutil.copytree(original, tmp_path / "well-trained", symlinks=True))
    project.run("build")
    return project
