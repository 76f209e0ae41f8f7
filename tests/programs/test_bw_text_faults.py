"""File lists, transcripts and dictionaries as users have them: clean counts, or a clear error."""

import pytest
import toy
from support import attempt, refusal

IDS = "u0\nu1\n"
TEXT = "<s> AB C </s> (u0)\n<s> BA AB </s> (u1)\n"
WORDS = "AB A B\nC C\nBA B A\n"
CLEAN = {"ctlfn": IDS, "lsnfn": TEXT, "dictfn": WORDS}


@pytest.fixture
def flags(tmp_path):
    """`flags(lsnfn=text)` writes the files, and returns what runs bw on them."""
    common = toy.project(tmp_path, ["", ""])
    numbers = iter(range(100))

    def with_files(**changed):
        for name, text in (CLEAN | changed).items():
            data = text if isinstance(text, bytes) else text.encode(errors="surrogateescape")
            common[name].write_bytes(data)
        return common | {"accumdir": tmp_path / f"counts{next(numbers)}"}

    return with_files


def counts(flags):
    outcome = attempt("bw", **flags)
    assert outcome.status == 0, outcome.err
    return {
        path.name: path.read_bytes() for path in flags["accumdir"].glob("*_counts")
    }, outcome.err


def everywhere(change):
    return {name: change(text) for name, text in CLEAN.items()}


SAME_AS_CLEAN = {
    "byte-order marks": everywhere(lambda text: "\ufeff" + text),
    "CRLF and tabs": everywhere(lambda text: text.replace("\n", "\r\n").replace(" ", "\t")),
    "no last newline": everywhere(str.rstrip),
    "blank line in the list": {"ctlfn": "u0\n\nu1\n\n"},
    "blank line in the text": {"lsnfn": TEXT.replace("\n", "\n\n")},
    "text in another order": {"lsnfn": "".join(reversed(TEXT.splitlines(keepends=True)))},
    "text without ids": {"lsnfn": "<s> AB C </s>\n<s> BA AB </s>\n"},
    "glued markers": {"lsnfn": TEXT.replace("<s> ", "<s>").replace(" </s> ", "</s>")},
    "no-break spaces": {"lsnfn": TEXT.replace(" ", "\u00a0")},
    "case and punctuation": {"lsnfn": TEXT.replace("AB", "ab,").replace("C", "\u201cC\u201d")},
    "accents": {"lsnfn": TEXT.replace("BA", "BÉ"), "dictfn": WORDS.replace("BA", "BE\u0301")},
    "legacy 8-bit text": everywhere(lambda text: text.replace("BA", "B\udcc9")),
    "comments": {"dictfn": ";;; a note\n" + WORDS.replace("\n", " # a note\n")},
    "an entry twice": {"dictfn": WORDS + "C C\n"},
    "an unused bad entry": {"dictfn": WORDS + "GO G OW1\n"},
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_unambiguous_files_give_the_clean_counts(flags, name):
    clean, _ = counts(flags())
    assert len(clean) == 3
    assert counts(flags(**SAME_AS_CLEAN[name]))[0] == clean


ERRORS = {
    'text", line 2: a blank line is ambiguous': {"lsnfn": "AB C\n\nBA AB\n"},
    'ids", line 2: u1 has no text': {"lsnfn": "AB C (u0)\n"},
    'text", line 2: the id is (u7), but': {"lsnfn": TEXT.replace("u1", "u7")},
    "has 3 lines without ids for the 2": {"lsnfn": "AB\nC\nBA\n"},
    'text", line 2: (u1) has no words': {"lsnfn": "AB (u0)\n(u1)\n"},
    "UTF-16": {"lsnfn": TEXT.encode("utf-16")},
    "the file list is empty": {"ctlfn": "\n"},
    "remove the stress digit": {"dictfn": WORDS.replace("C C", "C C1")},
    "case-sensitive": {"dictfn": WORDS.replace("C C", "C c")},
    "column of probabilities": {"dictfn": WORDS.replace("C C", "C 0.99 C")},
    'toy.dic", line 2: C has no phones': {"dictfn": WORDS.replace("C C", "C")},
    "its base entry C is missing": {"dictfn": WORDS.replace("C C", "C(2) C")},
}


@pytest.mark.parametrize("message", ERRORS)
def test_other_files_are_refused_with_the_cause_and_no_counts(flags, message):
    given = flags(**ERRORS[message])
    assert message in refusal("bw", **given)
    assert not list(given["accumdir"].glob("*_counts"))


def test_an_id_listed_twice_counts_twice_with_a_warning(flags, tmp_path):
    (tmp_path / "u2.mfc").write_bytes((tmp_path / "u0.mfc").read_bytes())
    copied, _ = counts(flags(ctlfn=IDS + "u2\n", lsnfn=TEXT + "<s> AB C </s> (u2)\n"))
    twice, said = counts(flags(ctlfn=IDS + "u0\n", lsnfn=TEXT + "<s> AB C </s> (u0)\n"))
    assert twice == copied and "u0 (lines 1 and 3)" in said


def test_text_without_markers_is_taken_literally_with_a_warning(flags):
    bare, said = counts(flags(lsnfn="AB C (u0)\nBA AB (u1)\n"))
    assert bare != counts(flags())[0] and "<s>" in said


def test_a_loose_match_is_mentioned_once(flags):
    _, said = counts(flags(lsnfn=TEXT.replace("AB", "ab")))
    assert said.count("ab as AB") == 1


def test_a_conflicting_entry_warns_and_the_first_is_used(flags):
    found, said = counts(flags(dictfn=WORDS + "C A\n"))
    assert found == counts(flags())[0]
    assert "toy.dic:4" in said and "toy.dic:2" in said and "C(2)" in said


@pytest.mark.parametrize(
    ("token", "message"), [("10", "10 is not in the dictionary"), ("ba", "it could be BA or Ba")]
)
def test_an_unknown_word_skips_its_utterance_and_is_named_once(flags, token, message):
    first_only, _ = counts(flags(ctlfn="u0\n"))
    given = flags(lsnfn=TEXT.replace("BA", f"{token} " * 500), dictfn=WORDS + "Ba A\n")
    found, said = counts(given)
    assert found == first_only and said.count(message) == 1
