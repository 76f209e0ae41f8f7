import json
import shutil
import subprocess
import sys

import chapters
import jiwer
import numpy as np
import pysubs2
import pytest
import soundfile
from chapters import quiet, words_of
from praatio import textgrid
from projects import refusal, succeed

import pstrain
from pstrain.transcription import pauses


@pytest.fixture
def package(model, demo_corpus):
    shutil.copyfile(demo_corpus / "etc/demo.dic", model / "dictionary.dict")
    shutil.copyfile(demo_corpus / "etc/demo.lm", model / "training.lm")
    return model


@pytest.fixture
def said(demo_corpus):
    return chapters.sentences(demo_corpus, "awb")[:12]


@pytest.fixture
def talk(said, tmp_path):
    spans = chapters.record(tmp_path / "talk.flac", [*said[:6], quiet(5), *said[6:]])
    return tmp_path / "talk.flac", spans[:6] + spans[7:]


@pytest.mark.parametrize("adapt", [False, True])
def test_a_long_recording_gets_its_words_with_times(package, said, talk, adapt):
    (heard,) = pstrain.transcribe(package, talk[0], adapt=adapt).transcripts
    assert jiwer.wer(" ".join(map(words_of, said)), heard.text) < 0.06
    assert heard.text.split() == [word.word for word in heard.words]
    start, end = talk[1][-1]
    assert 1000 * start < heard.words[-2].start_ms < heard.words[-1].end_ms < 1000 * end
    assert 0.5 < np.mean([word.confidence for word in heard.words]) < 1


def test_folders_give_a_line_each_and_bad_files_are_reported(package, said, tmp_path):
    for each in said[:2]:
        chapters.record(tmp_path / f"in/{each.id}.wav", [each])
    chapters.record(tmp_path / "in/empty.wav", [np.zeros(0)])
    (tmp_path / "in/broken.wav").write_bytes(b"RIFF")
    outcome = succeed("transcribe", package, tmp_path / "in")
    assert outcome.out.splitlines() == [*(f"{x.id} {words_of(x)}" for x in said[:2]), "empty"]
    assert "broken" in outcome.err
    assert "give --output FOLDER" in refusal("transcribe", package, tmp_path / "in", "--format=srt")
    succeed("transcribe", package, tmp_path / "in", "--format=textgrid", "-o", tmp_path / "out")
    grid = textgrid.openTextgrid(tmp_path / f"out/{said[0].id}.TextGrid", False)
    assert [x.label for x in grid.getTier("words").entries] == words_of(said[0]).split()


def test_every_format_has_the_same_words(package, talk):
    result = pstrain.transcribe(package, talk[0], output=talk[0].with_suffix(".srt"))
    words = result.transcripts[0].text.split()
    assert " ".join(x.plaintext for x in pysubs2.load(talk[0].with_suffix(".srt"))).split() == words
    rows = [row.split() for row in str(type(result)(result.transcripts, [], "ctm")).splitlines()]
    assert [row[4] for row in rows] == words and {len(row) for row in rows} == {6}
    record = json.loads(str(type(result)(result.transcripts, [], "json")))
    assert record["words"][0].keys() == {"word", "start_ms", "end_ms", "confidence"}


def test_keywords_are_spelt_as_in_the_dictionary_and_spotted(package, said, talk, tmp_path):
    (keywords := tmp_path / "keywords").write_text("# a comment\nPlease!\n")
    (heard,) = pstrain.transcribe(package, talk[0], keywords=keywords).transcripts
    expected = [span for span, x in zip(talk[1], said, strict=True) if "PLEASE" in x.text]
    assert heard.text.split() == ["PLEASE"] * len(expected) != []
    assert all(a < x.start_ms / 1000 < b for x, (a, b) in zip(heard.words, expected, strict=True))
    keywords.write_text("please /often/\n")
    assert "keywords:1: a threshold" in refusal(
        "transcribe", package, talk[0], "--keywords", keywords
    )


@pytest.mark.slow
def test_a_grammar_takes_each_command_by_itself(demo_project, demo_corpus, tmp_path):
    package = demo_project / "project/model"
    commands = [x for x in chapters.sentences(demo_corpus, "awb") if "DIAL" in x.text][:3]
    chapters.record(tmp_path / "a.wav", [x for each in commands for x in (each, quiet(1))])
    digits = "ZERO|ONE|TWO|THREE|FOUR|FIVE|SIX|SEVEN|EIGHT|NINE"
    (tmp_path / "g").write_text(f"#JSGF V1.0; grammar g; public <g> = DIAL ({digits})+ PLEASE;")
    (heard,) = pstrain.transcribe(package, tmp_path / "a.wav", grammar=tmp_path / "g").transcripts
    assert heard.text.count("DIAL") == heard.text.count("PLEASE") == 3


@pytest.mark.parametrize("has_header", [False, True])
def test_a_stream_is_printed_before_it_ends(package, said, tmp_path, has_header):
    chapters.record(path := tmp_path / "a.wav", [quiet(3), said[0], quiet(2)])
    data = path.read_bytes() if has_header else soundfile.read(path, dtype="int16")[0].tobytes()
    command = [f"{sys.prefix}/bin/pstrain", "transcribe", package, "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(data)
        process.stdin.flush()
        assert process.stdout.readline().decode() == f"{words_of(said[0])}\n"
        assert process.communicate(b"\0")[0] == b"" and process.returncode == 0


@pytest.mark.parametrize("gain", [0.01, 1])
def test_pieces_end_in_pauses_and_are_never_too_long(gain):
    rng = np.random.default_rng(0)
    syllables = np.tile(np.repeat([3000, 600], 12), 300)
    spreads = np.concatenate([[20] * 300, syllables[:480], [20] * 50, syllables, [20] * 400])
    samples = gain * np.repeat(spreads, 160) * rng.normal(size=160 * len(spreads))
    found = np.array(pauses.pieces(pauses.levels(samples, 16000)))
    assert 250 < found[0, 0] < 300 and 780 < found[0, 1] == found[1, 0] < 830
    assert np.ptp(found, axis=1).max() <= pauses.MAX_PIECE and found[-1, 1] >= len(spreads) - 412
    assert (found[1:, 0] == found[:-1, 1]).all()
    assert pauses.pieces(pauses.levels(samples[:40000], 16000)) == []
