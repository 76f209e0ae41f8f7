"""Lists as Kaldi, NeMo, LJSpeech, Piper and SphinxTrain write them."""

import json
from pathlib import Path

import numpy as np
import pytest
import sounds
from corpus_layouts import write

from pstrain.corpus.corpus import Corpus
from pstrain.corpus.layouts import tables
from pstrain.errors import InputError
from pstrain.formats.text.table import column_name


@pytest.fixture
def read(tmp_path):
    """Read a list for wavs/u1, u2 and u3, of 3 s each."""
    for name in "u1", "u2", "u3":
        sounds.save(tmp_path / "wavs" / f"{name}.wav", np.zeros(48000, np.int16))

    def read(name, *lines):
        corpus = Corpus.read(tmp_path, write(tmp_path / name, *lines))
        assert not corpus.faults().summary()
        return corpus

    return read


@pytest.mark.parametrize(
    ("text", "speakers"),
    [
        ("u1|go to room nine\nu2|stop it", None),
        ("wavs/u1.wav | go to room nine|\r\n\r\n# a note\n/old/wavs/u2.wav|stop it", None),
        ("u1|go to room 9|go to room nine\nu2|stop it|", None),
        ("u1||go to room nine\nu2||stop it", None),
        ("u1|ann|go to room nine\nu2|bob|stop it", ["ann", "bob"]),
        ("u1|Ann Lee|go to room nine\nu2|7|stop it", ["Ann Lee", "7"]),
        ("u1|go to room nine|0\nu2|stop it|1", ["0", "1"]),
        ("audio_file|text|speaker_name\nu1|go to room nine|a\nu2|stop it|b", ["a", "b"]),
    ],
)
@pytest.mark.parametrize("name", ["metadata.csv", "list.txt"])
def test_lists_with_bars(read, name, text, speakers):
    found = read(name, text)
    assert [(x.id, x.text) for x in found] == [("u1", "go to room nine"), ("u2", "stop it")]
    assert [x.speaker for x in found] == (speakers or [None, None])


@pytest.mark.parametrize(
    ("name", "line", "speaker"),
    [
        ("a.txt", "u1\tann\tgo on", "ann"),
        ("a.tsv", "u1\tgo on", None),
        ("a.txt", "u1\tgo\ton", None),
    ],
)
def test_lists_with_tabs(read, name, line, speaker):
    (found,) = read(name, line)
    assert (found.id, found.text.split(), found.speaker) == ("u1", ["go", "on"], speaker)


def test_stray_quotes_in_ljspeech_are_text(read):
    texts = ['"go on, he said', 'and stop"', '"yes" or "no"']
    found = read("metadata.csv", *(f"u{n}|{text}|{text}" for n, text in enumerate(texts, 1)))
    assert [each.text for each in found] == texts


@pytest.mark.parametrize("mark", "\t|")
def test_a_stray_quote_leaves_other_rows_as_they_are(read, mark):
    rows = "path,text", '"u1.wav","say ""go""\nnow"', 'u2.wav,"yes', 'u3.wav,no"'
    found = read("a.tsv", *(row.replace(",", mark) for row in rows))
    assert [(x.id, x.text, x.line) for x in found] == [
        ("u1", 'say "go" now', 2),
        ("u2", '"yes', 4),
        ("u3", 'no"', 5),
    ]


@pytest.mark.parametrize(("name", "gap"), [("a.txt", " "), ("a.csv", "|")])
def test_a_sentence_is_not_taken_for_a_header(read, name, gap):
    texts = ["go", "send the words, text, file, and all", "a | b" if gap == " " else "b"]
    found = read(name, *(f"u{n}{gap}{text}" for n, text in enumerate(texts, 1)))
    assert [each.text for each in found] == texts


