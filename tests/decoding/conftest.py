import shutil

import classic_projects
import pytest
import soundfile

from pstrain.corpus.utterance import Utterance


@pytest.fixture(scope="module")
def project(once):
    return classic_projects.trained_project(once)


@pytest.fixture(scope="module")
def utterances(project):
    return [Utterance(n, project / f"wav/{n}.wav") for n in project.lines("etc/demo_test.fileids")]


@pytest.fixture(scope="module")
def speech(utterances):
    return soundfile.read(utterances[0].audio)


@pytest.fixture(scope="module")
def package(project, tmp_path_factory):
    folder = shutil.copytree(project.model, tmp_path_factory.mktemp("decoding") / "model")
    shutil.copyfile(project / "etc/demo.dic", folder / "dictionary.dict")
    shutil.copyfile(project / "etc/demo.lm", folder / "training.lm")
    return folder
