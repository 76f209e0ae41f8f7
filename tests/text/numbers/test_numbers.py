"""Numbers are read out rightly, or left alone."""

# ruff: noqa: RUF001

import functools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from pstrain.text.lexicon import Lexicon
from pstrain.text.numbers import forms
from pstrain.text.numbers.numerals import Numerals
from pstrain.text.tokens import MAX_READINGS, tokens

LANGUAGES = RbnfEngine.get_supported_languages()
numerals = functools.cache(Numerals)


def readings(text, language="en"):
    found = tokens(text, Lexicon((), language=language))
    return [[" ".join(reading) for reading in token.readings] for token in found]


def usual(text, language="en"):
    return " ".join(token[0] for token in readings(text, language))


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "3D 4K MP3 B2B 1t", "three D four K M P three B two B one t"),
        ("en", "24h 1 kg 20°C", "twenty four hours one kilogram twenty degrees Celsius"),
        (
            "en",
            "22ND 113th 21st-century",
            "twenty second one hundred thirteenth twenty first century",
        ),
        ("en", "'80s 100s 2000s", "eighties hundreds two thousands"),
        ("en", "9:00, 14:00 0:00", "nine o'clock fourteen hundred midnight"),
        ("en", "9:00 AM 7.30pm", "nine a m seven thirty p m"),
        ("en", "2020-05-12", "May twelfth twenty twenty"),
        ("en", "25/12/1999", "December twenty fifth nineteen ninety nine"),
        ("en", "May 5, but we may 5", "May fifth but we may five"),
        ("en", "1914–18 3-1", "nineteen fourteen to eighteen three one"),
        ("en", "$5-10 9:00-10:30", "five to ten dollars nine o'clock to ten thirty"),
        (
            "en",
            "3/4 1 1/2 2½ 24/7",
            "three quarters one and a half two and a half twenty four seven",
        ),
        ("en", "£0.01 $5m $3/day", "one penny five million dollars three dollars per day"),
        ("en", "₩5 5 million", "five won five million"),
        (
            "en",
            "555-0123 500-1000",
            "five five five zero one two three five hundred to one thousand",
        ),
        ("en", "(212) 555-0123", "two one two five five five zero one two three"),
        ("en", "10 000 COVID-19 #1", "ten thousand COVID nineteen number one"),
        ("fr", "¥500 1 £ 5,50 €", "cinq cents yens une livre cinq euros cinquante"),
        ("fr", "21:00 9 h 30 1ère 2e", "vingt et une heures neuf heures trente première deuxième"),
        (
            "fr",
            "en 1984 25 300",
            "en mille neuf cent quatre vingt quatre vingt cinq mille trois cents",
        ),
        ("fr", "01/05/2000 3,14", "premier mai deux mille trois virgule quatorze"),
        ("de", "am 3. Mai um 1:05 Uhr", "am dritten Mai um ein Uhr fünf"),
        ("de", "1 € 80er 5 am Tor", "ein Euro achtziger fünf am Tor"),
        ("es", "₺5 21 € 1º 2ª 1er", "cinco liras veintiún euros primero segunda primer"),
        ("it", "₩5 1° 5%", "cinque won primo cinque per cento"),
        ("pt", "R$ 5 ¥2", "cinco Reais dois Ienes"),
        ("ru", "3,5 5-го 2 ₽", "три целых пять десятых пятого два рубля"),
        ("ru", "1904", "одна тысяча девятьсот четыре"),
        ("tr", "₺5 4'e 3. kat", "beş lira dörde üçüncü kat"),
        ("sv", "3:e", "tredje"),
        ("en", "Dec. 5 +5% 50¢", "Dec fifth plus five percent fifty cents"),
        ("es", "2,000", "dos mil"),
        ("ja", "10～20", "十 から 二十"),
        ("zh", "2005年2月 2个 5％ ¥5", "二零零五 年 二 月 两 个 百分之 五 五 元"),
        ("ja", "2024年 3.5", "二千二十四 年 三 点 五"),
        ("ko", "5% 3:30 3개", "오 퍼센트 세 시 삼십 분 세 개"),
        ("lt", "100000 21000000 -5", "šimtas tūkstančių dvidešimt vienas milijonas minus penki"),
        ("sl", "3000 4000000", "tri tisoč štiri milijone"),
    ],
)
def test_the_usual_reading_is_first(language, written, said):
    assert usual(written, language) == said


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "100 200", "one hundred thousand two hundred"),
        ("en", "3/4/2020", "March fourth twenty twenty"),
        ("en", "3/4/2020", "the third of April twenty twenty"),
        ("en", "9:45", "quarter to ten"),
        ("en", "5m", "five million"),
        ("fr", "100 200", "cent deux cents"),
        ("ja", "1905", "一九〇五"),
    ],
)
def test_other_readings_compete(language, written, said):
    (found,) = readings(written, language)
    assert said in found[1:]