@pytest.mark.parametrize(
    ("names", "first", "second"),
    [
        ("offset;duration", "0;1.5", "1,5;1"),
        ("start;duration", "0;1.5", "1.5;1"),
        ("onset;offset", "0;1.5", "1.5;2.5"),
        ("start_ms;end_ms", "0;1500", "1,500;2500.0"),
        ("Begin (s);Duration (ms)", "0;1500", "1.5;1000"),
        ("startMs;endMs", "0;1500", "1500;2500"),
        ("start;stop", "0:00;00:00:01,500", "0:01.5;0:02.5"),
        ("start;end;duration", "0;1.5;9", "1.5;2.5;9"),
    ],
)
def test_ways_to_give_times(read, names, first, second):
    found = read("a.csv", f"path;text;{names}", f"u1.wav;a;{first}", f"u1.wav;b;{second}")
    assert [(x.id, x.span) for x in found] == [
        ("u1-00000000", (0, 1.5)),
        ("u1-00001500", (1.5, 2.5)),
    ]
    assert {column_name(name) for name in names.split(";")} <= tables.TIME_COLUMNS


@pytest.mark.parametrize("column", ["duration", "onset", "stop"])
def test_these_alone_are_metadata(read, column):
    (found,) = read("a.csv", f"path,text,{column}", "u1.wav,a,1")
    assert (found.id, found.span, found.metadata) == ("u1", None, {column: "1"})


def test_a_mixed_corpus_that_lists_its_sources_offsets_is_not_cut_again(read):
    header = "utterance_id,path,text,speaker,source,seconds,duration,offset,start_ms"
    (found,) = read("metadata.csv", header, "own-a,wavs/u1.wav,go,ann,own,3.000,1,70,5")
    assert found.span is None and found.metadata["offset"] == "70"


@pytest.mark.parametrize(
    ("name", "dump"),
    [
        ("a.jsonl", lambda rows: "\n\n".join(map(json.dumps, rows))),
        ("a.manifest", lambda rows: "\n".join(map(json.dumps, rows))),
        ("a.json", lambda rows: json.dumps(rows, indent=2)),
    ],
)
def test_each_object_of_a_manifest_is_read_by_itself(read, name, dump):
    rows = [
        {"audio_filepath": "wavs/u1.wav", "duration": 2.9, "text": "café", "pnc": True},
        {"audio_filepath": "/old/wavs/u2.wav", "offset": 1, "duration": 0.5, "text": 10},
        {"audio_filepath": "u3.wav", "offset": 0, "duration": None, "text": "c", "words": []},
    ]
    assert [(x.id, x.text, x.span, x.metadata) for x in read(name, dump(rows))] == [
        ("u1", "café", None, {"duration": "2.9", "pnc": "true"}),
        ("u2-00001000", "10", (1, 1.5), {}),
        ("u3", "c", None, {}),
    ]


