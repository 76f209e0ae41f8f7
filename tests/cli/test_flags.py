import pytest

from pstrain.cli import REQUIRED, Flag, Program, kinds
from pstrain.cli.flags import read_pairs
from pstrain.errors import InputError, UsageError

FLAGS = (
    Flag("-name", kinds.text, REQUIRED, ""),
    Flag("-2pass", kinds.boolean, "no", ""),
    Flag("-n", kinds.count, "4", ""),
    Flag("-start", kinds.list_of(kinds.number), "40,3", ""),
    Flag("-out", kinds.output, None, ""),
)
PROGRAM = Program("demo", "Do nothing.\n\nExample:\n  demo -name x", FLAGS, lambda args: args)


def test_values_are_read_as_stock_reads_them(monkeypatch):
    monkeypatch.setenv("HOME_OF_TEST", "/h")
    line = "-start -1,3 -2pass True -n 1.5 -name $(HOME_OF_TEST)/$(NOT_SET_ANYWHERE)x"
    args = PROGRAM.call(read_pairs(PROGRAM.flags, line.split()))
    assert (args.start, args["2pass"], args.n, args.name, args.out) == (
        (-1, 3),
        True,
        1,
        "/h/x",
        None,
    )
    assert args.given("n")
    assert not args.given("out")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("-nam x", "unknown flag -nam; did you mean -name"),
        ("-name x -name y", "given twice"),
        ("-name", "needs a value"),
        ("-n 3", "-name must be given"),
        ("-name x -2pass on", "-2pass takes yes or no"),
        ("-name x -n 0", "at least 1"),
        ("-name x -n 3x", "a whole number"),
        ("-name x -start 1,nan", "finite"),
    ],
)
def test_a_bad_command_line_names_its_fault_and_has_stocks_status(line, message, capsys):
    with pytest.raises(UsageError, match=message):
        PROGRAM.call(read_pairs(PROGRAM.flags, line.split()))
    assert PROGRAM(line.split()) == 255
    assert capsys.readouterr().err.startswith('FATAL: "demo", line 1: ')


def test_an_output_folder_is_checked_before_the_work(tmp_path, capsys):
    assert PROGRAM(["-name", "x", "-out", str(tmp_path / "absent/file")]) == 1
    assert "absent: no such folder" in capsys.readouterr().err


def test_an_error_in_a_file_gives_the_line_that_the_perl_looks_for(tmp_path, capsys):
    def run(_):
        raise InputError("no phones", tmp_path / "dic", 7)

    assert Program("demo", "", FLAGS, run)(["-name", "x"]) == 1
    assert capsys.readouterr().err == f'FATAL: "{tmp_path / "dic"}", line 7: no phones\n'
