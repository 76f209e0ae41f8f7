"""How each language says dates, times, money and other expressions with numbers.

These tables hold what the number rules in Unicode's locale data (CLDR) leave out. If a language has
no pattern for a kind of expression, that kind is not expanded into words. Where there are several
patterns, the usual one is first.
"""

# ruff: noqa: RUF001

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Conventions:
    """How one language writes and says numbers. A field is empty if its value is not known."""

    ordinal_ending: str = ""  # a regular expression for what follows the digits, as in 1er
    has_ordinal_dot: bool = False  # whether 3. is "third"
    # The ending that an ordinal takes after a word, as in German "am dritten".
    ordinal_after: Mapping[str, str] = field(default_factory=dict)
    joined_ending: str = ""  # a regular expression for endings that join the numeral, as in 80er
    has_plain_compounds: bool = False  # whether the numeral of 20-year is said as it is alone
    has_paired_years: bool = False  # whether 1984 is usually "nineteen eighty four"
    gender: str = "masculine"  # CLDR's name for the form of a numeral before most nouns
    # The gender that a numeral takes before a word, as in German "eine Million".
    gender_before: Mapping[str, str] = field(default_factory=dict)
    before_of: str = ""  # a regular expression for numerals that need "of" before a unit
    of: str = ""  # the word for "of", as in "un million de dollars"
    point: str = ""  # the decimal point, where CLDR's is missing or not spoken
    has_whole_decimals: bool = False  # whether 3.14 is usually "three point fourteen"
    minus: str = ""  # the pattern of a negative number, where CLDR's is wrong
    percent: tuple[str, ...] = ()  # patterns such as "{} per cent", in place of CLDR's
    currencies: Mapping[str, str] = field(default_factory=dict)  # names by sign; "" if unknown
    has_cents: bool = True  # whether 5.50 in money is "five euros fifty"
    range_word: str = ""  # the "to" of "five to ten"
    hour_gender: str = ""  # the gender of the numeral that gives the hour
    full_hour: tuple[str, ...] = ()  # {h} is the hour, and {hours} is that with its unit
    clock: tuple[str, ...] = ()  # {m} is the minutes, and {mm} is those with any leading zero
    clock_word: str = ""  # a word that is written after a time, but said inside it
    date: tuple[str, ...] = ()  # {day} and {year} are numerals, and {month} is a name
    ordinal_days: int = 0  # the days of the month up to this one are ordinals
    fractions: Mapping[str, str] = field(default_factory=dict)  # the words for 1/2, 1/3 and so on
    fraction: str = ""  # the pattern of any fraction


def _fractions(words: str) -> dict[str, str]:
    return dict(zip(("1/2", "1/3", "2/3", "1/4", "3/4"), words.split(", "), strict=True))


def _currencies(words: str) -> dict[str, str]:
    return dict(zip("$€£¥₩₺₴₹₽", words.split(), strict=True))


_NORDIC = Conventions(
    has_ordinal_dot=True,
    has_plain_compounds=True,
    has_paired_years=True,
    range_word="til",
    full_hour=("{h}", "{h} {mm}"),
    clock=("{h} {mm}",),
)
_SLAVIC = Conventions(has_ordinal_dot=True, has_whole_decimals=True, range_word="do")
_SIMPLIFIED = Conventions(
    percent=("百分之 {}",),
    currencies=_currencies("美元 欧元 英镑 元 韩元 里拉 格里夫纳 卢比 卢布"),
    has_cents=False,
    range_word="到",
    full_hour=("{h} 点", "{h} 点 整"),
    clock=("{h} 点 {mm} 分", "{h} 点 {mm}"),
    date=("{year} 年 {month} {day} 日", "{year} 年 {month} {day} 号"),
    fraction="{denominator} 分之 {numerator}",
)
_TRADITIONAL = replace(
    _SIMPLIFIED,
    currencies=_currencies("元 歐元 英鎊 日圓 韓元 里拉 格里夫納 盧比 盧布"),
    full_hour=("{h} 點", "{h} 點 整"),
    clock=("{h} 點 {mm} 分", "{h} 點 {mm}"),
    date=("{year} 年 {month} {day} 日", "{year} 年 {month} {day} 號"),
)
# For languages in which the noun cannot be taken out of CLDR's names, such as "US dollars".
_NO_CURRENCIES = dict.fromkeys("$£¥₩₺₴₹₽", "")

