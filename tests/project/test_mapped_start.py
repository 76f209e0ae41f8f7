"""A small corpus in letters starts from the times that the English model finds."""

import shutil
import subprocess

import chapters
import pytest
from classic_projects import SCRIPTS_ONLY, contents
from projects import Project, work_done

from pstrain.corpus import marks_table


@pytest.fixture
def small(demo_corpus, tmp_path):
    for each in chapters.sentences(demo_corpus)[:20]:
        chapters.chapter(tmp_path / f"wav/{each.id}.wav", [each])
    return Project.create(tmp_path / "p", "--audio", tmp_path / "wav", "--dictionary", "letters")


def finds_times(project):
    return any("times with en-us" in str(step) for step in work_done(project.run("build", "ci-1g")))


def test_the_times_are_found_once_and_the_script_repeats_the_training(small, tmp_path):
    assert finds_times(small) and not finds_times(small)
    (table,) = small.folder.rglob("train.times")
    assert len(marks_table.read(table)) > 10
    made = shutil.ignore_patterns("work", "models", "logs", "features")
    bare = Project(shutil.copytree(small.folder, tmp_path / "bare", True, made))
    subprocess.run([bare / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    mapped = contents(small.model("ci-1g"))
    assert contents(bare.model("ci-1g")) == mapped

    small.set("training: {mapped_start_minutes: 0}")
    assert not finds_times(small) and contents(small.model("ci-1g")) != mapped
