from pathlib import Path

import mutation
import pytest
from corpus_layouts import write

from pstrain.corpus.unknown_words import listing, tally
from pstrain.corpus.utterance import Utterance
from pstrain.errors import InputError
from pstrain.formats.text import dictionary
from pstrain.text.dictionaries import dictionary_entries, patched, phones_of
from pstrain.text.lexicon import REMARK, Lexicon
from pstrain.text.tokens import tokenise, tokens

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
        ("go G OW 0.99", "put probabilities before the phones"),
        ("go 0.99", "a probability but no phones"),
        ("go;G OW", "semicolons"),
        ('go\t"G OW"', "quotes"),
        ("go,G,OW", "separate them with spaces"),
        (";;; nothing", "no words"),
    ],
)
def test_other_forms_of_dictionary_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        dictionary_entries(write(tmp_path / "d", text))


@pytest.mark.parametrize("phones", [None, ("G", "OW", "AH", "Z", "UW")])
@pytest.mark.parametrize(
    "columns",
    [
        ("1.0", "0.25", "1e-05"),
        ("1", "1", "1"),
        ("1", "0,5", ""),
        ("", "\t1\t", ""),
        ("1\t0.0\t0.0\t0.0", "0.99\t0.14\t2\t1", ""),
        ("1 0 1 1", "0.5 0 1 1", "1"),
    ],
)
def test_probabilities_are_dropped(tmp_path, columns, phones):
    spoken = ("go", "G OW1"), ("go", "G AH0"), ("zoo", "Z UW1")
    rows = (
        f"{w}{c if c[:1].isspace() else f' {c} '}{p}"
        for (w, p), c in zip(spoken, columns, strict=True)
    )
    entries = dictionary_entries(write(tmp_path / "d", *rows), phones)
    assert lines(entries) == ["go G OW", "go(2) G AH", "zoo Z UW"]


@pytest.mark.parametrize("phones", [None, ("1", "2", "9", "n", "t", "R", "f")])
@pytest.mark.parametrize("column", ["", "1 ", "1.0 ", "0.5 0.1 1.0 1 "])
def test_digits_that_are_phones_stay(tmp_path, column, phones):
    clean = ["yn 1 n", "y 1", "yr 1 R", "ty t 1", "eux 2", "euro 2 R", "oeuf 9 f"]
    path = write(tmp_path / "d", *(line.replace(" ", f" {column}", 1) for line in clean))
    assert lines(dictionary_entries(path, phones)) == clean


@pytest.mark.parametrize(
    "clean",
    [["yn 1 n", "go g o"], ["ma 1 m a", "mi 1 m i", "mo 2 m o"], ["a 1 0 12 7 3", "b 4 1 1 1 0"]],
)
def test_leading_tones_and_numbered_phones_stay(tmp_path, clean):
    assert lines(dictionary_entries(write(tmp_path / "d", *clean))) == clean


def test_repeated_words_are_alternatives_with_unused_numbers(tmp_path):
    typed = "a A", "a B", "b B", "a A", "a C", "a(2) C", "a(2) D", "a B", "a(4) A"
    entries = dictionary_entries(write(tmp_path / "d", *typed))
    assert lines(entries) == ["a A", "a(3) B", "b B", "a(2) C", "a(5) D", "a(4) A"]
    entries = patched(entries, write(tmp_path / "patch", "b 1 C", "b 0.5 D", "a D D", "a B B"))
    found = Lexicon(entries)
    assert lines(found.pronunciations("b", every=True)) == ["b C", "b(2) D"]
    assert lines([found.entries[word] for word in ("a", "a(2)", "a(6)")]) == [
        "a D D",
        "a(2) C",
        "a(6) B B",
    ]
    assert not found.conflicts


def test_a_strict_lexicon_advises_a_number_that_is_free(tmp_path):
    (conflict,) = Lexicon(dictionary.read(write(tmp_path / "d", "a A", "a B", "a(2) C"))).conflicts
    assert conflict.line == 2 and "as a(3)" in conflict.cause


def test_the_filler_dictionary_has_the_last_word_on_markers(tmp_path):
    main = write(tmp_path / "d", "<s> EH S", "<s>(2) S", "<sil> S", "[noise] spn", "um EH")
    fillers = dictionary.read(write(tmp_path / "f", "<s> SIL", "<sil> SIL", "[noise] N", "um N"))
    lexicon = Lexicon(dictionary.read(main), fillers, ("EH", "S", "SIL", "N"))
    assert lines(lexicon.entries.values()) == ["um EH", "<s> SIL", "<sil> SIL", "[noise] N"]
    (conflict,) = lexicon.conflicts
    assert "both a word and a filler, so remove" in conflict.cause
    assert not any(entry.word.startswith("<s>") for entry in dictionary_entries(main))


