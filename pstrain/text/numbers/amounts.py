"""Expand a whole number or a decimal into words, with any currency, per cent or unit."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pstrain.text.numbers import conventions, english
from pstrain.text.numbers.numerals import MAX_DIGITS, Numerals
from pstrain.text.numbers.units import CURRENCY_SIGNS, PERCENT, Units

_YEARS = range(1100, 2100)  # a number in this range is more likely a year than a quantity
TELEPHONE_DIGITS = 7  # a number this long, with no separators, is seldom a quantity
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:(\D)\d{2,3})?(?:\1\d{2,3})*")
_FRENCH_ELISION = re.compile(r"\bde (?=[aeiou]|heure)")
_PLURAL = "100"  # after "million", a unit has the same form as after this count


class Number(NamedTuple):
    """A number as it was written, with its separators removed."""

    whole: str  # the digits before the point, if any
    decimals: str  # the digits after the point, if any
    is_plain: bool  # whether it was written as digits alone


def joined(*parts: Sequence[str]) -> list[str]:
    """Return ways to say a whole expression, given the ways to say each of its parts.

    Each part lists its usual wording first. The first result uses the usual wording of every part.
    Each further result changes one part to another of its wordings. The result is empty if any
    part's list is empty.
    """
    if not all(parts):
        return []
    usual = [part[0] for part in parts]
    texts = [" ".join(usual)]
    for index, part in enumerate(parts):
        texts += [" ".join([*usual[:index], other, *usual[index + 1 :]]) for other in part[1:]]
    return texts


class AmountReader:
    """Expands amounts, such as 12, 3.5 or $5, into the spoken words of one language.

    A reading is one way to say an amount, as a string of words. The methods return lists of
    readings, with the usual one first. A list is empty if the correct reading is not known.
    """

    def __init__(self, language: str) -> None:
        from babel.numbers import get_decimal_symbol, get_group_symbol

        self.language = language.partition("_")[0]
        self.conventions = conventions.of(language)
        self.numerals = Numerals(language)
        self.units = Units(language)
        self._point = get_decimal_symbol(self.units.locale)
        self.groups_by_spaces = get_group_symbol(self.units.locale).isspace()

    def parse(self, written: str) -> Number | None:
        """Split a number into its whole part and its decimals. Return None if it is malformed."""
        if written.isdecimal():
            return Number(written, "", is_plain=True)
        match = re.fullmatch(r"(.*)([.,])(\d+)", written)
        whole = written
        decimals = ""
        if match and match[2] not in match[1] and self._is_point(*match.groups()):
            whole = match[1]
            decimals = match[3]
        if whole and not whole.isdecimal():
            if not (_GROUPED.fullmatch(whole) and re.search(r"\D\d{3}$", whole)):
                return None
            whole = re.sub(r"\D", "", whole)
        return Number(whole, decimals, is_plain=False)

    def _is_point(self, before: str, mark: str, after: str) -> bool:
        """Return whether `mark`, between the digits `before` and `after`, is a decimal point."""
        if mark == "," and after == "000" and before.isdecimal() and int(before):
            return False  # nobody writes three zeros as decimals, but many write English thousands
        if mark == self._point or not (before.isdecimal() or before == ""):
            return True
        # A dot is used as a decimal point in every language, but 1,5 in English may be a list.
        return mark == "." and (len(after) != 3 or not before.strip("0"))

    def alone(self, number: Number) -> list[str]:
        """Return the ways to say a number that has no unit.

        If it is written only in digits, it may also be said as a year or a telephone number.
        """
        if not number.is_plain:
            return self.quantity(number)
        digits = number.whole
        one_by_one = self.numerals.digits(digits)
        if len(digits) > MAX_DIGITS:
            return one_by_one
        value = int(digits)
        cardinals = self.numerals.cardinals(value)
        is_code = len(digits) >= TELEPHONE_DIGITS and value % 1000 != 0
        if is_code or int(digits[0]) == 0:
            return [*one_by_one, *cardinals]
        if not cardinals:
            return []
        years = self.numerals.years(value) if len(digits) in (3, 4) else []
        pairs = english.in_pairs(value, self.numerals) if self.language == "en" else []
        if value in _YEARS and self.conventions.has_paired_years:
            return [*years, *cardinals, *pairs, *one_by_one]
        return [*cardinals, *years, *pairs, *one_by_one]

    def year(self, digits: str) -> list[str]:
        """Return the ways to say digits that are known to be a year."""
        if self.language in ("zh", "yue"):
            return [*self.numerals.years(int(digits)), *self.numerals.cardinals(int(digits))]
        return self.alone(Number(digits, "", is_plain=True))[:3]

    def quantity(self, number: Number, gender: str = "") -> list[str]:
        """Return the ways to say a number that counts or measures something.

        `gender` is the grammatical gender of the noun that is counted.
        """
        if len(number.whole) > MAX_DIGITS:
            return []
        if number.decimals:
            return self._decimal(number)
        value = int(number.whole)
        texts = self.numerals.cardinals(value, gender)
        if self.language == "en" and value > 1000 and value % 100 == 0:
            texts += english.in_pairs(value, self.numerals)
        return texts

    def _decimal(self, number: Number) -> list[str]:
        value = int(number.whole or "0")
        before = self.numerals.cardinals(value)[:2]
        if self.language == "en" and value == 0:
            before = [*before, "", "oh", "nought"] if number.whole else ["", *before]
        after = self.numerals.digits(number.decimals)
        if len(number.decimals) in (2, 3) and int(number.decimals[0]):
            as_whole = self.numerals.cardinals(int(number.decimals))[:1]
            is_usual = self.conventions.has_whole_decimals
            after = [*as_whole, *after] if is_usual else [*after, *as_whole]
        point = self.conventions.point or self.numerals.point
        texts = joined(before, [point], after) if point else []
        if self.language == "ru" and len(number.decimals) < len(conventions.RUSSIAN_PARTS):
            wholes = self._russian_parts(value, 0)
            parts = self._russian_parts(int(number.decimals), len(number.decimals))
            return [f"{wholes} {parts}", *texts]
        return texts

    def _russian_parts(self, count: int, n_decimal: int) -> str:
        """Return the Russian words for one side of a decimal point, such as "five tenths".

        `n_decimal` chooses the noun after `count`: 0 for whole units, 1 for tenths, 2 for
        hundredths and 3 for thousandths.
        """
        ends_in_one = count % 10 == 1 and count % 100 != 11
        ending = conventions.RUSSIAN_ENDINGS[0 if ends_in_one else 1]
        numeral = self.numerals.cardinals(count, "feminine")[0]
        return f"{numeral} {conventions.RUSSIAN_PARTS[n_decimal]}{ending}"

    def with_unit(self, number: Number, symbol: str, scale: str = "") -> list[str]:
        """Return the ways to say a number with `symbol`: a currency, per cent or a unit.

        `scale` is a word that follows the number, such as "million".
        """
        if scale:
            counts = joined(self.quantity(number), [scale])
            return self.named(counts, symbol, _PLURAL)
        # Only the last digits decide the noun's form, and Babel cannot take very many.
        whole = number.whole[-9:] or "0"
        count = f"{whole}.{number.decimals[:3]}" if number.decimals else whole
        texts = self.named(self.quantity(number, self.units.gender(symbol)), symbol, count)
        has_cents = symbol in CURRENCY_SIGNS and len(number.decimals) == 2
        if texts and has_cents and self.conventions.has_cents:
            return [*self._with_cents(number, symbol), *texts]
        return texts

    def named(self, numerals: Sequence[str], symbol: str, count: str) -> list[str]:
        """Add the name of the unit `symbol` to each of the `numerals`, inflected for `count`."""
        patterns = list(self.units.patterns(symbol, count))
        if patterns and self.language == "en":  # the singular is for "a $5 note"
            patterns += self.units.patterns(symbol, "1")
        patterns = list(dict.fromkeys(patterns))
        return [
            self._filled(pattern, numeral, symbol) for numeral in numerals for pattern in patterns
        ]

    def _filled(self, pattern: str, numeral: str, symbol: str) -> str:
        """Put a number's words into a pattern for a unit, such as "{} euros".

        The word for "of" is added where the language needs it, as in "un million d'euros".
        """
        endings = self.conventions.before_of
        if not endings or symbol == PERCENT or not re.search(f"(?:{endings})$", numeral):
            return pattern.format(numeral)
        text = " ".join(pattern.format(f"{numeral} {self.conventions.of}").split())
        return _FRENCH_ELISION.sub("d'", text) if self.language == "fr" else text

    def _with_cents(self, number: Number, sign: str) -> list[str]:
        """Return the ways to say money with two decimals: "five dollars and fifty cents"."""
        whole = Number(number.whole or "0", "", is_plain=False)
        money = self.with_unit(whole, sign)[:1]
        n_cent = int(number.decimals)
        if n_cent == 0:
            return money
        cents = self.numerals.cardinals(n_cent)[:1]
        texts = [*joined(money, cents), *joined(self.quantity(whole)[:1], cents)]
        if self.language != "en" or sign not in english.SMALL_COINS:
            return texts
        coins = joined(cents, [english.small_coin(sign, n_cent)])
        if int(whole.whole) == 0:
            return [*coins, *texts]
        return [*joined(money, ["and", ""], coins), *texts]
