import mutation
import numpy as np
import pytest

from pstrain.errors import InputError
from pstrain.formats.model import mdef_table, questions

PHONES = ("A", "SIL", "a", "r\\`", "tʃ")


@pytest.mark.parametrize("seed", range(3))
def test_round_trip_and_damage(tmp_path, seed):
    rng, path = np.random.default_rng(seed), tmp_path / "questions"
    sets = {f"Q{n}": sorted(rng.permutation(PHONES)[: 1 + n % 5]) for n in range(12)}
    questions.write(path, sets)
    found = questions.read(path, PHONES)
    assert list(found) == [*questions.WORD_POSITIONS, *sets]
    assert np.flatnonzero(found["WDBNDRY_S"].answers).tolist() == [mdef_table.SINGLE]
    assert {name: list(np.compress(found[name].answers, PHONES)) for name in sets} == sets
    assert mutation.check(path, lambda damaged: questions.read(damaged, PHONES), seed)


def test_comments_repeats_and_unknown_phones_are_survived(tmp_path, caplog):
    (tmp_path / "q").write_text("# vowels\n\nV\ta A ZZ # and more\r\nV A a ZZ\n")
    (question,) = questions.read(tmp_path / "q", PHONES).values()
    assert np.flatnonzero(question.answers).tolist() == [0, 2]
    assert caplog.messages[0].endswith("not in the model: ZZ")


@pytest.mark.parametrize("line", ["BARE", "V a", "!W A"])
def test_an_ambiguous_line_is_named(tmp_path, line):
    (tmp_path / "q").write_text(f"V A\n{line}\n")
    with pytest.raises(InputError, match=f"q:2: {line.split()[0]}"):
        questions.read(tmp_path / "q", PHONES)
