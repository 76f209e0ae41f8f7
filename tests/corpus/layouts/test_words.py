"""lm, g2p and score take the words, and only the words, of every layout."""

import logging

import pytest

import pstrain
from pstrain.corpus.layouts import words

FIRST, SECOND = "go forward", "turn left now"
TEXTGRID = f"""File type = "ooTextFile"
Object class = "TextGrid"

0 3 <exists> 1
"IntervalTier" "utterances" 0 3 3
0 1 "{FIRST}"
1 2 ""
2 3 "{SECOND}"
"""
LAYOUTS = {
    "list.txt": "# ids and words\nu1 {0}\nu2 {1}",
    "padded.txt": "099 {0}\n100 {1}",
    "paths.txt": "wav/ann.wav {0}\nwav/bob.wav {1}",
    "tabs.txt": "alice\t{0}\nbob\t{1}",
    "numbers.tsv": "1\t{0}\n2\t{1}",
    "speakers.tsv": "a_1\tann\t{0}\na_2\tbob\t{1}",
    "19-198.trans.txt": "19-198-0000 {0}\n19-198-0001 {1}",
    "a.transcription": "{0} (alice)\n{1} (bob)",
    "sphinx.txt": "<s> {0} </s> (alice)\n<s> {1} </s> (bob)",
    "decoded.txt": "{0} (u1 -31)\n{1} (u2 -40)",
    "txt.done.data": '( alice "{0}" )\n( bob "{1}" )',
    "metadata.csv": "alice|{0}|{0}\nbob|{1}|{1}",
    "vits.txt": "wav/a.wav|3|{0}\nwav/b.wav|4|{1}",
    "table.csv": "path,speaker,text\na.wav,ann,{0}\nb.wav,bob,{1}",
    "table.txt": "id;sentence\nalice;{0}\nbob;{1}",
    "validated.tsv": "client_id\tpath\tsentence\tup_votes\nf3\ta.mp3\t{0}\t2\nf3\tb.mp3\t{1}\t1",
    "column.csv": "Text\n{0}\n{1}",
    "manifest.json": '{{"audio_filepath": "a.wav", "text": "{0}"}}\n{{"text": "{1}"}}',
    "manifest": '{{"id": "a", "text": "{0}"}}\n{{"id": "b", "text": "{1}"}}',
    "talk.srt": (
        "1\n00:00:01,000 --> 00:00:02,000\n<i>{0}</i>\n\n2\n00:00:03,000 --> 00:00:04,000\n{1}"
    ),
    "talk.vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>{0}\n\n00:03.000 --> 00:04.000\n{1}",
    "talk.TextGrid": TEXTGRID,
}


def write(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text.format(FIRST, SECOND) + "\n")
    return path


def spoken(path, ids=None):
    (text,) = words.read([path], ids)
    return [line.text.removeprefix("<s> ").removesuffix(" </s>") for line in text.lines]


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("as_windows_saves", [False, True])
def test_only_the_words_of_a_layout_are_read(tmp_path, name, as_windows_saves):
    path = write(tmp_path / name, LAYOUTS[name])
    if as_windows_saves:
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert spoken(path) == [FIRST, SECOND]


@pytest.mark.parametrize(
    "prose",
    [
        "1. Heat the oven.\n2. Add the flour.\n3. Bake it.",
        "1984 was a cold year\n1985 was not\n20 men came",
        "1/2 cup of milk\n3/4 cup of flour",
        "Gregson was here\nPhilip was not",
        "MP3 files are small\nB52 bombers are not\nthe end",
        "1st prize\n2nd prize\n3rd prize\n4th prize",
        "He left (quietly)\nShe stayed\nThey all went home (at last)",
        "ANN:\thello there\nBOB:\tgood morning",
        "send it by mail, or as\ntext, file\nor fax",
        "mp3\nmp4\nb52",
        "word\t120\nother\t80",
        "this or | that\nhere and | there",
        "# is a sign\nand so is this",
    ],
)
def test_prose_stays_prose(tmp_path, prose):
    assert spoken(write(tmp_path / "prose.txt", prose)) == prose.split("\n")


def test_plain_names_are_ids_if_the_files_around_say_so(tmp_path):
    text = "alice {0}\nbob {1}"
    path = write(tmp_path / "list.txt", text)
    assert spoken(path) == [f"alice {FIRST}", f"bob {SECOND}"]
    assert spoken(path, "first") == [FIRST, SECOND]
    write(tmp_path / "wav/alice.wav", "")
    write(tmp_path / "wav/bob.flac", "")
    assert spoken(path) == [FIRST, SECOND]
    write(tmp_path / "data/wav.scp", "")
    assert spoken(write(tmp_path / "data/text", text).parent) == [FIRST, SECOND]


def test_a_folder_of_texts_is_read_without_its_audio(tmp_path):
    write(tmp_path / "a.lab", FIRST)
    write(tmp_path / "b.txt", SECOND)
    write(tmp_path / "b.TextGrid", TEXTGRID)
    write(tmp_path / "README.txt", "about this corpus")
    assert spoken(tmp_path) == [FIRST, SECOND]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "u1,{0}\nu2,{1}", "has no header"),
        ("a.jsonl", '{{"body": 1}}', "a.jsonl:1: expected the key text"),
        ("a.data", '( a "{0}" )\n( b "{0}" )\n( c {1} )', "a.data:3: expected"),
    ],
)
def test_a_file_whose_words_cannot_be_told_is_refused(tmp_path, name, text, cause):
    with pytest.raises(pstrain.InputError, match=cause):
        spoken(write(tmp_path / name, text))


def test_lm_and_g2p_take_no_ids_and_say_what_they_read(tmp_path, caplog):
    caplog.set_level(logging.INFO, "pstrain")
    dictionary = write(tmp_path / "a.dict", "go G\nforward F\nturn T\nleft L\nnow N\none W\ntwo U")
    plain, listed, table, numbered = (
        write(tmp_path / name, text)
        for name, text in {
            "plain.txt": "{0}\n{1}",
            "list.txt": "u1 {0} ++UM++\nu2 <sil> {1} [noise]",
            "table.csv": LAYOUTS["table.csv"],
            "numbered.txt": "1 {0}\n2 {1}",
        }.items()
    )
    first = pstrain.lm(plain, dictionary=dictionary, output=tmp_path / "plain.lm", test=plain)
    second = pstrain.lm(listed, dictionary=dictionary, output=tmp_path / "list.lm", test=table)
    assert second.output.read_text() == first.output.read_text()
    assert (second.perplexity, second.out_of_vocabulary) == (first.perplexity, 0)
    for said in (
        "plain.txt is read as prose",
        "list.txt is read as lines of 'id words'",
        "column text",
    ):
        assert said in caplog.text
    assert list(pstrain.g2p(listed, dictionary=dictionary).words) == f"{FIRST} {SECOND}".split()
    options = {"dictionary": dictionary, "output": tmp_path / "numbered.lm", "language": "en"}
    assert pstrain.lm(numbered, **options).n_word == 7
    assert "if 1, 2 are ids and not words, give --ids first" in caplog.text
    assert pstrain.lm(numbered, **options, ids="first").n_word == 5
