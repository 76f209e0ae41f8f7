"""Read out numbers, money, per cent and & by the rules of Unicode's CLDR."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal

from pstrain.errors import UsageError, some_of
from pstrain.text.spelling import loose

# Currencies that share a sign. The words that their names share are what people say.
_CURRENCIES = {
    **{"$": "USD CAD", "\u00a3": "GBP EGP", "\u20b9": "INR PKR", "\u20bd": "RUB BYN"},
    **{"\u20ac": "EUR", "\u00a5": "JPY", "\u20a9": "KRW", "\u20ba": "TRY", "\u20b4": "UAH"},
}
SIGNS = "".join([*_CURRENCIES, "%&"])
# "$5 million" is said as "five million dollars", so it must be one token.
MONEY_WITH_SCALE = rf"[{''.join(_CURRENCIES)}][\d.,]+\s+(?i:thousand|[mb]illion|trillion)\b"
_AMOUNT = re.compile(
    rf"""(?P<minus>(?<![\w.,])[-\u2212](?=[{SIGNS}]?\d))? (?P<before>[{SIGNS[:-1]}])?
    (?P<digits>\d+(?:[.,]\d+)* | (?<![\w.])\.\d+) (?P<scale>\s+\w+)?
    (?P<suffix>[-'\u2019]?[^\W\d_]+ | \.$)? (?P<after>[{SIGNS[:-1]}])?
    | (?P<sign>[{SIGNS}])""",
    re.VERBOSE,
)
_MAX_DIGITS = 15  # a longer number is read digit by digit
_MAX_DAY, _YEARS = 31, range(1100, 2100)


def language_code(name: str) -> str:
    """Return CLDR's name for a language, which may be typed as en-us or pt-BR."""
    from unicode_rbnf import RbnfEngine

    known = {code.lower(): code for code in RbnfEngine.get_supported_languages()} | {"nb": "no"}
    typed = name.lower().replace("-", "_")
    if code := known.get(typed) or known.get(typed.partition("_")[0]):
        return str(code)
    choices = some_of([code for code in sorted(known) if code[0] == typed[:1]] or sorted(known), 12)
    raise UsageError(f"there are no rules for numbers in '{name}'; give a code such as {choices}")


@functools.cache
def reader(language: str) -> "NumberReader":
    return NumberReader(language)


class NumberReader:
    """The ways to say the numbers and signs of one language, the likeliest first."""

    def __init__(self, language: str) -> None:
        from babel import Locale, UnknownLocaleError
        from unicode_rbnf import RbnfEngine

        self._engine, self._is_english = RbnfEngine.for_language(language), language[:2] == "en"
        try:
            self._locale = Locale.parse(language)
        except UnknownLocaleError:
            self._locale = Locale("en")

    def parts(self, token: str) -> list[list[str]]:
        """Cut a token at its numbers and signs, and return the readings of each part."""
        parts, end = [], 0
        for match in _AMOUNT.finditer(token):
            between = token[end : match.start()]
            is_range = self._is_english and end and between in ("-", "\u2013")
            readings = self._sign(match["sign"]) if match["sign"] else self._amount(match)
            parts += [["", "to"] if is_range else [between], list(dict.fromkeys(readings))]
            end = match.end()
        return [*parts, [token[end:]]] if parts else []

    def _amount(self, match: re.Match[str]) -> list[str]:
        whole, fraction = self._split(match["digits"])
        sign, suffix = match["before"] or match["after"], match["suffix"] or ""
        if whole is None:  # a date, or the number of a version
            numbers = re.findall(r"\d+", match["digits"])
            readings = [" ".join(self._integer(number)[0] for number in numbers)]
        elif fraction:
            readings = self._decimal(whole, fraction)
        elif suffix and not sign and (inflected := self._with_suffix(whole, suffix)):
            readings, suffix = inflected, ""
        else:
            readings = self._integer(whole, is_plain=not sign and whole == match["digits"])
        readings = [f"{reading} {suffix}{match['scale'] or ''}" for reading in readings]
        if sign:
            count = Decimal(f"{(whole or '0')[-9:]}.{fraction[:3]}")
            patterns = self._unit(sign, count if match["scale"] is None else Decimal(5))
            readings = [pattern.format(reading) for reading in readings for pattern in patterns]
            if sign != "%" and whole and len(fraction) == 2 and not match["scale"]:
                readings = [*self._with_cents(sign, whole, fraction), *readings]
        if match["minus"] and (negative := self._spell(-1)):
            minus = negative[0].replace(self._spell(1)[0], "")
            readings = [f"{start} {reading}" for start in (minus, "") for reading in readings]
        return readings

    def _split(self, digits: str) -> tuple[str | None, str]:
        """Return the digits before and after the point. Either comma or point may be that."""
        from babel.numbers import get_decimal_symbol

        first, *groups = re.split(r"\D", digits)
        marks, point = re.findall(r"\D", digits), get_decimal_symbol(self._locale)
        has_fraction = groups and marks[-1] not in marks[:-1]
        has_fraction = has_fraction and (marks[-1] == point or len(groups[-1]) != 3 or not first)
        fraction = groups.pop() if has_fraction else ""
        is_grouped = not groups or (len(groups[-1]) == 3 and {*map(len, groups)} <= {2, 3})
        return "".join([first, *groups]) if is_grouped else None, fraction

    def _spell(self, number: int | str, purpose: str = "CARDINAL") -> list[str]:
        """Return the number in each gender and case that the language has."""
        from unicode_rbnf import FormatOptions, FormatPurpose
        from unicode_rbnf.engine import RbnfError

        texts, options = [], FormatOptions.PRESERVE_SOFT_HYPENS
        with contextlib.suppress(ValueError, RbnfError):  # many languages have no ordinals
            result = self._engine.format_number(number, FormatPurpose[purpose], options=options)
            texts += [result.text, *result.text_by_ruleset.values()]
            if self._is_english and purpose != "YEAR":  # as in "one hundred and one"
                names = [f"spellout-{purpose.lower()}-verbose"]
                texts.append(self._engine.format_number(number, ruleset_names=names).text)
        return list(dict.fromkeys(re.sub("[-,]", " ", text) for text in texts))

    def _each_digit(self, digits: str) -> list[str]:
        text = " ".join([*self._spell(int(digit)), digit][0] for digit in digits)
        return [text, text.replace("zero", "oh")] if self._is_english else [text]

    def _integer(self, digits: str, *, is_plain: bool = False) -> list[str]:
        """Read a whole number. A plain one may also be a year, a day, or a string of digits."""
        if len(digits) > _MAX_DIGITS or not (cardinals := self._spell(number := int(digits))):
            return self._each_digit(digits)
        if self._is_english:
            cardinals += [re.sub("^one (?=hundred|thousand|million)", "a ", x) for x in cardinals]
        if not is_plain:
            return cardinals
        years = self._spell(number, "YEAR") if len(digits) in (3, 4) else []
        ordinals = self._spell(number, "ORDINAL") if 0 < number <= _MAX_DAY else []
        if self._is_english and not number:
            cardinals += ["o'clock", ""] * (len(digits) == 2)  # as in 9:00
        elif self._is_english and len(digits) == 3 and number % 100 >= 10:
            years.append(f"{self._spell(number // 100)[0]} {self._spell(number % 100)[0]}")
        if int(digits[0]) == 0:
            return [*self._each_digit(digits), *cardinals, *ordinals]
        usual = [*years, *cardinals] if number in _YEARS else [*cardinals, *years]
        return [*usual, *ordinals, *self._each_digit(digits)]

    def _with_suffix(self, digits: str, suffix: str) -> list[str]:
        """Return the readings that a suffix asks for, as in 21st, 1er and 1990s."""
        if len(digits) > _MAX_DIGITS:
            return []
        ordinals, ending = self._spell(int(digits), "ORDINAL"), loose(suffix).lstrip("-'")
        if suffix == ".":  # an ordinal in many languages, or the end of a sentence in any
            return [*self._integer(digits, is_plain=True), *ordinals * (not self._is_english)]
        if self._is_english and ending == "s":
            singulars = self._integer(digits, is_plain=True)[:2]
            return [re.sub("y$", "ie", re.sub("x$", "xe", text)) + "s" for text in singulars]
        ending = ending.translate(str.maketrans("\u00ba\u00aa", "oa"))
        return [text for text in ordinals if loose(text).endswith(ending)]

    def _decimal(self, whole: str, fraction: str) -> list[str]:
        ones = "|".join(map(re.escape, self._spell(1)))
        matches = (re.fullmatch(f"({ones})(.+)\\1", text) for text in self._spell("1.1"))
        point = min((match[2] for match in matches if match), key=len, default="")
        before = self._integer(whole or "0")[:2]
        if not int(whole[:_MAX_DIGITS] or 0):
            before = ["", *before] if not whole else [*before, ""]
        after = self._each_digit(fraction)
        if len(fraction) in (2, 3) and int(fraction[0]):
            after += self._spell(int(fraction))[:1]
        return [f"{first} {point} {second}" for first in before for second in after]

    def _with_cents(self, sign: str, whole: str, cents: str) -> Iterator[str]:
        amount, rest = self._integer(whole)[0], self._integer(cents)[0] if int(cents) else ""
        money = self._unit(sign, Decimal(whole[-9:]))[0].format(amount)
        if self._is_english and rest and sign in "$\u20ac":
            rest_in_cents = f"{rest} cent{'s' * (int(cents) != 1)}"
            if not Decimal(whole):
                yield rest_in_cents
            yield from (f"{money} and {rest_in_cents}", f"{money} {rest_in_cents}")
        yield from (f"{money} {rest}", f"{amount} {rest}")

    def _unit(self, sign: str, count: Decimal) -> list[str]:
        """Return patterns for a currency or per cent, with {} for the number."""
        from babel.numbers import get_currency_name
        from babel.units import format_unit

        if sign == "%":
            text = format_unit(count, "concentr-percent", "long", "0", self._locale)
            pattern = re.sub(r"\d+", "{} ", text).replace("%", "")
            return [pattern, pattern.replace("percent", "per cent")]

        def name(number: Decimal) -> str:
            names = (get_currency_name(x, number, self._locale) for x in _CURRENCIES[sign].split())
            own, *others = (re.split(r"[\s-]", each) for each in names)
            return next((word for word in own if others and word in others[0]), own[-1])

        # The singular is for "a $5 note".
        return [f"{{}} {name(number)}" for number in (count, Decimal(1))]

    def _sign(self, sign: str) -> Iterable[str]:
        from babel.lists import format_list

        if sign == "&":
            return [format_list(["", ""], locale=self._locale)]
        return (x.format("") for count in (5, 2, 1) for x in self._unit(sign, Decimal(count)))
