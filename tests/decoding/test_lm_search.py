import bz2
import gzip
import lzma
import os
import re
import shutil
import struct
from pathlib import Path

import pytest
from pocketsphinx import NGramModel

from pstrain.decoding import lm_search
from pstrain.decoding.lm_search import LanguageModelSearch
from pstrain.decoding.recognizer import Recognizer
from pstrain.errors import InputError
from pstrain.formats.text import lm_file
from pstrain.formats.text.dictionary import Entry
from pstrain.text.language_model import LanguageModel
from pstrain.text.lexicon import Lexicon

TEXT = "DIAL ZERO ZERO ONE FIVE PLEASE"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_of(text, name="lm"):
    LanguageModel([text.split()], 2).write(Path(name))
    return Path(name)


def lexicon_of(*words):
    return Lexicon([Entry(word, (f"P{n}",), Path(), 1) for n, word in enumerate(words)])


@pytest.mark.parametrize(
    ("name", "packer", "suffix"),
    [("lm", None, ""), ("lm.bin", None, ""), ("lm", bz2, ".bz2"), ("lm.bin", gzip, ".gz")],
)
def test_a_model_in_another_case_gives_the_same_result(package, speech, name, packer, suffix):
    expected = Recognizer(package, lm=model_of(TEXT, f"same-{name}")).transcribe(*speech)
    data = model_of(TEXT.title(), name).read_bytes()
    path = Path(f"$(touch ran); `touch ran` '{name}{suffix}")
    path.write_bytes(packer.compress(data) if packer else data)
    with Recognizer(package, lm=path) as recognizer:
        assert recognizer.transcribe(*speech) == expected and expected.text == TEXT
        assert recognizer.not_in_lm(["DIAL", "SAVE"]) == {"SAVE"}
    assert not Path("ran").exists()


def test_no_other_name_reaches_a_shell(package, utterances):
    folder = shutil.copytree(package, os.fsdecode(b"\xe9 $(touch ran).gz"))
    own = Path("own $(touch ran).gz")
    own.write_bytes(gzip.compress(model_of(TEXT.lower()).read_bytes()))
    with Recognizer(folder) as recognizer:
        assert recognizer.transcribe_all(utterances[:1], lambda _: {"lm": own})[0].text == TEXT
    assert not Path("ran").exists()


def test_markers_in_capitals_are_understood(package, speech):
    text = model_of(TEXT).read_text().replace("s>", "S>")
    Path("capitals").write_text(text)
    assert Recognizer(package, lm="capitals").transcribe(*speech).text == TEXT
    assert Path("capitals").read_text() == text


def test_case_tells_words_apart_only_if_the_model_has_case():
    lexicon = lexicon_of("us", "US", "join", "the", "army")
    cased = LanguageModelSearch(model_of("join the US army"), lexicon)
    assert cased.lacks(["us", "US"]) == {"us"}
    capitals = LanguageModelSearch(model_of("JOIN THE US ARMY"), lexicon)
    assert (capitals.meanings["US"], capitals.meanings["US(2)"]) == ("US", "us")


def test_missing_words_are_read_out_or_reported_but_markers_are_not(caplog):
    lexicon = lexicon_of("one", "two", "three", "four", "five")
    search = LanguageModelSearch(model_of("one 2 three-four xyzzy <UNK> [noise] !SIL"), lexicon)
    assert search.meanings == {"one": "one", "2": "two", "three-four": "three four"}
    assert caplog.messages == [
        "lm: words that are not in the dictionary cannot be recognised (1): xyzzy"
    ]
    with pytest.raises(InputError, match="none of the language model's words"):
        LanguageModelSearch(model_of("xyzzy"), lexicon)


@pytest.mark.parametrize(("limit", "outcome"), [(1, "were guessed"), (0, "cannot be recognised")])
def test_missing_words_are_guessed_unless_they_are_too_many(monkeypatch, caplog, limit, outcome):
    monkeypatch.setattr(lm_search, "MAX_GUESSED", limit)
    lexicon = lexicon_of("the", "walrus", "'s")
    search = LanguageModelSearch(model_of("the Walrus's"), lexicon)
    assert ("Walrus's" in search.meanings) == bool(limit)
    assert f"{outcome} (1)" in caplog.text


def dump_of(words, order):
    """Return a unigram model in the DMP format, with the given byte order."""

    def counted(data):
        return struct.pack(f"{order}i", len(data)) + data

    start = counted(b"Darpa Trigram LM\0") + counted(b"name\0") + struct.pack(f"{order}ii", -1, 0)
    start += counted(b"a description\0") + struct.pack(f"{order}4i", 0, len(words), 0, 0)
    unigrams = b"".join(struct.pack(f"{order}iffi", n, -1, 0, 0) for n in range(len(words) + 1))
    return start + unigrams + counted("".join(f"{word}\0" for word in words).encode())


@pytest.mark.parametrize("order", "<>")
def test_the_words_of_a_dmp_file_are_listed(order):
    words = ["</s>", "<s>", "ONE", "TWO"]
    Path("lm").write_bytes(dump_of(words, order))
    model = NGramModel.readfile("lm")
    assert model.prob(["TWO"]) > model.prob(["THREE"])  # so the file is a true one
    assert lm_file.words(Path("lm")) == words


@pytest.mark.parametrize("name", ["lm", "lm.bin"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_model_that_is_cut_off_is_refused(name, pack):
    path = model_of(TEXT, name)
    data = pack(path.read_bytes())
    path.write_bytes(data)
    assert set(lm_file.words(path)) == {"<s>", "</s>", *TEXT.split()}
    path.write_bytes(data[: len(data) // 3])
    with pytest.raises(InputError, match="cut off"):
        lm_file.words(path)


@pytest.mark.parametrize(
    ("pattern", "replacement", "cause"),
    [
        (r"\\end\\", "", "cut off"),
        (r"(?s)\\2-grams:.*", r"\\end\\", "has 0 2-grams"),
        (r"ngram 2=\d+", "ngram 2=3", "2-grams, but its header says 3"),
        (r"\.", ",", r"lm:\d+: -\d+,\d+ is not a log probability"),
    ],
)
def test_a_damaged_arpa_file_is_refused(pattern, replacement, cause):
    path = model_of(TEXT)
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    with pytest.raises(InputError, match=cause):
        lm_file.words(path)


def test_minus_infinity_does_not_reach_the_decoder():
    text = "\\1-grams:\n-inf\t<s>\t-Infinity\n-1 non-inf -inf\n"
    Path("lm").write_text(text)
    lm_file.unpack(Path("lm"), Path("copy"))
    assert Path("copy").read_text() == "\\1-grams:\n-99\t<s>\t-99\n-1 non-inf -99\n"
    assert Path("lm").read_text() == text


def test_a_fault_that_only_the_decoder_finds_shows_its_log(package):
    path = model_of(TEXT)
    path.write_text(path.read_text().replace("\\2-grams:", "\\bigrams:"))
    with pytest.raises(InputError, match=r"(?s)the decoder .*ERROR"):
        Recognizer(package, lm=path)
