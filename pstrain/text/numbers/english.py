"""Expand clock times, fractions, plurals such as 1990s and the like into English words."""

import re

from pstrain.text.numbers.numerals import Numerals

# Abbreviations after an amount of money, as in $5bn.
SCALES = {
    "k": "thousand",
    "m": "million",
    "mn": "million",
    "b": "billion",
    "bn": "billion",
    "tn": "trillion",
}
SMALL_COINS = {
    "$": ("cent", "cents"),
    "US$": ("cent", "cents"),
    "\u20ac": ("cent", "cents"),
    "\u00a3": ("penny", "pence"),
}
# What a letter after a number may stand for, as in 5m. The letter's name is the first reading.
LETTER_MEANINGS = {
    "m": ("meters", "million", "minutes"),
    "k": ("thousand",),
    "g": ("grams",),
    "l": ("liters",),
    "t": ("tons",),
    "v": ("volts",),
    "w": ("watts",),
    "x": ("times",),
}
_PARTS = {2: ("half", "halves"), 4: ("quarter", "quarters")}
_USUAL_DENOMINATORS = frozenset((*range(2, 11), 16, 32, 64, 100, 1000))


def small_coin(sign: str, count: int) -> str:
    """Return the name of `count` hundredths of a currency, such as "cent" or "pence"."""
    singular, several = SMALL_COINS[sign]
    return singular if count == 1 else several


def ordinal_ending(number: int) -> str:
    if number % 100 in (11, 12, 13):
        return "th"
    return {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")


def plural(numeral: str) -> str:
    """Return the plural of an English number word, such as "nineties" for "ninety"."""
    numeral = re.sub(r"^(one|a) (?=\w+$)", "", numeral)
    if numeral.endswith("y"):
        return f"{numeral[:-1]}ies"
    return f"{numeral}es" if numeral.endswith("x") else f"{numeral}s"


def in_pairs(number: int, numerals: Numerals) -> list[str]:
    """Say a number in two groups: "three eighty" for 380, or "twenty oh five" for 2005.

    The result is a list, which is empty if the number is not said in that way.
    """
    hundreds, rest = divmod(number, 100)
    if not 1 <= hundreds <= 99:
        return []
    start = numerals.cardinals(hundreds)[0]
    if rest:
        return [f"{start} {_two_digits(rest, numerals)[0]}"]
    return [f"{start} hundred"] if hundreds % 10 else []


def _two_digits(number: int, numerals: Numerals) -> list[str]:
    name = numerals.cardinals(number)[0]
    return [name] if number >= 10 else [f"oh {name}", f"zero {name}"]


def clock(hour: int, minute: int, half_of_day: str, numerals: Numerals) -> list[str]:
    """Return the ways to say a time of day in English.

    `half_of_day` is "a" if am follows the time, "p" if pm does, and otherwise empty.
    """
    written = numerals.cardinals(hour)[0]
    on_dial = numerals.cardinals(hour % 12 or 12)[0]
    if minute:
        minutes = _two_digits(minute, numerals)
        texts = [f"{start} {end}" for start in (written, on_dial) for end in minutes]
        texts += _past_or_to(hour, minute, numerals)
    elif half_of_day:
        texts = [written, f"{written} o'clock"]
    elif hour in (0, 24):
        texts = ["midnight", f"{written} hundred"]
    elif hour <= 12:
        texts = [f"{written} o'clock", written]
        if hour == 12:
            texts.append("noon")
    else:
        texts = [f"{written} hundred", f"{on_dial} o'clock", f"{on_dial} p m", written]
    if not half_of_day:
        return texts
    endings = (f"{half_of_day} m", f"{half_of_day}.m.")
    return [f"{text} {ending}" for text in texts for ending in endings]


def _past_or_to(hour: int, minute: int, numerals: Numerals) -> list[str]:
    """Return the ways to say a time with "past" or "to", such as "ten past six"."""
    if minute % 5:
        return []
    is_past = minute <= 30
    count = minute if is_past else 60 - minute
    nearest = hour if is_past else hour + 1
    ending = f"{'past' if is_past else 'to'} {numerals.cardinals(nearest % 12 or 12)[0]}"
    starts = {15: ["quarter", "a quarter"], 30: ["half"]}.get(count, numerals.cardinals(count)[:1])
    return [f"{start} {ending}" for start in starts]


def fraction(numerator: int, denominator: int, numerals: Numerals) -> list[str]:
    """Return the ways to say a proper fraction in English, or none for 24/7 or 9/11."""
    if not 0 < numerator < denominator or denominator not in _USUAL_DENOMINATORS:
        return []
    ordinal = numerals.ordinals(denominator)[0].removeprefix("one ")
    parts = [_PARTS.get(denominator, (ordinal, f"{ordinal}s"))]
    if denominator == 4:
        parts.append(("fourth", "fourths"))
    if numerator > 1:
        return [f"{numerals.cardinals(numerator)[0]} {several}" for _, several in parts]
    article = "an" if denominator == 8 else "a"
    return [f"{start} {one}".strip() for one, _ in parts for start in ("one", article, "")]
