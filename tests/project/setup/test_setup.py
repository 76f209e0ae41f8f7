import shutil

import numpy as np
import pytest
import soundfile
from classic_projects import contents
from projects import Project, edit, refusal, succeed

from pstrain.project import layout


def test_setup_makes_the_layout_and_leaves_the_source_alone(source, tmp_path):
    before = contents(source.folder)
    project = Project.create(tmp_path / "p", *source.options)
    for name in "etc", "models", "logs", "work":
        assert (project / "experiments/default" / name).is_dir()
    assert (project / "shared/features").is_dir()
    assert (project / "shared/filler.dict").read_text() == "<s> SIL\n</s> SIL\n<sil> SIL\n"
    assert {"SIL", "AE"} <= set((project / "shared/phoneset.txt").read_text().split())
    name, recording, text = source.utterances()[0]
    assert (project / "etc/all.transcription").read_text().startswith(f"<s> {text} </s> ({name})\n")
    assert (project / f"audio/{name}.wav").readlink() == recording
    assert f"{name} awb\n" in (project / "etc/speakers.txt").read_text()
    assert contents(source.folder) == before


def test_repeating_setup_writes_nothing_and_keeps_edits(project, source):
    edit(project / "etc/all.transcription", "KITCHEN", "HALL")
    edit(project / "shared/phoneset.txt", "AE\n", "AE  # a vowel\n")
    before = project.snapshot()
    succeed("setup", project.folder, *source.options)
    succeed("setup", project.folder)
    succeed("setup", project.folder, "--transcription", source.text)
    assert project.snapshot() == before


def test_a_changed_source_is_taken_up(project, source):
    gone = source.utterances()[-1][0]
    source.text.write_text("".join(source.text.read_text().splitlines(True)[:-1]))
    edit(source.dictionary, "AND AE N D", "AND QQ N D")
    succeed("setup", project.folder, *source.options)
    assert gone not in (project / "etc/all.transcription").read_text()
    assert not (project / f"audio/{gone}.wav").is_symlink()
    assert "QQ" in (project / "shared/phoneset.txt").read_text()


def test_changes_on_both_sides_need_force_which_keeps_a_copy(project, source):
    text = project / "etc/all.transcription"
    edit(text, "KITCHEN", "MINE")
    edit(source.text, "KITCHEN", "THEIRS")
    before = project.snapshot()
    assert "--force" in refusal("setup", project.folder, *source.options)
    assert project.snapshot() == before
    succeed("setup", project.folder, *source.options, "--force")
    assert "THEIRS" in text.read_text()
    assert "MINE" in (project / "etc/all.transcription.bak").read_text()
    assert "senones: 110" in (project / "etc/config.yaml.bak").read_text()


def test_a_given_phone_set_is_never_replaced_by_a_derived_one(source, tmp_path):
    (tmp_path / "phones").write_text("# mine\nSIL\nAE\n")
    succeed("setup", tmp_path / "p", *source.options, "--phoneset", tmp_path / "phones")
    succeed("setup", tmp_path / "p", *source.options)
    assert (tmp_path / "p/shared/phoneset.txt").read_text() == "# mine\nSIL\nAE\n"


def test_bad_input_leaves_no_project(source, tmp_path):
    source.dictionary.write_text("AND\n")
    assert "words.dict:1: AND has no phones" in refusal("setup", tmp_path / "p", *source.options)
    assert not (tmp_path / "p").exists()


def test_the_users_own_recording_is_not_replaced(source, tmp_path):
    own = tmp_path / f"p/audio/{source.utterances()[0][0]}.wav"
    own.parent.mkdir(parents=True)
    own.write_bytes(b"precious")
    assert "setup did not put there" in refusal("setup", tmp_path / "p", *source.options)
    assert own.read_bytes() == b"precious"


def test_a_project_can_be_filled_by_hand(source, tmp_path):
    project = Project.create(tmp_path / "p")
    shutil.copytree(source.audio, project / "audio", dirs_exist_ok=True)
    shutil.copyfile(source.text, project / "etc/all.transcription")
    shutil.copyfile(source.dictionary, project / "shared/dictionary.dict")
    assert project.data("validate")["n_speaker"] == 4
    before = contents(project / "audio")
    succeed("setup", project.folder, "--audio", project / "audio")
    assert contents(project / "audio") == before
    project.run("build", "flat")


def test_copied_audio_outlives_its_source(project, source):
    succeed("setup", project.folder, *source.options, "--copy-audio")
    shutil.rmtree(source.audio)
    project.run("validate")


