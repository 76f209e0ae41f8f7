import io
import json
import os
import shutil
import signal
import subprocess
import sys

import chapters
import jiwer
import numpy as np
import pysubs2
import pytest
import soundfile
import soxr
from chapters import quiet, words_of
from praatio import textgrid
from projects import refusal, succeed

import pstrain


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


def stream(monkeypatch, data):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))


def texts(package, audio, **options):
    return [x.text for x in pstrain.transcribe(package, audio, jobs=1, **options).transcripts]


def test_quiet_speech_beside_loud_speech_is_heard(package, said, tmp_path):
    parts = [x.samples(16000) * (0.03 if n % 2 else 1) for n, x in enumerate(said)]
    chapters.record(path := tmp_path / "a.wav", parts)
    assert jiwer.wer(" ".join(map(words_of, said)), texts(package, path)[0]) < 0.15


@pytest.mark.parametrize("seconds", [5, 200])
def test_steady_noise_has_no_words(package, tmp_path, seconds):
    chapters.record(path := tmp_path / "a.wav", [300 * quiet(seconds)])
    assert texts(package, path) == [""]


def test_exact_zeros_change_only_the_times(package, said, tmp_path):
    plain = said[0].samples(16000) + np.resize(10 * quiet(1), len(said[0].samples(16000)))
    zeros = np.zeros(8000)
    chapters.record(tmp_path / "in/a.wav", [plain])
    chapters.record(tmp_path / "in/b.wav", [zeros, plain[:16000], zeros, plain[16000:], zeros])
    a, b = pstrain.transcribe(package, tmp_path / "in", jobs=1).transcripts
    assert a.text == b.text != ""
    assert b.words[0].start_ms == a.words[0].start_ms + 500
    assert b.words[-1].end_ms == a.words[-1].end_ms + 1000


@pytest.mark.parametrize("is_stream", [False, True])
def test_a_long_pause_does_not_split_a_command(package, said, tmp_path, monkeypatch, is_stream):
    commands = [words_of(x) for x in said[:2]]
    (grammar := tmp_path / "g").write_text(
        f"#JSGF V1.0; grammar g; public <g> = {' | '.join(commands)};"
    )
    sound = said[0].samples(16000)
    chapters.record(path := tmp_path / "a.wav", [sound])
    words = pstrain.transcribe(package, path, grammar=grammar).transcripts[0].words
    middle = 16 * words[len(words) // 2].start_ms
    chapters.record(path, [sound[:middle], quiet(2), sound[middle:], quiet(2), said[1]])
    stream(monkeypatch, path.read_bytes())
    assert texts(package, "-" if is_stream else path, grammar=grammar) == [" ".join(commands)]


@pytest.mark.parametrize("is_stream", [False, True])
def test_talk_and_noise_around_commands_give_no_words(
    package, said, tmp_path, monkeypatch, is_stream
):
    commands = [words_of(x) for x in said[:2]]
    grammar = tmp_path / "g"
    grammar.write_text(f"#JSGF V1.0; grammar g; public <g> = {' | '.join(commands)} | ONE | TWO;")
    bang = np.random.default_rng(0).normal(0, 8000, 8000) * np.logspace(0, -2, 8000)
    sounds = [said[2], said[0], bang, said[3], said[4], said[1], bang]
    chapters.record(path := tmp_path / "a.wav", [x for each in sounds for x in (each, quiet(2))])
    stream(monkeypatch, path.read_bytes())
    assert texts(package, "-" if is_stream else path, grammar=grammar) == [" ".join(commands)]


def test_outputs_keep_their_names_and_spare_another_corpus(package, said, tmp_path):
    for folder, each in zip(["ann", "bob"], said, strict=False):
        chapters.record(tmp_path / folder / "Talk [1] (final).wav", [each])
    for _ in range(2):
        succeed("transcribe", package, tmp_path / "ann", "-o", tmp_path / "out")
    message = refusal("transcribe", package, tmp_path / "bob", "-o", tmp_path / "out")
    assert "another corpus" in message
    assert (tmp_path / "out/Talk [1] (final).txt").read_text() == f"{words_of(said[0])}\n"


@pytest.mark.parametrize(
    ("format", "subtype"), [("WAVEX", "PCM_24"), ("FLAC", None), ("AIFF", None), ("MP3", None)]
)
def test_a_stream_may_have_any_format(package, said, monkeypatch, format, subtype):
    mono = soxr.resample(said[0].samples(16000) / 32768, 16000, 48000)
    soundfile.write(file := io.BytesIO(), np.c_[mono, mono], 48000, subtype, format=format)
    stream(monkeypatch, file.getvalue())
    handler = signal.getsignal(signal.SIGTERM)
    (heard,) = pstrain.transcribe(package, "-").transcripts
    assert heard.text == words_of(said[0])
    assert heard.duration_ms == pytest.approx(len(mono) / 48, abs=100)
    assert signal.getsignal(signal.SIGTERM) == handler


@pytest.mark.parametrize(
    ("rate", "data", "cause"),
    [(44, bytes(999), "in Hz"), (8000, bytes(999), "8000 Hz"), (16000, b"", "no sound")],
    ids=["kHz", "low", "empty"],
)
def test_an_unusable_stream_is_refused(package, tmp_path, monkeypatch, rate, data, cause):
    stream(monkeypatch, data)
    assert cause in refusal("transcribe", package, "-", "--rate", rate, "-o", tmp_path / "a.txt")
    assert not (tmp_path / "a.txt").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_loses_not_even_the_unfinished_phrase(package, said, tmp_path, number):
    chapters.record(path := tmp_path / "a.wav", [said[0], quiet(2), said[1]])
    (scratch := tmp_path / "tmp").mkdir()
    command = [f"{sys.prefix}/bin/pstrain", "transcribe", package, "-", "-o", tmp_path / "a.txt"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        command,
        env=os.environ | {"TMPDIR": str(scratch)},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may run under nohup
        **pipes,
    ) as process:
        process.stdin.write(soundfile.read(path, dtype="int16")[0].tobytes())
        process.stdin.flush()
        process.stdout.readline()
        os.killpg(process.pid, number)
        assert process.wait(120) == 128 + number
        assert process.stderr.read() in (b"", b"Interrupted.\n")
    assert (tmp_path / "a.txt").read_text() == f"{words_of(said[0])} {words_of(said[1])}\n"
    assert not list(scratch.iterdir())


def test_a_resampled_stream_ends_without_a_message(package, said):
    samples = soxr.resample(said[0].samples(16000), 16000, 44100).tobytes()
    command = [f"{sys.prefix}/bin/pstrain", "transcribe", package, "-", "--rate", "44100"]
    done = subprocess.run(command, input=samples, capture_output=True, check=True)
    assert (done.stdout.decode(), done.stderr) == (f"{words_of(said[0])}\n", b"")


def test_a_pipe_is_a_stream_and_a_dash_is_standard_output(package, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    chapters.record(tmp_path / "one.wav", said[:1])
    with subprocess.Popen(["cat", "one.wav"], stdout=subprocess.PIPE) as writer:
        outcome = succeed("transcribe", package, f"/dev/fd/{writer.stdout.fileno()}")
    assert outcome.out.split() == words_of(said[0]).split()
    assert succeed("transcribe", package, "one.wav", "-o", "-").out == outcome.out
    assert not (tmp_path / "-").exists()
