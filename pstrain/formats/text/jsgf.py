"""Parse one file of the JSpeech Grammar Format, version 1.0."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pstrain import limits
from pstrain.errors import InputError
from pstrain.formats.text.fsg import Word
from pstrain.formats.text.numerals import number_or_nan
from pstrain.storage import files


@dataclass(frozen=True, eq=False)
class Reference:
    """A reference to a JSGF rule, such as <digit>, with the name as written and its line."""

    name: str
    line: int


@dataclass(frozen=True, eq=False)
class Series:
    """A part of a JSGF rule whose items are spoken one after another."""

    items: tuple["Expansion", ...]


@dataclass(frozen=True, eq=False)
class Alternatives:
    """A choice in a JSGF rule, as in `yes | no`, with a probability for each alternative."""

    items: tuple["Expansion", ...]
    probabilities: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Repeat:
    """A part of a JSGF rule that is spoken one or more times, as in `digit+`."""

    item: "Expansion"


Expansion = Word | Reference | Series | Alternatives | Repeat

NULL = Series(())  # it matches without speech
VOID = Alternatives((), ())  # it can never be spoken
_SPECIAL_RULES: dict[str, Expansion] = {"NULL": NULL, "VOID": VOID}


@dataclass(frozen=True, eq=False)
class Rule:
    name: str
    expansion: Expansion
    is_public: bool
    path: Path
    line: int


@dataclass(eq=False)
class Grammar:
    path: Path
    name: str  # with its package, as in com.acme.commands
    imports: list[Reference] = field(default_factory=list)
    rules: dict[str, Rule] = field(default_factory=dict)


class _Token(NamedTuple):
    kind: str  # the name of a group of _TOKEN, or the symbol itself, or "end"
    text: str
    line: int


_HEADER = re.compile(r"\s*#JSGF[ \t]+[^\s;]+[ \t]+([^\s;]+)", re.IGNORECASE)
_TOKEN = re.compile(
    r"""
      (?P<skipped> \s+ | //[^\n]* | /\*.*?\*/ | (?i:\#JSGF)\b[^;\n]*;? )
    | (?P<rule> <[^<>\s]+> )
    | (?P<quoted> "(?:[^"\\\n]|\\.)*" )
    | (?P<tag> \{(?:[^}\\]|\\.)*\} )
    | (?P<weight> /(?!\*)[^/\n;|]+/ )
    | (?P<range> \[(?:[0-9]-[0-9]|[a-z]-[a-z]|[A-Z]-[A-Z])\] | [0-9]+\.\.[0-9]+ )
    | (?P<symbol> [;=|*+()\[\]] )
    | (?P<word> [^\s;=|*+()\[\]<>{}"/]+ )
    | (?P<stray> /\* | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_STRAY_CAUSES = {
    "/*": "this comment is not closed by */",
    '"': "this quotation mark is not closed on its line",
    "{": "this tag is not closed by }",
    "<": "a rule's name stands between < and >, and has no spaces",
    "/": "a weight stands between two slashes, as in /5/; put a word with a slash in quotes",
}
_ITEM_STARTS = ("word", "quoted", "rule", "(", "[")


def read(path: Path) -> Grammar:
    """Parse one JSGF grammar file, and drop its {tags}.

    References to rules are kept as names, and imported files are not read.
    """
    return _Parser(path).grammar()


def _text(path: Path) -> str:
    """Return a file's text. If it is not UTF-8, use the encoding that its header declares."""
    text = files.read_text(path)
    data = files.encode(text)
    header = _HEADER.match(text)
    if not header or data.decode(errors="replace") == text:
        return text
    try:
        return data.decode(header[1])
    except (LookupError, ValueError):
        cause = f"cannot be read as {header[1]}, which its header declares; save it as UTF-8"
        raise InputError(cause, path, 1) from None


def _tokens(path: Path) -> Iterator[_Token]:
    line = 1
    last_line = 1
    for match in _TOKEN.finditer(_text(path)):
        kind = str(match.lastgroup)
        text = match[0]
        if kind == "stray":
            cause = _STRAY_CAUSES.get(text, f"{text} is out of place")
            raise InputError(f"syntax error: {cause}", path, line)
        if kind == "range":
            cause = f"JSGF has no ranges such as {text}; list the choices, as in (1 | 2 | 3)"
            raise InputError(cause, path, line)
        if kind != "skipped":
            last_line = line
            yield _Token(text if kind == "symbol" else kind, text, line)
        line += text.count("\n")
    yield _Token("end", "the end of the file", last_line)


def _optional(item: Expansion) -> Alternatives:
    return Alternatives((item, NULL), (0.5, 0.5))


class _Parser:
    """A recursive-descent parser for a JSGF grammar file. It looks one token ahead."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tokens = _tokens(path)
        self._next = next(self._tokens)

    def grammar(self) -> Grammar:
        grammar = Grammar(self._path, self._path.stem)
        if self._skip_keyword("grammar"):
            grammar.name = self._expect("word", "the grammar's name").text
            self._expect(";", ";")
        while self._next.kind != "end":
            if self._skip_keyword("import"):
                name = self._expect("rule", "a name such as <grammar.rule>")
                grammar.imports.append(Reference(name.text[1:-1], name.line))
            else:
                rule = self._rule()
                first = grammar.rules.setdefault(rule.name, rule)
                if first is not rule:
                    cause = f"<{rule.name}> is already defined on line {first.line}"
                    raise InputError(cause, self._path, rule.line)
            self._expect(";", ";")
        return grammar

    def _rule(self) -> Rule:
        is_public = self._skip_keyword("public")
        token = self._expect("rule", "a JSGF rule such as public <name> = words;")
        name = token.text[1:-1]
        if name in _SPECIAL_RULES:
            raise InputError(f"<{name}> is built in, and cannot be defined", self._path, token.line)
        self._expect("=", "=")
        expansion = self._alternatives(depth=0)
        if self._next.kind == "=":
            cause = f"syntax error: the rule <{name}> does not end with ;"
            raise InputError(cause, self._path, token.line)
        return Rule(name, expansion, is_public, self._path, token.line)

    def _alternatives(self, depth: int) -> Expansion:
        if depth > limits.GRAMMAR_DEPTH:
            cause = f"brackets are nested deeper than the limit of {limits.GRAMMAR_DEPTH}"
            raise InputError(cause, self._path, self._next.line)
        items = []
        weights = []
        while True:
            weight = self._weight()
            item = self._series(depth)
            if weight > 0:
                items.append(item)
                weights.append(weight)
            if self._next.kind != "|":
                break
            self._take()
        if len(items) == 1:
            return items[0]
        total = sum(weights)
        return Alternatives(tuple(items), tuple(weight / total for weight in weights))

    def _weight(self) -> float:
        if self._next.kind != "weight":
            return 1
        token = self._take()
        weight = number_or_nan(token.text[1:-1].strip().rstrip("fFdD"))  # Java's forms, such as 8f
        if not 0 <= weight < math.inf:
            cause = f"the weight {token.text} is not a number of 0 or more"
            raise InputError(cause, self._path, token.line)
        return weight

    def _series(self, depth: int) -> Expansion:
        items = [self._item(depth)]
        while self._next.kind in _ITEM_STARTS:
            items.append(self._item(depth))
        spoken = tuple(item for item in items if item is not NULL)
        return spoken[0] if len(spoken) == 1 else Series(spoken)

    def _item(self, depth: int) -> Expansion:
        item = self._atom(depth)
        operators = set()
        while self._next.kind in ("*", "+", "tag"):
            operators.add(self._take().kind)
        if "*" in operators:
            return _optional(Repeat(item))
        return Repeat(item) if "+" in operators else item

    def _atom(self, depth: int) -> Expansion:
        if self._next.kind not in _ITEM_STARTS:
            raise self._unexpected("a word, a <rule> or a bracket")
        kind, text, line = self._take()
        if kind == "word":
            return Word(text, self._path, line)
        if kind == "quoted":
            return Word(re.sub(r"\\(.)", r"\1", text[1:-1]), self._path, line)
        if kind == "rule":
            name = text[1:-1]
            return _SPECIAL_RULES.get(name) or Reference(name, line)
        inside = self._alternatives(depth + 1)
        closing = ")" if kind == "(" else "]"
        self._expect(closing, f"{closing} to close the {kind} of line {line}")
        return inside if kind == "(" else _optional(inside)

    def _take(self) -> _Token:
        token = self._next
        self._next = next(self._tokens, token)
        return token

    def _skip_keyword(self, keyword: str) -> bool:
        is_next = self._next.kind == "word" and self._next.text.lower() == keyword
        if is_next:
            self._take()
        return is_next

    def _expect(self, kind: str, description: str) -> _Token:
        if self._next.kind != kind:
            raise self._unexpected(description)
        return self._take()

    def _unexpected(self, description: str) -> InputError:
        cause = f"syntax error at {self._next.text[:40]}: expected {description}"
        return InputError(cause, self._path, self._next.line)