def test_absolute_paths_tell_namesakes_apart(tmp_path, monkeypatch):
    paths = [write(tmp_path / name / "1.wav") for name in ("ann", "bob")]
    rows = (json.dumps({"audio_filepath": str(path), "text": "go"}) for path in paths)
    monkeypatch.chdir(tmp_path)
    corpus = Corpus.read(Path(), write(tmp_path / "a.json", *rows))
    assert [each.id for each in corpus] == ["ann/1", "bob/1"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,path,text\na,u1.wav,go\nb,u1.wav,stop", ":3: has no times.*a.csv:2"),
        ("a.csv", "path,text,duration\nu1.wav,go,1\nu1.wav,stop,1", ":3: .*its offset"),
        ("a.csv", "path,text,start,end\nu1,go,0,1\nu1,stop,,", ":3: has no times"),
        ("a.csv", "path,text,offset\nu1,go,1", ":2: expected a start and a later end"),
        ("a.csv", "path,text,start,end\nu1,go,0,1500", ":2: .*cannot be seconds.*end_ms"),
        ("a.csv", "path,text,start_ms,end_ms\nu1,go,0,1.5", ":2: .*are they seconds"),
        ("a.csv", "path,text,offset,duration\nu1,go,,3\nu2,go,,1", ":3: offset is empty"),
        ("a.txt", "u1|go\nu2|a|b\nu3|stop", ":2: expected 2 cells"),
        ("a.txt", "u1|ann|EN|go", "add a first line"),
        ("a.txt", "u1|go on now|ann", "add a first line"),
        ("a.json", '{"id": "u1", "text": "a"}\n{"id": "u2", "text": "b"', ":2: is not valid JSON"),
        ("a.json", '{"id": "u1", "text": "a"}\n\n{"id": "u2"}', ":3: expected the keys"),
        ("a.json", '{"id": "u1", "text": "a", "text": "b"}', "two keys named text"),
        ("a.json", '{"id": "u1", "text": "\\ud83d"}', "not a valid character"),
        ("a.json", '"u1"', "expected a JSON object"),
        pytest.param("a.json", '{"a":' * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_unclear_lists_are_refused(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(name, text)


def test_ids_with_a_leading_slash(read):
    found = read("a.txt", "go (/wavs/u1)", "stop (/u2)")
    assert [(x.id, x.audio.name) for x in found] == [("u2", "u2.wav"), ("wavs/u1", "u1.wav")]


def test_kaldi_segments_to_the_end_and_with_a_channel(read, tmp_path):
    write(tmp_path / "wav.scp", "r wavs/u1.wav")
    write(tmp_path / "segments", "a r 0.00 1.00 0", "b r 1.00 -1.00")
    assert [each.span for each in read("text", "a go", "b stop")] == [(0, 1), (1, 3)]
    sounds.save(tmp_path / "wavs/u1.wav", np.full((48000, 2), (10, 30), np.int16))
    write(tmp_path / "segments", "a r 0 1 0", "b r 0 1 1", "c r 0 1")
    listed = read("text", "a go", "b stop", "c both")
    assert [set(each.samples(16000).tolist()) for each in listed] == [{10}, {30}, {20}]
    write(tmp_path / "segments", "a r 0 1 2", "b r 0 1 1")
    with pytest.raises(InputError, match="segments:1: asks for channel 2"):
        read("text", "a go", "b stop")


@pytest.mark.parametrize("ids", [(" (s1)", " (s1)", " (u1)"), ("", "", "")])
def test_a_file_list_settles_ids_line_for_line(read, tmp_path, ids):
    paths = [write(tmp_path / name / "s1.wav") for name in ("ann", "bob")]
    write(tmp_path / "t.fileids", "bob/s1", "/ann/s1", "wavs/u1")
    lines = [text + name for text, name in zip(("go on", "stop", "yes"), ids, strict=True)]
    assert [(x.id, x.audio, x.text) for x in read("t.transcription", *lines)] == [
        ("ann/s1", paths[0], "stop"),
        ("bob/s1", paths[1], "go on"),
        ("u1", tmp_path / "wavs/u1.wav", "yes"),
    ]


def test_a_file_list_gives_ranges_of_frames(read, tmp_path):
    write(tmp_path / "t.fileids", "u1 0 99 a", "u1 100 -1 b", "u2 0 49", "u2 50 99")
    found = read("t.transcription", "w (a)", "x (b)", "y (u2)", "z (u2)")
    assert {each.id: each.span for each in found} == {
        "a": (0, 1),
        "b": (1, 3),
        "u2-00000000": (0, 0.5),
        "u2-00000500": (0.5, 1),
    }


def test_a_file_list_that_is_out_of_step_is_used_only_by_id(read, tmp_path):
    write(tmp_path / "t.fileids", "wavs/u2", "moved/u1", "ann/s1", "bob/s1")
    found = read("t.transcription", "a (u1)", "b (u2)", "c (u3)")
    assert [(x.audio.stem, x.text) for x in found] == [("u1", "a"), ("u2", "b"), ("u3", "c")]
    with pytest.raises(InputError, match=r":2: s1 is in .*do not agree line for line"):
        read("t.transcription", "a (u1)", "b (s1)")
