import sys
import unicodedata

import corpus_layouts
import mutation
import numpy as np
import pytest
import sounds
from corpus_layouts import SPOKEN, WRITERS, write

from pstrain.corpus.corpus import Corpus
from pstrain.errors import InputError
from pstrain.formats.text.dictionary import Entry
from pstrain.text.lexicon import Lexicon
from pstrain.text.tokens import tokenise

WORDS = [["say", "stop", "don't", "go"], ["go", "forward", "ann"], ["ten", "metres"]]
LEXICON = Lexicon(Entry(word, ("A",), None, 1) for text in WORDS for word in text)


def touch(root, *names):
    for name in names:
        write(root / name)


def texts(root, text, name="text.txt"):
    touch(root, "u1.wav", "u2.wav")
    corpus = Corpus.read(root, write(root / name, text))
    assert not corpus.faults().summary()
    return {each.id: each.text for each in corpus}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_layout_gives_the_same_corpus(tmp_path, writer):
    corpus = Corpus.read(*writer(tmp_path / "mon corpus é", SPOKEN))
    assert not corpus.faults().summary() and not corpus.untranscribed
    assert [list(tokenise(each.text, LEXICON).spelt) for each in corpus] == WORDS
    for found, spoken in zip(corpus, sorted(SPOKEN), strict=True):
        assert (found.id, found.speaker) == (spoken.id, spoken.speaker)
        np.testing.assert_array_equal(found.samples(16000), spoken.samples, strict=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffu2\tno\r\n\r\n# a note\r\nu1\u00a0yes (laughs)  "),
        ("a.txt", "u1.wav yes (laughs)\n./u2.WAV no"),
        ("a.txt", "yes (laughs) (u1)\nno(u2)\nno (u2)"),
        ("a.txt", "id\ttext\nu1\tyes (laughs)\nu2\tno"),
        ("a.csv", 'sep=;\n"ID";"Text"\n"u1";"yes\n(laughs)"\n;\nid;text\nu2;no;;'),
        ("a.csv", ",,\n,path , sentence\n1,u1.wav , yes (laughs)\n2,/gone/u2.wav,no"),
        ("a.tsv", 'file\ttext\nu1\t"yes (laughs)"\nu2\tno'),
        ("a.csv", "id|text\nu1|yes (laughs)\nu2|no"),
    ],
)
def test_text_as_people_save_it(tmp_path, name, text):
    assert texts(tmp_path, text, name) == {"u1": "yes (laughs)", "u2": "no"}


