import shutil
import subprocess

import pytest
from classic_projects import SCRIPTS_ONLY, contents
from projects import Project, Source, refusal, work_done

WORK = "experiments/default/work/default"


def make(demo_corpus, folder, swapped, n_utterance=160):
    """Return a project in which a slice of the texts has slipped, and the ids affected."""
    source = Source.cut(demo_corpus, folder / "source", n_utterance)
    ids, _, texts = map(list, zip(*source.utterances(), strict=True))
    right = list(texts)
    texts[swapped] = texts[swapped][1:] + texts[swapped][:1]
    source.text.write_text("".join(f"{id} {text}\n" for id, text in zip(ids, texts, strict=True)))
    project = Project.create(folder / "project", *source.options)
    wrong = {id for id, old, new in zip(ids, right, texts, strict=True) if old != new}
    return project.set("split: {test_fraction: 0.1}"), wrong


def listed(project, outcome):
    rows = [line.split("\t") for line in (project / WORK / "misfits.tsv").read_text().splitlines()]
    return {row[0]: float(row[1]) for row in rows if row[2] == outcome}


def trained_on(project):
    return set((project / WORK / "train.fileids").read_text().split())


@pytest.fixture
def third_wrong(demo_corpus, tmp_path):
    return make(demo_corpus, tmp_path, slice(0, None, 3))


def test_wrong_texts_are_set_aside_listed_and_reported(third_wrong):
    project, wrong = third_wrong
    assert "screen the transcripts: to do" in project.run("build", "ci-1g", "--dry-run").out
    first = project.run("build", "ci-1g")
    train, test = set(project.ids("train")), set(project.ids("test"))
    misfits = listed(project, "set aside")
    assert len(wrong & misfits.keys()) > 0.95 * len(wrong & train)
    assert len(misfits.keys() - wrong) < 0.1 * len(train - wrong)  # six minutes teach little
    assert list(misfits.values()) == sorted(misfits.values())
    assert trained_on(project) == train - misfits.keys()
    doubted = listed(project, "still tested").keys()
    assert set() < wrong & test <= doubted and len(doubted - wrong) <= 1
    assert set((project / WORK / "test.fileids").read_text().split()) == test

    again = project.run("build", "ci-1g")
    assert work_done(again) == []
    for outcome in first, again:
        assert outcome.err.count(f"{len(misfits)} of {len(train)} utterances were set aside") == 1
        assert f"{len(doubted)} test utterances" in outcome.err
    assert "to do" not in project.run("build", "ci-1g", "--dry-run").out
    page = (project / project.data("report")["report"]).read_text().partition("Skipped utt")[2]
    assert all(f"{name}</td><td>its text does not fit" in page for name in misfits)


@pytest.mark.slow
def test_threads_and_the_script_give_the_same_model(third_wrong, tmp_path):
    project, _ = third_wrong
    other = Project(shutil.copytree(project.folder, tmp_path / "other"))
    project.run("build", "ci-1g", "-j1")
    other.run("build", "ci-1g", "-j3")
    assert listed(project, "set aside") == listed(other, "set aside") != {}
    shutil.rmtree(other / "experiments/default/models")
    (other / WORK / "train.fileids").unlink()
    subprocess.run([other / "commands.sh"], env=SCRIPTS_ONLY, check=True, capture_output=True)
    assert contents(other.model("ci-1g")) == contents(project.model("ci-1g"))


def test_right_texts_are_kept(demo_corpus, tmp_path):
    project, _ = make(demo_corpus, tmp_path, slice(0))
    log = project.run("build", "flat").err
    assert "too little" not in log and "misfits" not in log
    assert trained_on(project) == set(project.ids("train"))


@pytest.mark.parametrize("swapped", [slice(None), slice(30, 140)])
def test_mostly_wrong_texts_stop_the_run_unless_screening_is_off(demo_corpus, tmp_path, swapped):
    project, _ = make(demo_corpus, tmp_path, swapped)
    for _ in "first", "up to date":
        assert "most of the transcripts do not fit" in refusal("train", project.folder)
    assert not (project / "model").exists()
    project.set("training: {screen_transcripts: false}").run("build", "flat")
    assert trained_on(project) == set(project.ids("train"))
    assert not listed(project, "set aside")


def test_a_tiny_english_corpus_is_screened_by_the_english_model(demo_corpus, tmp_path):
    project, wrong = make(demo_corpus, tmp_path, slice(0, None, 4), n_utterance=16)
    project.run("build", "flat")
    assert listed(project, "set aside").keys() == wrong & set(project.ids("train")) != set()


def test_a_tiny_english_corpus_with_slipped_texts_is_refused(demo_corpus, tmp_path):
    project, _ = make(demo_corpus, tmp_path, slice(None), n_utterance=16)
    assert "most of the transcripts do not fit" in refusal("train", project.folder)


def test_too_little_speech_in_other_phones_is_not_judged(demo_corpus, tmp_path):
    source = Source.cut(demo_corpus, tmp_path / "source", 30)
    options = [*source.options[:4], "--dictionary", "letters"]
    project = Project.create(tmp_path / "project", *options)
    assert "too little speech" in project.run("build", "flat").err
    assert trained_on(project) == set(project.ids("train"))


def test_a_word_whose_phone_no_other_word_has_is_kept(an4, tmp_path):
    """G occurs only in GO, which the screening model would otherwise never learn."""
    options = "--audio", an4 / "wav", "--transcription", an4 / "etc/an4_train.transcription"
    project = Project.create(tmp_path / "project", *options, "--dictionary", an4 / "etc/an4.dic")
    project.run("build", "flat")
    assert (project / WORK / "train.transcription").read_text().count("<s> GO </s>") >= 5
    assert "\tset aside\tGO\n" not in (project / WORK / "misfits.tsv").read_text()
