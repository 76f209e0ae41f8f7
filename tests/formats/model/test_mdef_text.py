import pytest
from tree_models import invent

from pstrain.errors import InputError
from pstrain.formats.model import mdef


@pytest.mark.parametrize(
    ("old", "new"), [("\n", " \r\n\r\n"), ("\n", "\n\t"), (" ", "\u00a0"), ("N\n", "N\n # note\n")]
)
def test_spacing_and_comments_change_nothing(tmp_path, old, new):
    path = invent(tmp_path, ("#", "-", "A", "tʃ"))["moddeffn"]
    clean = path.read_text()
    path.write_text(clean.replace(old, new))
    mdef.write(path, mdef.read(path))
    assert path.read_text() == clean


def test_a_bad_field_is_named_with_its_line(tmp_path):
    path = invent(tmp_path)["moddeffn"]
    lines = path.read_text().split("\n")
    lines[29] = "A B ZZ b n/a 0 1 2 3 N"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match=r":30: expected 10 fields.*not 'ZZ'"):
        mdef.read(path)
