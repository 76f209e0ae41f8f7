import json

import pytest

import pstrain
from pstrain.commands.main import main

REFERENCE = "<s> ONE TWO(2) ++UM++ THREE </s> (a1)\n<s> FOUR FIVE </s> (a2)\n<s> SIX </s> (a3)\n"


@pytest.fixture
def score(tmp_path):
    def of(hypotheses, reference=REFERENCE, **options):
        (tmp_path / "ref").write_text(reference)
        (tmp_path / "hyp").write_text(hypotheses)
        return pstrain.score(tmp_path / "ref", tmp_path / "hyp", **options)

    return of


@pytest.mark.parametrize(
    "hypotheses",
    [
        "one too three (a1 -3104)\n(a2 0)\nsix [NOISE] six (a3 -17)\n",
        "six six (ann/a3 -17)\r\n\r\nONE TOO THREE (ann/a1 -3104)\r\n",
        "\ufeffa1 One too, three.\na2\na3 six six",
        "one too three\n\nsix six\n",
    ],
)
def test_every_form_gives_the_same_errors(score, hypotheses):
    result = score(hypotheses)
    assert (result.words.errors, result.words.total, result.sentences.errors) == (4, 6, 3)
    assert result.alignments[0].errors == [("TWO", "TOO")]


def test_first_words_are_taken_for_ids_only_if_they_look_like_them(score):
    assert score("yes sir\nno sir\n", "yes sir\nno madam\n").words.total == 4
    assert score("u2 no sir\nu1 yes sir\n", "u1 yes sir\nu2 no madam\n").words.errors == 1


def test_characters_and_case(score):
    assert score("ab D (u)\n", "ab c d (u)\n", characters=True).words.errors == 1
    assert score("ab D (u)\n", "ab c d (u)\n", characters=True, cased=True).words.errors == 2


@pytest.mark.parametrize(
    ("hypotheses", "cause"),
    [
        ("one (b1)\n", "has none of the ids"),
        ("one (a1)\ntwo (a1)\n", "hyp:2: a1 is also on line 1"),
        ("one (a1)\ntwo\n", "hyp:2: has no id"),
        ("one\ntwo\n", "has 2 lines for the 3"),
    ],
)
def test_files_that_cannot_be_paired_are_refused(score, hypotheses, cause):
    with pytest.raises(pstrain.InputError, match=cause):
        score(hypotheses)


def test_the_command_prints_alignments_totals_and_an_interval(score, tmp_path, capsys):
    score("one too three (a1 -3)\nfour five (a2 -5)\n")
    paths = [str(tmp_path / name) for name in ("ref", "hyp")]
    assert main(["score", *paths]) == 0
    out, err = capsys.readouterr()
    assert "HYP: ONE TOO THREE" in out and "TOTAL Words: 6 Correct: 4 Errors: 2" in out
    assert "Word error rate: 33.3% (2/6; 95% interval" in out and "no hypothesis: a3" in err
    assert main(["score", *paths, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["words"]["errors"] == 2
