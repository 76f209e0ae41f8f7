"""Find the numbers in a written token, and expand them into spoken words.

A form is a run of digits with the signs and letters that belong to it, such as $5.50, 21st or 9:30.
A reading is one way to say a form, as a string of words. Rules for dates, times, amounts and so on
are tried in turn, and the first that fits gives the readings. A form that no rule fits is left as
it was written.
"""

import enum
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from pstrain.text.numbers import conventions, english, units
from pstrain.text.numbers.amounts import TELEPHONE_DIGITS, AmountReader, Number, joined
from pstrain.text.numbers.numerals import MAX_DIGITS
from pstrain.text.numbers.times import TimeReader, looks_like_date
from pstrain.text.spelling import PUNCTUATION, loose


def _any_of(symbols: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))


_CURRENCY = _any_of(units.CURRENCY_SIGNS)
_UNIT = _any_of([*units.CURRENCY_SIGNS, units.PERCENT, *units.MEASURES])
_SCALE = "(?i:thousand|million|billion|trillion)"
_VULGAR = "\u00bc-\u00be\u2150-\u215e"  # the fractions that are one character
_DASH = "[-\u2013]"
_NUMBER = r"(?:\d+(?:[., '\u2019]\d+)*|\.\d+)"

# Latin, Greek and Cyrillic letters. In other scripts, whole words often touch a number.
_LETTER = "A-Za-z\u00aa\u00ba\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0370-\u052f\u1e00-\u1eff"
# Signs that are spoken. They are part of a form, so that an unreadable one is not silently dropped.
_SIGN = (
    "$\u00a2-\u00a5\u20a0-\u20bf%\u2030+#=<>~^\u00b0-\u00b3\u00b5\u00b9\u00d7\u00f7\u2212"
    "\u2103\u2109"
)
_IN_FORM = f"[{_LETTER}{_SIGN}{_VULGAR}\\d]"
_FORM = re.compile(
    rf"""(?: (?<![\w.,]) (?: - (?=(?:{_CURRENCY}|\.)?\d) | \. (?=\d) )
      | (?<=[\u3400-\u9fff]) - (?=[\d.]+[\u00b0\u2103\u2109])  # in Chinese, before a temperature
    )? \.?? {_IN_FORM}+
    (?: (?: [-\u2013/.,:'\u2019\u2044*_\ ] | \.(?=[\u00aa\u00ba]) ) {_IN_FORM}+ )*""",
    re.VERBOSE,
)
_NUMERIC = re.compile(f"[\\d{_VULGAR}]")
_JOINT = re.compile(f"(?<=[{_LETTER}])[-\u2013/.,:]|[-\u2013/](?=[{_LETTER}])| ")
_RUN = re.compile(rf"\d+(?:\.\d+)?|[{_LETTER}]+")
_MAX_DAY = 31  # a number up to this may be a day of the month, and so an ordinal
_DAY_FORMS = 3  # the genders and cases of that ordinal that are offered
_MAX_RUNS = 4  # a token with more runs of letters and digits is a code, such as a hash
_MAX_LENGTH = 100  # characters; no form that people read out is longer

HAS_NUMBER = re.compile(f"[\\d{_VULGAR}&%$\u00a3\u00a5\u20a0-\u20bf]")
_SPACED_UNIT = _any_of([*units.CURRENCY_SIGNS, units.PERCENT, *set(units.MEASURES) - {"min"}])
# The forms that are said as a whole, though they are written with spaces. Each begins with a
# digit, so that the search is quick.
_SPACED = re.compile(
    rf"""[0-9](?<![0-9]{{2}})(?:
        [0-9]?\ h\ [0-9]{{2}}\b                                          # 9 h 30
      | [0-9]?[:.][0-9]{{2}}\ (?:Uhr|uur|[apAP]\.?[mM])\b
      | (?<![/.,].)[0-9]*\ (?:[1-7]/[2-8](?![0-9/])|[{_VULGAR}])         # 1 1/2
      | (?: (?<![.,:].)(?<!0)[0-9]{{0,2}}(?:\ [0-9]{{3}})+(?![0-9]|\ [0-9]{{4}}\b)  # 10 000
          | [0-9]* ) (?:[.,][0-9]+)?
        (?: \ (?:{_SPACED_UNIT}|{_SCALE}|[apAP]\.?[mM])(?![\w'\u2019]) )?
    )""",
    re.VERBOSE,
)
_SIGN_BEFORE = re.compile(rf"(?<![^ (-])(?<![0-9] )(?:{_CURRENCY}) ?$")

