"""The words for whole numbers, from the rules in Unicode's CLDR data, with known faults fixed.

The library unicode-rbnf applies the rules. A language has several rule sets, one for each kind of
numeral, such as feminine cardinals or ordinals.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any

from pstrain.errors import UsageError, some_of

MAX_DIGITS = 15  # CLDR has no words for longer numbers
_N_CACHED_PARTS = 100_000

_SPACE_AND_JOINTS = re.compile(r"[\s,-]+")
_UNFINISHED = re.compile(r"[\d$#]")  # a rule that gives up leaves digits or its own syntax

_COUNT = "\u2190%spellout-cardinal-masculine\u2190"
_REST = "[ \u2192\u2192];"


def _lithuanian(stem: str, one: str, few: str, other: str) -> str:
    forms = f"one{{{stem}{one}}}few{{{stem}{few}}}other{{{stem}{other}}}"
    return f"{_COUNT} $(cardinal,{forms})${_REST}"


# Rules that replace those of unicode-rbnf, each keyed by the first number that it applies to. The
# library reads Lithuanian 100000 as "a hundred" and Slovene 3000 as "two thousand", and it writes
# the Lao zero in Thai.
_MENDED_RULES = {
    "lo": {0: "\u0eaa\u0eb9\u0e99;"},
    "lt": {
        2000: _lithuanian("t\u016bkstan", "tis", "\u010diai", "\u010di\u0173"),
        2 * 10**6: _lithuanian("milijon", "as", "ai", "\u0173"),
        2 * 10**9: _lithuanian("milijard", "as", "ai", "\u0173"),
        2 * 10**12: _lithuanian("trilijon", "as", "ai", "\u0173"),
    },
    "sl": {
        3000: f"{_COUNT} tiso\u010d{_REST}",
        3 * 10**6: f"{_COUNT} milijone{_REST}",
        3 * 10**9: f"{_COUNT} milijarde{_REST}",
        3 * 10**12: f"{_COUNT} bilijone{_REST}",
    },
}
# Past these numbers the library's words are wrong, and we have no better ones.
_LARGEST = {
    "bs": 999,  # 1000 becomes "unit thousand"
    "ga": 19_999,  # 20000 loses its "thousand"
    "lo": 99,  # the hundreds and thousands are in Thai
    "zu": 999,  # different thousands get the same words
}
_LARGEST_ORDINAL = {"hu": 39, "lo": 0, "my": 99}  # later ones lose their endings, or are in Thai


def language_code(name: str) -> str:
    """Return the code of a language in Unicode's locale data, given a name such as pt-BR."""
    from unicode_rbnf import RbnfEngine

    known = {code.lower(): code for code in RbnfEngine.get_supported_languages()}
    known |= {"nb": "no", "cmn": "zh", "zh_tw": "zh_Hant", "zh_hk": "zh_Hant"}
    typed = name.lower().replace("-", "_")
    code = known.get(typed) or known.get(typed.partition("_")[0])
    if code:
        return str(code)
    choices = some_of([code for code in sorted(known) if code[0] == typed[:1]] or sorted(known), 12)
    raise UsageError(f"there are no rules for numbers in '{name}'; give a code such as {choices}")


