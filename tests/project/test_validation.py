import shutil
from pathlib import Path

import pytest
import soundfile
from projects import Project, edit
from scipy.signal import resample_poly

from pstrain.corpus import validation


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


@pytest.mark.parametrize("folder", ["whole path", "project", "../project", "."])
def test_the_lists_name_places_from_the_root(project, source, monkeypatch, folder):
    for _, path, _ in source.utterances()[:2]:
        path.write_bytes(b"not audio")
    with (project / "etc/all.transcription").open("a") as text:
        text.write("<s> xyzzy </s> (project/lost)\n")
    monkeypatch.chdir(project.folder.parent if folder == "project" else project.folder)
    Project(project.folder if folder == "whole path" else Path(folder)).refusal("validate")
    lost, *unreadable = (project / "shared/faults.txt").read_text().splitlines()[:3]
    assert lost == "etc/all.transcription:61: found no audio for project/lost"
    assert [line.partition("/")[0] for line in unreadable] == ["audio", "audio"]
    listed = (project / "shared/unknown_words.txt").read_text()
    assert "# once, at etc/all.transcription:61\n" in listed


def test_the_list_of_faults_goes_once_they_are_mended(project):
    (project / "shared/faults.txt").write_text("an old fault\n")
    project.run("validate")
    assert not (project / "shared/faults.txt").exists()


def test_audio_without_text_is_only_a_notice(project, source):
    shutil.copyfile(source.utterances()[0][1], project / "audio/extra.wav")
    assert f"no transcript (1): {project / 'audio/extra.wav'}" in project.run("validate").out


def test_unknown_words_are_listed_skipped_and_patched(project):
    edit(project / "etc/all.transcription", "KITCHEN", "Scullery,")
    unknown, work = (
        project / "shared/unknown_words.txt",
        project / "experiments/default/work/default",
    )
    project.set("corpus: {unknown_words: skip}")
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
    project.set("corpus: {unknown_words: skip}")
    message = project.set("training: {max_skip_fraction: 0.01}").refusal("build")
    assert f"SCULLERY ({project / 'etc/all.transcription'}:1)" in message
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


@pytest.mark.parametrize(("n_sample", "cause"), [(0, "is empty"), (3200, "too short for its text")])
def test_a_corpus_with_no_recording_long_enough_is_refused(project, source, n_sample, cause):
    (_, first, _), *others = source.utterances()
    for _, path, _ in others:
        soundfile.write(path, soundfile.read(path)[0][:n_sample], 16000)
    project.run("validate")
    soundfile.write(first, soundfile.read(first)[0][:n_sample], 16000)
    assert cause in project.refusal("validate")


def test_unreadable_recordings_are_told_apart_by_cause(project, source):
    for number, (_, path, _) in enumerate(source.utterances()[:6]):
        path.write_bytes(path.read_bytes()[: 9000 + number] if number % 2 else b"")
    assert project.refusal("validate").count("(and 2 more like it)") == 2


def test_a_dictionary_that_forms_too_many_triphones_is_refused(project):
    (project / "shared/phoneset.txt").unlink()
    with (project / "shared/dictionary.dict").open("a") as words:
        words.writelines(f"W{n} X{n}X\n" for n in range(60))
        words.flush()
        project.run("validate")
        words.writelines(f"W{n} X{n}X\n" for n in range(60, 160))
    assert "or build a ci target" in project.refusal("validate")


def test_too_many_senones_are_refused(project):
    edit(project / "etc/config.yaml", "senones: 110", "senones: 32760")
    assert "lower training.senones" in project.refusal("validate")


def test_words_that_are_not_utf8_are_refused_if_they_are_spoken(project):
    words, text = project / "shared/dictionary.dict", project / "etc/all.transcription"
    words.write_bytes(b"CAF\xc9 K AE F EY\n" + words.read_bytes())
    named = r"dictionary.dict:1: CAF\xc9 is not UTF-8"
    assert named in project.run("validate").out
    text.write_bytes(text.read_bytes().replace(b"KITCHEN", b"CAF\xc9"))
    assert named in project.refusal("build")


def test_damaged_sound_gets_one_notice_for_each_kind(project, source):
    assert project.data("validate")["notices"] == []
    for number, (_, path, _) in enumerate(source.utterances()[:30]):
        samples = soundfile.read(path)[0]
        narrow = resample_poly(resample_poly(samples / 2, 1, 2), 2, 1)
        soundfile.write(path, (40 * samples).clip(-1, 1) if number < 10 else narrow, 16000)
    clipped, narrow = project.data("validate")["notices"]
    assert clipped.startswith("10 of 60 recordings") and "clipped" in clipped
    assert narrow.startswith("20 of 60 recordings") and "--config telephone" in narrow
    assert "4 kHz" not in project.run("validate", "--config", "telephone").out


def test_only_a_sample_of_a_large_corpus_is_heard(project, monkeypatch):
    heard = []
    monkeypatch.setattr(validation, "N_SAMPLED", 7)
    monkeypatch.setattr(validation.quality, "is_clipped", lambda x: not heard.append(x))
    assert "7 of 7 sampled recordings" in project.run("validate").out and len(heard) == 7


def test_a_pause_needs_no_line_in_the_filler_dictionary(project):
    edit(project / "shared/filler.dict", "<sil> SIL\n", "")
    edit(project / "etc/all.transcription", "KITCHEN", "<sil> KITCHEN")
    project.run("build", "cd-untied")