@pytest.mark.parametrize(
    ("language", "written"),
    [
        ("en", "1_000 1th 2st 1,5 192.168.0.1 1:02:03 5×3 ₪5 a1b2c3d4 31/31/2020"),
        ("fi", "5:ssä 9:00"),
        ("ru", "5-ти 20-летний"),
        ("ga", "20000"),
        ("kk", "3,5 $5"),
        ("mt", "5%"),
        ("zh", "ni3"),
    ],
)
def test_what_is_not_sure_is_left_alone(language, written):
    assert readings(written, language) == [[word] for word in written.split()]


def test_an_ordinal_is_not_read_as_a_cardinal_where_ordinals_are_unknown():
    assert usual("3. května", "cs") == "3. května"


@given(st.integers(1, 3000), st.text("dhnrstDK", min_size=1, max_size=2))
def test_only_its_own_ending_makes_an_english_ordinal(number, ending):
    ordinal = numerals("en").ordinals(number)[0]
    (found,) = readings(f"{number}{ending}")
    assert (ordinal in found) == (ending.lower() == ordinal[-2:])


@given(st.integers(0, 23), st.integers(0, 59))
def test_a_time_has_no_zeros_and_no_other_times_reading(hour, minute):
    said = usual(f"{hour}:{minute:02}")
    assert "zero zero" not in said and not re.search(r"\d", said)
    assert said != usual(f"{hour}:{(minute + 1) % 60:02}")


@given(st.integers(1000, 10**12), st.sampled_from(["fr", "ru", "sv", "cs"]), st.data())
def test_spaces_between_thousands_change_nothing(number, language, data):
    space = data.draw(st.sampled_from(" \u00a0\u202f"))
    written = f"{number:,}".replace(",", space)
    said = numerals(language).cardinals(number)[0].replace("\u00ad", "")
    assert [said in token for token in readings(written, language)] == [True]


@given(st.integers(1000, 2999))
def test_a_chinese_year_keeps_every_digit(year):
    digits = str(year).translate(str.maketrans("0123456789", "零一二三四五六七八九"))
    assert usual(f"{year}年", "zh") == f"{digits} 年"


# In these three, "thousand ten and one" is both 11,000 and 10,001 in the language itself.
@pytest.mark.parametrize("language", sorted(set(LANGUAGES) - {"ak", "ff", "sw"}))
def test_different_numbers_have_different_readings(language):
    leading = (1, 2, 3, 4, 5, 10, 11, 20, 21, 100, 101, 200)
    values = {
        *range(32),
        *(n * 1000**power + rest for n in leading for power in range(5) for rest in (0, 1)),
    }
    meanings = {}
    for value in sorted(values):
        for text in numerals(language).cardinals(value)[:1]:
            assert meanings.setdefault(text, value) == value, text
    assert set(meanings.values()) >= set(range(32))


@pytest.mark.parametrize("language", ["en", "de", "es", "fr", "it", "nl", "pt", "ru", "pl", "tr"])
def test_a_currency_is_named_by_its_noun(language):
    stems = {"¥": "[yji]en|иен", "₩": "won|вон", "₺": "li(r|vre)|лир", "₹": "r[ou]|руп"}
    for sign, stem in stems.items():
        assert re.match(stem, usual(f"{sign}5", language).split()[-1].lower())


PIECES = [*"0125 .,:/-–'%$€+#°½hsDé年٣²&", "000", "1990", "st", "km", " pm", " million", "May "]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=9).map("".join), st.sampled_from(LANGUAGES))
def test_any_form_is_read_or_kept(text, language):
    found = tokens(text, Lexicon((), language=language))
    for token in found:
        assert token.written in " ".join(text.split())
        assert 0 < len(token.readings) <= MAX_READINGS
        assert all(word.split() == [word] for reading in token.readings for word in reading)
    # No digit is in a token that was dropped.
    assert re.findall(r"\d", "".join(token.written for token in found)) == re.findall(r"\d", text)


def test_a_very_long_number_is_left_alone():
    (part,) = forms.reader("en").parts("1," * 3000 + "1")
    assert not part.readings


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("zh", "温度-5℃", "温度 负 五 摄氏度"),
        ("zh", "5月-6月", "五 月 六 月"),
        ("en", "20 ℃", "twenty degrees Celsius"),
        ("fr", "2 000 000 €", "deux millions d'euros"),
        ("fr", "3 M€, n° 5", "trois M€ n° cinq"),
        ("es", "1.000.000 € 1.000.100 €", "un millón de euros un millón cien euros"),
        ("es", "21 años", "veintiún años"),
        ("it", "2.000.000 €", "due milioni di euro"),
        ("pt", "2.000.000 €", "dois milhões de euros"),
        ("de", "1 Uhr, 1 Million", "ein Uhr eine Million"),
        ("de", "am 03.10.2000.", "am dritten Oktober zweitausend"),
    ],
)
def test_signs_and_neighbouring_words_are_not_lost(language, written, said):
    assert usual(written, language).replace("\u00ad", "").lower() == said.lower()