class Numerals:
    """Spells out whole numbers as the words of one language.

    Most methods return a list of ways to say a number. It has the usual one first, and may be
    empty.
    """

    def __init__(self, language: str) -> None:
        from unicode_rbnf import RbnfEngine

        self._language = language.partition("_")[0]
        self._engine = RbnfEngine.for_language(language)
        usual = self._engine.format_number(1).text_ruleset
        if self._language in ("zh", "yue"):  # its usual rules write zero as in a date
            usual = "spellout-cardinal"
        self._cardinal_rules = [usual, *self._rule_sets("spellout-cardinal")]
        plain = ("spellout-ordinal", "spellout-ordinal-masculine")
        ordinal_rules = self._rule_sets("spellout-ordinal")
        self._ordinal_rules = sorted(ordinal_rules, key=lambda name: name not in plain)
        for start, rule in _MENDED_RULES.get(language, {}).items():
            for name in self._rule_sets("spellout-cardinal"):
                self._engine.add_rule(str(start), rule, name)
        # The library calls this method again for each part of a number, and the parts recur.
        self._format = self._engine.iter_format_number
        cached = functools.lru_cache(maxsize=_N_CACHED_PARTS, typed=True)(self._formatted)
        self._engine.iter_format_number = cached  # type: ignore[method-assign]
        self.in_form = functools.lru_cache(maxsize=10_000)(self._in_form)

    def _formatted(self, number: int | str, ruleset_name: str, **options: Any) -> tuple[str]:
        return ("".join(self._format(number, ruleset_name, **options)),)

    def _rule_sets(self, prefix: str) -> list[str]:
        names = [name for name, rules in self._engine.rulesets.items() if not rules.is_private]
        # The financial numerals of Chinese and Japanese differ only in writing.
        return [name for name in names if name.startswith(prefix) and "financial" not in name]

    def _in_form(self, number: int | str, rule_set: str) -> str:
        """Spell out a number by a Unicode CLDR rule set, such as "spellout-ordinal".

        Return "" if the rule set has no correct words for the number.
        """
        from unicode_rbnf.engine import RbnfError

        if abs(float(number)) > _LARGEST.get(self._language, 10**MAX_DIGITS - 1):
            return ""
        try:
            # Unlike format_number, this keeps the soft hyphens between a long numeral's parts.
            text = "".join(self._engine.iter_format_number(number, rule_set))
        except RbnfError:
            return ""
        return "" if _UNFINISHED.search(text) else _SPACE_AND_JOINTS.sub(" ", text).strip()

    def _in_forms(self, number: int | str, rule_sets: Iterable[str]) -> list[str]:
        texts = (self.in_form(number, name) for name in rule_sets)
        return list(dict.fromkeys(filter(None, texts)))

    def cardinals(self, number: int, gender: str = "") -> list[str]:
        """Return the words for a cardinal number, in each grammatical gender and case.

        The form in the given `gender` comes first. If no gender is given, the form that is used for
        counting comes first.
        """
        preferred = [f"spellout-cardinal-{gender}"] if gender else []
        texts = self._in_forms(number, [*preferred, *self._cardinal_rules])
        if self._language == "en":
            texts += [re.sub("^one (?=hundred|thousand|million)", "a ", text) for text in texts]
        return list(dict.fromkeys(texts))

    def ordinals(self, number: int) -> list[str]:
        if number > _LARGEST_ORDINAL.get(self._language, number):
            return []
        return self._in_forms(number, self._ordinal_rules)

    def years(self, number: int) -> list[str]:
        if self._language in ("zh", "yue", "ja"):  # the library drops the zeros of these
            return [text.replace(" ", "") for text in self.digits(str(number))]
        return self._in_forms(number, ["spellout-numbering-year"])

    def digits(self, digits: str) -> list[str]:
        """Return the ways to say a string of digits one by one."""
        words = [self.in_form(int(digit), self._cardinal_rules[0]) for digit in digits]
        if not all(words):
            return []
        text = " ".join(words)
        if self._language == "en":
            return list(dict.fromkeys([text, text.replace("zero", "oh")]))
        if self._language in ("zh", "yue", "ja"):  # dictionaries have either spelling of zero
            spellings = (re.sub("[\u96f6\u3007]", zero, text) for zero in "\u96f6\u3007")
            return list(dict.fromkeys(spellings))
        return [text]

    @functools.cached_property
    def point(self) -> str:
        """The word for the decimal point, as in "seven point seven".

        It is "" if the language does not say a decimal as two plain numbers with a word between.
        """
        for name in self._cardinal_rules:
            seven = re.escape(self.in_form(7, name))
            match = re.fullmatch(f"{seven}(.+){seven}", self.in_form("7.7", name))
            if seven and match:
                return match[1].strip()
        return ""

    @functools.cached_property
    def minus(self) -> str:
        """The pattern for saying a negative number, such as "minus {}", or "" if it is unknown."""
        name = self._cardinal_rules[0]
        return self.in_form(-7, name).replace(self.in_form(7, name), " {} ")