_AMOUNT = re.compile(
    rf"""(?P<minus>[-\u2212])? (?:(?P<before>{_CURRENCY}|%)\ ?)? (?P<first>{_NUMBER})
    (?:{_DASH}(?P<last>{_NUMBER}))?
    (?:\ ?(?P<scale>{_SCALE}|(?i:{_any_of(english.SCALES)})))? (?:\ ?(?P<after>{_UNIT}))?""",
    re.VERBOSE,
)
_TELEPHONE = re.compile(r"\+?\d+(?:[-.]\d{2,4})*")
_FRACTION = re.compile(r"(?:(\d{1,9}) )?(\d{1,4})[/\u2044](\d{1,4})")
_WITH_ENDING = re.compile(rf"({_NUMBER})(\D+)")
_TELEPHONE_START = re.compile(r"[0-9][0-9)]? [0-9(]")  # a quick test, before the next
_SPACED_TELEPHONE = re.compile(
    r"(?:\(\d{2,5}\)|\+\d{1,3}|(?<!\d )(?<![^ (])0\d{2,4})(?: \(?\d[\d)-]*){1,4}"
    r"|\b\d{3} \d{3}[ -]\d{4}\b"
)


class PartKind(enum.Enum):
    TEXT = enum.auto()  # ordinary text beside a number
    LETTERS = enum.auto()  # letters that touch digits, as in MP3
    NUMBER = enum.auto()


class TokenPart(NamedTuple):
    """A part of a written token, such as MP or 3 in MP3, with the ways to say it.

    `readings` has those ways, as strings of words. A number with none is left as it was written.
    """

    kind: PartKind
    written: str
    readings: tuple[str, ...] = ()


@functools.cache
def reader(language: str) -> "NumberReader":
    """Return the NumberReader of a language. It is made only once, since that is slow."""
    return NumberReader(language)


