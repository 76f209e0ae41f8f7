import mutation
import pytest

from pstrain.errors import InputError
from pstrain.formats.model import mdef_table
from pstrain.formats.text import phone_list
from pstrain.storage import files


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("\ufeffB\r\n\r\n  A - - -\t\r\nSIL", "B A SIL"),
        ("#\n# the phones\n#\nB # a stop\nA #vowel\n#old\nSIL\n", "B A SIL"),
        ("# the phones\nB\n#\nSIL\n", "B # SIL"),
        ("# - - -\nB - - -\nB # B e\n", "# B"),
    ],
)
def test_lists_as_people_write_them(tmp_path, caplog, text, phones):
    (tmp_path / "list").write_text(text)
    assert phone_list.read(tmp_path / "list") == tuple(phones.split())
    assert not caplog.messages


def test_a_repeated_phone_is_named_and_kept_once(tmp_path, caplog):
    (tmp_path / "list").write_text("A\nB\nA\n")
    assert phone_list.read(tmp_path / "list") == ("A", "B")
    assert "A (line 3)" in caplog.text


def test_a_triphone_without_a_position_is_inside_a_word(tmp_path):
    (tmp_path / "list").write_text("A\nA B C\nA B C s\n")
    _, triphones = phone_list.read_with_triphones(tmp_path / "list")
    assert triphones == [(tuple("ABC"), mdef_table.INSIDE, 2), (tuple("ABC"), mdef_table.SINGLE, 3)]


@pytest.mark.parametrize("text", ["", "A 1\n", "A B C x\n", "A B C\n"])
def test_what_is_no_phone_list_is_refused(tmp_path, text):
    (tmp_path / "list").write_text(text)
    with pytest.raises(InputError):
        phone_list.read(tmp_path / "list")


def test_round_trip_and_damage(tmp_path):
    phones = ("tʃ", "#", "a", "A", "+nsn+", "\udce9", "SIL")
    files.write_text(tmp_path / "list", "".join(f"{phone} - - -\n" for phone in phones))
    assert phone_list.read(tmp_path / "list") == phones
    assert mutation.check(tmp_path / "list", phone_list.read)
