import shutil

import pytest
import soundfile
from projects import Project, edit


def test_a_sound_project_is_summarised(project, source):
    found = project.data("validate")
    seconds = sum(soundfile.info(path).duration for _, path, _ in source.utterances())
    assert (found["errors"], found["n_utterance"], found["n_speaker"]) == ([], 60, 4)
    assert found["hours"] == pytest.approx(seconds / 3600)
    counts = list(found["phone_counts"].values())
    assert counts == sorted(counts)
    assert f"Rarest phones: {next(iter(found['phone_counts']))} (" in project.run("validate").out


def test_each_kind_of_fault_is_reported_once_and_all_together(project, source):
    paths = [path for _, path, _ in source.utterances()]
    for path in paths[:5]:
        (project / "audio" / path.name).unlink()
    for path in paths[5:9]:
        path.write_bytes(b"not audio")
    for path in paths[9:12]:
        soundfile.write(path, [0.0] * 8000, 8000)
    edit(project / "shared/phoneset.txt", "IY\n", "")
    errors = [line for line in project.refusal("validate").splitlines() if "Error" in line]
    assert len(errors) == 4
    for cause, count in ("no audio", 4), ("cannot be read", 3), ("below the 16000", 2):
        assert any(cause in line and f"{count} more like it" in line for line in errors)
    assert any("dictionary.dict:" in line and "the phone IY" in line for line in errors)
    assert "the project has faults" in project.refusal("build")
    cases = (project / "shared/faults.txt").read_text()
    assert all(path.stem in cases for path in paths[:12])


def test_the_list_of_faults_goes_once_they_are_mended(project):
    (project / "shared/faults.txt").write_text("an old fault\n")
    project.run("validate")
    assert not (project / "shared/faults.txt").exists()


def test_audio_without_text_is_only_a_notice(project, source):
    shutil.copyfile(source.utterances()[0][1], project / "audio/extra.wav")
    assert "no transcript (1): audio/extra.wav" in project.run("validate").out


def test_unknown_words_are_listed_skipped_and_patched(project):
    edit(project / "etc/all.transcription", "KITCHEN", "Scullery,")
    unknown, work = (
        project / "shared/unknown_words.txt",
        project / "experiments/default/work/default",
    )
    outcome = project.set("split: {test_fraction: 0}").run("build", "flat")
    assert "1 of 60 utterances" in outcome.err
    assert "# once, at etc/all.transcription:1\nScullery\n" in unknown.read_text()
    assert (work / "left_out").read_text() == "awb_train_001\tnot in the dictionary: Scullery\n"
    assert "awb_train_001" not in (work / "train.fileids").read_text()

    edit(unknown, "Scullery\n", "Scullery S K AH L ER IY\n")
    assert "save it as shared/patch.dict" in project.run("validate").out
    unknown.rename(project / "shared/patch.dict")
    project.run("build", "flat")
    assert "<s> PLEASE OPEN THE Scullery RADIO </s>" in (work / "train.transcription").read_text()
    assert not unknown.exists()


def test_too_many_unknown_words_stop_the_work(project):
    edit(project / "etc/all.transcription", "KITCHEN", "SCULLERY")
    message = project.set("training: {max_skip_fraction: 0.01}").refusal("build")
    assert "SCULLERY (etc/all.transcription:1)" in message
    assert "training.max_skip_fraction" in message


@pytest.mark.parametrize(
    "name, old, new, message",
    [
        ("shared/filler.dict", "<s> SIL\n", "", "needs the line <s> SIL"),
        ("shared/phoneset.txt", "SIL", "sil", "must be listed as SIL"),
        ("shared/filler.dict", "<sil> SIL", "AND SIL", "both a word and a filler"),
        ("etc/all.transcription", "PLEASE OPEN THE KITCHEN RADIO", "", "has no words"),
        ("etc/config.yaml", "# format: wav", "format: flac", "is no .flac file"),
        ("etc/speakers.txt", " awb", "", "speakers.txt:1: expected an id and its speaker"),
    ],
)
def test_a_fault_is_named(project, name, old, new, message):
    edit(project / name, old, new)
    assert message in project.refusal("validate")


def test_the_english_dictionary_is_found_by_name(source, tmp_path):
    project = Project.create(tmp_path / "p", *source.options[:4], "--dictionary", "en-us")
    assert project.data("validate")["unknown_words"] == {}