class NumberReader:
    """Expands numbers, and signs such as % and &, into the spoken words of one language.

    The ways to say a number are returned as a list, with the usual one first.
    """

    def __init__(self, language: str) -> None:
        self._amounts = AmountReader(language)
        self._numerals = self._amounts.numerals
        self._conventions = self._amounts.conventions
        self._language = self._amounts.language
        self._is_english = self._language == "en"
        self.times = TimeReader(self._amounts)

    def spaced_forms(self, line: str) -> Iterator[tuple[int, int]]:
        """Yield the start and end in `line` of each number with spaces, such as $5 million."""
        for match in _SPACED.finditer(line):
            start, end = match.span()
            sign = _SIGN_BEFORE.search(line, max(0, start - 4), start)
            if sign:
                start = sign.start()
            if " " not in line[start:end]:
                continue
            # "5 million" is two tokens, and so is German "5 am".
            if line[end - 1].isalpha() and " " in match[0] and not self._whole(line[start:end]):
                end = line.rindex(" ", start, end)
            yield start, end

    def telephone_groups(self, line: str) -> set[str]:
        """Return the groups of digits of any English telephone numbers written with spaces."""
        if not self._is_english or not _TELEPHONE_START.search(line):
            return set()
        found = (match[0] for match in _SPACED_TELEPHONE.finditer(line))
        numbers = [text for text in found if sum(map(str.isdecimal, text)) >= TELEPHONE_DIGITS]
        return {group.strip("()") for text in numbers for group in text.split()}

    def digit_by_digit(self, written: str) -> list[str]:
        """Return the ways to say one group of a telephone number, digit by digit."""
        texts = self._numerals.digits(re.sub(r"\D", "", written))
        return joined(["plus"], texts) if "+" in written else texts

    def parts(self, token: str) -> list[TokenPart]:
        """Split a token into numbers, letters and other text, and expand the numbers into words.

        The list is empty if the token has no number, and no spoken sign such as % or &.
        """
        parts: list[TokenPart] = []
        end = 0
        for match in _FORM.finditer(token):
            if _NUMERIC.search(match[0]):
                parts += self._between(token[end : match.start()])
                parts += self._parts_of_form(match[0], token[: match.start()], token[match.end() :])
                end = match.end()
        parts += self._between(token[end:])
        return parts if any(part.kind is PartKind.NUMBER for part in parts) else []

    def _between(self, text: str) -> Iterator[TokenPart]:
        """Yield the parts of text beside a number, with %, & and currency signs as words."""
        from babel.lists import format_list

        sign = text.strip(PUNCTUATION)
        if sign == units.PERCENT or sign in units.CURRENCY_SIGNS:
            # The count is not known, so offer the unit's name in each of its plural forms.
            names = []
            for count in ("5", "2", "1"):
                names += self._amounts.named([""], sign, count)
            yield _number(sign, names)
            return
        for piece in filter(None, re.split("(&)", text)):
            if piece == "&":
                word = format_list(["", ""], locale=self._amounts.units.locale)
                yield _number(piece, [word] if word.strip(", ") else [])
            else:
                yield TokenPart(PartKind.TEXT, piece)

    def _parts_of_form(self, form: str, before: str, after: str) -> list[TokenPart]:
        """Expand an expression such as $5.50 or COVID-19 into words, whole or else in parts.

        `before` and `after` are the rest of the token, on either side of the expression `form`.
        """
        if len(form) > _MAX_LENGTH:
            return [_number(form, [])]
        has_dot = after.startswith(".") and self._conventions.has_ordinal_dot
        if has_dot and re.fullmatch(r"\d\d?\.\d\d?", form):  # a day and a month, or a decimal
            return [_number(form, [])]
        readings = self._before_text(form, before, after) or self._whole(form)
        if readings:
            is_alone = form.isdecimal() and not (before + after).strip(PUNCTUATION)
            if is_alone and len(form) <= 2 and 0 < int(form) <= _MAX_DAY:  # it may be a day
                readings = [*readings, *self._numerals.ordinals(int(form))[:_DAY_FORMS]]
            return [_number(form, readings)]
        amount, slash, period = form.partition("/")
        is_price = self._is_english and amount.startswith(units.CURRENCY_SIGNS)
        if is_price and period.isalpha():  # as in $5/month
            per = _number(slash, ["per", "a", "an"])
            return [*self._parts_of_piece(amount), per, TokenPart(PartKind.TEXT, period)]
        pieces = self._at_joints(form)
        if len(pieces) > 1:
            return [part for piece in pieces for part in self._parts_of_piece(piece)]
        return self._mixed(form) or [_number(form, [])]

    def _parts_of_piece(self, piece: str) -> list[TokenPart]:
        """Expand into words any numbers in one piece of a compound, such as 19 in COVID-19."""
        if not _NUMERIC.search(piece):
            return list(self._between(piece))
        readings = self._whole(piece)
        if readings:
            return [_number(piece, readings)]
        return self._mixed(piece) or [_number(piece, [])]

    def _at_joints(self, form: str) -> list[str]:
        """Split a compound such as COVID-19 or 5-year-old at its hyphens or like separators.

        It stays whole in a language whose number words change inside such a compound.
        """
        has_ending = any(letter.islower() for letter in re.findall(r"\d[-:](\D)", form))
        if has_ending and not self._conventions.has_plain_compounds:
            return [form]
        return list(filter(None, _JOINT.split(form)))

    def _mixed(self, form: str) -> list[TokenPart]:
        """Split a token such as 3D or B2B into letters and numbers, and expand the numbers.

        The list is empty if the token cannot be said in that way.
        """
        runs = _RUN.findall(form)
        if "".join(runs) != form or not 1 < len(runs) <= _MAX_RUNS:
            return []
        parts = []
        for index, run in enumerate(runs):
            if run[0].isdecimal():
                parts.append(_number(run, self._amount(run)))
            elif self._is_ending(run, follows_digits=index > 0):
                return []
            else:
                meanings = english.LETTER_MEANINGS.get(run.lower(), ())
                is_unit = self._is_english and index == 1 and len(runs) == 2
                parts.append(TokenPart(PartKind.LETTERS, run, meanings if is_unit else ()))
        numbers = [part for part in parts if part.kind is PartKind.NUMBER]
        return parts if all(number.readings for number in numbers) else []

    def _is_ending(self, letters: str, *, follows_digits: bool) -> bool:
        """Return whether letters that touch digits must not be said apart from them.

        They may be an ending or a unit, as in 21st, or a syllable with a tone number, as in ma3.
        """
        if self._is_english:
            return follows_digits and letters.lower() in ("st", "nd", "rd", "th")
        if follows_digits:
            return letters.islower()
        return self._language in ("zh", "yue", "vi", "th") and not letters.isupper()

    def _whole(self, form: str) -> list[str]:
        """Return the ways to say an expression with digits, such as 9:30 or $5, as a whole.

        The rules for dates, times, amounts and so on are tried in turn, and the first that fits is
        used. The list is empty if none fits.
        """
        if form.isdecimal():
            return self._amount(form)
        rules: list[Callable[[str], list[str]]] = [
            self.times.date,
            self.times.clock,
            self._telephone,
            self._with_ending,
            self._amount,
            self._fraction,
            self._english_signs,
            self._range,
        ]
        for rule in rules:
            readings = rule(form)
            if readings:
                return readings
        return []

    def _before_text(self, form: str, before: str, after: str) -> list[str]:
        """Return the ways to say digits if the next character matters: German 3. or 2024年.

        `before` and `after` are the text on either side. The list is empty if it makes no
        difference.
        """
        if not (form.isdecimal() and after and len(form) <= 4):
            return []
        if after[0] == "." and self._conventions.has_ordinal_dot:  # or the end of a sentence
            return [*self._amount(form), *self._numerals.ordinals(int(form))]
        if after[0] == conventions.CHINESE_YEAR and len(form) == 4:
            return self._amounts.year(form)
        is_count = after[0].isalpha() and after[0] not in conventions.CHINESE_RANKS
        is_count = is_count and not before.endswith(conventions.CHINESE_ORDINAL)
        if self._language in ("zh", "yue") and is_count and int(form) == 2:
            return self._numerals.cardinals(2, "alternate2")
        if self._language == "ko" and conventions.KOREAN_COUNTERS.match(after) and len(form) <= 2:
            return self._numerals.cardinals(int(form), "native-attributive")
        return []

    def _amount(self, form: str) -> list[str]:
        """Return the ways to say an amount or a range, such as 12, -5°C, $3m or 5-10."""
        match = _AMOUNT.fullmatch(form)
        if not match or (match["before"] and match["after"]):
            return []
        symbol = match["before"] or match["after"]
        scale = (match["scale"] or "").lower()
        if scale and not (self._is_english and symbol in units.CURRENCY_SIGNS):
            return []
        number = self._amounts.parse(match["last"] or match["first"])
        if number is None:
            return []
        if symbol:
            texts = self._amounts.with_unit(number, symbol, english.SCALES.get(scale, scale))
            if texts and symbol in units.MEASURES and symbol.isalpha():
                texts += joined(self._amounts.quantity(number)[:1], [symbol])
        elif match["minus"]:
            texts = self._amounts.quantity(number)
        else:
            texts = self._amounts.alone(number)
        if match["last"]:
            texts = self._up_to(match["first"], number, texts, has_unit=bool(symbol))
        elif " " in match["first"]:
            texts = self._or_apart(form, match["first"], texts)
        if not match["minus"]:
            return texts
        pattern = self._conventions.minus or self._numerals.minus
        # The sign may be a dash before an item of a list.
        return [*map(pattern.format, texts), *texts] if pattern else []

    def _up_to(self, written: str, last: Number, ends: list[str], *, has_unit: bool) -> list[str]:
        """Return the ways to say a range or a game's score, such as 5-10 or 3-1.

        `written` is the first number. `last` is the second, and `ends` are the ways to say it.
        """
        first = self._amounts.parse(written)
        if first is None or not self._conventions.range_word:
            return []
        starts = self._amounts.quantity(first) if has_unit else self._amounts.alone(first)
        is_rising = _value(first) < _value(last)
        is_short_year = len(first.whole) == 4 and len(last.whole) == 2
        joints = [self._conventions.range_word, ""]
        if not (is_rising or is_short_year or has_unit):  # a score, such as 3-1
            if not self._is_english:
                return []
            joints.reverse()
        if self._is_english:
            joints.append("and")  # after "between"
        return joined(starts[:3], joints, ends[:4])

    def _or_apart(self, form: str, digits: str, as_one: list[str]) -> list[str]:
        """Return the ways to say `digits` such as 100 200, which may be one number or several.

        `form` is the digits with any sign or unit, and `as_one` are the ways to say it as one
        number. The ways to say it as separate numbers, and digit by digit, are added to them.
        """
        *groups, _ = digits.split()
        last = form.replace(" ".join(groups) + " ", "", 1)
        apart = joined(*(self._amount(text)[:2] for text in (*groups, last)))
        if form == digits:
            apart += self._numerals.digits(re.sub(r"\D", "", digits))
        # A group that begins with a zero cannot be a separate number.
        is_one = self._amounts.groups_by_spaces or " 0" in digits or form != digits
        return [*as_one[:4], *apart] if is_one else [*apart[:1], *as_one[:4], *apart[1:]]

    def _with_ending(self, form: str) -> list[str]:
        """Return the ways to say a number with an ending, such as 21st, 1er, 1990s or 80er."""
        match = _WITH_ENDING.fullmatch(form)
        number = self._amounts.parse(match[1]) if match else None
        if not match or not number or number.decimals or len(number.whole) > MAX_DIGITS:
            return []
        value = int(number.whole)
        ending = match[2]
        if self._is_english:
            return self._with_english_ending(number, loose(ending))
        if re.fullmatch(self._conventions.ordinal_ending, ending.lower()):
            letters = ending.lower().translate(str.maketrans("\u00ba\u00b0\u00aa", "ooa"))
            letters = _unaccented(letters.strip(PUNCTUATION))
            # French has 1er and 2e, and Spanish 1er and 2do. The numeral must end in the same way.
            ordinals = self._numerals.ordinals(value)
            found = [text for text in ordinals if _unaccented(text).endswith(letters)]
            if found:
                return found
        if re.fullmatch(self._conventions.joined_ending, ending):
            stems = self._amounts.alone(number)[:2]
            if value == 1:
                stems = self._numerals.cardinals(1, self._conventions.gender)[:1]
            return [self._with_joined(stem, ending.strip(PUNCTUATION)) for stem in stems]
        return []

    def _with_joined(self, stem: str, ending: str) -> str:
        """Join an ending to a numeral, with the sound changes of Turkish and German."""
        if self._language == "tr" and stem.endswith("d\u00f6rt") and ending[0] in "e\u00fc":
            stem = f"{stem[:-1]}d"
        elif self._language == "de" and stem == "ein" and ending.startswith("er"):
            stem = "eins"
        return stem + ending

    def _with_english_ending(self, number: Number, ending: str) -> list[str]:
        """Return the ways to say an English ordinal, or a number with "s" after it.

        The "s" may mark a plural, as in 1990s, or may stand for seconds.
        """
        value = int(number.whole)
        if ending == english.ordinal_ending(value):
            return self._numerals.ordinals(value)
        if ending not in ("s", "'s"):
            return []
        singulars = self._amounts.alone(number)
        plurals = [english.plural(text) for text in singulars[:1]]
        if ending == "'s" or value >= 1000:
            return plurals
        seconds = joined(singulars[:1], ["second" if value == 1 else "seconds", "s"])
        return [*plurals, *seconds] if value % 10 == 0 else [*seconds[::-1], *plurals]

    def _telephone(self, form: str) -> list[str]:
        """Return the ways to say a telephone number, such as 555-0123 or +442079460018."""
        groups = re.findall(r"\d+", form)
        if not _TELEPHONE.fullmatch(form) or looks_like_date(form):
            return []
        is_long = len("".join(groups)) >= TELEPHONE_DIGITS
        if form[0] == "+":
            is_telephone = self._is_english
        elif len(groups) == 2:
            is_range = all(int(group) % 10 == 0 for group in groups)
            has_shape = len(groups[0]) == 3 and not is_range
            is_telephone = is_long and "-" in form and (has_shape or form[0] == "0")
        else:
            is_telephone = is_long and self._amounts.parse(form) is None
        if not is_telephone:
            return []
        texts = self._numerals.digits("".join(groups))
        in_groups = joined(*(self._amount(group)[:2] for group in groups))
        if form[0] != "+":
            return [*texts, *in_groups]
        return joined(["plus", ""], [*texts, *in_groups] if is_long else [*in_groups, *texts])

    def _fraction(self, form: str) -> list[str]:
        """Return the ways to say a fraction, such as 3/4, 1 1/2 or ½."""
        written = re.sub(f" ?([{_VULGAR}])", r" \1", form).strip()
        match = _FRACTION.fullmatch(unicodedata.normalize("NFKC", written))
        if not match or not re.fullmatch(f"[\\d /\u2044{_VULGAR}]+", form):
            return []
        whole = match[1]
        numerator = int(match[2])
        denominator = int(match[3])
        if self._is_english:
            texts = english.fraction(numerator, denominator, self._numerals)
            if not whole:
                return [*texts, *self._english_signs(form)] if texts else []
            texts.sort(key=lambda text: not text.startswith(("a ", "an ")))
            return joined(self._numerals.cardinals(int(whole))[:1], ["and"], texts)
        if whole:
            return []
        if self._conventions.fraction and 0 < numerator < denominator <= 10:
            above, below = (self._numerals.cardinals(n)[0] for n in (numerator, denominator))
            return [self._conventions.fraction.format(numerator=above, denominator=below)]
        text = self._conventions.fractions.get(f"{numerator}/{denominator}")
        return [text] if text else []

    def _english_signs(self, form: str) -> list[str]:
        """Return the ways to say, in English, numbers with signs: 24/7, 16:9, 1.2.3, #1, 18+."""
        if not self._is_english:
            return []
        if re.fullmatch(r"#\d{1,4}", form):
            return joined(["number", ""], self._amount(form[1:]))
        if re.fullmatch(r"\+\d.*", form):
            return joined(["plus"], self._amount(form[1:]))
        if re.fullmatch(r"\d\d?\u00a2", form):
            cents = english.small_coin("$", int(form[:-1]))
            return joined(self._amount(form[:-1])[:1], [cents])
        if re.fullmatch(r"[\d,]+\+", form):
            return joined(self._amount(form[:-1]), ["plus"])
        if re.fullmatch(r"\d{1,4}/\d{1,4}", form):
            joints = ["", "out of", "over", "slash"]
        elif re.fullmatch(r"\d\d?/\d\d?/\d\d", form):  # a date, in an order that we cannot know
            joints = [""]
        elif re.fullmatch(r"\d{1,3}:\d", form):
            joints = ["to", "", "by"]
        elif re.fullmatch(r"\d{1,3}:\d{2,3}", form):  # a verse, or minutes and seconds
            joints = ["", "to"]
        elif re.fullmatch(r"\d{1,2}(\.\d{1,2}){2}", form):
            joints = ["point", "dot", ""]
        else:
            return []
        numbers = [self._amount(text)[0] for text in re.findall(r"\d+", form)]
        return [f" {joint} ".join(numbers) for joint in joints]

    def _range(self, form: str) -> list[str]:
        """Return the ways to say a range of times or amounts, such as 9:00-10:30 or $5-$10."""
        ends = re.split(_DASH, form)
        if len(ends) != 2 or not self._conventions.range_word or _AMOUNT.fullmatch(form):
            return []
        if not all(map(_NUMERIC.search, ends)):
            return []
        start, end = (self._whole(text)[:4] for text in ends)
        return joined(start, [self._conventions.range_word], end)


def _number(written: str, readings: Iterable[str]) -> TokenPart:
    """Make the TokenPart for a written number, from `readings`, the ways to say it.

    Extra spaces and duplicates are removed from the readings.
    """
    tidy = (" ".join(reading.split()) for reading in readings)
    return TokenPart(PartKind.NUMBER, written, tuple(dict.fromkeys(tidy)))


def _value(number: Number) -> float:
    return float(f"{number.whole or 0}.{number.decimals}")


def _unaccented(text: str) -> str:
    return text.replace("\u00e8", "e")