def test_a_stray_quote_does_not_swallow_the_rows_of_a_tsv(tmp_path):
    found = texts(tmp_path, 'path\tsentence\nu1\t"yes\nu2\tno"', "a.tsv")
    assert found == {"u1": '"yes', "u2": 'no"'}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "<s> yes </s>\n<s> no </s>", r":1: has no id; expected '<s> words </s> \(id\)"),
        ("a.txt", "yes (u1)\nno\nno (u2)", ":2: has no id"),
        ("a.txt", "u1 yes\nu1 no", ":2: the id u1 is also at .*:1"),
        ("a.txt", "ann/u1 yes\nbob/u1 no", ":2: ann/u1 and bob/u1 both match"),
        ("a.txt", "../u1 yes", ":1: the id '../u1' must be a relative path"),
        ("a.txt", "/../u1 yes", "must be a relative path"),
        ("a.txt", "..\\u1 yes", "must be a relative path"),
        ("a.txt", "u" * 300 + " yes", "1 to 200 bytes"),
        ("a.txt", "", "holds no utterances"),
        ("a.csv", "u1,yes\nu2,no", "has no header"),
        ("a.csv", "id,text\nu1,yes, please", ":2: has more cells than the header"),
        ("a.csv", 'id,text\nu1,"yes\nu2,no"', ":2: .*badly quoted"),
        ("a.csv", "id,text,Text\nu1,yes,no", "two columns named text"),
        ("a.csv", "id,text\n,yes", ":2: the row names no recording"),
        ("a.csv", "id,text,start,end\nu1,yes,2,1", ":2: expected a start and a later end"),
        ("a.csv", "id,text,start,end\nu1,yes,nan,1", ":2: expected a start"),
    ],
)
def test_unclear_text_is_refused_with_its_place(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        texts(tmp_path, text, name)


def test_each_kind_of_fault_is_reported_once(tmp_path):
    touch(tmp_path, *(f"{folder}/u{n}.wav" for folder in "ab" for n in range(50)))
    lines = (f"{start}{n} yes" for start in ("u", "../v") for n in range(50))
    with pytest.raises(InputError) as caught:
        Corpus.read(tmp_path, write(tmp_path / "text", *lines))
    ambiguous, unsafe = str(caught.value).splitlines()
    assert "text:1: u0 matches more than one audio file" in ambiguous and "49 more" in ambiguous
    assert "text:51: the id '../v0'" in unsafe and "49 more" in unsafe


def test_missing_audio_words_and_text_are_left_to_the_caller(tmp_path):
    touch(tmp_path, "u1.wav", "u2.wav", "spare.wav", "._u1.wav", "model/etc/config.yaml")
    touch(tmp_path, "model/audio/u1.wav")
    (tmp_path / "loop").symlink_to(tmp_path)
    corpus = Corpus.read(tmp_path, write(tmp_path / "t", "a (u1)", "(u2)", "b (u3)", "c (u4)"))
    assert [(error.line, error.cause) for error in corpus.faults().summary()] == [
        (3, "found no audio for u3 (and 1 more like it: line 4)"),
        (2, "u2 has no words"),
    ]
    assert corpus.untranscribed == [tmp_path / "spare.wav"]


def test_lines_without_ids_are_told_the_expected_form(tmp_path):
    (problem,) = (
        Corpus.read(None, write(tmp_path / "t", "go forward", "stop now")).faults().summary()
    )
    assert "'id words'" in problem.cause


def test_namesakes_get_their_paths_as_ids_and_only_their_own_text(tmp_path):
    touch(tmp_path, "ann/wav/1.wav", "bob/wav/1.wav", "cy/wav/1.wav", "bob/wav/take (2).wav")
    for name in "ann/wav/1", "bob/wav/1", "bob/wav/take (2)":
        write(tmp_path / f"{name}.txt", name)
    corpus = Corpus.read(tmp_path, None)
    assert [(each.id, each.speaker, each.text) for each in corpus] == [
        ("ann/wav/1", "ann", "ann/wav/1"),
        ("bob/wav/1", "bob", "bob/wav/1"),
        ("take__2_", "bob", "bob/wav/take (2)"),
    ]
    assert corpus.untranscribed == [tmp_path / "cy/wav/1.wav"]


@pytest.mark.parametrize(
    ("extra", "message"), [("u1.flac", "text of both"), ("u1.lab", "text files that differ")]
)
def test_a_text_file_and_its_recording_pair_one_to_one(tmp_path, extra, message):
    touch(tmp_path, "u1.wav", extra)
    write(tmp_path / "u1.txt", "yes")
    with pytest.raises(InputError, match=message):
        Corpus.read(tmp_path, None)


def test_a_folder_with_several_possible_texts_asks_which(tmp_path):
    touch(tmp_path, "u1.wav", "train.csv", "test.csv")
    with pytest.raises(InputError, match="give --transcription"):
        Corpus.read(tmp_path, None)


def test_decomposed_file_names_match_composed_ids(tmp_path):
    touch(tmp_path, unicodedata.normalize("NFD", "été.wav"))
    (found,) = Corpus.read(tmp_path, write(tmp_path / "t", "été oui"))
    assert found.audio and found.speaker is None


@pytest.mark.parametrize(
    "name, text", [("u1.txt", "go on"), ("a", "go on"), ("a", "u1 go on\nu2 x")]
)
def test_one_recording_takes_its_line_or_a_whole_file(tmp_path, name, text):
    touch(tmp_path, "u1.wav")
    (found,) = Corpus.read(tmp_path / "u1.wav", write(tmp_path / name, text))
    assert (found.id, found.text) == ("u1", "go on")


def test_other_columns_are_metadata_and_times_are_segments(tmp_path):
    sounds.save(tmp_path / "talk.wav")
    rows = "path;text;start;end;First Language", "talk.wav;b;0,25;0,5;no", "talk.wav;a;0;0,25;de"
    corpus = Corpus.read(None, write(tmp_path / "a.csv", *rows))
    assert [(each.id, each.span, each.metadata) for each in corpus] == [
        ("talk-00000000", (0, 0.25), {"first_language": "de"}),
        ("talk-00000250", (0.25, 0.5), {"first_language": "no"}),
    ]


def test_a_command_in_wav_scp_is_refused_and_not_run(tmp_path):
    write(tmp_path / "wav.scp", f"u1 touch {tmp_path}/ran |")
    with pytest.raises(InputError, match=r"wav\.scp:1: is a command"):
        Corpus.read(None, write(tmp_path / "text", "u1 yes"))
    assert not (tmp_path / "ran").exists()


def test_work_is_linear_when_every_speaker_uses_the_same_names(tmp_path):
    def n_call(n_speaker):
        root = tmp_path / str(n_speaker)
        touch(root, *(f"{n}/1.{kind}" for n in range(n_speaker) for kind in ("wav", "txt")))
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            assert len(Corpus.read(root, None)) == n_speaker
        finally:
            sys.setprofile(None)
        return len(calls)

    assert n_call(160) < 4.4 * n_call(40)


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        (corpus_layouts.sphinx, "all.transcription"),
        (corpus_layouts.id_first, "text.txt"),
        (corpus_layouts.spreadsheet, "list.csv"),
        (corpus_layouts.common_voice, "validated.tsv"),
        (corpus_layouts.piper, "metadata.csv"),
        (corpus_layouts.nemo, "manifest.json"),
        (corpus_layouts.festival, "etc/txt.done.data"),
        (corpus_layouts.kaldi, "data/train/segments"),
        (corpus_layouts.kaldi, "data/train/wav.scp"),
    ],
)
def test_damaged_text_is_refused_or_gives_safe_ids(tmp_path, writer, name):
    given = writer(tmp_path, SPOKEN)
    original = (tmp_path / name).rename(tmp_path / ".original")

    def read(path):
        (tmp_path / name).unlink(missing_ok=True)
        (tmp_path / name).symlink_to(path)
        corpus = Corpus.read(*given)
        for each in corpus:
            assert len(each.id.split()) == 1 and not {"", ".."} & set(each.id.split("/"))
            each.samples(16000)

    assert mutation.check(original, read, n_each=10)


def test_a_speaker_typed_in_several_ways_is_one_speaker(tmp_path, caplog):
    names = "Zoë", "zoë", "Zoe\u0308.", "Zoë", "Zoe", ""
    rows = (f"u{n},go,{name}" for n, name in enumerate(names))
    corpus = Corpus.read(None, write(tmp_path / "a.csv", "id,text,speaker", *rows))
    assert [each.speaker for each in corpus] == [*["Zoë"] * 4, "Zoe", None]
    assert caplog.text.count("taken for one speaker") == 1
