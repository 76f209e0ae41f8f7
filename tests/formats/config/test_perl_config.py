from pathlib import Path

import pytest

from pstrain.errors import InputError
from pstrain.formats.config import perl_config


@pytest.fixture
def values(tmp_path):
    def read(text):
        (tmp_path / "cfg").write_bytes(text.encode())
        return {name: value for name, (value, _) in perl_config.read(tmp_path / "cfg").items()}

    return read


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("16000.0", "16000"),
        ("1e-60", "1e-60"),
        ("1_000", "1000"),
        ("-.5", "-0.5"),
        ("2 + 3 * (4 - 1) / 2", "6.5"),
        ("'$name \\' \\n'", "$name ' \\n"),
        ('"$name.dic ${name}_train $ST::name \\$name"', "an4.dic an4_train an4 $name"),
        ('"a#b" . $name', "a#ban4"),
        ('"/home/q@x"', "/home/q@x"),
        ("$name eq 'an4' ? 'a' : 'b'", "a"),
        ("('10' < '9') ? 'a' : 'b'", "b"),
        ("('10' lt '9' ? 'a' : 'b')", "a"),
        ("$unset || 'fallback'", "fallback"),
        ("defined($name) && !defined $unset", "1"),
        ('"$ENV{PSTRAIN_TEST}/x" . $ENV{"PSTRAIN_TEST"}', "here/xhere"),
        ("(-topn => 8, '-ds', 2)", ("-topn", "8", "-ds", "2")),
        ("qw(-topn 8)", ("-topn", "8")),
    ],
)
def test_expressions_have_perls_values(values, monkeypatch, expression, expected):
    monkeypatch.setenv("PSTRAIN_TEST", "here")
    assert values(f"$name = 'an4';\n$x = {expression};")["x"] == expected


@pytest.mark.parametrize(("kind", "expected"), [("a", "1"), ("b", "2"), ("c", "3")])
def test_one_branch_is_taken(values, kind, expected):
    text = f"""$k = '{kind}';
        if ($k eq 'a') {{ $x = 1; }} elsif (($k ne 'c') and not $k eq 'z') {{ $x = 2 }}
        else {{ unless ($k eq 'a' or 0) {{ $x = 3; }} }}
        die "never" if $x > 3;;"""
    assert values(text)["x"] == expected


def test_statements_that_people_add(values):
    text = (
        "use strict;\nmy $a = 1; our $b = 2; $b = undef; $a .= 'x'; $c ||= 5; 1; return 1; $d = 1;"
    )
    assert values(text) == {"a": "1x", "c": "5"}


def test_a_byte_order_mark_and_crlf_change_nothing(values):
    assert values("\ufeff$a = 'x'; # note\r\n\r\n$b = 2;\r\n") == {"a": "x", "b": "2"}


def test_an_unset_variable_in_a_text_is_pointed_out(values, caplog):
    assert values('$a = 1;\n$b = "$a_train";') == {"a": "1", "b": ""}
    assert "cfg:2: $a_train is not set" in caplog.text


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("$a = 1;\n$b = 2\n\n$c = 3;", 2, "expected ';' after 2"),
        ("$a = 1;\n$b = 'open;\n", 2, "quote"),
        ("\n\nsystem('touch x');", 3, "not run as Perl"),
        ("$a = `date`;", 1, "expected a number"),
        ("$a = yes;", 1, "found yes"),
        ("if (0) {\n  unlink 'x';\n}", 2, "not run as Perl"),
        ("if (1) {\n$a = 1;", 2, "expected '}'"),
        ("use File::Spec;", 1, "modules"),
        ("$a = 2;\ndie 'too ' . \"big: $a\\n\" if $a > 1;", 2, "too big: 2"),
        ("$a = 1 / 0;", 1, "division by zero"),
        ("$a = " + "(" * 5000, 1, "nested too deeply"),
        ("$a = 'xx';" + "$a .= $a;" * 60, 1, "absurdly long"),
    ],
    ids=range(12),
)
def test_anything_else_is_an_error_with_its_line(values, text, line, cause):
    with pytest.raises(InputError) as caught:
        values(text)
    assert (caught.value.line, cause in caught.value.cause) == (line, True), caught.value


def test_our_template_has_the_values_of_debians(stock):
    ours = perl_config.read(Path(__file__).parents[3] / "etc/sphinx_train.cfg")
    theirs = perl_config.read(stock.path("sphinx_train.cfg"))
    common = {name for name in ours.keys() & theirs.keys() if not name.endswith("_DIR")}
    assert len(common) > 60
    for name in common:
        assert ours[name].value == theirs[name].value.replace("___BASE_DIR___", "."), name
