"""Expand times of day and dates into spoken words.

A number is also expanded here if a neighbouring word shows it to be an ordinal, as in "May 5".
"""

import datetime
import re

from pstrain.text.numbers import english, units
from pstrain.text.numbers.amounts import AmountReader, Number, joined
from pstrain.text.spelling import PUNCTUATION

_HALF_OF_DAY = r"(?P<half>[apAP])\.?[mM]\.?"
_CLOCK = re.compile(
    rf"""(?P<hour>\d\d?) (?:(?P<mark>[:.]|\ ?h\ ?)(?P<minute>\d\d))?
    (?:\ ?{_HALF_OF_DAY}|\ ?(?P<word>Uhr|uur))?""",
    re.VERBOSE,
)
_ISO_DATE = re.compile(r"(\d{4})([-/.])(\d\d?)\2(\d\d?)")
_DATE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})")
_DAY = re.compile(r"(\d{1,3})(\.?)[,.;:!?)]*")


def looks_like_date(form: str) -> bool:
    return bool(_ISO_DATE.fullmatch(form) or _DATE.fullmatch(form))


class TimeReader:
    """Expands times of day and dates into the spoken words of one language.

    The methods return lists of ways to say a text, with the usual one first. A list is empty if the
    text is not a time or a date, or if the correct words are not known.
    """

    def __init__(self, amounts: AmountReader) -> None:
        self._amounts = amounts
        self._numerals = amounts.numerals
        self._conventions = amounts.conventions
        self._language = amounts.language
        self._is_english = self._language == "en"
        self._months = self._amounts.units.locale.months["format"]["wide"]
        self._month_names = {name.lower() for name in self._months.values()}
        if self._is_english:
            short_names = amounts.units.locale.months["format"]["abbreviated"].values()
            self._month_names.update(name.lower() for name in short_names)

    def clock(self, form: str) -> list[str]:
        """Return the ways to say a time of day, such as 9:30, 9 h 30 or 9.30pm."""
        match = _CLOCK.fullmatch(form)
        if not match or (match["word"] and match["word"] != self._conventions.clock_word):
            return []
        hour = int(match["hour"])
        minute = int(match["minute"] or "0")
        half_of_day = (match["half"] or "").lower()
        # By itself, 9.30 is a decimal.
        is_time = half_of_day or match["word"] or match["mark"] not in (None, ".")
        if not is_time or hour > 24 or minute > 59:
            return []
        if self._is_english:
            return english.clock(hour, minute, half_of_day, self._numerals)
        if half_of_day:
            return []
        hours = self._numerals.cardinals(hour, self._conventions.hour_gender)[0]
        if hour == 2 and self._language in ("zh", "yue"):
            hours = self._numerals.cardinals(2, "alternate2")[0]
        minutes = self._numerals.cardinals(minute)[0]
        with_unit = self._amounts.with_unit(Number(str(hour), "", False), units.HOUR)
        fields = {
            "h": hours,
            "hours": with_unit[0] if with_unit else hours,
            "m": minutes,
            "mm": minutes if minute >= 10 else self._numerals.digits(f"{minute:02}")[0],
        }
        patterns = self._conventions.clock if minute else self._conventions.full_hour
        return [pattern.format_map(fields) for pattern in patterns]

    def date(self, form: str) -> list[str]:
        """Return the ways to say a date that is written in digits, such as 3/4/2020."""
        match = _ISO_DATE.fullmatch(form)
        if match:
            year, _, month, day = match.groups()
            return self._day_of_year(year, month, day)
        match = _DATE.fullmatch(form)
        if not match:
            return []
        first, _, second, year = match.groups()
        day_first = self._day_of_year(year, second, first)
        if not self._is_english:
            return day_first
        month_first = self._day_of_year(year, first, second)
        if not (day_first or month_first):
            return []
        numerals = (self._numerals.cardinals(int(text))[:1] for text in (first, second))
        as_written = joined(*numerals, self._amounts.year(year)[:1])
        if day_first and month_first and day_first != month_first:
            # 3/4/2020 is in March or in April, and only the audio can tell.
            return [*as_written, *month_first[:3], *day_first[:3]]
        return [*(day_first or month_first), *as_written]

    def _day_of_year(self, year: str, month: str, day: str) -> list[str]:
        try:
            date = datetime.date(int(year), int(month), int(day))
        except ValueError:
            return []
        days = self._numerals.cardinals(date.day)[:1]
        if date.day <= self._conventions.ordinal_days:
            ordinals = self._numerals.ordinals(date.day)
            days = ordinals[:3] if self._language == "de" else ordinals[:1]  # German has cases
        if self._language == "de":
            days.sort(key=lambda text: not text.endswith("r"))
        return [
            pattern.format(day=day_text, month=self._month(date.month), year=year_text)
            for year_text in self._amounts.year(year)[:2]
            for day_text in days
            for pattern in self._conventions.date
        ]

    def _month(self, number: int) -> str:
        """Return the spoken name of the month with this number.

        Unicode's locale data writes the Japanese names with digits, which must become words.
        """
        return re.sub(r"\d+", self._numerals.cardinals(number)[0], self._months[number])

    def beside(self, before: str, written: str, after: str) -> list[str] | None:
        """Return the ways to say the number `written`, if its neighbouring tokens decide them.

        Examples are "May 5", "am 3. Mai" and "1 Uhr". Return None if the tokens `before` and
        `after` decide nothing. Return an empty list if the number is an ordinal, but the language's
        ordinals are not known.
        """
        ending = self._conventions.ordinal_after.get(before.lower(), "")
        dates = self.date(written.rstrip(PUNCTUATION)) if ending else []
        if dates:
            return sorted(dates, key=lambda text: not text.split()[0].endswith(ending))
        match = _DAY.fullmatch(written)
        if not match:
            return None
        value = int(match[1])
        gender = self._conventions.gender_before.get(after.strip(PUNCTUATION).lower())
        if gender and written.isdecimal():
            return self._numerals.cardinals(value, gender)
        precedes_month = written == match[1] + match[2] and self._is_month(after)
        if match[2] and self._conventions.has_ordinal_dot:
            has_article = self._language == "de" and before.lower() in ("der", "die", "das")
            if not (precedes_month or ending or has_article or after[:1].islower()):
                return None
            ordinals = self._numerals.ordinals(value)
            return sorted(ordinals, key=lambda text: not text.endswith(ending))
        if not 0 < value <= self._conventions.ordinal_days or self._conventions.has_ordinal_dot:
            return None
        ordinal = self._numerals.ordinals(value)[:1]
        cardinal = self._numerals.cardinals(value)[:1]
        # Punctuation separates a month from the number, except for the dot of "Dec." and the like.
        is_next = before.isalpha() or (
            before.endswith(".") and len(before) == 4 and before != "May."
        )
        if self._is_english and is_next and self._is_month(before):
            return [*joined(["", "the"], ordinal), *cardinal]
        if not precedes_month or match[2]:
            return None
        if self._is_english:
            return [*joined(["", "the"], ordinal, ["of", ""]), f"the {ordinal[0]}", *cardinal]
        return [*ordinal, *cardinal]

    def _is_month(self, written: str) -> bool:
        word = written.strip(PUNCTUATION)
        is_verb = self._is_english and word in ("may", "march", "mar")
        return word.lower() in self._month_names and not is_verb