def test_moved_recordings_are_linked_again(project, source):
    moved = source.audio.rename(source.folder / "moved")
    assert "which is gone" in project.refusal("validate")
    succeed("setup", project.folder, "--audio", moved)
    project.run("validate")


def test_a_corpus_inside_the_project_moves_with_it(source, tmp_path):
    succeed("setup", source.folder, *source.options)
    Project(source.folder.rename(tmp_path / "elsewhere")).run("validate")


@pytest.mark.parametrize("existing", [False, True])
def test_narrowband_recordings_get_the_telephone_values(source, tmp_path, existing):
    for _, path, _ in source.utterances():
        soundfile.write(path, soundfile.read(path, dtype="int16")[0][::2], 8000)
    if existing:
        Project.create(tmp_path / "p").set("features: {num_filters: 20}")
    assert "telephone" in succeed("setup", tmp_path / "p", *source.options).err
    settings = layout.Project.open(tmp_path / "p").settings
    assert (settings.audio.sample_rate, settings.features.upper_freq) == (8000, 3500)
    assert settings.features.num_filters == (20 if existing else 15)
    features = tmp_path / Project(tmp_path / "p").data("features")["features"]
    assert "-samprate 8000" in (features / "feat.params").read_text()
    succeed("setup", tmp_path / "wide", *source.options, "--config", "wideband")
    assert "below the 16000 Hz" in Project(tmp_path / "wide").refusal("validate")


def sidecars(source, folder):
    for name, path, text in source.utterances():
        shutil.copyfile(path, folder / f"{name}.wav")
        (folder / f"{name}.lab").write_text(f"{text.capitalize()}.\n")
    return "--audio", folder


def common_voice(source, folder):
    (folder / "clips").mkdir()
    rows = ["client_id\tpath\tsentence"]
    for name, path, text in reversed(source.utterances()):
        soundfile.write(folder / f"clips/{name}.flac", *soundfile.read(path, dtype="int16"))
        rows.append(f"{name[:3]}\t{name}.flac\t{text.lower()}!")
    (folder / "validated.tsv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    return "--audio", folder


def kaldi_segments(source, folder):
    sounds = [soundfile.read(path, dtype="int16")[0] for _, path, _ in source.utterances()]
    soundfile.write(folder / "long.wav", np.concatenate(sounds), 16000)
    ends = np.cumsum([0, *map(len, sounds)]) / 16000
    lines = (f"{x[0]} long {ends[n]} {ends[n + 1]}\n" for n, x in enumerate(source.utterances()))
    (folder / "segments").write_text("".join(lines))
    (folder / "wav.scp").write_text(f"long {folder / 'long.wav'}\n")
    shutil.copyfile(source.text, folder / "text")
    return "--transcription", folder


def librispeech(source, folder):
    (folder / "1/2").mkdir(parents=True)
    for name, path, _ in source.utterances():
        soundfile.write(folder / f"1/2/{name}.flac", *soundfile.read(path, dtype="int16"))
    shutil.copyfile(source.text, folder / "1/2/1-2.trans.txt")
    return "--audio", folder


def festival_of_mixed_audio(source, folder):
    for number, (name, path, _) in enumerate(source.utterances()):
        samples, rate = soundfile.read(path, dtype="int16")
        suffix, kind = [("wav", "PCM_16"), ("flac", "PCM_24"), ("aiff", "PCM_16")][number % 3]
        soundfile.write(folder / f"{name}.{suffix}", np.c_[samples, samples], rate, kind)
    lines = (f'( {name} "{text.title()}." )\n' for name, _, text in source.utterances())
    (folder / "txt.done.data").write_text("".join(lines))
    return "--audio", folder, "--transcription", folder / "txt.done.data"


def phone_model(folder, *options):
    project = Project.create(folder, *options).set("split: {test_fraction: 0}")
    project.run("build", "ci-1g")
    return contents(project.model("ci-1g"))


@pytest.mark.parametrize(
    "form", [sidecars, common_voice, kaldi_segments, librispeech, festival_of_mixed_audio]
)
def test_every_form_of_a_corpus_gives_the_same_model(source, tmp_path, form):
    (tmp_path / "form").mkdir()
    options = *form(source, tmp_path / "form"), "--dictionary", source.dictionary
    assert phone_model(tmp_path / "a", *options) == phone_model(tmp_path / "b", *source.options)
    before = Project(tmp_path / "a").snapshot()
    succeed("setup", tmp_path / "a", *options)
    assert Project(tmp_path / "a").snapshot() == before
