import gzip
import json
import random

import pytest
from projects import refusal, succeed
from support import unavailable

import pstrain
from pstrain.text import oov
from pstrain.text.dictionaries import read_lexicon
from pstrain.text.joint_sequence import JointSequenceModel
from pstrain.text.tokens import tokens

SOUNDS = {
    "\u03b1": "A",
    "\u03bf\u03c5": "U",
    "\u03bf": "O",
    "\u03be": "K S",
    "\u03bc\u03c0": "B",
    "\u03c4": "T",
}


@pytest.fixture
def greek(tmp_path):
    """A dictionary in which one letter may be two phones, and two letters one."""
    rng = random.Random(0)
    words = [rng.choices(list(SOUNDS), k=rng.randint(3, 7)) for _ in range(400)]
    lines = {f"{''.join(word)} {' '.join(map(SOUNDS.get, word))}\n" for word in words}
    (tmp_path / "greek.dict").write_text("".join(sorted(lines)))
    return tmp_path / "greek.dict"


def test_the_command_learns_any_script(greek, tmp_path):
    word = "\u039e\u03bf\u03cd\u03bc\u03c0\u03b1\u03c4\u03bf\u03be\u03b1\u03c4"
    known = greek.read_text().splitlines()[0]
    (tmp_path / "words").write_text(f"{word},\n{known.split()[0]} latin\n")
    given = "g2p", tmp_path / "words", "--dictionary", greek
    outcome = succeed(*given, "--output", tmp_path / "new.dict", "--nbest", 2)
    first, second, third = (tmp_path / "new.dict").read_text().splitlines()
    assert first == f"{word} K S U B A T O K S A T" and second.startswith(f"{word}(2) ")
    assert third == known and "latin" in outcome.err
    assert "named twice" in refusal(*given, "--output", greek)
    errors = json.loads(succeed("g2p", "--dictionary", greek, "--evaluate", "--json").out)["errors"]
    assert errors["n_word"] > 10 and errors["word_error_rate"] < 0.1


def test_a_model_is_cached_by_its_dictionary_and_survives_damage(greek, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    entries, trained = list(read_lexicon(greek).entries.values()), []
    train = JointSequenceModel.train
    monkeypatch.setattr(JointSequenceModel, "train", lambda x: trained.append(1) or train(x))
    guesses = [
        JointSequenceModel.cached(x).guess("\u03be\u03b1", 3) for x in (entries, entries[::-1])
    ]
    assert guesses[0] == guesses[1] and len(trained) == 1
    (path,) = (tmp_path / "cache").rglob("*.npz")
    path.write_bytes(path.read_bytes()[:500])
    JointSequenceModel.cached(entries)
    JointSequenceModel.cached(entries[1:])
    assert len(trained) == 3


def test_english_words_that_were_held_out():
    errors = pstrain.g2p(dictionary="en-us", evaluate=True).errors
    assert (
        errors.n_word > 5000 and errors.word_error_rate <= 0.26 and errors.phone_error_rate < 0.07
    )


def test_endings_sound_as_in_the_dictionarys_like_cases():
    lexicon = read_lexicon("en-us")
    oov.complete(lexicon, ["Turnip's radish's pebble's"])
    endings = {word: lexicon.entries[word].phones[-2:] for word in lexicon.guessed}
    assert endings == {"turnip's": ("P", "S"), "radish's": ("IH", "Z"), "pebble's": ("L", "Z")}


def test_later_dictionaries_add_words_and_alternatives(tmp_path):
    (tmp_path / "a").write_text("go G OW\nread R IY D\nread(2) R EH D\n")
    (tmp_path / "b").write_text("READ R AY D\ngo G OW\nnew N UW\n")
    lexicon = read_lexicon([tmp_path / "a", tmp_path / "b", "letters"])
    assert list(lexicon.entries) == ["go", "read", "read(2)", "read(3)", "new"]
    assert lexicon.rules == "letters"


def test_espeak_gives_pronunciations_and_the_language_of_numbers():
    from phonemizer.backend import EspeakBackend

    if not EspeakBackend.is_available():
        unavailable("eSpeak NG is not installed")
    oov.complete(lexicon := read_lexicon("espeak:de"), ["Schaf 2"])
    assert lexicon.entries["schaf"].phones[::2] == ("\u0283", "f") and "zwei" in lexicon.entries
    with pytest.raises(pstrain.InputError, match="no language 'xx'"):
        oov.complete(read_lexicon("espeak:xx"), ["word"])


def test_a_word_keeps_the_signs_that_its_entry_has(tmp_path):
    (tmp_path / "a.dict").write_text("c S IY\nc++ S IY P L AH S P L AH S\n")
    (tmp_path / "words").write_text("C++ c,\n")
    found = pstrain.g2p(tmp_path / "words", dictionary=tmp_path / "a.dict").words
    assert found == {"C++": ["S IY P L AH S P L AH S"], "c": ["S IY"]}


def test_a_language_model_named_gz_is_compressed(tmp_path):
    (tmp_path / "text").write_text("go left\n")
    for name in "a.lm", "a.lm.gz":
        pstrain.lm(tmp_path / "text", dictionary="letters", output=tmp_path / name)
    assert gzip.decompress((tmp_path / "a.lm.gz").read_bytes()) == (tmp_path / "a.lm").read_bytes()


def test_completed_tokens_are_those_that_the_completed_lexicon_gives(greek):
    known = greek.read_text().split()[0]
    unknown = "\u039e\u03bf" * 5
    texts = [f"{known}, {unknown}.", known, "", unknown.upper()]
    lexicon = read_lexicon(greek)
    completed = list(oov.completed_tokens(lexicon, texts))
    assert completed[0][1].readings == ((unknown.lower(),),)
    assert unknown.lower() in lexicon.guessed
    assert completed == [tokens(text, lexicon) for text in texts]
