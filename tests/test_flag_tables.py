"""Every program against stock's list of flags, its man page, and its own source."""

import ast
import importlib
import pkgutil
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import stock_flags
from support import attempt, refusal

import pstrain.programs
from pstrain.cli import REFUSED, REQUIRED, Flag
from pstrain.cli.flags import Status
from pstrain.cli.kinds import text
from pstrain.cli.program import HELP_FLAGS
from pstrain.programs.shared import front_end

ROOT = Path(__file__).resolve().parent.parent
PROGRAMS = [m.name for m in pkgutil.iter_modules(pstrain.programs.__path__) if not m.ispkg]


def program(name):
    return importlib.import_module(f"pstrain.programs.{name}").main


def test_the_list_of_stocks_flags_is_what_debians_programs_print(stock):
    assert stock_flags.LIST.read_text() == stock_flags.list_from_help(stock)


def test_every_stock_flag_and_default_is_in_the_table_and_the_man_page():
    defaults = stock_flags.defaults()
    assert len(defaults) > 500
    for (name, flag_name), default in defaults.items():
        (flag,) = (flag for flag in program(name).flags if flag.name == flag_name)
        assert (flag.default or "").replace(REQUIRED, "") == default, (name, flag_name)
        page = (ROOT / f"man/{name}.1").read_text().replace(r"\-", "-")
        (entry,) = (each for each in page.split(".TP\n") if each.startswith(rf"\fB{flag_name}\fR"))
        assert not default or f"Default: {default}" in " ".join(entry.split()), (name, flag_name)


def flags_read(module, function=None):
    """What a module, or one function, reads from `args`; with the shared code that it calls."""
    tree = ast.parse(Path(module.__file__).read_text())
    local = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if module is front_end and function == "front_end":  # it loops over its whole group
        return {flag.name[1:] for flag in front_end.FLAGS}
    names = set()
    for node in ast.walk(local.get(function, ast.Pass()) if function else tree):
        match node:
            case ast.Attribute(ast.Name("args"), name):
                names.add(name)
            case ast.Subscript(ast.Name("args"), ast.Constant(name)):
                names.add(name)
            case ast.Call(ast.Attribute(ast.Name(owner), called)):
                shared = getattr(module, owner, None)
                if getattr(shared, "__name__", "").startswith("pstrain.programs.shared."):
                    names |= flags_read(shared, called)
            case ast.Call(ast.Name(called)) if function and called in local and called != function:
                names |= flags_read(module, called)
    return names


def unread(name, flags):
    read = flags_read(importlib.import_module(f"pstrain.programs.{name}")) | {"help", "example"}
    return [f.name for f in flags if f.status is Status.ACTIVE and f.name[1:] not in read]


@pytest.mark.parametrize("name", PROGRAMS)
def test_every_flag_is_read_or_marked(name):
    assert unread(name, program(name).flags) == []


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_flag_that_lost_its_mark_would_be_found(name):
    marked = [flag for flag in program(name).flags if flag.status is not Status.ACTIVE]
    bare = [flag._replace(status=Status.ACTIVE) for flag in marked] + [Flag("-new", text, None, "")]
    assert unread(name, bare) == [flag.name for flag in bare]


@pytest.mark.parametrize("name", PROGRAMS)
def test_refused_flags_are_refused_by_name(name):
    for flag in program(name).flags:
        if flag.status is REFUSED:
            value = "yes" if flag.default == "no" else "7"
            assert f"{flag.name} {value} is not supported" in refusal(
                name, **{flag.name[1:]: value}
            )


@pytest.mark.parametrize("name", PROGRAMS)
def test_help_example_and_version(name, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    asked, bare = attempt(name, help=True), attempt(name)
    assert (asked.status, bare.status) == (0, 255)
    assert asked.out == bare.out
    assert all(flag.name in asked.out for flag in program(name).flags)
    assert f"{name} -" in attempt(name, example=True).out
    assert program(name)(["--help"]) == program(name)(["--version"]) == 0
    assert capsys.readouterr().out == f"{asked.out}{name} (pstrain) {pstrain.__version__}\n"


def test_every_program_is_a_console_script():
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert sorted(scripts) == sorted(
        [*PROGRAMS, "pstrain", "sphinxtrain", "pocketsphinx_mdef_convert"]
    )


def table_rows(page):
    """The names in backticks on each row of a page's tables. An empty first cell repeats."""
    first = ""
    for row in re.findall(r"(?m)^\|.*", (ROOT / "docs" / page).read_text()):
        first = row.split("|")[1].strip() or first
        yield set(re.findall(r"`(.*?)`", first + row))


def test_the_docs_list_every_program_added_flag_and_refused_flag():
    programs, differences = (list(table_rows(page)) for page in ("programs.md", "differences.md"))
    of_stock = set(stock_flags.defaults())
    for name in PROGRAMS:
        assert any(name in row for row in programs), name
        for flag in program(name).flags:
            if flag.status is REFUSED:
                assert any({name, flag.name} <= row for row in differences), (name, flag.name)
            if name in dict(of_stock) and (name, flag.name) not in of_stock:
                listed = any({name, flag.name} <= row for row in programs)
                assert listed or flag in HELP_FLAGS, f"add {name} {flag.name} to docs/programs.md"


def test_man_pages_and_the_settings_page_are_fresh(tmp_path):
    subprocess.run([sys.executable, ROOT / "bin/make-docs", tmp_path], check=True)
    fresh, committed = (
        {
            p.name: p.read_text()
            for p in [*root.glob("man/*.1"), *root.glob("etc/help/*"), root / "docs/settings.md"]
        }
        for root in (tmp_path, ROOT)
    )
    assert fresh == committed, "run bin/make-docs"