@pytest.mark.parametrize(
    ("entry", "token", "remedy"),
    [("café", "caf\udce9", "save the text as"), ("caf\udce9", "café", "save the dictionary as")],
)
def test_a_word_in_a_legacy_encoding_says_so(tmp_path, entry, token, remedy):
    lexicon = Lexicon(dictionary_entries(write(tmp_path / "d", f"{entry} K")))
    assert f"{remedy} UTF-8" in lexicon.explain_unknown(token)
    assert "UTF-8" not in lexicon.explain_unknown("tea")
    unknown = tally([(Utterance("u", None, token, Path("text"), 1), token)], lexicon)
    assert remedy in str(unknown[0])
    assert remedy in listing(unknown, str)


def test_en_us_is_the_decoders_dictionary():
    assert "zebra Z IY B R AH" in lines(dictionary_entries("en-us")[-2000:])


def test_unknown_words_are_listed_filled_in_and_merged(tmp_path):
    entries = dictionary_entries(write(tmp_path / "d", "go G OW", "go(2) G AH", "zoo Z UW"))
    lexicon = Lexicon(entries)
    uses = []
    for line, text in (9, "Gogh, go 10"), (4, "gogh GOGH"):
        recording = Utterance("u", None, text, Path("text"), line)
        uses += [(recording, token) for token in tokenise(text, lexicon).unknown]
    patch = tmp_path / "patch.dict"
    assert patched(entries, patch) == entries
    patch.write_text(listed := listing(tally(uses, lexicon), str))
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


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["ice\tAY S", "ice cream\tAY S K R IY M"], ["ice AY S", "ice_cream AY S K R IY M"]),
        (
            ["an ninh\ta n n i N", "an toan\ta n t w a n"],
            ["an_ninh a n n i N", "an_toan a n t w a n"],
        ),
        (["ta\tt a", "mi a\tm i a", "mi a\tm j a"], ["ta t a", "mi_a m i a", "mi_a(2) m j a"]),
        (["go G OW", "ad hoc\t0.5\tAE D"], ["go G OW", "ad_hoc AE D"]),
        (["go G\tOW", "oh\tOW", "egg EH G"], ["go G OW", "oh OW", "egg EH G"]),
        (["go 1.0\tG OW", "oh 0.5\tOW"], ["go G OW", "oh OW"]),
        (["go G OW\t# a verb"], ["go G OW"]),
    ],
)
def test_a_tab_may_follow_a_headword_with_spaces(tmp_path, typed, expected):
    assert lines(dictionary_entries(write(tmp_path / "d", *typed))) == expected


NOISY = "<eps> sil", "<unk> spn", "xxx 1.0 spn", "go spn", "go G OW1", "[noise] nsn"


@pytest.mark.parametrize("phones", [None, ("G", "OW", "N")])
def test_spn_entries_are_any_sound_and_add_no_phone(tmp_path, phones):
    entries = dictionary_entries(write(tmp_path / "d", *NOISY), phones)
    assert phones_of(entries) == ("G", "OW", "SIL")
    dictionary.write(tmp_path / "copy", entries)  # as a project keeps it
    fillers = dictionary.read(write(tmp_path / "f", "[noise] N"))
    lexicon = Lexicon(dictionary_entries(tmp_path / "copy", phones), fillers, phones)
    assert lines(lexicon.decodable()) == ["go G OW"] and not lexicon.unusable
    found = [token.readings[0] for token in tokens("go <unk> XXX, [noise]", lexicon)]
    assert found == [("go",), (REMARK,), (REMARK,), ("[noise]",)]


def test_spn_is_a_phone_if_the_model_has_it(tmp_path):
    entries = dictionary_entries(write(tmp_path / "d", *NOISY), ("G", "OW", "spn"))
    assert "xxx spn" in lines(entries)


@pytest.mark.parametrize("name", ["en_us", "en-US", "English"])
def test_a_near_miss_of_the_built_in_name_is_explained(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"{name}: .* is called en-us"):
        dictionary_entries(name)
    (tmp_path / name).write_text("go G OW\n")
    assert [entry.word for entry in dictionary_entries(name)] == ["go"]
