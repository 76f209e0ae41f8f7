"""Training from recordings that must first be cut."""

import chapters
import pytest
import soundfile
import soxr
from chapters import words_of
from projects import Project, Source, succeed

from pstrain.project import long_recordings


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
