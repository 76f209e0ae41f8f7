import classic_projects
import pytest


@pytest.fixture(scope="session")
def corpus(demo_corpus):
    return demo_corpus


@pytest.fixture
def project(small_project):
    return small_project


@pytest.fixture(scope="session")
def reference(once):
    return classic_projects.trained_project(once)


@pytest.fixture
def trained(reference, tmp_path):
    """A copy of the finished project, brought up to date in its new place."""
    project = reference.copy(tmp_path / "trained")
    project.train()
    return project
