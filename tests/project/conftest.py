import shutil

import pytest
from projects import Project, Source, succeed

from pstrain.corpus import demo


@pytest.fixture(scope="session")
def demo_corpus(once):
    return once("demo-corpus", demo.unpack)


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
