from pathlib import Path

import mutation
import pytest
from corpus_layouts import write

from pstrain.corpus.dictionaries import dictionary_entries, patched
from pstrain.corpus.lexicon import Lexicon
from pstrain.corpus.recording import Recording, words
from pstrain.corpus.unknown_words import UnknownWords
from pstrain.errors import InputError

CMUDICT = """\
;;; # CMUdict  --  Major Version: 0.07
;SEMI-COLON  S EH1 M IY0 K OW1 L AH0 N
D\udcc9J\udcc0  D EY2 JH AA1
THE  DH AH0
THE(1)  DH AH1
THE(2)  DH IY0 # before a vowel"""


def lines(entries):
    return [" ".join((entry.word, *entry.phones)) for entry in entries]


def test_cmudict_as_published_loses_its_stress_and_the_variants_that_then_coincide(tmp_path):
    assert lines(dictionary_entries(write(tmp_path / "d", CMUDICT))) == [
        ";SEMI-COLON S EH M IY K OW L AH N",
        "D\udcc9J\udcc0 D EY JH AA",
        "THE DH AH",
        "THE(2) DH IY",
    ]


@pytest.mark.parametrize(
    ("text", "phones", "expected"),
    [
        ("go G OW1", ("G", "OW1", "OW"), "go G OW1"),
        ("go g o1", ("g", "o"), "go g o"),
        ("mama m a1 m a0", None, "mama m a1 m a0"),
        ("mama M AA1 M AA3", None, "mama M AA1 M AA3"),
        ("mama m a1 m a3", ("m", "a"), "mama m a1 m a3"),
        ("Word\tPronunciation\ngo\tG OW", None, "go G OW"),
    ],
)
def test_tones_and_wanted_stress_are_kept(tmp_path, text, phones, expected):
    assert lines(dictionary_entries(write(tmp_path / "d", text), phones)) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("go 0.99 G OW", "probabilities"),
        ("go;G OW", "semicolons"),
        ('go\t"G OW"', "quotes"),
        ("go,G,OW", "separate them with spaces"),
        (";;; nothing", "no words"),
    ],
)
def test_other_forms_of_dictionary_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        dictionary_entries(write(tmp_path / "d", text))


def test_en_us_is_the_decoders_dictionary():
    assert "zebra Z IY B R AH" in lines(dictionary_entries("en-us")[-2000:])


def test_unknown_words_are_listed_filled_in_and_merged(tmp_path):
    entries = dictionary_entries(write(tmp_path / "d", "go G OW", "go(2) G AH", "zoo Z UW"))
    lexicon = Lexicon(entries)
    tally = UnknownWords(lexicon)
    for line, text in (9, "Gogh, go 10"), (4, "gogh GOGH"):
        recording = Recording("u", None, text, Path("text"), line)
        tally.add(recording, words(recording, lexicon).unknown)
    patch = tmp_path / "patch.dict"
    assert patched(entries, patch) == entries
    tally.write(patch)
    listed = patch.read_text()
    assert listed.endswith("# 3 times, first at text:4\nGogh\n\n# once, at text:9\n10\n")
    assert patched(entries, patch) == entries
    patch.write_text(listed.replace("Gogh", "Gogh G OW1") + "go G UW\n")
    assert lines(patched(entries, patch)) == ["go G UW", "go(2) G AH", "zoo Z UW", "Gogh G OW"]


def test_a_slip_in_a_patched_phone_is_noticed(tmp_path, caplog):
    entries = dictionary_entries(write(tmp_path / "d", "go G OW"))
    with pytest.raises(InputError, match=r"patch:1: .*case-sensitive"):
        patched(entries, write(tmp_path / "patch", "oh ow"))
    patched(entries, write(tmp_path / "patch", "oh OH"))
    assert "never uses: OH" in caplog.text


def test_a_damaged_dictionary_is_refused_or_usable(tmp_path):
    def read(path):
        assert all(entry.phones and all(entry.phones) for entry in dictionary_entries(path))

    assert mutation.check(write(tmp_path / "d", CMUDICT), read)
