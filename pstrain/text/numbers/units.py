"""The spoken names of currencies, per cent and units of measure, from Unicode's CLDR data."""

import functools
import re
from decimal import Decimal

from pstrain.text.numbers import conventions

# For each sign, its currency, and then another currency with the same name. People say only the
# word that the two names share: "dollars", without "US" or "Canadian".
_CURRENCIES = {
    "$": ("USD", "CAD"),
    "US$": ("USD", "CAD"),
    "R$": ("BRL",),
    "\u00a3": ("GBP", "EGP"),
    "\u20ac": ("EUR",),
    "\u00a5": ("JPY",),
    "\u20a9": ("KRW",),
    "\u20ba": ("TRY",),
    "\u20b4": ("UAH",),
    "\u20b9": ("INR",),
    "\u20bd": ("RUB",),
}
CURRENCY_SIGNS = tuple(_CURRENCIES)
PERCENT = "%"
HOUR = "h"

# Symbols that have one meaning. A single letter such as m has several, and is said as a letter.
_MEASURES = {
    "km": "length-kilometer",
    "cm": "length-centimeter",
    "mm": "length-millimeter",
    "ft": "length-foot",
    "kg": "mass-kilogram",
    "mg": "mass-milligram",
    "lb": "mass-pound",
    "lbs": "mass-pound",
    "oz": "mass-ounce",
    "ml": "volume-milliliter",
    "m\u00b2": "area-square-meter",
    "km\u00b2": "area-square-kilometer",
    "m\u00b3": "volume-cubic-meter",
    "km/h": "speed-kilometer-per-hour",
    "m/s": "speed-meter-per-second",
    "mph": "speed-mile-per-hour",
    HOUR: "duration-hour",
    "min": "duration-minute",
    "ms": "duration-millisecond",
    "\u00b0": "angle-degree",
    "\u00b0C": "temperature-celsius",
    "\u00b0F": "temperature-fahrenheit",
    "\u2103": "temperature-celsius",  # these two are single characters, usual in East Asia
    "\u2109": "temperature-fahrenheit",
    "Hz": "frequency-hertz",
    "kHz": "frequency-kilohertz",
    "MHz": "frequency-megahertz",
    "GHz": "frequency-gigahertz",
    "kB": "digital-kilobyte",
    "KB": "digital-kilobyte",
    "MB": "digital-megabyte",
    "GB": "digital-gigabyte",
    "TB": "digital-terabyte",
    "kW": "power-kilowatt",
    "kWh": "energy-kilowatt-hour",
    "\u043a\u043c": "length-kilometer",  # these four are in Cyrillic
    "\u0441\u043c": "length-centimeter",
    "\u043c\u043c": "length-millimeter",
    "\u043a\u0433": "mass-kilogram",
}
MEASURES = tuple(_MEASURES)

# CLDR's data in Babel has no genders. Of the units above, these are the feminine ones.
_FEMININE = re.compile(
    r"\w+[a\u0103\u0430\u044f]|livre|roupie|heure|\w*seconde|minute|stunde", re.I
)
_NEUTER_IN_O = ("bg", "cs", "pl", "sk")  # languages in which "euro" is neuter


class Units:
    """The spoken names of currencies and units of measure in one language.

    A name is given as a pattern with {} in the place of the number, such as "{} meters".
    """

    def __init__(self, language: str) -> None:
        from babel import Locale, UnknownLocaleError

        self._conventions = conventions.of(language)
        try:
            self.locale = Locale.parse(language)
        except UnknownLocaleError:
            self.locale = Locale("root")
        self.patterns = functools.lru_cache(maxsize=10_000)(self._patterns)

    def _patterns(self, symbol: str, count: str) -> tuple[str, ...]:
        """Return the patterns for `count` of a unit, such as "{} meters". There may be none."""
        if symbol in _CURRENCIES:
            name = self._currency(symbol, Decimal(count))
            return (f"{{}} {name}",) if name else ()
        if symbol == PERCENT and self._conventions.percent:
            return self._conventions.percent
        unit = "concentr-percent" if symbol == PERCENT else _MEASURES[symbol]
        pattern = self._measure(unit, Decimal(count))
        # Where CLDR has no name, it falls back on the symbol.
        has_letters = re.search(r"[^\W\d]{2}|[^\x00-\x7f]", pattern)
        has_name = has_letters and not re.search("[%\u00b0/.]", pattern)
        is_symbol = pattern.replace("{}", "").strip().lower() in (symbol.lower(), "hr")
        return (pattern,) if has_name and not is_symbol else ()

    def gender(self, symbol: str) -> str:
        """Return the grammatical gender that a numeral takes before a unit, as CLDR names it."""
        for pattern in self.patterns(symbol, "1")[:1]:
            noun = pattern.replace("{}", "").split()[0]
            if _FEMININE.fullmatch(noun):
                return "feminine"
            if noun.endswith(("o", "\u043e")) and self.locale.language in _NEUTER_IN_O:
                return "neuter"
        return self._conventions.gender

    def _measure(self, unit: str, count: Decimal) -> str:
        from babel.units import UnknownUnitError, format_unit

        try:
            text = format_unit(count, unit, "long", "0", self.locale)
        except UnknownUnitError:
            return ""
        if unit in text:  # before 2.19, Babel gives the id of a unit that the language lacks
            return ""
        # Arabic and Hebrew say some counts by the noun's form alone, with no place for a numeral.
        return re.sub(r"\d+", " {} ", text) if re.search(r"\d", text) else ""

    def _currency(self, sign: str, count: Decimal) -> str:
        """Return the spoken name of a currency sign, inflected for `count`, or "" if unknown.

        The country is left out, so that $ is "dollars" and not "US dollars".
        """
        own_name = self._conventions.currencies.get(sign.removeprefix("US"))
        if own_name is not None:
            return own_name
        code, *namesakes = _CURRENCIES[sign]
        words = self._words(code, count)
        if words == [code]:
            return ""
        for namesake in namesakes:
            others = self._words(namesake, count)
            shared = [word for word in words if word in others]
            if shared:
                return shared[0]
        if len(words) == 1 or code == "EUR":
            return " ".join(words)
        # The name of the country is on the same side of the noun as it is for dollars.
        dollars = self._words("CAD", count)
        others = self._words("AUD", count)
        if dollars[0] == others[0]:
            return words[0]
        return words[-1] if dollars[-1] == others[-1] else ""

    def _words(self, code: str, count: Decimal) -> list[str]:
        from babel.numbers import get_currency_name

        return re.split(r"[\s-]+", get_currency_name(code, count, self.locale))
