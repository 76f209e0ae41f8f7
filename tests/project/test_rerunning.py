"""A second run follows the sources, keeps the user's work, and goes on after a kill."""

import resource
import shutil
import subprocess
import sys

import pytest
import soundfile
from classic_projects import contents
from projects import SMALL, Project, Source, edit, refusal, succeed

from pstrain.project import layout
from pstrain.storage import locks

COMMAND = [sys.executable, "-c", "from pstrain.commands.main import main; exit(main())"]


def set_up_files(project):
    """What setup writes, but for its records and its settings' comments."""
    own = {k: v for k, v in contents(project.folder).items() if not k.name.startswith(".")}
    del own[layout.CONFIG]
    settings = layout.Project.open(project.folder).settings
    return own, settings.audio, settings.features


def convert(source, suffix, step=1):
    for path in list(source.audio.rglob("*.*")):
        samples, rate = soundfile.read(path, dtype="int16")
        path.unlink()
        soundfile.write(path.with_suffix(suffix), samples[::step], rate // step)


def add_utterances(source, demo_corpus):
    Source.cut(demo_corpus, source.folder, 70)


def remove_utterances(source, _):
    source.text.write_text("".join(source.text.read_text().splitlines(True)[5:]))


def change_words(source, _):
    edit(source.dictionary, "AND AE N D", "AND QQ N D")
    edit(source.text, "KITCHEN", "OFFICE")


def flatten_folders(source, _):
    for _, path, _ in source.utterances():
        path.rename(source.audio / path.name)


def compress(source, _):
    convert(source, ".flac")


def narrow(source, _):
    convert(source, ".wav", 2)


@pytest.mark.parametrize("options", [(), ("--copy-audio",)])
@pytest.mark.parametrize(
    "change", [add_utterances, remove_utterances, change_words, flatten_folders, compress, narrow]
)
def test_a_rerun_after_a_change_equals_a_first_run(source, demo_corpus, tmp_path, change, options):
    project = Project.create(tmp_path / "again", *source.options, *options)
    change(source, demo_corpus)
    succeed("setup", project.folder)
    fresh = Project.create(tmp_path / "fresh", *source.options, *options)
    ours, theirs = set_up_files(project), set_up_files(fresh)
    if options and change is compress:  # copies whose source is gone may be the only ones
        ours = {k: v for k, v in ours[0].items() if k.suffix != ".wav"}, *ours[1:]
    assert ours == theirs


def test_values_chosen_for_earlier_recordings_are_taken_back(source, demo_corpus, tmp_path):
    convert(source, ".flac", 2)
    project = Project.create(tmp_path / "again", *source.options)
    shutil.rmtree(source.audio)
    Source.cut(demo_corpus, source.folder)
    succeed("setup", project.folder)
    assert set_up_files(project) == set_up_files(
        Project.create(tmp_path / "fresh", *source.options)
    )
    assert SMALL in (project / "etc/config.yaml").read_text()


def test_train_follows_its_sources_and_its_file_of_settings(source, demo_corpus, tmp_path):
    (settings := tmp_path / "small.yaml").write_text(SMALL)
    options = *source.options, "--config", settings
    succeed("setup", tmp_path / "again", *options)
    add_utterances(source, demo_corpus)
    edit(settings, "densities: 2", "densities: 1")
    succeed("train", tmp_path / "again")
    succeed("train", tmp_path / "fresh", *options)
    assert contents(tmp_path / "again/model") == contents(tmp_path / "fresh/model")


def test_sources_that_are_gone_are_named(source, tmp_path):
    project = Project.create(tmp_path / "p", *source.options, "--copy-audio")
    before = project.snapshot()
    shutil.rmtree(source.folder)
    said = succeed("setup", project.folder).err
    assert "gone" in said and f"--transcription {source.text}" in said
    assert project.snapshot() == before


@pytest.mark.parametrize("options", [(), ("--copy-audio",)])
def test_edited_audio_is_kept(source, tmp_path, options):
    project = Project.create(tmp_path / "p", *source.options, *options)
    (name, original, _), (_, other, _) = source.utterances()[:2]
    (own := project / f"audio/{name}.wav").unlink()
    own.write_bytes(b"cleaned")
    original.touch()
    succeed("setup", project.folder)
    assert own.read_bytes() == b"cleaned"
    shutil.copyfile(other, original)
    said = succeed("setup", project.folder).err
    kept = own.with_suffix(".wav.bak") if options else own  # a link would be the same as before
    assert kept.read_bytes() == b"cleaned" and (".wav.bak" in said) == bool(options)


def test_an_edited_model_and_script_are_written_again_but_the_language_model_stays(trained):
    names = "model/means", "commands.sh"
    means = (trained / "model/means").read_bytes()
    for name in *names, "model/training.lm":
        (trained / name).write_text("mine")
    said = trained.run("package").err
    assert (trained / "model/means").read_bytes() == means
    for name in names:
        assert (trained / f"{name}.bak").read_text() == "mine" and f"{name}.bak" in said
    for target in (), ("ci-1g",):  # the first of these has no work to do
        assert "edits stay in model/training.lm" in trained.run("package", *target).err
        assert (trained / "model/training.lm").read_text() == "mine"
    (trained / "model/training.lm").write_text("")
    assert "edits stay" not in trained.run("package").err
    assert "\\data\\" in (trained / "model/training.lm").read_text()


def test_a_package_that_was_named_is_always_written(trained, tmp_path):
    trained.run("package", "--output", tmp_path / "named")
    first = contents(tmp_path / "named")
    (tmp_path / "named/training.lm").write_text("mine")
    (tmp_path / "named/means").write_text("")
    assert "training.lm.bak" in trained.run("package", "--output", tmp_path / "named").err
    assert (tmp_path / "named/training.lm.bak").read_text() == "mine"
    (tmp_path / "named/training.lm.bak").unlink()
    assert contents(tmp_path / "named") == first


def test_the_report_replaces_no_other_kind_of_file(trained):
    before = (text := trained / "etc/all.transcription").read_text()
    assert "no web page" in trained.refusal("report", "-o", text)
    assert text.read_text() == before


def test_a_refused_run_changes_nothing_but_another_experiment_may_start(project, source):
    other = shutil.copytree(source.audio, source.folder / "other")
    with locks.held(project / "experiments/default" / layout.EXPERIMENT_LOCK, project.folder):
        before = project.snapshot()
        for words in (), ("--experiment", "second"):
            assert "another run" in refusal("train", project.folder, "--audio", other, *words)
        assert project.snapshot() == before
        succeed("train", project.folder, *source.options, "--experiment", "second")


@pytest.mark.parametrize("n_rename", [1, 2, 4, 7, 9, 12, 30, 73])
def test_setup_goes_on_after_a_kill_at_any_point(source, tmp_path, n_rename):
    script = f"""
import itertools, os, sys
from pstrain.commands.main import main
real, count = os.replace, itertools.count(1)
os.replace = lambda *names: os._exit(9) if next(count) == {n_rename} else real(*names)
main()
"""
    options = *source.options, "--copy-audio"
    killed = subprocess.run([sys.executable, "-c", script, "setup", tmp_path / "p", *options])
    assert killed.returncode == 9 and list(tmp_path.rglob("*.tmp"))
    succeed("setup", tmp_path / "p", *options)
    succeed("setup", tmp_path / "fresh", *options)
    assert set_up_files(Project(tmp_path / "p")) == set_up_files(Project(tmp_path / "fresh"))
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("converted", [False, True])
def test_a_full_disk_names_the_file(source, tmp_path, converted):
    if converted:
        _, path, _ = source.utterances()[0]
        soundfile.write(path.with_suffix(".flac"), *soundfile.read(path))
        path.unlink()
    stopped = subprocess.run(
        [*COMMAND, "setup", "p", *source.options, *["--copy-audio"] * (not converted)],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
        capture_output=True,
        text=True,
    )
    assert stopped.returncode == 1 and len(stopped.stderr.splitlines()) == 1
    assert f"{tmp_path}/p/audio/" in stopped.stderr and ".wav: File too large" in stopped.stderr


@pytest.mark.parametrize(
    ("setting", "name"), [("experiments", "runs,2026"), ("audio", "a$(b)c"), ("audio", "a,b")]
)
def test_an_odd_folder_name_works_or_is_refused_by_name(source, tmp_path, setting, name):
    (tmp_path / "odd.yaml").write_text(f"{setting}: {{directory: '{name}'}}\n")
    project = Project.create(
        tmp_path / "p,$(q)", *source.options, "--config", tmp_path / "odd.yaml"
    )
    if name == "a,b":
        project.run("build", "flat")
    else:
        assert f"{name}: the programs cannot take" in project.refusal("build", "flat")
