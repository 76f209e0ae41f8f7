"""Read a JSGF grammar with the files that it imports, and resolve and check its references."""

import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pstrain.errors import InputError
from pstrain.formats.text import jsgf
from pstrain.formats.text.fsg import Word
from pstrain.formats.text.jsgf import Alternatives, Expansion, Grammar, Reference, Repeat, Rule

_SUFFIXES = (".gram", ".jsgf")
_SEARCH_PATH = "JSGF_PATH"  # the variable in which PocketSphinx's users list folders of grammars


class _Use(NamedTuple):
    """A reference from one JSGF rule to another, and its position in the referring `rule`."""

    rule: Rule
    reference: Reference
    can_be_first: bool  # no word has to be spoken before it
    is_last: bool  # nothing can follow it


class RuleSet:
    """The rules of a JSGF grammar and of the grammars that it imports.

    `targets` maps each rule reference, such as <digit>, to the rule that it names. A grammar is
    refused if it refers to an undefined rule, or if a rule is recursive anywhere but at its end.
    """

    def __init__(self, path: Path) -> None:
        self.main = jsgf.read(path)
        self.grammars = [self.main]
        self.targets: dict[Reference, Rule] = {}
        self._by_file = {path.resolve(): self.main}
        for grammar in self.grammars:  # the list grows as imports are read
            self._resolve_all(grammar)
        self._check_recursion()

    def active(self, top_rule: str | None = None) -> list[Rule]:
        """Return the grammar's start rules: `top_rule` if it is given, or else all public rules."""
        if top_rule is not None:
            name = top_rule.strip("<>").rpartition(".")[2]
            if name not in self.main.rules:
                raise InputError(f"has no rule <{name}>, which toprule names", self.main.path)
            return [self.main.rules[name]]
        rules = [rule for rule in self.main.rules.values() if rule.is_public]
        if not rules:
            cause = "has no public rule; write public before each rule that may be spoken"
            raise InputError(cause, self.main.path)
        return rules

    def _resolve_all(self, grammar: Grammar) -> None:
        """Record in `targets` which rule each rule reference of one JSGF file names.

        The files that it imports are read as needed.
        """
        imported: dict[str, set[Rule]] = {}
        for reference in grammar.imports:
            for name, rule in self._imported(reference, grammar):
                imported.setdefault(name, set()).add(rule)
        for rule in grammar.rules.values():
            for reference in _references(rule.expansion):
                self.targets[reference] = self._resolve(reference, grammar, imported)

    def _imported(self, reference: Reference, importer: Grammar) -> Iterator[tuple[str, Rule]]:
        """Yield (name, rule) for each rule that one JSGF import statement brings in.

        Each rule is yielded twice: under its simple name, and under the name grammar.rule.
        """
        full_name, _, rule_name = reference.name.rpartition(".")
        if not full_name:
            cause = f"import <{reference.name}> must name a grammar too, as in <grammar.rule>"
            raise InputError(cause, importer.path, reference.line)
        if rule_name == "*":
            source = self._grammar_of(reference, importer)
            rules = [rule for rule in source.rules.values() if rule.is_public]
        else:
            rules = [self._public_rule(reference, importer)]
        short_name = full_name.rpartition(".")[2]
        for rule in rules:
            yield rule.name, rule
            yield f"{short_name}.{rule.name}", rule

    def _resolve(
        self, reference: Reference, grammar: Grammar, imported: dict[str, set[Rule]]
    ) -> Rule:
        """Return the rule that a reference names: a local rule first, and then an imported one."""
        name = reference.name
        qualifier, _, simple_name = name.rpartition(".")
        is_local = qualifier in ("", grammar.name, grammar.name.rpartition(".")[2])
        if name in grammar.rules:
            return grammar.rules[name]
        if is_local and simple_name in grammar.rules:
            return grammar.rules[simple_name]
        candidates = imported.get(name, set())
        if len(candidates) == 1:
            return next(iter(candidates))
        if candidates:
            places = " and ".join(sorted(str(rule.path) for rule in candidates))
            cause = f"<{name}> is imported from {places}; write it with its grammar's full name"
            raise InputError(cause, grammar.path, reference.line)
        if not is_local:  # a full name needs no import
            return self._public_rule(reference, grammar)
        cause = f"the rule <{name}> is not defined{_suggestion(name, [*grammar.rules, *imported])}"
        raise InputError(cause, grammar.path, reference.line)

    def _public_rule(self, reference: Reference, importer: Grammar) -> Rule:
        source = self._grammar_of(reference, importer)
        name = reference.name.rpartition(".")[2]
        rule = source.rules.get(name)
        if rule and rule.is_public:
            return rule
        if rule:
            cause = f"the rule <{reference.name}> is not public in {source.path}"
        else:
            hint = _suggestion(name, list(source.rules))
            cause = f"the rule <{reference.name}> is not defined in {source.path}{hint}"
        raise InputError(cause, importer.path, reference.line)

    def _grammar_of(self, reference: Reference, importer: Grammar) -> Grammar:
        """Return the grammar that a reference such as <grammar.rule> names.

        Its file is read only the first time.
        """
        full_name = reference.name.rpartition(".")[0]
        if full_name == importer.name:
            return importer
        places = list(self._places(full_name, importer))
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            cause = f"<{reference.name}> cannot be imported: there is no file {places[0]}"
            raise InputError(cause, importer.path, reference.line)
        if path.resolve() not in self._by_file:
            self.grammars.append(jsgf.read(path))
            self._by_file[path.resolve()] = self.grammars[-1]
        source = self._by_file[path.resolve()]
        if "." in full_name and "." in source.name and source.name != full_name:
            cause = f"<{reference.name}> cannot be imported: {path} is the grammar {source.name}"
            raise InputError(cause, importer.path, reference.line)
        return source

    def _places(self, full_name: str, importer: Grammar) -> Iterator[Path]:
        """Yield the paths at which to look for the imported grammar `full_name`, in order."""
        folders = [importer.path.parent, *_package_root(importer)]
        folders += [self.main.path.parent, *_package_root(self.main)]
        folders += map(Path, filter(None, os.environ.get(_SEARCH_PATH, "").split(os.pathsep)))
        for stem in full_name.replace(".", "/"), full_name, full_name.rpartition(".")[2]:
            for folder in folders:
                for suffix in _SUFFIXES:
                    yield folder / f"{stem}{suffix}"

    def _check_recursion(self) -> None:
        """Refuse left and centre recursion. JSGF allows only right recursion, which is a loop."""
        rules = [rule for grammar in self.grammars for rule in grammar.rules.values()]
        referring = [rule for rule in rules if any(_references(rule.expansion))]
        self._silent = {rule for rule in rules if self._can_be_silent(rule.expansion, set())}
        while True:  # a rule is also silent if it can consist of silent rules
            more = [
                rule
                for rule in referring
                if rule not in self._silent and self._can_be_silent(rule.expansion, self._silent)
            ]
            if not more:
                break
            self._silent.update(more)
        uses = [use for rule in referring for use in self._uses(rule, rule.expansion, True, True)]
        advice = "a rule may refer to itself only at its end, so use + or * to repeat"
        for use in self._in_cycles([use for use in uses if use.can_be_first]):
            raise self._recursion_error(use, "is left-recursive", advice)
        for use in self._in_cycles(uses):
            if not use.is_last:
                raise self._recursion_error(use, "is recursive in its middle", advice)

    def _recursion_error(self, use: _Use, fault: str, advice: str) -> InputError:
        is_direct = self.targets[use.reference] is use.rule
        route = "" if is_direct else f", through <{use.reference.name}>"
        cause = f"the rule <{use.rule.name}> {fault}{route}; {advice}"
        return InputError(cause, use.rule.path, use.reference.line)

    def _can_be_silent(self, item: Expansion, silent: set[Rule]) -> bool:
        """Return whether `item`, a part of a JSGF rule, can match an empty sequence of words.

        `silent` holds the rules that are already known to match an empty sequence.
        """
        if isinstance(item, Word):
            return False
        if isinstance(item, Reference):
            return self.targets[item] in silent
        if isinstance(item, Repeat):
            return self._can_be_silent(item.item, silent)
        parts = (self._can_be_silent(part, silent) for part in item.items)
        return any(parts) if isinstance(item, Alternatives) else all(parts)

    def _uses(
        self, rule: Rule, item: Expansion, can_be_first: bool, is_last: bool
    ) -> Iterator[_Use]:
        """Yield each reference to a rule that occurs in `item`, a part of the JSGF `rule`.

        `can_be_first` says that no word of the rule has to come before `item`. `is_last` says that
        nothing in the rule can follow it.
        """
        if isinstance(item, Reference):
            yield _Use(rule, item, can_be_first, is_last)
        elif isinstance(item, Repeat):
            yield from self._uses(rule, item.item, can_be_first, False)
        elif isinstance(item, Alternatives):
            for part in item.items:
                yield from self._uses(rule, part, can_be_first, is_last)
        elif not isinstance(item, Word):
            for position, part in enumerate(item.items, 1):
                ends = is_last and position == len(item.items)
                yield from self._uses(rule, part, can_be_first, ends)
                can_be_first = can_be_first and self._can_be_silent(part, self._silent)

    def _in_cycles(self, uses: Sequence[_Use]) -> list[_Use]:
        """Return those references between JSGF rules that take part in a recursion.

        They are the edges that lie on a cycle, in the graph whose edges are the `uses`.
        """
        if not uses:
            return []
        from scipy.sparse import csgraph, csr_array

        numbers: dict[Rule, int] = {}
        sources = [numbers.setdefault(use.rule, len(numbers)) for use in uses]
        targets = [numbers.setdefault(self.targets[use.reference], len(numbers)) for use in uses]
        graph = csr_array(([1] * len(uses), (sources, targets)), shape=(len(numbers),) * 2)
        _, groups = csgraph.connected_components(graph, connection="strong")
        links = zip(uses, sources, targets, strict=True)
        return [use for use, source, target in links if groups[source] == groups[target]]


def _references(item: Expansion) -> Iterator[Reference]:
    if isinstance(item, Reference):
        yield item
    elif isinstance(item, Repeat):
        yield from _references(item.item)
    elif not isinstance(item, Word):
        for part in item.items:
            yield from _references(part)


def _package_root(grammar: Grammar) -> list[Path]:
    """Return a list of the root folder of a JSGF grammar's package, or an empty list.

    For the grammar com.acme.commands in src/com/acme/, the root is src.
    """
    package = tuple(grammar.name.split(".")[:-1])
    folder = grammar.path.resolve().parent
    if package and folder.parts[-len(package) :] == package:
        return [folder.parents[len(package) - 1]]
    return []


def _suggestion(name: str, known: list[str]) -> str:
    by_lower_case = {rule.lower(): rule for rule in ["NULL", "VOID", *known]}
    similar = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean <{by_lower_case[similar[0]]}>?" if similar else ""
