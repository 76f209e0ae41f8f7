"""Training from recordings that must first be cut."""

import json
import shutil

import chapters
import numpy as np
import pytest
import soundfile
import soxr
from chapters import words_of
from projects import Project, Source, succeed

from pstrain import AcousticModel
from pstrain.project.setup import cut_record, long_recordings


@pytest.fixture
def long(demo_corpus, tmp_path):
    """One chapter, with a dictionary whose phones are not those of en-us."""
    said, source = chapters.sentences(demo_corpus)[:40], Source(tmp_path)
    source.said, source.spans = said, chapters.chapter(source.audio / "chapter.wav", said)
    lines = (demo_corpus / "etc/demo.dic").read_text().splitlines()
    source.dictionary.write_text(
        "".join(f"{x.split()[0]} {x.split(None, 1)[1].lower()}\n" for x in lines)
    )
    source.options = "--audio", source.audio, "--dictionary", source.dictionary
    return source


def kept_share(project, source):
    lines = (project / "etc/all.transcription").read_text().splitlines()
    n_kept = sum(len(line.split()) - 3 for line in lines if "(chapter-" in line)
    return n_kept / sum(len(words_of(each).split()) for each in source.said)


def test_english_is_cut_once_by_en_us_and_then_trained_on(long, demo_corpus, tmp_path):
    options = "--audio", long.audio, "--dictionary", demo_corpus / "etc/demo.dic"
    project = Project.create(tmp_path / "p", *options)
    assert kept_share(project, long) > 0.95
    before = project.snapshot()
    assert "were cut" not in succeed("setup", project.folder).err
    assert project.snapshot() == before
    project.run("build", "ci-1g")
    (long.audio / "chapter.txt").write_text(" ".join(map(words_of, long.said[:20])))
    assert "were cut" in succeed("setup", project.folder).err
    assert 0.4 < kept_share(project, long) < 0.6


def test_with_no_model_validation_says_what_to_do(long, tmp_path):
    project = Project.create(tmp_path / "p", *long.options)
    assert "--segment-with" in project.refusal("validate")
    succeed("setup", project.folder, "--segment-with", "en-us")
    assert kept_share(project, long) > 0.95
    project.run("validate")


def test_long_recordings_alone_are_cut_by_mapping_their_letters(long, tmp_path):
    outcome = succeed("setup", tmp_path / "p", "--audio", long.audio, "--dictionary", "letters")
    assert "en-us is being adapted" in outcome.err and kept_share(tmp_path / "p", long) > 0.8


def test_the_limit_can_be_raised(long, tmp_path):
    project = Project.create(tmp_path / "p", *long.options).set("corpus: {max_seconds: 200}")
    assert project.data("validate")["n_utterance"] == 1


@pytest.mark.parametrize("hints", ["short utterances", "subtitles"])
def test_a_first_model_cuts_other_languages(long, demo_corpus, tmp_path, monkeypatch, hints):
    monkeypatch.setattr(long_recordings, "FIRST_MODEL_SECONDS", (60, 3600))
    if hints == "subtitles":
        (long.audio / "chapter.txt").unlink()
        late = [(start + 0.4, end + 0.4) for start, end in long.spans]
        chapters.subtitles(long.audio / "chapter.srt", late, map(words_of, long.said))
    for each in chapters.sentences(demo_corpus, "")[::3] if hints != "subtitles" else ():
        chapters.chapter(long.audio / f"{each.id}.wav", [each])
    outcome = succeed("setup", tmp_path / "p", *long.options)
    assert "A first model" in outcome.err and kept_share(tmp_path / "p", long) > 0.8


def test_telephone_calls_are_cut_by_en_us(long, demo_corpus, tmp_path):
    samples = soundfile.read(path := long.audio / "chapter.wav")[0]
    soundfile.write(path, soxr.resample(samples, 16000, 8000), 8000)
    options = "--audio", long.audio, "--dictionary", demo_corpus / "etc/demo.dic"
    assert "telephone values" in succeed("setup", tmp_path / "p", *options).err
    assert kept_share(tmp_path / "p", long) > 0.9


@pytest.fixture
def hopeless(demo_corpus, tmp_path, monkeypatch):
    """A short utterance, and a long recording of faint noise. `tries` lists the cuts."""
    source, said = Source(tmp_path), chapters.sentences(demo_corpus)
    chapters.chapter(source.audio / "short.wav", said[:1])
    noise = np.random.default_rng(0).normal(0, 0.001, 16 * 16000)
    soundfile.write(source.audio / "noise.wav", noise, 16000)
    (source.audio / "noise.txt").write_text(" ".join(map(words_of, said[1:9])))
    shutil.copyfile(demo_corpus / "etc/demo.dic", source.dictionary)
    (config := tmp_path / "config.yaml").write_text("corpus: {max_seconds: 15}\n")
    source.options = "--audio", source.audio, "--dictionary", source.dictionary, "--config", config
    source.tries, real = [], long_recordings.cutting.cut_for_training

    def counted(*arguments, **options):
        source.tries.append(arguments)
        return real(*arguments, **options)

    monkeypatch.setattr(long_recordings.cutting, "cut_for_training", counted)
    return source


def test_a_failed_cut_is_reported_on_every_run_and_retried_with_other_tools(hopeless, tmp_path):
    def n_try_after_setup(*options):
        assert "are left out (1): noise" in succeed("setup", tmp_path / "p", *options).err
        return len(hopeless.tries)

    assert n_try_after_setup(*hopeless.options) == n_try_after_setup() == 1
    with hopeless.dictionary.open("a") as stream:
        stream.write("ZORK Z AO R K\n")
    assert n_try_after_setup() == n_try_after_setup() == 2
    assert n_try_after_setup("--language", "fr") == 3
    model = shutil.copytree(AcousticModel.load("en-us").path, tmp_path / "model")
    assert n_try_after_setup("--segment-with", model) == n_try_after_setup() == 4
    with (model / "feat.params").open("a") as stream:
        stream.write("\n")
    assert n_try_after_setup() == 5
    for suffix in "wav", "txt":
        (hopeless.audio / f"noise.{suffix}").unlink()
    assert "left out" not in succeed("setup", tmp_path / "p").err
    assert not cut_record.CutRecord(tmp_path / "p").warnings()


@pytest.mark.parametrize("n_kept", [0, 1])
def test_a_failure_that_an_earlier_version_stored_is_cut_again(long, demo_corpus, tmp_path, n_kept):
    options = "--audio", long.audio, "--dictionary", demo_corpus / "etc/demo.dic"
    project = Project.create(tmp_path / "p", *options)
    record = json.loads((project / cut_record.FILE).read_text())
    (project / cut_record.FILE).write_text(json.dumps({k: v[:n_kept] for k, v in record.items()}))
    assert "were cut" in succeed("setup", project.folder).err
    assert json.loads((project / cut_record.FILE).read_text()) == record
