"""TextGrids, checked against Praat itself."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pstrain import InputError
from pstrain.formats.annotations import textgrid
from pstrain.formats.annotations.intervals import Interval, Tier

LABEL = 'next item [cough] "\u017eluv" ! \U00010330 xmin = 3'
FORMS = "text file", "short text file", "chronological text file", "binary file"
MAKING = """
Create TextGrid: -0.5, 4, "Ann bell Bo", "bell"
Insert boundary: 1, 0.0000625
Insert boundary: 1, 2
Set interval text: 1, 2, "{label}" + newline$ + "more"
Set interval text: 1, 3, "caf\u00e9"
Insert point: 2, 1, "ding"
Set interval text: 3, 1, "yes"
"""
ANN = [(-0.5, 6.25e-05, ""), (6.25e-05, 2, f"{LABEL}\nmore"), (2, 4, "caf\u00e9")]
MADE = (-0.5, 4, [Tier("Ann", ANN), Tier("Bo", [(-0.5, 4, "yes")])])


def praat(folder, script):
    (folder / "script.praat").write_text(script, "utf-8")
    command = ["praat", "--no-pref-files", "--run", folder / "script.praat"]
    subprocess.run(command, check=True, capture_output=True)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("praat")
    script = MAKING.format(label=LABEL.replace('"', '""'))
    for encoding, choice in ("utf-16", "try ASCII, then UTF-16"), ("utf-8", "UTF-8"):
        script += f'Text writing preferences: "{choice}"\n'
        script += "".join(f'Save as {form}: "{encoding} {form}"\n' for form in FORMS)
    praat(folder, script)
    return folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_that_praat_writes_is_read(made, form, encoding):
    assert textgrid.read(made / f"{encoding} {form}") == MADE


@pytest.mark.parametrize("form", FORMS)
def test_a_file_that_is_cut_anywhere_is_refused(made, tmp_path, form):
    data = (made / f"utf-8 {form}").read_bytes()
    for size in range(len(data.rstrip())):
        (tmp_path / "cut").write_bytes(data[:size])
        with pytest.raises(InputError):
            textgrid.read(tmp_path / "cut")


def test_comments_and_old_spellings_are_passed_over(tmp_path):
    (path := tmp_path / "a").write_text(
        'File type = "ooTextFile short"\r\n"TextGrid"\r\n! "not" 1 value\r\n0 2 <exists> 2\r\n'
        '"TextTier" "bell" 0 2 1 points [1]: time = 1 mark = "x"\r\n'
        '"IntervalTier" "Ann" 0 2 1 ! one interval\r\nxmin=0 2 "hi"'
    )
    assert textgrid.read(path).tiers == [Tier("Ann", [(0, 2, "hi")])]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('1 0 1 "a"\n1 2 "b"', "more follows"),
        ('1 0 1,5 "a"', "1,5 is not a time"),
        ('2 0 1 "say "hi" now" 1 2 ""', "expected a number"),
        ('999999999999 0 1 "a"', "cut off"),
    ],
)
def test_damage_is_named_with_its_line(tmp_path, body, cause):
    head = '"ooTextFile" "TextGrid" 0 2 <exists> 1\n"IntervalTier" "Ann" 0 2\n'
    (path := tmp_path / "a").write_text(head + body)
    with pytest.raises(InputError, match=f"a:3: .*{cause}"):
        textgrid.read(path)


def test_praat_reads_what_is_written(tmp_path):
    tiers = [Tier('"A"', [Interval(6.25e-05, 1, LABEL), Interval(2, 3, "b")]), Tier("none", [])]
    (tmp_path / "ours").write_text(textgrid.as_text(tiers, 4), "utf-8")
    praat(tmp_path, 'Read from file: "ours"\nSave as binary file: "praats"\n')
    grid = textgrid.read(tmp_path / "praats")
    assert grid == textgrid.read(tmp_path / "ours")
    assert [each.text for each in grid.tiers[0].intervals] == ["", LABEL, "", "b", ""]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), min_size=1))
def test_any_labels_survive_writing_and_reading(tmp_path_factory, labels):
    tiers = [Tier(labels[0], [Interval(n, n + 1, label) for n, label in enumerate(labels)])]
    path = tmp_path_factory.getbasetemp() / "labels.TextGrid"
    path.write_text(textgrid.as_text(tiers, len(labels)), "utf-8")
    assert textgrid.read(path).tiers == tiers
