import classic_projects
import pytest


@pytest.fixture(scope="session")
def corpus(once):
    return classic_projects.demo_corpus(once)


@pytest.fixture
def project(corpus, tmp_path):
    return classic_projects.Project.create(tmp_path / "project", corpus)


@pytest.fixture(scope="session")
def reference(once):
    return classic_projects.trained_project(once)


@pytest.fixture
def trained(reference, tmp_path):
    """A copy of the finished project, brought up to date in its new place."""
    project = reference.copy(tmp_path / "trained")
    project.train()
    return project
