from pathlib import Path

from pstrain.decoding.scoring import ErrorCounts, Style, score, spoken
from pstrain.formats.dictionary import Entry
from pstrain.text.lexicon import Lexicon


def scored(references, hypotheses, style=None, unknown=()):
    texts = ([text.split() for text in side] for side in (references, hypotheses))
    return score([f"u{n}" for n in range(len(references))], *texts, style or Style(), unknown)


def test_errors_are_counted_by_kind():
    result = scored(["a b c", "d e", "", "f"], ["a x c y", "", "z", "F"], unknown={"b"})
    assert result.totals == ErrorCounts(6, 1, 2, 2, 4, 3, 1)
    assert str(result.totals) == "83.3% (5/6); sentences wrong: 75.0%; out of vocabulary: 16.7%"


def test_the_report_shows_alignments_and_totals():
    report = scored(["go left now"], ["go lift"]).report()
    assert (
        "(u0) Words: 3 Errors: 2\nREF: GO LEFT NOW\nHYP: GO LIFT ***\n        ^^^^ ^^^\n" in report
    )
    assert "TOTAL Words: 3 Correct: 1 Errors: 2\n" in report
    assert "Error = 66.67%" in report


def test_styles():
    assert scored(["new_york a.m."], ["New York A M"]).totals.n_error == 0
    assert scored(["a"], ["A"], Style(cased=True)).totals.n_error == 1
    assert scored(["你好 吗"], ["你 好马"], Style(characters=True)).totals[:2] == (3, 1)


def test_only_spoken_words_count_and_in_the_dictionarys_spelling():
    go, cough = (Entry(word, ("X",), Path(), 1) for word in ("GO", "[cough]"))
    tokens = ["<s>", "go,", "[cough]", "GO(2)", "++UM++", "stop", "</s>"]
    assert spoken(tokens, Lexicon([go], [cough])) == ["GO", "GO", "stop"]