_BY_LANGUAGE = {
    "af": Conventions(ordinal_ending="de|ste", has_paired_years=True, range_word="tot"),
    "ar": Conventions(percent=("{} بالمئة", "{} في المئة")),
    "az": Conventions(
        ordinal_ending="-c[iıuü]",
        currencies=_currencies("dollar avro funt yen von lirə qrivna rupi rubl"),
    ),
    "be": Conventions(ordinal_ending="-(ы|і|я|е)", has_whole_decimals=True),
    "bg": Conventions(ordinal_ending="-?[врмт][иао]", has_whole_decimals=True, range_word="до"),
    "bs": _SLAVIC,
    "ca": Conventions(ordinal_ending="[rntèa]", has_whole_decimals=True, range_word="a"),
    "chr": Conventions(currencies=_NO_CURRENCIES),
    "cs": replace(_SLAVIC, range_word="až", full_hour=("{hours}", "{h} {mm}"), clock=("{h} {mm}",)),
    "da": replace(_NORDIC, gender="common"),
    "de": Conventions(
        ordinal_ending="s?te[mnrs]?",
        has_ordinal_dot=True,
        ordinal_after=dict.fromkeys(["am", "im", "vom", "zum", "beim", "dem", "den", "des"], "n"),
        gender_before={"uhr": "masculine", "million": "feminine", "milliarde": "feminine"},
        joined_ending="ern?|-?mal|-?fach(e[mnrs]?)?|jährig(e[mnrs]?)?",
        has_plain_compounds=True,
        has_paired_years=True,
        range_word="bis",
        hour_gender="masculine",
        full_hour=("{h} Uhr", "{h}"),
        clock=("{h} Uhr {m}", "{h} {mm}"),
        clock_word="Uhr",
        date=("{day} {month} {year}",),
        ordinal_days=31,
        fractions=_fractions("ein halb, ein Drittel, zwei Drittel, ein Viertel, drei Viertel"),
    ),
    "el": Conventions(ordinal_ending="ος|η|ο", has_whole_decimals=True, gender="neuter"),
    "en": Conventions(
        ordinal_ending="st|nd|rd|th",
        has_plain_compounds=True,
        has_paired_years=True,
        percent=("{} percent", "{} per cent"),
        currencies={"₺": "lira"},
        range_word="to",
        date=("{month} {day} {year}", "the {day} of {month} {year}", "{month} the {day} {year}"),
        ordinal_days=31,
    ),
    "es": Conventions(
        ordinal_ending=r"\.?(º|ª|er)|[rdtmvn]?[oa]",
        gender_before=dict.fromkeys(["mil", "millón", "millones", "año", "años"], "masculine"),
        before_of="llón|llones",
        of="de",
        has_whole_decimals=True,
        range_word="a",
        hour_gender="feminine",
        full_hour=("{h}", "{h} en punto", "{hours}"),
        clock=("{h} y {m}", "{h} {mm}"),
        date=("{day} de {month} de {year}",),
        fractions=_fractions("un medio, un tercio, dos tercios, un cuarto, tres cuartos"),
    ),
    "et": Conventions(has_ordinal_dot=True, range_word="kuni"),
    "fa": Conventions(currencies={"₺": "لیره", "₴": "", "₹": "روپیه"}, range_word="تا"),
    "fi": Conventions(has_ordinal_dot=True),
    "fil": Conventions(currencies={"¥": "yen", "₺": "lira"}),
    "fo": Conventions(has_ordinal_dot=True, has_paired_years=True),
    "fr": Conventions(
        ordinal_ending="(ers?|i?ères?|res?|es?|i?[èe]mes?)",
        before_of="llions?|lliards?",
        of="de",
        has_whole_decimals=True,
        range_word="à",
        hour_gender="feminine",
        full_hour=("{hours}",),
        clock=("{hours} {m}", "{hours} {mm}"),
        date=("{day} {month} {year}",),
        ordinal_days=1,
        fractions=_fractions("un demi, un tiers, deux tiers, un quart, trois quarts"),
    ),
    "ga": Conventions(percent=("{} faoin gcéad",)),
    "hr": _SLAVIC,
    "hu": Conventions(has_ordinal_dot=True, has_whole_decimals=True),
    "id": Conventions(range_word="sampai"),
    "is": Conventions(has_ordinal_dot=True, has_paired_years=True, range_word="til"),
    "it": Conventions(
        ordinal_ending="[ºª°oa]",
        before_of="lion[ei]|liard[oi]",
        of="di",
        has_whole_decimals=True,
        percent=("{} per cento", "{} percento"),
        range_word="a",
        full_hour=("{h}",),
        clock=("{h} e {m}", "{h} {mm}"),
        date=("{day} {month} {year}",),
        ordinal_days=1,
        fractions=_fractions("un mezzo, un terzo, due terzi, un quarto, tre quarti"),
    ),
    "ja": Conventions(
        point="点",
        currencies=_currencies("ドル ユーロ ポンド 円 ウォン リラ フリヴニャ ルピー ルーブル"),
        has_cents=False,
        range_word="から",
        full_hour=("{h} 時",),
        clock=("{h} 時 {m} 分",),
        date=("{year} 年 {month} {day} 日",),
        fraction="{denominator} 分 の {numerator}",
    ),
    "kk": Conventions(currencies=_NO_CURRENCIES),
    "ko": Conventions(
        percent=("{} 퍼센트", "{} 프로"),
        currencies=_currencies("달러 유로 파운드 엔 원 리라 그리브나 루피 루블"),
        has_cents=False,
        range_word="에서",
        hour_gender="native-attributive",
        full_hour=("{h} 시",),
        clock=("{h} 시 {m} 분",),
        fraction="{denominator} 분의 {numerator}",
    ),
    "ky": Conventions(currencies=_NO_CURRENCIES),
    "lb": Conventions(has_ordinal_dot=True, has_paired_years=True, percent=("{} Prozent",)),
    "lo": Conventions(point="ຈຸດ", minus="ລົບ {}"),
    "lt": Conventions(minus="minus {}", has_whole_decimals=True),
    "lv": Conventions(has_ordinal_dot=True, has_whole_decimals=True, range_word="līdz"),
    "ne": Conventions(currencies={"£": "पाउण्ड"}),
    "nl": Conventions(
        ordinal_ending="e|de|ste",
        has_plain_compounds=True,
        has_paired_years=True,
        has_whole_decimals=True,
        range_word="tot",
        full_hour=("{h} uur",),
        clock=("{h} uur {m}", "{h} {mm}"),
        clock_word="uur",
        date=("{day} {month} {year}",),
        fractions=_fractions("een half, een derde, twee derde, een kwart, drie kwart"),
    ),
    "nn": _NORDIC,
    "no": _NORDIC,
    "pl": _SLAVIC,
    "pt": Conventions(
        ordinal_ending=r"\.?[ºª]|[oa]",
        before_of="lhão|lhões",
        of="de",
        has_whole_decimals=True,
        range_word="a",
        hour_gender="feminine",
        full_hour=("{hours}", "{h}"),
        clock=("{h} e {m}", "{hours} e {m}"),
        date=("{day} de {month} de {year}",),
        fractions=_fractions("um meio, um terço, dois terços, um quarto, três quartos"),
    ),
    "ro": Conventions(percent=("{} la sută",), has_whole_decimals=True),
    "ru": Conventions(
        ordinal_ending="-([ыои]?й|а?я|[оы]?е|о?го|о?му|[оы]?м|у?ю)",
        has_whole_decimals=True,
        full_hour=("{h} {mm}", "{hours}"),
        clock=("{h} {mm}",),
    ),
    "sk": replace(_SLAVIC, range_word="až"),
    "sl": _SLAVIC,
    "sr": replace(_SLAVIC, range_word=""),  # it has two scripts
    "sv": replace(_NORDIC, ordinal_ending=":[ae]", has_ordinal_dot=False, range_word="till"),
    "th": Conventions(
        currencies={**_NO_CURRENCIES, "$": "ดอลลาร์", "£": "ปอนด์", "¥": "เยน"}, range_word="ถึง"
    ),
    "tr": Conventions(
        ordinal_ending="['’][iıuü]?nc[iıuü]",
        has_ordinal_dot=True,
        joined_ending=r"['’]\w+",
        has_whole_decimals=True,
        currencies=_currencies("dolar euro sterlin yen won lira grivna rupi ruble"),
        full_hour=("{h}", "{h} {mm}"),
        clock=("{h} {mm}",),
    ),
    "uk": Conventions(has_whole_decimals=True),
    "vi": Conventions(percent=("{} phần trăm",), currencies={"$": "đô la"}, range_word="đến"),
    "yue": _TRADITIONAL,
    "yue_Hans": _SIMPLIFIED,
    "zh": _SIMPLIFIED,
    "zh_Hant": _TRADITIONAL,
    "zu": Conventions(currencies=_NO_CURRENCIES),
}

# Russian says 3,5 as "three wholes, five tenths". These are the stems, by the count of decimals.
RUSSIAN_PARTS = ("цел", "десят", "сот", "тысячн")
RUSSIAN_ENDINGS = ("ая", "ых")  # after a numeral that ends in "one", and after any other
CHINESE_YEAR = "年"
# Before most words, 2 is 两 and not 二. These make it a date or a rank, which keeps 二.
CHINESE_RANKS = "月日号號楼樓级級班"
CHINESE_ORDINAL = "第"
# Korean counts these with its native numerals. Months are the exception among those in 개.
KOREAN_COUNTERS = re.compile("개(?!월|국)|명|살|시|마리|잔|권|병|가지|사람")


def of(language: str) -> Conventions:
    """Return the conventions for writing and saying numbers in a language such as pt_PT."""
    general = _BY_LANGUAGE.get(language.partition("_")[0], Conventions())
    return _BY_LANGUAGE.get(language, general)
