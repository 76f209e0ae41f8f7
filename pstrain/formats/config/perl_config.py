"""Read SphinxTrain's configuration file, sphinx_train.cfg, without running Perl.

The file is a Perl program, and this module interprets the small part of Perl that it needs:
assignments to scalars and lists, variables in strings, arithmetic, comparisons, if, elsif, else,
unless, die, return and comments. Anything else is reported as an error, with its line.
"""

import logging
import operator
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.storage import files

log = logging.getLogger(__name__)

Value = str | float | tuple[str, ...] | None
# Parsing turns each expression or statement into a function that evaluates it. The function is
# never called if it lies in a branch that is not taken.
Deferred = Callable[[], Any]

_NAME = r"(?:\w*::)?(\w+)"
_NUMBER = r"(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_VARIABLE = rf"""\$ENV\{{["']?(\w+)["']?\}}|\$\{{{_NAME}\}}|\${_NAME}"""
_TOKEN = re.compile(
    rf"""(?P<blank>\s+|\#.*)|(?P<number>{_NUMBER})|(?P<variable>{_VARIABLE})|(?P<list>@{_NAME})
    |(?P<quoted>'(?:[^'\\]|\\[\s\S])*')|(?P<text>"(?:[^"\\]|\\[\s\S])*")
    |(?P<words>qw\([^)]*\))|(?P<bare>-[A-Za-z]\w*(?=\s*=>))|(?P<word>[A-Za-z_][\w:]*)
    |(?P<sign>=>|[=!<>.]=|\|\|=?|&&|[-+*/.<>=!?:;,(){{}}])|(?P<other>.)""",
    re.VERBOSE | re.ASCII,
)
# Perl's comparisons of strings, with the matching comparisons of numbers.
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
# The binary operators, from the lowest precedence to the highest.
_LEVELS = ("or", "and", "||", "&&", "== != eq ne", "< > <= >= lt gt le ge", "+ - .", "* /")
_ASSIGNED_LEVEL = _LEVELS.index("||")  # `or` and `and` bind more loosely than an assignment


class PerlVariable(NamedTuple):
    """The final value of a variable in sphinx_train.cfg, and the line that assigned it."""

    value: str | tuple[str, ...]
    line: int


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


class _Returned(Exception):
    """Raised by Perl's `return`, to stop evaluating the file."""


def read(path: Path) -> dict[str, PerlVariable]:
    """Interpret a sphinx_train.cfg file, and return the final value of each variable, by name.

    A name has no `$`, `@` or package: `$ST::CFG_DB_NAME` becomes "CFG_DB_NAME".
    """
    reader = _Reader(path)
    try:
        reader.statements(until="")()
    except _Returned:
        pass
    except RecursionError:
        raise InputError("is nested too deeply", path, reader.next.line) from None
    return {
        name: PerlVariable(value if isinstance(value, tuple) else _text(value), reader.lines[name])
        for name, value in reader.values.items()
        if value is not None
    }


def _tokens(source: str) -> Iterator[_Token]:
    line = 1
    for match in _TOKEN.finditer(source):
        if match.lastgroup != "blank":
            yield _Token(str(match.lastgroup), match[0], line)
        line += match[0].count("\n")
    yield _Token("end", "", line)


def _text(value: Value) -> str:
    """Convert a value to a string, as Perl does."""
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return " ".join(value)
    return f"{value:.15g}"


def _number(value: Value) -> float:
    """Convert a value to a number, as Perl does: use the number at its start, or else 0."""
    match = re.match(rf"\s*[-+]?{_NUMBER}", _text(value))
    return float(match[0].replace("_", "")) if match else 0.0


def _true(value: Value) -> bool:
    return _text(value) not in ("", "0")


class _Reader:
    """A recursive-descent parser for the Perl in sphinx_train.cfg. It holds the variables.

    A method that is named after a part of the grammar, such as `statement`, parses that part and
    returns a function that evaluates it. `next` is the next token to read, and `last` is the token
    that was just read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.values: dict[str, Value] = {}
        self.lines: dict[str, int] = {}
        self._tokens = _tokens(files.read_text(path))
        self.last = self.next = next(self._tokens)

    def take(self) -> _Token:
        self.last = self.next
        self.next = next(self._tokens, self.next)
        return self.last

    def accept(self, *texts: str) -> bool:
        """Consume the next token if it is one of `texts`, and return whether it was."""
        if self.next.text not in texts:
            return False
        self.take()
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(f"'{text}' after {self.last.text[:40]}", self.last.line)

    def unexpected(self, wanted: str, line: int) -> InputError:
        actual = self.next.text[:40].split("\n")[0] or "the end of the file"
        hint = "; is a quote left open?" if actual in "'\"" else ""
        return InputError(f"expected {wanted}, but found {actual}{hint}", self.path, line)

    def statements(self, until: str) -> Deferred:
        """Parse statements up to the token `until`, which is "" for the end of the file."""
        actions = []
        while self.next.text not in (until, ""):
            if not self.accept(";"):
                actions.append(self.statement())
        self.expect(until)
        return lambda: [action() for action in actions]

    def statement(self) -> Deferred:
        if self.accept("if", "unless"):
            return self.branches()
        action = self.action()
        if self.accept("if", "unless"):
            action = _choice(self.condition(), action, lambda: None)
        if self.next.text not in ("}", ""):
            self.expect(";")
        return action

    def condition(self) -> Deferred:
        """Parse the test after `if`, `elsif` or `unless`."""
        wanted = self.last.text != "unless"
        test = self.binary(0)
        return lambda: _true(test()) == wanted

    def branches(self) -> Deferred:
        test = self.condition()
        then = self.block()
        if self.accept("elsif"):
            return _choice(test, then, self.branches())
        return _choice(test, then, self.block() if self.accept("else") else lambda: None)

    def block(self) -> Deferred:
        self.expect("{")
        return self.statements(until="}")

    def action(self) -> Deferred:
        """Parse one simple Perl statement: an assignment, `die`, `return`, `use strict` or `1`."""
        line = self.next.line
        if self.accept("die", "return"):
            dies = self.last.text == "die"
            message = self.expression()

            def leave() -> None:
                if dies:
                    raise InputError(_text(message()).strip(), self.path, line)
                raise _Returned

            return leave
        if self.accept("use") and not self.accept("strict", "warnings"):
            raise InputError("modules cannot be loaded here", self.path, line)
        if self.last.text in ("strict", "warnings") or self.accept("1"):
            return lambda: None
        self.accept("my", "our")
        if self.next.kind not in ("variable", "list") or self.next.text.startswith("$ENV{"):
            raise self.unexpected("an assignment, if or die (this file is not run as Perl)", line)
        return self.assignment(line)

    def assignment(self, line: int) -> Deferred:
        name = re.findall(r"\w+", self.take().text)[-1]
        if not self.accept(".=", "||="):
            self.expect("=")
        sign = self.last.text[:-1]  # the operator before the "=", if any
        value = self.expression()
        if sign:
            value = self.operation(sign, lambda: self.values.get(name), value, line)

        def assign() -> None:
            self.values[name] = value()
            self.lines[name] = line
            if len(_text(self.values[name])) > limits.LINE_CHARACTERS:
                raise InputError(f"{name} is absurdly long", self.path, line)

        return assign

    def expression(self, level: int = _ASSIGNED_LEVEL) -> Deferred:
        test = self.binary(level)
        if not self.accept("?"):
            return test
        then = self.expression()
        self.expect(":")
        return _choice(test, then, self.expression())

    def binary(self, level: int) -> Deferred:
        """Parse an expression whose operators are at `_LEVELS[level]` or have higher precedence."""
        if level == _ASSIGNED_LEVEL and self.accept("not"):
            return _choice(self.expression(), lambda: "", lambda: 1)
        if level == len(_LEVELS):
            return self.term()
        left = self.binary(level + 1)
        while self.accept(*_LEVELS[level].split()):
            sign = self.last
            left = self.operation(sign.text, left, self.binary(level + 1), sign.line)
        return left

    def operation(self, sign: str, left: Deferred, right: Deferred, line: int) -> Deferred:
        def evaluate() -> Any:
            first = left()
            if sign in ("or", "||"):
                return first if _true(first) else right()
            if sign in ("and", "&&"):
                return right() if _true(first) else first
            if sign == ".":
                return _text(first) + _text(right())
            if sign in _COMPARISONS:
                return _OPERATIONS[_COMPARISONS[sign]](_text(first), _text(right()))
            if sign == "/" and not _number(right()):
                raise InputError("division by zero", self.path, line)
            return _OPERATIONS[sign](_number(first), _number(right()))

        return evaluate

    def term(self) -> Deferred:
        """Parse a literal, a variable, a group in brackets, or a unary operator and its operand."""
        if self.accept("("):
            return self.group()
        if self.accept("!"):
            return _choice(self.term(), lambda: "", lambda: 1)
        if self.accept("-", "defined"):
            negated = self.last.text == "-"
            inner = self.term()
            return lambda: 0 - _number(inner()) if negated else inner() is not None
        if self.accept("undef"):
            return lambda: None
        kind, text, line = self.next
        values: dict[str, Deferred] = {
            "number": lambda: _number(text),
            "variable": lambda: self.look_up(text),
            "quoted": lambda: re.sub(r"\\([\\'])", r"\1", text[1:-1]),
            "text": lambda: self.interpolate(text[1:-1], line),
            "words": lambda: tuple(text[3:-1].split()),
            "bare": lambda: text,
        }
        if kind not in values:
            raise self.unexpected("a number, a quoted text or a variable", line)
        self.take()
        return values[kind]

    def group(self) -> Deferred:
        """Parse an expression in brackets, or a list."""
        items = []
        while self.next.text != ")":
            items.append(self.expression(0))
            if not self.accept(",", "=>"):
                break
        self.expect(")")
        return items[0] if len(items) == 1 else lambda: tuple(_text(item()) for item in items)

    def look_up(self, variable: str) -> Value:
        name = re.findall(r"\w+", variable)[-1]
        return os.environ.get(name) if variable.startswith("$ENV{") else self.values.get(name)

    def interpolate(self, text: str, line: int) -> str:
        """Expand the variables and escapes in the text of a double-quoted Perl string.

        Unlike in Perl, @name is not expanded as a list, because that would damage a path with an @.
        """

        def replace(match: re.Match[str]) -> str:
            if match[0][0] == "\\":
                return {"n": "\n", "t": "\t"}.get(match[0][1], match[0][1])
            value = self.look_up(match[0])
            if value is None:
                log.warning("%s:%d: %s is not set, so it is empty", self.path, line, match[0])
            return _text(value)

        return re.sub(rf"\\[\s\S]|{_VARIABLE}", replace, text, flags=re.ASCII)


def _choice(test: Deferred, then: Deferred, otherwise: Deferred) -> Deferred:
    """Return a function that evaluates `then` if `test` is true, and `otherwise` if it is not."""
    return lambda: then() if _true(test()) else otherwise()
